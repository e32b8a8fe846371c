"""The keys of a task's files. These models validate them, and give task.schema.json."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from datetime import date
from typing import Annotated, Any, Literal, get_args

from pytest_retort.task.network_keys import NetworkKeys
from pytest_retort.task.sources import is_remote
from pytest_retort.userfiles.names import fold, nearest, quote
from pytest_retort.userfiles.node import Node
from pytest_retort.userfiles.schema import (
    Count,
    Flag,
    InnerPath,
    Label,
    LanguageName,
    Many,
    Positive,
    Prose,
    Scalar,
    Section,
    Text,
    Variable,
    Variables,
    Verbatim,
    key,
    one_of,
    read_by,
)
from pytest_retort.values.task import Dependencies, GitSource, Service, Upstream

_OUR_VARIABLE = re.compile(r"\$\{(\w*PORT|DATA_DIR)\}|\$(\w*PORT|DATA_DIR)\b")


def _shell_line(node: Node) -> str:
    """Text; a program and its arguments; or, if the first has a space, lines to run in turn."""
    if not isinstance(node.value, tuple) or not node.value:
        return node.text()
    items = node.items()
    if len(items) == 1:
        return items[0].text()
    if len(items[0].text().split()) > 1:
        return " && ".join(f"{{ {item.text()}\n}}" for item in items)
    return " ".join(_quoted(item.raw()) for item in items)


def _quoted(word: str) -> str:
    """One word for the shell, which still fills in the variables that we set."""
    pieces = _OUR_VARIABLE.sub(lambda match: f"\0{match[1] or match[2]}\0", word).split("\0")
    quoted = (
        f'"${{{piece}}}"' if number % 2 else piece and shlex.quote(piece)
        for number, piece in enumerate(pieces)
    )
    return "".join(quoted) or "''"


def _address(node: Node) -> str:
    return node.text() if is_remote(node.text()) else str(node.path())


Command = Annotated[str, read_by(_shell_line, Scalar | list[Scalar])]
Address = Annotated[str, read_by(_address)]
OwnTests = Annotated[Literal["required", "optional"], one_of("required", "optional")]


class ServiceKeys(Section):
    name: Label | None = key("In a list of services: db gives the variable DB_PORT.")
    command: Command = key("A shell line that runs the server on $PORT, with $DATA_DIR.", ...)
    ready: Command = key("A shell line that succeeds once the server answers.", ...)
    timeout_seconds: Positive | None = key("How long it may take to be ready. Default: 60.")


def _services(node: Node) -> tuple[Service, ...]:
    services: dict[str, Service] = {}
    for name, keys in _named_services(node):
        if not re.fullmatch("[A-Za-z][A-Za-z0-9_-]*", name):
            raise keys.node.error(
                "A service's name becomes part of a variable, as db does of DB_PORT.",
                "Use letters, digits and underscores.",
            )
        if fold(name) in services:
            raise keys.node.error(
                f"Two services would share the variable {fold(name).upper()}_PORT.",
                "Give each a `name` of its own.",
            )
        services[fold(name)] = Service(
            name=name, **keys.given("command", "ready", "timeout_seconds")
        )
    return tuple(services.values())


def _named_services(node: Node) -> Iterator[tuple[str, ServiceKeys]]:
    """From a mapping by name, from one service's own keys, or from a list of either."""
    for item in node.items():
        entries = item.entries()
        if any(entry.is_mapping for entry in entries.values()):
            yield from ((name, ServiceKeys.model_validate(entries[name])) for name in entries)
        elif any(entry.value is not None for entry in entries.values()):
            keys = ServiceKeys.model_validate(item)
            yield keys.name or "service", keys


_ServiceForms = dict[str, ServiceKeys] | ServiceKeys
Services = Annotated[tuple[Service, ...], read_by(_services, _ServiceForms | list[_ServiceForms])]


class SeedKeys(Section):
    repo: Address = key("A git URL, or a repository's folder relative to the task.", ...)
    commit: Label = key("The commit to start from.", ...)
    paths: Many[InnerPath] = key("Take only these files and folders.", ())


def _day(node: Node) -> str:
    try:
        return date.fromisoformat(node.text()).isoformat()
    except ValueError:
        raise node.error(f"{quote(node.text())} is not a date.", "Write 2026-07-30.") from None


PackageTool = Literal[
    "pip", "uv", "poetry", "npm", "pnpm", "yarn", "bun", "go", "cargo", "maven", "gradle"
]


class DependencyKeys(Section):
    short_form = "tool"
    tool: Annotated[PackageTool, one_of(*get_args(PackageTool))] = key(
        "The tool whose manifests and lock file say what to install.", ...
    )
    date: Annotated[str, read_by(_day)] | None = key(
        "Install what no lock file pins as it was on this day. Default: the newest."
    )


class UpstreamKeys(Section):
    short_form = "repo"
    repo: Many[Text] = key("Its repository: a URL, or owner/name.", ())
    package: Many[Text] = key("The names under which it is released.", ())


class BaseRepoKeys(Section):
    short_form = "url"
    url: Address = key("A git URL.", ...)
    ref: Label | None = key("A branch, tag or commit.")


class TaskFile(Section):
    """A pytest-retort task."""

    name: Label | None = key("Default: the folder's name.")
    description: Prose = key("A line for lists and reports.", "")
    tags: Many[Label] = key("Words by which -k and the reports select tasks.", ())
    prompt: Text | None = key("What the agent is asked to do.")
    prompt_vars: Annotated[Any, read_by(Node.entries, dict[str, Scalar])] = key(
        "Text for each {{name}} in the prompt."
    )
    extends: Text | None = key("A task that gives every key and part that this one lacks.")
    languages: Many[LanguageName] = key("The languages that it can be done in. Default: any.", ())
    timeout_minutes: Positive | None = key("The agent's time, unless the matrix sets it.")
    max_turns: Count | None = key("The agent's requests to the model, unless the matrix sets them.")
    own_tests: OwnTests = key("Whether the work must have tests.", "required")
    show_test_output: Flag = key("Show a second try what the failed tests and checks said.", False)
    dependencies: DependencyKeys | None = key("Install the seed's, once for all that share them.")
    setup: Command | None = key("A shell line that prepares the workspace, untimed.")
    test: Command | None = key("A shell line that runs the work's tests.")
    test_timeout_minutes: Positive | None = key("The time for one run of the tests.")
    leave_out: Many[Text] = key("Seed or hidden tests that never count against the work.", ())
    mined_from: Label | None = key("The commit that it was made from. Its prompt must be fair.")
    not_demanded: Many[Verbatim] = key("Findings of the fairness check to overrule.", ())
    workdir: InnerPath = key("The project's folder within the workspace.", ".")
    env: Variables = key("Variables for the agent and the scorer.", {})
    pass_env: Many[Variable] = key("Variables to pass on from this machine.", ())
    services: Services = key("Servers that each cell needs.", ())
    image: Text | None = key("The image for the docker sandbox.")
    network: NetworkKeys | None = key(
        "The network that it wishes for. A mined task's default: sealed."
    )
    upstream: UpstreamKeys | None = key("Where its answer is published, for the mark `looked up`.")
    seed: SeedKeys | None = key("A repository to start from.")
    base_repo: BaseRepoKeys | None = key("adrianco/retort's form of `seed`.")
    base_ref: Label | None = key("The branch, tag or commit of `base_repo`.")
    validation: Any = key("adrianco/retort's; it has no effect.")

    def wanted_dependencies(self) -> Dependencies | None:
        return Dependencies(**self.dependencies.given()) if self.dependencies else None

    def published_at(self) -> Upstream:
        keys = self.upstream
        return Upstream(repos=keys.repo, packages=keys.package) if keys else Upstream()

    def repository(self) -> GitSource | None:
        if self.seed and self.base_repo:
            raise self.at("base_repo").error(
                "This task has both `seed` and `base_repo`.", "Keep one."
            )
        if base := self.base_repo:
            return GitSource(repo=base.url, commit=base.ref or self.base_ref or "HEAD")
        return GitSource(**self.seed.given()) if self.seed else None


class RequirementKeys(Section):
    noun = "This requirement"
    id: Label
    requirement: Text
    how_to_verify: Prose = ""
    hidden_tests: Many[Text] = ()

    @classmethod
    def nodes(cls, node: Node) -> dict[str, Node]:
        """People keep their own columns here, such as a priority. A near miss of ours is a typo."""
        own = [name for name in node.folded() if not nearest(name, cls.model_fields, likeness=0.7)]
        nodes = node.fields([*cls.model_fields, *own])
        return {name: nodes[name] for name in nodes if name not in own}


class EditKeys(Section):
    noun = "This edit"
    file: InnerPath
    old: Verbatim
    new: Verbatim


class SolutionKeys(Section):
    description: Prose = ""
    base: Text | None = None
    fails: Many[Text] = ()
    edits: Many[EditKeys] = ()
    remove: Many[InnerPath] = ()
    languages: Many[LanguageName] = ()
