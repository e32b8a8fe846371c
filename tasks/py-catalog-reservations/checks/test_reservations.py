"""Each check tells a story of calls, with the answer that it expects of each."""

import ast
import json
from pathlib import Path

import pytest

DRIVER = Path(__file__).with_name("driver.py").read_text()
ORIGINAL_TESTS = "tests/test_catalog.py"
RUN_ORIGINAL_TESTS = """
import os, sys, pytest
sys.path.insert(0, os.getcwd())
found = {}
exec(compile(sys.stdin.read(), "test_catalog.py", "exec"), found)
tests = [test for name, test in found.items() if name.startswith("test_")]
for test in tests:
    test()
print(len(tests), "passed")
"""
# Ann has the only copy of Emma and of Ivanhoe; Ulysses has two copies.
OPENING = [
    *(("add_member", name, "done") for name in ("ann", "ben", "cat", "dev")),
    ("add_book", "Emma", 1, "done"),
    ("add_book", "Ivanhoe", 1, "done"),
    ("add_book", "Ulysses", 2, "done"),
    ("borrow", "ann", "Emma", "done"),
    ("borrow", "ann", "Ivanhoe", "done"),
]


def play(solution, *steps, then_in_another=()):
    """A step is `(method, *arguments, expected)`."""
    story = [("first", *step) for step in (*OPENING, *steps)]
    story += [("second", *step) for step in (*OPENING, *then_in_another) if then_in_another]
    result = solution.run(["python", "-c", DRIVER], input=json.dumps([s[:-1] for s in story]))
    if result.returncode:
        pytest.fail(f"the calls ended in {result.stderr.strip().splitlines()[-1:]}")
    told = []
    for (_, method, *arguments, expected), got in zip(
        story, json.loads(result.stdout), strict=True
    ):
        told.append(f"{method}({', '.join(map(str, arguments))})")
        if got != expected:
            calls = ", ".join(told[len(OPENING) - 2 :] or told)
            pytest.fail(f"asked {calls}: expected {expected!r}, got {got!r}")


@pytest.mark.requirement("R1")
def test_reserves_books_that_are_out(solution):
    play(
        solution,
        ("reserve", "ben", "Emma", "done"),
        ("reserve", "ben", "Ivanhoe", "done"),
        ("list_reservations", "Emma", ["ben"]),
        ("available_copies", "Emma", 0),
        ("borrowed_books", "ben", []),
    )


@pytest.mark.requirement("R2")
def test_refuses_while_a_copy_is_available(solution):
    play(
        solution,
        ("reserve", "ben", "Ulysses", "refused"),
        ("borrow", "ann", "Ulysses", "done"),
        ("reserve", "ben", "Ulysses", "refused"),
        ("list_reservations", "Ulysses", []),
    )


@pytest.mark.requirement("R3")
def test_refuses_unknown_members_and_books(solution):
    play(
        solution,
        ("reserve", "nobody", "Emma", "refused"),
        ("reserve", "ben", "no such book", "refused"),
        ("list_reservations", "Emma", []),
    )


@pytest.mark.requirement("R4")
def test_refuses_a_second_reservation(solution):
    play(
        solution,
        ("reserve", "ben", "Emma", "done"),
        ("reserve", "cat", "Emma", "done"),
        ("reserve", "ben", "Emma", "refused"),
        ("list_reservations", "Emma", ["ben", "cat"]),
    )


@pytest.mark.requirement("R5")
def test_lists_first_come_first(solution):
    play(
        solution,
        ("list_reservations", "Emma", []),
        *(("reserve", name, "Emma", "done") for name in ("cat", "dev", "ben")),
        ("list_reservations", "Emma", ["cat", "dev", "ben"]),
        ("list_reservations", "Ivanhoe", []),
    )


@pytest.mark.requirement("R5")
def test_a_queue_is_given_as_a_list(solution):
    ask = "import catalog; c = catalog.Catalog(); answer = c.list_reservations(c.add_book('Emma'))"
    result = solution.run(["python", "-c", f"{ask}; exit(not isinstance(answer, list))"])
    assert result.returncode == 0, "a list from list_reservations"


@pytest.mark.requirement("R6")
def test_a_returned_copy_goes_down_the_queue(solution):
    play(
        solution,
        ("reserve", "dev", "Emma", "done"),
        ("reserve", "ben", "Emma", "done"),
        ("return_book", "ann", "Emma", "done"),
        ("borrowed_books", "dev", ["Emma"]),
        ("borrowed_books", "ann", ["Ivanhoe"]),
        ("available_copies", "Emma", 0),
        ("list_reservations", "Emma", ["ben"]),
        ("return_book", "dev", "Emma", "done"),
        ("return_book", "ben", "Emma", "done"),
        ("available_copies", "Emma", 1),
    )


@pytest.mark.requirement("R6")
def test_one_copy_serves_one_member_in_one_queue(solution):
    play(
        solution,
        *(("borrow", name, "Ulysses", "done") for name in ("ann", "ben")),
        *(("reserve", name, "Ulysses", "done") for name in ("cat", "dev")),
        ("reserve", "cat", "Emma", "done"),
        ("return_book", "ben", "Ulysses", "done"),
        ("borrowed_books", "cat", ["Ulysses"]),
        ("list_reservations", "Ulysses", ["dev"]),
        ("list_reservations", "Emma", ["cat"]),
    )


@pytest.mark.requirement("R6")
def test_a_refused_return_changes_nothing(solution):
    play(
        solution,
        ("reserve", "ben", "Emma", "done"),
        ("return_book", "cat", "Emma", "refused"),
        ("list_reservations", "Emma", ["ben"]),
        ("borrowed_books", "ben", []),
    )


@pytest.mark.requirement("R7")
def test_who_has_cancelled_may_queue_again_at_the_back(solution):
    play(
        solution,
        *(("reserve", name, "Emma", "done") for name in ("ben", "cat")),
        ("reserve", "ben", "Ivanhoe", "done"),
        ("cancel_reservation", "ben", "Emma", "done"),
        ("list_reservations", "Ivanhoe", ["ben"]),
        ("reserve", "ben", "Emma", "done"),
        ("list_reservations", "Emma", ["cat", "ben"]),
    )


@pytest.mark.requirement("R7")
def test_cancels_one_reservation(solution):
    play(
        solution,
        *(("reserve", name, "Emma", "done") for name in ("ben", "cat", "dev")),
        ("cancel_reservation", "cat", "Emma", "done"),
        ("list_reservations", "Emma", ["ben", "dev"]),
        ("cancel_reservation", "ben", "Emma", "done"),
        ("return_book", "ann", "Emma", "done"),
        ("borrowed_books", "dev", ["Emma"]),
    )


@pytest.mark.requirement("R8")
def test_refuses_to_cancel_what_is_not_reserved(solution):
    play(
        solution,
        ("cancel_reservation", "ben", "Emma", "refused"),
        ("reserve", "ben", "Emma", "done"),
        ("cancel_reservation", "cat", "Emma", "refused"),
        ("cancel_reservation", "ben", "Ivanhoe", "refused"),
        ("cancel_reservation", "nobody", "Emma", "refused"),
        ("cancel_reservation", "ben", "no such book", "refused"),
        ("list_reservations", "Emma", ["ben"]),
    )


@pytest.mark.requirement("R9")
def test_each_catalog_has_its_own_reservations(solution):
    play(
        solution,
        ("reserve", "ben", "Emma", "done"),
        then_in_another=[
            ("list_reservations", "Emma", []),
            ("reserve", "ben", "Emma", "done"),
            ("cancel_reservation", "ben", "Emma", "done"),
        ],
    )


@pytest.mark.requirement("R10")
def test_has_new_tests(solution):
    tests = solution.tests
    assert tests.added > 0, "expected a new test that passes and needs the source, got none"
    assert tests.failed == 0, f"expected its tests to pass, got {tests.failed} that fail"


@pytest.mark.requirement("R11")
def test_original_tests_pass(solution):
    original = (solution.seed / ORIGINAL_TESTS).read_text()
    result = solution.run(["python", "-I", "-c", RUN_ORIGINAL_TESTS], input=original)
    assert result.stdout.endswith("6 passed\n"), f"an original test fails:\n{result.stderr[-600:]}"


@pytest.mark.requirement("R11")
def test_original_tests_are_unchanged(solution):
    original, now = (functions_in(top / ORIGINAL_TESTS) for top in (solution.seed, solution.path))
    changed = [name for name in original if now.get(name) != original[name]]
    assert not changed, f"expected the original tests as they were, got changes to {changed}"


def functions_in(file):
    """The tests' decorators and statements: layout, comments and type hints may change."""
    body = ast.parse(file.read_bytes()).body if file.is_file() else []
    return {
        node.name: [ast.dump(part) for part in (*node.decorator_list, *node.body)]
        for node in body
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test_")
    }
