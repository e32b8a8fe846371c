"""The rules of a race among the stacks of one task and language.

This is racing with adaptive capping. No ruling is final: each is worked out anew from the results
so far, so a stack that a lucky run put out is back as soon as that luck is corrected.
An amount is dollars or seconds, whichever is raced.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from pytest_retort.stats.intervals import wilson

Z = 1.645  # one-sided, 95%
USUAL_NOISE = 0.25  # between the log amounts of replicates, until the race has measured its own
USUAL_NOISE_WEIGHT = 4  # as degrees of freedom
UNRELIABLE_CHANCE = 1 / 8  # of so few passes, for a stack that passes every second time
LEAST_RISE = 1.1  # of the cap, for a capped run to be worth buying again
LIKE_THE_CHEAPEST = 1.5  # with no cap, stacks start together if guessed to be within this
MOST_UNMEASURED = 2


class Out(Enum):
    """Why a stack gets no more replicates."""

    CAPPED = auto()
    UNRELIABLE = auto()
    UNMEASURED = auto()
    BEATEN = auto()


@dataclass(frozen=True)
class Trial:
    status: str  # passed, failed or capped
    amount: float | None  # a lower bound if it was capped


@dataclass(eq=False)
class Contender:
    label: str
    guess: float = 1  # its amount per pass before any run; only ratios matter
    is_paid: bool = False  # known, before any run, to take more than nothing
    waiting: list[int] = field(default_factory=list)  # replicates that could be launched
    running: int = 0
    trials: dict[int, Trial] = field(default_factory=dict)  # by replicate

    def count(self, status: str) -> int:
        return sum(trial.status == status for trial in self.trials.values())

    @property
    def amounts(self) -> list[float]:
        return [trial.amount for trial in self.trials.values() if trial.amount is not None]

    @property
    def mean(self) -> float:
        amounts = self.amounts
        return sum(amounts) / len(amounts) if amounts else math.inf

    @property
    def pass_rate(self) -> float:
        """A capped run is no failure. It counts as a pass, which keeps `per_pass` a lower bound."""
        return 1 - self.count("failed") / len(self.trials) if self.trials else 1

    @property
    def per_pass(self) -> float:
        return self.mean / self.pass_rate if self.pass_rate else math.inf

    @property
    def is_unreliable(self) -> bool:
        passes = self.count("passed")
        runs = passes + self.count("failed")
        if 2 * passes >= runs:
            return False
        ways = sum(math.comb(runs, fewer) for fewer in range(passes + 1))
        return ways / (1 << runs) <= UNRELIABLE_CHANCE


class Standings:
    def __init__(self, contenders: Sequence[Contender], multiple: float) -> None:
        self.contenders = contenders
        self.leader: Contender | None = None
        self.cap: float | None = None
        self._multiple = multiple
        self._noise = USUAL_NOISE
        # For each capped run: the stack that set its cap, and that stack's failures until then.
        self._capped_by: dict[tuple[Contender, int], tuple[Contender, int]] = {}

    def record(self, contender: Contender, replicate: int, trial: Trial) -> None:
        if trial.status == "capped" and self.leader:
            self._capped_by[contender, replicate] = self.leader, self.leader.count("failed")
        contender.trials[replicate] = trial
        ranked = [each for each in self.contenders if each.count("passed") and each.amounts]
        self.leader = leader = min(ranked, key=_rank, default=None)
        self.cap = self._multiple * leader.per_pass if leader and not leader.is_unreliable else None
        self._noise = _pooled_noise(self.contenders)

    def must_stop(self, spent: float) -> bool:
        return self.cap is not None and spent > 0 and round(spent - self.cap, 9) >= 0

    def ready(self) -> list[tuple[Contender, int]]:
        """The runs that may start now, best first. With none, and none running, it is decided."""
        runs = sorted(self._first_launches(), key=lambda run: self._urgency(run[0]))
        leader = self.leader
        # A capped run waits for the leader's last result, so that it is bought again only once.
        if leader is None or not (leader.running or any(each is leader for each, _ in runs)):
            runs += sorted(self._comebacks(), key=lambda run: run[0].guess)
        if self.cap is not None or not runs:
            return runs
        started = [runs[0][0], *(each for each in self.contenders if each.running)]
        most = LIKE_THE_CHEAPEST * min(each.guess for each in started)
        return [run for run in runs if run[0].guess <= most]

    def why_out(self, contender: Contender) -> Out | None:
        if contender.count("capped"):
            return Out.CAPPED
        if contender.is_unreliable:
            return Out.UNRELIABLE
        if not contender.amounts and len(contender.trials) >= MOST_UNMEASURED:
            return Out.UNMEASURED
        return Out.BEATEN if self.is_beaten(contender) else None

    def is_beaten(self, contender: Contender) -> bool:
        """Even at its most hopeful amount and pass rate, it takes more per pass than the leader."""
        leader = self.leader
        if leader is None or self.cap is None or contender is leader:
            return False
        if not (amounts := contender.amounts):
            return leader.per_pass == 0 and contender.is_paid
        error = self._noise * math.sqrt(1 / len(amounts) + 1 / len(leader.amounts))
        best_rate = float(wilson(contender.pass_rate, len(contender.trials))[1])
        return contender.mean / best_rate > leader.per_pass * math.exp(Z * error)

    def _first_launches(self) -> Iterator[tuple[Contender, int]]:
        """One run of a stack at a time, since each may put it out. The leader needs all of its."""
        for contender in self.contenders:
            fresh = [each for each in contender.waiting if each not in contender.trials]
            is_free = contender is self.leader or not contender.running
            if fresh and is_free and self.why_out(contender) is None:
                yield contender, fresh[0]

    def _comebacks(self) -> Iterator[tuple[Contender, int]]:
        for contender in self.contenders:
            capped = [each for each in contender.waiting if each in contender.trials]
            back = [each for each in capped if self._comes_back(contender, each)]
            if back and not contender.running and not contender.is_unreliable:
                yield contender, back[0]

    def _comes_back(self, contender: Contender, replicate: int) -> bool:
        if self.cap is None:
            return True
        if self.cap <= LEAST_RISE * (contender.trials[replicate].amount or 0):
            return False
        setter, failures = self._capped_by.get((contender, replicate), (None, 0))
        has_failed_since = setter is not None and setter.count("failed") > failures
        return has_failed_since or not self.is_beaten(contender)

    def _urgency(self, contender: Contender) -> tuple[int, float, float]:
        return len(contender.trials) + contender.running, contender.per_pass, contender.guess


def _rank(contender: Contender) -> tuple[bool, float, float, int]:
    """The last two part stacks that cost nothing."""
    passes = contender.count("passed")
    return contender.is_unreliable, contender.per_pass, -contender.pass_rate, -passes


def _pooled_noise(contenders: Sequence[Contender]) -> float:
    scatter, freedom = USUAL_NOISE_WEIGHT * USUAL_NOISE**2, USUAL_NOISE_WEIGHT
    for contender in contenders:
        finished = (trial for trial in contender.trials.values() if trial.status != "capped")
        if logs := [math.log(trial.amount) for trial in finished if trial.amount]:
            middle = sum(logs) / len(logs)
            scatter += sum((value - middle) ** 2 for value in logs)
            freedom += len(logs) - 1
    return math.sqrt(scatter / freedom)
