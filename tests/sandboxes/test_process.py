import os
import sys

import pytest

from pytest_retort.errors import BenchError, MissingProgram
from pytest_retort.process import run_program


def test_input_output_and_exit_code(tmp_path):
    script = r"cat; echo $A; pwd -P; printf '\377' >&2; exit 2"
    env = {"A": "b", "PATH": os.defpath}
    result = run_program(["sh", "-c", script], input="é", cwd=tmp_path, env=env)
    assert (result.returncode, result.timed_out) == (2, False)
    assert (result.stdout, result.stderr) == (f"éb\n{tmp_path.resolve()}\n", "\ufffd")


def test_stdin_is_empty_and_the_group_is_its_own():
    code = "import os, sys; print(repr(sys.stdin.read()), os.getpgrp() == os.getpid())"
    assert run_program([sys.executable, "-c", code]).stdout == "'' True\n"


def test_a_timeout_kills_the_group(sleepers):
    result = run_program(["sh", "-c", f"{sleepers.plain} & echo begun; wait"], timeout=1)
    assert (result.timed_out, result.returncode, result.stdout) == (True, -9, "begun\n")
    sleepers.wait_for(0)


def test_a_missing_program_is_told_from_a_missing_folder(tmp_path):
    with pytest.raises(MissingProgram, match="no-such-program is not installed"):
        run_program(["no-such-program"])
    with pytest.raises(BenchError, match="could not be started"):
        run_program(["true"], cwd=tmp_path / "absent")
