"""The leaderboard, in the lengths that its several places need."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_retort.reports.document import Document, Sentence
from pytest_retort.reports.figures import percent, plural
from pytest_retort.reports.leaderboard.answer import answer, coverage_notes
from pytest_retort.reports.leaderboard.cascade import cascade_document
from pytest_retort.reports.leaderboard.health import health_document
from pytest_retort.reports.leaderboard.ranking import Ranking
from pytest_retort.reports.leaderboard.table import leaderboard_table
from pytest_retort.store.cells import CellResult


def short_leaderboard(ranking: Ranking) -> Document:
    """The answer, the table, and what they leave out."""
    return [
        *map(Sentence, answer(ranking)),
        leaderboard_table(ranking),
        *map(Sentence, [*legend(ranking), *coverage_notes(ranking)]),
    ]


def whole_leaderboard(
    ranking: Ranking, results: Sequence[CellResult], *, in_full: bool = False
) -> Document:
    health = health_document(results, in_full=in_full)
    return [*short_leaderboard(ranking), *cascade_document(ranking), *health]


def reliable_pick(ranking: Ranking, reliable: float) -> Document:
    """What `retort best --min-pass-rate` asks, of the whole suite."""
    if not ranking.ranked:
        return []
    bar = f"at least {percent(reliable)} of the {plural(ranking.tasks, 'shared task')}"
    passing = [each for each in ranking.ranked if each.rate >= reliable - 1e-9]
    if not passing:
        return [Sentence(f"No stack passes {bar}.")]
    picks = {
        "cheapest per pass": [(e.value, s.name) for s in passing if (e := s.summary.cost_per_pass)],
        "fastest": [(e.value, s.name) for s in passing if (e := s.summary.time)],
    }
    said = "".join(f" The {pick} is {min(known)[1]}." for pick, known in picks.items() if known)
    return [Sentence(f"{plural(len(passing), 'stack passes', 'stacks pass')} {bar}.{said}")]


def legend(ranking: Ranking) -> list[str]:
    if not ranking.ranked:
        return []
    text = "Each task weighs the same, and brackets hold 95% intervals."
    if len(ranking.ranked) > 1:
        text += " The gap is to the leader, paired by task."
        if any(standing.is_close for standing in ranking.ranked):
            text += " Close: it cannot be told from the leader."
        if ranking.priced:
            text += " Front: no other stack beats it in both pass rate and cost per pass."
    return [text]
