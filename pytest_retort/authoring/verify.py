"""Proving a task: right solutions pass, wrong ones fail where they say, and doing nothing fails."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from pytest_retort.authoring.trials import solved, trial_cell
from pytest_retort.errors import BadInput, RetortError
from pytest_retort.launch import scoring
from pytest_retort.launch.context import RunContext
from pytest_retort.running.registry import Registry
from pytest_retort.scoring.checks_scorer import ChecksScorer
from pytest_retort.scoring.ids import bare, names
from pytest_retort.scoring.judge.connection import judge_connection
from pytest_retort.scoring.judge.model import judge_for, total_usage
from pytest_retort.scoring.judge.protocol import JudgeFailed
from pytest_retort.scoring.task_check import check_task
from pytest_retort.userfiles.names import unknown
from pytest_retort.values.attempt import Attempt, Usage
from pytest_retort.values.cell import JudgeSettings
from pytest_retort.values.network import Network
from pytest_retort.values.score import Judgement, Score, SuiteResult
from pytest_retort.values.task import Requirement, Solution, Task
from pytest_retort.values.verdict import failed_parts, own_tests_fault, seed_tests_fault
from pytest_retort.workspace.sources import material

CONTAINER = "its container"  # stands where a language would
DECLARE = "If it is meant to be wrong, list what it `fails` in solutions/solutions.yaml."


@dataclass(frozen=True, kw_only=True)
class Options:
    languages: tuple[str, ...] = ()  # empty: each that has a solution
    sandbox: str = "auto"
    network: Network | None = None  # a demand, as in a matrix
    repeat: int = 2
    jobs: int = 1
    judge: JudgeSettings | None = None


@dataclass(frozen=True, kw_only=True)
class Trial:
    solution: Solution | None  # None: noop
    language: str
    scores: tuple[Score, ...]  # one for each repeat

    @property
    def name(self) -> str:
        return self.solution.name if self.solution else "noop"

    @property
    def error(self) -> str | None:
        return next((score.error for score in self.scores if score.error), None)

    @property
    def failures(self) -> dict[str, str]:
        return failures(self.scores[0])

    @property
    def declared(self) -> list[str]:
        """With no REQUIREMENTS.json the ids are tests', which have several spellings."""
        ids = [result.id for result in self.scores[0].requirements]
        found = []
        for name in map(bare, self.solution.fails if self.solution else ()):
            meant = [] if name in ids else [each for each in ids if names(name, each)]
            found += meant or [name]
        return found

    def faults(self) -> Iterator[str]:
        """Each way in which this trial shows the task to be wrong."""
        if self.error:
            return
        found = self.failures
        if self.solution is None and not found:
            yield "noop passes: the task is done before the agent starts."
        if self.solution and not self.declared:
            cure = "" if self.name == "reference" else f" {DECLARE}"
            for name, evidence in found.items():
                yield (
                    f"{self.name} is a right solution and fails {name}, so this is the task's "
                    f"fault: the check or the solution is wrong.{cure}\n{evidence}"
                )
        if met := [name for name in self.declared if name not in found]:
            yield f"{self.name} should fail {', '.join(met)}, and does not."
        varying = {name for each in self.scores for name in failures(each).keys() ^ found.keys()}
        if varying:
            yield f"{self.name} does not repeat: it varies on {', '.join(sorted(varying))}."


@dataclass(frozen=True, kw_only=True)
class Review:
    """The judge's opinion of the task itself."""

    uncovered: tuple[str, ...] = ()  # what the prompt asks for, and no requirement covers
    error: str | None = None
    judgement: Judgement | None = None


@dataclass(frozen=True, kw_only=True)
class Verification:
    trials: Sequence[Trial] = field(default_factory=tuple)
    review: Review = Review()
    is_mined: bool = False  # then the seed, the code before the commit, is the wrong solution

    @property
    def judge_usage(self) -> Usage:
        scores = (score for trial in self.trials for score in trial.scores)
        judgements = [self.review.judgement, *(score.judgement for score in scores)]
        return total_usage([each.usage for each in judgements if each])

    @property
    def errors(self) -> list[str]:
        errors = [f"{t.name} in {t.language}: {t.error}" for t in self.trials if t.error]
        return [*errors, *filter(None, [self.review.error])]

    @property
    def faults(self) -> list[str]:
        return [f"In {each.language}, {fault}" for each in self.trials for fault in each.faults()]

    @property
    def unproven(self) -> list[str]:
        """The requirements that no wrong solution is made to fail: their checks may be idle."""
        scored = [each for each in self.trials if not each.error and each.language != CONTAINER]
        proven = {name for trial in scored for name in trial.declared if name in trial.failures}
        if self.is_mined:
            proven |= {name for trial in scored if not trial.solution for name in trial.failures}
        ids = (result.id for trial in scored for result in trial.scores[0].requirements)
        return [name for name in dict.fromkeys(ids) if name not in proven]


def verify_task(
    task: Task,
    registry: Registry,
    options: Options,
    on_trial: Callable[[Trial], None] = lambda trial: None,
) -> Verification:
    """Raises BadInput for a task that is broken, or that has no right solution."""
    if task.container:
        options, cell = replace(options, judge=None), trial_cell(task, CONTAINER, options.sandbox)
        registry.scorer_for(cell).check(cell)
        plan = _container_plan(task)
    else:
        check_task(task, has_judge=options.judge is not None)
        plan = _plan(task, registry, options)
    if judge := judge_connection(trial_cell(task, plan[0][1], judge=options.judge)):
        judge.check_ready()
    material(task)

    def run(solution: Solution | None, language: str) -> Trial:
        scores = [
            _score(task, solution, language, registry, options) for _ in range(options.repeat)
        ]
        return Trial(solution=solution, language=language, scores=tuple(scores))

    trials = []
    with ThreadPoolExecutor(options.jobs) as pool:
        # With one job the work stays on this thread, where Ctrl-C ends it at once.
        for trial in (pool.map if options.jobs > 1 else map)(run, *zip(*plan, strict=True)):
            on_trial(trial)
            trials.append(trial)
    review = _review(task, trials, registry, options)
    return Verification(trials=tuple(trials), review=review, is_mined=bool(task.mined_from))


def failures(score: Score) -> dict[str, str]:
    """The evidence for all that a score falls short in, by the names that `fails` uses."""
    failed = failed_parts(score)
    found = {r.id: r.evidence for r in score.requirements if r.id in failed and not r.met}
    if fault := own_tests_fault(score):
        found["own-tests"] = _suite_evidence(score.tests) or fault
    if seed_tests_fault(score):
        found["seed-tests"] = _suite_evidence(score.seed_tests)
    return found


def _suite_evidence(suite: SuiteResult | None) -> str:
    if suite is None:
        return ""
    failed = [f"{case.id}: {case.message}" for case in suite.cases if case.outcome == "failed"]
    return suite.problem or "\n".join(failed[:3])


def _plan(task: Task, registry: Registry, options: Options) -> list[tuple[Solution | None, str]]:
    solutions = sorted(task.solutions.values(), key=lambda each: bool(each.fails))
    plan: list[tuple[Solution | None, str]] = [
        (solution, language)
        for solution in solutions
        for language in solution.languages
        if not options.languages or language in options.languages
    ]
    for language in (*options.languages, *(language for _, language in plan)):
        if language not in registry.languages:
            raise unknown("language", language, registry.languages)
    right = [language for solution, language in plan if solution and not solution.fails]
    if not right:
        where = f" in {', '.join(options.languages)}" if options.languages else ""
        raise BadInput(
            f"{task.name} has no right solution{where}, so nothing shows that it can be done.",
            cure="Add one in solutions/reference/<language>/.",
        )
    return [*plan, *((None, language) for language in dict.fromkeys(right))]


def _container_plan(task: Task) -> list[tuple[Solution | None, str]]:
    if not task.solutions:
        raise BadInput(
            f"{task.name} has no solution, so nothing shows that it can be done.",
            cure="Add solution/solve.sh.",
        )
    return [(solution, CONTAINER) for solution in (*task.solutions.values(), None)]


def _is_judged(task: Task) -> bool:
    if task.requirements:
        return not all(each.checks or each.hidden_tests for each in task.requirements)
    return not (task.checks_folder or task.hidden_tests_folder)


def _review(task: Task, trials: Sequence[Trial], registry: Registry, options: Options) -> Review:
    """Asks what the prompt wants beyond the requirements, which only a score may have listed."""
    scored = next((trial for trial in trials if not trial.error), None)
    if options.judge is None or scored is None:
        return Review()
    listed = [Requirement(id=each.id, text=each.text) for each in scored.scores[0].requirements]
    cell = trial_cell(task, scored.language, options.sandbox, options.judge)
    with (
        tempfile.TemporaryDirectory(prefix="retort-") as logs,
        solved(cell, None, registry) as workspace,
    ):
        judge = judge_for(cell, workspace, Path(logs))
        assert judge
        try:
            uncovered = judge.uncovered(task.requirements or listed)
        except JudgeFailed as failure:
            return Review(error=str(failure), judgement=judge.record())
        return Review(uncovered=uncovered, judgement=judge.record())


def _score(
    task: Task, solution: Solution | None, language: str, registry: Registry, options: Options
) -> Score:
    # Where checks decide all, its opinion of each solution would be paid for and change nothing.
    cell = trial_cell(task, language, options.sandbox, options.judge if _is_judged(task) else None)
    cell = replace(cell, network=options.network)
    context = RunContext(registry=replace(registry, scorer=ChecksScorer(measures=())))
    try:
        with (
            tempfile.TemporaryDirectory(prefix="retort-") as logs,
            solved(cell, solution.name if solution else None, registry) as workspace,
        ):
            return scoring.score(cell, workspace, Attempt(), context, Path(logs))
    except RetortError as error:
        return Score(error=str(error))
