"""The agenda of a raced session: it lets out only the cells that their heat wants."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pytest_retort.reports.figures import stack_label
from pytest_retort.running.forecast.cells import Forecast
from pytest_retort.running.orders import Entry
from pytest_retort.running.outcome import outcome_of, outcome_without_run
from pytest_retort.running.race.goal import Goal
from pytest_retort.running.race.heat import Contender, Heat, Trial
from pytest_retort.running.race.wording import cap_reason, ruling
from pytest_retort.values.attempt import Ending, Stop, Usage
from pytest_retort.values.verdict import VERDICTS


class Group:
    """The cells of one task and language, and their heat."""

    def __init__(self, entries: Sequence[Entry], goal: Goal, forecast: Forecast) -> None:
        self.entries = entries
        self.ruled_out: set[Entry] = set()
        self.open = dict.fromkeys(entries)
        self._goal, self._forecast = goal, forecast
        self._has_begun = False
        self._stopped_at: dict[Entry, float] = {}
        stacks: dict[tuple[tuple[str, str], ...], list[Entry]] = defaultdict(list)
        for entry in entries:
            levels = entry.cell.factors.items()
            stacks[tuple(pair for pair in levels if pair[0] != "language")].append(entry)
        self.stacks = {Contender(stack_label(dict(levels))): stacks[levels] for levels in stacks}
        self._contender_of = {e: each for each, stack in self.stacks.items() for e in stack}
        self.heat = Heat(list(self.stacks), goal.multiple)
        earlier = [entry for entry in entries if entry.step == "report" or _is_capped(entry)]
        for entry in sorted(earlier, key=lambda entry: entry.runs[-1].finished_at or ""):
            self.record(entry)

    def __iter__(self) -> Iterator[Entry]:
        if not self._has_begun:
            self._begin()
        yield from [entry for entry in self.open if entry.outcome or _is_under_way(entry)]
        waiting = self._take_stock()
        ready = self.heat.ready()
        yield from (waiting[run] for run in ready)
        if not ready and not any(contender.running for contender in self.stacks):
            for (contender, _), entry in waiting.items():
                self._rule_out(entry, contender)
            yield from waiting.values()

    def record(self, entry: Entry) -> None:
        """A cell's amount is that of all its tries, but not of launches that broke."""
        last = entry.runs[-1]
        if last.status == "capped":
            # What it had spent when it was stopped may be more than its row could keep.
            spent = self._earlier_tries(entry) + (self._goal.amount(last) or 0)
            amount: float | None = max(spent, self._stopped_at.pop(entry, 0))
        elif last.status in VERDICTS:
            tries = [self._goal.amount(run) for run in entry.runs if run.status in VERDICTS]
            amount = None if None in tries else self._earlier_tries(entry)
        else:
            return
        trial = Trial(last.status, amount)
        self.heat.record(self._contender_of[entry], entry.cell.replicate, trial)

    def stop_for(self, entry: Entry, spent: float) -> Stop | None:
        spent += self._earlier_tries(entry)
        if not self.heat.must_stop(spent):
            return None
        self._stopped_at[entry] = spent
        return Stop(ending=Ending.CAPPED, detail=cap_reason(self.heat, self._goal))

    def _begin(self) -> None:
        """Guessed only now, so that the groups before this one count as history."""
        self._has_begun = True
        self._forecast.refit()
        cells = [stack[0].cell for stack in self.stacks.values()]
        guesses = self._goal.guesses(cells, self._forecast)
        for contender, cell, guess in zip(self.stacks, cells, guesses, strict=True):
            contender.guess, contender.is_paid = guess, self._goal.is_paid(cell)

    def _take_stock(self) -> dict[tuple[Contender, int], Entry]:
        """Tell the heat what runs and what waits, and return the latter."""
        waiting: dict[tuple[Contender, int], Entry] = {}
        for contender, stack in self.stacks.items():
            unsettled = [entry for entry in stack if entry.outcome is None]
            idle = [entry for entry in unsettled if not _is_under_way(entry)]
            contender.running = len(unsettled) - len(idle)
            contender.waiting = [entry.cell.replicate for entry in idle]
            waiting |= {(contender, entry.cell.replicate): entry for entry in idle}
        return waiting

    def _rule_out(self, entry: Entry, contender: Contender) -> None:
        self.ruled_out.add(entry)
        if _is_capped(entry):
            entry.outcome = outcome_of(entry)
        else:
            reason = f"ruled out by the race: {ruling(self.heat, contender, self._goal)}"
            entry.outcome = outcome_without_run(entry, "skipped", reason)

    def _earlier_tries(self, entry: Entry) -> float:
        return sum(self._goal.amount(run) or 0 for run in entry.runs if run.status in VERDICTS)


class Race:
    def __init__(self, entries: Sequence[Entry], goal: Goal, forecast: Forecast) -> None:
        self.goal = goal
        self.full_grid_usd = forecast.total_usd([entry.cell for entry in entries])
        grouped: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        for entry in entries:
            grouped[entry.cell.task.name, entry.cell.language].append(entry)
        self.groups = {key: Group(group, goal, forecast) for key, group in grouped.items()}
        self._group_of = {entry: group for group in self.groups.values() for entry in group.open}

    def __iter__(self) -> Iterator[Entry]:
        for group in self.groups.values():
            if group.open:
                yield from group

    def __len__(self) -> int:
        return len(self._group_of)

    def remove(self, entry: Entry) -> None:
        del self._group_of.pop(entry).open[entry]

    def stop_for(self, entry: Entry, usage: Usage, seconds: float) -> Stop | None:
        spent = seconds if self.goal.name == "time" else usage.cost_usd or 0
        return self._group_of[entry].stop_for(entry, spent)

    def settle(self, entry: Entry) -> str:
        self._group_of[entry].record(entry)
        return "it comes back if the cap rises" if _is_capped(entry) else ""


def _is_capped(entry: Entry) -> bool:
    return bool(entry.runs) and entry.runs[-1].status == "capped"


def _is_under_way(entry: Entry) -> bool:
    """A worker has it, or it is between a launch and its retry, second try, score or report."""
    if entry.step != "launch" or (entry.order and entry.order.action == "launch"):
        return True
    if not entry.runs or _is_capped(entry):
        return False
    return entry.is_fresh or entry.runs[-1].status in VERDICTS
