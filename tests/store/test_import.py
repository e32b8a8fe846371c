import csv
import dataclasses
import io
import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_retort.errors import BadInput
from pytest_retort.store.database import Store
from pytest_retort.store.folder import RunFolder
from pytest_retort.store.imports.readers import read_file
from pytest_retort.values.attempt import Attempt
from tests.support.commands import retort
from tests.support.programs import outside_data
from tests.support.runs import launch_folder, make_launch, make_score, write_run

ROW = {
    "experiment": "lab/experiment-7-trial-books",
    "task": "bundled://rest-api-crud",
    "judge": "claude-code:opus-4.8",
    "status": "completed",
    "started_at": "2026-05-01 10:00:00.123456",
    "language": "python",
    "model": "opus-4.8",
    "replicate": 1,
    "requirement_coverage": 1.0,
    "test_coverage": 0.5,
    "duration_seconds": 61.5,
    "tokens": 1000.0,
    "cost_usd": 0.25,
    "second_try": "",
}
NO_ANSWER = {"status": "failed", "tokens": 0, "cost_usd": 0, "duration_seconds": 1.3}
WORKSPACE = """
tasks: [{source: "bundled://rest-api-crud"}]
playpen: {local_agents: {local: {harness: hermes, model: mlx/qwen}}}
evaluation: {model: opus-4.8}
"""


def write_master(path, *changes):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, ROW)
        writer.writeheader()
        writer.writerows(ROW | change for change in changes)
    return path


def write_experiment(folder, *configs):
    """Leaves the rows in the WAL alone, as a tool that is still running does."""
    folder.mkdir(parents=True)
    (folder / "workspace.yaml").write_text(WORKSPACE)
    with closing(sqlite3.connect(folder / "live.db", isolation_level=None)) as database:
        database.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE experiment_runs (id, replicate, status, started_at, created_at,
                error_message, run_config_json);
            CREATE TABLE run_results (run_id, metric_name, value);
        """)
        for id, config in enumerate(configs):
            stamp = f"2026-05-01 10:00:0{id}.123456"
            row = (id, 1, "completed", stamp, stamp, None, json.dumps(config))
            database.execute("INSERT INTO experiment_runs VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            for name in ("_duration_seconds", "_tokens", "_cost_usd", "requirement_coverage"):
                result = (id, name, ROW[name.lstrip("_")])
                database.execute("INSERT INTO run_results VALUES (?, ?, ?)", result)
        for ending in ("", "-wal"):
            shutil.copy(folder / f"live.db{ending}", folder / f"retort.db{ending}")
    return folder


def runs_in(results):
    with Store(results) as store:
        return store.runs()


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def results(tmp_path):
    return tmp_path / "results"


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, {"status": "passed", "task": "rest-api-crud", "model": "claude-opus-4-8"}),
        ({}, {"imported_from": "adrianco/retort", "judge_model": "claude-opus-4-8"}),
        ({}, {"test_coverage": None, "imported_scores": {"test_coverage": 0.5}}),
        ({}, {"cost_usd": 0.25, "tokens": 1000, "input_tokens": None, "has_log": False}),
        ({"requirement_coverage": 0.9}, {"status": "failed", "requirement_coverage": 0.9}),
        ({"requirement_coverage": ""}, {"status": "unscored"}),
        ({"status": "failed"}, {"status": "failed"}),
        (NO_ANSWER, {"status": "error"}),
        (NO_ANSWER | {"tokens": 5}, {"status": "failed"}),
        (NO_ANSWER | {"duration_seconds": 900}, {"status": "failed"}),
        (NO_ANSWER | {"duration_seconds": ""}, {"status": "failed"}),
        ({"status": "crashed"}, {"status": "error"}),
        ({"cost_usd": 0, "tokens": 0}, {"cost_usd": None, "cost_source": None, "tokens": None}),
        ({"cost_usd": "NaN"}, {"cost_usd": None}),
        ({"cost_usd": 0}, {"cost_usd": 0, "cost_source": "free"}),
        ({"second_try": 1.0}, {"attempt": 2}),
        ({"model": ""}, {"model": None, "agent": None}),
        ({"task": "brazil-soccer-mcp"}, {"task": "brazil-bench"}),
    ],
)
def test_a_row_becomes_a_run(tmp_path, results, change, expected):
    retort("import", write_master(tmp_path / "master.csv", change), "--dir", results)
    (run,) = runs_in(results)
    assert {name: getattr(run, name) for name in expected} == expected


def test_a_failure_with_no_answer_is_an_error_in_a_row_of_release_1_too(tmp_path, results):
    retort("import", write_master(tmp_path / "master.csv", NO_ANSWER), "--dir", results)
    with closing(sqlite3.connect(results / "results.db")) as database, database:
        assert database.execute("SELECT status FROM runs").fetchall() == [("error",)]
        database.execute("UPDATE launches SET status = 'failed'")
    assert [row["status"] for row in retort("export", "--dir", results, "--format=json").json] == [
        "error"
    ]


def test_a_run_that_two_stores_imported_from_two_files_counts_once(tmp_path, results):
    master = write_master(tmp_path / "master.csv", {})
    experiment = write_experiment(tmp_path / "experiment-7", {"language": "python"})
    for store, source in (("one", master), ("two", experiment)):
        retort("import", source, "--dir", tmp_path / store)
    retort("import", tmp_path / "one", tmp_path / "two", "--dir", results)
    exported = retort("export", "--dir", results, "--format=json")
    assert [row["model"] for row in exported.json] == ["claude-opus-4-8"]
    assert "1 run by being imported twice" in exported.err


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("model", [{"model": "opus-4.8"}, {}], ids=["both", "only the master"])
def test_the_same_run_from_two_files_or_twice_is_one_row(tmp_path, results, order, model):
    master = write_master(tmp_path / "master.csv", {})
    config = {"language": "python", "framework": "flask", **model}
    experiment = write_experiment(tmp_path / "experiment-7-trial" / "books", config)
    before = snapshot(experiment)
    for source in [master, experiment / "retort.db"][::order] * 2:
        printed = retort("import", source, "--dir", results)
    (run,) = runs_in(results)
    assert (run.experiment, run.factors) == (ROW["experiment"], config | {"model": "opus-4.8"})
    assert (run.model, run.agent) == ("claude-opus-4-8", "claude-code")
    assert "0 updated, 1 already there" in printed.words
    assert snapshot(experiment) == before


def test_a_tree_gives_owners_and_profiles_models(tmp_path, results):
    write_experiment(tmp_path / "experiments/lab/experiment-7-trial/books", {"agent": "local"})
    retort("import", tmp_path / "experiments", "--dir", results)
    (run,) = runs_in(results)
    assert (run.experiment, run.model) == (ROW["experiment"], "mlx/qwen")


def test_imported_runs_survive_the_loss_of_the_database(tmp_path, results):
    retort("import", write_master(tmp_path / "master.csv", {}), "--dir", results)
    before = runs_in(results)
    (results / "results.db").unlink()
    assert runs_in(results) == before != []


def test_a_runs_folder_comes_too(tmp_path, results):
    config = {"language": "python", "model": "a/claude-sonnet-4-6"}
    experiment = write_experiment(tmp_path / "experiment-7", config, config)
    archive = experiment / "runs/language=python_model=a/claude-sonnet-4-6/rep1"
    call = {"type": "tool_use", "id": "c", "name": "Bash", "input": {"command": "pytest -q"}}
    message = {"id": "m", "content": [call], "usage": {"input_tokens": 70, "output_tokens": 7}}
    events = [
        {"type": "system", "subtype": "init", "session_id": "s"},
        {"type": "assistant", "message": message | {"model": "claude-sonnet-4-6"}},
    ]
    for name, text in {
        "app.py": "def one():\n\n    return 1\n",
        "test_app.py": "import app\n",
        "node_modules/left/index.js": "x\n" * 99,
        "venv/lib/python3.12/site-packages/flask/app.py": "x\n" * 99,
        "venv/bin/activate": "x\n" * 99,
        "TASK.md": "Build it.\n",
        "findings.jsonl": '{"severity": "low", "kind": "scope", "title": "Has a PATCH"}\nnoise\n',
        "_agent_stdout.log": "".join(json.dumps(event) + "\n" for event in events),
    }.items():
        (archive / name).parent.mkdir(parents=True, exist_ok=True)
        (archive / name).write_text(text)
    for _ in range(2):
        printed = retort("import", experiment, "--dir", results)
    assert "0 updated" in printed.words
    overwritten, run = runs_in(results)
    assert not overwritten.archived
    assert (run.measures["source_lines"], run.measures["test_lines"]) == (2, 1)
    assert (run.status, run.lines, run.input_tokens, run.cost_usd) == ("passed", 3, 70, 0.25)
    assert sorted(path.name for path in (run.folder / "work").iterdir()) == [
        "app.py",
        "test_app.py",
    ]
    shown = retort("show", run.id, "--dir", results).words
    assert "[Bash] pytest -q" in shown
    assert "low scope Has a PATCH" in shown


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cost_usd": "dear"}, "dear"),
        ({"cost_usd": -1}, "cost_usd cannot be"),
        ({"requirement_coverage": 100}, "requirement_coverage cannot be"),
        ({"started_at": "01/05/2026"}, "is not a time"),
        ({"status": "fine"}, "'fine'"),
        ({"replicate": ""}, "replicate"),
        ({"task": ""}, "no task"),
    ],
)
def test_a_damaged_row_is_named_and_nothing_changes(tmp_path, results, change, message):
    write_run(results)
    before = snapshot(results)
    master = write_master(tmp_path / "master.csv", {}, change)
    error = retort("import", master, "--dir", results, code=4).err
    assert f"{master}:3" in error
    assert message in error
    assert snapshot(results) == before


@pytest.mark.parametrize("damage", ["cut", "no workspace", "not a database", "absent"])
def test_a_damaged_file_imports_nothing_of_the_others(tmp_path, results, damage):
    master = write_master(tmp_path / "master.csv", {})
    database = write_experiment(tmp_path / "experiment-7", {}) / "live.db"
    match damage:
        case "cut":
            database.write_bytes(database.read_bytes()[:5000])
        case "no workspace":
            database.with_name("workspace.yaml").unlink()
        case "not a database":
            database.write_text("notes")
        case "absent":
            database.unlink()
    assert str(database) in retort("import", master, database, "--dir", results, code=4).err
    assert not results.exists()


def test_any_cell_is_read_or_refused(tmp_path):
    @settings(derandomize=True, database=None, deadline=None, max_examples=100)
    @given(st.sampled_from(list(ROW)), st.text(st.characters(codec="utf-8")) | st.floats())
    def reads(column, value):
        try:
            assert len(read_file(write_master(tmp_path / "master.csv", {column: value}), "o")) == 1
        except BadInput as error:
            assert "master.csv" in str(error)

    reads()


def test_shards_merge_and_twice_is_the_same_as_once(tmp_path, results):
    for shard in ("one", "two"):
        folder = write_run(tmp_path / "shards" / shard / ".retort", session=shard)
        folder.log.write_text(shard)
    Store(tmp_path / "shards" / "selected-nothing", create=True).close()
    assert "2 new runs" in retort("import", tmp_path / "shards", "--dir", results).words
    before = snapshot(results)
    assert "2 already there" in retort("import", tmp_path / "shards", "--dir", results).words
    assert snapshot(results) == before
    assert [RunFolder(run.folder).log.read_text() for run in runs_in(results)] == ["one", "two"]


def test_a_later_copy_adds_to_a_run_and_an_earlier_takes_nothing(tmp_path, results):
    launch = make_launch()
    launch_folder(tmp_path / "early", launch)
    late = launch_folder(tmp_path / "late", dataclasses.replace(launch, result=Attempt()))
    late.add_score(make_score())
    statuses = []
    for source in ("early", "late", "early"):
        retort("import", tmp_path / source, "--dir", results)
        statuses += [run.status for run in runs_in(results)]
    assert statuses == ["running", "passed", "passed"]


def test_a_damaged_shard_imports_nothing(tmp_path, results):
    write_run(tmp_path / "shard")
    write_run(tmp_path / "shard").score_files()[0].write_text("{")
    assert "Nothing was" in retort("import", tmp_path / "shard", "--dir", results, code=4).err
    assert not results.exists()


def test_a_database_without_its_folders_is_refused(tmp_path, results):
    write_run(tmp_path / "shard")
    runs_in(tmp_path / "shard")
    shutil.rmtree(tmp_path / "shard" / "runs")
    assert "Copy runs/" in retort("import", tmp_path / "shard", "--dir", results, code=4).err


def test_export_keeps_unknown_empty_and_formulas_text(results):
    write_run(results, cost=None, model="=1+1")
    (row,) = csv.DictReader(io.StringIO(retort("export", "--dir", results).out))
    assert (row["cost_usd"], row["model"], row["duration_seconds"]) == ("", "'=1+1", "60.0")
    retort("export", "--dir", results, "-o", results / "runs.json")
    (record,) = json.loads((results / "runs.json").read_text())
    assert (record["cost_usd"], record["model"]) == (None, "=1+1")


@pytest.mark.slow
def test_the_published_results_give_the_published_records(results):
    retort("import", outside_data("retort/master.csv"), "--dir", results)
    filters = [f"--exclude-experiment=adrianco/experiment-{number}" for number in (1, 2)]
    found = retort(
        "records", "--dir", results, "--until=2026-07-30", *filters, "--format=json"
    ).json
    assert [task["runs"] for task in found["tasks"]] == [639, 272, 18]
    seconds = [round(record["duration_seconds"]) for record in found["records"]]
    assert seconds == [45, 2739, 199, 3843, 73, 270]

    retort("import", outside_data("retort"), "--dir", results)
    statuses = Counter(run.status for run in runs_in(results))
    assert statuses == {"passed": 742, "failed": 254, "error": 75, "unscored": 20}
