import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.userfiles import refusal, seeded

MATRIX = """
    tasks: a
    factors: {language: [python, go, c], model: [gpt-5.1, gpt-5.10], effort: low}
    design: {fraction: 0.5}
    """


@pytest.fixture
def pick(load, tmp_path):
    def pick(design, matrix=MATRIX):
        return load(matrix, {"d.csv": design}, design=tmp_path / "d.csv")

    return pick


def test_each_row_is_one_stack(pick, tmp_path):
    matrix = pick(
        "run,model,language,why\n6,gpt-5.10,Go,new\n7,gpt-5.1,c,\n8,gpt-5.1,c,again\n9,,,"
    )
    assert [cell.factors for cell in matrix.cells] == [
        {"language": "go", "model": "gpt-5.10", "effort": "low"},
        {"language": "c", "model": "gpt-5.1", "effort": "low"},
    ]
    assert matrix.design is None
    assert tmp_path / "d.csv" in matrix.files
    assert matrix.notes[1:] == (
        "These columns of d.csv have no effect: why.",
        "Rows that repeat another run once: 1. Raise `replicates` instead.",
    )


def test_a_row_may_name_its_task_and_exclude_still_holds(pick):
    text = "tasks: [a, only-go]\nfactors: {language: [go, c], agent: noop}\nexclude: {language: c}"
    matrix = pick("task,language\nonly-go,go\na,c", text)
    assert [(cell.task.name, cell.language) for cell in matrix.cells] == [("only-go", "go")]
    assert "No stack runs on a." in matrix.notes


def test_a_design_picks_from_a_grid_too_large_to_build(pick):
    levels = "".join(f"  f{n}: [a, b]\n" for n in range(40))
    text = f"tasks: a\nagents: {{command: {{}}}}\nfactors:\n  agent: command\n{levels}"
    design = ",".join(f"f{n}" for n in range(40)) + "\n" + ",".join("a" * 40)
    assert len(pick(design, text).cells) == 1


@pytest.mark.parametrize(
    ("design", "line", "words"),
    [
        ("language,model", 1, "no rows"),
        ("language\ngo", 1, "no column 'model'"),
        ("language,model,efort\ngo,gpt-5.1,max", 1, "Did you mean 'effort'?"),
        ("language,model\ngo,gpt-5.1\nrust,gpt-5.1", 3, "add it to the matrix"),
        ("language,model\ngo,gpt-5.1\n,gpt-5.1", 3, "language is empty"),
        ("language,model,task\ngo,gpt-5.1,b", 2, "Unknown task 'b'"),
    ],
)
def test_a_bad_design_is_refused_at_its_line(pick, design, line, words):
    error = refusal(pick, design)
    assert words in str(error)
    assert (error.place.file.name, error.place.line) == ("d.csv", line)


ROWS = st.tuples(st.sampled_from(["python", "go", "c"]), st.sampled_from(["gpt-5.1", "gpt-5.10"]))


@seeded
@given(
    rows=st.lists(ROWS, min_size=1, unique=True),
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    above=st.lists(st.sampled_from([(), ("", ""), ("Café, by model",)]), max_size=3),
    spell=st.sampled_from([str, str.upper, " {} ".format]),
)
def test_a_design_is_the_same_however_it_was_saved(pick, rows, delimiter, encoding, above, spell):
    text = io.StringIO()
    spelt = [map(spell, row) for row in [("language", "model"), *rows]]
    csv.writer(text, delimiter=delimiter).writerows([*above, *spelt])
    cells = pick(text.getvalue().encode(encoding)).cells
    assert [(cell.language, cell.model) for cell in cells] == rows
