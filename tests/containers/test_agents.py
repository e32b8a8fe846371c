"""Real agents, on the scripted model, in a Harbor task's container."""

from pathlib import Path

import pytest

from pytest_retort.testing import Call, ModelServer, Shell
from tests.support.docker_engine import BARE_IMAGE
from tests.support.harbor_tasks import write_task
from tests.support.hermetic import real_agents
from tests.support.userfiles import refusal

SERVERS = {
    "stdio": 'transport = "stdio"\ncommand = "python3"\nargs = ["/server.py"]',
    "http": 'transport = "streamable-http"\nurl = "http://localhost:8000/mcp"',
    "sse": 'url = "http://localhost:8000/sse"',
}
MODELS = {
    "claude-code": "claude-haiku-4-5",
    "anthropic": "claude-haiku-4-5",
    "codex": "gpt-5.6-luna",
}


def with_servers(folder):
    listed = "".join(
        f'[[environment.mcp_servers]]\nname = "{n}"\n{keys}\n' for n, keys in SERVERS.items()
    )
    health = '[environment.healthcheck]\ncommand = "exec 3<>/dev/tcp/127.0.0.1/8000"\n'
    return write_task(
        folder,
        toml=f"{listed}{health}interval_sec = 0.1\nretries = 200",
        files={"environment/server.py": Path(__file__).with_name("mcp_server.py").read_text()},
        build="COPY server.py /\n"
        'ENTRYPOINT ["sh", "-c", "python3 /server.py 8000 & exec \\"$@\\"", "-"]',
        check="; ".join(f"[ -e /app/asked-by-{name} ]" for name in SERVERS),
    )


def run(project, monkeypatch, agent, script, **keys):
    real_agents(monkeypatch, "claude", "codex")
    with ModelServer(script) as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        factors = {"agent": agent, "model": MODELS[agent]}
        project.matrix(tasks=["./box"], sandbox="auto", factors=factors, **keys)
        project.run()
    (row,) = project.rows()
    assert (row["status"], row["reason"]) == ("passed", None)
    assert row["cost_usd"] > 0
    return row


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_a_cli_works_sealed_in_an_image_with_no_node_or_python(project, monkeypatch, agent):
    write_task(
        project.path / "box",
        base=BARE_IMAGE,
        toml='[environment]\nnetwork_mode = "no-network"',
        check="grep -q hello /etc/greeting; kill -0 $(cat /app/pid); ! grep -q dummy /app/env",
    )
    leave = "setsid -f sh -c 'echo $$ > pid; exec sleep 600' >/dev/null 2>&1; sleep 0.5"
    script = [Shell(f"command -v node python3 || echo hello > /etc/greeting; env > env; {leave}")]
    assert run(project, monkeypatch, agent, script)["network"] == "sealed"


@pytest.mark.slow
@pytest.mark.parametrize(("agent", "network"), [("claude-code", "sealed"), ("anthropic", "open")])
def test_the_tasks_mcp_servers_work_over_each_transport(project, monkeypatch, agent, network):
    with_servers(project.path / "box")
    run(project, monkeypatch, agent, [Call(f"mcp__{n}__ask") for n in SERVERS], network=network)


def test_codex_is_refused_a_server_that_it_could_not_use(tmp_path, load):
    with_servers(tmp_path / "box")
    text = "tasks: [./box]\nfactors: {model: gpt-5.6-luna}"
    assert "its transport is sse" in str(refusal(load, text))
