import pytest
from csvpipe.cli import main

PEOPLE = 'name,age,city\nAda,36,London\n"Lee, Bo",9,Oslo\nbroken\nCy,101,London\n'


@pytest.fixture
def run(tmp_path, capsys):
    file = tmp_path / "people.csv"
    file.write_text(PEOPLE)
    return lambda command: (main([*command.split(), str(file)]), *capsys.readouterr())


def test_filter_compares_numbers_and_counts_malformed_rows(run):
    assert run("filter --where age<36") == (
        0,
        'name,age,city\n"Lee, Bo",9,Oslo\n',
        "skipped 1 malformed rows\n",
    )


def test_sort_orders_numbers_by_value(run):
    _, out, _ = run("sort --by age --desc")
    assert out.splitlines()[1:] == ["Cy,101,London", "Ada,36,London", '"Lee, Bo",9,Oslo']


@pytest.mark.parametrize(("op", "london"), [("sum", "137"), ("mean", "68.5"), ("count", "2")])
def test_aggregate(run, op, london):
    _, out, _ = run(f"aggregate --group-by city --op {op} --column age")
    assert out.splitlines()[:2] == [f"city,{op}", f"London,{london}"]


@pytest.mark.parametrize("command", ["sort --by height", "filter --where age", "sort"])
def test_an_error_leaves_the_output_file_alone(run, tmp_path, command):
    output = tmp_path / "out.csv"
    code, _, error = run(f"{command} --output {output}")
    assert (code, output.exists()) == (1, False)
    assert error.startswith("csvpipe: ")
