import re

import pytest
from tables import HEADER, PEOPLE, output_of, people, rows_in, text_of

pytestmark = pytest.mark.no_leftovers

IN_OSLO = ("filter", "--where", "city=Oslo")
COMMANDS = {
    "filter": "filter --where city=Oslo",
    "sort": "sort --by name",
    "aggregate": "aggregate --group-by city --op count",
}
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
@pytest.mark.parametrize("name", COMMANDS)
def test_reads_a_file(cli, tmp_path, name):
    file, command = tmp_path / "the people.csv", COMMANDS[name].split()
    file.write_text(text_of([HEADER, *PEOPLE]))
    from_input = output_of(cli, *command)
    from_file = output_of(cli, *command, file, table=[])
    assert from_file and sorted(from_file) == sorted(from_input), "the rows as from standard input"


@pytest.mark.requirement("R2")
@pytest.mark.parametrize(
    ("condition", "names"),
    [
        ("age>30", "Amara Piet Kenji"),
        ("age>=31", "Amara Piet Kenji"),
        ("balance<7.25", "Tomas Ines"),
        ("age<=30", "Maren Tomas Ines"),
        ("age=30.0", "Maren"),
        ("balance>-10", "Maren Amara Piet Ines Kenji"),
        ("name<Kenji", "Amara Ines"),
        ("age<5th", "Maren Amara Piet Ines Kenji"),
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
        ("--by name --desc", "Tomas Piet Maren Kenji Ines Amara"),
    ],
)
def test_sort(cli, options, names):
    rows = output_of(cli, "sort", *options.split())
    assert rows == people(names), f"the header and the rows in the order: {names}"


@pytest.mark.requirement("R3")
def test_one_word_makes_a_column_text(cli):
    table = [["size", "id"], ["9", "a"], ["large", "b"], ["10", "c"]]
    rows = output_of(cli, "sort", "--by", "size", table=table)
    assert [row[0] for row in rows] == ["size", "10", "9", "large"], "the order 10, 9, large"


@pytest.mark.requirement("R4")
def test_a_large_sum_keeps_its_decimals(cli):
    table = [["city", "balance"], ["Oslo", "12345678.25"], ["Oslo", "0.12"]]
    command = "aggregate --group-by city --op sum --column balance"
    _, (_, total) = output_of(cli, *command.split(), table=table)
    assert float(total) == pytest.approx(12345678.37, abs=0.006), "the sum 12345678.37"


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
@pytest.mark.parametrize("command", ["filter --where keep=yes", "sort --by id"])
def test_writes_valid_csv(cli, command):
    rows = output_of(cli, *command.split(), table=AWKWARD)
    assert sorted(rows) == sorted(AWKWARD), "every field as it was given"


@pytest.mark.requirement("R5")
def test_writes_any_group_as_valid_csv(cli):
    _, *rows = output_of(cli, "aggregate", "--group-by", "note", "--op", "count", table=AWKWARD)
    expected = sorted(row[1] for row in AWKWARD[1:])
    assert sorted(group for group, _ in rows) == expected, "every group as it was given"


@pytest.mark.requirement("R5")
@pytest.mark.parametrize(
    "command",
    ["filter --where keep=yes", "sort --by id", "aggregate --group-by note --op count"],
    ids=COMMANDS,
)
def test_writes_to_a_file(cli, tmp_path, command):
    file = tmp_path / "result.csv"
    expected = output_of(cli, *command.split(), table=AWKWARD)
    printed = output_of(cli, *command.split(), "--output", file, table=AWKWARD)
    assert printed == [], "nothing on standard output"
    assert sorted(rows_in(file.read_text())) == sorted(expected), "the same rows in the file"


@pytest.mark.requirement("R6")
@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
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
        "aggregate --group-by height --op count",
        "aggregate --group-by city --op sum --column height",
        "aggregate --group-by city --op sum",
        "aggregate --group-by city --op median --column age",
        "sort",
        "shuffle",
    ],
)
def test_errors(cli, command):
    result = cli.run(*command.split(), input=text_of([HEADER, *PEOPLE]))
    assert result.returncode == 1, "exit code 1"
    assert result.stderr.strip(), "a message on standard error"
    assert not re.search(STACK_TRACE, result.stderr), "a message, not a stack trace"


@pytest.mark.requirement("R8")
def test_an_error_leaves_standard_output_to_csv(cli):
    for command in ("sort --by height", "shuffle"):
        result = cli.run(*command.split(), input=text_of([HEADER, *PEOPLE]))
        assert rows_in(result.stdout) in ([], [HEADER]), "no message on standard output"


@pytest.mark.requirement("R8")
def test_an_output_that_cannot_be_written(cli, tmp_path):
    result = cli.run(*IN_OSLO, "--output", tmp_path, input=text_of([HEADER, *PEOPLE]))
    assert result.returncode == 1, "exit code 1, since OUT is a folder"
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
