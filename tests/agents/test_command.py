"""The command agent, and through it the loop that runs every program."""

import json
import os
import signal
import sys
import time
from pathlib import Path

import psutil
import pytest

from pytest_retort.agents.command import Command
from pytest_retort.agents.driving import limits
from pytest_retort.agents.logs import raw as rawlog
from pytest_retort.agents.logs.saved import read_log
from pytest_retort.errors import SettingRefused
from pytest_retort.testing.trial import trial
from pytest_retort.values.attempt import Ending, Price, Stop, Usage
from tests.support.agent_cells import cell_for, counts

SECRET = "sk-very-secret-0123456789"


def shell(script, **settings):
    return trial(
        Command(), cell_for(Command(), options={"command": ["sh", "-c", script]}, **settings)
    )


def stating(**usage):
    return f"echo '{json.dumps(usage)}' > $RETORT_USAGE_FILE"


def attempt_of(script, **settings):
    with shell(script, **settings) as run:
        return run.run()


def test_it_gets_the_prompt_and_the_cell():
    script = "cat > in; cp $RETORT_PROMPT_FILE file; env > env; exit 9"
    with shell(script, cell={"factors": {"top-k": "5.10"}, "replicate": 2}) as run:
        attempt = run.run()
        work = run.workspace.path
        assert (work / "in").read_text() == (work / "file").read_text() == run.workspace.prompt
        env = (work / "env").read_text().splitlines()
    expected = {"RETORT_FACTOR_TOP_K=5.10", "RETORT_REPLICATE=2", "RETORT_TASK=greeting"}
    assert expected <= set(env)
    assert not [line for line in env if "API_KEY" in line]
    assert (attempt.ending, attempt.exit_code, attempt.usage) == (Ending.FINISHED, 9, Usage())


def test_dot_slash_is_beside_the_matrix(tmp_path):
    (tmp_path / "my agent.sh").write_text('#!/bin/sh\ncat "$1"\n')
    (tmp_path / "note").write_text("from the note")
    cell = cell_for(Command(), folder=tmp_path, options={"command": "'./my agent.sh' ./note"})
    assert "chmod +x" in Command().inspect(cell).missing
    (tmp_path / "my agent.sh").chmod(0o755)
    with trial(Command(), cell) as run:
        assert run.run().last_message == "from the note"


def test_a_mount_from_the_users_home_is_found_in_the_agents():
    (Path.home() / ".aws").mkdir()
    (Path.home() / ".aws/config").write_text("dummy settings")
    assert (
        attempt_of("cat ~/.aws/config", mounts=(Path("~/.aws"),)).last_message == "dummy settings"
    )


def test_what_is_missing_is_known_before_the_start():
    cell = cell_for(Command(), options={"command": "no-such-agent"}, env={"A": "${NOT_SET}"})
    readiness = Command().inspect(cell)
    assert "no-such-agent" in readiness.missing
    assert "NOT_SET" in readiness.login_problem


@pytest.mark.parametrize("command", [None, "", "a 'b", [["a"]], {"a": "b"}])
def test_a_bad_command_is_refused(command):
    with pytest.raises(SettingRefused):
        Command().resolve(cell_for(Command(), options={"command": command}))


@pytest.mark.parametrize(
    ("stated", "settings", "cost"),
    [
        ({"cost_usd": 0.5}, {"model": "opus-5"}, (0.5, "reported")),
        ({}, {"model": "opus-5"}, (5.25, "priced")),
        ({}, {"model": "mine"}, (None, None)),
        ({"cost_usd": 0.5}, {"price": Price(input=1, output=100)}, (2, "priced")),
        ({"cost_usd": 0.5}, {"price": Price(free=True)}, (0, "free")),
        ({"cost_usd": -1, "turns": "many", "cached_tokens": 1e99}, {}, (None, None)),
    ],
)
def test_the_usage_file(stated, settings, cost):
    script = stating(input_tokens=1_000_000, output_tokens=10_000, **stated)
    usage = attempt_of(script, **settings).usage
    assert counts(usage) == (1_000_000, None, None, 10_000)
    assert (usage.cost_usd, usage.cost_source) == cost


@pytest.mark.parametrize("script", ["mkfifo $F", "ln -s /dev/zero $F", "mkdir $F", "echo [ >$F"])
def test_a_usage_file_that_is_no_such_thing(script):
    attempt = attempt_of(f"F=$RETORT_USAGE_FILE; {script}")
    assert (attempt.ending, attempt.usage) == (Ending.FINISHED, Usage())


@pytest.mark.parametrize(
    ("script", "limit", "ending"),
    [
        ("exit 75", {}, Ending.OUTAGE),
        ("kill -TERM $$", {}, Ending.INTERRUPTED),
        ("while :; do echo on; sleep .1; done", {"timeout_minutes": 0.01}, Ending.TIME_LIMIT),
        ("sleep 600", {"stall_minutes": 0.01}, Ending.STALL_LIMIT),
        (f"{stating(turns=4)}; sleep 600", {"max_turns": 3}, Ending.TURN_LIMIT),
        (stating(turns=3), {"max_turns": 3, "timeout_minutes": None}, Ending.FINISHED),
        (f"{stating(cost_usd=2)}; sleep 600", {"cost_usd": 1}, Ending.COST_LIMIT),
        (stating(cost_usd=2), {"cost_usd": 1}, Ending.COST_LIMIT),
    ],
)
def test_endings(script, limit, ending):
    assert attempt_of(script, limits=limit).ending == ending


@pytest.mark.slow
@pytest.mark.parametrize("life", ["echo on", "date > file"])
def test_output_or_a_changed_file_is_no_stall(life):
    script = f"for i in $(seq 15); do {life}; sleep .2; done"
    assert attempt_of(script, limits={"stall_minutes": 2 / 60}).ending == Ending.FINISHED


def test_a_stop_that_comes_too_late_takes_nothing_from_finished_work(tmp_path):
    def stop_once_it_has_ended(usage):
        (tmp_path / "go").touch()
        time.sleep(1.5)
        return Stop(ending=Ending.INTERRUPTED, detail="too late")

    with shell(f"while [ ! -e {tmp_path}/go ]; do sleep .05; done") as run:
        assert run.run(stop_once_it_has_ended).ending == Ending.FINISHED


def test_it_is_asked_to_stop_first_and_its_spend_can_be_read_from_the_log():
    last = stating(cost_usd=2).replace('"', '\\"')
    script = f'trap "{last}; exit" INT; {stating(cost_usd=1)}; while :; do sleep .1; done'
    stop = Stop(ending=Ending.CAPPED, detail="enough")
    with shell(script) as run:
        attempt = run.run(lambda usage: stop if usage.cost_usd else None)
        assert read_log(run.log)[1].cost_usd == 2
    assert (attempt.ending, attempt.detail) == (Ending.CAPPED, "enough")
    assert (attempt.usage.cost_usd, attempt.usage.partial) == (2, True)


@pytest.mark.slow
def test_ctrl_c_keeps_the_spend_and_ends_even_a_deaf_agent():
    def press_ctrl_c(usage):
        if usage.cost_usd:
            os.kill(os.getpid(), signal.SIGINT)

    with shell(f"trap '' INT TERM; echo $$; {stating(cost_usd=1)}; sleep 600") as run:
        attempt = run.run(press_ctrl_c)
    assert (attempt.ending, attempt.keyboard_interrupt) == (Ending.INTERRUPTED, True)
    assert attempt.usage.cost_usd == 1
    assert not psutil.pid_exists(int(attempt.last_message))


def test_a_suspend_is_an_interruption_and_no_time_limit(monkeypatch):
    clock = limits._clock_with_sleep

    def sleep_for_an_hour(usage):
        monkeypatch.setattr(limits, "_clock_with_sleep", lambda: clock() + 3600)

    with shell("sleep 600") as run:
        attempt = run.run(sleep_for_an_hour)
    assert (attempt.ending, attempt.keyboard_interrupt) == (Ending.INTERRUPTED, False)
    assert "slept for 3600 s" in attempt.detail


def test_a_child_that_holds_the_pipes_does_not_hold_the_run():
    assert attempt_of("yes & sleep 600 & exit 0").ending == Ending.FINISHED


def test_an_unread_prompt_is_no_error():
    task = cell_for(Command()).task
    long = type(task)(name="long", prompt="x" * 500_000, folder=task.folder)
    assert attempt_of("exec <&-; sleep .1", cell={"task": long}).ending == Ending.FINISHED


def test_no_secret_reaches_the_log_or_the_attempt(monkeypatch):
    monkeypatch.setenv("MINE", SECRET)
    script = r"printf '\377\0%s' ${T%-*}; sleep .1; echo -${T##*-} $R; echo $T >&2"
    with shell(script, env={"T": "${MINE}", "R": "plain-value"}) as run:
        attempt = run.run()
        log = run.log.read_bytes()
    assert sorted(log.splitlines()) == [b"[redacted]", b"\xff\0[redacted] plain-value"]
    assert attempt.last_message == "\ufffd\0[redacted] plain-value"


def test_a_huge_line_and_a_huge_log(monkeypatch):
    monkeypatch.setattr(rawlog, "LOG_START", 10 * rawlog.MEGABYTE)
    code = "print('first'); print('x' * 50_000_000); print('last')"
    cell = cell_for(Command(), options={"command": [sys.executable, "-c", code]})
    with trial(Command(), cell) as run:
        assert run.run().last_message.endswith("x\nlast")
        log = run.log.read_bytes()
    assert log.startswith(b"first\nx") and log.endswith(b"x\nlast\n")
    assert b"bytes of output are left out" in log
    assert len(log) < 25 * rawlog.MEGABYTE


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_log_that_cannot_be_written_does_not_end_a_paid_run():
    with shell("echo hello; sleep 0.5; echo again") as run:
        run.log.symlink_to("/dev/full")
        attempt = run.run()
    assert (attempt.ending, attempt.exit_code) == (Ending.FINISHED, 0)


@pytest.mark.parametrize(
    ("script", "ending"),
    [
        ("no-such-agent --go", Ending.BROKEN),
        ("touch made; no-such-formatter", Ending.FINISHED),
        (f"{stating(cost_usd=1)}; no-such-formatter", Ending.FINISHED),
        ("exit 1", Ending.FINISHED),
    ],
)
def test_a_program_that_is_missing_before_any_work_is_the_benchs_fault(script, ending):
    assert attempt_of(script).ending == ending


def test_a_figure_may_be_in_quotes():
    assert attempt_of(stating(cost_usd="0.5", turns="many")).usage.cost_usd == 0.5
