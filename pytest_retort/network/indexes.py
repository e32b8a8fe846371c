"""The package indexes that the user's tools are set to. We name none: settings and tools do."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

_URL = re.compile(r"https?://[^\s\"'`<>,|()\[\]]*(?:\[[0-9a-f:]+\][^\s\"'`<>,|()\[\]]*)?")
# By kind of index, the variables that name one.
VARIABLES = {
    "python": r"(PIP|UV)_(\w*INDEX(_URL)?|FIND_LINKS)",
    "npm": r"NPM_CONFIG_(@.+:)?REGISTRY|COREPACK_NPM_REGISTRY|YARN_\w*REGISTRY\w*",
    "cargo": r"CARGO_REGISTRIES_\w+_INDEX",
    "other": r"GOPROXY|GOSUMDB|MVNW_REPOURL|HEX_MIRROR",
}
# And the settings in the tools' files. A value may go on over indented lines.
_VALUE = r"\s*[=:](.*(?:\n[ \t]+[\"']?http.*)*)"
SETTINGS = {
    "python": rf"^\s*(?:(?:extra[-_])?index[-_]url|find[-_]links|url){_VALUE}",
    "npm": r"^\s*(?:@[\w.-]+:)?registry\s*=\s*(\"?http.*)",
    "cargo": r"\b(?:registry|index)\s*=\s*[\"']((?:sparse\+)?http.*)",
    "other": r"(?:<url>\s*|^GO(?:PROXY|SUMDB)=)([^<\n]*)",
}
_COMMENT = re.compile(r"<!--.*?-->|^[ \t]*[#;][^\n]*", re.DOTALL | re.MULTILINE)
_PROXY_SETTING = re.compile(r"^\s*(?:https[-_])?proxy\s*=\s*[\"']?([^\s\"']+)", re.MULTILINE)


@dataclass(frozen=True, order=True)
class Index:
    kind: str  # which tells how to ask it where its files are
    url: str


@dataclass(frozen=True)
class Question:
    """A shell line for a box with no route. The tool fails, or says, where it would have gone."""

    kind: str
    script: str
    answer: str  # its group is the URL


_CRATE = r"[package]\nname='p'\nversion='0.1.0'\n[lib]\npath='l'\n[dependencies]\nx='1'\n"
QUESTIONS = (
    Question("python", "python3 -m pip download --retries 0 -vv x", r"(?m)^\* (http\S+/)x/$"),
    Question(
        "python",
        'echo x | UV_HTTP_RETRIES=0 "$0" pip compile --no-cache -',
        r"Failed to fetch: `?(http[^\s`]+/)x/",
    ),
    Question("npm", "npm config get registry", r"(?m)^(http\S+)$"),
    Question("npm", "yarn config get registry", r"(?m)^(http\S+)$"),
    Question(
        "other",
        "go env GOPROXY | tr ',|' '\\n\\n'; go env GOSUMDB | sed 's,+[^ ]*,,; s,.* ,,; s,^[^:]*\\.[^:]*$,https://&,'",
        r"(?m)^(http\S+)$",
    ),
    Question(
        "cargo",
        f'mkdir p; cd p; printf "{_CRATE}" >Cargo.toml; : >l; CARGO_NET_RETRY=0 cargo fetch',
        r"`(http[^\s`]+/)config\.json`",
    ),
    Question(
        "other",
        "mvn -B -o -Dmaven.repo.local=r a:b:1:c",
        r"Cannot access \S+ \((http\S+)\) in offline",
    ),
    Question(
        "other", "DOTNET_NOLOGO=1 dotnet nuget list source --format short", r"(?m)^E\w* (http\S+)"
    ),
    Question("other", "apt-get update --print-uris", r"(?m)^'(http\S+/)InRelease'"),
    Question("other", "rebar3 repos", r'repo_url => <<"(http[^"]+)"'),
)


def indexes_in(env: Mapping[str, str], settings: str) -> set[Index]:
    """Those that variables and the text of settings files name."""
    return {Index(kind, url) for kind, text in _values(env, settings) for url in _URL.findall(text)}


def proxy_in(env: Mapping[str, str], settings: str) -> str | None:
    """A proxy that only a package tool has been told of."""
    names = ("PIP_PROXY", "NPM_CONFIG_HTTPS_PROXY", "NPM_CONFIG_PROXY", "CARGO_HTTP_PROXY")
    named = [value for name, value in env.items() if name.upper() in names]
    found = [*named, *_PROXY_SETTING.findall(_COMMENT.sub("", settings))]
    return next((url for url in found if re.match(r"https?://|[\w.-]+:\d+$", url)), None)


def _values(env: Mapping[str, str], settings: str) -> Iterator[tuple[str, str]]:
    settings = _COMMENT.sub("", settings)
    for kind, names in VARIABLES.items():
        yield from ((kind, env[name]) for name in env if re.fullmatch(names, name.upper()))
        yield from ((kind, text) for text in re.findall(SETTINGS[kind], settings, re.MULTILINE))
