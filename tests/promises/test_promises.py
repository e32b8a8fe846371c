"""What a release has promised. Add to the files beside this one, and never take from them."""

import argparse
import dataclasses
import enum
import inspect
import json
import shutil
from pathlib import Path

import pytest_retort
import pytest_retort.testing
from pytest_retort import hookspecs, plugin
from pytest_retort.cli.main import build_parser
from pytest_retort.running.registry import load_registry
from pytest_retort.session import fixtures
from pytest_retort.store.database import Store
from pytest_retort.testing import conformance, languages
from tests.support.commands import retort
from tests.support.programs import PROJECT

HERE = Path(__file__).parent
# Members that only our own code needs, and that may change.
PRIVATE = {
    "Attempt": "keyboard_interrupt",
    "BoxSpec": "settings",
    "Cell": "judge own_tooling prices prompt_text sandbox",
    "Language": "fetch_seed_dependencies freeze holds_tests hollow_tests list_tests marks_project "
    "restore same_for_tests steers_tests",
    "Profile": "max_parallel prepare price",
    "Request": "question",
    "Score": "bench judgement",
    "SuiteRequest": "only original",
    "SuiteResult": "count",
    "Task": "base_folders checks_folder env hidden_tests_folder image leave_out max_turns notes "
    "own_tests pass_env repository repository_folder requirement_places requirements seed_folder "
    "services setup solutions solutions_folder source test test_timeout_minutes timeout_minutes",
    "Tokens": "beyond context hour_writes",
    "Usage": "cost_gap prices",
    "Workspace": "cache is_tooling language sandbox services site spec toolchain_version "
    "tooling_paths",
}
PRIVATE["Site"] = "installed"
PRIVATE["Task"] += " dependencies dependencies_folder source_option"
PRIVATE["Workspace"] += " installed"
PRIVATE["Score"] += " rewards"
PRIVATE["Task"] += " container"
del PRIVATE["BoxSpec"]  # its settings are public now


def imports():
    for module in (pytest_retort, pytest_retort.testing, conformance, languages):
        for name in module.__all__:
            value, dotted = getattr(module, name), f"{module.__name__}.{name}"
            members = {*vars(value), *inspect.get_annotations(value)}
            if dataclasses.is_dataclass(value):
                members |= {field.name for field in dataclasses.fields(value)}
            if name.endswith("Conformance"):
                members = set()  # its scenarios may grow and change
            if issubclass(value, enum.Enum):
                members = set(value.__members__)
            members -= set(PRIVATE.get(name, "").split())
            yield dotted
            yield from (f"{dotted}.{member}" for member in members if not member.startswith("_"))


def commands(parser):
    for action in parser._actions:
        yield from (f"{parser.prog} {option}" for option in action.option_strings if option != "-h")
        if isinstance(action, argparse._SubParsersAction):
            for subparser in action.choices.values():
                yield from commands(subparser)


def file_keys(schema, path):
    if isinstance(schema, list):
        for each in schema:
            yield from file_keys(each, path)
    elif isinstance(schema, dict):
        for key, inner in schema.get("properties", {}).items():
            yield f"{path}.{key}"
            yield from file_keys(inner, f"{path}.{key}")
        yield from file_keys([schema[key] for key in schema if key != "properties"], path)


def public_names():
    registry = load_registry()
    names = {*imports(), *commands(build_parser())}
    names |= {f"pytest --retort-{name}" for name in ("matrix", "plan", *plugin.SETTINGS)}
    names |= {f"hook {name}" for name in vars(hookspecs) if name.startswith("pytest_retort_")}
    names |= {f"fixture {name}" for name in vars(fixtures) if name.startswith("retort_")}
    for kind in ("agents", "languages", "sandboxes", "tools"):
        names |= {f"{kind} {name}" for name in getattr(registry, kind)}
    for schema in (PROJECT / "pytest_retort").glob("*/*.schema.json"):
        names |= set(file_keys(json.loads(schema.read_text()), f"key {schema.parent.name}"))
    return names


def test_every_public_name_is_still_there_and_each_new_one_is_pinned():
    pinned, now = set((HERE / "public-names.txt").read_text().splitlines()), public_names()
    assert sorted(pinned - now) == [], "a promise is broken"
    assert sorted(now - pinned) == [], "add these to public-names.txt"


def results_in_format_1(tmp_path):
    return Path(shutil.copytree(HERE / "format-1", tmp_path / "results"))


def assert_whole(results):
    with Store(results) as store:
        store.sync()
        runs = {run.id: dataclasses.asdict(run) for run in store.runs()}
    stored = json.loads((HERE / "format-1.json").read_text())
    assert {row["id"]: {name: runs[row["id"]][name] for name in row} for row in stored} == {
        row["id"]: row for row in stored
    }
    for row in stored:
        assert row["status"] in retort("show", row["id"], "--dir", results).out


def test_results_in_format_1_open_whole(tmp_path):
    assert_whole(results_in_format_1(tmp_path))


def test_their_folders_alone_give_the_same_rows(tmp_path):
    results = results_in_format_1(tmp_path)
    (results / "results.db").unlink()
    assert_whole(results)
