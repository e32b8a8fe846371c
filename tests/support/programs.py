"""Outside programs that tests need."""

import os
import shutil
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
TOOLS = PROJECT / ".tools"
SHARED_DATA = PROJECT.parent / "shared" / "data"


def missing(reason):
    """Skip, except in CI, which installs everything that tests use."""
    if os.environ.get("RETORT_REQUIRE_PROGRAMS"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            missing(f"{program} is not installed")


def outside_data(relative):
    """Published data that may lie beside the checkout. The suite passes without it."""
    path = SHARED_DATA / relative
    if not path.exists():
        pytest.skip(f"no outside data: {relative}")
    return path
