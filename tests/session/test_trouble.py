"""Failed logins, quotas and full disks."""

import os
import subprocess

import pytest

from pytest_retort.testing import Fail, ModelServer
from tests.support.hermetic import real_agents
from tests.support.programs import missing

pytestmark = pytest.mark.slow

RATIONED = """
    import time
    from pytest_retort import Agent, Attempt, Ending

    class Rationed(Agent):
        name = "rationed"

        def run(self, job):
            if job.cell.replicate == 1 and job.cell.launch == 1:
                return Attempt(ending=Ending.QUOTA, retry_at=time.time() + {seconds})
            (job.workspace.path / "greeting").write_text("hello")
            return Attempt()

    def pytest_retort_agents():
        return [Rationed()]
"""
ON_A_SMALL_DISK = """#!/bin/sh
exec unshare -m sh -c '
    mkdir .retort && mount -t tmpfs -o size=120m tmpfs .retort
    "$0" "$@"
    code=$?
    rm .retort/filler && cp -r .retort kept
    exit $code' {python} "$@"
"""


def test_a_failed_login_stops_that_agent_and_no_other(project, monkeypatch):
    real_agents(monkeypatch, "codex")
    project.matrix(factors={"agent": ["codex", "mine"], "model": "gpt-5.6-terra"}, replicates=2)
    with ModelServer([Fail(401)]) as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        result = project.run()

    assert project.column("agent", "status") == [("codex", "error"), *[("mine", "passed")] * 2]
    assert project.cases()["greet[agent=codex,model=gpt-5.6-terra,rep=2]"] == "skipped"
    assert result.code == 1 and "codex could not log in" in result.output


def test_a_quota_pauses_its_agent_while_others_go_on(project):
    project.add_to_conftest(RATIONED.format(seconds=3))
    project.matrix(factors={"agent": ["rationed", "mine"]}, retries=0)
    result = project.run()
    assert project.column("agent", "status") == [
        ("rationed", "error"),
        ("mine", "passed"),
        ("rationed", "passed"),
    ]
    assert result.code == 0 and "rationed is paused until" in result.output


def test_a_quota_past_wait_hours_skips_the_rest(project):
    project.add_to_conftest(RATIONED.format(seconds=7200))
    project.matrix(factors={"agent": "rationed"}, replicates=2, limits={"wait_hours": 1})
    project.run()
    assert list(project.cases().values()) == ["error", "skipped"]


def test_a_full_disk_is_an_error_that_loses_no_row_and_buys_no_more(project):
    if os.geteuid() != 0 or subprocess.run(["unshare", "-m", "true"]).returncode:
        missing("this needs root, to mount a small disk")
    wrapper = project.write("small-disk", ON_A_SMALL_DISK.format(python=project.python))
    wrapper.chmod(0o755)
    project.python = wrapper
    project.agent('solve; [ $RETORT_REPLICATE = 1 ] || cat /dev/zero > "$HERE/.retort/filler"')
    project.matrix(replicates=3)
    result = project.run()

    assert list(project.cases().values()) == ["passed", "error", "skipped"]
    assert project.rows("kept")[0]["status"] == "passed"
    assert len(project.started()) == 2 and "Traceback" not in result.output
    assert len(list(project.workspaces.glob("*/work/greeting"))) == 1
