"""The one writer of the store, and the one decider of all that spans cells.

A cell goes round: `assign`, the worker's `ask`, `journal`, `progress` and `finish`, then
`release`. It stays on the queue until it has an outcome, so a retry, a second try and a wait are
all the same thing: another round. Any thread may call.
"""

from __future__ import annotations

import threading
import time
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pytest_retort.errors import RetortError
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.recovery import close_orphan
from pytest_retort.planning.forecast.cells import Forecast
from pytest_retort.scheduling.budget import Budget
from pytest_retort.scheduling.outcome import outcome_of, outcome_without_run
from pytest_retort.scheduling.progress import Progress, RunningCell
from pytest_retort.scheduling.providers import Providers, clock_time
from pytest_retort.scheduling.queue import CellQueue
from pytest_retort.scheduling.state import CellState, Order, Outcome
from pytest_retort.store.database import Store
from pytest_retort.store.folder import RunFolder, new_run_id
from pytest_retort.values.attempt import Ending, Stop, Usage
from pytest_retort.values.run import Launch, Run
from pytest_retort.values.verdict import VERDICTS

WAIT = Order(action="wait")


@dataclass(kw_only=True)
class Flight:
    """A launch or a scoring that a worker has in hand."""

    order: Order
    phase: str
    since: float = field(default_factory=time.monotonic)
    usage: Usage = field(default_factory=Usage)
    concurrency: int = 1


@dataclass(frozen=True, kw_only=True)
class Event:
    """Something that the user is told of: a stored run, and why its cell goes on if it does."""

    name: str
    run: Run
    sequel: str = ""


class Coordinator:
    def __init__(
        self,
        states: Sequence[CellState],
        *,
        context: RunContext,
        store: Store,
        budget: Budget,
        providers: Providers,
        forecast: Forecast,
        queue: CellQueue,
        attempts: int,
        workers: int,
    ) -> None:
        self.states = {state.name: state for state in states}
        self.budget = budget
        self.events: deque[Event] = deque()
        self.runs: dict[str, Run] = {}  # launched by this session
        self.stopping: str | None = None  # set from signal handlers, so never under the lock
        self.cut_short: set[str] = set()  # why cells that were wanted did not run
        self._context, self._store, self._providers = context, store, providers
        self._forecast, self._attempts, self._workers = forecast, attempts, workers
        self._agenda = queue
        self._flights: dict[str, Flight] = {}
        self._done: Counter[str] = Counter()
        self._store_trouble: str | None = None
        self._lock = threading.RLock()

    @property
    def has_work(self) -> bool:
        return bool(self._agenda) and not self.stopping

    def assign(self) -> str | None:
        """The cell that a free worker should take: the best that can go, else one to wait on."""
        with self._lock:
            if self.stopping:
                return None
            chosen, order = None, WAIT
            for state in self._agenda:
                if state.order is None:
                    order = self._order_for(state)
                    chosen = chosen or state
                    if order is not WAIT:
                        chosen = state
                        break
            if chosen is None:
                return None
            chosen.order = order
            if order.action in ("launch", "score"):
                self._take_off(chosen, order)
            return chosen.name

    def ask(self, name: str) -> Order:
        return self.states[name].order or WAIT

    def journal(self, name: str, launch: Launch) -> None:
        """The run's folder has changed."""
        with self._lock:
            flight = self._flights[name]
            if launch.result is None and flight.phase == "preparing":
                flight.phase, flight.since = "working", time.monotonic()
                self._providers.agent_started(self.states[name].cell)
            elif launch.result is not None:
                flight.phase, flight.usage = "scoring", launch.result.usage
                self.budget.follow(launch.id, launch.result.usage.cost_usd)
            if not launch.archived:  # by then `finish` is near
                self._ingest(self._context.folder(launch.id))

    def progress(self, name: str, usage: Usage, seconds: float) -> Stop | None:
        with self._lock:
            flight = self._flights[name]
            flight.usage = usage
            self.budget.follow(flight.order.run_id, usage.cost_usd)
            reason = self.stopping or (self.budget.stops_runs and self.budget.refusal())
            if reason:
                return Stop(ending=Ending.INTERRUPTED, detail=reason)
            return self._agenda.stop_for(self.states[name], usage, seconds)

    def finish(self, name: str, problem: str = "") -> Outcome | None:
        """Store the run. None means that the cell goes round again.

        `problem` is why the worker could not write the run's folder.
        """
        with self._lock:
            state, flight = self.states[name], self._land(name)
            folder = self._context.folder(flight.order.run_id)
            run = self._ingest(folder, flight)
            if run is None or problem:
                self._store_trouble = self._store_trouble or problem
                state.outcome = outcome_without_run(state, "error", self._store_trouble)
                return state.outcome
            self._remember(state, run)
            sequel = self._plan_sequel(state, folder.launch()) or self._agenda.settle(state)
            self.events.append(Event(name=name, run=run, sequel=sequel))
            if not sequel:
                state.outcome = outcome_of(state)
            return state.outcome

    def abandon(self, name: str, reason: str) -> Outcome:
        """The cell was skipped before its agent started."""
        with self._lock:
            self._land(name)
            state = self.states[name]
            state.outcome = outcome_without_run(state, "skipped", reason)
            return state.outcome

    def interrupt(self, reason: str) -> None:
        self.stopping = self.stopping or reason

    def release(self, name: str, *, reported: bool) -> None:
        """The worker is done with the cell, or has died."""
        with self._lock:
            state = self.states[name]
            if name in self._flights:
                self._close_lost(state)
            state.order = None
            if reported and state.outcome:
                self._agenda.remove(state)
                self._done[state.outcome.status] += 1

    def snapshot(self) -> Progress:
        with self._lock:
            return Progress(
                session=self._context.session,
                experiment=next(iter(self.states.values())).cell.experiment,
                total=len(self.states),
                done=dict(self._done),
                running=tuple(_running_cell(name, each) for name, each in self._flights.items()),
                spent_usd=self.budget.spent_usd,
                budget_usd=self.budget.limit_usd,
                unknown_costs=sum(map(has_unknown_cost, self.runs.values())),
                seconds_left=self._seconds_left(),
            )

    def _order_for(self, state: CellState) -> Order:
        cell = state.cell
        if state.outcome is None and state.step == "report":
            state.outcome = outcome_of(state)
        if state.outcome is None and (reason := self._refusal(state)):
            self.cut_short.add(reason)
            has_news = state.is_fresh or (state.runs and state.runs[-1].status in VERDICTS)
            skipped = outcome_without_run(state, "skipped", f"not started: {reason}")
            state.outcome = outcome_of(state) if has_news else skipped
        if state.outcome:
            return Order(action="report", outcome=state.outcome)
        if state.step == "score":
            return Order(action="score", run_id=state.runs[-1].id)
        if state.not_before > time.time() or self._providers.must_wait(cell, time.time()):
            return WAIT
        first_try = state.first_try if state.owes_second_try(self._attempts) else None
        return Order(
            action="launch",
            run_id=new_run_id(),
            launch=state.launches + 1,
            attempt=2 if first_try else 1,
            earlier=state.runs[-1] if state.runs else None,
            first_try=first_try.id if first_try else None,
            prepare=self._providers.must_load(cell),
        )

    def _refusal(self, state: CellState) -> str | None:
        if state.step == "score":
            return self.budget.refusal() if state.cell.judge else None
        return self._store_trouble or self.budget.refusal() or self._providers.refusal(state.cell)

    def _take_off(self, state: CellState, order: Order) -> None:
        is_launch = order.action == "launch"
        self._flights[state.name] = Flight(
            order=order, phase="preparing" if is_launch else "scoring"
        )
        for flight in self._flights.values():
            flight.concurrency = max(flight.concurrency, len(self._flights))
        if is_launch:
            self._providers.enter(state.cell)

    def _land(self, name: str) -> Flight:
        flight = self._flights.pop(name)
        if flight.order.action == "launch":
            self._providers.leave(self.states[name].cell)
        return flight

    def _ingest(self, folder: RunFolder, landed: Flight | None = None) -> Run | None:
        """Once a run cannot be stored, no more are bought."""
        try:
            if landed and landed.order.action == "launch":
                folder.write_launch(replace(folder.launch(), concurrency=landed.concurrency))
            return self._store.ingest(folder)
        except RetortError as error:
            self._store_trouble = f"results cannot be stored: {error}"
            return None

    def _remember(self, state: CellState, run: Run) -> None:
        state.runs = [*(each for each in state.runs if each.id != run.id), run]
        state.launches, state.is_fresh = max(state.launches, run.launch), True
        if run.session == self._context.session:
            self.runs[run.id] = run
        self.budget.settle(run)
        self._forecast.observe(run)

    def _plan_sequel(self, state: CellState, launch: Launch) -> str:
        """Say what the cell does next, if anything."""
        state.step = "launch"
        if self.stopping or launch.result is None:
            return ""
        if state.runs[-1].status == "failed" and state.owes_second_try(self._attempts):
            state.retry_count = 0
            return "it gets a second try"
        moment = time.time()
        retry_at = self._providers.retry_time(state.cell, launch.result, state.retry_count, moment)
        if retry_at is None:
            return ""
        state.not_before = retry_at
        if launch.result.ending == Ending.QUOTA and self._providers.is_paused(state.cell, moment):
            return f"{state.cell.agent} is paused until {clock_time(retry_at)}"
        state.retry_count += 1
        return f"retrying in {retry_at - moment:.0f} s"

    def _close_lost(self, state: CellState) -> None:
        """Its worker died. Finished work is scored by another; nothing is bought again."""
        flight = self._land(state.name)
        folder = self._context.folder(flight.order.run_id)
        if not folder.record.exists():
            state.outcome = outcome_without_run(state, "error", "its worker died before the launch")
            return
        close_orphan(folder, state.cell, self._context, "its worker died")
        if (run := self._ingest(folder, flight)) is None:
            state.outcome = outcome_without_run(state, "error", self._store_trouble or "")
            return
        self._remember(state, run)
        if run.status == "unscored" and run.archived and flight.order.action == "launch":
            state.step = "score"
        else:
            sequel = self._agenda.settle(state)
            self.events.append(Event(name=state.name, run=run, sequel=sequel))
            state.outcome = None if sequel else outcome_of(state)

    def _seconds_left(self) -> float | None:
        """Cells with no history are taken to be like this session's finished ones."""
        finished = [run.duration_seconds for run in self.runs.values() if run.duration_seconds]
        usual = sum(finished) / len(finished) if finished else None
        left = []
        for state in self.states.values():
            if state.outcome is None and state.step == "launch":
                if (seconds := self._forecast.seconds(state.cell) or usual) is None:
                    return None
                flight = self._flights.get(state.name)
                left.append(max(seconds - (time.monotonic() - flight.since if flight else 0), 0))
        return max([sum(left) / self._workers, *left])


def has_unknown_cost(run: Run) -> bool:
    """A run that broke before its agent started has no cost to know."""
    return run.cost_usd is None and (run.duration_seconds is not None or run.usage_partial)


def _running_cell(name: str, flight: Flight) -> RunningCell:
    return RunningCell(
        name=name,
        run_id=flight.order.run_id,
        phase=flight.phase,
        seconds=time.monotonic() - flight.since,
        cost_usd=flight.usage.cost_usd,
        turns=flight.usage.turns,
    )
