"""Reads the trials of a Harbor job folder into run folders."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pytest_retort.agents.logs.errors import brief
from pytest_retort.agents.logs.events import Event, amount, parse, table, text, whole
from pytest_retort.agents.logs.transcript import read_steps, write_steps
from pytest_retort.digests import digest
from pytest_retort.errors import BadInput, BenchError, Place
from pytest_retort.scoring.verifier import ctrf
from pytest_retort.scoring.verifier.rewards import checked_rewards, rewarded
from pytest_retort.scoring.verifier.trouble import suspicion
from pytest_retort.store.folder import RunFolder
from pytest_retort.store.imports.plain import NOTHING_IMPORTED
from pytest_retort.store.serialising import write_value
from pytest_retort.values.attempt import Attempt, Ending, Usage
from pytest_retort.values.run import HARBOR_SOURCE, Imported, Launch
from pytest_retort.values.score import Score
from pytest_retort.values.verdict import Verdict, decide

RESULT = "result.json"
MAX_BYTES = 200_000_000  # of one file
TIMED_OUT = "AgentTimeoutError"


def is_trial(folder: Path) -> bool:
    """A job has a result.json too, and no folders for an agent and a verifier."""
    has_parts = (folder / "agent").is_dir() or (folder / "trial.log").is_file()
    return (folder / RESULT).is_file() and has_parts


def stage_trials(trials: list[Path], scratch: Path, experiment: str | None) -> Iterator[RunFolder]:
    """Replicates are numbered by their start, within their job."""
    read = [(_result(trial), trial) for trial in trials]
    seen: Counter[str] = Counter()
    for result, trial in sorted(read, key=lambda each: text(each[0].get("started_at"))):
        job, levels = trial.resolve().parent.name, _levels(result)
        task = text(result["task_name"]).rpartition("/")[2]
        seen[cell := digest(experiment or job, task, levels)] += 1
        folder = RunFolder(scratch / f"harbor-{digest(result['id'])}{digest(result['trial_name'])}")
        steps = read_steps(path) if _read(path := trial / "agent" / "trajectory.json") else ()
        usage = _usage(result, turns=sum(step.source == "agent" for step in steps) or None)
        score, verdict = _judged(result, trial)
        agent, timed_out = table(result.get("agent_info")), _exception(result)[0] == TIMED_OUT
        launch = Launch(
            id=folder.path.name,
            experiment=experiment or job,
            session=job,
            task=task,
            replicate=seen[cell],
            factors=levels,
            agent=levels["agent"],
            model=levels.get("model"),
            effort=levels.get("effort"),
            started_at=_stored_time(result.get("started_at")),
            finished_at=_stored_time(result.get("finished_at")),
            bench={"task": text(result.get("task_checksum"))[:12]},
            versions={"agent": version} if (version := text(agent.get("version"))) else {},
            result=Attempt(
                ending=Ending.TIME_LIMIT if timed_out else Ending.FINISHED,
                duration_seconds=_seconds(table(result.get("agent_execution"))),
                usage=usage,
            ),
            imported=Imported(
                source=HARBOR_SOURCE,
                detailed=True,
                status=verdict.status,
                reason=verdict.reason,
                requirement_coverage=score.requirement_coverage,
            ),
        )
        folder.write_launch(launch, durable=False)
        # Named by its contents, so that a second import adds nothing.
        write_value(folder.path / "scores" / f"0001-{digest(score)}.json", score, durable=False)
        if steps:
            write_steps(folder.trajectory, steps, usage, agent=levels["agent"], model=launch.model)
        yield folder


def _read(file: Path) -> str:
    """A job's files were written in containers, so a link among them is not followed."""
    if file.is_symlink() or file.parent.is_symlink() or not file.is_file():
        return ""
    return file.read_text("utf-8", errors="replace") if file.stat().st_size <= MAX_BYTES else ""


def _result(trial: Path) -> Event:
    result = parse(_read(trial / RESULT))
    if not all(text(result.get(key)) for key in ("id", "task_name", "trial_name")):
        raise BadInput(
            "This is not the result of a Harbor trial, or it is cut off.",
            cure=f"Restore it, or remove its folder. {NOTHING_IMPORTED}",
            place=Place(trial / RESULT),
        )
    return result


def _levels(result: Event) -> dict[str, str]:
    agent = table(result.get("agent_info"))
    options = table(table(table(result.get("config")).get("agent")).get("kwargs"))
    levels = {
        "agent": text(agent.get("name")) or "unknown",
        "model": text(table(agent.get("model_info")).get("name")),
        "effort": text(options.get("reasoning_effort")),
    }
    return {name: level for name, level in levels.items() if level}


def _usage(result: Event, turns: int | None) -> Usage:
    """Harbor's input tokens include the cached ones."""
    used = table(result.get("agent_result"))
    sent, cached = whole(used.get("n_input_tokens")), whole(used.get("n_cache_tokens"))
    cost = amount(used.get("cost_usd"))
    return Usage(
        input_tokens=None if sent is None else max(sent - (cached or 0), 0),
        cached_tokens=cached,
        output_tokens=whole(used.get("n_output_tokens")),
        turns=turns,
        cost_usd=cost,
        cost_source=None if cost is None else "reported",
    )


def _exception(result: Event) -> tuple[str, str]:
    found = table(result.get("exception_info"))
    return text(found.get("exception_type")), brief(text(found.get("exception_message")))


def _judged(result: Event, trial: Path) -> tuple[Score, Verdict]:
    """Harbor's verdict, unless its 0 rests on a crash or on a verifier that tested nothing."""
    kind, message = _exception(result)
    crash = f"Harbor reported {kind}: {message}" if kind else ""
    try:
        rewards = checked_rewards(table(result.get("verifier_result")).get("rewards"))
    except BenchError:
        reason = crash or "Harbor has no reward for it"
        return Score(error=reason), Verdict("error", reason)
    files: Mapping[str, str] = {file.name: _read(file) for file in trial.glob("verifier/*.json")}
    output, tests = _read(trial / "verifier" / "test-stdout.txt"), list(ctrf.results(files))
    score = rewarded(rewards, tests, output)
    verdict = decide(Attempt(), score)
    doubt = crash if kind != TIMED_OUT else ""
    # It cannot be scored again, and so a failed download counts only where no runner reported.
    has_report = any("results" in parse(content) for content in files.values())
    if not (doubt or has_report) and (why := suspicion(output, tests, (), strict=True)):
        doubt = f"its verifier seems broken: {why}"
    if verdict.status == "failed" and doubt:
        return Score(error=doubt), Verdict("error", doubt)
    return score, verdict


def _time(value: object) -> datetime | None:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(text(value)).astimezone(UTC)
    return None


def _stored_time(value: object) -> str | None:
    return time.isoformat(timespec="milliseconds") if (time := _time(value)) else None


def _seconds(phase: Event) -> float | None:
    start, end = _time(phase.get("started_at")), _time(phase.get("finished_at"))
    return amount((end - start).total_seconds()) if start and end else None
