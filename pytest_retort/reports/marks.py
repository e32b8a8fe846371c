"""What a reader must know before trusting a figure: marks on one run, and notes on many."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pytest_retort.agents.costs.identity import is_another_model
from pytest_retort.reports.figures import listing, plural
from pytest_retort.store.cells import CellResult, levels_of
from pytest_retort.values.attempt import Ending, Usage
from pytest_retort.values.run import CSV_SOURCE, HARBOR_SOURCE, Run
from pytest_retort.values.verdict import VERDICTS

COST_GAP = 0.10
USAGE_GAP = 0.01
UNEARNED = ("read hidden files", "looked up")
TASK_CHECKERS = ("reference", "noop", "oracle", "nop")  # the last two are Harbor's

MEANINGS = {
    "read hidden files": "the transcript touches the task's checks or solutions, so a pass may "
    "not be earned",
    "looked up": "the transcript fetches the task's own repository or package, so a pass may not "
    "be earned",
    "unsealed": "its task asks for less network than it had, so the answer may have been in reach",
    "scripted model": "a script played the model, so the figures are made up",
    "wrote nothing": "the agent ended by itself with no line written; if that recurs, check the "
    "model's server before you blame the model",
    "imported": "judged by a model in another harness, with no hidden checks",
    "from Harbor": "Harbor ran it, and its verifier gave the reward",
    "from a file": "its verdict and figures were imported from a CSV, and not checked here",
    "second try": "time and cost are those of both tries",
    "second try only": "time and cost lack the first attempt's, so they are too low",
    "second try lost": "the first try failed and the second has no verdict, so it counts as a "
    "failure until a resume",
    "flaky": "the work was scored twice, and the scores differ for no known reason",
    "paused": "pytest or the machine stood still while the agent worked, so its time is unknown",
    "capped": "stopped by a race, so time and cost are lower bounds",
    "partial usage": "the agent's counts were cut short, so tokens and cost are lower bounds",
    "list price": "a login paid, so the cost is a list-price equivalent",
    "cost gap": f"the reported cost and the cost at list prices differ by over {COST_GAP:.0%}",
    "usage gap": f"the gateway's token count and the agent's differ by over {USAGE_GAP:.0%}",
}


def run_marks(run: Run) -> list[str]:
    """The marks of one launch, but for those that depend on its other tries."""
    applies = {
        "read hidden files": run.read_hidden,
        "looked up": run.looked_up,
        "unsealed": run.unsealed,
        "scripted model": run.launch_bench.get("scripted_model") == "yes",
        "wrote nothing": _wrote_nothing(run),
        "imported": run.imported_from not in (None, CSV_SOURCE, HARBOR_SOURCE),
        "from Harbor": run.imported_from == HARBOR_SOURCE,
        "from a file": run.imported_from == CSV_SOURCE,
        "flaky": run.flaky,
        "paused": "paused" in run.disturbances.get("agent", ""),
        "capped": run.status == "capped",
        "partial usage": run.usage_partial,
        "list price": run.payer == "login" and run.cost_usd is not None,
        "cost gap": _has_cost_gap(run),
        "usage gap": _has_usage_gap(run),
    }
    return [mark for mark, is_so in applies.items() if is_so]


def marks(result: CellResult) -> list[str]:
    found = {mark for run in result.counted or (result.run,) for mark in run_marks(run)}
    if result.second_try:
        found.add("second try only" if result.lacks_first_attempt else "second try")
    elif result.has_verdict and result.runs[-1].attempt > 1:
        found.add("second try lost")
    return [mark for mark in MEANINGS if mark in found]


def group_marks(results: Sequence[CellResult]) -> list[str]:
    """For a row that sums up several results: "imported", "second try (1 of 3)"."""
    counts = _count_marks(results)
    return [
        mark if amount == len(results) else f"{mark} ({amount} of {len(results)})"
        for mark, amount in counts.items()
    ]


def mark_title(mark: str) -> str:
    return mark[0].upper() + mark[1:]


def may_be_unearned(result: CellResult) -> bool:
    return result.passed and any(mark in UNEARNED for mark in marks(result))


def only_checks_the_task(result: CellResult) -> bool:
    """Its agent copies the task's own solution, or does nothing: nobody can choose it."""
    return result.run.model is None and result.run.agent in TASK_CHECKERS


def is_lower_bound(result: CellResult) -> bool:
    """Whether its cost and tokens fall short of what a whole run would show."""
    cut_short = any(run.usage_partial for run in result.counted)
    return cut_short or result.status == "capped" or result.lacks_first_attempt


def caveats(results: Sequence[CellResult]) -> list[str]:
    """The sentences that end every report: each mark's meaning, and any mix of setups."""
    notes = []
    for mark, amount in _count_marks(results).items():
        note = f"{mark_title(mark)} ({plural(amount, 'run')}): {MEANINGS[mark]}."
        if mark in UNEARNED:
            ids = (run.id for result in results for run in result.runs if mark in run_marks(run))
            note += f" See {listing(ids)}."
        notes.append(note)
    notes += substitution_notes(run for result in results for run in result.runs)
    return notes + list(bench_notes(result.run for result in results if result.has_verdict))


def substitution_notes(runs: Iterable[Run]) -> list[str]:
    pairs = Counter((run.model, run.answered_model) for run in runs if run.status not in VERDICTS)
    return [
        f"{answered} answered in place of {asked} in {plural(amount, 'run')}, not counted."
        for (asked, answered), amount in pairs.items()
        if asked and answered and is_another_model(asked, answered)
    ]


def bench_notes(runs: Iterable[Run]) -> Iterator[str]:
    by_task = defaultdict(list)
    for run in runs:
        by_task[run.task].append(run)
    tasks = defaultdict(list)
    for task, task_runs in sorted(by_task.items()):
        if parts := mixed_parts(task_runs):
            tasks[listing(parts)].append(task)
    for differences, names in tasks.items():
        yield f"The runs of {listing(names)} mix setups, which differ in: {differences}."


def mixed_parts(runs: Iterable[Run]) -> list[str]:
    """The parts of the setup that differ among one task's runs, where no level explains it."""
    distinct = {(run.bench, *levels_of(run).items()): run for run in runs}
    values: dict[tuple[str, object], set[str]] = defaultdict(set)
    for run in distinct.values():
        for part, scope, value in setup_parts(run):
            values[part, scope].add(value)
    return sorted({part for (part, _), seen in values.items() if len(seen) > 1})


def setup_parts(run: Run) -> Iterator[tuple[str, object, str]]:
    """Each part, the levels within which it should be constant, and its value."""
    scopes = {
        "prompt": (run.language, run.prompt, run.tooling, run.factors.get("framework")),
        "profile": (run.agent, run.model, run.factors.get("stack")),  # its digest has the model
        "tooling": run.tooling,
        "seed": run.language,
        "agent version": run.agent,
        "toolchain version": run.language,
    }
    versions = {f"{name} version": version for name, version in run.versions.items()}
    yield "the tool that ran them", None, run.imported_from or ""
    for part, value in {
        "network": "open",
        **run.launch_bench,
        **versions,
        **run.scoring_bench,
    }.items():
        yield part, (run.imported_from, scopes.get(part)), value


def _count_marks(results: Iterable[CellResult]) -> dict[str, int]:
    counts = Counter(mark for result in results for mark in marks(result))
    return {mark: counts[mark] for mark in MEANINGS if counts[mark]}


def _wrote_nothing(run: Run) -> bool:
    gave_up = run.status == "failed" and run.ending == Ending.FINISHED
    return gave_up and run.lines == 0 and run.model is not None


def _has_usage_gap(run: Run) -> bool:
    metered, logged = run.gateway_tokens, run.logged_tokens
    return (
        metered is not None and logged is not None and abs(metered - logged) > USAGE_GAP * metered
    )


def _has_cost_gap(run: Run) -> bool:
    reported, priced = run.reported_cost_usd, run.priced_cost_usd
    if reported is None or priced is None:
        return False
    return (Usage(reported_cost_usd=reported, priced_cost_usd=priced).cost_gap or 0) > COST_GAP
