"""Test ids, as in `tests/test_a.py::TestB::test_c[parameter]`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate

CACHED = 2**14  # every name of a task is compared with every test


def bare(test_id: str) -> str:
    """Without its parameters."""
    if not test_id.endswith("]"):
        return test_id
    file, separator, names = test_id.partition("::")
    return file + separator + names.partition("[")[0]


def file_of(test_id: str) -> str:
    return test_id.partition("::")[0]


def names(pattern: str, test_id: str) -> bool:
    """Whether a task's `pattern` means this test: by its id, folder, file, class or name."""
    pattern = pattern.removeprefix("./").removeprefix("hidden-tests/")
    if test_id == pattern or test_id.startswith((f"{pattern}::", f"{pattern}[")):
        return True
    if pattern.endswith("/"):
        return test_id.startswith(pattern)
    if "." in pattern and f"/{file_of(test_id)}".endswith(f"/{pattern}"):
        return True
    return _plain(pattern) in _spellings(test_id)


@lru_cache(maxsize=CACHED)
def _plain(text: str) -> str:
    """pytest, unittest, Go and JUnit each part an id in their own way."""
    return re.sub(r"::|[.#]", "/", text)


@lru_cache(maxsize=CACHED)
def _spellings(test_id: str) -> frozenset[str]:
    """Each run of an id's parts that holds a name. A bare `test_add` never means test_add.py."""
    file, *titles = bare(test_id).split("::")
    parameter = test_id.removeprefix(bare(test_id))
    path = _plain(file).split("/")
    places = [path, path[:-1]]
    endings = [parameter]
    if file.endswith(".go"):
        places.append(path[:-2])  # its package
        subtests = parameter[1:-1].split("/") if parameter else []
        endings += accumulate(f"/{subtest}" for subtest in subtests)
    found = set()
    for place in places:
        parts = [*place, *titles]
        for end in range(len(place) + 1, len(parts) + 1):
            runs = ["/".join(parts[start:end]) for start in range(end)]
            found.update(runs)
            if end == len(parts):
                found.update(run + ending for run in runs for ending in endings)
    return frozenset(map(_plain, found))


def any_names(patterns: Iterable[str], test_id: str) -> bool:
    return any(names(pattern, test_id) for pattern in patterns)


def is_named_in(text: str, test_id: str) -> bool:
    """For a language that cannot list a file's tests."""
    name = re.split(r"::| > ", bare(test_id))[-1].removesuffix("()")
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))
