"""How every benchmark measures and prints: a ratio from one run, beside its goal."""

from __future__ import annotations

import time
from collections.abc import Callable


def best_of(function: Callable[[], object], repeats: int = 3) -> float:
    """Seconds for the quickest call: noise only ever adds time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def show(name: str, ratio: float, goal: float, *, at_least: bool = False, note: str = "") -> None:
    met = ratio >= goal if at_least else ratio <= goal
    bound = f"{'at least' if at_least else 'at most'} {goal:g}"
    print(
        f"{name}: {ratio:.3g} ({bound}: {'met' if met else 'MISSED'}) {note}".rstrip(), flush=True
    )
