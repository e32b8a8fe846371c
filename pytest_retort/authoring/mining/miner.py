"""Going through a history, newest first, and making a task of each change that allows one."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import PurePosixPath
from typing import Literal

from pytest_retort.authoring.commit_files import NoCandidate
from pytest_retort.authoring.commit_trial import ProgramNotFound
from pytest_retort.authoring.from_commit import Recipe, make_task
from pytest_retort.authoring.mining.candidates import why_passed_over, why_unfit
from pytest_retort.authoring.mining.suite import MinedSuite
from pytest_retort.authoring.mining.walk import Landing, landings
from pytest_retort.digests import digest
from pytest_retort.errors import BadInput, BenchError, MissingProgram
from pytest_retort.running.registry import Registry
from pytest_retort.scoring.measures.run import describe
from pytest_retort.task.history import DEEPEN, Repository, UnreadableHistory

Status = Literal["ready", "needs-prompt", "dropped"]
REASON_LENGTH = 300
FAULTS_IN_A_ROW = 3  # of the machine or a registry, after which no other commit would fare better


@dataclass(frozen=True, kw_only=True)
class Search:
    revisions: str = "HEAD"
    since: date | None = None
    paths: tuple[PurePosixPath, ...] = ()
    limit: int | None = None  # of ready tasks
    candidates: int | None = None
    jobs: int = 1
    retry: bool = False


@dataclass(frozen=True, kw_only=True)
class Outcome:
    landing: Landing
    status: Status = "dropped"
    reason: str = ""
    task: str | None = None
    is_candidate: bool = True
    seconds: float | None = None  # of its trial, if this run made one
    detail: str = ""  # all that the trial said of a commit that makes no task
    notes: tuple[str, ...] = ()
    has_short_prompt: bool = False  # of one line, in a task that this run made
    fault: BenchError | None = None  # which says nothing about the commit


def history(repository: Repository, search: Search) -> list[Landing]:
    found = landings(repository.log("--date-order", *repository.resolve(search.revisions), "--"))
    return [each for each in found if not search.since or each.entry.day >= search.since]


class Miner:
    def __init__(
        self,
        repository: Repository,
        suite: MinedSuite,
        search: Search,
        recipe: Recipe,
        registry: Registry,
    ) -> None:
        self._repository, self._suite, self._search = repository, suite, search
        self._recipe, self._registry = recipe, registry
        self._languages = recipe.languages(registry)
        self._options = digest(recipe.language, recipe.settings)
        self._copies: dict[object, str] = {}
        self.ready = self._candidates = self._faults = 0
        self.outcomes: list[Outcome] = []

    def run(
        self, found: Iterable[Landing], on_start: Callable[[Landing], None]
    ) -> Iterator[Outcome]:
        """Each outcome as it is known. Raises BenchError where going on would be in vain."""
        done: queue.Queue[Outcome | BaseException] = queue.Queue()
        running = 0
        for landing in found:
            while running and (running == self._search.jobs or self._has_enough(running)):
                running -= 1
                yield self._recorded(done.get())
            if self._has_enough(0):
                break
            if not self._touches_paths(landing):
                continue
            if known := self._without_trial(landing):
                yield self._recorded(known)
                continue
            on_start(landing)
            name = self._suite.new_name(self._repository.name, landing.title)
            if self._search.jobs == 1:  # on this thread, Ctrl-C ends the work at once
                yield self._recorded(self._tried(landing, name))
            else:
                running += 1
                threading.Thread(target=self._work, args=(landing, name, done), daemon=True).start()
        for _ in range(running):
            yield self._recorded(done.get())

    def _has_enough(self, running: int) -> bool:
        """If all that are running turn out ready."""
        limits = ((self.ready, self._search.limit), (self._candidates, self._search.candidates))
        return any(limit and count + running >= limit for count, limit in limits)

    def _touches_paths(self, landing: Landing) -> bool:
        if not self._search.paths or not landing.entry.parents:
            return not self._search.paths
        changes = self._repository.changes(landing.entry)
        return any(each.path.is_relative_to(p) for each in changes for p in self._search.paths)

    def _without_trial(self, landing: Landing) -> Outcome | None:
        entry = landing.entry
        why = self._why_no_candidate(landing)
        if task := self._suite.tasks.get(entry.id):
            return _made(landing, task.name, task.unstated)
        if why:
            return Outcome(
                landing=landing, reason=f"{why[0].upper()}{why[1:]}.", is_candidate=False
            )
        reason = None if self._search.retry else self._suite.earlier_reason(entry.id, self._options)
        return Outcome(landing=landing, reason=reason) if reason else None

    def _why_no_candidate(self, landing: Landing) -> str | None:
        if not landing.entry.parents:
            is_cut = self._repository.store.is_shallow
            return (
                f"the shallow clone lacks its parent. {DEEPEN[:-1]}"
                if is_cut
                else "it has no parent"
            )
        if why := why_passed_over(landing):
            return why
        changes = self._repository.changes(landing.entry)
        if why := why_unfit(changes, self._repository, self._languages):
            return why
        entry, files = landing.entry, tuple(each.path for each in changes)
        first = self._copies.setdefault(
            (entry.subject, entry.author, entry.authored, files), entry.id
        )
        return None if first == entry.id else f"it is the same change as {first[:10]}"

    def _work(
        self, landing: Landing, name: str, done: queue.Queue[Outcome | BaseException]
    ) -> None:
        try:
            done.put(self._tried(landing, name))
        except BaseException as error:
            done.put(error)

    def _tried(self, landing: Landing, name: str) -> Outcome:
        started, folder = time.monotonic(), self._suite.folder / name
        try:
            made = make_task(self._repository, landing, folder, self._recipe, self._registry)
            outcome = _made(landing, name, tuple(map(str, made.statement.unstated)))
            is_short = "\n" not in made.statement.prompt.strip()
            outcome = replace(outcome, notes=made.notes, has_short_prompt=is_short)
        except UnreadableHistory:
            raise
        except NoCandidate as error:
            outcome = Outcome(landing=landing, reason=error.problem, is_candidate=False)
        except BadInput as error:
            reason = f"{_short(error.problem)} {error.cure}".strip()
            outcome = Outcome(landing=landing, reason=reason, detail=str(error))
        except Exception as error:
            fault = error if isinstance(error, BenchError) else BenchError(describe(error))
            reason = f"It could not be tried, and will be next time: {_short(str(fault))}"
            outcome = Outcome(landing=landing, reason=reason, fault=fault)
        if not outcome.task:
            self._suite.free_name(name)
        return replace(outcome, seconds=time.monotonic() - started)

    def _recorded(self, outcome: Outcome | BaseException) -> Outcome:
        if isinstance(outcome, BaseException):
            raise outcome
        if outcome.seconds is not None:
            self._faults = self._faults + 1 if outcome.fault else 0
        if outcome.fault and self._is_hopeless(outcome.fault):
            raise outcome.fault
        if outcome.detail:
            commit = outcome.landing.entry.id
            self._suite.note_dropped(commit, self._options, outcome.reason, outcome.detail)
        self.outcomes.append(outcome)
        self.ready += outcome.status == "ready"
        self._candidates += outcome.is_candidate
        return outcome

    def _is_hopeless(self, fault: BenchError) -> bool:
        """Once a task was made, a set-up that fails may be one that only old commits lack."""
        if isinstance(fault, MissingProgram) and not isinstance(fault, ProgramNotFound):
            return True
        is_lasting = isinstance(fault, ProgramNotFound) or self._faults >= FAULTS_IN_A_ROW
        return is_lasting and not any(each.task for each in self.outcomes)


def _made(landing: Landing, task: str, unstated: tuple[str, ...]) -> Outcome:
    if not unstated:
        return Outcome(landing=landing, status="ready", task=task)
    reason = f"Its tests demand what its prompt does not say: {'; '.join(unstated)}."
    return Outcome(landing=landing, status="needs-prompt", reason=reason, task=task)


def _short(problem: str) -> str:
    """Its first line, or two where the second names a test."""
    first, second, *_ = [*problem.strip().splitlines(), "", ""]
    text = f"{first} {second.strip()}" if second.startswith("  ") and first.endswith(".") else first
    text = text.strip()
    return f"{text[:REASON_LENGTH]}..." if len(text) > REASON_LENGTH else f"{text.rstrip('.:')}."
