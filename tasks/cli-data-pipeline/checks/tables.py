"""The table that the checks hand over, and how they read CSV whatever its quoting or line ends."""

import csv
import io

HEADER = ["name", "age", "city", "balance"]
# As text, the ages and the balances would come in another order than as numbers.
PEOPLE = [
    ["Maren", "30", "Oslo", "120.5"],
    ["Tomas", "9", "New York", "-40"],
    ["Amara", "104", "Lima", "7.25"],
    ["Piet", "31", "Oslo", "1000"],
    ["Ines", "4", "New York", "-5"],
    ["Kenji", "58", "Oslo", "33"],
]


def text_of(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def rows_in(text):
    return [row for row in csv.reader(io.StringIO(text, newline="")) if row]


def output_of(cli, *args, table=(HEADER, *PEOPLE)):
    result = cli.run(*args, input=text_of(table))
    assert result.returncode == 0, "exit code 0"
    return rows_in(result.stdout)


def people(names):
    by_name = {row[0]: row for row in PEOPLE}
    return [HEADER, *(by_name[name] for name in names.split())]
