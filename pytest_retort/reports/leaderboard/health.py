"""The tasks that say little about the stacks: none passes, all pass, or replicates disagree."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pytest_retort.reports.document import Column, Document, Heading, Sentence, Table
from pytest_retort.reports.figures import count, listing
from pytest_retort.reports.records import by_task
from pytest_retort.store.cells import CellResult
from pytest_retort.store.folder import RunFolder
from pytest_retort.values.score import Score
from pytest_retort.values.verdict import failed_parts

NONE_PASS, ALL_PASS, FLIPS = "no stack passes", "all pass", "flips"
MOST_NAMED = 12
MOST_PARTS = 3
COLUMNS = list(
    map(Column, ("task", "health", "runs", "passes", "always_fails", "stacks_that_flip"))
)
CAUSE_COLUMNS = [
    Column("task", "task"),
    Column("runs", "runs", count),
    Column("fails", "fails in every run"),
]


def health_document(results: Sequence[CellResult], *, in_full: bool = False) -> Document:
    tasks = by_task([result for result in results if result.has_verdict])
    rows = [row for task in sorted(tasks) if (row := _row(tasks[task]))]
    most = len(rows) if in_full else MOST_NAMED
    never, always, flipping = (
        [row for row in rows if row["health"] == health] for health in (NONE_PASS, ALL_PASS, FLIPS)
    )
    flipping.sort(key=lambda row: -row["stacks_that_flip"])

    def named(kind: Sequence[dict[str, Any]]) -> str:
        names = listing((row["task"] for row in kind), most)
        return f"({len(kind):,} of {len(tasks):,}): {names}."

    document: Document = []
    if never:
        document.append(Sentence(f"Tasks that no stack passes {named(never)}"))
    if causes := [row for row in never if row["always_fails"]]:
        shown = [row | {"fails": listing(row["always_fails"], MOST_PARTS)} for row in causes[:most]]
        document += [
            Sentence("Where one test fails in every run, check that the prompt asks for it."),
            Table("always_failing", CAUSE_COLUMNS, shown, wrap=60, is_data=False),
        ]
    if always:
        document.append(Sentence(f"Tasks that no run fails {named(always)}"))
    if flipping:
        document.append(
            Sentence(f"Tasks on which a stack's replicates flip between verdicts {named(flipping)}")
        )
    if max(len(never), len(always), len(flipping)) > most:
        document.append(Sentence("`retort leaderboard --all` names them all."))
    heading = [Heading("Task health", 2)] if document else []
    return [*heading, *document, Table("task_health", COLUMNS, rows)]


def _row(results: Sequence[CellResult]) -> dict[str, Any] | None:
    verdicts = defaultdict(set)
    for result in results:
        verdicts[result.stack].add(result.passed)
    passes = sum(result.passed for result in results)
    flips = sum(len(seen) > 1 for seen in verdicts.values())
    if 0 < passes < len(results) and not flips:
        return None
    return {
        "task": results[0].task,
        "health": FLIPS if flips else ALL_PASS if passes else NONE_PASS,
        "runs": len(results),
        "passes": passes,
        "always_fails": None if passes else _always_failing(results),
        "stacks_that_flip": flips,
    }


def _always_failing(results: Sequence[CellResult]) -> list[str] | None:
    """None if a run has no score to say, as an imported one has not."""
    common: dict[str, set[str]] | None = None
    for result in results:
        score = RunFolder(result.run.folder).brief_score() if result.run.folder else None
        if not score or score.error:
            return None
        failing = _failing(score)
        common = {p: tests & failing[p] for p, tests in (common or failing).items() if p in failing}
        if not common:
            return []
    return [
        f"{part} ({listing(sorted(tests), MOST_PARTS)})" if tests else part
        for part, tests in sorted((common or {}).items())
    ]


def _failing(score: Score) -> dict[str, set[str]]:
    """Each requirement or suite that fell short, with the tests in it that are known to have."""
    failing: dict[str, set[str]] = {part: set() for part in failed_parts(score)}
    for part, suite in (("own-tests", score.tests), ("seed-tests", score.seed_tests)):
        if suite and part in failing:
            failing[part] = {case.id for case in suite.cases if case.outcome == "failed"}
    for requirement in score.requirements:
        test, colon, _ = requirement.evidence.partition("\n")[0].partition(": ")
        # Only these start their evidence with a test's name; a verifier's quotes the source.
        if not requirement.met and requirement.decided_by in ("checks", "hidden-tests") and colon:
            failing[requirement.id] = {test} - {requirement.id}
    return failing
