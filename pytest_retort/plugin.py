"""The pytest entry point. It is loaded by every pytest run, so it imports nothing until asked."""

from __future__ import annotations

import gc
from typing import TYPE_CHECKING, Any

import pytest

from pytest_retort import hookspecs

if TYPE_CHECKING:
    from collections.abc import Generator
    from pathlib import Path

# Each is the option --retort-NAME and, with underscores, the ini key retort_NAME.
SETTINGS: dict[str, dict[str, Any]] = {
    "dir": {"metavar": "FOLDER", "help": "where results are kept (default: .retort)"},
    "experiment": {"metavar": "NAME", "help": "the experiment's name, in place of the matrix's"},
    "replicates": {"metavar": "N", "help": "replicates of every cell, in place of the matrix's"},
    "sandbox": {"metavar": "NAME", "help": "auto, local, bubblewrap or docker"},
    "network": {
        "metavar": "MODE",
        "help": "open, packages or sealed, in place of the matrix's and the tasks' network",
    },
    "source": {
        "metavar": "[TASK=]FOLDER",
        "action": "append",
        "help": "take seeds from this clone, or one task's files from this folder",
    },
    "resume": {
        "metavar": "changed",
        "nargs": "?",
        "const": "true",
        "help": "run only the cells with no verdict; with =changed, also those whose setup changed",
    },
    "budget": {"metavar": "USD", "help": "stop the experiment at this spend, or `none`"},
    "skip-missing": {
        "action": "store_const",
        "const": "true",
        "help": "skip the cells whose agent or toolchain is not installed",
    },
    "design": {"metavar": "CSV", "help": "run only the stacks that this file lists"},
    "race": {"metavar": "cost|time|pass-rate", "help": "stop stacks that are clearly beaten"},
    "race-over": {
        "metavar": "task|suite",
        "help": "a winner for each task (default), or one for all (implied by pass-rate)",
    },
    "race-multiple": {
        "metavar": "N",
        "help": "a race stops a run at N times the best cost or time per pass (default: 3)",
    },
    "keep-workspaces": {
        "action": "store_const",
        "const": "true",
        "help": "leave each workspace on disk after its work is archived",
    },
    "backoff": {"metavar": "SECONDS", "help": "the wait before a first retry (default: 5)"},
    "heartbeat": {"metavar": "SECONDS", "help": "when a long cell first reports (default: 30)"},
}
TASK_PARTS = ("checks", "hidden-tests", "seed", "solutions")


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("retort", "experiments with coding agents")
    # These two have no ini key: a plain `pytest` must never start paying for runs.
    group.addoption("--retort-matrix", metavar="FILE", help="run this matrix, and no other test")
    group.addoption(
        "--retort-plan", action="store_true", help="print the selected cells, and start nothing"
    )
    for name, attributes in SETTINGS.items():
        group.addoption(f"--retort-{name}", **attributes)
        kind: Any = "linelist" if attributes.get("action") == "append" else "string"
        parser.addini(f"retort_{name.replace('-', '_')}", attributes["help"], type=kind)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, object, object]:
    if not getattr(early_config.known_args_namespace, "retort_matrix", None):
        return (yield)
    gc.disable()  # until collection ends: start-up makes many objects, and little garbage
    early_config.add_cleanup(gc.enable)
    from pytest_retort.session.startup import matrix_conftests

    with matrix_conftests(early_config):
        yield
    return []


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, object, object]:
    if config.option.retort_matrix is not None and not config.option.help:
        from pytest_retort.session.startup import take_over

        take_over(config)
    elif config.option.retort_plan:
        raise pytest.UsageError("--retort-plan needs --retort-matrix=FILE.")
    return (yield)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "retort(task, language, ...): the levels of a cell of a --retort-matrix"
    )


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """A task's hidden parts and archived work hold test files that are not the user's tests."""
    name, beside = collection_path.name, collection_path.parent
    is_task_part = name in TASK_PARTS and (beside / "task.yaml").is_file()
    is_archive = name == "runs" and (beside / "results.db").is_file()
    return True if is_task_part or is_archive else None
