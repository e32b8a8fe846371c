"""CSV input, read one row at a time."""

import csv
from collections.abc import Iterable, Iterator

Row = list[str]


class UsageError(Exception):
    pass


class Table:
    def __init__(self, lines: Iterable[str]) -> None:
        self._reader = csv.reader(lines)
        self.header: Row = next(self._reader, [])
        self.skipped = 0

    def __iter__(self) -> Iterator[Row]:
        for row in self._reader:
            if len(row) == len(self.header):
                yield row
            elif row:
                self.skipped += 1

    def position(self, column: str) -> int:
        if column not in self.header:
            raise UsageError(f"no column {column!r} among: {', '.join(self.header)}")
        return self.header.index(column)
