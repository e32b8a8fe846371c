"""Each command yields a header, and then rows."""

import operator
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal

from csvpipe.table import Row, Table, UsageError

OPERATORS = {
    ">=": operator.ge,
    "<=": operator.le,
    "!=": operator.ne,
    "=": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}
CONDITION = re.compile(f"(.+?)({'|'.join(OPERATORS)})(.*)", re.DOTALL)
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")


def to_number(text: str) -> Decimal | None:
    return Decimal(text) if NUMBER.fullmatch(text.strip()) else None


def filter_rows(table: Table, condition: str) -> Iterator[Row]:
    match = CONDITION.fullmatch(condition)
    if not match:
        raise UsageError(f"{condition!r} is no condition; write one like age>30")
    column, sign, value = (part.strip() for part in match.groups())
    position = table.position(column)
    yield table.header
    yield from (row for row in table if _holds(row[position], sign, value))


def sort_rows(table: Table, column: str, *, descending: bool) -> Iterator[Row]:
    text = operator.itemgetter(table.position(column))

    def number(row: Row) -> Decimal | None:
        return to_number(text(row))

    rows = list(table)
    numeric = all(number(row) is not None for row in rows)
    yield table.header
    yield from sorted(rows, key=number if numeric else text, reverse=descending)


def aggregate(table: Table, group_by: str, operation: str, column: str | None) -> Iterator[Row]:
    if operation != "count" and column is None:
        raise UsageError(f"{operation} needs --column")
    group_at = table.position(group_by)
    value_at = None if operation == "count" else table.position(column)
    counts: Counter[str] = Counter()
    totals: defaultdict[str, Decimal] = defaultdict(Decimal)
    for row in table:
        value = 1 if value_at is None else to_number(row[value_at])
        if value is None:
            raise UsageError(f"{row[value_at]!r} in the column {column!r} is not a number")
        counts[row[group_at]] += 1
        totals[row[group_at]] += value
    yield [group_by, operation]
    for group, total in totals.items():
        figure = total / counts[group] if operation == "mean" else total
        yield [group, f"{figure:f}"]


def _holds(field: str, sign: str, value: str) -> bool:
    numbers = to_number(field), to_number(value)
    if None not in numbers:
        return OPERATORS[sign](*numbers)
    return OPERATORS[sign](field, value)
