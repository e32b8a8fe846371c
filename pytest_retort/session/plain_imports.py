"""Keeps pytest from rewriting the asserts of our modules, as it does for any plugin's package.

That would compile hundreds of files at each start wherever it cannot keep the result.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        # The conformance suites in `testing` are tests, and want it.
        is_ours = name.startswith("pytest_retort.") and not name.startswith("pytest_retort.testing")
        return PathFinder.find_spec(name, path) if is_ours else None


def import_plainly() -> None:
    others = [finder for finder in sys.meta_path if not isinstance(finder, _Finder)]
    sys.meta_path[:] = [_Finder(), *others]
