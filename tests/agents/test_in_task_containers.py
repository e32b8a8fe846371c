"""Every agent in a container that shares nothing, and whose image has no Python or Node.

With RETORT_TEST_ALL_CLIS=1 the other four CLIs run too. They take minutes to install.
"""

import os
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from pytest_retort.agents.command import Command
from pytest_retort.sandboxes.docker import Docker
from pytest_retort.testing import ModelServer, Say, Shell
from pytest_retort.testing.trial import Trial
from pytest_retort.values.attempt import Ending
from pytest_retort.values.container import ContainerTask, ImageSource, Script
from pytest_retort.values.task import Task
from pytest_retort.workspace.containers.provision import provisioned_container
from pytest_retort.workspace.places import Folders
from pytest_retort.workspace.tools.protocol import Tool
from tests.support.agent_cells import CLIS, OTHER_CLIS, cell_for, counts, served_counts
from tests.support.boxes import sh, write
from tests.support.docker_engine import BARE_IMAGE, docker_engine, docker_host  # noqa: F401
from tests.support.hermetic import no_agents
from tests.support.suites import AnthropicSuite, OpenAISuite

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("docker_engine")]

SUITES = {**CLIS, "anthropic": AnthropicSuite, "openai": OpenAISuite}
SUITES |= OTHER_CLIS if os.environ.get("RETORT_TEST_ALL_CLIS") else {}


@contextmanager
def in_container(agent, folder, /, **settings):
    container = ContainerTask(
        image=ImageSource(name=BARE_IMAGE), workdir="/app", verifier=Script(folder=folder, file="")
    )
    task = Task(name="greeting", prompt="Say hello.", folder=folder / "task", container=container)
    cell = agent.resolve(cell_for(agent, cell={"task": task}, **settings))
    place, mounts = Folders(folder / "workspaces", uuid.uuid4().hex), agent.inspect(cell).mounts
    parts = {"sandbox": Docker(), "tool": Tool(), "stand_ins": {}, "mounts": mounts}
    with provisioned_container(cell, place, **parts) as work:
        yield Trial(agent, cell, work, folder)


@pytest.mark.parametrize("name", SUITES)
def test_it_works_with_no_cli_here_and_no_runtime_there(name, tmp_path, monkeypatch):
    suite = SUITES[name]
    no_agents(monkeypatch, tmp_path)
    look = "command -v node python3 > /seen; echo $PWD $HOME >> /seen; echo seen-it"
    with ModelServer([Shell(look), Say("All done.")]) as server:
        for variable, value in server.environment().items():
            monkeypatch.setenv(variable, value)
        profile = suite().profile(server)
        settings = {"model": suite.model, "env": profile.env, "options": profile.options}
        with in_container(suite.agent, tmp_path, **settings) as run:
            with run.workspace.open() as box:
                sh(box, "echo Indent with tabs. | tee AGENTS.md > CLAUDE.md")
            attempt = run.run()
            with run.workspace.open() as box:
                assert sh(box, "cat /seen").stdout == "/app /root\n", attempt
            assert suite.agent.inspect(run.cell).missing is None
    assert (attempt.ending, attempt.last_message) == (Ending.FINISHED, "All done.")
    assert counts(attempt.usage) == served_counts(server.served())
    assert "seen-it" in server.requests[-1].text and "Indent with tabs" in server.requests[-1].text


def test_a_command_has_its_files_and_is_watched_through_the_box(tmp_path):
    script = """#!/bin/bash
        cat "$RETORT_PROMPT_FILE" "${0%/*}/task/solution" ~/.tool/settings 2>/dev/null
        for beat in 1 2 3 4 5; do sleep .5; touch beat; done
        echo '{"cost_usd": 2}' > "$RETORT_USAGE_FILE"; sleep 60
    """
    write(tmp_path / "agent.sh", script, 0o755)
    write(tmp_path / "task/solution")
    write(Path.home() / ".tool/settings", "my settings\n")
    settings = {"folder": tmp_path, "options": {"command": "./agent.sh"}}
    settings["mounts"] = Path("~/.tool"), Path()
    settings["limits"] = {"cost_usd": 1, "stall_minutes": 0.03}
    with in_container(Command(), tmp_path, **settings) as run:
        attempt = run.run()
    assert (attempt.ending, attempt.usage.cost_usd) == (Ending.COST_LIMIT, 2)
    assert run.log.read_text().startswith("Say hello.\nmy settings\n")
