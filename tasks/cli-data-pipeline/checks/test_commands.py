import re

import pytest
from tables import HEADER, PEOPLE, output_of, people, rows_in, text_of

IN_OSLO = ("filter", "--where", "city=Oslo")
AWKWARD = [
    ["id", "note", "keep"],
    ["007", 'She said "no", twice', "yes"],
    ["1.50", "two\nlines", "yes"],
    ["3", "", "yes"],
    ["4", "Zoë, São Paulo, 東京", "yes"],
]
STACK_TRACE = r"Traceback \(most|goroutine \d+ \[|panicked at|(?m:^\s+at \S.*[:(])"


@pytest.mark.requirement("R1")
def test_reads_standard_input(cli):
    assert output_of(cli, *IN_OSLO) == people("Maren Piet Kenji")


@pytest.mark.requirement("R1")
def test_reads_a_file(cli, tmp_path):
    file = tmp_path / "the people.csv"
    file.write_text(text_of([HEADER, *PEOPLE]))
    assert output_of(cli, *IN_OSLO, file, table=[]) == people("Maren Piet Kenji")


@pytest.mark.requirement("R2")
@pytest.mark.parametrize(
    ("condition", "names"),
    [
        ("age>30", "Amara Piet Kenji"),
        ("age>=31", "Amara Piet Kenji"),
        ("balance<7.25", "Tomas Ines"),
        ("age<=30", "Maren Tomas Ines"),
        ("city=New York", "Tomas Ines"),
        ("city!=Oslo", "Tomas Amara Ines"),
        ("city=Atlantis", ""),
    ],
)
def test_filter(cli, condition, names):
    rows = output_of(cli, "filter", "--where", condition)
    assert rows == people(names), f"the header and the rows of: {names or 'nobody'}"


@pytest.mark.requirement("R3")
@pytest.mark.parametrize(
    ("options", "names"),
    [
        ("--by age", "Ines Tomas Maren Piet Kenji Amara"),
        ("--by balance --desc", "Piet Maren Kenji Amara Ines Tomas"),
        ("--by name", "Amara Ines Kenji Maren Piet Tomas"),
    ],
)
def test_sort(cli, options, names):
    rows = output_of(cli, "sort", *options.split())
    assert rows == people(names), f"the header and the rows in the order: {names}"


@pytest.mark.requirement("R4")
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("sum --column balance", {"Oslo": 1153.5, "New York": -45, "Lima": 7.25}),
        ("mean --column age", {"Oslo": 119 / 3, "New York": 6.5, "Lima": 104}),
        ("count", {"Oslo": 3, "New York": 2, "Lima": 1}),
    ],
    ids=["sum", "mean", "count"],
)
def test_aggregate(cli, options, expected):
    operation, *column = options.split()
    header, *rows = output_of(cli, "aggregate", "--group-by", "city", "--op", operation, *column)
    assert header == ["city", operation]
    assert len(rows) == len(expected), "one row for each city"
    figures = {city: float(figure) for city, figure in rows}
    assert figures == pytest.approx(expected, abs=0.01), f"the figures {expected}"


@pytest.mark.requirement("R5")
def test_writes_valid_csv(cli):
    rows = output_of(cli, "filter", "--where", "keep=yes", table=AWKWARD)
    assert rows == AWKWARD, "every field as it was given"


@pytest.mark.requirement("R5")
def test_writes_to_a_file(cli, tmp_path):
    file = tmp_path / "result.csv"
    printed = output_of(cli, "filter", "--where", "keep=yes", "--output", file, table=AWKWARD)
    assert printed == [], "nothing on standard output"
    assert rows_in(file.read_text()) == AWKWARD, "every field in the file as it was given"


@pytest.mark.requirement("R6")
@pytest.mark.parametrize(
    "command",
    ["filter --where city=Oslo", "sort --by name", "aggregate --group-by city --op count"],
    ids=["filter", "sort", "aggregate"],
)
def test_malformed_rows(cli, command):
    short, long = ["Short", "20", "Oslo"], ["Long", "21", "Oslo", "1", "extra"]
    table = [HEADER, short, *PEOPLE[:3], long, *PEOPLE[3:], ["Alone"]]
    without_them = output_of(cli, *command.split())
    result = cli.run(*command.split(), input=text_of(table))
    assert result.returncode == 0, "exit code 0"
    assert sorted(rows_in(result.stdout)) == sorted(without_them), "the 3 malformed rows skipped"
    assert "skipped 3 malformed row" in result.stderr.lower(), "`skipped 3 malformed rows`"


@pytest.mark.requirement("R8")
@pytest.mark.parametrize(
    "command",
    [
        "sort --by age no-such-file.csv",
        "sort --by height",
        "filter --where height>2",
        "filter --where age",
        "shuffle",
    ],
)
def test_errors(cli, command):
    result = cli.run(*command.split(), input=text_of([HEADER, *PEOPLE]))
    assert result.returncode == 1, "exit code 1"
    assert result.stderr.strip(), "a message on standard error"
    assert not re.search(STACK_TRACE, result.stderr), "a message, not a stack trace"


@pytest.mark.requirement("R8")
def test_success(cli):
    assert cli.run("sort", "--by", "age", input=text_of([HEADER, *PEOPLE])).returncode == 0


@pytest.mark.requirement("R9")
def test_help(cli):
    result = cli.run("--help")
    assert result.returncode == 0, "exit code 0"
    for command in ("filter", "sort", "aggregate"):
        assert command in result.stdout, f"a usage text that names `{command}`"
