"""A cell's result as pytest shows it: a review to read, and properties for JUnit."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress

from pytest_retort.errors import BadInput
from pytest_retort.reports.render import printable
from pytest_retort.scheduling.state import CellState, Outcome
from pytest_retort.store.cells import CellResult, cell_results, levels_of
from pytest_retort.store.folder import RunFolder
from pytest_retort.values.attempt import Ending
from pytest_retort.values.names import resolved_levels
from pytest_retort.values.run import Run
from pytest_retort.values.score import Score, SuiteResult
from pytest_retort.values.verdict import DISK_WAS_FULL, POORER_COPY

MOST_CASES = 10
LONGEST_EVIDENCE = 3000
SUMMED = ("duration_seconds", "cost_usd", "tokens", "turns")  # over a cell's tries
OWN = (
    *("status", "launch", "attempt", "payer", "cost_source"),
    *("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens"),
    *("tests_passed", "tests_failed", "test_coverage", "requirement_coverage", "lines", "bench"),
)


def latest_result(state: CellState) -> CellResult:
    return cell_results(state.runs, by_node_id=True)[-1]


def outcome_without_run(state: CellState, status: str, reason: str) -> Outcome:
    properties = _levels(state, resolved_levels(state.cell))
    return Outcome(status=status, message=printable(reason), properties=tuple(properties))


def outcome_of(state: CellState) -> Outcome:
    """The last launch decides, so that a second try which broke shows as the error that it is."""
    run, result = state.runs[-1], latest_result(state)
    totals = result if result.run is run and result.has_verdict else run
    figures = {"run_id": run.id}
    figures |= {name: getattr(totals, name) for name in SUMMED}
    figures |= {name: getattr(run, name) for name in OWN}
    properties = _levels(state, levels_of(run))
    properties += [(name, str(value)) for name, value in figures.items() if value is not None]
    lines = [] if run.status == "passed" else list(_review(run))
    if run.flaky:
        properties.append(("flaky", "true"))
    if not state.is_fresh:
        properties.append(("replayed", "true"))
        lines.append(f"replayed from the session {run.session}")
    message = "\n".join(map(printable, lines))
    return Outcome(status=run.status, message=message, properties=tuple(properties))


def _levels(state: CellState, levels: Mapping[str, str]) -> list[tuple[str, str]]:
    cell = state.cell
    return [
        ("experiment", cell.experiment),
        ("task", cell.task.name),
        ("replicate", str(cell.replicate)),
        *levels.items(),
    ]


def _review(run: Run) -> Iterator[str]:
    yield (run.reason or run.status) if run.status == "failed" else f"{run.status}: {run.reason}"
    if run.folder is None or run.status == "capped":
        return
    folder = RunFolder(run.folder)
    if run.status == "failed" and (scores := folder.scores()):
        yield from _shortcomings(scores[-1])
    elif (run.reason or "").startswith(POORER_COPY):
        yield "No resume buys it again, unless you give --retort-resume=changed."
    elif run.ending == Ending.FINISHED and not (run.reason or "").startswith(DISK_WAS_FULL):
        yield "The work is kept: --retort-resume scores it, and buys nothing again."
    yield ""
    with suppress(BadInput):  # a damaged record takes nothing from a stored verdict
        if (
            run.ending == Ending.FINISHED
            and (result := folder.launch().result)
            and result.exit_code
        ):
            yield f"The agent exited with code {result.exit_code}. Its log may say why."
    yield from (f"{phase}: {seen}" for phase, seen in run.disturbances.items())
    if folder.log.exists():
        yield f"log:  {folder.log}"
    if run.archived:
        yield f"work: {folder.work}"
    yield f"run:  {run.id}"


def _shortcomings(score: Score) -> Iterator[str]:
    yield from _suite("Its own tests", score.tests)
    yield from _suite("The seed's tests", score.seed_tests)
    for requirement in score.requirements:
        if not requirement.met:
            title = "" if requirement.text == requirement.id else f": {requirement.text}"
            by_judge = " (the judge's opinion)" if requirement.decided_by == "judge" else ""
            yield f"\n{requirement.id} is not met{by_judge}{title}"
            yield _indented(requirement.evidence)


def _suite(title: str, suite: SuiteResult | None) -> Iterator[str]:
    if suite is None or not (suite.problem or suite.failed):
        return
    yield f"\n{title}:"
    if suite.problem:
        yield _indented(suite.problem)
    failed = [case for case in suite.cases if case.outcome == "failed"]
    for case in failed[:MOST_CASES]:
        yield _indented(f"{case.id}: {case.message.strip().partition(chr(10))[0]}")
    if len(failed) > MOST_CASES:
        yield _indented(f"and {len(failed) - MOST_CASES} more")


def _indented(text: str) -> str:
    return textwrap.indent(text[:LONGEST_EVIDENCE], "    ")
