import re

import pytest

# Set-up has no word of its own: a project may need none.
TOPICS = {"run": "run|start|serve|launch", "test": "test|spec|check"}


@pytest.mark.requirement("R11")
def test_readme(solution):
    assert solution.readme, "a README in the project's root"
    below_headings = re.sub(r"(?m)^#.*", "", solution.readme)
    if len(below_headings.split()) < 3:
        pytest.fail("a README with instructions, not only headings")


@pytest.mark.requirement("R11")
@pytest.mark.parametrize("topic", TOPICS)
def test_readme_says_how_to(solution, topic):
    if not re.search(TOPICS[topic], solution.readme, re.IGNORECASE):
        pytest.fail(f"a README that says how to {topic} the service")


@pytest.mark.requirement("R12")
def test_has_three_tests(solution):
    assert solution.tests.passed >= 3, "at least 3 tests that pass and use the source"
