"""An additive model of a log amount, so that a stack borrows from those that share its levels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

Levels = Mapping[str, str]
Effect = tuple[tuple[str, ...], tuple[str | None, ...]]  # a term's factors, and their levels

# How far the effects of each term are thought to spread, as a standard deviation of logs.
# An effect with little evidence is drawn towards none by this much (a ridge).
SPREADS: dict[tuple[str, ...], float] = {
    ("task",): 1.5,
    ("agent",): 0.7,
    ("model",): 0.7,
    ("effort",): 0.5,
    ("language",): 0.25,
    ("prompt",): 0.15,
    ("tooling",): 0.15,
    ("task", "model"): 0.3,
    ("model", "effort"): 0.3,
}
OTHER_SPREAD = 0.5  # of a user's own factor
STACK_VARIANCE = 0.3**2  # what the terms leave unexplained of one stack
SWEEPS = 25


class LogModel:
    """Fitted by backfitting, whose time is linear in the stacks and needs no matrices."""

    def __init__(self, stacks: Sequence[tuple[Levels, float]]) -> None:
        further = {factor for levels, _ in stacks for factor in levels if (factor,) not in SPREADS}
        self._spreads = SPREADS | {(factor,): OTHER_SPREAD for factor in sorted(further)}
        self._middle = sum(value for _, value in stacks) / len(stacks)
        self._members: dict[Effect, list[int]] = defaultdict(list)
        for term in self._spreads:
            for index, (levels, _) in enumerate(stacks):
                self._members[term, tuple(map(levels.get, term))].append(index)
        self._effects = dict.fromkeys(self._members, 0.0)
        left = [value - self._middle for _, value in stacks]
        for _ in range(SWEEPS):
            for effect, members in self._members.items():
                ridge = STACK_VARIANCE / self._spreads[effect[0]] ** 2
                pull = sum([left[index] for index in members]) - ridge * self._effects[effect]
                step = pull / (len(members) + ridge)
                self._effects[effect] += step
                for index in members:
                    left[index] -= step

    def has_seen(self, factor: str, level: str | None) -> bool:
        return ((factor,), (level,)) in self._effects

    def predict(self, levels: Levels) -> float:
        return self._middle + sum(self._effects.get(each, 0) for each in self._effects_of(levels))

    def doubts(self, levels: Levels) -> dict[Effect, float]:
        """The variance of each effect that the prediction rests on."""
        doubts = {}
        for effect in self._effects_of(levels):
            evidence = len(self._members.get(effect, ())) / STACK_VARIANCE
            doubts[effect] = 1 / (evidence + 1 / self._spreads[effect[0]] ** 2)
        return doubts

    def _effects_of(self, levels: Levels) -> Iterator[Effect]:
        return ((term, tuple(map(levels.get, term))) for term in self._spreads)
