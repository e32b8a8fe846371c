"""The parts of a run's page that come from its folder, each as HTML."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from pytest_retort.reports import run_page
from pytest_retort.reports.change import folder_with_work, outside_note, team_change, work_change
from pytest_retort.reports.document import Document, Heading, Sentence, Table
from pytest_retort.reports.figures import listing, plural
from pytest_retort.reports.html.blocks import document_html
from pytest_retort.reports.html.code import CodeWriter
from pytest_retort.reports.html.limits import ELSEWHERE, Limits
from pytest_retort.reports.html.transcript import transcript_html
from pytest_retort.reports.publishing import without_code
from pytest_retort.reports.steps import all_steps, habits, steps_so_far
from pytest_retort.reports.whole import Report
from pytest_retort.store.cells import CellResult
from pytest_retort.values.run import CSV_SOURCE, Run
from pytest_retort.values.score import Score

Parts = dict[str, str]  # by the names that scripts/run.js puts in order

LEFT_OUT = f"Its change and transcript are left out, to keep this file small. {ELSEWHERE}"
NOT_KEPT = "Its work was not kept, so its change is unknown."
NO_CODE = "This report was made without source and transcripts."


class Details:
    def __init__(self, report: Report, limits: Limits) -> None:
        self._report, self._limits = report, limits
        self._code, self._room = CodeWriter(limits), limits.work_in_all

    def of_all(self) -> Iterator[tuple[str, Parts]]:
        """Within the limits. A run from a CSV has nothing that its row lacks, but for a note."""
        launches = [
            (run, result)
            for result in self._by_interest()
            for run in reversed(result.runs)
            if run.imported_from != CSV_SOURCE or run.id in self._report.notes
        ]
        for run, result in launches[: self._limits.runs_with_evidence]:
            yield run.id, self.of(run, result)

    def of(self, run: Run, result: CellResult) -> Parts:
        report = self._report
        launch, score, problem = run_page.journal_of(run)
        if not report.with_code:  # these are its commands, and paths on this machine
            launch = launch and replace(launch, looked_up=(), read_hidden=())
            problem = problem and "Its folder is gone or damaged, so only its figures are known."
        remarks = [*run_page.remarks(run, result, report.sizes, launch), *filter(None, [problem])]
        documents: dict[str, Document] = {
            "evidence": [
                *(Sentence(remark, "caveat") for remark in remarks),
                *report.note(run.id),
                *(_evidence(score) if score else ()),
                *_refused_hosts(run),
            ],
            "opinion": run_page.opinion(score.judgement) if score and score.judgement else [],
            "figures": [
                Heading("Every figure", 2, folded=True),
                run_page.figures_table(run, result, report.sizes),
                *map(Sentence, run_page.not_measured(score) if score and report.with_code else ()),
            ],
        }
        if not report.with_code:
            documents |= {"evidence": without_code(documents["evidence"]), "opinion": []}
        others = [other.id for other in result.runs if other is not run]
        parts = {name: document_html(document, others) for name, document in documents.items()}
        return parts | self._work(run)

    def _work(self, run: Run) -> Parts:
        if not self._report.with_code:
            return {"change": _said(NO_CODE)}
        if self._room <= 0 and (run.has_log or run.archived):
            return {"change": _said(LEFT_OUT)}
        parts = {"transcript": self._transcript(run)}
        if folder := folder_with_work(run):
            own = self._code.change_html(work_change(folder))
            if note := outside_note(folder) or ("" if own else "It changed no file."):
                own += _said(note)
            parts["change"] = f"<h2>Its change</h2>{own}"
            if team := self._code.change_html(team_change(folder)):
                parts["team"] = f"<h2>The team's own change</h2>{team}"
        elif run.status != "running":
            parts["change"] = _said(NOT_KEPT)
        self._room -= sum(map(len, parts.values()))
        return parts

    def _transcript(self, run: Run) -> str:
        steps = all_steps(run) or steps_so_far(run)
        if not steps:
            return _said("Its log has no steps to show." if run.has_log else "No log was kept.")
        summary = document_html(habits([step for step in steps if step.source == "agent"])[:1])
        listed = transcript_html(steps, run.cost_usd, self._limits)
        return f"<h2>What the agent did</h2>{summary}{listed}"

    def _by_interest(self) -> list[CellResult]:
        """Those with a note or a record; then one of each cell, first where stacks disagree."""
        report, seen = self._report, Counter[object]()
        tasks = [] if report.is_suite else report.tasks.values()
        featured = {holder.run.id for task in tasks for holder in task.records.values()}
        featured |= report.notes.keys()
        order = {row.task: (row.pass_rate in (0, 1), n) for n, row in enumerate(report.grid.rows)}

        def place(result: CellResult) -> tuple[bool, int, tuple[bool, int]]:
            seen[cell := (result.task, result.stack, result.status)] += 1
            return (
                not any(run.id in featured for run in result.runs),
                seen[cell],
                order[result.task],
            )

        latest_first = report.selection.results[::-1]
        return sorted(latest_first, key=place)


def _said(text: str) -> str:
    return document_html([Sentence(text, "small")])


def _evidence(score: Score) -> Document:
    """What fell short stands open, and the table of all requirements is folded."""
    document = run_page.rewards(score)
    if score.requirements:
        heading, table, *unmet = run_page.requirements(score)
        assert isinstance(table, Table)
        document += [heading, *unmet, Heading("Each requirement", 3, folded=True), table]
    return document + run_page.failed_tests(score)


def _refused_hosts(run: Run) -> Document:
    hosts = [f"{host} ({plural(n, 'time')})" for host, n in run.refused_hosts.items()]
    return [Heading("Refused hosts", 2), Sentence(f"{listing(hosts, 100)}.")] if hosts else []
