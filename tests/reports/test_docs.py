"""docs/results.md and docs/reports.md against the code."""

import re
import shlex
import sqlite3
from contextlib import closing

import pytest

from pytest_retort.reports.marks import MEANINGS
from pytest_retort.store.database import Store
from tests.support.commands import retort
from tests.support.programs import PROJECT
from tests.support.runs import write_run

RESULTS = (PROJECT / "docs" / "results.md").read_text()
REPORTS = (PROJECT / "docs" / "reports.md").read_text()


@pytest.fixture
def database(tmp_path):
    write_run(tmp_path, "failed")
    Store(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "results.db")) as connection:
        yield connection


@pytest.mark.parametrize("view", ["runs", "requirements"])
def test_the_reference_has_each_column_once(database, view):
    section = RESULTS.split(f"### The view `{view}`")[1].split("\n#")[0]
    documented = re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\| (`.*?) \|", section)))
    columns = [row[1] for row in database.execute(f"PRAGMA table_info({view})")]
    assert sorted(documented) == sorted(columns)


def test_the_queries_run(database):
    queries = re.findall(r"(?s)```sql\n(.*?)```", RESULTS)
    answers = [database.execute(query).fetchall() for query in queries]
    assert answers == [[("small", 1, 0, 1)], [("books", "R1", 1)]]


def test_the_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for shard in ("shard-1", "shard-2"):
        write_run(tmp_path / shard / ".retort", task="rest-api-crud")
    for command in re.findall(r"(?m)^\$ retort (.*)", RESULTS + REPORTS):
        retort(*shlex.split(command))
    assert "2 runs of 1 task" in (tmp_path / "report.html").read_text()


def test_each_mark_is_explained():
    for mark, meaning in MEANINGS.items():
        assert f"| `{mark}` | {meaning}.".lower() in REPORTS.lower()


def test_the_statistics_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for model in ("claude-opus-5", "small"):
        write_run(tmp_path / ".retort", task="rest-api-crud", model=model)
    page = (PROJECT / "docs" / "statistics.md").read_text()
    for command in re.findall(r"(?m)^\$ retort (.*)", page):
        assert retort(*shlex.split(command), code=5 if "--baseline" in command else 0).out
