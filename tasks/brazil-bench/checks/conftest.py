"""Two servers load side by side: one on the given files, one on an altered copy."""

import csv

import pytest
from football.exam import copy_files, prepare
from football.marking import fault_in

from pytest_retort.errors import BenchError


@pytest.fixture(scope="session")
def exam(solution):
    """The two folders of files, and the questions about each."""
    # From the material, not from the workspace, whose copy the agent may have changed.
    source = solution.material / "data" / "kaggle"
    folders = {"given": solution.scratch(), "altered": solution.scratch()}
    try:
        copy_files(source, folders["given"])
        return folders, prepare(source, folders["altered"], solution.cache)
    except (OSError, ValueError, LookupError, csv.Error) as error:
        raise BenchError(f"the files in {source} are not the task's: {error!r}") from error


@pytest.fixture(scope="session")
def servers(exam, mcp):
    folders, _ = exam
    with (
        mcp.start(env={"DATA_DIR": folders["given"]}) as given,
        mcp.start(env={"DATA_DIR": folders["altered"]}) as altered,
    ):
        yield {"given": given, "altered": altered}


@pytest.fixture(scope="session")
def examine(exam, servers):
    """Ask a topic's questions (see football/questions.py), and stop at the first wrong answer."""
    _, questions = exam

    def ask(topic):
        chosen = [files for files in questions if topic in questions[files]]
        if not chosen:
            raise BenchError(f"there is no topic {topic!r}")
        for files in chosen:
            for question in questions[files][topic]:
                reply = servers[files].call(question.tool, **question.arguments)
                if fault := fault_in(reply, question):
                    pytest.fail(f"from the {files} files, {fault}")

    return ask
