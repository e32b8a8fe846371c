"""Least squares on categorical factors, which knows what the data cannot estimate."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

Term = tuple[str, ...]  # one factor, or an interaction of several
Vector = NDArray[np.float64]
TOLERANCE = 1e-8


class Data:
    """Runs folded into one row for each set of levels, so that a fit's time ignores replicates."""

    def __init__(self, observations: Iterable[tuple[Mapping[str, str], float]]) -> None:
        groups = defaultdict(list)
        for levels, value in observations:
            groups[tuple(levels.items())].append(value)
        self.cells = [dict(levels) for levels in groups]
        self.counts = np.array([len(values) for values in groups.values()], dtype=float)
        self.means = np.array([np.mean(values) for values in groups.values()])
        self.scatter = float(sum(np.var(values) * len(values) for values in groups.values()))
        self.n = int(self.counts.sum())

    def runs_by_level(self, factor: str) -> dict[str, int]:
        runs: dict[str, int] = defaultdict(int)
        for cell, amount in zip(self.cells, self.counts, strict=True):
            runs[cell[factor]] += int(amount)
        return runs


@dataclass(frozen=True)
class Combination:
    value: float
    error: float | None  # None when no run is left over to measure the noise


class Fit:
    def __init__(self, data: Data, terms: Sequence[Term]) -> None:
        self._terms = terms
        keys = (key for cell in data.cells for key in self._keys(cell))
        self._columns = {key: index for index, key in enumerate(dict.fromkeys(keys))}
        weights = np.sqrt(data.counts)
        design = np.array([self.row(cell) for cell in data.cells]) * weights[:, None]
        left, scales, right = np.linalg.svd(design, full_matrices=False)
        kept = scales > TOLERANCE * scales[0]
        self._basis, self._scales = right[kept], scales[kept]
        self._scores = left[:, kept].T @ (data.means * weights)
        missed = data.means * weights - left[:, kept] @ self._scores
        self.rank = int(kept.sum())
        self.freedom = data.n - self.rank
        self.residual = data.scatter + float(missed @ missed)
        has_noise = self.freedom > 0 and self.residual > TOLERANCE**2 * data.n
        self.variance = self.residual / self.freedom if has_noise else None

    def row(self, cell: Mapping[str, str]) -> Vector:
        """Raises KeyError for a level that no run has."""
        row = np.zeros(len(self._columns))
        row[[self._columns[key] for key in self._keys(cell)]] = 1
        return row

    def estimate(self, row: Vector) -> Combination | None:
        """None if the data cannot give this combination of levels."""
        inside = self._basis @ row
        if abs(inside @ inside - row @ row) > 1e-6:
            return None
        loadings = inside / self._scales
        error = float(np.sqrt(self.variance * loadings @ loadings)) if self.variance else None
        return Combination(float(loadings @ self._scores), error)

    def p_value_against(self, smaller: Fit) -> float | None:
        """The F test of the terms that `smaller` lacks."""
        added = self.rank - smaller.rank
        if not added or not self.variance:
            return None
        statistic = max(smaller.residual - self.residual, 0) / added / self.variance
        return float(fdtrc(added, self.freedom, statistic))

    def _keys(self, cell: Mapping[str, str]) -> list[tuple[Term, tuple[str, ...]]]:
        return [(term, tuple(cell[factor] for factor in term)) for term in ((), *self._terms)]
