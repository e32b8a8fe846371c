"""The few sentences that open a report: what to use, what it costs, how sure, and a surprise."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

from pytest_retort.reports.best import FAIR_EVIDENCE
from pytest_retort.reports.differences import Pair
from pytest_retort.reports.document import Document, Sentence
from pytest_retort.reports.figures import (
    duration,
    fine_dollars,
    listing,
    percent,
    plural,
    ratio_of,
    times,
)
from pytest_retort.reports.leaderboard.answer import answer
from pytest_retort.reports.leaderboard.ranking import ROUNDING, Ranking, Standing
from pytest_retort.reports.links import runs_link, side_by_side_link, task_link
from pytest_retort.reports.marks import may_be_unearned, mixed_parts, only_checks_the_task
from pytest_retort.reports.pairing import change_in_rate, is_clearly_lower
from pytest_retort.reports.summary import whole_cost
from pytest_retort.stats.intervals import FEW_TASKS

SURPRISING = 1.5  # the least ratio that is worth a sentence
FEWEST_RUNS = 4  # of a stack that a surprise speaks of
LONGEST_NAMES = 60  # characters; past that, stacks are counted


def headline(ranking: Ranking, tasks: int, records: Sequence[Pair]) -> Document:
    """`tasks` counts all in the report, ranked on or not. `records` may be set side by side."""
    unweighed = " ".join(_not_weighed(ranking))
    ranking = _usable(ranking)
    pick = choice(ranking)
    if pick is None:
        said = [Sentence(answer(ranking)[0], "answer")]
    else:
        is_sure = _most_behind(pick, ranking) < ranking.margin and not any(_flaws(pick, ranking))
        verdict = f"Use {pick.label}." if is_sure else f"Best so far: {pick.label}."
        links = {each.name: runs_link(stack=each.label) for each in ranking.ranked}
        links |= {task: task_link(task) for task, _ in list(pick.cells)[:FEW_TASKS]}
        said = [Sentence(verdict, "answer", {pick.label: runs_link(stack=pick.label)})]
        for text in (" ".join(_cost(pick, ranking, tasks)), " ".join(_doubts(pick, ranking))):
            said.append(Sentence(text, "lead", links))
    said += [Sentence(unweighed, "lead")] if unweighed else []
    surprises = [*_dearer_and_no_better(ranking), *_far_apart(records)]
    size, surprise = max(surprises, key=lambda found: found[0], default=(0, None))
    return [*said, surprise] if surprise and size >= SURPRISING else [*said]


def choice(ranking: Ranking) -> Standing | None:
    """The cheapest per pass of those near the best pass rate. None if there is no choice."""
    ranking = _usable(ranking)
    if len(ranking.ranked) < 2 or not ranking.leader.rate or _is_checker(ranking.leader):
        return None
    return min(_contenders(ranking), key=lambda s: (s.cost_per_pass, -_floor(s), _time(s)))


def _is_checker(standing: Standing) -> bool:
    return only_checks_the_task(standing.entrant.results[0])


def _usable(ranking: Ranking) -> Ranking:
    """Without the agents that only check the tasks, unless there are no others."""
    kept = [each for each in ranking.ranked if not _is_checker(each)]
    if len(kept) in (0, len(ranking.ranked)):
        return ranking
    leader = replace(kept[0], against_leader=None)
    others = (replace(s, against_leader=change_in_rate(leader.cells, s.cells)) for s in kept[1:])
    return replace(ranking, ranked=[leader, *others])


def _not_weighed(ranking: Ranking) -> Iterator[str]:
    if checkers := [each.name for each in ranking.ranked if _is_checker(each)]:
        yield f"Not stacks to choose, since they only check the tasks: {listing(checkers)}."
    unranked = [*(each.entrant for each in ranking.partial), *ranking.apart]
    for why, names in (
        ("having too few of the same tasks", [each.name for each in unranked if each.cells]),
        ("having no verdict", [each.name for each in unranked if not each.cells]),
    ):
        if names and ranking.ranked:
            yield f"Not ranked, for {why}: {_named(names)}."


def _named(stacks: Sequence[str]) -> str:
    names = listing(stacks)
    return names if len(names) <= LONGEST_NAMES else plural(len(stacks), "other stack")


def _flaws(pick: Standing, ranking: Ranking) -> Iterator[str]:
    """What no interval allows for."""
    if unearned := sum(map(may_be_unearned, pick.summary.results)):
        yield f"{unearned:,} of its passes may not be earned."
    mixed = (
        mixed_parts(result.run for each in ranking.ranked for result in each.cells[cell])
        for cell in pick.cells
    )
    if tasks := sum(map(bool, mixed)):
        yield f"The runs of {plural(tasks, 'task')} mix setups, which may favour a stack."


def _contenders(ranking: Ranking) -> list[Standing]:
    """Those that are shown to be near it, if any is, and not only those that look so."""
    least = ranking.leader.rate - ranking.margin - ROUNDING
    near = [each for each in ranking.ranked if each.rate and each.rate >= least]
    if ranking.tasks > FEW_TASKS:
        return [each for each in near if _most_behind(each, ranking) < ranking.margin] or near
    # Among many stacks with a run or two each, the cheapest that passed is often a lucky one.
    return [each for each in near if _floor(each) > FAIR_EVIDENCE] or near


def _floor(standing: Standing) -> float:
    return standing.summary.pass_rate.low or 0


def _time(standing: Standing) -> float:
    return standing.summary.time.value if standing.summary.time else math.inf


def _most_behind(pick: Standing, ranking: Ranking) -> float:
    """How far its pass rate may be below the leader's or, if it leads, below another's."""
    if pick.against_leader:
        return -(pick.against_leader.low or 0)
    return max(each.against_leader.high or 0 for each in ranking.ranked if each.against_leader)


def _cost(pick: Standing, ranking: Ranking, tasks: int) -> Iterator[str]:
    summary, leader = pick.summary, ranking.leader
    text = f"It passes {percent(pick.rate)} of {plural(ranking.tasks, 'task')}"
    if ranking.tasks <= FEW_TASKS:
        passes, runs = sum(result.passed for result in summary.results), len(summary.results)
        names = list(dict.fromkeys(task for task, _ in pick.cells))
        which = listing(names) if len(names) <= 2 else plural(len(names), "task")
        text = f"It passed {passes:,} of {plural(runs, 'run')} of {which}"
    figures = [f"{fine_dollars(pick.cost_per_pass)} a pass"] if summary.cost_per_pass else []
    figures += [f"{duration(summary.time.value)} a run"] if summary.time else []
    yield f"{text}, at {listing(figures)}." if figures else f"{text}."
    if not summary.cost_per_pass:
        yield "Its cost is unknown."
    if leader.rate > pick.rate + ROUNDING:
        ratio = leader.summary.cost_per_pass and ratio_of(leader.cost_per_pass, pick.cost_per_pass)
        price = f", at {times(ratio)} the cost" if ratio else ""
        rate = percent(leader.rate) if percent(leader.rate) != percent(pick.rate) else "barely more"
        yield f"{leader.name} passes {rate}{price}."
    cheaper = [
        f"{each.name} ({percent(each.rate)}, {fine_dollars(each.cost_per_pass)})"
        for each in dict.fromkeys([ranking.cheapest_within_margin, *ranking.priced[:1]])
        if each and each.cost_per_pass < pick.cost_per_pass
    ]
    if cheaper and summary.cost_per_pass:
        yield f"A pass costs less with {listing(cheaper)}."
    unpriced = [each.name for each in _contenders(ranking) if not each.summary.cost_per_pass]
    if unpriced and summary.cost_per_pass:
        yield f"The cost of {_named(unpriced)} is unknown, and may be lower."
    paid = [each for each in _contenders(ranking) if 0 < each.cost_per_pass < math.inf]
    if paid and not pick.cost_per_pass:  # a free one needs a machine of its own
        other = min(paid, key=lambda each: each.cost_per_pass)
        yield f"The paid alternative is {other.name}, at {fine_dollars(other.cost_per_pass)}."
    if ranking.tasks < tasks:
        rest = plural(tasks - ranking.tasks, "task")
        yield f"That leaves out {rest} on which not every stack has a verdict."


def _doubts(pick: Standing, ranking: Ranking) -> Iterator[str]:
    behind = _most_behind(pick, ranking)
    gap = plural(math.ceil(behind * 100 - ROUNDING), "point")
    rival = "" if pick is ranking.leader else ranking.leader.name
    if len(ranking.ranked) == 2:
        rival = next(each.name for each in ranking.ranked if each is not pick)
    if behind < 0:
        yield f"It clearly passes more often than {rival or 'any other stack'}."
    elif behind < ranking.margin:
        yield f"With 95% confidence, it is at most {gap} behind {rival or 'the best'}."
    else:
        unit = "tasks" if ranking.tasks > FEW_TASKS else "runs"
        yield f"There are too few {unit} to be sure: it may be {gap} behind {rival or 'the best'}."
    alike = [
        each.name
        for each in ranking.ranked
        if each is not pick
        and abs(each.rate - pick.rate) < ROUNDING
        and math.isclose(each.cost_per_pass, pick.cost_per_pass)
    ]
    dearer = [each for each in _contenders(ranking) if each is not pick and each in ranking.priced]
    if alike:
        figures = "pass rate and cost" if pick.summary.cost_per_pass else "pass rate"
        yield f"It ties with {_named(alike)} in {figures}."
    elif dearer and pick.cost_per_pass:
        other = min(dearer, key=lambda each: each.cost_per_pass)
        if not is_clearly_lower(pick.cells, other.cells, whole_cost, per_pass=True):
            yield f"It is not clearly cheaper than {other.name}."
    yield from _flaws(pick, ranking)


def _dearer_and_no_better(ranking: Ranking) -> Iterator[tuple[float, Sentence]]:
    costs = {
        each: each.summary.cost.value
        for each in ranking.ranked
        if each.summary.cost and each.summary.cost.value and each.summary.cost.n >= FEWEST_RUNS
    }
    earned = {each for each in costs if not any(map(may_be_unearned, each.summary.results))}
    pairs = [
        (dear, cheap)
        for dear, cheap in permutations(costs, 2)
        if cheap in earned and cheap.rate and dear.rate <= cheap.rate + ROUNDING
    ]
    if pairs:
        dear, cheap = max(pairs, key=lambda pair: costs[pair[0]] / costs[pair[1]])
        ratio = costs[dear] / costs[cheap]
        rates = f"passes {percent(dear.rate)} against {percent(cheap.rate)}"
        is_lower = percent(dear.rate) != percent(cheap.rate)
        text = (
            f"Paying more did not help here: a run of {dear.name} costs {times(ratio)} as much as "
            f"one of {cheap.name}, and {rates if is_lower else 'passes no more often'}."
        )
        links = {each.name: runs_link(stack=each.label) for each in (dear, cheap)}
        yield ratio, Sentence(text, "lead", links)


def _far_apart(records: Sequence[Pair]) -> Iterator[tuple[float, Sentence]]:
    for fast, slow in records:
        if ratio := ratio_of(slow.duration_seconds, fast.duration_seconds):
            passes = f"Two passes of {fast.task}"
            text = (
                f"{passes} are {times(ratio)} apart in time: {duration(fast.duration_seconds)} "
                f"and {duration(slow.duration_seconds)}."
            )
            yield (
                ratio,
                Sentence(text, "lead", {passes: side_by_side_link(fast.run.id, slow.run.id)}),
            )
