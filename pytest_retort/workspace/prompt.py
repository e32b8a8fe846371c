"""The text that an agent is given."""

from __future__ import annotations

from textwrap import indent

from pytest_retort.languages.protocol import Language
from pytest_retort.values.cell import Cell
from pytest_retort.values.score import Score
from pytest_retort.values.task import Task
from pytest_retort.values.verdict import own_tests_fault, seed_tests_fault

PROMPT_FILE = "TASK.md"
MOST_OUTPUT = 20_000  # characters of test output for a second try
UNATTENDED = (
    "Work in the current folder. Nobody will answer questions: finish the task on your own."
)
TESTS_REQUIRED = "Your own tests are run after you finish. There must be some, and all must pass."


def build_prompt(cell: Cell, language: Language, tool_note: str = "", feedback: str = "") -> str:
    task = cell.task
    stack = f"Language: {language.title}" if language.title else ""
    if cell.framework:
        stack += f"\nFramework: {cell.framework}"
    how_tested = f"Tests are run with: {task.test}" if task.test else language.test_note
    required = TESTS_REQUIRED if task.own_tests == "required" else ""
    parts = [
        f"# Task: {task.name}",
        stack,
        task.prompt,
        "## How to work",
        UNATTENDED,
        "" if task.own_tests == "ignored" else f"{required} {how_tested}",
        _installed(task),
        cell.prompt_text,
        tool_note,
        feedback,
    ]
    return "\n\n".join(part.strip() for part in parts if part.strip()) + "\n"


def _installed(task: Task) -> str:
    if task.dependencies is None:
        return ""
    tool = task.dependencies.tool
    # npm would break the folder that one of these made.
    adding = f" Use {tool} to add one." if tool in ("pnpm", "yarn", "bun") else ""
    return f"The project's dependencies are installed already.{adding}"


def second_try_note(task: Task, score: Score | None, limit: str | None) -> str:
    """What fell short. Unless the task opts in, never a check's question or answer."""
    faults = [f"It was cut off: {limit}"] if limit else []
    if score and not score.error:
        if own_tests_fault(score):
            faults.append("Its own tests are missing, or do not all pass.")
        if seed_tests_fault(score):
            faults.append("The tests that came with the project do not all pass.")
        unmet = [result for result in score.requirements if not result.met]
        has_hidden = task.checks_folder or task.hidden_tests_folder or task.container
        if task.requirements or not has_hidden:
            faults += [f"Not met: {result.text}" for result in unmet]
        elif unmet:
            # These requirements have no words but their checks' names, which may tell an answer.
            faults.append(
                f"{len(unmet)} of {len(score.requirements)} hidden checks did not pass. "
                "They ask only for what the task above states."
            )
    listing = "\n".join(f"- {fault}" for fault in faults)
    output = _test_output(score) if task.show_test_output and score and not score.error else ""
    return (
        "## Second try\n\nThe folder holds your first try at this task, which fell short. "
        f"Mend it.\n\n{listing}{output}"
    )


def _test_output(score: Score) -> str:
    said = [result.evidence for result in score.requirements if not result.met]
    for suite in filter(None, [score.tests, score.seed_tests]):
        failed = (case for case in suite.cases if case.outcome == "failed")
        said += [suite.problem or "", *(f"{case.id}: {case.message}" for case in failed)]
    # Work that does not build fails every test with the same long message.
    distinct = {text.partition(": it did not run: ")[2] or text: text for text in said if text}
    if not (text := "\n\n".join(distinct.values())[:MOST_OUTPUT]):
        return ""
    return f"\n\nThe tests are right, so change the code. They said:\n\n{indent(text, '    ')}"
