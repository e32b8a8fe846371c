"""One run on a page: figures, requirements, findings, files and the condensed log."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, replace

from pytest_retort.errors import BadInput
from pytest_retort.reports.columns import RESULT_COLUMNS, Sizes, result_row, transposed
from pytest_retort.reports.document import Column, Document, Heading, Lines, Sentence, Shown, Table
from pytest_retort.reports.figures import (
    count,
    dollars,
    duration,
    listing,
    number,
    plural,
    reward,
    times,
)
from pytest_retort.reports.friction import friction_of
from pytest_retort.reports.marks import MEANINGS, mark_title, marks
from pytest_retort.reports.steps import agent_steps, clip, condensed_log, habits
from pytest_retort.store.cells import CellResult, cell_results
from pytest_retort.store.folder import RunFolder
from pytest_retort.values.run import Launch, Run
from pytest_retort.values.score import Judgement, Score

MOST_LOG_LINES = 40
MOST_FILES = 15
MOST_EVIDENCE = 1500  # characters
REWARD_COLUMN = Column("reward", "reward", reward)
FURTHER_COLUMNS = [
    REWARD_COLUMN,
    Column("tests_failed", "own tests failed", count),
    Column("token_parts", "token parts"),
    Column("cost_source", "cost source"),
    Column("judge_cost_usd", "judge's cost", dollars),
    Column("peak_context", "peak context", count),
    Column("first_answer_seconds", "first answer", duration),
    Column("median_answer_seconds", "median answer", duration),
    Column("settings", "settings"),
    Column("answered_model", "model that answered"),
    Column("tool_used", "tooling was used"),
    Column("concurrency", "cells at once", count),
    Column("sandbox", "sandbox"),
    Column("network", "network"),
    Column("refused_hosts", "refused hosts"),
    Column("gateway_tokens", "tokens at the gateway", count),
    Column("logged_tokens", "tokens in its own log", count),
    Column("versions", "versions"),
    Column("imported_scores", "imported scores"),
    Column("bench", "setup"),
]
REQUIREMENT_COLUMNS = [
    Column("id", "id"),
    Column("met", "met"),
    Column("decided_by", "decided by"),
    Column("text", "requirement"),
    Column("evidence", "evidence"),
    Column("judge_met"),
    Column("judge_evidence"),
]
FINDING_COLUMNS = [Column(name, name) for name in ("severity", "kind", "text", "place")]
FILE_COLUMNS = [Column("path", "file"), Column("lines", "lines", count), Column("is_test", "test")]


def run_document(run: Run, cell: CellResult, sizes: Sizes, *, whole: bool = False) -> Document:
    """`cell` is the result that the run is a launch of. `whole` leaves nothing out."""
    document: Document = [Heading(f"{run.task}: {run.status}")]
    if run.reason:
        document.append(Sentence(f"Reason: {clip(run.reason, MOST_EVIDENCE)}"))
    launch, score, problem = journal_of(run)
    document += map(Sentence, remarks(run, cell, sizes, launch))
    document.append(figures_table(run, cell, sizes))
    if problem:
        document.append(Sentence(problem))
    if score:
        document += map(Sentence, not_measured(score))
        document += (
            rewards(score) + requirements(score) + failed_tests(score) + _files(score, whole)
        )
        document += opinion(score.judgement) if score.judgement else []
    return document + _transcript(run, whole)


def journal_of(run: Run) -> tuple[Launch | None, Score | None, str | None]:
    """Its launch and latest score, or else why they cannot be had."""
    if not (run.folder and run.folder.is_dir()):
        return None, None, "Its folder is gone, so only its figures are known."
    folder = RunFolder(run.folder)
    try:
        return folder.launch(), folder.brief_score(), None
    except BadInput as error:
        return None, None, str(error)


def alone(run: Run) -> CellResult:
    return cell_results([run])[0]


def figures_table(run: Run, cell: CellResult, sizes: Sizes) -> Table:
    row = result_row(alone(run), sizes)
    if run.attempt > 1 and not cell.lacks_first_attempt:
        row = result_row(alone(replace(run, attempt=1)), sizes)  # its own figures are whole
        row["marks"].append("second try")
    row |= {column.key: getattr(run, column.key, None) for column in FURTHER_COLUMNS}
    parts = {
        "input": run.input_tokens,
        "cached": run.cached_tokens,
        "cache write": run.cache_write_tokens,
        "output": run.output_tokens,
    }
    known = {name: tokens for name, tokens in parts.items() if tokens is not None}
    for key, pairs in (
        ("token_parts", known),
        ("settings", run.settings),
        ("versions", run.versions),
        ("imported_scores", run.imported_scores),
    ):
        words = (f"{k} {v if isinstance(v, str) else number(v)}" for k, v in pairs.items())
        row[key] = Shown(pairs, ", ".join(words)) if pairs else None
    refused = (f"{host} ({plural(n, 'time')})" for host, n in run.refused_hosts.items())
    row["refused_hosts"] = (
        Shown(run.refused_hosts, ", ".join(refused)) if run.refused_hosts else None
    )
    named = {column.key for column in RESULT_COLUMNS + FURTHER_COLUMNS}
    others = [
        Column(key, key.replace("_", " "), number) for key in run.measures if key not in named
    ]
    return transposed("run", [*RESULT_COLUMNS, *others, *FURTHER_COLUMNS], {"": row})


def remarks(run: Run, cell: CellResult, sizes: Sizes, launch: Launch | None) -> Iterator[str]:
    for mark in marks(alone(run)):
        if mark != "second try only" or cell.lacks_first_attempt:
            yield f"{mark_title(mark)}: {MEANINGS[mark]}."
    if launch and launch.read_hidden:
        yield f"It touched {listing(launch.read_hidden)}."
    if launch and launch.looked_up:
        yield f"It fetched with: {listing(launch.looked_up)}."
    if launch and launch.unenforced:
        yield f"Limits that this agent could not be held to: {listing(launch.unenforced)}."
    if others := [f"{other.id} ({other.status})" for other in cell.runs if other.id != run.id]:
        yield f"Other launches of this cell: {listing(others)}."
    if len(cell.counted) > 1:
        together = f"{duration(cell.duration_seconds)}; cost: {dollars(cell.cost_usd)}"
        yield f"Over both tries, time: {together}."
    if sizes.is_over_built(run):
        yield (
            f"Over-built: {count(run.lines)} lines, {times(sizes.relative(run))} the median of "
            "this task's other passes in the language."
        )


def not_measured(score: Score) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for name, measurement in sorted(score.measures.items()):
        if measurement.reason:
            by_reason.setdefault(measurement.reason, []).append(name)
    for reason, names in by_reason.items():
        yield f"Not measured ({', '.join(names)}): {clip(reason, 300).rstrip('.')}."


def rewards(score: Score) -> Document:
    named = score.rewards or ({} if score.reward is None else {"reward": score.reward})
    given = listing(f"{name} {reward(value)}" for name, value in named.items())
    return [Sentence(f"Its task's verifier gave: {given}.")] if given else []


def requirements(score: Score) -> Document:
    if not score.requirements:
        return []
    rows, details = [], list[Heading | Lines]()
    for result in score.requirements:
        # An unmet one's evidence is often many lines, and follows the table whole.
        brief = clip(result.evidence, 150) if result.met else ""
        rows.append(
            asdict(result)
            | {
                "text": Shown(result.text, clip(result.text, 150)),
                "evidence": Shown(result.evidence, brief),
                "decided_by": Shown(
                    result.decided_by, result.decided_by.replace("judge", "a model")
                ),
            }
        )
        lines = [] if result.met else result.evidence[:MOST_EVIDENCE].splitlines()
        if result.judge_met not in (None, result.met):
            lines.append(f"The judge, a model, disagrees: {clip(result.judge_evidence, 300)}")
        if lines:
            title = f"{result.id} is {'met' if result.met else 'unmet'}: {clip(result.text, 200)}"
            details += [Heading(title.rstrip("."), 3), Lines("evidence", lines)]
    met = sum(result.met for result in score.requirements)
    heading = Heading(f"Requirements: {met} of {len(rows)} met", 2)
    return [heading, Table("requirements", REQUIREMENT_COLUMNS, rows, wrap=50), *details]


def failed_tests(score: Score) -> Document:
    document: Document = []
    for title, suite in (("Its own tests", score.tests), ("The seed's tests", score.seed_tests)):
        if suite and (suite.problem or suite.failed):
            lines = (suite.problem or "")[:MOST_EVIDENCE].splitlines()
            failed = [case for case in suite.cases if case.outcome == "failed"][:MOST_FILES]
            lines += [f"{clip(case.id, 80)}: {clip(case.message, 120)}" for case in failed]
            document += [Heading(f"{title} that failed", 2), Lines("failed_tests", lines)]
    return document


def _files(score: Score, whole: bool) -> Document:
    if not score.files:
        return []
    files = sorted(score.files, key=lambda file: -file.lines)
    shown = files if whole else files[:MOST_FILES]
    lines = plural(sum(file.lines for file in files), "line")
    document: Document = [
        Heading(f"Files: {len(files):,}, with {lines} written", 2),
        Table("files", FILE_COLUMNS, [asdict(file) for file in shown]),
    ]
    if len(shown) < len(files):
        document.append(Sentence(f"And {plural(len(files) - len(shown), 'smaller file')}."))
    return document


def opinion(judgement: Judgement) -> Document:
    document: Document = [Heading(f"A model's opinion ({judgement.model})", 2)]
    if judgement.summary:
        document.append(Sentence(clip(judgement.summary, MOST_EVIDENCE)))
    if judgement.idiomatic is not None:
        document.append(Sentence(f"It rates the code {judgement.idiomatic:.2f} of 1 as idiomatic."))
    rows = [
        asdict(finding)
        | {
            "text": Shown(finding.text, clip(finding.text, 200)),
            "place": Shown(finding.place, clip(finding.place, 60)),
        }
        for finding in judgement.findings
    ]
    document.append(Table("findings", FINDING_COLUMNS, rows, wrap=50))
    document += [
        Sentence(f"It calls this claim false: {claim}") for claim in judgement.false_claims
    ]
    if judgement.left_out:
        document.append(Sentence(f"It did not see all of {listing(judgement.left_out)}."))
    return document


def _transcript(run: Run, whole: bool) -> Document:
    steps = agent_steps(run)
    if not steps:
        return [Sentence("Its log has no steps to show." if run.has_log else "No log was kept.")]
    calls = (call for step in steps for call in step.tool_calls)
    frictions = list(dict.fromkeys(filter(None, map(friction_of, calls))))
    return [
        Heading("What the agent did", 2),
        *([Sentence(f"Friction: {listing(frictions)}.")] if frictions else []),
        *habits(steps),
        Heading("Condensed log", 3),
        condensed_log(steps, None if whole else MOST_LOG_LINES),
    ]
