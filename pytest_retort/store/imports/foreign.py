"""One of adrianco/retort's rows, and the launch that it becomes."""

from __future__ import annotations

import hashlib
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pytest_retort.agents.costs.models import canonical_model
from pytest_retort.values.attempt import Attempt, Ending, Usage
from pytest_retort.values.run import Imported, Launch

SOURCE = "adrianco/retort"
LEVELS = ("language", "model", "tooling", "prompt", "effort", "agent", "stack")  # master's columns
FIGURES = ("duration_seconds", "tokens", "cost_usd", "turns", "max_context_tokens", "second_try")
NO_ERROR_MESSAGE = {"failed": "it missed a gate", "crashed": "the agent crashed or was killed"}


@dataclass(frozen=True, kw_only=True)
class ForeignRow:
    experiment: str
    task: str
    status: str
    stored_at: datetime  # that tool records no other time
    replicate: int
    factors: Mapping[str, str]
    metrics: Mapping[str, float]
    judge: str | None = None
    # Known only from an experiment's own files.
    detailed: bool = False
    error_message: str | None = None
    profile_model: str | None = None
    archive: Path | None = None


def read_time(text: object) -> datetime:
    try:
        moment = datetime.fromisoformat(str(text))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a time such as 2026-07-30 21:05:35") from None


def read_number(name: str, value: object) -> float | None:
    if value is None or value == "":
        return None
    try:
        number = float(str(value))
    except ValueError:
        raise ValueError(f"{name} is {value!r}, which is not a number") from None
    if not math.isfinite(number):
        return None
    is_share = name == "requirement_coverage"
    if (number < 0 and (is_share or name in FIGURES)) or (number > 1 and is_share):
        raise ValueError(f"{name} cannot be {value}")
    return number


def read_replicate(value: object) -> int:
    number = read_number("replicate", value)
    if number is None or not number.is_integer() or not 0 <= number < 1e9:
        raise ValueError(f"replicate is {value!r}, which is not a count")
    return int(number)


def read_status(value: object) -> str:
    known = ("completed", "failed", "crashed", "pending", "running", "cancelled")
    status = str(value).lower()
    if status not in known:
        raise ValueError(f"the status {value!r} is not one of {', '.join(known)}")
    return status


def task_name(spelling: str) -> str:
    """The master files call both brazil tasks by one name, so they are one task here too."""
    if re.search(r"brazil-soccer-mcp|brazil-bench", spelling):
        return "brazil-bench"
    if spelling.startswith("github://"):
        return "/".join(spelling.removeprefix("github://").split("/")[1:2]) or spelling
    return spelling.rstrip("/").rpartition("/")[2].removesuffix(".git") or spelling


def run_id(row: ForeignRow) -> str:
    """The same each time that a file is read. Labels differ between files, but times do not."""
    parts: list[object] = [row.stored_at.isoformat(), row.replicate]
    parts += [row.factors.get(name) for name in LEVELS]
    parts.append(round(row.metrics.get("duration_seconds", 0)))
    if not row.stored_at.microsecond:  # too coarse to tell runs apart, as after a spreadsheet
        parts += [row.experiment, task_name(row.task)]
    digest = hashlib.sha256(ascii(parts).encode()).hexdigest()
    return f"{row.stored_at:%Y%m%d-%H%M%S}-{digest[:8]}"


def launch_of(row: ForeignRow) -> Launch:
    factors, metrics = row.factors, row.metrics
    model = _model(factors.get("model") or row.profile_model)
    judge = _model(row.judge)
    status, reason = _verdict(row)
    tokens = int(metrics.get("tokens", 0)) or None
    hidden = (*FIGURES, "requirement_coverage")
    return Launch(
        id=run_id(row),
        experiment=row.experiment,
        session=row.experiment,
        task=task_name(row.task),
        task_source=row.task,
        replicate=row.replicate,
        attempt=2 if metrics.get("second_try") else 1,
        factors=factors,
        language=factors.get("language"),
        agent=factors.get("agent") or _agent_for(model),
        model=model,
        effort=factors.get("effort"),
        prompt=factors.get("prompt", "none").lower(),
        tooling=factors.get("tooling", "none"),
        started_at=row.stored_at.isoformat(),
        finished_at=row.stored_at.isoformat(),
        bench=({"judge": judge} if judge else {}) | ({"task": row.task} if row.detailed else {}),
        result=Attempt(
            ending=Ending.BROKEN if status == "error" else Ending.FINISHED,
            duration_seconds=metrics.get("duration_seconds") or None,
            usage=_usage(metrics, tokens),
        ),
        imported=Imported(
            source=SOURCE,
            detailed=row.detailed,
            status=status,
            reason=reason,
            requirement_coverage=metrics.get("requirement_coverage"),
            tokens=tokens,
            judge_model=judge,
            scores={name: value for name, value in metrics.items() if name not in hidden},
        ),
    )


def _model(spelling: str | None) -> str | None:
    return canonical_model(spelling) if spelling else None


def _agent_for(model: str | None) -> str | None:
    """That tool's rule for an experiment with no factor `agent`."""
    if model is None:
        return None
    return "gemini" if model.startswith(("gemini", "models/gemini")) else "claude-code"


def _verdict(row: ForeignRow) -> tuple[str, str | None]:
    coverage = row.metrics.get("requirement_coverage")
    if row.status in NO_ERROR_MESSAGE:
        status = "error" if row.status == "crashed" else "failed"
        return status, row.error_message or NO_ERROR_MESSAGE[row.status]
    if row.status != "completed":
        return "interrupted", f"it was left {row.status}"
    if coverage is None:
        return "unscored", "it was never judged"
    if coverage < 1:
        return "failed", f"the judge found {coverage:.0%} of the requirements met"
    return "passed", None


def _usage(metrics: Mapping[str, float], tokens: int | None) -> Usage:
    cost = metrics.get("cost_usd")
    if cost == 0 and tokens is None:
        cost = None  # lost telemetry, not a free run
    return Usage(
        cost_usd=cost,
        cost_source=None if cost is None else "reported" if cost else "free",
        turns=int(metrics.get("turns", 0)) or None,
        peak_context=int(metrics.get("max_context_tokens", 0)) or None,
    )
