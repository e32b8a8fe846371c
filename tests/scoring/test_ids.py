import pytest

from pytest_retort.scoring.ids import bare, names


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        *((p, True) for p in ("t/a.py", "t/a.py::B", "t/a.py::B::c", "c", "a.py::B::c")),
        *(
            (p, True)
            for p in ("a.py", "t/", "B", "B::c", "c[1]", "./t/a.py", "hidden-tests/t/a.py")
        ),
        *((p, True) for p in ("t.a.B.c", "B.c", "a::B::c", "t.a.B::c", "B#c")),
        *((p, False) for p in ("t/a", "t/a.py::B::c[2]", "t/a.py::B::cc", "::c", "1")),
        *((p, False) for p in ("a", "t", "u/a.py", "b.py::B::c", "C::c", "a.py::c", "c[11]")),
    ],
)
def test_how_a_task_may_name_a_test(pattern, matches):
    assert names(pattern, "t/a.py::B::c[1]") is matches


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        *((p, True) for p in ("TestA/big", "TestA/big/odd", "calc.TestA", "calc::TestA")),
        *((p, False) for p in ("TestA/bi", "TestA/odd", "other.TestA", "calc")),
    ],
)
def test_a_go_test_may_be_named_as_go_prints_it(pattern, matches):
    assert names(pattern, "pkg/calc/a_test.go::TestA[big/odd]") is matches


def test_brackets_within_a_title_are_no_parameters():
    assert bare("list.test.ts::shows [empty] rows") == "list.test.ts::shows [empty] rows"
    assert bare("t/[id].py::test_a[x[0]]") == "t/[id].py::test_a"
