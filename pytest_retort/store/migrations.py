"""The database's format. Add a migration to change it; never edit one that was released."""

from __future__ import annotations

from collections.abc import Callable
from sqlite3 import Connection

APPLICATION_ID = int.from_bytes(b"RTRT")
TYPES = {str: "TEXT", int: "INTEGER", float: "REAL"}


def _columns(kind: type, names: str) -> dict[str, type]:
    return dict.fromkeys(names.split(), kind)


def _create_table(database: Connection, name: str, columns: dict[str, type], key: str) -> None:
    listed = ", ".join(f'"{column}" {TYPES[kind]}' for column, kind in columns.items())
    database.execute(f"CREATE TABLE {name} ({listed}, PRIMARY KEY ({key}))")


def _add_column(database: Connection, table: str, column: str, kind: type) -> None:
    database.execute(f'ALTER TABLE {table} ADD COLUMN "{column}" {TYPES[kind]}')


def _add_to_runs(database: Connection, columns: str) -> None:
    """In this view, `l` is the launch and `s` its latest score."""
    (view,) = database.execute("SELECT sql FROM sqlite_master WHERE name = 'runs'").fetchone()
    selected, _, tables = view.partition(" FROM launches l ")
    database.execute("DROP VIEW runs")
    database.execute(f"{selected}, {columns} FROM launches l {tables}")


def m001_initial(database: Connection) -> None:
    verdict = _columns(str, "status reason bench") | _columns(float, "requirement_coverage")
    verdict |= _columns(str, "judge_model")
    launch = {
        **_columns(str, "id experiment session task"),
        **_columns(int, "replicate launch attempt"),
        **_columns(str, "factors language agent model effort prompt tooling settings"),
        **_columns(str, "ending started_at finished_at"),
        **_columns(float, "duration_seconds"),
        **_columns(int, "input_tokens cached_tokens cache_write_tokens output_tokens tokens turns"),
        **_columns(float, "cost_usd reported_cost_usd priced_cost_usd"),
        **_columns(str, "cost_source prices payer answered_model"),
        **_columns(int, "usage_partial peak_context"),
        **_columns(str, "launch_bench versions sandbox"),
        **_columns(float, "provision_seconds"),
        **_columns(int, "concurrency raced archived has_log tool_used read_hidden"),
        **_columns(str, "imported_from imported_scores"),
    }
    score = {
        **_columns(int, "tests_passed tests_failed lines"),
        **_columns(float, "test_coverage first_answer_seconds median_answer_seconds"),
        **_columns(float, "scoring_seconds"),
        **_columns(str, "measures scoring_bench"),
    }
    _create_table(database, "launches", launch | verdict | {"stamp": str}, key="id")
    database.execute(
        "CREATE INDEX idx_launches_experiment_session ON launches (experiment, session)"
    )
    _create_table(
        database,
        "scores",
        _columns(str, "run_id score scored_at") | verdict | score | {"judge_cost_usd": float},
        key="run_id, score",
    )
    requirement = {
        **_columns(str, "requirement text decided_by evidence judge_evidence"),
        **_columns(int, "met judge_met"),
    }
    _create_table(
        database,
        "requirement_results",
        _columns(str, "run_id score") | {"position": int} | requirement,
        key="run_id, score, position",
    )
    selected = [
        *(f"l.{name}" for name in launch),
        *(f"iif(s.score IS NULL, l.{name}, s.{name}) AS {name}" for name in verdict),
        *(f"s.{name}" for name in score),
        "(SELECT sum(judge_cost_usd) FROM scores WHERE run_id = l.id) AS judge_cost_usd",
    ]
    database.execute(
        "CREATE VIEW runs AS "
        f"SELECT {', '.join(selected)} FROM launches l LEFT JOIN scores s ON s.run_id = l.id "
        "AND s.score = (SELECT max(score) FROM scores WHERE run_id = l.id)"
    )
    database.execute(
        "CREATE VIEW requirements AS "
        f"SELECT run_id, {', '.join(requirement)} FROM requirement_results r "
        "WHERE score = (SELECT max(score) FROM scores WHERE run_id = r.run_id)"
    )


def m002_disturbances(database: Connection) -> None:
    _add_column(database, "launches", "disturbances", str)
    _add_column(database, "scores", "disturbances", str)
    _add_column(database, "scores", "flaky", int)
    both = "json_patch(coalesce(l.disturbances, '{}'), coalesce(s.disturbances, '{}'))"
    _add_to_runs(database, f"{both} AS disturbances, coalesce(s.flaky, 0) AS flaky")


def m003_tags(database: Connection) -> None:
    _add_column(database, "launches", "tags", str)
    _add_to_runs(database, "coalesce(l.tags, '[]') AS tags")


def m004_network(database: Connection) -> None:
    for column, kind in _columns(str, "network refused_hosts").items():
        _add_column(database, "launches", column, kind)
    for column, kind in _columns(int, "unsealed looked_up gateway_tokens logged_tokens").items():
        _add_column(database, "launches", column, kind)
    database.execute("UPDATE launches SET network = 'open' WHERE imported_from IS NULL")
    _add_to_runs(
        database,
        "l.network, l.gateway_tokens, l.logged_tokens, "
        "coalesce(l.refused_hosts, '{}') AS refused_hosts, "
        "coalesce(l.unsealed, 0) AS unsealed, coalesce(l.looked_up, 0) AS looked_up",
    )


def m005_reward(database: Connection) -> None:
    _add_column(database, "scores", "reward", float)
    _add_to_runs(database, "s.reward")


MIGRATIONS: list[Callable[[Connection], None]] = [
    m001_initial,
    m002_disturbances,
    m003_tags,
    m004_network,
    m005_reward,
]


def migrate(database: Connection) -> None:
    """Bring the database up to date, inside the caller's transaction."""
    (version,) = database.execute("PRAGMA user_version").fetchone()
    for number, migration in enumerate(MIGRATIONS[version:], start=version + 1):
        migration(database)
        database.execute(f"PRAGMA user_version = {number}")
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
