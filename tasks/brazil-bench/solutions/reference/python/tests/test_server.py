"""Feature: the server speaks MCP."""

import json
import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def exchange(data_dir):
    def run(*requests):
        lines = [json.dumps({"id": n, **request}) for n, request in enumerate(requests)]
        done = subprocess.run(
            ["sh", "run.sh"],
            cwd=Path(__file__).parents[1],
            env={**os.environ, "DATA_DIR": str(data_dir)},
            input="\n".join(lines),
            capture_output=True,
            text=True,
            check=True,
        )
        return [json.loads(line)["result"] for line in done.stdout.splitlines()]

    return run


def call(name, **arguments):
    return {"method": "tools/call", "params": {"name": name, "arguments": arguments}}


def test_given_a_client_when_it_connects_then_it_is_offered_seven_tools(exchange):
    greeting, listing = exchange({"method": "initialize"}, {"method": "tools/list"})
    assert "tools" in greeting["capabilities"]
    assert len(listing["tools"]) == 7


def test_given_bad_calls_when_a_good_one_follows_then_it_is_answered(exchange):
    *bad, good = exchange(
        call("team_record"),
        call("standings", season="last year"),
        call("search_matches", date_from="yesterday"),
        call("competition_stats", competition="premier-league"),
        call("search_matches", season=2010),
    )
    assert [result["isError"] for result in bad] == [True] * 4
    assert json.loads(good["content"][0]["text"])["total"] == 2
