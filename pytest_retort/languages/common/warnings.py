"""Compilers' warnings, as findings."""

from __future__ import annotations

import re
from pathlib import Path

from pytest_retort.languages.common.toolchain import Finding

# gcc, clang, swiftc, javac and erlc
USUAL = re.compile(r"^(?P<file>[^\s:][^:\n]*):(?P<line>\d+):(?P<what>(\d+:)? [Ww]arning: .*)", re.M)


def warnings_in(output: str, pattern: re.Pattern[str] = USUAL) -> list[Finding]:
    return [(Path(m["file"]), int(m["line"]), m["what"]) for m in pattern.finditer(output)]
