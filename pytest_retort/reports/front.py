"""The Pareto front of time and cost."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def pareto_front(points: Iterable[tuple[float, float, T]]) -> list[T]:
    """Of (seconds, dollars, thing): the things that no other beats in both, fastest first."""
    front, lowest = [], float("inf")
    for _, cost, thing in sorted(points, key=lambda point: point[:2]):
        if cost < lowest:
            front.append(thing)
            lowest = cost
    return front
