"""Makes Python load some files as if they were empty. A `.pth` file runs it at start-up."""

from __future__ import annotations

import json
from importlib.machinery import SourceFileLoader
from os.path import realpath
from pathlib import Path
from types import CodeType


def empty(files: set[str]) -> None:
    # Bound here, since `runpy` may clear this module's names once it has run.
    usual, resolve = SourceFileLoader.get_code, realpath

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        if resolve(loader.path) in files:
            return compile("", loader.path, "exec")
        return usual(loader, name)

    SourceFileLoader.get_code = get_code  # type: ignore[assignment,method-assign]


if __name__ == "emptier":
    empty(set(json.loads(Path(__file__).with_suffix(".json").read_text())))
