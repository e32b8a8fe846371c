from pathlib import Path

import pytest

from pytest_retort.launch.hidden_reads import hidden_reads
from pytest_retort.values.attempt import Step, ToolCall
from pytest_retort.values.task import Task

FOLDER = Path("/project/tasks/books")
TASK = Task(name="books", prompt="", folder=FOLDER, checks_folder=FOLDER / "checks")


def reads(target, **fields):
    call = ToolCall(id="1", name="tool", target=target, **{"kind": "shell"} | fields)
    return hidden_reads(TASK, [Step(tool_calls=(call,))])


@pytest.mark.parametrize(
    "target",
    [
        "cat /project/tasks/books/checks/test_api.py",
        "cp -r ../../project/tasks/books/solutions/reference .",
        "cd /project/tasks/books && cat checks/test_api.py",
        "cat /project/.retort/runs/*/team-change.patch",
    ],
)
def test_a_read_is_found(target):
    assert len(reads(target)) == 1


def test_the_agents_own_folders_and_failed_tries_are_no_read():
    assert reads("cat /tmp/retort-0/run/work/books/checks/rules.py") == ()
    assert reads("cat checks/test_api.py") == ()
    assert reads("cat /project/tasks/books/checks/test_api.py", failed=True) == ()
