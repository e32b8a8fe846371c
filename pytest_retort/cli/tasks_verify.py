"""`retort tasks verify`"""

from __future__ import annotations

import argparse
import textwrap

from pytest_retort.authoring.verify import Options, Trial, Verification, verify_task
from pytest_retort.cli import scoring_options
from pytest_retort.cli.main import EXIT_BENCH_ERROR
from pytest_retort.cli.output import write_text
from pytest_retort.errors import BenchError
from pytest_retort.reports.figures import dollars, listing, plural
from pytest_retort.running.registry import Registry, load_registry
from pytest_retort.task.bundled import bundled_tasks
from pytest_retort.task.load import load_task
from pytest_retort.task.local_material import with_sources
from pytest_retort.values.task import Task

EXIT_FAULTY = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "tasks", nargs="*", metavar="TASK", help="names or folders (default: all bundled tasks)"
    )
    parser.add_argument(
        "--language", action="append", default=[], help="only the solutions in this language"
    )
    count = scoring_options.at_least_one
    parser.add_argument(
        "--repeat", type=count, default=2, metavar="N", help="scores of each solution (default: 2)"
    )
    parser.add_argument(
        "--jobs", type=count, default=1, metavar="N", help="solutions at once (default: 1)"
    )
    scoring_options.add_source(parser)
    scoring_options.add_sandbox(parser)
    scoring_options.add_judge(parser)


def run(arguments: argparse.Namespace) -> int:
    registry = load_registry()
    tasks = [load_task(source) for source in arguments.tasks or bundled_tasks()]
    tasks = with_sources(tasks, dict(arguments.source), "--source")
    if not arguments.tasks and arguments.language:
        tasks = [task for task in tasks if _has_solution_in(task, arguments.language)] or tasks
    return max([_verify(task, registry, arguments) for task in tasks])


def _has_solution_in(task: Task, languages: list[str]) -> bool:
    return any(set(each.languages) & set(languages) for each in task.solutions.values())


def _verify(task: Task, registry: Registry, arguments: argparse.Namespace) -> int:
    options = Options(
        languages=tuple(arguments.language),
        sandbox=scoring_options.sandbox_from(arguments, registry) or "auto",
        repeat=arguments.repeat,
        jobs=arguments.jobs,
        judge=scoring_options.judge_from(arguments, registry, task),
    )
    _say(task.name)
    try:
        found = verify_task(task, registry, options, _show_trial)
    except BenchError as error:
        _say(f"{task.name} could not be verified: {error}")
        return EXIT_BENCH_ERROR
    return _conclude(task, found)


def _show_trial(trial: Trial) -> None:
    if trial.error:
        mark, outcome = "ERROR", "not scored"
    else:
        mark = "WRONG" if any(trial.faults()) else "ok"
        outcome = f"fails {listing(trial.failures)}" if trial.failures else "passes"
    _say(f"  {mark:5} {trial.name} ({trial.language}): {outcome}")


def _conclude(task: Task, found: Verification) -> int:
    for text in (*found.faults, *found.errors):
        _say(textwrap.indent(text, "    ")[2:])
    if found.unproven:
        _say(f"  No wrong solution fails: {', '.join(found.unproven)}.")
        _say("  To show that their checks can fail, add one to solutions/solutions.yaml.")
    if found.review.judgement:
        _show_review(found)
    if found.faults:
        _say(f"{task.name} is faulty: {plural(len(found.faults), 'fault')}.")
        return EXIT_FAULTY
    if found.errors:
        _say(f"{task.name} could not be verified: {plural(len(found.errors), 'error')}.")
        return EXIT_BENCH_ERROR
    _say(f"{task.name} is verified.")
    return 0


def _show_review(found: Verification) -> None:
    for text in found.review.uncovered:
        _say(f"  The judge, a model, finds no requirement for: {' '.join(text.split())}")
    if not found.review.uncovered and not found.review.error:
        _say("  The judge, a model, finds a requirement for all that the prompt asks.")
    cost = found.judge_usage.cost_usd
    _say(f"  The judge cost {'an unknown amount' if cost is None else dollars(cost)}.")


def _say(line: str) -> None:
    write_text(f"{line}\n")
    print(end="", flush=True)
