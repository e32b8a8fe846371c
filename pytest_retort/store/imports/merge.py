"""Finds what there is to import, reads all of it, and only then changes the results folder."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_retort.errors import BadInput, BenchError, Place
from pytest_retort.store.cells import imported_identity
from pytest_retort.store.database import DATABASE, Store
from pytest_retort.store.folder import RUNS, RunFolder, run_folders
from pytest_retort.store.imports.archives import bring_archive
from pytest_retort.store.imports.foreign import ForeignRow, launch_of
from pytest_retort.store.imports.harbor import is_trial, stage_trials
from pytest_retort.store.imports.plain import NOTHING_IMPORTED
from pytest_retort.store.imports.readers import read_file
from pytest_retort.store.serialising import plain, read_value
from pytest_retort.trees import copy_tree, files_below, grant_access, walk
from pytest_retort.values.run import CSV_SOURCE, Launch, Run
from pytest_retort.values.score import Score

FOREIGN_FILES = ("master.db", "master.csv", "retort.db")
NOT_SEARCHED = (RUNS, ".git", ".venv", "node_modules")


@dataclass(frozen=True)
class ImportCounts:
    new: int
    updated: int
    unchanged: int
    factors: tuple[str, ...] = ()  # the columns of plain CSVs that were taken for factors


def import_results(
    sources: Sequence[Path], results_dir: Path, *, owner: str, experiment: str | None = None
) -> ImportCounts:
    paths = [found for source in sources for found in _find(source)]
    trials = [*dict.fromkeys(path.resolve() for path in paths if is_trial(path))]
    with tempfile.TemporaryDirectory(prefix="retort-") as scratch:
        staged = list(stage_trials(trials, Path(scratch), experiment))
        others = [path for path in paths if not is_trial(path)]
        return _import(others, staged, results_dir, owner, experiment)


def _import(
    paths: Sequence[Path],
    trials: Sequence[RunFolder],
    results_dir: Path,
    owner: str,
    experiment: str | None,
) -> ImportCounts:
    own = list(trials)
    rows: list[ForeignRow | Launch] = []
    origins: dict[str, tuple[Path, Launch]] = {}
    for path in paths:
        if path.is_dir():
            own += _checked_folders(path)
        else:
            rows += (found := read_file(path, owner, experiment))
            _refuse_clash(path, found, origins)
    if experiment and not (trials or any(isinstance(row, Launch) for row in rows)):
        problem = "--experiment names the runs of a plain CSV or a Harbor job alone."
        raise BadInput(problem, cure="Leave it out.")

    with Store(results_dir, create=True) as store:
        store.sync()
        theirs = [row for row in rows if isinstance(row, ForeignRow)]
        foreign, archives = _launches(theirs, store.runs())
        listed = {row.id: row for row in rows if isinstance(row, Launch)}
        ids = {*foreign, *listed, *(folder.path.name for folder in own)}
        targets = {id: RunFolder.of(results_dir, id) for id in ids}
        before = {id: target.stamp() for id, target in targets.items()}
        try:
            with tempfile.TemporaryDirectory(dir=results_dir, prefix=".import-") as scratch:
                fuller = {*foreign, *(folder.path.name for folder in own)}
                staged = [
                    *_stage_listed(listed, fuller, targets, Path(scratch)),
                    *_stage_own(own, targets, Path(scratch)),
                    *_stage_foreign(foreign, archives, targets, Path(scratch)),
                ]
                for folder in staged:
                    _move_in(folder, targets[folder.path.name])
        except OSError as error:
            raise BenchError(f"Cannot import into {results_dir}: {error}") from error
        store.sync()
    new = sum(stamp is None for stamp in before.values())
    unchanged = sum(target.stamp() == before[id] for id, target in targets.items())
    factors = dict.fromkeys(name for launch in listed.values() for name in launch.factors)
    return ImportCounts(new, len(targets) - new - unchanged, unchanged, tuple(factors))


def _refuse_clash(
    path: Path, rows: Sequence[ForeignRow | Launch], origins: dict[str, tuple[Path, Launch]]
) -> None:
    """A row with the id of another would take its place."""
    for row in (row for row in rows if isinstance(row, Launch)):
        other, first = origins.setdefault(row.id, (path, row))
        if first != row:
            raise BadInput(
                f"{other} has another result for the same experiment, task ({row.task}), factors "
                "and replicate.",
                cure=f"Import each with its own --experiment. {NOTHING_IMPORTED}",
                place=Place(path),
            )


def _find(source: Path) -> list[Path]:
    """Result folders of ours, Harbor's trials, and adrianco/retort's files."""
    if not source.exists():
        raise BadInput("There is no such file or folder.", place=Place(source))
    if source.name == DATABASE and _holds_runs(source.parent):
        return [source.parent]
    if source.is_file():
        return [source]
    found = []
    for folder, entries in walk(source):
        # master.csv can lag behind master.db, so the database has the last word.
        files = [Path(entry) for entry in entries if entry.name in FOREIGN_FILES]
        entries[:] = [entry for entry in entries if entry.name not in NOT_SEARCHED]
        if _holds_runs(source / folder) or is_trial(source / folder):
            found.append(source / folder)
            entries.clear()
        found += files
    if not found:
        raise BadInput(
            "This holds nothing to import.",
            cure=f"Name a CSV file, a Harbor job, a results folder with its {RUNS}/, or one with "
            f"{', '.join(FOREIGN_FILES)}.",
            place=Place(source),
        )
    return found


def _holds_runs(results_dir: Path) -> bool:
    has_no_runs_yet = (results_dir / DATABASE).is_file() and _is_empty_store(results_dir)
    return has_no_runs_yet or any(folder.record.is_file() for folder in run_folders(results_dir))


def _is_empty_store(results_dir: Path) -> bool:
    """A shard that selected no cell is no mistake; a database without its folders is."""
    if run_folders(results_dir):
        return False
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copyfile(results_dir / DATABASE, Path(scratch, DATABASE))
        try:
            with Store(Path(scratch)) as store:
                rows = len(store.runs())
        except BadInput:
            return False
    if rows:
        raise BadInput(
            f"The folders of its {rows} runs are missing.",
            cure=f"Copy {RUNS}/ along with it. {NOTHING_IMPORTED}",
            place=Place(results_dir / DATABASE),
        )
    return True


def _checked_folders(results_dir: Path) -> list[RunFolder]:
    folders = [folder for folder in run_folders(results_dir) if folder.record.exists()]
    for folder in folders:
        try:
            folder.launch()
            for file in folder.score_files():
                read_value(file, Score)
        except BadInput as error:
            cure = f"{error.cure} {NOTHING_IMPORTED}".strip()
            raise BadInput(error.problem, cure=cure, place=error.place) from error
    return folders


def _launches(
    rows: Sequence[ForeignRow], stored: Sequence[Run]
) -> tuple[dict[str, Launch], dict[str, Path]]:
    """By id, the launches and their folders. A run keeps the id under which it first came."""
    ids = {imported_identity(run): run.id for run in stored if run.imported_from}
    launches: dict[str, Launch] = {}
    archives: dict[str, Path] = {}
    for row in rows:
        launch = launch_of(row)
        id = ids.setdefault(imported_identity(launch), launch.id)
        launches[id] = _combined(launches.get(id), replace(launch, id=id))
        if row.archive:
            archives[id] = row.archive
    return launches, archives


def _combined(old: Launch | None, new: Launch) -> Launch:
    """An experiment's own files know more of a run. The master files know its label and judge,
    and may name a model that the experiment left to the agent."""
    if not (old and old.imported and new.imported):
        return new
    fullest = old if old.imported.detailed and not new.imported.detailed else new
    master = old if new.imported.detailed else new
    labelled = master if old.imported.detailed != new.imported.detailed else old
    assert fullest.imported and master.imported
    judge = master.imported.judge_model or fullest.imported.judge_model
    return replace(
        fullest,
        experiment=labelled.experiment,
        session=labelled.session,
        factors={**master.factors, **fullest.factors},
        model=master.model if "model" in master.factors else fullest.model,
        agent=fullest.agent or master.agent,
        bench={**fullest.bench, **master.bench},
        imported=replace(fullest.imported, judge_model=judge),
    )


def _stage_foreign(
    launches: dict[str, Launch],
    archives: dict[str, Path],
    targets: dict[str, RunFolder],
    scratch: Path,
) -> Iterator[RunFolder]:
    for id, launch in launches.items():
        old = targets[id].launch() if targets[id].record.exists() else None
        launch = _combined(old, launch)
        if old and old.archived:
            launch = replace(launch, result=old.result, archived=True)  # its log was read then
        folder = RunFolder(scratch / "foreign" / id)
        if id in archives and not launch.archived:
            launch = bring_archive(archives[id], launch, folder)
        if plain(launch) != plain(old):
            folder.write_launch(launch, durable=False)
            yield folder


def _stage_listed(
    launches: dict[str, Launch], fuller: set[str], targets: dict[str, RunFolder], scratch: Path
) -> Iterator[RunFolder]:
    """An exported row never replaces the run that it was made from."""
    for id, launch in launches.items():
        old = targets[id].launch() if targets[id].record.exists() else None
        is_ours_to_write = old is None or (old.imported and old.imported.source == CSV_SOURCE)
        if is_ours_to_write and id not in fuller and plain(launch) != plain(old):
            folder = RunFolder(scratch / "listed" / id)
            folder.write_launch(launch, durable=False)
            yield folder


def _stage_own(
    sources: list[RunFolder], targets: dict[str, RunFolder], scratch: Path
) -> Iterator[RunFolder]:
    for number, source in enumerate(sources):
        if _has_news(source, targets[source.path.name]):
            folder = RunFolder(scratch / str(number) / source.path.name)
            copy_tree(source.path, folder.path, copy=shutil.copy)
            grant_access(folder.path)
            yield folder


def _progress(folder: RunFolder) -> tuple[bool, ...]:
    launch = folder.launch()
    is_whole = not (launch.imported and launch.imported.source == CSV_SOURCE)
    return is_whole, launch.result is not None, launch.archived, launch.finished_at is not None


def _has_news(source: RunFolder, target: RunFolder) -> bool:
    if not target.record.exists() or _progress(source) > _progress(target):
        return True
    known = {path.name for path in target.score_files()}
    return any(path.name not in known for path in source.score_files())


def _move_in(staged: RunFolder, target: RunFolder) -> None:
    """Scores are only added, and a record never goes back to an earlier state."""
    if not target.path.exists():
        target.path.parent.mkdir(exist_ok=True)
        staged.path.rename(target.path)
        return
    is_behind = target.record.exists() and _progress(staged) < _progress(target)
    files = files_below(staged.path)
    for file in sorted(files, key=lambda file: file == staged.record):  # the record goes last
        place = target.path / file.relative_to(staged.path)
        if not (is_behind and place.exists()):
            place.parent.mkdir(parents=True, exist_ok=True)
            file.replace(place)
