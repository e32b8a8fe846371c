"""Sums up what coverage.py saw. A source file that nothing imported counts as not run."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any


def summarise(settings: dict[str, Any]) -> None:
    try:
        summary: dict[str, object] = dict(_count_lines(settings))
    except Exception as error:
        summary = {"error": f"{type(error).__name__}: {error}"}
    Path(settings["coverage_summary"]).write_text(json.dumps(summary))


def _count_lines(settings: dict[str, Any]) -> dict[str, int]:
    import coverage

    measured = coverage.Coverage(config_file=settings["coverage_config"])
    measured.combine()
    lines = missed = 0
    for file in settings["sources"]:
        try:
            _, statements, _, missing, _ = measured.analysis2(file)
        except (coverage.CoverageException, SyntaxError, UnicodeError):
            continue
        lines += len(statements)
        missed += len(missing)
    return {"lines": lines, "run": lines - missed}


if __name__ == "__main__":
    summarise(json.loads(Path(sys.argv[1]).read_text()))
