"""A matrix's `design`: a subset of the stacks from which all main effects can be estimated."""

import pytest_retort.stats  # noqa: F401 (it keeps numpy to one thread, if it comes first)
