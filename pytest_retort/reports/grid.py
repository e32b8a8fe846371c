"""Tasks against stacks, the hardest task first."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from pytest_retort.reports.document import Column, Document, Sentence, Table
from pytest_retort.reports.figures import listing, percent, plural
from pytest_retort.reports.leaderboard.health import MOST_PARTS
from pytest_retort.reports.leaderboard.ranking import Entrant, Ranking
from pytest_retort.reports.pairing import rate_in

MOST_ROWS = 150  # in text and Markdown
MOST_COLUMNS = 30
LONGEST_TITLES = 90  # characters in all; past that, a column goes by its number


@dataclass(frozen=True)
class GridRow:
    task: str
    pass_rate: float | None  # each stack weighs the same
    health: str
    always_fails: str


class Grid:
    def __init__(self, ranking: Ranking, tasks: Sequence[str], health: Document) -> None:
        """`health` is the `health_document` of these tasks."""
        standings = [*ranking.ranked, *ranking.partial]
        self.stacks: list[Entrant] = [*(each.entrant for each in standings), *ranking.apart]
        tables = (block for block in health if isinstance(block, Table) and block.is_data)
        found = {row["task"]: row for table in tables for row in table.rows}
        self.rows = []
        for task in tasks:
            rates = [
                rate_in(cell) for stack in self.stacks if (cell := stack.cells.get((task, ())))
            ]
            own = found.get(task, {})
            fails = listing(own.get("always_fails") or (), MOST_PARTS)
            rate = fmean(rates) if rates else None
            self.rows.append(GridRow(task, rate, own.get("health", ""), fails))
        self.rows.sort(key=lambda row: (row.pass_rate is None, row.pass_rate, row.task))

    def document(self) -> Document:
        """For text and Markdown. With too many tasks, those on which all runs agree go first."""
        stacks, rows = self.stacks[:MOST_COLUMNS], self.rows
        is_numbered = sum(len(stack.label) for stack in stacks) > LONGEST_TITLES
        titles = [str(n) if is_numbered else stack.label for n, stack in enumerate(stacks, start=1)]
        text = (
            "The hardest first. ✓ passed, ✗ failed, ! no verdict, and 2/3 is two passes in three "
            "runs."
        )
        if len(stacks) < len(self.stacks):
            text += f" These are the best {len(stacks)} of {len(self.stacks):,} stacks."
        if is_numbered:
            text += (
                f" The columns are {'; '.join(f'{n}: {s.label}' for n, s in enumerate(stacks, 1))}."
            )
        if len(rows) > MOST_ROWS:
            split = [row for row in rows if row.pass_rate not in (0, 1, None)]
            rows = (split or rows)[:MOST_ROWS]
            which = ", on which runs disagree" if split else ""
            text += (
                f" This shows {len(rows):,} of the {plural(len(self.rows), 'task')}{which}; the "
                "HTML report has all."
            )
        columns = [
            Column("task", "task"),
            Column("pass_rate", "passed", percent),
            *(Column(str(n), title) for n, title in enumerate(titles)),
            Column("health", "health"),
        ]
        cells = [
            vars(row) | {str(n): _cell(stack, row.task) for n, stack in enumerate(stacks)}
            for row in rows
        ]
        return [Sentence(text), Table("grid", columns, cells, is_data=False)]


def _cell(stack: Entrant, task: str) -> str:
    results = stack.cells.get((task, ()), ())
    passes = sum(result.passed for result in results)
    if len(results) > 1:
        return f"{passes}/{len(results)}"
    if results:
        return "✗✓"[passes]
    return "!" if any(result.task == task for result in stack.results) else ""
