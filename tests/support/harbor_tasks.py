"""Small Harbor tasks in the manner of Terminal-Bench.

`python -m tests.support.harbor_tasks FOLDER BASE_IMAGE` writes them all, with verifiers that
fetch pytest through uvx, for `benchmarks/harbor.py`.
"""

import sys
import textwrap
from pathlib import Path

from tests.support.docker_engine import IMAGE

# Runs /tests/check.sh as one test, with no program but bash.
PLAIN_VERIFIER = """#!/bin/bash
if bash -e /tests/check.sh; then status=passed reward=1; else status=failed reward=0; fi
test='{"name": "check", "status": "'$status'", "message": "check.sh ended badly"}'
echo '{"results": {"tests": ['$test']}}' > /logs/verifier/ctrf.json
echo $reward > /logs/verifier/reward.txt
"""
UVX_VERIFIER = """#!/bin/bash
if uvx --with pytest==8.4.1 --with pytest-json-ctrf==0.3.5 \\
    pytest --ctrf /logs/verifier/ctrf.json /tests/test_outputs.py -rA
then reward=1; else reward=0; fi
echo $reward > /logs/verifier/reward.txt
"""
UVX_TEST = """import subprocess


def test_check():
    subprocess.run(["bash", "-e", "/tests/check.sh"], check=True)
"""
GET = "exec 3<>/dev/tcp/127.0.0.1/{port}; printf 'GET {path} HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3"
SERVE = """
nohup python3 -m http.server 8000 --directory /app &
until (exec 3<>/dev/tcp/127.0.0.1/8000) 2>/dev/null; do sleep 0.1; done
"""

TASKS = {
    "greet": {
        "prompt": "Write hello into /app/greeting.",
        "solve": "echo hello > greeting",
        "check": '[ "$(cat /app/greeting)" = hello ]',
    },
    "server": {
        "prompt": "Serve /app over HTTP on port 8000, and leave the server running.",
        "build": "RUN echo served > /app/page",
        "solve": SERVE,
        "check": f"({GET.format(port=8000, path='/page')}) | grep -q served",
    },
    "outside": {
        "prompt": "Add a user `deploy`, and give it /etc/deploy.conf, which only it can read.",
        "solve": "useradd deploy; install -o deploy -m 600 /dev/null /etc/deploy.conf",
        "check": '[ "$(stat -c %U:%a /etc/deploy.conf)" = deploy:600 ]',
    },
    "mend": {
        "prompt": "Mend sum.sh, and delete the folder that it no longer needs.",
        "build": "RUN echo 'echo $(($1 - $2))' > sum.sh && mkdir old && echo a > old/notes",
        "solve": "cp -p sum.sh /dev/shm; sed -i 's/ - / + /' sum.sh\n"
        "touch -r /dev/shm/sum.sh sum.sh; rm -r old",
        "check": '[ "$(bash /app/sum.sh 2 3)" = 5 ]; [ ! -e /app/old ]',
    },
    "own-user": {
        "prompt": "Write your user's name and $FLAVOUR into the file `who`, where you start.",
        "build": "RUN useradd -m worker && install -d -o worker /srv/job",
        "toml": """
            [agent]
            user = "worker"
            [environment]
            workdir = "/srv/job"
            env = { FLAVOUR = "${FLAVOUR:-plain}" }
            [verifier.env]
            WANTED = "worker plain"
        """,
        "solve": 'echo "$(id -un) $FLAVOUR" > who',
        "check": '[ "$(cat /srv/job/who)" = "$WANTED" ]; [ "$(id -u)" = 0 ]',
    },
    "entry-point": {
        "prompt": "A server runs on port 8000. Save its page /secret as /app/found.",
        "files": {
            "environment/start.sh": "mkdir -p /run/site; echo 42 > /run/site/secret\n"
            '(sleep 0.5; python3 -m http.server 8000 --directory /run/site) &\nexec "$@"\n'
        },
        "build": 'COPY start.sh /\nENTRYPOINT ["bash", "/start.sh"]',
        "toml": """
            [environment.healthcheck]
            command = "exec 3<>/dev/tcp/127.0.0.1/8000"
            interval_sec = 0.2
            retries = 100
        """,
        "solve": f"({GET.format(port=8000, path='/secret')}) | tail -n 1 > found",
        "check": '[ "$(cat /app/found)" = 42 ]',
    },
    "git-history": {
        "prompt": "Bring back the file that the last commit removed, in a new commit.",
        "build": "RUN git config --global user.email a@example.org && git config --global "
        "user.name a && git init -q && echo kept > lost && git add . && git commit -qm one "
        "&& git rm -q lost && git commit -qm two",
        "solve": "git revert --no-edit HEAD",
        "check": '[ "$(git -C /app show HEAD:lost)" = kept ]',
    },
    "hidden-tests": {
        "prompt": "List / into /app/seen.",
        "solve": "ls / > seen",
        "check": 'grep -qx etc /app/seen; [ -z "$(grep -x tests /app/seen)" ]',
    },
    "apt-package": {
        "prompt": "Install jq, and write the value of `n` in data.json to /app/n.",
        "build": """RUN echo '{"n": 7}' > data.json""",
        "solve": "apt-get update && apt-get install -y jq && jq .n data.json > n",
        "check": '[ "$(cat /app/n)" = 7 ]; jq --version',
    },
    "python-package": {
        "prompt": "Make a virtual environment /opt/tool that has the package six.",
        "solve": "python3 -m venv /opt/tool && /opt/tool/bin/pip install six",
        "check": "/opt/tool/bin/python -c 'import six'",
    },
    "database-server": {
        "prompt": "Install Redis, start it, and set the key `colour` to `teal`.",
        "solve": "apt-get update && apt-get install -y redis-server\n"
        "redis-server --daemonize yes; sleep 1; redis-cli set colour teal",
        "check": '[ "$(redis-cli get colour)" = teal ]',
    },
}


def write_task(folder, like="greet", *, base=IMAGE, verifier=PLAIN_VERIFIER, **changes):
    """A part that is None is left out."""
    parts = {"build": "", "toml": "", "files": {}, **TASKS[like], **changes}
    files = {
        "task.toml": f'version = "1.0"\n{textwrap.dedent(parts["toml"])}',
        "instruction.md": parts["prompt"],
        "environment/Dockerfile": f"FROM {base}\nWORKDIR /app\n{parts['build']}\n",
        "solution/solve.sh": parts["solve"] and f"#!/bin/bash\n{parts['solve']}\n",
        "tests/test.sh": verifier,
        "tests/check.sh": parts["check"],
        **parts["files"],
    }
    for name, text in files.items():
        if text is not None:
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
    return Path(folder)


if __name__ == "__main__":
    for name in TASKS:
        task = write_task(Path(sys.argv[1], name), name, base=sys.argv[2], verifier=UVX_VERIFIER)
        (task / "tests/test_outputs.py").write_text(UVX_TEST)
