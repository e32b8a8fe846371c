"""`retort compare`"""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path

from pytest_retort.cli.options import add_report_options, filters_from, selection_from, share
from pytest_retort.cli.output import closing_notes, no_runs, print_document
from pytest_retort.errors import BadInput
from pytest_retort.reports.baseline import CANNOT_TELL, NO_WORSE, WORSE, against_baseline
from pytest_retort.reports.columns import Sizes
from pytest_retort.reports.compare import compare_document
from pytest_retort.reports.document import Document, Heading
from pytest_retort.reports.figures import listing
from pytest_retort.reports.records import by_task
from pytest_retort.reports.selection import Filters, Selection, load, require_known, select
from pytest_retort.reports.summary import RELIABILITY_RUNS
from pytest_retort.reports.two_runs import two_runs_document
from pytest_retort.store.cells import cell_results, result_of
from pytest_retort.store.database import Store

EXIT_CODES = {NO_WORSE: 0, WORSE: 1, CANNOT_TELL: 5}  # 2 to 4 are taken by faults


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="*", metavar="RUN", help="two runs to put side by side")
    parser.add_argument("--by", metavar="FACTOR", help="vary this factor, or `experiment`")
    parser.add_argument(
        "-k",
        type=int,
        choices=range(1, 101),
        metavar="K",
        default=RELIABILITY_RUNS,
        help=f"with --by: the k of pass^k (default: {RELIABILITY_RUNS})",
    )
    parser.add_argument(
        "--baseline",
        help="an experiment, a session, a results folder or FACTOR=LEVEL; "
        "exits with 0 for no worse, 1 for worse and 5 for cannot tell",
    )
    parser.add_argument(
        "--margin",
        type=share,
        default=0.1,
        help="with --baseline: the drop in pass rate that `no worse` rules out (default: 0.1)",
    )
    add_report_options(parser)


def run(arguments: argparse.Namespace) -> int:
    modes = [arguments.runs, arguments.by, arguments.baseline]
    if sum(map(bool, modes)) != 1 or len(arguments.runs) not in (0, 2):
        raise BadInput("Give one of these: --by FACTOR, --baseline BASELINE, or two runs.")
    code = 0
    if arguments.baseline:
        answer, document = _against_baseline(arguments)
        code = EXIT_CODES[answer]
    else:
        document = _by_factor(arguments) if arguments.by else _two_runs(arguments)
    print_document(document, arguments.format)
    return code


def _two_runs(arguments: argparse.Namespace) -> Document:
    with Store(arguments.dir) as store:
        store.sync()
        chosen = [store.run(name) for name in arguments.runs]
        runs = [run for task in {run.task for run in chosen} for run in store.runs(task=task)]
    first, second = (result_of(run, runs) for run in chosen)
    if first.runs == second.runs:  # two tries of one cell: each stands for itself
        first, second = (cell_results([replace(run, attempt=1)])[0] for run in chosen)
    return two_runs_document(first, second, Sizes(runs))


def _by_factor(arguments: argparse.Namespace) -> Document:
    selection = selection_from(arguments)
    if not selection.runs:
        return no_runs(arguments.dir, selection)
    factors = {factor for result in selection.results for factor, _ in result.stack}
    require_known("factor", [arguments.by], factors | {"experiment"})
    document: Document = []
    for task, results in by_task(selection.results).items():
        document += [Heading(task), *compare_document(results, arguments.by, arguments.k)]
    return document + closing_notes(selection)


def _against_baseline(arguments: argparse.Namespace) -> tuple[str, Document]:
    """The filters choose the runs under test. No run is on both sides."""
    filters, everything = filters_from(arguments), load(arguments.dir, Filters())
    if not everything.runs:
        return CANNOT_TELL, no_runs(arguments.dir, everything)
    baseline, varied = _baseline(arguments.baseline, everything, filters)
    taken = {run.id for run in baseline.runs}
    chosen = select(everything.runs, filters, unreadable=everything.unreadable)
    now = Selection(runs=[run for run in chosen.runs if run.id not in taken])
    answer, document = against_baseline(baseline.results, now.results, arguments.margin, varied)
    both = Selection(runs=[*baseline.runs, *now.runs], unreadable=everything.unreadable)
    return answer, document + closing_notes(both)


def _baseline(name: str, everything: Selection, filters: Filters) -> tuple[Selection, str]:
    """Its runs, and the factor that it names, if any."""
    runs = everything.runs
    if any(run.experiment == name for run in runs):
        others = [run for run in runs if run.session not in filters.sessions]
        return Selection(runs=[run for run in others if run.experiment == name]), ""
    if any(run.session == name for run in runs):
        return select(runs, Filters(sessions=[name])), ""
    if Path(name).is_dir():
        return load(Path(name), Filters()), ""
    factor, _, level = name.partition("=")
    if factor and level:
        return select(runs, replace(filters, where={**filters.where, factor: [level]})), factor
    raise BadInput(
        f"The baseline {name!r} is no experiment, session, results folder or FACTOR=LEVEL.",
        cure=f"The experiments are {listing(sorted({run.experiment for run in runs}), 50)}; the "
        f"latest sessions are {listing(dict.fromkeys(run.session for run in reversed(runs)), 5)}.",
    )
