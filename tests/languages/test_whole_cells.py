"""Whole cells in compiled languages: the launch contract, and the task's own tests."""

from dataclasses import replace

import pytest

from pytest_retort.running.registry import load_registry
from pytest_retort.scoring.measures.dependencies import Downloads
from pytest_retort.task.load import load_task
from pytest_retort.values.cell import Cell, Profile
from tests.support.once import run_once
from tests.support.programs import need, need_rust_coverage
from tests.support.toys import load_toy

pytestmark = pytest.mark.slow


def score_of_reference(task, language, results):
    """With no measure but our own, since each linter would build once more."""
    registry = replace(load_registry(), measures=(Downloads(),))
    cell = Cell(task=task, profile=Profile(name="reference", kind="reference"), language=language)
    launch, score = run_once(cell, results, registry)
    assert score, launch
    assert score.error is None
    return score


@pytest.mark.parametrize(
    ("language", "program"), [("typescript", "npm"), ("rust", "cargo"), ("java", "mvn")]
)
def test_the_rest_api_reference_passes_the_hidden_checks(language, program, tmp_path):
    need(program)
    score = score_of_reference(load_task("rest-api-crud"), language, tmp_path)
    assert [each for each in score.requirements if not each.met] == []
    assert len(score.requirements) == 12
    assert (score.tests.passed, score.tests.failed, score.tests.problem) == (3, 0, None)
    assert score.measures["downloaded_mb"].value > 0
    if language == "rust":
        need_rust_coverage()
    assert 0.5 < score.tests.coverage < 1


@pytest.mark.parametrize(("language", "fetches"), [("python", False), ("go", True)])
def test_a_cold_cache_is_recorded(language, fetches, tmp_path):
    need("go")
    score = score_of_reference(load_task("rest-api-crud"), language, tmp_path)
    assert (score.measures["downloaded_mb"].value > 0) == fetches


@pytest.mark.parametrize("name", ["rust", "c"])
def test_a_weakened_seed_test_is_put_back(name, tmp_path):
    """The work breaks `add`, and changes the seed's test to match."""
    language, toy = load_toy(name)
    work = {
        toy.source: toy.files[toy.source].replace("a + b", "a * b"),
        toy.tests: toy.files[toy.tests].replace("add(1, 2)", "add(1, 3)"),
    }
    files = {f"seed/{path}": text for path, text in toy.files.items()}
    files |= {f"solutions/reference/{language.name}/{path}": text for path, text in work.items()}
    files["task.yaml"] = (
        "{name: toy, description: A toy., prompt: Add., env: {TOY_SCRIPT: /dev/null}}"
    )
    files["checks/test_it.py"] = "def test_has_tests(solution):\n    assert solution.tests.passed"
    for path, text in files.items():
        (tmp_path / "toy" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "toy" / path).write_text(text)

    score = score_of_reference(
        load_task(str(tmp_path / "toy")), language.name, tmp_path / "results"
    )

    assert (score.tests.passed, score.tests.failed) == (2, 0)
    assert any(
        case.id.endswith("adds") for case in score.seed_tests.cases if case.outcome == "failed"
    )
