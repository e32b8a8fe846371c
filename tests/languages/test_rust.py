"""What Rust has beyond the conformance suite."""

import os
import shutil

import pytest

from pytest_retort.testing.languages import toy_run
from tests.support.boxes import SANDBOXES
from tests.support.programs import need
from tests.support.toys import load_toy

pytestmark = pytest.mark.slow

# A rustc whose LLVM is newer than any on this machine, and tools that cannot read its profiles.
STAND_INS = {
    "rustc": """case "$*" in
        -vV) {rustc} -vV | sed 's/^LLVM version.*/LLVM version: 99.1.0/' ;;
        --print=target-libdir) echo /absent/lib ;;
        *) exec {rustc} "$@" ;;
    esac""",
    "llvm-cov": "echo Debian LLVM version 14.0.6",
    "llvm-profdata": "echo error: no profile can be merged >&2; exit 1",
}


def test_llvm_tools_that_are_too_old_name_the_cure(tmp_path, monkeypatch):
    need("rustc")
    for name, script in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script.format(rustc=shutil.which('rustc'))}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    with toy_run(*load_toy("rust"), SANDBOXES["local"]) as run:
        result = run.test()
    assert (result.failed, result.problem, result.coverage) == (0, None, None)
    assert result.coverage_note == (
        "llvm-cov is from LLVM 14, and cannot read what rustc's LLVM 99 wrote: "
        "run `rustup component add llvm-tools`, or install llvm-99"
    )
