"""Hands cells to workers, and hears what became of them. Any thread may call.

A round is `next_order`, then `journal`, `progress` and `finish`, then `release`. A cell stays in
the queue until it has an outcome, so a retry and a second try are just another round.
"""

from __future__ import annotations

import threading
import time
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pytest_retort.launch.context import RunContext
from pytest_retort.launch.readiness import ROOM_WHEN_FULL, disk_problem
from pytest_retort.launch.recovery import close_orphan
from pytest_retort.scheduling.admission import Admission
from pytest_retort.scheduling.assignments import Assignments
from pytest_retort.scheduling.outcome import outcome_of, outcome_without_run
from pytest_retort.scheduling.queue import CellQueue
from pytest_retort.scheduling.recorder import Recorder, judge_refusal
from pytest_retort.scheduling.state import WAIT, ActiveRun, CellState, Order, Outcome
from pytest_retort.values.attempt import Ending, Stop, Usage
from pytest_retort.values.run import Launch, Run

WAIT_SECONDS = 0.25


@dataclass(frozen=True, kw_only=True)
class StoredRun:
    """For the user to be told of."""

    name: str
    run: Run
    next_step: str = ""  # why its cell goes on, if it does


class Dispatcher:
    def __init__(
        self,
        states: Sequence[CellState],
        context: RunContext,
        queue: CellQueue,
        admission: Admission,
        recorder: Recorder,
    ) -> None:
        self.states = {state.name: state for state in states}
        self.admission, self.recorder = admission, recorder
        self.active: dict[str, ActiveRun] = {}
        self.done: Counter[str] = Counter()  # cells, by status
        self.reported: set[str] = set()  # the cells whose outcome pytest has logged
        self.stored: deque[StoredRun] = deque()
        self.stopping: str | None = None  # set from signal handlers, so never under the lock
        self.lock = threading.Condition()
        self._context, self._queue = context, queue
        self._assignments = Assignments(states)

    @property
    def has_work(self) -> bool:
        return bool(self._queue) and not self.stopping

    def next_order(self, worker: str) -> Order | None:
        """None when nothing is left for this worker. After `wait`, it should ask again."""
        with self.lock:
            # Until pytest has heard of its last cell, -x may yet stop the session.
            if worker not in self._assignments.held:
                if not self.has_more(worker):
                    return None
                self.admission.store_problem = self.recorder.problem
                for state in (state for state in self._queue if state.order is None):
                    if (order := self.admission.order_for(state)) is not WAIT:
                        self._start(worker, state, order)
                        return replace(order, likely_next=self._assignments.likely_next())
            self.lock.wait(WAIT_SECONDS)
            return WAIT

    def has_more(self, worker: str) -> bool:
        """Unless the session is stopped, a worker that is told so does get another cell."""
        with self.lock:
            return not self.stopping and self._assignments.promise(worker)

    def journal(self, name: str, launch: Launch) -> None:
        """The run's folder has changed."""
        with self.lock:
            active = self.active[name]
            if launch.result is None and active.phase == "preparing":
                active.phase, active.since = "working", time.monotonic()
                self.admission.providers.agent_started(self.states[name].cell)
            elif launch.result is not None:
                active.phase, active.usage = "scoring", launch.result.usage
                self.admission.budget.follow(launch.id, launch.result.usage.cost_usd)
            if not launch.archived:  # by then `finish` is near
                self.recorder.update(self._context.folder(launch.id))

    def progress(self, name: str, usage: Usage, seconds: float) -> Stop | None:
        with self.lock:
            active, budget = self.active[name], self.admission.budget
            active.usage = usage
            budget.follow(active.order.run_id, usage.cost_usd)
            if reason := self.stopping or (budget.stops_runs and budget.refusal()):
                return Stop(ending=Ending.INTERRUPTED, detail=reason)
            return self._queue.stop_for(self.states[name], usage, seconds)

    def finish(self, name: str, problem: str = "") -> Outcome | None:
        """Store the run. None means that the cell goes round again.

        `problem` is why the worker could not write the run's folder.
        """
        with self.lock:
            state, ended = self.states[name], self._finish(name)
            folder = self._context.folder(ended.order.run_id)
            run = self.recorder.record(state, folder, ended)
            if run and not run.archived and run.ending == Ending.FINISHED:
                full = disk_problem(self._context, ROOM_WHEN_FULL)
                self.recorder.problem = self.recorder.problem or full
            if run is None or problem:
                self.recorder.problem = self.recorder.problem or problem
                state.outcome = outcome_without_run(state, "error", self.recorder.problem)
                return state.outcome
            if run.status == "error" and state.cell.judge and (refusal := judge_refusal(folder)):
                self.admission.judge_refusal = refusal
            state.step = "launch"
            attempt = None if self.stopping else folder.launch().result
            self._settle(state, self.admission.next_step(state, attempt) if attempt else "")
            return state.outcome

    def abandon(self, name: str, reason: str) -> Outcome:
        """The cell was skipped before its agent started."""
        with self.lock:
            self._finish(name)
            state = self.states[name]
            state.outcome = outcome_without_run(state, "skipped", reason)
            return state.outcome

    def interrupt(self, reason: str) -> None:
        self.stopping = self.stopping or reason

    def release(self, name: str) -> None:
        """Its worker is done with the cell, which stays open unless pytest has heard of it."""
        with self.lock:
            state = self.states.get(name)
            if state is None or state.order is None:
                return
            if name in self.active:
                self._recover(state)
            outcome = state.outcome if name in self.reported else None
            self._assignments.give_back(state, is_open=outcome is None)
            if outcome:
                self._queue.remove(state)
                self.done[outcome.status] += 1
            self.lock.notify_all()

    def worker_ended(self, worker: str) -> None:
        with self.lock:
            self._assignments.dismiss(worker)
            if state := self._assignments.held.get(worker):
                self.release(state.name)

    def _start(self, worker: str, state: CellState, order: Order) -> None:
        self._assignments.take(worker, state, order)
        if order.action == "report":
            return
        is_launch = order.action == "launch"
        self.active[state.name] = ActiveRun(
            order=order, phase="preparing" if is_launch else "scoring"
        )
        for active in self.active.values():
            active.concurrency = max(active.concurrency, len(self.active))
        if is_launch:
            self.admission.providers.enter(state.cell)

    def _finish(self, name: str) -> ActiveRun:
        ended = self.active.pop(name)
        if ended.order.action == "launch":
            self.admission.providers.leave(self.states[name].cell)
        return ended

    def _settle(self, state: CellState, next_step: str = "") -> None:
        next_step = next_step or self._queue.settle(state)
        self.stored.append(StoredRun(name=state.name, run=state.runs[-1], next_step=next_step))
        state.outcome = None if next_step else outcome_of(state)

    def _recover(self, state: CellState) -> None:
        """Its worker died. Finished work is scored by another; nothing is bought again."""
        ended = self._finish(state.name)
        folder = self._context.folder(ended.order.run_id)
        if not folder.record.exists():
            state.outcome = outcome_without_run(state, "error", "its worker died before the launch")
            return
        close_orphan(folder, state.cell, self._context, "its worker died")
        if (run := self.recorder.record(state, folder, ended)) is None:
            state.outcome = outcome_without_run(state, "error", self.recorder.problem or "")
        elif run.status == "unscored" and run.archived and ended.order.action == "launch":
            state.step = "score"
        else:
            self._settle(state)
