"""Why two runs differ, as far as their figures and logs tell, and whether they can be compared."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from pytest_retort.reports.document import Sentence
from pytest_retort.reports.figures import count, listing, plural, ratio_of, times
from pytest_retort.reports.marks import (
    may_be_unearned,
    mixed_parts,
    only_checks_the_task,
    setup_parts,
)
from pytest_retort.reports.run_page import journal_of
from pytest_retort.reports.stacks import UNSET
from pytest_retort.reports.steps import agent_steps, clip, failed_commands, tool_mix
from pytest_retort.store.cells import CellResult, varying
from pytest_retort.task.bundled import bundled_tasks

Pair = tuple[CellResult, CellResult]

NOTABLE = 1.5  # times
MOST_TOOLS = 4
MOST_EXTRAS = 3


def comparable(passes: Sequence[CellResult]) -> list[CellResult]:
    """Of one task's passes, where there are such: the earned, with a log, in the usual setup."""
    earned = [result for result in passes if not _why_unearned(result)] or list(passes)
    logged = [result for result in earned if result.run.has_log] or earned
    by_setup = {(result.run.bench, result.stack): result.run for result in logged}
    parts = {setup: list(setup_parts(run)) for setup, run in by_setup.items()}
    values: dict[tuple[str, object], Counter[str]] = defaultdict(Counter)
    for setup, amount in Counter((r.run.bench, r.stack) for r in reversed(logged)).items():
        for part, scope, value in parts[setup]:
            values[part, scope][value] += amount
    usual = {key: seen.most_common(1)[0][0] for key, seen in values.items()}
    kept = {key for key, own in parts.items() if all(usual[p, s] == v for p, s, v in own)}
    return [result for result in logged if (result.run.bench, result.stack) in kept] or logged


def obstacles(pair: Pair, titles: Sequence[str]) -> list[str]:
    """Why the two may not be set side by side as like with like."""
    found = [
        f"the {title} {why}"
        for title, each in zip(titles, pair, strict=True)
        if (why := _why_unearned(each))
    ]
    unlogged = [title for title, each in zip(titles, pair, strict=True) if not each.run.has_log]
    if unlogged:
        found.append(f"the {unlogged[0]} has no log" if len(unlogged) == 1 else "neither has a log")
    if parts := mixed_parts(result.run for result in pair):
        found.append(f"their setups differ in: {listing(parts)}")
    elif pair[0].run.imported_from and pair[0].experiment != pair[1].experiment:
        found.append("they were imported from different experiments, whose setups are unknown")
    return found


def _why_unearned(result: CellResult) -> str:
    if only_checks_the_task(result):
        return "only checks the task"
    return "may have seen the answer" if may_be_unearned(result) else ""


def why_they_differ(pair: Pair, titles: Sequence[str]) -> str:
    """Of the second against the first."""
    said = [_stacks(pair), _amounts(pair, titles[1]), *_logs(pair, titles)]
    return " ".join(filter(None, said))


def _stacks(pair: Pair) -> str:
    one, two = (result.levels for result in pair)
    changes = [
        f"{factor} ({two.get(factor, UNSET)} against {one.get(factor, UNSET)})"
        for factor in varying([one, two])
    ]
    if changes:
        return f"Their stacks differ in {listing(changes)}."
    return "Both are runs of one stack, so this is how much it varies."


def _amounts(pair: Pair, title: str) -> str:
    one, two = pair
    figures = [
        ("took {} turns against {}", two.turns, one.turns),
        ("wrote {} lines against {}", two.run.lines, one.run.lines),
        ("has {} tests of its own against {}", two.run.tests_passed, one.run.tests_passed),
    ]
    parts = [
        text.format(count(a), count(b)) for text, a, b in figures if None not in (a, b) and a != b
    ]
    said = f"The {title} {listing(parts)}." if parts else ""
    pace = ratio_of(*(ratio_of(each.duration_seconds, each.turns) for each in (two, one)))
    if pace and pace >= NOTABLE:
        said += f" A turn of the {title} took {times(pace)} as long."
    return said.strip()


def _logs(pair: Pair, titles: Sequence[str]) -> Iterator[str]:
    logs = [agent_steps(result.run) for result in pair]
    if not all(map(tool_mix, logs)):
        return
    one, two = (
        ", ".join(f"{n:,} {tool}" for tool, n in tool_mix(steps).most_common(MOST_TOOLS))
        for steps in logs
    )
    if one != two:
        yield f"The {titles[1]} called {two}; the {titles[0]} {one}."
    failed = [len(failed_commands(steps)) for steps in logs]
    if failed[0] != failed[1]:
        yield f"{plural(failed[1], 'command')} of the {titles[1]} failed, against {failed[0]:,}."


def scope_of(pair: Pair, titles: Sequence[str]) -> Iterator[Sentence]:
    """What each did beyond what the task asks."""
    for title, result in zip(titles, pair, strict=True):
        score = journal_of(result.run)[1]
        findings = score.judgement.findings if score and score.judgement else ()
        if extras := [clip(f.text, 80).rstrip(".") for f in findings if f.kind == "scope"]:
            text = f"The judge, a model, found that the {title} went beyond the task"
            yield Sentence(f"{text}: {'; '.join(extras[:MOST_EXTRAS])}.", "quoting")
        if files := int(result.run.measures.get("extra_files") or 0):
            yield Sentence(f"The {title} touched {plural(files, 'file')} that the team did not.")


def what_is_asked(result: CellResult) -> str:
    """As the run recorded it, or else as the bundled task has it."""
    launch, score, _ = journal_of(result.run)
    text = launch.task_description if launch else ""
    if not text and result.task in bundled_tasks():
        text = bundled_tasks()[result.task].description
    if text and text[-1] not in ".!?":  # a commit's title
        text += "."
    amount = len(score.requirements) if score else 0
    return f"{text} It has {plural(amount, 'requirement')}.".strip() if amount > 1 else text
