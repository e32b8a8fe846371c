"""The real CLIs inside the sandboxes that isolate."""

import time

import pytest

from pytest_retort.testing import Shell, Write
from pytest_retort.values.attempt import Ending
from pytest_retort.values.cell import SandboxSettings
from tests.support.agent_cells import CLIS, counts, scripted, served_counts
from tests.support.boxes import SANDBOXES
from tests.support.docker_engine import IMAGE, docker_engine, docker_host  # noqa: F401
from tests.support.programs import PROJECT, missing
from tests.support.token_server import log_in, token_server


@pytest.mark.slow
@pytest.mark.parametrize("cli", CLIS)
@pytest.mark.parametrize("name", ["bubblewrap", "docker"])
def test_it_works_inside_with_the_users_login(cli, name, request, monkeypatch, tmp_path):
    settings = SandboxSettings(name=name, image=IMAGE if name == "docker" else None)
    if name == "docker":
        request.getfixturevalue("docker_engine")
    elif problem := SANDBOXES[name].problem(settings):
        missing(problem)
    login = log_in(cli, expires=time.time() + 36000)
    script = [Write({"made.txt": "made\n"}), Shell(f"ls {PROJECT}/tasks {login} > seen; echo end")]
    with (
        token_server(tmp_path) as tokens,
        scripted(
            monkeypatch,
            cli,
            script,
            sandbox=SANDBOXES[name],
            auth="login",
            env=tokens.env,
            mounts=(tokens.certificate,),
            cell={"sandbox": settings},
        ) as (run, server),
    ):
        attempt = run.run()
        assert (attempt.ending, attempt.detail) == (Ending.FINISHED, "")
        assert (run.workspace.path / "made.txt").read_text() == "made\n"
        assert (run.workspace.path / "seen").read_text() == ""
    assert counts(attempt.usage) == served_counts(server.served())
    assert server.requests[0].key in login.read_text()
