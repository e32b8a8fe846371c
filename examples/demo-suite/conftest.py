"""Plays each model by a script. The agent and the checks are real; the figures are made up."""

import os

import pytest

from pytest_retort import CellFailed
from pytest_retort.agents.driving.environment import SCRIPTED_MODEL
from pytest_retort.testing import Call, ModelServer, Say, Shell, Tokens

# The first marks every run as made up. The second keeps your own key out of it.
os.environ[SCRIPTED_MODEL] = "http://127.0.0.1"
os.environ["OPENAI_API_KEY"] = "none"

WRONG_ON = {
    "demo-small": {"chunks", "initials", "leap", "median"},
    "demo-medium": {"median"},
    "demo-large": {"median"},
}


def is_wrong(cell):
    return cell.task.name in WRONG_ON[cell.model]


def script(cell):
    (edit,) = cell.task.solutions["hasty" if is_wrong(cell) else "reference"].edits

    def tokens(turn):
        return Tokens(input=900 + 9 * len(cell.task.prompt), cached=4000 * turn, output=150 * turn)

    return [
        Call("read", {"path": edit.file}, usage=tokens(1)),
        Call("edit", {"path": edit.file, "old": edit.old, "new": edit.new}, usage=tokens(2)),
        Shell("python -c 'import tools' && git diff --stat", usage=tokens(3)),
        Say(f"I have mended `{cell.task.name}`.", usage=tokens(4)),
    ]


@pytest.fixture
def retort_cell(retort_cell, monkeypatch):
    with ModelServer(script(retort_cell)) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.environment()["OPENAI_BASE_URL"])
        yield retort_cell


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("retort") and is_wrong(item.callspec.params["retort_cell"]):
            item.add_marker(pytest.mark.xfail(raises=CellFailed, strict=True))
