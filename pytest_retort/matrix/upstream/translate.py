"""Rewrites a workspace.yaml as a matrix. Each value keeps its place, for the errors."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pytest_retort.matrix.entries import Entry
from pytest_retort.matrix.presets import Preset, read_presets
from pytest_retort.matrix.upstream.chosen import choose_design, chosen_factors
from pytest_retort.matrix.upstream.section import Section
from pytest_retort.matrix.upstream.tasks import adjusted, requirements_beside
from pytest_retort.userfiles.document import read_document
from pytest_retort.userfiles.names import find
from pytest_retort.userfiles.node import Node
from pytest_retort.userfiles.table import Table


@dataclass(frozen=True)
class Translation:
    """A matrix's document, with what its keys cannot say."""

    document: Node
    design: Table | None = None
    presets: Mapping[str, Preset] = field(default_factory=dict)
    adjust: Callable[[Entry], Entry] = field(default=lambda entry: entry)
    notes: Sequence[str] = ()
    files: Sequence[Path] = ()


def is_workspace(document: Node) -> bool:
    factors = document.folded().get("factors")
    if factors is None or not factors.is_mapping:
        return False
    return any(node.is_mapping and "levels" in node.folded() for node in factors.entries().values())


def translate(document: Node, design: Path | None) -> Translation:
    path = document.place.file
    top = Section(document)
    playpen = top.section("playpen")
    declared = {
        factor: Section(node).take("levels") or Node(None, node.place, factor)
        for factor, node in top.section("factors").take_all().items()
    }
    table = choose_design(path, design, declared)
    factors, notes = chosen_factors(declared, table)
    stacks = _stacks_file(playpen)
    serving = stacks.section("serving")
    judge = _judge(top.section("evaluation"))
    agents = _agents(playpen.section("local_agents"), serving, _agents_in_use(factors, judge))
    presets = read_presets(stacks.take("presets") or Node(None, top.place), _base_url(serving))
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
    beside = requirements_beside(path.parent)
    return Translation(
        matrix,
        design=table,
        presets=presets,
        adjust=lambda entry: adjusted(entry, beside),
        notes=notes,
        files=[stacks.place.file, *([beside] if beside else [])],
    )


def _first_task(top: Section, notes: list[str]) -> Node | None:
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


def _limits(playpen: Section) -> Node:
    stall = playpen.take("stall_minutes")
    return playpen.mapping(
        timeout_minutes=playpen.take("timeout_minutes") or playpen.text("30"),
        stall_minutes=stall if stall and stall.number(zero=True) else None,
        max_turns=playpen.take("max_turns") or playpen.text("30"),
        total_cost_usd=playpen.take("cost_limit_usd"),
    )


def _sandbox(playpen: Section) -> Node | None:
    """Its `local` runner only means this machine, so the best sandbox here serves."""
    runner = playpen.take("runner")
    return runner if runner and runner.choice(("local", "docker")) == "docker" else None


def _stacks_file(playpen: Section) -> Section:
    name = playpen.take("stack_presets")
    if name is None:
        return Section(Node(None, playpen.place))
    return Section(read_document(name.path(name.place.file.parent)))


def _base_url(serving: Section) -> str | None:
    host, port = serving.take("host"), serving.take("port")
    if port is None:
        return None
    return f"http://{host.text() if host else '127.0.0.1'}:{port.integer(most=65535)}/v1"


def _agents_in_use(factors: Mapping[str, Node], judge: Node | None) -> set[str]:
    levels = factors["agent"].items() if "agent" in factors else []
    return {level.label() for level in [*levels, *([judge.entries()["agent"]] if judge else [])]}


def _agents(local_agents: Section, serving: Section, in_use: set[str]) -> dict[str, Node]:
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
    agents: dict[str, Node], factors: Mapping[str, Node], playpen: Section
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


def _with_default_agent(matrix: Node, factors: Mapping[str, Node], playpen: Section) -> Node:
    """With no factor for either, a cell runs `playpen.model`, or else Claude Code's default."""
    if "agent" in factors or "model" in factors:
        return matrix
    model = playpen.take("model")
    more = {"model": model} if model else {"agent": playpen.text("claude-code")}
    return replace(
        matrix, value={**matrix.entries(), "factors": playpen.mapping(**factors, **more)}
    )


def _judge(evaluation: Section) -> Node | None:
    enabled, model = evaluation.take("enabled"), evaluation.take("model")
    judge = evaluation.section("judge")
    profile = judge.take("profile")
    settings = judge.mapping(
        agent=profile or judge.take("harness") or judge.text("claude-code"),
        model=judge.take("model") or (None if profile else model or judge.text("haiku")),
        timeout_minutes=judge.take("timeout_minutes"),
    )
    return None if enabled and not enabled.boolean() else settings
