"""Tells the programs in a box where the proxy is. One that is not told has no way out."""

from __future__ import annotations

import re
from collections.abc import Mapping

# The box's own loopback. This opens nothing: what passes the proxy by has no route.
DIRECT = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
JAVA_DIRECT = "localhost|127.0.0.1|[::1]"
# The tools' own variables beat a proxy in their settings files.
PROXY_VARIABLES = (
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NPM_CONFIG_PROXY", "NPM_CONFIG_HTTPS_PROXY"),
    *("CARGO_HTTP_PROXY", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"),
)
DIRECT_VARIABLES = ("NO_PROXY", "NPM_CONFIG_NOPROXY")
MAVEN_HEEDS_JAVA = "-Daether.connector.http.useSystemProperties=true"  # needed since 3.9
_MAVENS_PROXIES = re.compile(r"<!--.*?-->|<proxies\b[^>]*/>|<proxies\b.*?</proxies>", re.DOTALL)


def is_proxy_variable(name: str) -> bool:
    return name.upper() in (*PROXY_VARIABLES, *DIRECT_VARIABLES, "PIP_PROXY")


def proxy_variables(port: int, env: Mapping[str, str], *, pip_has_one: bool) -> dict[str, str]:
    """To lay over `env`. Told by its own variable, pip would send loopback to the proxy too."""
    told = dict.fromkeys(PROXY_VARIABLES, f"http://127.0.0.1:{port}")
    told |= dict.fromkeys(DIRECT_VARIABLES, ",".join(DIRECT))
    told |= {"PIP_PROXY": told["HTTP_PROXY"]} if pip_has_one else {}
    java = [f"-D{s}.proxyHost=127.0.0.1 -D{s}.proxyPort={port}" for s in ("http", "https")]
    return {
        **told,
        **{name.lower(): value for name, value in told.items()},
        "NODE_USE_ENV_PROXY": "1",
        "GRADLE_OPTS": " ".join([env.get("GRADLE_OPTS", ""), *java]).strip(),
        # For a task's container, where HOME is the image's and so has not our settings.xml.
        "MAVEN_OPTS": " ".join([env.get("MAVEN_OPTS", ""), *java, MAVEN_HEEDS_JAVA]).strip(),
    }


def maven_settings(users: str, port: int) -> str:
    """The text of a settings.xml, with our proxy in place of any other, which would win."""
    ours = "".join(
        f"<proxy><id>retort-{scheme}</id><protocol>{scheme}</protocol><host>127.0.0.1</host>"
        f"<port>{port}</port><nonProxyHosts>{JAVA_DIRECT}</nonProxyHosts></proxy>"
        for scheme in ("https", "http")
    )
    start, end, _ = _MAVENS_PROXIES.sub("", users).rpartition("</settings>")
    return f"{start if end else '<settings>'}<proxies>{ours}</proxies></settings>\n"
