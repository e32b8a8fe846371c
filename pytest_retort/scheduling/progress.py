"""How far a session has come, as a file that `retort status` reads from another terminal."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pytest_retort.errors import BadInput
from pytest_retort.locks import hold, is_held
from pytest_retort.store.serialising import read_value, write_value
from pytest_retort.values.names import escape

SESSIONS = "sessions"


@dataclass(frozen=True, kw_only=True)
class RunningCell:
    name: str
    run_id: str
    phase: str  # "preparing", "working" or "scoring"
    seconds: float
    cost_usd: float | None = None
    turns: int | None = None


@dataclass(frozen=True, kw_only=True)
class Progress:
    session: str
    experiment: str
    total: int
    done: Mapping[str, int] = field(default_factory=dict)  # by status
    running: tuple[RunningCell, ...] = ()
    spent_usd: float = 0
    budget_usd: float | None = None
    unknown_costs: int = 0
    seconds_left: float | None = None


class ProgressFile:
    """Its lock file lists the session's cells, and is held for as long as the session lives."""

    def __init__(self, results_dir: Path, session: str, cell_names: Iterable[str]) -> None:
        self._path = results_dir / SESSIONS / f"{session}.json"
        self._lock = hold(_lock_path(results_dir, session))
        self._lock.write("\n".join(cell_names))
        self._lock.flush()

    def write(self, progress: Progress) -> None:
        write_value(self._path, progress, durable=False)

    def close(self) -> None:
        Path(self._lock.name).unlink(missing_ok=True)
        self._lock.close()


def is_live(results_dir: Path, session: str) -> bool:
    return is_held(_lock_path(results_dir, session))


def live_sessions(results_dir: Path) -> list[str]:
    return sorted(lock.stem for lock in (results_dir / SESSIONS).glob("*.lock") if is_held(lock))


def _cells_of(results_dir: Path, session: str) -> list[str]:
    try:
        return _lock_path(results_dir, session).read_text().splitlines()
    except FileNotFoundError:
        return []


def all_sessions(results_dir: Path) -> list[str]:
    """Oldest first."""
    files = (results_dir / SESSIONS).glob("[!.]*.json")
    return [file.stem for file in sorted(files, key=lambda file: file.stat().st_mtime)]


def read_progress(results_dir: Path, session: str) -> Progress:
    return read_value(results_dir / SESSIONS / f"{session}.json", Progress)


def _lock_path(results_dir: Path, session: str) -> Path:
    return results_dir / SESSIONS / f"{session}.lock"


def claim(
    experiment: str, names: Iterable[str], results_dir: Path, session: str, *, exclusive: bool
) -> ProgressFile:
    """Mark these cells as this session's.

    A resume is `exclusive`: beside a live session, it would buy what that has yet to finish.
    """
    wanted = {f"{escape(experiment)} {name}" for name in names}
    progress = ProgressFile(results_dir, session, wanted)
    for other in live_sessions(results_dir) if exclusive else ():
        if other != session and wanted.intersection(_cells_of(results_dir, other)):
            progress.close()
            raise BadInput(
                f"The session {other} is still running some of these cells.",
                cure="Wait for it (`retort status --watch`), or stop it, and then resume.",
            )
    return progress
