"""Dummy logins in a fresh HOME: they work in a box, and the user stays logged in."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pytest_retort.agents.driving.login import LoginFile, SharedLogin, private_config
from pytest_retort.testing import Fail, Shell
from pytest_retort.testing.trial import trial
from pytest_retort.values.attempt import Ending
from pytest_retort.values.cell import SandboxSettings
from pytest_retort.values.network import Host, Network
from tests.support.agent_cells import CLIS, scripted
from tests.support.boxes import SANDBOXES
from tests.support.docker_engine import IMAGE, docker_engine, docker_host  # noqa: F401
from tests.support.programs import missing, need
from tests.support.servers import only_loopback
from tests.support.token_server import log_in, token_server

each_cli = pytest.mark.parametrize("cli", CLIS)


@pytest.fixture
def tokens(tmp_path):
    need("openssl")
    with token_server(tmp_path, delay=0.5) as server:
        yield server


@pytest.mark.slow
@each_cli
@pytest.mark.parametrize("name", ["bubblewrap", "docker"])
def test_parallel_cells_renew_a_login_once_and_the_user_keeps_it(
    cli, name, tokens, monkeypatch, request
):
    path = log_in(cli, expires=1)
    path.with_name("personal.txt").touch()
    sandbox, chosen = SANDBOXES[name], SandboxSettings(name=name, image=IMAGE)
    if name == "docker":
        request.getfixturevalue("docker_engine")
    elif problem := sandbox.problem(chosen):
        missing(problem)
    script = [Shell(f"cat ~/.c*/auth.json ~/.c*/.credentials.json; ls {path.parent}")]
    settings = {"auth": "login", "env": tokens.env, "mounts": (tokens.certificate,)}
    settings["cell"] = {"sandbox": chosen}
    with (
        scripted(monkeypatch, cli, script, sandbox=sandbox, **settings) as (first, server),
        trial(first.agent, first.cell, sandbox=sandbox) as second,
        ThreadPoolExecutor() as pool,
    ):
        attempts = list(pool.map(lambda run: run.run(), [first, second]))
        log = first.log.read_text()
    assert (tokens.refreshes, tokens.reuses) == (1, 0)
    assert [attempt.detail for attempt in attempts] == ["", ""]
    assert {request.key for request in server.requests} == {tokens.access_token}
    assert "dummy-refresh-1" in path.read_text() and "not-the-login" in path.read_text()
    assert "dummy-refresh-1" in server.requests[-1].text
    assert "personal.txt" not in server.requests[-1].text
    assert "not-the-login" not in server.requests[-1].text
    assert "dummy-refresh" not in log and tokens.access_token not in log
    copies = [p for p in Path.home().rglob("*.json") if "dummy-refresh" in p.read_text()]
    assert copies == [path]


@pytest.mark.slow
@each_cli
def test_a_login_is_renewed_under_a_seal_through_the_users_proxy(cli, tokens, monkeypatch):
    path = log_in(cli, expires=1)
    if problem := SANDBOXES["bubblewrap"].problem(SandboxSettings()):
        missing(problem)
    port = tokens.server_address[1]  # where Codex is told to renew
    network = Network(mode="sealed", allow=(Host("127.0.0.1", port),))
    monkeypatch.setattr(socket, "getaddrinfo", only_loopback(socket.getaddrinfo))
    settings = {"auth": "login", "env": tokens.env, "mounts": (tokens.certificate,)}
    sealed = {"sandbox": SANDBOXES["bubblewrap"], "cell": {"network": network}}
    with scripted(monkeypatch, cli, [], **sealed, **settings) as (run, server):
        attempt = run.run()
    assert (attempt.ending, attempt.gateway_usage) == (Ending.FINISHED, None), attempt.detail
    assert {request.key for request in server.requests} == {tokens.access_token}
    assert "dummy-refresh-1" in path.read_text()
    assert (
        "web_search" not in server.requests[0].text
        and "WebSearch" not in server.requests[0].question.tools
    )


@pytest.mark.slow
@each_cli
def test_a_quota_names_its_reset_time(cli, tokens, monkeypatch):
    path = log_in(cli, expires=time.time() + 36000)
    before, reset = path.read_bytes(), int(time.time()) + 7200
    headers = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": str(reset),
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
        "x-codex-primary-used-percent": "100",
        "x-codex-primary-reset-at": str(reset),
    }
    error = {"type": "usage_limit_reached", "resets_at": reset} if cli == "codex" else {}
    script = [Fail(429, headers=headers, error=error)]
    with scripted(monkeypatch, cli, script, auth="login", env=tokens.env) as (run, _):
        attempt = run.run()
    assert (attempt.ending, attempt.retry_at) == (Ending.QUOTA, reset)
    assert path.read_bytes() == before


@pytest.mark.slow
@each_cli
def test_a_failed_renewal_leaves_the_users_file_alone(cli, tokens, monkeypatch):
    path = log_in(cli, expires=1)
    before, tokens.refreshes = path.read_bytes(), 5
    with scripted(monkeypatch, cli, [Fail(401)], auth="login", env=tokens.env) as (run, _):
        assert run.run().ending == Ending.LOGIN
    assert path.read_bytes() == before


def login_text(refresh):
    return json.dumps({"tokens": {"access_token": "access", "refresh_token": refresh}})


@pytest.fixture
def file(tmp_path):
    (tmp_path / "auth.json").write_text(login_text("first"))
    return LoginFile(path=tmp_path / "auth.json", section="tokens", refresh_key="refresh_token")


def test_a_renewal_just_before_we_were_killed_is_carried_back_next_time(file, tmp_path):
    killed = SharedLogin(file, tmp_path / "link")
    killed.sync()
    killed.copy.write_text(login_text("renewed"))
    with private_config(tmp_path / "config", file):
        assert file.path.read_text() == login_text("renewed")


def test_the_users_own_renewal_wins_and_reaches_the_cell(file, tmp_path):
    with private_config(tmp_path / "config", file) as login:
        login.copy.write_text(login_text("the cell's"))
        file.path.write_text(login_text("the user's"))
        login.try_sync()
        assert (tmp_path / "config/auth.json").read_text() == login_text("the user's")
    assert file.path.read_text() == login_text("the user's")


def test_a_renewal_that_replaces_the_link_is_carried_back(file, tmp_path):
    with private_config(tmp_path / "config", file):
        (tmp_path / "new").write_text(login_text("renewed"))
        (tmp_path / "new").replace(tmp_path / "config/auth.json")
    assert file.path.read_text() == login_text("renewed")


@pytest.mark.parametrize("damage", ["", "{", "{}", login_text("")])
def test_a_damaged_copy_never_reaches_the_user(file, tmp_path, damage):
    with private_config(tmp_path / "config", file) as login:
        login.copy.write_text(damage)
    assert file.path.read_text() == login_text("first")


def test_a_settings_folder_made_a_link_does_not_harm_the_users(file, tmp_path):
    with private_config(tmp_path / "config", file):
        (tmp_path / "config").rename(tmp_path / "moved")
        (tmp_path / "config").symlink_to(file.path.parent)
    assert not file.path.is_symlink()
    assert file.path.read_text() == login_text("first")


def test_a_logout_is_not_undone(file, tmp_path):
    with private_config(tmp_path / "config", file) as login:
        login.copy.write_text(login_text("renewed"))
        file.path.unlink()
    assert not file.path.exists()
