"""From a run folder's values to the tables' rows, and from a row of `runs` to a Run."""

from __future__ import annotations

import dataclasses
import json
import sqlite3
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from pytest_retort.agents.logs.credit import answering_model
from pytest_retort.digests import digest
from pytest_retort.store.serialising import plain
from pytest_retort.values.attempt import Attempt, Usage
from pytest_retort.values.run import CSV_SOURCE, HARBOR_SOURCE, Launch, Run
from pytest_retort.values.score import Score
from pytest_retort.values.verdict import Verdict, decide, decide_imported

Row = dict[str, Any]

COLUMNS = {
    field.name: str(field.type) for field in dataclasses.fields(Run) if field.name != "folder"
}
JSON_COLUMNS = [name for name, kind in COLUMNS.items() if kind.startswith("Mapping")]
BOOLEAN_COLUMNS = [name for name, kind in COLUMNS.items() if kind.startswith("bool")]
MAY_LACK_TOKENS = (CSV_SOURCE, HARBOR_SOURCE)  # there, unknown does not mean that none was used
FROM_LAUNCH = (
    *("id", "experiment", "session", "task", "replicate", "launch", "attempt", "factors"),
    *("language", "agent", "model", "effort", "prompt", "tooling", "started_at", "finished_at"),
    *("payer", "versions", "sandbox", "provision_seconds", "concurrency", "raced", "archived"),
    *("tool_used", "settings", "disturbances", "tags", "unsealed", "refused_hosts"),
)
FROM_USAGE = (
    *("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "tokens", "turns"),
    *("cost_usd", "cost_source", "reported_cost_usd", "priced_cost_usd", "peak_context"),
)


def launch_row(launch: Launch) -> Row:
    attempt, imported = launch.result, launch.imported
    usage = attempt.usage if attempt else launch.usage_so_far or Usage()
    metered, logged = (attempt.gateway_usage, attempt.logged_usage) if attempt else (None, None)
    row = {name: getattr(launch, name) for name in FROM_LAUNCH}
    row |= {name: getattr(usage, name) for name in FROM_USAGE}
    row |= {
        "ending": attempt.ending.value if attempt else None,
        "duration_seconds": attempt.duration_seconds if attempt else None,
        "prices": plain(usage.prices),
        "usage_partial": usage.partial or (attempt is None and launch.usage_so_far is not None),
        "answered_model": answering_model(launch.model, usage),
        "launch_bench": launch.bench,
        "read_hidden": bool(launch.read_hidden),
        "network": None if imported else launch.network,
        "looked_up": bool(launch.looked_up),
        "gateway_tokens": metered.tokens if metered else None,
        "logged_tokens": logged.tokens if logged else None,
        "imported_from": imported.source if imported else None,
        "imported_scores": imported.scores if imported else {},
    }
    if imported and usage.tokens is None:
        row["tokens"] = imported.tokens
    return row | _verdict_columns(launch, None)


def score_row(launch: Launch, name: str, score: Score) -> Row:
    tests, rewards = score.tests, {} if score.error else score.rewards
    return {
        "run_id": launch.id,
        "score": name,
        "scored_at": score.scored_at,
        "tests_passed": tests.passed if tests else None,
        "tests_failed": tests.failed if tests else None,
        "test_coverage": tests.coverage if tests else None,
        "reward": None if score.error else score.reward,
        "lines": score.lines,
        "first_answer_seconds": score.first_answer_seconds,
        "median_answer_seconds": score.median_answer_seconds,
        "scoring_seconds": score.seconds,
        "measures": {measure: result.value for measure, result in score.measures.items()}
        | {f"reward_{name}": value for name, value in rewards.items() if name != "reward"},
        "scoring_bench": score.bench,
        "disturbances": score.disturbances,
        "flaky": score.flaky,
        "judge_cost_usd": score.judgement.usage.cost_usd if score.judgement else None,
        **_verdict_columns(launch, score),
    }


def requirement_rows(launch: Launch, name: str, score: Score) -> Iterator[Row]:
    for position, result in enumerate(score.requirements, start=1):
        row = dataclasses.asdict(result)
        row["requirement"] = row.pop("id")
        yield {"run_id": launch.id, "score": name, "position": position, **row}


def _verdict_columns(launch: Launch, score: Score | None) -> Row:
    scoring_bench = score.bench if score else {}
    bench = digest(launch.bench, launch.versions, scoring_bench)
    verdict = decide(launch.result, score, disk_was_full=launch.disk_was_full)
    coverage = score.requirement_coverage if score else None
    judge = score.judgement.model if score and score.judgement else None
    if imported := launch.imported:
        # A score with no setup only measures an imported run's files: the imported verdict stands.
        if not scoring_bench:
            verdict = Verdict(imported.status, imported.reason)
            coverage, judge = imported.requirement_coverage, imported.judge_model
        attempt = launch.result or Attempt()
        tokens = attempt.usage.tokens or imported.tokens
        if imported.source not in MAY_LACK_TOKENS:
            verdict = decide_imported(verdict, tokens, attempt.duration_seconds)
    return {"bench": bench, **vars(verdict), "requirement_coverage": coverage, "judge_model": judge}


def runs_from(cursor: sqlite3.Cursor, runs_dir: Path) -> list[Run]:
    """The cursor selects COLUMNS from the view."""
    parse = cache(json.loads)  # most runs repeat their factors and setup, and so share them
    runs = []
    for values in cursor:
        row = dict(zip(COLUMNS, values, strict=True))
        for name in JSON_COLUMNS:
            row[name] = parse(row[name] or "{}")
        row["tags"] = tuple(parse(row["tags"] or "[]"))
        for name in BOOLEAN_COLUMNS:
            row[name] = None if row[name] is None else bool(row[name])
        if row["imported_from"] not in (None, *MAY_LACK_TOKENS):  # release 1 may have written it
            recorded = Verdict(row["status"], row["reason"])
            row |= vars(decide_imported(recorded, row["tokens"], row["duration_seconds"]))
        runs.append(Run(**row, folder=runs_dir / row["id"]))
    return runs
