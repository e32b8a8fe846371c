import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_retort.userfiles.table import read_table
from tests.support.userfiles import refusal, seeded, write


@pytest.fixture
def read(tmp_path):
    def read(text, **limits):
        file = write(tmp_path, {"f.csv": text.encode()}) / "f.csv"
        return read_table(file, ["model", "cost_usd"], **limits)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "model,cost_usd\na b,1.5\n",
        "Model;Cost USD\r\na b;1,5\r\n",
        "model\tcost_usd\na b\t1.5",
        'sep=,\nmodel, cost_usd\n a b , "1,5"\n',
        "Costs, by model\n;;\nmodel;cost_usd;\n;;\n\na b;1,50;\n;;\n",
        ",model,cost_usd\n0,a b,$1.50\n",
        "model,cost_usd\nmodel,cost_usd\na b,1.5\n",
    ],
)
def test_a_table_is_the_same_however_it_was_saved(read, text):
    table = read(text)
    assert table.columns == ("model", "cost_usd")
    [row] = table.rows
    assert (row.cells["model"], table.number(row, "cost_usd", "$")) == ("a b", 1.5)


def test_rows_know_their_lines(read):
    table = read('Title\nmodel,cost_usd\n"two\nlines",1\n\nb,\n')
    assert [row.line for row in table.rows] == [3, 6]
    assert table.number(table.rows[1], "cost_usd") is None


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("model;cost_usd\na;1,234\nb;0,5", 1.234),
        ("model;cost_usd\na;1,234\nb;0.5", 1234),
        ("model;cost_usd;other\na;1.234;2,5", 1234),
        ("model,cost_usd\na,1.234", 1.234),
    ],
)
def test_other_numbers_settle_an_ambiguous_one(read, text, number):
    table = read(text)
    assert table.number(table.rows[0], "cost_usd") == number


def test_an_ambiguous_number_alone_is_refused(read):
    table = read("model;cost_usd\na;1,234")
    error = refusal(table.number, table.rows[0], "cost_usd")
    assert (error.place.line, "1.234 or 1234" in error.problem) == (2, True)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a,b\n1,2", 1, "no header"),
        ("model,Model\n1,2", 1, "Duplicate column"),
        ("model,cost_usd\na,1\nb,1,5", 3, "3 cells"),
        ("model,cost_usd\na,1\nb", 3, "1 cells"),
        ('model,cost_usd\na,"1\nb,2', 2, "quote"),
        ("model\na\nb\nc", 4, "limit of 2 rows"),
    ],
)
def test_a_broken_table_is_refused_at_its_line(read, text, line, words):
    error = refusal(read, text, max_rows=2)
    assert (error.place.line, words in str(error)) == (line, True)


CELLS = st.text('ab,;"\t\n é', min_size=1, max_size=6).map(lambda text: f"<{text}>")


@seeded
@given(st.lists(st.tuples(CELLS, CELLS), max_size=4), st.sampled_from(",;\t"))
def test_what_the_csv_module_writes_is_read_back(read, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("model", "cost_usd"), *rows])
    assert [tuple(row.cells.values()) for row in read(text.getvalue()).rows] == rows
