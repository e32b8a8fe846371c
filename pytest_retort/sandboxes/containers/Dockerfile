# The image of the docker sandbox, when neither the matrix nor the task names one.
# The base brings the toolchain; this adds what agents and Python cells need, if it is missing.
ARG BASE_IMAGE
FROM ${BASE_IMAGE}
USER root
RUN set -eu; \
    missing=""; \
    for pair in bash:bash git:git node:nodejs ps:procps update-ca-certificates:ca-certificates; do \
        command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"; \
    done; \
    python3 -c 'import ensurepip' 2>/dev/null || missing="$missing python3 python3-venv"; \
    if [ -n "$missing" ]; then \
        apt-get update; \
        apt-get install -y --no-install-recommends $missing; \
        rm -rf /var/lib/apt/lists/*; \
    fi
