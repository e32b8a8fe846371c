"""The one rule that turns an attempt and a score into a status."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from pytest_retort.values.attempt import Attempt, Ending
from pytest_retort.values.score import Score, SuiteResult

VERDICTS = frozenset({"passed", "failed"})  # the statuses that count for a stack
LIMIT_ENDINGS = frozenset(
    {
        Ending.TIME_LIMIT,
        Ending.STALL_LIMIT,
        Ending.TURN_LIMIT,
        Ending.COST_LIMIT,
        Ending.CONTEXT_FULL,
        Ending.DISK_LIMIT,
    }
)
SCORED_ENDINGS = LIMIT_ENDINGS | {Ending.FINISHED}
SHORTEST_RUN_SECONDS = 10
FULL_REWARD = 1
# The starts of two reasons that no further score of the same archive can mend.
DISK_WAS_FULL = "the disk was full while the agent worked"
POORER_COPY = "its archive cannot be scored as its workspace was"


@dataclass(frozen=True)
class Verdict:
    status: str
    reason: str | None = None


def decide(attempt: Attempt | None, score: Score | None, *, disk_was_full: bool = False) -> Verdict:
    verdict = _on_a_sound_machine(attempt, score)
    if disk_was_full and verdict.status == "failed":
        return Verdict("error", f"{DISK_WAS_FULL}, so this does not count: {verdict.reason}")
    return verdict


def _on_a_sound_machine(attempt: Attempt | None, score: Score | None) -> Verdict:
    if attempt is None:
        return Verdict("running")
    why = attempt.detail or attempt.ending.replace("_", " ")
    if attempt.ending in (Ending.INTERRUPTED, Ending.CAPPED):
        return Verdict(attempt.ending.value, why)
    if attempt.ending in LIMIT_ENDINGS:
        return Verdict("failed", why)
    if attempt.ending != Ending.FINISHED:
        return Verdict("error", why)
    if score is None:
        return Verdict("unscored", "the work has not been scored")
    if score.error:
        return Verdict("error", score.error)
    faults = list(shortcomings(score))
    return Verdict("failed", "; ".join(faults)) if faults else Verdict("passed")


def decide_imported(recorded: Verdict, tokens: int | None, seconds: float | None) -> Verdict:
    """The other tool's verdict, unless it blames a model that never got to answer."""
    if recorded.status == "failed" and not tokens and seconds and seconds < SHORTEST_RUN_SECONDS:
        return Verdict("error", f"it ended after {seconds:.1f} s with no tokens: no model answered")
    return recorded


def shortcomings(score: Score) -> Iterator[str]:
    """Each way in which scored work falls short, in a few words."""
    if fault := own_tests_fault(score):
        yield fault
    if fault := seed_tests_fault(score):
        yield fault
    if score.reward is not None and score.reward < FULL_REWARD:
        yield f"reward {score.reward:g}"
    if unmet := _unmet(score):
        yield f"unmet: {', '.join(unmet)}"


def _unmet(score: Score) -> list[str]:
    """A verifier that gives full reward has forgiven any test of its own that failed."""
    is_full = score.reward is not None and score.reward >= FULL_REWARD
    return [result.id for result in score.requirements if not (result.met or is_full)]


def failed_parts(score: Score) -> set[str]:
    """The ids of the unmet requirements, and `own-tests` or `seed-tests` if those fall short."""
    suites = {"own-tests": own_tests_fault(score), "seed-tests": seed_tests_fault(score)}
    return {*_unmet(score), *(name for name, fault in suites.items() if fault)}


def own_tests_fault(score: Score) -> str | None:
    tests = score.tests or SuiteResult()
    if tests.problem:
        return f"own tests: {tests.problem.splitlines()[0]}"
    if tests.failed:
        return f"{tests.failed} of its own tests failed"
    if score.tests_required and not tests.passed:
        return "it has no tests that ran"
    return None


def seed_tests_fault(score: Score) -> str | None:
    tests = score.seed_tests or SuiteResult()
    if tests.problem:
        return f"the seed's tests: {tests.problem.splitlines()[0]}"
    if tests.failed:
        return f"{tests.failed} of the seed's tests failed"
    return None
