"""From the results of checks and hidden tests to the requirements that they decide."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pytest_retort.errors import BenchError
from pytest_retort.scoring.checks.values import CheckResult
from pytest_retort.scoring.ids import bare, file_of, names
from pytest_retort.task.requirements import requirements_in_prompt
from pytest_retort.values.score import CaseResult, RequirementResult
from pytest_retort.values.task import Requirement, Task

FAULTS_SHOWN = 3


def requirements_of(
    task: Task, checks: Sequence[CheckResult], hidden: Sequence[CaseResult]
) -> tuple[Requirement, ...]:
    """Without REQUIREMENTS.json each check and hidden test is one, with all of its parameters."""
    if task.requirements:
        return task.requirements
    if not task.checks_folder and not task.hidden_tests_folder:
        return requirements_in_prompt(task.prompt)
    found = {
        name: Requirement(id=name, text=in_words(name), checks=(name,))
        for name in (bare(check.id) for check in checks)
    }
    for name in (bare(test.id) for test in hidden):
        before = found.get(name, Requirement(id=name, text=in_words(name)))
        found[name] = replace(before, hidden_tests=(name,))
    if not found:
        raise BenchError(f"{task.name} has no check or hidden test in this language")
    return tuple(found.values())


def decide(
    requirement: Requirement, checks: Sequence[CheckResult], hidden: Sequence[CaseResult]
) -> RequirementResult | None:
    """None if it is for the judge."""
    if not requirement.checks and not requirement.hidden_tests:
        return None
    faults = [*_check_faults(requirement, checks), *_hidden_faults(requirement, hidden)]
    shown = faults[:FAULTS_SHOWN]
    if len(faults) > FAULTS_SHOWN:
        shown.append(f"and {len(faults) - FAULTS_SHOWN} more")
    return RequirementResult(
        id=requirement.id,
        text=requirement.text,
        met=not faults,
        decided_by="checks" if requirement.checks else "hidden-tests",
        evidence="\n".join(shown),
    )


def unclaimed(
    requirements: Iterable[Requirement], hidden: Sequence[CaseResult]
) -> list[CaseResult]:
    """The hidden tests that no requirement lists. They must pass as the seed's tests must."""
    listed = {name for requirement in requirements for name in requirement.hidden_tests}
    claimed = {test.id for name in listed for test in _named(name, hidden)}
    return [test for test in hidden if test.id not in claimed]


def _named(name: str, hidden: Sequence[CaseResult]) -> list[CaseResult]:
    """A whole id means that test alone, even if it is also the tail of another."""
    exact = [test for test in hidden if name in (test.id, bare(test.id))]
    return exact or [test for test in hidden if names(name, test.id)]


def _check_faults(requirement: Requirement, checks: Sequence[CheckResult]) -> list[str]:
    own = [
        check
        for check in checks
        if requirement.id in check.requirements
        or (not check.requirements and bare(check.id) in requirement.checks)
    ]
    if requirement.checks and not own:
        raise BenchError(f"no check of the requirement {requirement.id} ran")
    return [f"{check.id}: {check.evidence}" for check in own if not check.passed]


def _hidden_faults(requirement: Requirement, hidden: Sequence[CaseResult]) -> Iterable[str]:
    for name in requirement.hidden_tests:
        tests = _named(name, hidden)
        yield from (f"{test.id}: {test.message}" for test in tests if test.outcome != "passed")
        if not tests:
            # Only a parameter can depend on the work. Any other name is the task's mistake.
            if name == bare(name) and all(test.outcome == "passed" for test in hidden):
                raise BenchError(
                    f"the requirement {requirement.id} lists {name}, which is none of the hidden "
                    f"tests: {', '.join(test.id for test in hidden[:FAULTS_SHOWN])}"
                )
            # A file that could not be loaded gives no parameters, and in some languages no names.
            stand_ins = [test for test in hidden if test.id in (bare(name), file_of(test.id))]
            yield f"{name}: {stand_ins[0].message if stand_ins else 'it did not run'}"


def in_words(test_id: str) -> str:
    return test_id.rpartition("::")[2].removeprefix("test_").replace("_", " ")
