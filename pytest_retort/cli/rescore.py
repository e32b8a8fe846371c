"""`retort rescore`"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_retort.cli import scoring_options
from pytest_retort.cli.main import EXIT_BENCH_ERROR
from pytest_retort.cli.options import add_report_options, selection_from
from pytest_retort.cli.output import no_runs, print_document
from pytest_retort.errors import BadInput
from pytest_retort.launch.containers import release_container
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.fingerprint import network_of
from pytest_retort.launch.scoring import rescore
from pytest_retort.reports.document import Column, Document, Sentence, Table
from pytest_retort.reports.figures import listing, plural
from pytest_retort.running.registry import Registry, load_registry
from pytest_retort.scoring.judge.connection import judge_connection
from pytest_retort.scoring.task_check import check_task
from pytest_retort.store.database import Store
from pytest_retort.store.folder import RunFolder
from pytest_retort.task.load import load_task
from pytest_retort.task.local_material import with_sources
from pytest_retort.userfiles.names import unknown
from pytest_retort.values.cell import Cell, JudgeSettings, Limits, Profile, SandboxSettings
from pytest_retort.values.run import Launch, Run
from pytest_retort.values.score import Score
from pytest_retort.values.task import Task
from pytest_retort.values.verdict import POORER_COPY, SCORED_ENDINGS

COLUMNS = [
    Column("id", "Run"),
    Column("task", "Task"),
    Column("before", "Before"),
    Column("after", "Now"),
    Column("changed"),
    Column("reason", "Reason"),
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="*", metavar="RUN", help="run ids (default: all runs)")
    parser.add_argument(
        "--task-folder",
        action="append",
        default=[],
        type=scoring_options.task_and_folder,
        metavar="TASK=FOLDER",
        help="where a task lies now, if it has moved",
    )
    scoring_options.add_source(parser)
    scoring_options.add_sandbox(parser, default="as the run had it")
    scoring_options.add_pass_env(parser)
    scoring_options.add_judge(parser)
    add_report_options(parser)


def run(arguments: argparse.Namespace) -> int:
    selection = selection_from(arguments)
    if not selection.runs:
        print_document(no_runs(arguments.dir, selection), arguments.format)
        return 0
    registry = load_registry()
    with Store(arguments.dir) as store:
        named = {store.run(name).id for name in arguments.runs}
        chosen = [each for each in selection.runs if not named or each.id in named]
        runs = [each for each in chosen if each.archived and each.ending in SCORED_ENDINGS]
        folders = [RunFolder.of(store.results_dir, each.id) for each in runs]
        cells = _cells(folders, registry, arguments)
        context = RunContext(registry=registry, results_dir=store.results_dir.absolute())
        rows = []
        for number, (before, folder, cell) in enumerate(zip(runs, folders, cells, strict=True), 1):
            print(f"Scoring {before.id} ({number} of {len(runs)})", file=sys.stderr, flush=True)
            rows.append(_rescore(before, folder, cell, context, store))
    print_document(_document(rows, len(chosen) - len(runs), arguments.format), arguments.format)
    return EXIT_BENCH_ERROR if any(row["broke"] for row in rows) else 0


def _cells(
    folders: Sequence[RunFolder], registry: Registry, arguments: argparse.Namespace
) -> list[Cell]:
    """Every task is loaded and checked before any run is touched."""
    launches = [folder.launch() for folder in folders]
    moved, names = dict(arguments.task_folder), {launch.task for launch in launches}
    if strangers := sorted(moved.keys() - names):
        raise unknown("task", strangers[0], names)
    origins = list(dict.fromkeys((launch.task, launch.task_source) for launch in launches))
    loaded = [_load(name, source, moved.get(name)) for name, source in origins]
    loaded = with_sources(loaded, dict(arguments.source), "--source")
    sandbox, tasks = scoring_options.sandbox_from(arguments, registry), {}
    for origin, task in zip(origins, loaded, strict=True):
        judge = scoring_options.judge_from(arguments, registry, task)
        if not task.container:
            check_task(task, has_judge=judge is not None)
        tasks[origin] = scoring_options.with_passed(task, arguments), judge
    cells = []
    for launch in launches:
        task, judge = tasks[launch.task, launch.task_source]
        cells.append(_cell_of(launch, task, sandbox=sandbox, judge=judge))
    if cells and (connection := judge_connection(cells[0])):
        connection.check_ready()
    return cells


def _cell_of(
    launch: Launch, task: Task, *, sandbox: str | None, judge: JudgeSettings | None
) -> Cell:
    """As much of a launch's cell as scoring needs."""
    minutes = launch.limits.get("timeout_minutes") or Limits.timeout_minutes
    return Cell(
        task=replace(task, network=network_of(launch)),  # as it was scored
        profile=Profile(name="noop", kind="noop"),
        language=launch.language,
        model=launch.model,
        limits=Limits(timeout_minutes=minutes),
        sandbox=SandboxSettings(name=sandbox or launch.sandbox or "auto"),
        judge=judge,
    )


def _load(name: str, source: str, moved: Path | None) -> Task:
    places = Path(source), Path(source.rpartition("#")[0] or source)  # a row is FILE#ID
    if not moved and Path(source).is_absolute() and not any(map(Path.exists, places)):
        raise BadInput(
            f"The task {name} is no longer at {source}.",
            cure=f"Say where it is with --task-folder {name}=FOLDER.",
        )
    return load_task(str(moved or source or name))


def _rescore(
    before: Run, folder: RunFolder, cell: Cell, context: RunContext, store: Store
) -> dict[str, Any]:
    score = rescore(folder, cell, context)
    _store(folder, score)
    release_container(cell, folder, context)
    after = store.ingest(folder)
    return {
        "id": before.id,
        "task": before.task,
        "before": before.status,
        "after": after.status,
        "changed": after.status != before.status,
        "broke": bool(score.error),
        "reason": f"could not be scored: {score.error}" if score.error else after.reason or "",
    }


def _store(folder: RunFolder, new: Score) -> None:
    """A harness fault takes no verdict away, but what a judge cost is always recorded."""
    last = next(reversed(folder.scores()), None)
    if new.judgement and last and (new.error or "").startswith(POORER_COPY):
        paid = replace(last.judgement or new.judgement, usage=new.judgement.usage)
        folder.add_score(replace(last, judgement=paid))
    elif new.judgement or not new.error:
        folder.add_score(new)


def _document(rows: Sequence[dict[str, Any]], passed_over: int, format: str) -> Document:
    changed = [row for row in rows if row["changed"]]
    broken = [row["id"] for row in rows if row["broke"]]
    for_people = format in ("text", "markdown")
    shown = [row for row in rows if row["changed"] or row["broke"] or not for_people]
    document: Document = [Table("runs", COLUMNS, shown)] if shown else []
    scored = plural(len(rows) - len(broken), "run")
    document.append(Sentence(f"Scored {scored} again: {plural(len(changed), 'verdict')} changed."))
    if broken:
        document.append(Sentence(f"Could not be scored: {listing(broken)}."))
    if passed_over:
        document.append(
            Sentence(f"Passed over {plural(passed_over, 'run')} with no finished work.")
        )
    return document
