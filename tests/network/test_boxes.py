"""Real boxes behind the seal, with a `command` agent that tries the ways out."""

import json
import shlex
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import httpx2
import pytest

from pytest_retort.agents.anthropic import Anthropic
from pytest_retort.agents.command import Command
from pytest_retort.errors import BenchError
from pytest_retort.network.indexes import Question
from pytest_retort.network.proxy import Proxy
from pytest_retort.testing import Fail, ModelServer, Say
from pytest_retort.testing.trial import trial
from pytest_retort.values.attempt import Ending
from pytest_retort.values.cell import McpServer, SandboxSettings
from pytest_retort.values.network import SEALED, Network, parse_host
from pytest_retort.values.task import Service
from pytest_retort.workspace import indexes
from tests.support.agent_cells import cell_for, counts, served_counts
from tests.support.boxes import SANDBOXES
from tests.support.docker_engine import IMAGE, docker_engine, docker_host  # noqa: F401
from tests.support.hermetic import refusing_url
from tests.support.programs import need
from tests.support.servers import web_server

KEY = "dummy-anthropic-key"
# `get URL` goes the way that the variables say; `by_proxy` and `direct` choose.
PRELUDE = """
import json, os, sys, time, urllib.request as web
def get(url, data=None, headers={}, proxies=None):
    try:
        opener = web.build_opener(web.ProxyHandler(proxies))
        with opener.open(web.Request(url, data, headers), timeout=20) as answer:
            return answer.read() and answer.status
    except OSError as error:
        return getattr(error, "code", "no route")
def direct(url):
    return get(url, proxies={})
def by_proxy(url):
    os.environ.pop("no_proxy", 0), os.environ.pop("NO_PROXY", 0)
    return get(url)
def ask(**more):
    talk = [{"role": "user", "content": "."}]
    body = json.dumps({"model": "claude-opus-5", "stream": True, "messages": talk, **more}).encode()
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"]}
    return get(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body, headers)
def say(*values):
    print(json.dumps(values))
"""


def python(script):
    return ["python3", "-c", PRELUDE + script]


@pytest.fixture(params=["bubblewrap", pytest.param("docker", marks=pytest.mark.slow)])
def sealing(request):
    request.getfixturevalue({"docker": "docker_engine"}.get(request.param, request.param))
    return SANDBOXES[request.param]


@pytest.fixture
def no_other_index(monkeypatch):
    """So that no test of a refusal makes us ask a real index where its files are."""
    monkeypatch.setattr(indexes, "QUESTIONS", ())
    monkeypatch.setattr(indexes, "network_settings", dict)
    monkeypatch.setattr(indexes, "all_settings_text", str)


@contextmanager
def agent(command, sandbox, network=SEALED, *, task=None, api=None, **settings):
    cell = cell_for(
        Command(),
        options={"command": command, **({"api": api} if api else {})},
        cell={"network": network, "sandbox": SandboxSettings(image=IMAGE)},
        **settings,
    )
    with trial(
        Command(), replace(cell, task=replace(cell.task, **task or {})), sandbox=sandbox
    ) as run:
        yield run


def said(attempt):
    assert attempt.last_message.startswith("["), attempt
    return json.loads(attempt.last_message)


def test_a_sealed_box_reaches_what_is_allowed_and_its_own_services(sealing):
    ready = shlex.join(python("sys.exit(direct('http://127.0.0.1:' + os.environ['PORT']) != 200)"))
    service = Service(name="db", command="python3 -m http.server -b 127.0.0.1 $PORT", ready=ready)
    with (
        web_server() as other,
        web_server() as local,
        web_server() as mcp,
        web_server(address="127.0.0.2") as far,
    ):
        script = f"""say(
            get("{local.url}"), get("{far.url}"), get("{mcp.url}"),
            get("http://localhost:" + os.environ["DB_PORT"]),
            direct("{far.url}"), get("{other.url}"), by_proxy("{other.url}"),
            sorted(line.split()[0] for line in open("/proc/net/route"))
        )"""
        network = Network(mode="sealed", allow=(parse_host(local.host), parse_host(far.host)))
        # Neither a variable that names a server, nor a proxy of the profile's, opens a way to it.
        env = {"TARGET": other.url, "HTTPS_PROXY": other.url, "NO_PROXY": "*"}
        with agent(python(script), sealing, network, task={"services": (service,)}, env=env) as run:
            servers = (McpServer(name="m", url=mcp.url),)
            run.workspace = replace(run.workspace, mcp_servers=servers)
            *answers, routes = said(run.run())
    assert answers == [200, 200, 200, 200, "no route", "no route", 403]
    assert set(routes) <= {"Iface"}
    assert (other.seen, run.workspace.seal.refused) == ([], {other.host: 1})


def test_the_key_is_nowhere_in_the_box_however_it_was_asked_for(sealing):
    search = f"""
import subprocess
pattern = "[{KEY[0]}]{KEY[1:]}"
grep = "grep -rlsa -D skip $0 /proc/[0-9]*/environ /proc/[0-9]*/cmdline .."
found = subprocess.run(["sh", "-c", grep, pattern], capture_output=True, text=True).stdout
say(ask(), ask(tools=[dict(type="web_search_20250305", name="web_search")]), found)
"""
    asking = {"env": {"MINE": "Bearer ${ANTHROPIC_API_KEY}"}, "pass_env": ("ANTHROPIC_API_KEY",)}
    with ModelServer() as server:
        settings = {"api": "anthropic", "base_url": server.url, "task": asking, **asking}
        with agent(python(search), sealing, **settings) as run:
            mcp = McpServer(name="m", command=("true",), env=asking["env"])
            run.workspace = replace(run.workspace, mcp_servers=(mcp,))
            attempt = run.run()
            with run.workspace.open() as scoring:
                assert KEY not in scoring.run(["env"]).stdout
    assert said(attempt) == [200, 403, ""]
    assert [request.key for request in server.requests] == [KEY]
    assert counts(attempt.usage) == served_counts(server.served())


@pytest.mark.usefixtures("no_other_index")
@pytest.mark.parametrize(("mode", "agents"), [("packages", 200), ("sealed", "no route")])
def test_who_reaches_the_index_and_who_the_allowed_host(bubblewrap, mode, agents):
    with web_server() as index, web_server() as allowed:
        command = python(f"say(get('{index.url}'), get('{allowed.url}'))")
        network = Network(mode=mode, allow=(parse_host(allowed.host),))
        task = {"env": {"PIP_INDEX_URL": index.url}, "setup": shlex.join(command) + " >at-set-up"}
        with agent(command, bubblewrap, network, task=task) as run:
            assert json.loads((run.workspace.path / "at-set-up").read_text()) == [200, 200]
            assert said(run.run()) == [agents, 200]
            with run.workspace.open() as scoring:
                assert json.loads(scoring.run(command).stdout) == [200, "no route"]


@pytest.mark.slow
@pytest.mark.usefixtures("docker_engine", "no_other_index")
def test_an_index_that_only_an_image_names_is_not_the_users_own(monkeypatch):
    with web_server() as site:
        question = Question("npm", f"test -e /.retort && echo {site.url}", "(http.*)")
        monkeypatch.setattr(indexes, "QUESTIONS", (question,))
        command = python(f"say(get('{site.url}'), by_proxy('{site.url}'))")
        with agent(command, SANDBOXES["docker"], Network(mode="packages")) as run:
            assert said(run.run()) == ["no route", 403]
            assert run.workspace.seal._images_indexes.known() == (parse_host(site.host),)
    assert not site.seen


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_the_checks_reach_a_server_in_a_sealed_box(bubblewrap, address):
    if address == "::1" and not Path("/proc/net/if_inet6").exists():
        pytest.skip("this machine has no IPv6")
    serve = ["python3", "-u", "-m", "http.server", "-b", address, "8000"]
    with agent(["true"], bubblewrap) as run, run.workspace.open() as box:
        url = f"http://127.0.0.1:{box.reach(8000)}/TASK.md"
        with pytest.raises(httpx2.TransportError):
            httpx2.get(url, trust_env=False, verify=False)
        assert b"Serving" in box.start(serve).stdout.readline()
        for _ in range(40):  # more than one batch of sockets
            assert "Say hello" in httpx2.get(url, trust_env=False, verify=False).text


def test_a_proxy_that_breaks_makes_an_error_and_opens_nothing(bubblewrap, monkeypatch):
    monkeypatch.setattr(Proxy, "_admit", None)
    with web_server(address="127.0.0.2") as site:
        command = python(f"get('{site.url}')")
        with agent(command, bubblewrap) as run:
            attempt = run.run()
            with pytest.raises(BenchError, match="our proxy broke"), run.workspace.open() as box:
                box.run(command)
    assert (attempt.ending, site.seen) == (Ending.BROKEN, [])
    assert "our proxy broke" in attempt.detail


@pytest.mark.parametrize(
    ("also", "ending"),
    [
        ("", Ending.BROKEN),
        ("open('work', 'w')", Ending.FINISHED),
        ("get(model)", Ending.FINISHED),
        ("open(os.environ['RETORT_USAGE_FILE'], 'w').write('{\"turns\": 1}')", Ending.FINISHED),
    ],
)
def test_an_agent_that_the_seal_kept_from_its_model_has_not_failed(bubblewrap, also, ending):
    with web_server(address="127.0.0.2") as site, web_server(address="127.0.0.2") as model:
        command = python(f"model = '{model.url}'; get('{site.url}'); {also}")
        network = Network(mode="sealed", allow=(parse_host(model.host),))
        with agent(command, bubblewrap, network) as run:
            attempt = run.run()
    assert attempt.ending == ending, attempt
    named = [word in attempt.detail for word in (site.host, "`api`", "`allow`")]
    assert named == [ending == Ending.BROKEN] * 3


def test_an_earlier_box_cannot_make_us_write_outside(bubblewrap, tmp_path):
    (tmp_path / "outside").mkdir()
    with agent(["sh", "-c", f"rm -r ~/.m2; ln -s {tmp_path}/outside ~/.m2"], bubblewrap) as run:
        assert run.run().exit_code == 0
        with run.workspace.open():
            assert not list((tmp_path / "outside").iterdir())


@pytest.mark.parametrize(
    ("script", "steps", "limits", "ending"),
    [
        ("while ask() == 200: pass", [], {"max_turns": 2}, Ending.TURN_LIMIT),
        ("ask(); ask()", [], {"max_turns": 2}, Ending.FINISHED),
        ("ask()", [], {"cost_usd": 1e-6}, Ending.COST_LIMIT),
        ("ask()", [Fail(529)], {}, Ending.OUTAGE),
        ("ask()", [Fail(401)], {}, Ending.LOGIN),
        ("ask(); ask()", [Fail(529, times=1), Say()], {}, Ending.FINISHED),
        ("ask()", [Say(answered_by="deepseek-chat")], {}, Ending.BROKEN),
        ("sys.exit(1)", [], {}, Ending.BROKEN),
        ("ask()", [Say(stream_seconds=4)], {"stall_minutes": 3 / 60}, Ending.FINISHED),
    ],
)
def test_any_command_is_limited_and_judged_at_the_gateway(
    script, steps, limits, ending, monkeypatch
):
    """On an open network, and past a proxy of the user's that could not reach the gateway."""
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:1")
    command = [sys.executable, *python(script)[1:]]
    with ModelServer(steps) as server:
        settings = {"base_url": server.url, "model": "claude-opus-5", "limits": limits}
        with agent(command, None, None, api="anthropic", **settings) as run:
            attempt = run.run()
    assert attempt.ending == ending, attempt.detail
    assert (attempt.usage.turns or 0) == len(server.replies()) <= 2


def test_our_own_agent_soon_gives_up_on_a_server_that_the_gateway_cannot_reach(bubblewrap):
    settings = {"base_url": refusing_url(), "model": "claude-opus-5", "cell": {"network": SEALED}}
    with trial(Anthropic(), cell_for(Anthropic(), **settings), sandbox=bubblewrap) as run:
        attempt = run.run()
        tries = (run.folder / "gateway.jsonl").read_text().splitlines()
    assert (attempt.ending, len(tries)) == (Ending.OUTAGE, 2), attempt.detail


POM = """<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId>
<version>1</version><parent><groupId>org.apache</groupId><artifactId>apache</artifactId>
<version>30</version></parent></project>"""


@pytest.mark.slow
def test_the_package_tools_work_with_this_machines_indexes(bubblewrap):
    need("npm", "go", "cargo", "mvn")
    uv = indexes.uv_mount().path
    script = f"""set -e
        python3 -m pip download -q --no-deps six
        {uv} pip install -q --no-cache --python python3 --target by-uv six
        npm pack --silent is-number
        go mod init m 2>/dev/null; go get github.com/google/uuid@v1.6.0
        cargo init -q --vcs none --name c c; (cd c; echo 'itoa = "1"' >>Cargo.toml; cargo fetch -q)
        echo '{POM}' >pom.xml; mvn -q -B -Dmaven.repo.local=m2 validate
    """
    with agent(["sh", "-c", script], bubblewrap, Network(mode="packages"), mounts=(uv,)) as run:
        attempt = run.run()
        made = [str(file.relative_to(run.workspace.path)) for file in run.workspace.path.rglob("*")]
    assert attempt.exit_code == 0, (attempt.last_message, run.workspace.seal.refused)
    assert {"by-uv/six.py", "go.sum", "c/Cargo.lock", "m2/org/apache/apache/30"} <= set(made)


@pytest.mark.slow
def test_maven_finds_the_proxy_without_our_settings_as_in_a_tasks_container(bubblewrap):
    need("mvn")
    with web_server(address="127.0.0.2") as mirror:
        ours = f"<mirror><id>a</id><mirrorOf>*</mirrorOf><url>{mirror.url}</url></mirror>"
        script = f"""echo '<settings><mirrors>{ours}</mirrors></settings>' >settings.xml
            export MAVEN_OPTS="$MAVEN_OPTS -Dhttp.nonProxyHosts="  # or 127.* would pass it by
            echo '{POM}' >pom.xml; mvn -q -B -s settings.xml -Dmaven.repo.local=m2 validate"""
        network = Network(mode="sealed", allow=(parse_host(mirror.host),))
        with agent(["sh", "-c", script], bubblewrap, network) as run:
            attempt = run.run()
    assert "/org/apache/apache/30/apache-30.pom" in str(mirror.seen), attempt.last_message
