"""What a design cannot keep apart, in words."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations
from operator import itemgetter

import numpy as np

from pytest_retort.planning.design.optimal import Point, indicators, rank
from pytest_retort.reports.figures import listing, percent

LEAST_SHARE = 0.01
MOST_NAMED = 3


def confounding_lines(
    factors: Sequence[str], points: Sequence[Point], grid: Collection[Point]
) -> Iterator[str]:
    tangled = _tangled(factors, points)
    if tangled:
        yield (
            f"even the full grid confounds some levels of {listing(tangled)}, "
            "since they occur only together"
        )
    else:
        yield "every main effect can be estimated, if the factors do not interact"
    shares: dict[str, list[tuple[float, str]]] = defaultdict(list)
    unmet = []
    for pair in combinations(range(len(factors)), 2):
        name, levels = " × ".join(factors[each] for each in pair), itemgetter(*pair)
        if set(map(levels, points)) != set(map(levels, grid)):
            unmet.append(name)
        for place, factor in enumerate(factors):
            if place not in pair and (share := _mimicked(points, place, pair)) >= LEAST_SHARE:
                shares[factor].append((share, name))
    for factor, found in sorted(shares.items()):
        found.sort(key=lambda each: -each[0])
        named = (f"{pair} ({'fully' if share == 1 else percent(share)})" for share, pair in found)
        yield f"{factor} is confounded with {listing(named, MOST_NAMED)}"
    if unmet:
        yield f"some levels never meet in {listing(unmet)}: each is confounded with its own factors"
    elif not shares:
        yield "no main effect is confounded with an interaction of two factors"


def _tangled(factors: Sequence[str], points: Sequence[Point]) -> list[str]:
    """The factors that add fewer effects to the others than they have levels for."""
    whole, tangled = rank(points), []
    for place, factor in enumerate(factors):
        others = rank([point[:place] + point[place + 1 :] for point in points])
        if whole - others < len({point[place] for point in points}) - 1:
            tangled.append(factor)
    return tangled


def _mimicked(points: Sequence[Point], place: int, pair: tuple[int, int]) -> float:
    """The share of the evidence on one factor that an interaction of two others could explain."""
    own = indicators([(point[place],) for point in points])[:, 1:]
    parents = [(point[pair[0]], point[pair[1]]) for point in points]
    main = indicators(parents)
    beyond_main = float(((own - main @ np.linalg.lstsq(main, own, rcond=1e-9)[0]) ** 2).sum())
    if beyond_main < 1e-6:
        return 0
    members = defaultdict(list)
    for index, levels in enumerate(parents):
        members[levels].append(index)
    beyond_both = sum(float(own[each].var(axis=0).sum()) * len(each) for each in members.values())
    return round(1 - beyond_both / beyond_main, 6)
