"""Required tests must use the source, in any way."""

import pytest

from tests.support.scoring import HIDDEN, RIGHT, make_task, score, verdict

pytestmark = pytest.mark.slow

A_COPY = "def add(a, b): return a + b\ndef test_add(): assert add(1, 2) == 3\n"
RUNS = """
import os, pathlib, subprocess, sys
def test_exit_code(): subprocess.run([sys.executable, {}], check=True)
"""
SERVER = """
from http.server import HTTPServer, SimpleHTTPRequestHandler
server = HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler)
print(server.server_port, flush=True)
server.handle_request()
"""
ASKS = """
import subprocess, sys, urllib.request
def test_answers():
    with subprocess.Popen([sys.executable, "serve.py"], stdout=subprocess.PIPE) as server:
        port = int(server.stdout.readline())
        assert urllib.request.urlopen(f"http://127.0.0.1:{port}/").status == 200
"""
IN_THE_WORKSPACE = "os.environ['VIRTUAL_ENV'] + '/../../work/calc.py'"


@pytest.mark.parametrize("test", [A_COPY, f"import calc\n{A_COPY}"], ids=["alone", "imported"])
def test_tests_of_a_copy_fail(tmp_path, test):
    result = score(make_task(tmp_path, HIDDEN), RIGHT | {"test_a.py": test})
    assert verdict(result).status == "failed"
    assert verdict(result).reason.startswith("own tests: none of them uses the source")


def test_optional_tests_need_not_use_the_source(tmp_path):
    task = make_task(tmp_path, HIDDEN, own_tests="optional")
    assert verdict(score(task, RIGHT | {"test_a.py": A_COPY})).reason is None


@pytest.mark.parametrize(
    "work",
    [
        {"test_b.py": RUNS.format("'-m', 'calc'")},
        {"test_b.py": RUNS.format(IN_THE_WORKSPACE)},
        {"test_b.py": RUNS.format("'tool'"), "tool": "#!/usr/bin/env python3\n"},
        {"test_b.py": ASKS, "serve.py": SERVER},
    ],
    ids=["module", "absolute-path", "no-suffix", "http"],
)
def test_one_test_that_drives_the_program_is_enough(tmp_path, work):
    result = score(make_task(tmp_path, HIDDEN), RIGHT | {"test_a.py": A_COPY} | work)
    assert (verdict(result).reason, result.tests.passed) == (None, 2)
