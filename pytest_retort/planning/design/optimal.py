"""Picks a balanced, D-optimal subset of a grid's stacks by Fedorov's exchange."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

Point = tuple[str, ...]  # one level of each factor
Rows = NDArray[np.float64]

RIDGE = 1e-4  # lets a design that lacks an effect be inverted, and makes filling it come first
BALANCE = 0.01  # what one more use of a level costs, against a gain in the log determinant
TIE = 1e-6  # closer scores are equal, so that rounding cannot make machines choose differently
POOL = 1000  # candidates looked at in one step
MOST_EXCHANGES = 2000
MOST_STARTS = 40  # a small design is easily trapped, and cheap to seek again
EFFORT = 4000  # divided by the square of its size, the starts that a design gets


def indicators(points: Sequence[Point]) -> Rows:
    """The model matrix: a column of ones, then one for each level of each factor."""
    columns = [np.ones((len(points), 1))]
    for levels in zip(*points, strict=True):
        names, codes = np.unique(levels, return_inverse=True)
        columns.append(np.eye(len(names))[codes])
    return np.hstack(columns)


def rank(points: Sequence[Point]) -> int:
    """How many effects these stacks can estimate, the mean included."""
    if not points:
        return 0
    rows = indicators(points)
    return int(np.linalg.matrix_rank(rows.T @ rows, hermitian=True))


def choose(grid: Collection[Point], size: int, kept: Collection[Point] = ()) -> set[Point]:
    """`size` stacks with all of `kept`, or more if the main effects need more."""
    size = max(size, len(kept) + rank(list(grid)) - rank(list(kept)))
    if size >= len(grid):
        return set(grid)
    best, highest = set(kept), -np.inf
    for start in range(min(MOST_STARTS, max(1, EFFORT // size**2))):
        chosen, merit = _seek(grid, size, kept, start)
        if merit > highest + TIE:
            best, highest = chosen, merit
    return best


def _seek(
    grid: Collection[Point], size: int, kept: Collection[Point], start: int
) -> tuple[set[Point], float]:
    """The first search starts from a greedy choice, and the others from a chance one."""
    # Shuffled by content, so that the order of levels in the file changes nothing.
    points = sorted(grid, key=lambda point: hashlib.sha256(f"{start}{point!a}".encode()).digest())
    search = _Search(indicators(points))
    for index, point in enumerate(points):
        if point in kept:
            search.add(index)
    others = [index for index, point in enumerate(points) if point not in kept]
    free = others[: size - len(kept)] if start else []
    for index in free:
        search.add(index)
    free += [search.add_best() for _ in range(size - len(kept) - len(free))]
    search.exchange(free)
    return {*kept, *(points[index] for index in free)}, search.merit()


class _Search:
    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._information = np.zeros((rows.shape[1], rows.shape[1]))
        self._ridge = RIDGE * np.eye(rows.shape[1])
        self._is_free = np.ones(len(rows), dtype=bool)
        self._steps = 0

    def add(self, index: int) -> None:
        self._information += np.outer(self._rows[index], self._rows[index])
        self._is_free[index] = False

    def add_best(self, holder: int | None = None) -> int:
        """The stack that adds most. `holder` keeps its place in a tie."""
        pool = self._pool()
        if holder is not None:
            pool = np.concatenate([[holder], pool])
        rows = self._rows[pool]
        leverages = ((rows @ np.linalg.inv(self._information + self._ridge)) * rows).sum(axis=1)
        scores = np.log1p(leverages) - BALANCE * (rows @ self._information.diagonal())
        best = int(pool[np.argmax(scores >= scores.max() - TIE)])
        self.add(best)
        return best

    def exchange(self, chosen: list[int]) -> None:
        """Swap each for the best other, until a whole round changes nothing."""
        unchanged = 0
        for step in range(MOST_EXCHANGES):
            if unchanged == len(chosen):
                return
            place = step % len(chosen)
            old = chosen[place]
            self._information -= np.outer(self._rows[old], self._rows[old])
            self._is_free[old] = True
            chosen[place] = self.add_best(holder=old)
            unchanged = unchanged + 1 if chosen[place] == old else 0

    def merit(self) -> float:
        uses = self._information.diagonal()
        determinant = np.linalg.slogdet(self._information + self._ridge).logabsdet
        return float(determinant - BALANCE * (uses @ uses) / 2)

    def _pool(self) -> NDArray[np.intp]:
        """A large grid is looked at in parts, once its first steps have placed every effect."""
        free = np.flatnonzero(self._is_free)
        self._steps += 1
        if len(free) <= POOL or self._steps <= len(self._ridge):
            return free
        return free[(self._steps * POOL + np.arange(POOL)) % len(free)]
