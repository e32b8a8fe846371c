"""Rewrites adrianco/retort's workspace.yaml as a matrix. Each value keeps its place."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter

from pytest_retort.errors import BadInput, Place
from pytest_retort.matrix.design import choose_design, chosen_factors
from pytest_retort.matrix.entries import TaskEntry
from pytest_retort.matrix.levels import Preset
from pytest_retort.task.requirements import REQUIREMENTS_FILE, read_requirements
from pytest_retort.userfiles.document import read_document
from pytest_retort.userfiles.names import find
from pytest_retort.userfiles.node import Node
from pytest_retort.userfiles.schema import FromZero, number
from pytest_retort.userfiles.table import Table
from pytest_retort.values.task import Task

Port = Annotated[int, Field(gt=0, le=65535), number(whole=True)]


@dataclass(frozen=True)
class Translation:
    """A matrix's document, with what its keys cannot say."""

    document: Node
    design: Table | None = None
    presets: Mapping[str, Preset] = field(default_factory=dict)
    adjust: Callable[[TaskEntry], TaskEntry] = field(default=lambda entry: entry)
    notes: Sequence[str] = ()
    files: Sequence[Path] = ()


class TrackedKeys:
    """A mapping of a workspace.yaml that remembers which keys were used, to name the rest."""

    def __init__(self, node: Node) -> None:
        self.place = node.place
        self._node = node
        self._fields = node.folded()
        self._taken: set[str] = set()
        self._children: list[tuple[str, TrackedKeys]] = []

    def take(self, key: str) -> Node | None:
        self._taken.add(key)
        node = self._fields.get(key)
        return None if node is None or node.value is None else node

    def take_all(self) -> dict[str, Node]:
        self._taken.update(self._fields)
        return self._fields

    def take_named(self) -> dict[str, Node]:
        """All of it, by the user's own names as typed."""
        return {node.name: node for node in self.take_all().values()}

    def section(self, key: str) -> TrackedKeys:
        return self.child(self.take(key) or Node(None, self.place, key), key)

    def child(self, node: Node, name: str) -> TrackedKeys:
        child = TrackedKeys(node)
        self._children.append((name, child))
        return child

    def untaken(self) -> str:
        return ", ".join(self._untaken(""))

    def text(self, text: str) -> Node:
        """A default, placed where it could have been typed."""
        return Node(text, self.place)

    def mapping(self, /, **entries: Node | None) -> Node:
        given = {key: replace(node, name=key) for key, node in entries.items() if node}
        return replace(self._node, value=given)

    def _untaken(self, prefix: str) -> Iterator[str]:
        yield from (prefix + key for key in self._fields if key not in self._taken)
        for name, child in self._children:
            yield from child._untaken(f"{prefix}{name}.")


def is_workspace(document: Node) -> bool:
    factors = document.folded().get("factors")
    if factors is None or not factors.is_mapping:
        return False
    return any(node.is_mapping and "levels" in node.folded() for node in factors.entries().values())


def translate(document: Node, design: Path | None) -> Translation:
    path = document.place.file
    top = TrackedKeys(document)
    playpen = top.section("playpen")
    declared = {
        factor: TrackedKeys(node).take("levels") or Node(None, node.place, factor)
        for factor, node in top.section("factors").take_all().items()
    }
    table = choose_design(path, design, declared)
    factors, notes = chosen_factors(declared, table)
    stacks = _stacks_file(playpen)
    serving = stacks.section("serving")
    judge = _judge(top.section("evaluation"))
    agents = _agents(playpen.section("local_agents"), serving, _agents_in_use(factors, judge))
    presets = _presets(stacks.take("presets") or Node(None, top.place), _base_url(serving))
    matrix = top.mapping(
        name=top.section("experiment").take("name") or top.text(path.parent.name or path.stem),
        tasks=_first_task(top, notes),
        replicates=playpen.take("replicates") or playpen.text("3"),
        factors=top.mapping(**factors),
        agents=_with_default_model(agents, factors, playpen),
        limits=_limits(playpen),
        attempts=top.text("2"),
        judge=judge,
        sandbox=_sandbox(playpen),
    )
    matrix = _with_default_agent(matrix, factors, playpen)
    for file in (top, stacks):
        if untaken := file.untaken():
            notes.append(f"These keys of {file.place.file.name} have no effect here: {untaken}.")
    if presets:
        notes.append("No model server is started for a stack preset: start it yourself.")
    requirements = path.with_name(REQUIREMENTS_FILE)
    beside = requirements if requirements.is_file() else None
    return Translation(
        matrix,
        design=table,
        presets=presets,
        adjust=lambda entry: _adjusted(entry, beside),
        notes=notes,
        files=[stacks.place.file, *([beside] if beside else [])],
    )


def _first_task(top: TrackedKeys, notes: list[str]) -> Node | None:
    tasks = top.take("tasks")
    if tasks is None or not tasks.items():
        return tasks
    if len(tasks.items()) > 1:
        notes.append("Only the first of `tasks` runs, as in adrianco/retort.")
    first = tasks.items()[0]
    if not first.is_mapping:
        return first
    entry = top.child(first, "tasks")
    return entry.mapping(source=entry.take("source"))


def _limits(playpen: TrackedKeys) -> Node:
    stall = playpen.take("stall_minutes")
    return playpen.mapping(
        timeout_minutes=playpen.take("timeout_minutes") or playpen.text("30"),
        stall_minutes=stall if stall and TypeAdapter(FromZero).validate_python(stall) else None,
        max_turns=playpen.take("max_turns") or playpen.text("30"),
        total_cost_usd=playpen.take("cost_limit_usd"),
    )


def _sandbox(playpen: TrackedKeys) -> Node | None:
    """Its `local` runner only means this machine, so the best sandbox here serves."""
    runner = playpen.take("runner")
    return runner if runner and runner.choice(("local", "docker")) == "docker" else None


def _stacks_file(playpen: TrackedKeys) -> TrackedKeys:
    name = playpen.take("stack_presets")
    if name is None:
        return TrackedKeys(Node(None, playpen.place))
    return TrackedKeys(read_document(name.path()))


def _presets(section: Node, base_url: str | None) -> dict[str, Preset]:
    presets = {}
    for name, entry in section.entries().items():
        settings = {key: node for key, node in entry.folded().items() if node.value is not None}
        presets[name] = Preset(name=name, base_url=base_url, settings=settings)
    return presets


def _base_url(serving: TrackedKeys) -> str | None:
    host, port = serving.take("host"), serving.take("port")
    if port is None:
        return None
    name = host.text() if host else "127.0.0.1"
    return f"http://{name}:{TypeAdapter(Port).validate_python(port)}/v1"


def _agents_in_use(factors: Mapping[str, Node], judge: Node | None) -> set[str]:
    levels = factors["agent"].items() if "agent" in factors else []
    return {level.label() for level in [*levels, *([judge.entries()["agent"]] if judge else [])]}


def _agents(local_agents: TrackedKeys, serving: TrackedKeys, in_use: set[str]) -> dict[str, Node]:
    profiles = {}
    for name, entry in local_agents.take_named().items():
        if not find(name, in_use):
            continue
        profile = local_agents.child(entry, name)
        harness = profile.take("harness")
        is_hermes = harness and harness.text().lower() == "hermes"
        program = profile.take("bin") or (serving.take("hermes_bin") if is_hermes else None)
        profiles[name] = profile.mapping(
            kind=harness,
            model=profile.take("model"),
            bin=program,
            base_url=profile.take("base_url"),  # ours: there, the agent's own settings have it
        )
    return profiles


def _with_default_model(
    agents: dict[str, Node], factors: Mapping[str, Node], playpen: TrackedKeys
) -> Node:
    """`playpen.model` is the model of every agent that gets none from a factor or a profile."""
    model = playpen.take("model")
    if model and "agent" in factors:
        built_in = {level.label(): playpen.mapping() for level in factors["agent"].items()}
        agents = {
            name: replace(profile, value={"model": model, **profile.entries()})
            for name, profile in (built_in | agents).items()
        }
    return playpen.mapping(**agents)


def _with_default_agent(matrix: Node, factors: Mapping[str, Node], playpen: TrackedKeys) -> Node:
    """With no factor for either, a cell runs `playpen.model`, or else Claude Code's default."""
    if "agent" in factors or "model" in factors:
        return matrix
    model = playpen.take("model")
    more = {"model": model} if model else {"agent": playpen.text("claude-code")}
    return replace(
        matrix, value={**matrix.entries(), "factors": playpen.mapping(**factors, **more)}
    )


def _judge(evaluation: TrackedKeys) -> Node | None:
    enabled, model = evaluation.take("enabled"), evaluation.take("model")
    judge = evaluation.section("judge")
    profile = judge.take("profile")
    settings = judge.mapping(
        agent=profile or judge.take("harness") or judge.text("claude-code"),
        model=judge.take("model") or (None if profile else model or judge.text("haiku")),
        timeout_minutes=judge.take("timeout_minutes"),
    )
    off = ("false", "no", "off")
    return None if enabled and enabled.choice(("true", "yes", "on", *off)) in off else settings


def _adjusted(entry: TaskEntry, requirements: Path | None) -> TaskEntry:
    if entry.task.max_turns is not None:  # there, the task's turn limit beats the workspace's
        entry = replace(entry, limits=replace(entry.limits, max_turns=entry.task.max_turns))
    if requirements is None or requirements.parent == entry.task.folder:
        return entry
    return replace(entry, task=_with_requirements(entry.task, requirements))


def _with_requirements(task: Task, file: Path) -> Task:
    """The file's list replaces what the judge decides. What has a check keeps it, and its text."""
    if not task.requirements and (task.checks_folder or task.hidden_tests_folder):
        raise BadInput(
            f"The checks of {task.name} are tied to none of these requirements.",
            cure="Move this file into the task's folder, and mark each check.",
            place=Place(file, 1),
        )
    listed, places = read_requirements(file)
    checked = {item.id: item for item in task.requirements if item.checks or item.hidden_tests}
    # With all the task's ids it is the task's own checklist. Else its R1 is some other R1.
    is_same_list = checked.keys() <= places.keys()
    requirements, all_places = dict(checked), dict(task.requirement_places)
    for item in listed:
        name = item.id if is_same_list or item.id not in checked else f"workspace-{item.id}"
        if name not in requirements:
            requirements[name] = replace(item, id=name)
            all_places[name] = places[item.id]
    note = (
        f"{task.name}: the judge decides {len(requirements) - len(checked)} of the requirements "
        f"beside workspace.yaml; the task's own checks decide {len(checked)}."
    )
    return replace(
        task,
        requirements=tuple(requirements.values()),
        requirement_places=all_places,
        notes=(*task.notes, note),
    )
