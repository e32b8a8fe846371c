"""Finds what there is to import, reads all of it, and only then changes the results folder."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_retort.errors import BadInput, BenchError, Place
from pytest_retort.store.database import DATABASE, Store
from pytest_retort.store.folder import RUNS, RunFolder, run_folders
from pytest_retort.store.imports.archives import bring_archive
from pytest_retort.store.imports.foreign import launch_of
from pytest_retort.store.imports.readers import NOTHING_IMPORTED, read_file
from pytest_retort.store.serialising import plain
from pytest_retort.values.run import Launch

FOREIGN_FILES = ("master.db", "master.csv", "retort.db")
NOT_SEARCHED = (RUNS, ".git", ".venv", "node_modules")


@dataclass(frozen=True)
class ImportCounts:
    new: int
    updated: int
    unchanged: int


def import_results(sources: Sequence[Path], results_dir: Path, *, owner: str) -> ImportCounts:
    own: list[RunFolder] = []
    foreign: dict[str, Launch] = {}
    archives: dict[str, Path] = {}
    for path in (found for source in sources for found in _find(source)):
        if path.is_dir():
            own += _checked_folders(path)
            continue
        for row in read_file(path, owner):
            launch = launch_of(row)
            foreign[launch.id] = _combined(foreign.get(launch.id), launch)
            if row.archive:
                archives[launch.id] = row.archive

    ids = {*foreign, *(folder.path.name for folder in own)}
    targets = {id: RunFolder.of(results_dir, id) for id in ids}
    with Store(results_dir, create=True) as store:
        before = {id: target.stamp() for id, target in targets.items()}
        try:
            with tempfile.TemporaryDirectory(dir=results_dir, prefix=".import-") as scratch:
                staged = [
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
    return ImportCounts(new, len(targets) - new - unchanged, unchanged)


def _find(source: Path) -> list[Path]:
    """Result folders of ours, and adrianco/retort's files."""
    if not source.exists():
        raise BadInput("There is no such file or folder.", place=Place(source))
    if source.name == DATABASE and _holds_runs(source.parent):
        return [source.parent]
    if source.is_file():
        return [source]
    found = []
    for name, folders, files in os.walk(source):
        folders[:] = sorted(folder for folder in folders if folder not in NOT_SEARCHED)
        if _holds_runs(Path(name)):
            found.append(Path(name))
            folders.clear()
        # master.csv can lag behind master.db, so the database has the last word.
        found += [Path(name, file) for file in sorted(files) if file in FOREIGN_FILES]
    if not found:
        raise BadInput(
            "This holds nothing to import.",
            cure=f"Name a results folder with its {RUNS}/, or one with {', '.join(FOREIGN_FILES)}.",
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
            folder.scores()
        except BadInput as error:
            cure = f"{error.cure} {NOTHING_IMPORTED}".strip()
            raise BadInput(error.problem, cure=cure, place=error.place) from error
    return folders


def _combined(old: Launch | None, new: Launch) -> Launch:
    """An experiment's own files know more of a run, but only the master files know its label."""
    if (
        not (old and old.imported and new.imported)
        or old.imported.detailed == new.imported.detailed
    ):
        return new if old is None else replace(new, experiment=old.experiment, session=old.session)
    detailed, master = (old, new) if old.imported.detailed else (new, old)
    assert detailed.imported and master.imported
    judge = master.imported.judge_model or detailed.imported.judge_model
    return replace(
        detailed,
        experiment=master.experiment,
        session=master.session,
        bench={**detailed.bench, **master.bench},
        imported=replace(detailed.imported, judge_model=judge),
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


def _stage_own(
    sources: list[RunFolder], targets: dict[str, RunFolder], scratch: Path
) -> Iterator[RunFolder]:
    for number, source in enumerate(sources):
        if _has_news(source, targets[source.path.name]):
            folder = RunFolder(scratch / str(number) / source.path.name)
            shutil.copytree(source.path, folder.path, symlinks=True, copy_function=shutil.copy)
            _make_writable(folder.path)
            yield folder


def _make_writable(root: Path) -> None:
    for folder, _, _ in os.walk(root):
        Path(folder).chmod(Path(folder).stat().st_mode | 0o700)


def _progress(folder: RunFolder) -> tuple[bool, bool, bool]:
    launch = folder.launch()
    return launch.result is not None, launch.archived, launch.finished_at is not None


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
    files = [Path(folder, name) for folder, _, names in os.walk(staged.path) for name in names]
    for file in sorted(files, key=lambda file: file == staged.record):  # the record goes last
        place = target.path / file.relative_to(staged.path)
        if not (is_behind and place.exists()):
            place.parent.mkdir(parents=True, exist_ok=True)
            file.replace(place)
