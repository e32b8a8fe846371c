import pytest


@pytest.mark.requirement("R10")
def test_readme(solution):
    assert solution.readme, "a README in the project's root"
    for option in ("--where", "--by", "--group-by"):
        if option not in solution.readme:
            pytest.fail(f"an example in the README that uses {option}")


@pytest.mark.requirement("R11")
def test_has_three_tests(solution):
    assert solution.tests.passed >= 3, "at least 3 tests that pass and use the source"
