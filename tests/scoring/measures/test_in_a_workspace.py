import re

import pytest

from pytest_retort.errors import NotMeasured
from tests.support.manual import text
from tests.support.measures import SAMPLES, measured
from tests.support.programs import need
from tests.support.scoring import HIDDEN, OWN_TEST, RIGHT, make_task, registry, score, verdict

pytestmark = pytest.mark.slow

CLEAN = "def sign(x):\n    if x:\n        return 1\n    return 0\n"
UNTIDY = "import os  # noqa\n" + SAMPLES["python"].function(6)  # seven findings


def test_findings_lower_code_quality_and_padding_does_not_raise_it(tmp_path):
    trivial = "".join(f"def one{n}():\n    # One.\n\n    return {n}\n" for n in range(100))
    clean, untidy, padded, copied = measured(
        tmp_path, {"a.py": CLEAN}, {"a.py": UNTIDY}, {"b.py": trivial}, {"c.py": trivial}
    )
    assert (clean["lint_per_kloc"], clean["code_quality"]) == (0, 1)
    assert (untidy["lint_findings"], untidy["lint_per_kloc"]) == (7, 700)
    assert copied["code_quality"] < padded["code_quality"] == untidy["code_quality"] < 1


def test_a_frameworks_declarations_are_no_findings(tmp_path):
    app = (
        "from fastapi import Depends, Query\nfrom typer import Option\n"
        "def open_db(size): ...\n"
        "def books(db: list = Depends(open_db(1)), tags: list = Query([])): ...\n"
        "def main(names: list = Option(None)): ...\n"
    )
    usual, faulty = measured(tmp_path, {"app.py": app}, {"b.py": "def add(to=[]): ...\n"})
    assert (usual["lint_findings"], usual["code_quality"], faulty["lint_findings"]) == (0, 1, 1)


def test_only_what_changed_in_a_seed_counts(tmp_path):
    seed = {"a.py": f"# Old.\n{UNTIDY}", "b.py": UNTIDY, "requirements.txt": "pytest\n"}
    added = "def new(y):\n    # New.\n    import sys\n    return y or 1\n"
    edits = {"a.py": seed["a.py"] + added, "requirements.txt": "pytest\nflask\n"}
    inside = {"a.py": edits["a.py"].replace("x += 1", "x += 2")}
    figures, later = measured(tmp_path, edits, inside, seed=seed)
    expected = {"files": 2, "source_lines": 3, "comment_lines": 1, "dependencies": 1}
    expected |= {"function_length": 3, "complexity": 2, "repeated_lines": 0, "lint_findings": 1}
    assert {name: figures[name] for name in expected} == expected
    assert (later["source_lines"], later["complexity"]) == (4, 7)


def test_a_seed_is_linted_in_the_box_too(tmp_path):
    need("go")
    old = 'package a\n\nimport "fmt"\n\nfunc Old() { fmt.Printf("%d", "a") }\n'
    seed = {"go.mod": "module a\n\ngo 1.18\n", "a.go": old}
    edit = {"a.go": old + 'func New() { fmt.Printf("%d", "b") }\n'}
    [figures] = measured(tmp_path, edit, seed=seed, language="go")
    assert figures["lint_findings"] == 1


def test_a_missing_linter_is_no_score_and_no_verdict(tmp_path, monkeypatch):
    calls = []

    def missing(*_):
        calls.append(1)
        raise NotMeasured("ruff is not installed")

    monkeypatch.setattr(registry().languages["python"], "lint", missing)
    result = score(make_task(tmp_path, HIDDEN), RIGHT | OWN_TEST, measures=registry().measures)
    for name in ("lint_per_kloc", "code_quality"):
        assert result.measures[name].value is None
        assert result.measures[name].reason == "ruff is not installed"
    assert result.measures["maintainability"].value > 0.9
    assert (verdict(result).status, len(calls)) == ("passed", 1)


def test_the_docs_name_every_figure_and_their_example_is_true(tmp_path):
    docs = text("docs/scoring.md#Measures")
    [figures] = measured(tmp_path, {"a.py": re.search(r"```python\n(.*?)```", docs, re.S)[1]})
    assert [name for name in figures if f"| `{name}`" not in docs] == []
    for name in ("code_quality", "maintainability"):
        assert f"`{name}` {figures[name]:.2f}" in docs
