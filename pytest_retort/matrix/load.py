"""From a matrix file to a Matrix."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pytest_retort.matrix.cells import CellMaker
from pytest_retort.matrix.design import design_stacks, read_design
from pytest_retort.matrix.entries import TaskEntry, read_entries, with_checklist
from pytest_retort.matrix.known import KnownNames
from pytest_retort.matrix.levels import KnownLevels
from pytest_retort.matrix.profiles import Agents
from pytest_retort.matrix.prompt_levels import Prompts
from pytest_retort.matrix.schema import MatrixFile, SandboxKeys
from pytest_retort.matrix.stacks import read_grid
from pytest_retort.matrix.upstream import Translation, is_workspace, translate
from pytest_retort.matrix.value import Expectation, Fraction, Matrix
from pytest_retort.task.network_keys import NetworkKeys, network_option
from pytest_retort.userfiles.document import read_document
from pytest_retort.userfiles.names import find, unknown
from pytest_retort.userfiles.text import encoding_notes
from pytest_retort.values.cell import Cell, JudgeSettings, SandboxSettings
from pytest_retort.values.network import Network


def load_matrix(
    path: Path,
    known: KnownNames,
    *,
    experiment: str | None = None,
    replicates: int | None = None,
    sandbox: str | None = None,
    network: str | None = None,
    sources: Mapping[str, Path] | None = None,
    design: Path | None = None,
) -> Matrix:
    """The keyword arguments are the command line's. Anything wrong raises BadInput."""
    path = path.absolute()
    with encoding_notes() as notes:
        document = read_document(path)
        source = translate(document, design) if is_workspace(document) else Translation(document)
        file = MatrixFile.model_validate(source.document)
        settings = _settings(file)
        levels = KnownLevels(
            languages=known.languages,
            tools=known.tools,
            agents=Agents(file.agents, known.agents, path.parent),
            prompts=Prompts(path.parent),
            tooling={name: keys.value(name) for name, keys in file.tooling.items()},
            presets=source.presets,
        )

        entries = [source.adjust(entry) for entry in read_entries(file, replicates, sources or {})]
        judge = levels.agents.judge(file.judge, entries[0].task) if file.judge else None
        if judge:
            entries = [with_checklist(entry) for entry in entries]

        grid = read_grid(file, levels, [entry.task.name for entry in entries])
        table = source.design
        if design and source.document is document:
            table = read_design(design.absolute(), grid.declared())
        if table:
            stacks, stack_notes = design_stacks(table, grid, entries)
            settings["design"] = None
        else:
            stacks, stack_notes = grid.stacks(entries), list(grid.notes)

        name = experiment or file.name or path.stem
        box = _sandbox(file.sandbox, known.sandboxes, sandbox)
        new_cell = partial(
            Cell,
            experiment=name,
            prices=file.prices,
            sandbox=box,
            network=_network(file.network, network),
            judge=judge,
        )
        maker = CellMaker(stacks, grid, levels, new_cell)
        cells = tuple(cell for entry in entries for cell in maker.cells(entry))
    if not cells:
        raise maker.refusal or file.at("exclude").error(
            "This matrix selects nothing: `exclude` removes every cell.", "Exclude less."
        )
    notes += [*source.notes, *stack_notes, *maker.notes(), *_profile_notes(cells, levels, judge)]
    suites = tuple(dict.fromkeys(entry.suite for entry in entries if entry.suite))
    notes += [note for suite in suites for note in suite.notes]
    notes += [note for entry in entries for note in entry.task.notes]
    files = [path, *source.files, *_files(entries, levels), *([table.header.file] if table else [])]
    settings |= {"suites": suites, "notes": tuple(notes), "files": tuple(dict.fromkeys(files))}
    return Matrix(name=name, path=path, cells=cells, **settings)


def _settings(file: MatrixFile) -> dict[str, Any]:
    """Those that hold for the whole experiment."""
    settings = file.given("retries", "attempts", "workspace_root")
    limits = file.limits.given("total_cost_usd", "wait_hours") if file.limits else {}
    settings |= {key: math.inf if limit is None else limit for key, limit in limits.items()}
    if file.expect:
        settings["expect"] = Expectation(**file.expect.given())
    if file.design:
        if len(file.design.given()) != 1:
            problem = "`design` needs either `fraction` or `runs`."
            raise file.design.node.error(problem, "Give one of them.")
        settings["design"] = Fraction(**file.design.given())
    return settings


def _sandbox(
    keys: SandboxKeys | None, known: Collection[str], chosen: str | None
) -> SandboxSettings:
    """`chosen` is the command line's, which beats the file's name and keeps its other keys."""
    names = {"auto", *known}
    settings = keys.given() if keys else {}
    if keys and keys.name:
        settings["name"] = keys.at("name").choice(names, "sandbox")
    if chosen is not None:
        settings["name"] = find(chosen, names)
        if settings["name"] is None:
            raise unknown("--retort-sandbox", chosen, names)
    return SandboxSettings(**settings)


def _network(keys: NetworkKeys | None, chosen: str | None) -> Network | None:
    """`chosen` is the command line's, which beats the file's, `allow` and all."""
    network = keys.value() if keys else None
    return network if chosen is None else network_option("--retort-network", chosen)


def _profile_notes(
    cells: Sequence[Cell], levels: KnownLevels, judge: JudgeSettings | None
) -> Iterator[str]:
    """A profile that is overridden or unused is an easy way to pay for the wrong thing."""
    overridden = {
        cell.agent for cell in cells if cell.profile.model and "model" in cell.factors
    } - {cell.agent for cell in cells if cell.factors.get("model") == cell.profile.model}
    if overridden and not levels.presets:
        yield f"The factor `model` replaces the own model of: {', '.join(sorted(overridden))}."
    agents = {cell.agent for cell in cells} | ({judge.profile.name} if judge else set())
    for factor, defined, used in (
        ("agent", levels.agents.places, agents),
        ("tooling", levels.tooling, {cell.tooling for cell in cells}),
    ):
        if unused := [name for name in defined if name not in used]:
            yield f"Defined, but a level of `{factor}` in no cell: {', '.join(unused)}."


def _files(entries: Sequence[TaskEntry], levels: KnownLevels) -> Iterator[Path]:
    for entry in entries:
        task = entry.task
        yield from entry.suite.folders if entry.suite else [task.folder]
        yield from task.base_folders
        if task.repository_folder:
            yield task.repository_folder
    yield from levels.prompts.own.values()
    for tooling in levels.tooling.values():
        yield from (source for source in tooling.files.values() if source.exists())
