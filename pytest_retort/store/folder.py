"""A run's folder: the journal from which its row can always be made again."""

from __future__ import annotations

import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pytest_retort.agents.logs.raw import LOG_NAME
from pytest_retort.errors import BadInput, BenchError
from pytest_retort.store.serialising import read_value, write_value
from pytest_retort.values.run import Launch
from pytest_retort.values.score import Score

RULES = 2  # raise it when the rules that make a row change, so that stored runs are read again
RUNS = "runs"
LOCK = ".lock"


def new_run_id() -> str:
    """Sorts by time, and is unique across machines."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def of(cls, results_dir: Path, run_id: str) -> RunFolder:
        return cls(results_dir / RUNS / run_id)

    @property
    def record(self) -> Path:
        return self.path / "run.json"

    @property
    def log(self) -> Path:
        return self.path / LOG_NAME

    @property
    def trajectory(self) -> Path:
        return self.path / "trajectory.json"

    @property
    def work(self) -> Path:
        return self.path / "work"

    @property
    def lock(self) -> Path:
        """Held while a launch is in progress."""
        return self.path / LOCK

    @property
    def reserve(self) -> Path:
        """Takes up room while a launch is in progress, to be given up if the disk fills."""
        return self.path / ".reserve"

    @property
    def record_copy(self) -> Path:
        return self.path / "run.copy.json"

    def holds(self, path: Path) -> bool:
        """Whether the path, with its links followed, is in this folder: others may have made it."""
        own = os.path.join(os.path.realpath(self.path.parent), self.path.name, "")  # noqa: PTH118
        return os.path.realpath(path).startswith(own)

    def write_launch(self, launch: Launch, *, durable: bool = True) -> None:
        if launch.result:
            launch = replace(launch, result=replace(launch.result, steps=()))
        write_value(self.record, launch, durable=durable)
        if not launch.imported:
            with suppress(BenchError, OSError):
                self.record_copy.unlink(missing_ok=True)  # none is better than an outdated one
                write_value(self.record_copy, launch, durable=False)

    def repair(self) -> bool:
        """Whether its record was damaged or gone, and is back from its copy."""
        with suppress(BadInput):
            self.launch()
            return False
        with suppress(BadInput):
            self.write_launch(read_value(self.record_copy, Launch))
            return True
        return False

    def add_score(self, score: Score) -> None:
        # The random part keeps two scorers at once, or on two machines, from taking one name.
        name = f"{len(self.score_files()) + 1:04}-{secrets.token_hex(4)}.json"
        write_value(self.path / "scores" / name, score)

    def launch(self) -> Launch:
        return read_value(self.record, Launch)

    def scores(self) -> list[Score]:
        """Oldest first."""
        return list(map(read_score, self.score_files()))

    def brief_score(self) -> Score | None:
        """The latest, with one passed test of each suite: a mined task's may have thousands."""
        files = self.score_files()
        return (
            read_score(files[-1], _drop_passed_tests) if files and self.holds(files[-1]) else None
        )

    def score_files(self) -> list[Path]:
        return [self.path / "scores" / name for name in sorted(self._score_names())]

    def _score_names(self) -> list[str]:
        try:
            names = os.listdir(f"{self.path}/scores")  # noqa: PTH208 - pathlib is three times slower
        except (FileNotFoundError, NotADirectoryError):
            return []
        return [name for name in names if name.endswith(".json")]

    def stamp(self) -> str | None:
        """Changes whenever the row would. None until the launch is written."""
        try:
            status = self.record.stat()
        except OSError:
            return None
        files = f"{status.st_ino}:{status.st_mtime_ns}:{status.st_size}:{len(self._score_names())}"
        return f"{RULES}:{files}"


def read_score(path: Path, prune: Callable[[Any], None] | None = None) -> Score:
    """A damaged one is an error, so that its run keeps its row and its work is scored again."""
    try:
        return read_value(path, Score, prune)
    except BadInput as error:
        return Score(error=str(error))


def _drop_passed_tests(score: Any) -> None:
    with suppress(LookupError, TypeError):  # a damaged one, which the reading then explains
        for suite in filter(None, map(score.get, ("tests", "seed_tests"))):
            passed = [case for case in suite["cases"] if case["outcome"] == "passed"]
            suite["cases"] = passed[:1] + [c for c in suite["cases"] if c["outcome"] == "failed"]


def run_folders(results_dir: Path) -> list[RunFolder]:
    runs = results_dir / RUNS
    names = sorted(os.listdir(runs)) if runs.is_dir() else []  # noqa: PTH208
    return [RunFolder(runs / name) for name in names if not name.startswith(".")]
