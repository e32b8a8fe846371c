"""Whether a transcript shows the agent fetching the task's upstream repository or own package."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from pytest_retort.values.attempt import Step, ToolCall
from pytest_retort.values.task import Upstream

MOST_KEPT, LONGEST_KEPT = 20, 200
# How a command begins, with its program's folder left out.
FETCHES = re.compile(
    r"git( -[cC] \S+| --\S+)* (clone|fetch|pull|ls-remote|archive|remote|submodule)\b"
    r"|(curl|wget|gh|glab|svn|hg|https?|aria2c|lynx|w3m)( |$)"
    r"|(python[\d.]*|node|ruby) .*(urlopen|urlretrieve|requests\.|httpx\.|fetch\(|https?\.get)",
    re.DOTALL,
)
INSTALLS = re.compile(
    r"(python[\d.]* -m |uv )?pip[\d.]*( -\S+)* (install|download|wheel)|pipx (install|run)|uvx"
    r"|uv (add|tool (install|run))|(poetry|pdm|pipenv|conda) (add|install)"
    r"|(npm|pnpm|yarn|bun) (i|install|add|pack|diff|dlx)\b|cargo (add|install|download|info|clone)"
    r"|go (get|install|mod download)|mvnw?(?= .*dependency:(get|copy|unpack)\b)"
)
_WRAPPER = re.compile(
    r"\w+=.*|-.*|\d+[smh]?|sudo|env|time|timeout|nohup|exec|then|do|if|!|\{", re.DOTALL
)
_WRITTEN_TEXT = re.compile(r"(?m)^(.*\b(?:cat|tee)\b.*<<-?\s*['\"]?(\w+).*)\n(?s:.*?)^\s*\2$")
_SCRIPT = re.compile(r"(?m)\b(python[\d.]*|node)\b.*<<-?\s*['\"]?(\w+).*\n((?s:.*?))^\s*\2$")
_LOCAL_OPTIONS = ("-e", "--editable", "-r", "-t", "--target", "-d", "--dest", "--path", "-p")


def look_ups(upstream: Upstream, steps: Iterable[Step], *, failed_too: bool) -> tuple[str, ...]:
    """The calls that do. A command that failed may have fetched first."""
    repos = [pattern for repo in upstream.repos if (pattern := _repo_pattern(repo))]
    found = [
        " ".join(_text(call).split())[:LONGEST_KEPT]
        for step in steps
        for call in step.tool_calls
        if not call.denied and (failed_too or not call.failed)
        if _fetches(call, repos, upstream.packages)
    ]
    return tuple(dict.fromkeys(found))[:MOST_KEPT]


def _text(call: ToolCall) -> str:
    return call.target or " ".join(map(str, call.arguments.values()))


def _fetches(call: ToolCall, repos: Sequence[str], packages: Sequence[str]) -> bool:
    def names_either(text: str) -> bool:
        addresses = [*repos, *map(_package_url_pattern, packages)]
        return any(re.search(pattern, text, re.IGNORECASE) for pattern in addresses)

    if call.kind in ("other", "mcp", "read"):  # some read a URL as they do a file
        arguments = call.arguments
        if call.kind == "mcp" and names_either(
            f" {arguments.get('owner')}/{arguments.get('repo')}"
        ):
            return True
        is_web = call.kind == "read" or re.search(
            "fetch|web|brows|url|http", call.name, re.IGNORECASE
        )
        urls = re.findall(r"https?://\S+", " ".join([call.target, *map(str, arguments.values())]))
        return bool(is_web) and any(map(names_either, urls))
    for words in _commands(_text(call)) if call.kind == "shell" else ():
        line = " ".join(words)
        install = INSTALLS.match(line)
        if install and any(_names_package(line[install.end() :].split(), p) for p in packages):
            return True
        is_remote_install = install and re.search(r"://|@|github:", line)
        if (FETCHES.match(line) or is_remote_install) and names_either(line):
            return True
    return False


def _commands(script: str, depth: int = 0) -> Iterator[list[str]]:
    """The simple commands of a shell line, each from its program on."""
    script = _WRITTEN_TEXT.sub(r"\1", script).replace("\\\n", " ")
    yield from ([match[1], match[3]] for match in _SCRIPT.finditer(script))
    lexer = shlex.shlex(script, posix=True, punctuation_chars=";&|()`\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        tokens = list(lexer)
    except ValueError:  # a quote is left open
        tokens = re.findall(r"[;&|()`\n]+|[^\s;&|()`'\"]+", script)
    words: list[str] = []
    for token in [*tokens, ";"]:
        if token.strip(";&|()`\n"):
            words += [] if not words and _WRAPPER.fullmatch(token) else [token]
        elif token and words:
            program = PurePosixPath(words[0]).name
            if program in ("sh", "bash", "zsh") and depth < 3:
                yield from _commands(words[-1], depth + 1)
            yield [program, *words[1:]]
            words = []


def _repo_pattern(repo: str) -> str | None:
    """A forge has it under many hosts and paths, and all of them hold owner/name."""
    path = re.sub(r"^(\w+://[^/]*|[^/]*:)", "", repo.strip()).rstrip("/").removesuffix(".git")
    name = "/".join(path.strip("/").split("/")[-2:])
    return rf"[\s/:]{re.escape(name)}(\.git)?(?![\w.-])" if name else None


def _spellings(package: str) -> str:
    return "[-_.]".join(map(re.escape, re.split("[-_.]", package)))


def _package_url_pattern(package: str) -> str:
    name = _spellings(package)
    page = rf"/(simple|project|pypi|packages?|crates?)/{name}(?![\w.-])"
    return rf"://\S*({page}|/{name}(-\d[\w.+-]*\.(gz|tgz|whl|zip|crate|jar)|/-/|/@v/))"


def _names_package(words: Sequence[str], package: str) -> bool:
    spec = rf"(-Dartifact=[\w.-]+:|.*@npm:)?{_spellings(package)}([=<>~!\[@:].*|/\S*@.*)?"
    return any(
        re.fullmatch(spec, word, re.IGNORECASE) and before not in _LOCAL_OPTIONS
        for before, word in zip(["", *words], words, strict=False)
    )
