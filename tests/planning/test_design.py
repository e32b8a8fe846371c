import itertools
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.support.racing import make_cell
from pytest_retort.errors import BadInput
from pytest_retort.matrix.value import Fraction, Matrix
from pytest_retort.planning.design.choice import choose_design
from pytest_retort.planning.design.confounding import confounding_lines
from pytest_retort.planning.design.optimal import choose


def grid(*sizes):
    return list(itertools.product(*([str(level) for level in range(size)] for size in sizes)))


def effects(points, whole):
    """The rank of the main effects, worked out apart from the product."""
    columns = sorted({pair for point in whole for pair in enumerate(point)})
    rows = [[1, *(point[place] == level for place, level in columns)] for point in points]
    return np.linalg.matrix_rank(np.array(rows, dtype=float))


def design(folder, size, *sizes, resume=False):
    cells = [make_cell(**dict(zip("abcd", point, strict=False))) for point in grid(*sizes)]
    matrix = Matrix(name="m", path=Path("m.yaml"), cells=tuple(cells))
    return choose_design(matrix, size, folder, resume=resume)


@pytest.mark.parametrize(
    ("sizes", "runs"), [((13, 4, 5, 3), 78), ((4, 3, 2), 12), ((11, 10, 10), 50)]
)
def test_levels_are_used_evenly(sizes, runs):
    chosen = choose(grid(*sizes), runs)
    assert len(chosen) == runs and effects(chosen, grid(*sizes)) == 1 + sum(sizes) - len(sizes)
    for levels in zip(*chosen, strict=True):
        assert max(Counter(levels).values()) - min(Counter(levels).values()) <= 1


@pytest.mark.parametrize(("sizes", "runs"), [((2, 2, 2, 2), 8), ((3, 3, 3), 9)])
def test_an_orthogonal_array_is_found(sizes, runs):
    for one, other in itertools.combinations(zip(*choose(grid(*sizes), runs), strict=True), 2):
        assert len(set(Counter(zip(one, other, strict=True)).values())) == 1


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(st.sets(st.sampled_from(grid(4, 3, 3)), min_size=1))
def test_whatever_is_excluded_the_fewest_stacks_estimate_all_that_the_rest_can(allowed):
    chosen = choose(sorted(allowed), 0)
    assert chosen <= allowed and len(chosen) == effects(chosen, allowed) == effects(
        allowed, allowed
    )
    assert chosen == choose(sorted(allowed, reverse=True), 0)


def test_what_is_confounded_is_named():
    half = [point for point in grid(2, 2, 2) if point.count("1") % 2]
    assert "c is confounded with a × b (fully)" in confounding_lines("abc", half, grid(2, 2, 2))
    whole = grid(2, 3, 2)
    assert "no main effect is confounded" in list(confounding_lines("abc", whole, whole))[-1]
    assert "never meet in a × b:" in list(confounding_lines("ab", grid(3, 3)[1:], grid(3, 3)))[-1]
    tied = [point for point in grid(2, 2, 3) if point[0] == point[1]]
    assert "confounds some levels of a and b," in next(confounding_lines("abc", tied, tied))


def test_too_small_a_fraction_is_refused_with_the_smallest_that_can(tmp_path):
    with pytest.raises(BadInput, match=r"m\.yaml: .*\{runs: 8\}") as refusal:
        design(tmp_path, Fraction(fraction=0.1), 5, 3, 2)
    smallest = float(re.search(r"fraction: ([\d.]+)", str(refusal.value))[1])
    assert len(design(tmp_path, Fraction(fraction=smallest), 5, 3, 2).names) == 8
    assert len(design(tmp_path, Fraction(runs=99), 5, 3, 2).names) == 30


@pytest.mark.parametrize("size", [Fraction(fraction=0.5), Fraction(runs=6)])
def test_a_resume_keeps_the_design_and_adds_one_stack_for_a_new_level(tmp_path, size):
    first = design(tmp_path, size, 3, 3, 2)
    first.keep()
    assert design(tmp_path, size, 3, 3, 2, resume=True).names == first.names
    grown = design(tmp_path, size, 4, 3, 2, resume=True)
    (added,) = set(grown.names) ^ set(first.names)
    assert "a=3" in added and "1 added" in grown.notes[0]
    grown.keep()
    assert design(tmp_path, size, 4, 3, 2, resume=True).names == grown.names
