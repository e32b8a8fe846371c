"""`retort doctor MATRIX`: is this machine ready?"""

from __future__ import annotations

import argparse
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pytest_retort.cli.options import add_dir
from pytest_retort.cli.scoring_options import add_sandbox, add_source
from pytest_retort.errors import BenchError, RetortError
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.readiness import disk_problem, toolchain_version
from pytest_retort.matrix.load import load_matrix
from pytest_retort.matrix.value import Matrix
from pytest_retort.reports.figures import plural
from pytest_retort.reports.render import printable
from pytest_retort.running.registry import load_registry
from pytest_retort.scheduling.preflight import NO_ISOLATION, PAYERS, Preflight, judge_title
from pytest_retort.store.database import Store
from pytest_retort.values.cell import Cell
from pytest_retort.workspace.containers.provision import engine_of
from pytest_retort.workspace.sources import material

ROOM_FOR_AN_EXPERIMENT = 1_000_000_000  # bytes


@dataclass(frozen=True)
class Finding:
    subject: str
    text: str
    level: str = "ok"  # or "warning", or "problem"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("matrix", type=Path, help="the matrix file")
    add_dir(parser)
    add_source(parser)
    add_sandbox(parser, "the matrix's")
    parser.add_argument("--design", type=Path, metavar="CSV", help="as --retort-design")


def run(arguments: argparse.Namespace) -> int:
    path = arguments.matrix.absolute()
    registry = load_registry(folder=path.parent)
    matrix = load_matrix(
        path,
        registry.known_names(),
        sandbox=arguments.sandbox,
        sources=dict(arguments.source),
        design=arguments.design,
    )
    context = RunContext(
        registry=registry,
        results_dir=arguments.dir.absolute(),
        workspace_root=matrix.workspace_root,
    )
    _print(Finding(f"matrix {matrix.name}", plural(len(matrix.cells), "cell")))
    seen: set[Finding] = set()
    for finding in _examine(matrix, context):
        if finding not in seen:
            seen.add(finding)
            _print(finding)
    problems = sum(finding.level == "problem" for finding in seen)
    verdict = plural(problems, "problem") if problems else "Ready"
    print(f"\n{verdict}. Nothing was spent, so a key or login was found but not tried.")
    return 1 if problems else 0


def _print(finding: Finding) -> None:
    print(printable(f"{finding.level:8} {finding.subject}: {finding.text}"), flush=True)


def _examine(matrix: Matrix, context: RunContext) -> Iterator[Finding]:
    cells = matrix.cells
    yield _try("git", _git)
    yield from _agents(matrix, context)
    sandbox = _try("sandbox", partial(_sandbox, context, cells[0]))
    yield Finding("sandbox", sandbox.text, "warning") if NO_ISOLATION in sandbox.text else sandbox
    if sandbox.level == "ok":
        for (language, _), cell in {(c.language, c.task.image): c for c in cells}.items():
            if language:
                yield _try(f"language {language}", partial(toolchain_version, cell, context))
    for name, cell in {cell.tooling: cell for cell in cells if cell.tooling != "none"}.items():
        missing = context.registry.tool_for(cell).missing()
        yield Finding(f"tooling {name}", missing or "ready", "problem" if missing else "ok")
    for name, cell in {cell.task.name: cell for cell in cells}.items():
        yield _try(f"task {name}", partial(_task, context, cell))
    yield _try("results", partial(_results, context))


def _try(subject: str, check: Callable[[], str | None]) -> Finding:
    try:
        return Finding(subject, check() or "ready")
    except RetortError as error:
        return Finding(subject, str(error), "problem")


def _git() -> str:
    if found := shutil.which("git"):
        return found
    raise BenchError("not installed. Every workspace is a git repository: install git.")


def _agents(matrix: Matrix, context: RunContext) -> Iterator[Finding]:
    preflight = Preflight(matrix.cells, context.registry)
    agents = [(f"agent {cell.agent}", readiness) for cell, readiness in preflight.agents]
    judges = [(judge_title(judge), readiness) for judge, readiness in preflight.judges]
    for subject, readiness in (*agents, *judges):
        if problem := readiness.missing or readiness.login_problem:
            yield Finding(subject, problem, "problem")
        else:
            payer = PAYERS.get(readiness.payer or "")
            yield Finding(subject, ", ".join(filter(None, [readiness.version, payer])) or "ready")
        yield from (Finding(subject, warning, "warning") for warning in readiness.warnings)
    try:
        preflight.refuse_blind_budget(matrix, has_budget=matrix.total_cost_usd is not None)
    except RetortError as error:
        yield Finding("budget", str(error), "problem")


def _sandbox(context: RunContext, cell: Cell) -> str:
    sandbox = context.registry.sandbox_for(cell)
    return sandbox.name if sandbox.isolates else f"{sandbox.name} {NO_ISOLATION}"


def _task(context: RunContext, cell: Cell) -> str:
    context.registry.scorer_for(cell).check(cell)
    if task := cell.task.container:
        engine_of(context.registry.sandbox_for(cell)).ready_image(task.image)
        return "its image is ready"
    folder = material(cell.task)
    return f"can be scored; its material is in {folder}" if folder else "can be scored"


def _results(context: RunContext) -> str:
    if problem := disk_problem(context, ROOM_FOR_AN_EXPERIMENT):
        raise BenchError(f"{problem} Make room, or choose another folder.")
    with Store(context.results_dir):
        return f"{context.results_dir} has room"
