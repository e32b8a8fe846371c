"""`retort tasks verify`"""

from __future__ import annotations

import argparse
import textwrap
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_retort.authoring.fairness.change import Demand
from pytest_retort.authoring.fairness.tasks import must_be_fair, unstated_in, write_unstated
from pytest_retort.authoring.verify import Options, Trial, Verification, verify_task
from pytest_retort.cli import scoring_options
from pytest_retort.cli.main import EXIT_BAD_INPUT, EXIT_BENCH_ERROR
from pytest_retort.cli.output import write_text
from pytest_retort.errors import BadInput, BenchError
from pytest_retort.reports.figures import dollars, listing, plural
from pytest_retort.running.registry import Registry, load_registry
from pytest_retort.task.bundled import bundled_tasks
from pytest_retort.task.load import UNSTATED_FILE
from pytest_retort.task.local_material import with_sources
from pytest_retort.task.network_keys import network_option
from pytest_retort.task.suites import Member, matching, read_suite, skip_line
from pytest_retort.userfiles.names import unknown
from pytest_retort.values.task import Task

EXIT_FAULTY = 1
LONGEST_REASON = 300

Say = Callable[[str], None]


@dataclass(frozen=True)
class Outcome:
    exit_code: int = 0
    reason: str = ""  # why it does not verify


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "tasks",
        nargs="*",
        metavar="TASK",
        help="names, folders, or suites of many tasks (default: all bundled tasks)",
    )
    parser.add_argument(
        "--language", action="append", default=[], help="only the solutions in this language"
    )
    for name, summary in (("only", "only the tasks"), ("skip", "pass over the tasks")):
        parser.add_argument(
            f"--{name}",
            action="append",
            default=[],
            metavar="GLOB",
            help=f"{summary} whose name or folder matches; repeatable",
        )
    count = scoring_options.at_least_one
    parser.add_argument(
        "--repeat", type=count, default=2, metavar="N", help="scores of each solution (default: 2)"
    )
    parser.add_argument(
        "--jobs",
        type=count,
        default=1,
        metavar="N",
        help="tasks at once, or solutions of a single task (default: 1)",
    )
    scoring_options.add_source(parser)
    scoring_options.add_sandbox(parser)
    parser.add_argument(
        "--network",
        metavar="MODE",
        help="as the matrix will demand it (default: the task's)",
    )
    scoring_options.add_pass_env(parser)
    scoring_options.add_judge(parser)


def run(arguments: argparse.Namespace) -> int:
    registry = load_registry()
    suites = [read_suite(source, Path.cwd()) for source in arguments.tasks or bundled_tasks()]
    members = _chosen([member for suite in suites for member in suite.members], arguments)
    tasks = [scoring_options.with_passed(m.task, arguments) for m in members if m.task]
    tasks = with_sources(tasks, dict(arguments.source), "--source")
    if len(suites) == 1 and not suites[0].folders:
        return _verify(tasks[0], registry, _options(arguments, registry, tasks[0]), _say).exit_code
    options = _options(arguments, registry, tasks[0]) if tasks else Options()
    outcomes = [(m.name, Outcome(EXIT_BAD_INPUT, str(m.error))) for m in members if m.error]
    outcomes += _verify_all(tasks, registry, options)
    _sum_up(outcomes, arguments.skip)
    return max(outcome.exit_code for _, outcome in outcomes)


def _chosen(members: Sequence[Member], arguments: argparse.Namespace) -> list[Member]:
    for pattern in (*arguments.only, *arguments.skip):
        if not matching(members, pattern):
            raise BadInput(f"No task matches {pattern!r}.", cure="Check its spelling.")
    only, skipped = (
        {member.path for pattern in patterns for member in matching(members, pattern)}
        for patterns in (arguments.only or ["*"], arguments.skip)
    )
    chosen = [member for member in members if member.path in only and member.path not in skipped]
    if not chosen:
        raise BadInput("No task is left to verify.", cure="Loosen --only or --skip.")
    spoken = [m for m in chosen if not m.task or _has_solution_in(m.task, arguments.language)]
    return spoken if arguments.language and any(m.task for m in spoken) else chosen


def _has_solution_in(task: Task, languages: list[str]) -> bool:
    return any(set(each.languages) & set(languages) for each in task.solutions.values())


def _options(arguments: argparse.Namespace, registry: Registry, task: Task) -> Options:
    for language in arguments.language:
        if language not in registry.languages:
            raise unknown("language", language, registry.languages)
    return Options(
        languages=tuple(arguments.language),
        sandbox=scoring_options.sandbox_from(arguments, registry) or "auto",
        network=network_option("--network", arguments.network) if arguments.network else None,
        repeat=arguments.repeat,
        jobs=arguments.jobs,
        judge=scoring_options.judge_from(arguments, registry, task),
    )


def _verify_all(
    tasks: Sequence[Task], registry: Registry, options: Options
) -> list[tuple[str, Outcome]]:
    """Side by side, each task's lines are held back until it ends."""
    at_once = max(min(options.jobs, len(tasks)), 1)
    each = replace(options, jobs=options.jobs // at_once)

    def one(task: Task) -> tuple[str, Outcome]:
        lines: list[str] = []
        say = lines.append if at_once > 1 else _say
        try:
            outcome = _verify(task, registry, each, say)
        except BadInput as error:
            say(f"{task.name} could not be verified: {error}")
            outcome = Outcome(EXIT_BAD_INPUT, str(error))
        if lines:
            _say("\n".join(lines))
        return task.name, outcome

    with ThreadPoolExecutor(at_once) as pool:
        # With one job the work stays on this thread, where Ctrl-C ends it at once.
        return list((pool.map if at_once > 1 else map)(one, tasks))


def _sum_up(outcomes: Sequence[tuple[str, Outcome]], skipped: Sequence[str]) -> None:
    failed = [(name, outcome.reason) for name, outcome in outcomes if outcome.exit_code]
    _say(f"\nVerified: {len(outcomes) - len(failed):,} of {plural(len(outcomes), 'task')}.")
    for name, reason in failed:
        _say(f"  {name}: {textwrap.shorten(reason, LONGEST_REASON, placeholder=' …')}")
    if failed:
        _say("To run the others, put this line under the suite's `- source:` in the matrix:")
        _say(f"  {skip_line([*skipped, *(name for name, _ in failed)])}")


def _verify(task: Task, registry: Registry, options: Options, say: Say) -> Outcome:
    say(task.name)
    try:
        found = verify_task(task, registry, options, lambda trial: say(_trial_line(trial)))
        unstated = unstated_in(task)
        # A task from a git source lies in the cache, which is never changed.
        if must_be_fair(task) and Path(task.source) == task.folder:
            write_unstated(task.folder, unstated, verifies=not (found.faults or found.errors))
    except BenchError as error:
        say(f"{task.name} could not be verified: {error}")
        return Outcome(EXIT_BENCH_ERROR, str(error))
    _show_findings(found, say)
    _show_unstated(task, unstated, say)
    return _conclude(task, found, unstated if must_be_fair(task) else (), say)


def _trial_line(trial: Trial) -> str:
    if trial.error:
        mark, outcome = "ERROR", "not scored"
    else:
        mark = "WRONG" if any(trial.faults()) else "ok"
        outcome = f"fails {listing(trial.failures)}" if trial.failures else "passes"
    return f"  {mark:5} {trial.name} ({trial.language}): {outcome}"


def _show_findings(found: Verification, say: Say) -> None:
    for text in (*found.faults, *found.errors):
        say(textwrap.indent(text, "    ")[2:])
    if found.unproven:
        say(f"  No wrong solution fails: {', '.join(found.unproven)}.")
        say("  To show that their checks can fail, add one to solutions/solutions.yaml.")
    if not found.review.judgement:
        return
    for text in found.review.uncovered:
        say(f"  The judge, a model, finds no requirement for: {' '.join(text.split())}")
    if not found.review.uncovered and not found.review.error:
        say("  The judge, a model, finds a requirement for all that the prompt asks.")
    cost = found.judge_usage.cost_usd
    say(f"  The judge cost {'an unknown amount' if cost is None else dollars(cost)}.")


def _show_unstated(task: Task, unstated: Sequence[Demand], say: Say) -> None:
    if unstated:
        lead = "The" if must_be_fair(task) else "Warning: the"
        say(f"  {lead} hidden tests demand what neither the prompt nor the seed gives:")
        for demand in unstated:
            say(f"    {demand}")
        say("  Say it in the prompt, or overrule it with `not_demanded` in task.yaml.")


def _conclude(task: Task, found: Verification, unstated: Sequence[Demand], say: Say) -> Outcome:
    if found.faults:
        say(f"{task.name} is faulty: {plural(len(found.faults), 'fault')}.")
        return Outcome(EXIT_FAULTY, found.faults[0])
    if found.errors:
        say(f"{task.name} could not be verified: {plural(len(found.errors), 'error')}.")
        return Outcome(EXIT_BENCH_ERROR, found.errors[0])
    if unstated:
        say(f"{task.name} needs a better prompt (needs-prompt), and a suite leaves it out.")
        return Outcome(EXIT_FAULTY, f"needs-prompt: {'; '.join(map(str, unstated))}")
    if task.unstated and not (task.folder / UNSTATED_FILE).exists():
        say(
            f"  The prompt now says all that was missing: {UNSTATED_FILE} is gone, and it is ready."
        )
    say(f"{task.name} is verified.")
    return Outcome()


def _say(line: str) -> None:
    write_text(f"{line}\n")
    print(end="", flush=True)
