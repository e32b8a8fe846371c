"""What every report is made of. All text in it is plain: each renderer does its own escaping."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from pytest_retort.reports.figures import UNKNOWN, listing

MOST_NAMES = 2


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1
    folded: bool = False  # in HTML, what stands under it is hidden until asked for


@dataclass(frozen=True)
class Sentence:
    """Its role says how it is set, or that it may quote source or a transcript."""

    text: str
    role: Literal["", "answer", "lead", "warning", "caveat", "small", "quoting"] = ""
    links: Mapping[str, str] = field(default_factory=dict)  # in HTML, by the words that lead there


@dataclass(frozen=True)
class Lines:
    """Shown as they are, in a fixed-width font. JSON lists them under `name`."""

    name: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Shown:
    """A cell whose text for people says more than its value, as "≥ $3.10" does."""

    value: Any
    text: str
    link: str = ""  # in HTML
    caveat: str = ""  # what to know before trusting this very figure
    names: Mapping[str, str] = field(default_factory=dict)  # of what the text counts, with links

    def in_full(self) -> str:
        names = listing((f"[{name}]" if "," in name else name for name in self.names), MOST_NAMES)
        return self.text + (f": {names}" * bool(names)) + (f"; {self.caveat}" * bool(self.caveat))


@dataclass(frozen=True)
class Column:
    key: str  # its name in JSON and CSV, which get the raw value
    title: str | None = None  # its heading for people; None keeps it to JSON and CSV
    show: Callable[[Any], str] | None = None  # for a figure, which is then aligned right

    def text(self, row: Mapping[str, Any]) -> str:
        """A row that lacks the key is blank there; None is unknown."""
        if self.key not in row:
            return ""
        value = row[self.key]
        if isinstance(value, Shown):
            return value.in_full()
        if value is None:
            return UNKNOWN
        if self.show:
            return self.show(value)
        if isinstance(value, bool):
            return "yes" if value else "no"
        return "; ".join(value) if isinstance(value, list | tuple) else str(value)

    def value(self, row: Mapping[str, Any]) -> Any:
        value = row.get(self.key)
        return value.value if isinstance(value, Shown) else value


@dataclass(frozen=True)
class Table:
    """JSON and CSV join the tables of one name; CSV holds those of the first name alone."""

    name: str
    columns: Sequence[Column]
    rows: Sequence[Mapping[str, Any]]
    row_titles: Sequence[str] = ()  # if given, people see each row as a column under its title
    wrap: int | None = None  # in text, a cell wider than this takes several lines
    most_shown: int | None = None  # people see only this many rows; JSON and CSV have all
    is_data: bool = True  # if not, it repeats another table for people, and JSON leaves it out

    def without_unknown(self) -> Table:
        """People do not get a column that no row knows."""
        rows = self.rows[: self.most_shown]
        columns = [
            column
            if any(column.text(row) not in ("", UNKNOWN) for row in rows)
            else replace(column, title=None)
            for column in self.columns
        ]
        return replace(self, columns=columns)

    def for_people(self) -> Table:
        """With the visible columns alone, and turned on its side if its rows have titles."""
        rows = self.rows[: self.most_shown]
        visible = [
            column
            for column in self.columns
            if column.title is not None and any(column.text(row) for row in rows)
        ]
        if not self.row_titles:
            return replace(self, columns=visible, rows=rows)
        columns = [Column(str(n), title) for n, title in enumerate(("", *self.row_titles))]
        cells = ([column.title, *map(column.text, self.rows)] for column in visible)
        rows = [{str(n): text for n, text in enumerate(row)} for row in cells]
        return replace(self, columns=columns, rows=rows, row_titles=())


@dataclass(frozen=True)
class Plot:
    """Shown in HTML, and in Markdown once it has a file. `reports.plots` makes these."""

    caption: str
    spec: Mapping[str, Any]  # in Vega-Lite
    factors: Sequence[str] = ()  # by which a reader may colour its dots; the first is the default
    file: str | None = None


@dataclass(frozen=True)
class Note:
    """The user's own Markdown: the one kind of text whose markup is meant."""

    markdown: str
    folder: Path  # where its pictures are


Block = Heading | Sentence | Lines | Table | Plot | Note
Document = list[Block]
