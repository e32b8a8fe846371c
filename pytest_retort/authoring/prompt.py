"""Drafting a prompt from what a change's authors wrote about it."""

from __future__ import annotations

import difflib
import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from pytest_retort.authoring.fairness.change import CHANGELOG, ReferenceChange, is_documentation
from pytest_retort.authoring.fairness.definitions import definitions
from pytest_retort.authoring.fairness.syntax import parse

MOST_OF_ONE_FILE, MOST_DOCUMENTATION = 4_000, 8_000  # characters
NO_MESSAGE = "Make the change that is described below."

_LINK = (
    r"<?https?://[^\s)>]*/(?:issues?|pulls?|pull-requests|commits?|compare|merge_requests|browse"
    r"|discussions)/[^\s)>\]]*[\w/]>?"
)
_COMMIT = r"(?<![\w\"'/#.=-])`?(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}\b`?(?![\"'-])"
_NUMBER = r"(?<![\w&\"'`/])(?:[\w.-]+/[\w.-]+)?(?:#|GH-|gh-)\d+\b(?![\"'`])"
_ROLE = r"(?:\{(?:issue|pr|gh|commit|user)\}|:(?:issue|pr|pull|gh|commit|user):)`[^`]*`"
# "issue 140" with no #, at the end of a clause, and unless "issue" is the verb
_NAMED = (
    r"(?i:(?<!to )(?<!not )(?<!should )\b(?:issue|pr|pull request) \d+"
    r"(?=[.,;:)]*$|[.,;:)]+\s|\)))"
)
_ONE = rf"(?:\[[^\]\n]*\]\({_LINK}\)|{_LINK}|{_ROLE}|\[{_NUMBER}\]|{_NUMBER}|{_NAMED}|{_COMMIT})"
_LEAD = (
    r"(?i:(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|refs?|see(?: also)?|related(?: to)?"
    r"|in|from|by|of|since):? )"
)
_NOUN = r"(?i:(?:issue|pr|pull request|commit):? )"
_SEVERAL = rf"\b{_LEAD}?{_NOUN}?{_ONE}|{_ONE}"
_REFERENCES = rf"(?:{_SEVERAL})(?:(?:,? and |, ?| )(?:{_SEVERAL}))*"
_NOISE = re.compile(
    r"(?m)^[ \t]*(?:[A-Z]\w*(?:-\w+)*-(?:[Bb]y|[Ii][Dd]|[Oo]n|[Tt]o|URL|RevId)"
    r"|(?i:cc|link|bug|issue|ticket|jira|refs?|fixes|closes|resolves)(?=: \S+$)"
    r"|Fixes(?=: [0-9a-f]{7})): .*\n?"
    r"|^Merge (?:pull request|branch|remote-tracking branch|tag|commit|[0-9a-f]{7,40} into) .*\n?"
    r"|^See merge request .*\n?|^\(cherry picked from .*\n?|^-{5,}$|^# ?(?:Conflicts:|\t).*\n?"
    r"|^.{0,3}Generated with .*\n?| ?\[(?:skip ci|ci skip)\]|(?s:<!--.*?-->)"
)
_CHORE = re.compile(
    r"(?i)(\* )?((fixup|squash)!.*|wip|(fix |run |apply )?(typos?|lint\w*|format\w*|tests?|ci)"
    r"|address\w* .*(comments|feedback|review)|apply suggestions? from .*|(update|add) changelog.*"
    r"|(chore|style|ci)(\(.*\))?: .*|\[pre-commit.ci\].*|update [\w/-]+\.\w+)\.?"
)


def draft_prompt(messages: Sequence[str], change: ReferenceChange) -> str:
    """`messages`: the commit's own, and then those of the branch that it merges."""
    paragraphs: dict[str, str] = {}
    for message in messages:
        for paragraph in re.split(r"\n\s*\n", cleaned(message)):
            if paragraph.strip() and not (paragraphs and _CHORE.fullmatch(paragraph)):
                paragraphs.setdefault(" ".join(paragraph.removeprefix("* ").split()), paragraph)
    parts, room = list(paragraphs.values()) or [NO_MESSAGE], MOST_DOCUMENTATION
    for where, passages in _documentation(change):
        if said := _within(cleaned("\n\n".join(passages)), min(room, MOST_OF_ONE_FILE)):
            room -= len(said)
            parts += [f"{where} will say:", textwrap.indent(said, "    ")]
    return without_variables("\n\n".join(parts)) + "\n"


def cleaned(text: str) -> str:
    """With no trailer, and nothing by which the real change could be looked up."""
    text = _NOISE.sub("", text.replace("\r\n", "\n"))
    text = re.sub(rf" ?[(\[](?:{_REFERENCES})[)\]](?!\()", "", text)
    lines = []
    for line in text.split("\n"):
        shorter = re.sub(rf" ?(?:{_REFERENCES})", "", line)
        if shorter == line or re.search(r"\w", shorter):
            lines.append(
                line.rstrip() if shorter == line else re.sub(r"\.\s*\.$", ".", shorter.rstrip(" ,"))
            )
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n")


def without_variables(prompt: str) -> str:
    """Doubled braces around a name would be read as one of the prompt's variables."""
    return re.sub(r"\{(?=\{ *[\w-]+ *\}\})", "{ ", prompt)


def _is_changelog(file: PurePosixPath) -> bool:
    return bool(CHANGELOG.search(str(file)))


def _documentation(change: ReferenceChange) -> Iterator[tuple[str, Iterator[str]]]:
    """Each place in which the change documents itself for users, with what is new there."""
    for file in sorted(filter(is_documentation, change.sources), key=_is_changelog, reverse=True):
        where = "The changelog" if _is_changelog(file) else f"The documentation in `{file}`"
        yield where, _new_passages(change.old(file).decode(), change.new(file).decode())
    for file in change.product:
        old, new = (_public_comments(file, data) for data in (change.old(file), change.new(file)))
        for name in (name for name in new if name in old):
            yield f"The documentation of `{name}`", _new_passages(old[name], new[name])


def _public_comments(file: PurePosixPath, data: bytes) -> dict[str, str]:
    is_internal = any(re.match(r"_(?!_)|internal$", part) for part in file.parts)
    source = None if is_internal else parse(file, data)
    found = [d for d in definitions(source) if d.kind in ("function", "type")] if source else []
    public = (d for d in found if d.is_public and not d.owner.startswith("_"))
    return {each.full_name: each.documentation for each in public}


def _new_passages(before: str, after: str) -> Iterator[str]:
    old, new, known = before.splitlines(), after.splitlines(), " ".join(before.split())
    for action, _, _, start, end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        # An insertion may be placed early, so that it starts with the end of the section above.
        while action == "insert" and end < len(new) and new[start] == new[end]:
            start, end = start + 1, end + 1
        passage = textwrap.dedent("\n".join(new[start:end])).strip("\n")
        if action != "equal" and " ".join(passage.split()) not in known:
            yield passage


def _within(text: str, room: int) -> str:
    return text if len(text) <= room else text[: max(room, 0)].rpartition("\n")[0]
