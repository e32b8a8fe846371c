"""The --retort options and their ini keys, as values."""

from __future__ import annotations

import math
import os
import tomllib
from dataclasses import dataclass
from pathlib import Path

import pytest

from pytest_retort.errors import BadInput
from pytest_retort.planning.race.goal import DEFAULT_MULTIPLE, PASS_RATE, Goal
from pytest_retort.task.local_material import any_task

YES, NO = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
MIRROR = "RETORT_MIRROR"  # on a remote worker: the folder that stands for the controller's /


@dataclass(frozen=True, kw_only=True)
class Settings:
    matrix: Path
    results_dir: Path
    plan: bool
    experiment: str | None
    replicates: int | None
    sandbox: str | None
    network: str | None
    sources: dict[str, Path]
    resume: str | None
    budget_usd: float | None
    skip_missing: bool
    design: Path | None
    race: Goal | None
    keep_workspaces: bool
    backoff_seconds: float
    heartbeat_seconds: float


def read_settings(config: pytest.Config) -> Settings:
    given = _Given(config)
    replicates = given.number("replicates", least=1)
    if replicates is not None and not replicates.is_integer():
        raise BadInput(f"--retort-replicates is {replicates:g}.", cure="Give a whole number.")
    resume = given.choice("resume", (*YES, *NO, "changed"))
    backoff = given.number("backoff", least=0)
    design = given.text("design")
    return Settings(
        matrix=option_path(config.option.retort_matrix, config.invocation_params.dir),
        results_dir=given.path("dir") or config.invocation_params.dir / ".retort",
        plan=config.option.retort_plan,
        experiment=given.text("experiment"),
        replicates=None if replicates is None else int(replicates),
        sandbox=given.text("sandbox"),
        network=given.text("network"),
        sources=given.sources(),
        resume="missing" if resume in YES else "changed" if resume == "changed" else None,
        budget_usd=math.inf if given.text("budget") == "none" else given.number("budget", least=0),
        skip_missing=given.choice("skip_missing", YES + NO) in YES,
        design=Path("all") if design == "all" else given.path("design"),
        race=_race(config, given),
        keep_workspaces=given.choice("keep_workspaces", YES + NO) in YES,
        backoff_seconds=5 if backoff is None else backoff,
        heartbeat_seconds=given.number("heartbeat", least=0.1) or 30,
    )


def _race(config: pytest.Config, given: _Given) -> Goal | None:
    name = given.choice("race", ("cost", "time", PASS_RATE))
    over = given.choice("race_over", ("task", "suite"))
    multiple = given.number("race_multiple", least=1)
    if name is None and config.option.retort_race_multiple:
        raise BadInput(
            "--retort-race-multiple caps nothing without a race.", cure="Add --retort-race=cost."
        )
    if name is None and config.option.retort_race_over:
        raise BadInput("--retort-race-over needs a race.", cure="Add --retort-race=cost.")
    if name == PASS_RATE and over == "task" and config.option.retort_race_over:
        raise BadInput(
            "A race on pass rate is always across the suite.", cure="Leave out --retort-race-over."
        )
    over_suite = over == "suite" or name == PASS_RATE
    if over_suite and config.option.retort_race_multiple:
        raise BadInput(
            "A race across the suite caps no run, since that would distort pass rates.",
            cure="Leave out --retort-race-multiple.",
        )
    return Goal(name, multiple or DEFAULT_MULTIPLE, over_suite) if name else None


def option_path(text: str, base: Path) -> Path:
    path = Path(text).expanduser()
    if path.is_absolute() and MIRROR in os.environ:
        return Path(os.environ[MIRROR]) / path.relative_to("/")
    return Path(os.path.normpath(base / path))


class _Given:
    """An option beats its ini key. Paths in the ini file are relative to that file."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    def text(self, name: str) -> str | None:
        value = self._config.getoption(f"retort_{name}") or self._ini(f"retort_{name}")
        return str(value).strip() or None

    def path(self, name: str) -> Path | None:
        text = self.text(name)
        return option_path(text, self._base(name)) if text else None

    def choice(self, name: str, choices: tuple[str, ...]) -> str | None:
        text = self.text(name)
        if text is not None and text.lower() not in choices:
            shown = [each for each in choices if each not in YES[1:] + NO[1:]]
            raise BadInput(f"{_option(name)} is {text!r}.", cure=f"Use {' or '.join(shown)}.")
        return text and text.lower()

    def number(self, name: str, *, least: float) -> float | None:
        if (text := self.text(name)) is None:
            return None
        try:
            value = float(text.removeprefix("$"))
        except ValueError:
            value = math.nan
        if not least <= value < math.inf:
            raise BadInput(
                f"{_option(name)} is {text!r}.", cure=f"Give a number from {least:g} up."
            )
        return value

    def sources(self) -> dict[str, Path]:
        pairs = self._config.getoption("retort_source") or self._config.getini("retort_source")
        sources: dict[str, Path] = {}
        for pair in pairs:
            task, _, folder = (part.strip() for part in pair.partition("="))
            if task and "=" not in pair:
                sources.update([any_task(option_path(task, self._base("source")))])
            elif task and folder:
                sources[task] = option_path(folder, self._base("source"))
            else:
                cure = "Write it as FOLDER or TASK=FOLDER."
                raise BadInput(f"--retort-source is {pair!r}.", cure=cure)
        return sources

    def _ini(self, key: str) -> object:
        try:
            return self._config.getini(key)
        except (TypeError, pytest.UsageError):
            # A number or a boolean in pytest's own TOML table, where it wants text.
            file = tomllib.loads(Path(self._config.inipath or "").read_text(encoding="utf-8"))
            return file.get("tool", file)["pytest"][key]

    def _base(self, name: str) -> Path:
        config = self._config
        from_ini = not config.getoption(f"retort_{name}") and config.inipath
        return from_ini.parent if from_ini else config.invocation_params.dir


def _option(name: str) -> str:
    return f"--retort-{name.replace('_', '-')}"
