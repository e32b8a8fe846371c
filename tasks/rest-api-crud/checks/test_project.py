import re

import pytest


@pytest.mark.requirement("R11")
def test_readme(solution):
    assert solution.readme, "a README in the project's root"
    below_headings = re.sub(r"(?m)^#.*", "", solution.readme)
    if len(below_headings.split()) < 3:
        pytest.fail("a README with instructions, not only headings")


@pytest.mark.requirement("R12")
def test_has_three_tests(solution):
    assert solution.tests.passed >= 3, "at least 3 tests that pass and use the source"
