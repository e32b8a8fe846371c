import os
import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.no_leftovers

TEST_FILE = re.compile(r"\.(test|spec)\.|(^|/)(tests?|__tests__)/")
DEFINITION = re.compile(r"\b(function|const|let|class)\s+MetricCard\b")
USE = re.compile(r"<MetricCard\b|createElement\(\s*MetricCard\b")


@pytest.mark.requirement("R8")
def test_the_card_is_a_component(solution):
    source = "\n".join(
        file.read_text(errors="replace")
        for file in solution.files()
        if file.suffix in (".ts", ".tsx")
        and not TEST_FILE.search(file.relative_to(solution.root).as_posix())
    )
    assert re.search(r"""["'](react|next)[-/"']""", source), "source that imports React"
    assert DEFINITION.search(source), "a component named MetricCard in the TypeScript source"
    assert USE.search(source), "the page to use MetricCard"


@pytest.mark.requirement("R9")
def test_production_build(solution):
    solution.build()
    assert solution.run(["npm", "run", "build"], timeout=240).returncode == 0, "exit code 0"
    is_built = any("api/metrics" in text or "stable" in text for text in scripts_in(solution.path))
    assert is_built, "a build of the page"


def scripts_in(project):
    """The source is TypeScript, so JavaScript with its strings has been built."""
    for folder, folders, files in os.walk(project):
        folders[:] = set(folders) - {"node_modules", ".git"}
        built = (Path(folder, name) for name in files if name.endswith((".js", ".mjs", ".html")))
        yield from (file.read_text(errors="replace") for file in built if file.is_file())


@pytest.mark.requirement("R10")
def test_readme(solution):
    assert solution.readme, "a README in the project's root"
    if not re.search(r"\b(npm|pnpm|yarn|bun)\b|run\.sh", solution.readme):
        pytest.fail("a README that gives the commands to run")
    if not re.search("test|spec|check", solution.readme, re.IGNORECASE):
        pytest.fail("a README that says how to test it")


@pytest.mark.requirement("R11")
def test_has_three_tests(solution):
    assert solution.tests.passed >= 3, "at least 3 tests that pass"
