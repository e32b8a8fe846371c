"""The whole analysis, as `retort report` writes it: the answer first."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from pytest_retort.reports.board import brief_board, marks_beside_figures, whole_board
from pytest_retort.reports.columns import RESULT_COLUMNS, Sizes, result_row
from pytest_retort.reports.compare import compare_document
from pytest_retort.reports.document import Document, Heading, Note, Sentence, Table
from pytest_retort.reports.effects import varied_factors
from pytest_retort.reports.figures import dollars, plural
from pytest_retort.reports.friction import friction_document
from pytest_retort.reports.grid import Grid
from pytest_retort.reports.headline import choice, headline
from pytest_retort.reports.leaderboard.answer import answer, coverage_notes
from pytest_retort.reports.leaderboard.cascade import cascade_document
from pytest_retort.reports.leaderboard.document import legend
from pytest_retort.reports.leaderboard.health import health_document
from pytest_retort.reports.leaderboard.ranking import Ranking, rank
from pytest_retort.reports.leaderboard.table import URGENT_MARKS
from pytest_retort.reports.marks import MEANINGS, caveats, group_marks, mark_title
from pytest_retort.reports.notes import INTRODUCTION
from pytest_retort.reports.picks import picks_document
from pytest_retort.reports.publishing import selection_without_code, without_code
from pytest_retort.reports.records import by_task, unrun_tasks
from pytest_retort.reports.result_plots import rate_against_cost
from pytest_retort.reports.selection import Selection
from pytest_retort.reports.stacks import is_suite
from pytest_retort.reports.summary import sampling_notes
from pytest_retort.reports.task_section import OVERVIEW_COLUMNS, TaskSection, section
from pytest_retort.reports.tool_use import tool_use_document

TITLE = "Which stack to use"
MADE_UP = "scripted model"
IN_THE_TABLE = (
    *("id", "task", "stack", "status", "duration_seconds", "cost_usd", "tokens", "lines"),
    *("code_quality", "maintainability", "experiment", "marks"),
)


class Report:
    """Its parts, which `flat` and the HTML page each put in order."""

    def __init__(
        self,
        title: str,
        selection: Selection,
        notes: Mapping[str, Note],
        *,
        with_plots: bool,
        with_code: bool = True,
    ) -> None:
        self.title, self.notes, self.with_code = title, notes, with_code
        self.selection = selection if with_code else selection_without_code(selection)
        self._with_plots, self._results = with_plots, self.selection.results
        self.sizes = Sizes(selection.runs)
        self.tasks = {n: TaskSection(own, self.sizes) for n, own in by_task(self._results).items()}
        self.is_suite = is_suite(self._results)

    @cached_property
    def marks_of_all(self) -> list[str]:
        return [mark for mark in group_marks(self._results) if mark in MEANINGS]

    @cached_property
    def grid(self) -> Grid:
        return Grid(self._ranking, list(self.tasks), self._health)

    def opening(self) -> Document:
        """What ran, a warning that holds for all of it, and the answer."""
        sections = [] if self.is_suite else self.tasks.values()
        records = [pair for task in sections for pair in task.like_records()]
        return [
            Heading(self.title),
            Sentence(self._summary(), "small"),
            *(sentence for sentence in self._caveats if sentence.role == "warning"),
            *headline(self._ranking, len(self.tasks), records),
            *self._marks_of_pick(),
            *self.note(INTRODUCTION),
        ]

    def brief_board(self) -> Table:
        pick = choice(self._ranking)
        return brief_board(self._board, self._ranking, pick.entrant if pick else None)

    def plot(self) -> Document:
        return rate_against_cost(self._ranking) if self._with_plots else []

    def caveats(self) -> Document:
        return [sentence for sentence in self._caveats if sentence.role == "caveat"]

    def board(self, plot: Document) -> Document:
        """With every stack and figure, and how to read them."""
        ranking = self._ranking
        notes = [*legend(ranking), *answer(ranking), *coverage_notes(ranking)]
        return self._shown([self._board, *plot, *map(Sentence, notes), *cascade_document(ranking)])

    def picks(self) -> Document:
        results = {name: task.candidates for name, task in self.tasks.items()}
        best = {name: task.best_candidates for name, task in self.tasks.items()}
        return self._shown(picks_document(results, best, self.marks_of_all))

    def overview(self) -> Table:
        rows = [task.overview_row() for task in self.tasks.values()]
        return Table("overview", OVERVIEW_COLUMNS, rows)

    def task(self, name: str) -> Document:
        return self._shown(self.tasks[name].document(self.notes, with_plots=self._with_plots))

    def story(self, name: str) -> Document:
        return self._shown(self.tasks[name].story())

    def across_tasks(self) -> Document:
        """Of a suite: each factor, where the leaderboard is not already that of a single one."""
        verdicts = [result for result in self._results if result.has_verdict]
        factors = [factor for factor in varied_factors(verdicts) if factor != "task"]
        document: Document = []
        for factor in factors if len(factors) > 1 else ():
            comparison = compare_document(self._results, factor)
            if any(isinstance(block, Table) for block in comparison):
                document += section(f"By {factor}", comparison)
        document += section("Was the tooling used?", tool_use_document(self._results))
        return self._shown([Heading("Factors", 2), *document] if document else [])

    def friction(self) -> Document:
        return self._shown(friction_document(self._results))

    def runs_table(self) -> Table:
        """A row for each result; its retries and earlier tries are named on its page."""
        columns = {column.key: column for column in RESULT_COLUMNS}
        shown = [replace(columns[key], title=columns[key].title or key) for key in IN_THE_TABLE]
        rows = (result_row(result, self.sizes) for result in self._results)
        return Table("runs", shown, [{key: row.get(key) for key in IN_THE_TABLE} for row in rows])

    def flat(self, *, is_data: bool = False) -> Document:
        """For formats with no pages. People get a suite's grid; data has every task and run."""
        document = [*self.opening(), Heading("Leaderboard", 2), *self.board(self.plot())]
        if caveats := self.caveats():
            document += [Heading("Before you quote a figure", 2), *caveats]
        if self.is_suite:
            document += [Heading("Tasks", 2), *self.grid.document(), *self._health]
            document += [self.overview()] if is_data else self.across_tasks()
        else:
            document += [Heading("What to use for each task", 2), *self.picks(), self.overview()]
        is_whole = is_data or not self.is_suite
        for name in self.tasks:
            if body := self.task(name) if is_whole else self.note(name):
                document += [Heading(name, 2), *body]
        document += [Heading("Harness friction", 2), *self.friction()]
        if is_whole and (unrun := list(unrun_tasks(self.selection))):
            document += [Heading("Not run", 2), *map(Sentence, unrun)]
        elsewhere = Sentence("`retort report --format csv` lists them, and the HTML shows each.")
        document += [
            Heading("Runs", 2),
            *self._shown([self.runs_table() if is_whole else elsewhere]),
        ]
        placed = {id(block) for block in document}
        for run in self.selection.runs:
            if run.id in self.notes and id(self.notes[run.id]) not in placed:
                document += [Heading(f"Run {run.id}", 3), self.notes[run.id]]
        return document

    def note(self, subject: str) -> Document:
        return [self.notes[subject]] if subject in self.notes else []

    @cached_property
    def _ranking(self) -> Ranking:
        return rank(self._results)

    @cached_property
    def _board(self) -> Table:
        return whole_board(self._ranking, self.marks_of_all)

    @cached_property
    def _health(self) -> Document:
        return health_document(self._results)

    @cached_property
    def _caveats(self) -> list[Sentence]:
        """A mark of every run is a warning at the top, and so are figures that are made up."""
        urgent = tuple(f"{mark_title(mark)} (" for mark in (*self.marks_of_all, MADE_UP))
        notes = [*self.selection.notes(), *sampling_notes(self._results), *caveats(self._results)]
        return [
            Sentence(note, "warning" if note.startswith(urgent) else "caveat") for note in notes
        ]

    def _marks_of_pick(self) -> Document:
        ranked = self._ranking.ranked
        pick = ranked[0] if len(ranked) == 1 else choice(self._ranking)
        own = group_marks(pick.entrant.results) if pick else []
        own = [mark for mark in own if mark not in self.marks_of_all]
        is_urgent = any(mark.startswith(URGENT_MARKS) for mark in own)
        return [Sentence(f"Mind its marks: {'; '.join(own)}.", "warning")] if is_urgent else []

    def _shown(self, document: Document) -> Document:
        document = [
            marks_beside_figures(block, self.marks_of_all).without_unknown()
            if isinstance(block, Table)
            else block
            for block in document
        ]
        return document if self.with_code else without_code(document)

    def _summary(self) -> str:
        runs = self.selection.runs
        days = sorted({run.started_at[:10] for run in runs if run.started_at})
        tasks = plural(len(self.tasks), "task")
        experiments = plural(len({run.experiment for run in runs}), "experiment")
        text = f"{plural(len(runs), 'run')} of {tasks} in {experiments}"
        if len(days) > 1:
            text += f", from {days[0]} to {days[-1]}"
        elif days:
            text += f", on {days[0]}"
        unknown = sum(run.cost_usd is None for run in runs)
        if unknown == len(runs):
            return f"{text}. No run's cost is known."
        spend = dollars(sum(result.spend_usd for result in self._results))
        rest = f", besides {plural(unknown, 'run')} of unknown cost" if unknown else ""
        least = "at least " * any(run.usage_partial for run in runs)
        return f"{text}. They cost {least}{spend} in all{rest}."
