"""The keys of a matrix file. These models validate it, and give matrix.schema.json."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from pytest_retort.task.network_keys import NetworkKeys
from pytest_retort.userfiles.names import fold, quote, unknown
from pytest_retort.userfiles.node import Node
from pytest_retort.userfiles.schema import (
    Count,
    Dollars,
    FromZero,
    InnerPath,
    Label,
    Many,
    Named,
    OrNone,
    Positive,
    Prose,
    Scalar,
    Section,
    Text,
    Url,
    UserPath,
    Variable,
    Variables,
    Verbatim,
    inner_path,
    key,
    number,
    one_of,
    read_by,
)
from pytest_retort.values.attempt import Price
from pytest_retort.values.cell import McpServer, Tooling

JUDGE_KINDS = ("anthropic", "openai", "claude-code", "codex")
# Which of these exist is known only later, from the plugins and the rest of the file.
Levels = Annotated[Any, read_by(Node.items, Scalar | list[Scalar])]


class FactorKeys(Section, extra="allow"):
    language: Levels = key("Default: the task's only language, else python.")
    framework: Levels = key("Named in the prompt.")
    agent: Levels = key("A built-in agent or a profile. Default: the one that fits the model.")
    model: Levels = key("An id or an alias.")
    effort: Levels = key("The reasoning effort; `default` sends none.")
    prompt: Levels = key("none, neutral, tdd, bdd, atdd, or a file prompts/<level>.md.")
    tooling: Levels = key("none, a built-in tool, or a name under `tooling`.")


class RuleKeys(FactorKeys):
    noun = "This entry"
    task: Levels = key("A task's name.")


class RunLimitKeys(Section):
    timeout_minutes: OrNone[Positive] = key("The agent's time for one run. Default: 30.")
    stall_minutes: OrNone[Positive] = key("Its time with no activity.")
    max_turns: OrNone[Count] = key("Its requests to the model.")
    cost_usd: OrNone[Annotated[float, Field(gt=0, le=1e12), number("$")]] = key("One run's cost.")


class LimitKeys(RunLimitKeys):
    total_cost_usd: OrNone[Dollars] = key("The cost of the whole experiment.")
    wait_hours: OrNone[FromZero] = key("The wait for a quota to reset. Default: 6.")


class TaskEntryKeys(RunLimitKeys):
    noun, short_form = "This task", "source"
    source: Text = key("A bundled name; or a folder, glob or git source, of one task or many.", ...)
    only: Many[Text] = key("Globs: take just the tasks whose name or path matches.", ())
    skip: Many[Text] = key("Globs: leave out the tasks whose name or path matches.", ())
    sample: Count | None = key("Take this many of its tasks: the same ones on every run.")
    replicates: Count | None = key("Runs of each stack on this task.")
    pass_env: Many[Variable] = key("Your variables that these tasks get.", ())


class PriceKeys(Section):
    input: Dollars = key("US dollars for a million input tokens.", ...)
    output: Dollars = key("The same for output tokens.", ...)
    cached: Dollars | None = key("The same for cache reads. Default: the input price.")
    cache_write: Dollars | None = key("The same for cache writes. Default: the input price.")


def _price(node: Node) -> Price:
    if node.is_mapping:
        return Price(**PriceKeys.model_validate(node).given())
    if fold(node.text()) != "free":
        cure = "Or give dollars for a million tokens: {input: 3, output: 15}."
        raise unknown("price", node.text(), ["free"], place=node.place, cure=cure)
    return Price(free=True)


PriceOrFree = Annotated[Price, read_by(_price, Literal["free"] | PriceKeys)]
Auth = Annotated[Literal["auto", "key", "login"], one_of("auto", "key", "login")]


class ProfileKeys(Section, extra="allow"):
    """Each kind of agent has further keys of its own."""

    kind: Text | None = key("A built-in agent. Default: the profile's name.")
    model: Label | None = key("Used where the stack has no model.")
    base_url: Url | None = key("A gateway or a local server.")
    env: Variables = key("Variables to set; ${NAME} is filled from this machine.", {})
    pass_env: Many[Variable] = key("Variables to pass on from this machine.", ())
    mounts: Many[UserPath] = key("Files and folders that its sandbox may read.", ())
    auth: Auth = key("Whether a key or a login pays.", "auto")
    price: PriceOrFree | None = key("In place of the list price.")
    max_parallel: Count | None = key("The most cells of this profile at once.")
    prepare: Text | None = key("A shell line that runs, untimed, when the model changes.")


class JudgeKeys(Section):
    short_form = "model"
    model: Label | None = key("Default: its profile's model.")
    agent: Text | None = key(f"A profile, or one of {', '.join(JUDGE_KINDS)}. Default: by model.")
    base_url: Url | None = key("In place of its profile's.")
    timeout_minutes: Positive | None = key("Its time for one reply. Default: 10.")


class SandboxKeys(Section):
    short_form = "name"
    name: Text | None = key("auto, local, bubblewrap or docker.")
    image: Text | None = key("The docker image to run.")
    base_image: Text | None = key("The image to build ours on.")
    memory_mb: Count | None = key("Memory for one cell.")
    cpus: Positive | None = key("Processors for one cell.")
    processes: Count | None = key("Processes for one cell.")


def _words(node: Node) -> list[str]:
    if isinstance(node.value, tuple) and node.value:
        return [item.raw() for item in node.items()]
    try:
        return shlex.split(node.text())
    except ValueError as error:
        raise node.error(f"Cannot split this command: {error}.", "Write it as a list.") from None


Words = Annotated[list[str], read_by(_words, str | list[Scalar])]


class McpServerKeys(Section):
    command: Words = key("A list, or a line that is split as a shell would.", [])
    args: Many[Verbatim] = key("Further words of the command.", ())
    url: Url | None = key("In place of `command`.")
    env: Variables = key("Variables for the server.", {})

    def value(self, name: str) -> McpServer:
        if self.has("command") == self.has("url"):
            problem = f"The MCP server {quote(name)} needs either `command` or `url`."
            raise self.node.error(problem, "Give one of them.")
        return McpServer(name=name, command=(*self.command, *self.args), url=self.url, env=self.env)


class ToolingKeys(Section):
    files: Annotated[Any, read_by(lambda node: node, str | list[str] | dict[str, str])] = key(
        "A folder to lay over the workspace, files to add to its root, or `path: source` pairs."
    )
    ref: Label | None = key("Take `files` from this git ref of the repository that holds them.")
    remove: Many[InnerPath] = key("Paths to remove from the workspace.", ())
    mcp_servers: Named[McpServerKeys] = key("MCP servers for the agent, by name.", {})
    setup: Text | None = key("A shell line that runs, untimed, in the workspace.")
    prompt: Prose = key("Added to the prompt.", "")

    def value(self, name: str) -> Tooling:
        if fold(name) == "none":
            raise self.node.error("The tooling `none` is built in.", "Give yours another name.")
        if self.ref and not self.files:
            raise self.at("ref").error("`ref` has no `files` to take.", "Add them, or remove it.")
        return Tooling(
            name=name,
            folder=self.node.place.file.parent,
            files=self._files(self.files) if self.files else {},
            mcp_servers=tuple(server.value(name) for name, server in self.mcp_servers.items()),
            **self.given("ref", "remove", "setup", "prompt"),
        )

    def _files(self, node: Node) -> dict[str, Path]:
        if node.is_mapping:
            return {
                inner_path(Node(target, source.place, "files")): self._source(source)
                for target, source in node.entries().items()
            }
        sources = [self._source(item) for item in node.items()]
        if isinstance(node.value, str) and (sources[0].is_dir() or node.text().endswith("/")):
            return {".": sources[0]}
        files = {source.name: source for source in sources}
        if len(files) < len(sources):
            raise node.error("Two of these files have one name.", "Write `path: source` pairs.")
        return files

    def _source(self, node: Node) -> Path:
        if not self.ref and not node.path().exists():
            raise node.error(f"There is no {node.path()}.", "Give a path relative to this file.")
        return node.path()


PassRate = Annotated[float, Field(ge=0, le=1), number("%")]
Share = Annotated[float, Field(gt=0, le=1), number("%")]


class ExpectKeys(Section):
    over: Annotated[Literal["task", "suite"], one_of("task", "suite")] = key(
        "`suite` gives one case for each stack, over all tasks. Default: task.", "task"
    )
    pass_rate: PassRate | None = key("The least share of passes. Default: 1.")
    cost_usd: Dollars | None = key("The most that a run may cost.")
    duration_seconds: Positive | None = key("The longest that a run may take.")


class DesignKeys(Section):
    fraction: Share | None = key("The share of the stacks to run.")
    runs: Count | None = key("The number of stacks to run.")


def _unless_off(node: Node) -> Node | None:
    is_off = not node.is_mapping and (node.is_none or fold(node.text()) in ("off", "false"))
    return None if is_off else node


Retries = Annotated[int, Field(ge=0, le=100), number(whole=True)]
Attempts = Annotated[int, Field(gt=0, le=2), number(whole=True)]
JudgeOrOff = Annotated[JudgeKeys | None, BeforeValidator(_unless_off)]


class MatrixFile(Section):
    """A pytest-retort matrix."""

    name: Label | None = key("The experiment's name. Default: the file's stem.")
    tasks: Many[TaskEntryKeys] = key("What the agents are asked to do.", ...)
    replicates: Count = key("Runs of each stack on each task. Default: 1.", 1)
    factors: FactorKeys | None = key("The levels of each factor, crossed.")
    exclude: Many[RuleKeys] = key("Stacks to leave out.", ())
    include: Many[RuleKeys] = key("Further stacks.", ())
    agents: Named[ProfileKeys] = key("Profiles: levels of the factor `agent`.", {})
    prices: Named[PriceOrFree] = key("By model, in place of the list price.", {})
    tooling: Named[ToolingKeys] = key("Your own levels of the factor `tooling`.", {})
    limits: LimitKeys | None = key("What stops a run, and the experiment.")
    retries: Retries | None = key("Retries after a temporary provider error. Default: 2.")
    attempts: Attempts | None = key("2 gives a failed cell a second try. Default: 1.")
    judge: JudgeOrOff = key("Decides the requirements that have no check.")
    sandbox: SandboxKeys | None = key("Where agents and their work run.")
    network: NetworkKeys | None = key(
        "What agents may reach. Default: each task's wish, else open."
    )
    workspace_root: UserPath | None = key("The folder to make workspaces in.")
    expect: ExpectKeys | None = key(
        "One deciding test case for each task and stack, or each stack."
    )
    design: DesignKeys | None = key("Run a balanced subset of the stacks.")

    @classmethod
    def nodes(cls, node: Node) -> dict[str, Node]:
        """With better cures for the usual mistakes."""
        for name, child in node.folded().items():
            for section, keys in (("limits", LimitKeys), ("factors", FactorKeys)):
                if name in keys.model_fields.keys() - cls.model_fields and not child.anchored:
                    raise child.error(
                        f"Unknown key {name!r} here.", f"It belongs under `{section}`."
                    )
            if name in _NOT_A_MAPPING and child.value and not child.is_mapping:
                raise child.error(*_NOT_A_MAPPING[name])
        nodes = super().nodes(node)
        if "tasks" not in nodes or not nodes["tasks"].items():
            raise nodes.get("tasks", node).error(
                "This matrix has no tasks.",
                "Add `tasks: [rest-api-crud]`, or write a first matrix with `retort init`.",
            )
        return nodes


_NOT_A_MAPPING = {
    "tooling": (
        "`tooling` here defines your own levels, by name.",
        "To choose levels, put `tooling` under `factors`.",
    ),
    "design": (
        "`design` takes {fraction: 0.25} or {runs: 24}.",
        "Give a CSV with --retort-design.",
    ),
}
FACTORS = tuple(FactorKeys.model_fields)
RUN_LIMITS = tuple(RunLimitKeys.model_fields)
