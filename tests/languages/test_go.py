"""What Go has beyond the conformance suite."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_retort.languages.go import Go, read_events
from pytest_retort.languages.protocol import SuiteRequest
from tests.support.programs import need
from tests.support.scoring import make_task, outcomes, work_on, write_files

CGO = {
    "go.mod": "module calc\ngo 1.21",
    "calc.go": 'package calc\n// int two() { return 2; }\nimport "C"\n'
    "func Two() int { return int(C.two()) }",
    "calc_test.go": 'package calc\nimport ("testing"; _ "net/http/httptest"; _ "database/sql")\n'
    "func TestTwo(t *testing.T) { if Two() != 2 { t.Fail() } }\n"
    'func TestPanics(t *testing.T) { panic("oh") }\nfunc TestAfter(t *testing.T) {}',
}


@pytest.mark.slow
def test_cgo_builds_on_a_warm_cache_that_stays_as_it_was(tmp_path):
    need("go", "cc")
    with work_on(make_task(tmp_path, {}), CGO, "go", "local") as (_, workspace):
        shared = set(workspace.cache.rglob("*"))
        with workspace.open() as box:
            compiled = box.run(["go", "build", "-v", "net/http/httptest", "database/sql"]).stderr
            result = Go().run_tests(workspace.site(box), SuiteRequest(project=workspace.path))
    assert compiled == ""
    assert set(workspace.cache.rglob("*")) == shared
    assert outcomes(result) == {
        "calc_test.go::TestTwo": "passed",
        "calc_test.go::TestPanics": "failed",
        "calc_test.go::TestAfter": "failed",
    }


def test_declared_dependencies(tmp_path):
    text = "module m\ngo 1.21\nrequire a.io/x v1.0.0\nrequire (\n"
    text += "\tb.io/y v2.0.0\n\tc.io/z v1.0.0 // indirect\n)"
    assert Go().declared_dependencies(write_files(tmp_path, {"go.mod": text})) == {
        "a.io/x",
        "b.io/y",
    }


KEYS = st.sampled_from(["Package", "Test", "Action", "Output", "ImportPath", "FailedBuild"])
VALUES = st.sampled_from(["run", "fail", "skip", "p", 1, None, []])


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.lists(st.dictionaries(KEYS, VALUES).map(json.dumps) | st.text(max_size=9)))
def test_nothing_passes_without_an_event_that_says_so(tmp_path_factory, lines):
    folder = write_files(tmp_path_factory.getbasetemp(), {"events": "\n".join(lines)})
    for package in read_events(folder / "events").values():
        assert "passed" not in [package.word, *(test.word for test in package.tests.values())]
