"""The setting, the header, the stored run and the reports, as a user meets them."""

import os
import signal
from dataclasses import replace

import psutil
import pytest

from pytest_retort.errors import BadInput
from pytest_retort.matrix.load import load_matrix
from pytest_retort.reports.friction import friction_document
from pytest_retort.reports.leaderboard.document import whole_leaderboard
from pytest_retort.reports.leaderboard.ranking import rank
from pytest_retort.reports.marks import run_marks
from pytest_retort.reports.render import as_text
from pytest_retort.store.cells import cell_results
from pytest_retort.task.load import load_task
from pytest_retort.testing import Hang, ModelServer, Say, Shell
from pytest_retort.values.network import OPEN, SEALED, Host, Network
from tests.support.hermetic import real_agents
from tests.support.project import CONFTEST, TASK, wait_until
from tests.support.runs import make_run, suite_runs
from tests.support.servers import web_server
from tests.support.userfiles import known_names, write

ASK = """curl -sN -H "x-api-key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/v1/messages \
-d '{"model": "claude-opus-5", "stream": true, "messages": [{"role": "user", "content": "."}]}'"""


def load(folder, line="", **options):
    files = {
        "a/task.yaml": "prompt: Do it.",
        "m.yaml": f"tasks: ./a\nfactors: {{agent: noop}}\n{line}",
    }
    write(folder, files)
    return load_matrix(folder / "m.yaml", known_names(), **options).cells[0].network


def test_the_option_beats_the_matrix(tmp_path):
    line = "network: {mode: Packages, allow: [B.test:81, a.test, a.test]}"
    assert load(tmp_path) is None
    assert load(tmp_path, line) == Network(
        mode="packages", allow=(Host("a.test"), Host("b.test", 81))
    )
    assert load(tmp_path, line, network="open") == OPEN
    assert load(tmp_path, network="{mode: sealed, allow: a.test}").allow == (Host("a.test"),)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("seald", "sealed"),
        ("{mode: open, allow: [a.test]}", "no effect on an open network"),
        ("{allow: [a.test]}", "no `mode`"),
        ("{mode: sealed, allow: ['https://a.test/']}", "it has a scheme or a path"),
        ("{mode: sealed, allow: [*.a.test]}", "quotes"),
    ],
)
def test_a_bad_setting_names_its_place(tmp_path, value, words):
    with pytest.raises(BadInput, match=rf"m\.yaml:3: .*{words}"):
        load(tmp_path, f"network: {value}")
    with pytest.raises(BadInput, match=rf"^--retort-network: .*{words}"):
        load(tmp_path, network=value)


def test_a_mined_task_wishes_for_a_seal_unless_it_says_otherwise(tmp_path):
    for more, wish in (("", SEALED), ("network: open", OPEN)):
        write(tmp_path, {"task.yaml": f"prompt: Do it.\nmined_from: abc\n{more}"})
        assert load_task(str(tmp_path)).network == wish


def test_local_refuses_a_demand_and_marks_a_wish(project):
    project.matrix(network="sealed")
    refused = project.run()
    assert (refused.code, project.started()) == (4, [])
    assert "The sandbox local cannot enforce `network: sealed`" in refused.output

    project.matrix(replicates=2)
    project.write("greet/task.yaml", f"{TASK}network: sealed")
    assert project.run().output.count("network: warning: the sandbox local cannot meet") == 1
    assert project.column("status", "network", "unsealed") == [("passed", "open", 1)] * 2
    assert "network" not in project.rows()[0]["launch_bench"]


@pytest.mark.usefixtures("bubblewrap")
def test_a_sealed_run_is_counted_stored_shown_and_resumed(project):
    with ModelServer() as model, web_server(address="127.0.0.2") as site:
        project.agent(f"{ASK}; curl -s {site.url}; curl -s {site.url}; spend 9; solve")
        profile = {"api": "anthropic", "base_url": model.url}
        project.matrix(sandbox="bubblewrap", network="sealed", profile=profile)
        assert "network: sealed: agents reach their model, and nothing" in project.run().output
    [row] = project.rows()
    served = model.served()
    assert (row["status"], row["network"], row["unsealed"], site.seen) == (
        "passed",
        "sealed",
        0,
        [],
    )
    assert (row["tokens"], row["logged_tokens"]) == (served.context + served.output, 10)
    assert (row["turns"], row["answered_model"], row["cost_source"]) == (
        1,
        "claude-opus-5",
        "priced",
    )
    shown = project.retort("show", row["id"]).output
    assert f"{site.host} (2 times)" in shown and "Usage gap" in shown
    assert "the network changed" in project.run("--retort-resume", "--retort-network=open").output


@pytest.mark.usefixtures("bubblewrap")
def test_a_run_from_before_mined_tasks_were_sealed_is_resumed(project):
    project.matrix(sandbox="bubblewrap", profile={"base_url": "http://127.0.0.1:1"})
    project.write("greet/task.yaml", f"{TASK}mined_from: abc\nnetwork: open")
    assert project.run().code == 0
    project.write("greet/task.yaml", f"{TASK}mined_from: abc")
    output = project.run("--retort-resume").output
    assert "1 verdict kept" in output
    assert "its credential is inside the box" in output
    project.write("greet/task.yaml", f"{TASK}mined_from: abc\nnetwork: packages")
    assert "the network changed" in project.run("--retort-resume").output


@pytest.mark.usefixtures("bubblewrap")
def test_killing_pytest_leaves_no_proxy_and_loses_no_spend(project):
    with ModelServer([Hang()]) as hanging, ModelServer() as model:
        project.agent(f"{ASK}; curl -s {hanging.url}/v1/messages -d '{{}}'")
        network = {"mode": "sealed", "allow": hanging.url.removeprefix("http://")}
        profile = {"api": "anthropic", "base_url": model.url}
        project.matrix(sandbox="bubblewrap", network=network, profile=profile)
        pytest_process = project.start()
        wait_until(hanging.hanging.is_set)
        listening = psutil.Process(pytest_process.pid).net_connections()
        ports = {each.laddr.port for each in listening if each.status == "LISTEN"}
        os.kill(pytest_process.pid, signal.SIGKILL)
        project.finish(pytest_process)
    assert len(ports) >= 2
    assert not ports & {c.laddr.port for c in psutil.net_connections() if c.status == "LISTEN"}
    project.run("--retort-resume", "--retort-budget=0")
    assert project.column("status", "output_tokens") == [("interrupted", model.served().output)]


@pytest.mark.usefixtures("bubblewrap")
def test_a_build_that_needs_a_host_which_only_the_agent_had_is_an_error(project):
    with web_server(address="127.0.0.2") as registry:
        fetch = f"site.box.run(['curl', '-sf', '{registry.url}']).returncode"
        tests = f"SuiteResult(problem='it does not build' if {fetch} else None)"
        project.write("conftest.py", CONFTEST.replace("SuiteResult()", tests))
        network = {"mode": "sealed", "allow": registry.host}
        project.agent("solve")
        project.matrix(sandbox="bubblewrap", network=network)
        project.run()
        said = project.retort("rescore").output
    [(status, reason)] = project.column("status", "reason")
    assert status == "error" and f"refused {registry.host}" in reason and "refused" in said


def test_a_look_up_on_an_open_network_is_marked(project):
    project.write("greet/task.yaml", f"{TASK}upstream: {{package: greeter}}")
    script = [Shell("false && pip download greeter; echo hello > greeting"), Say()]
    with ModelServer(script) as model:
        agents = {"loop": {"kind": "anthropic", "base_url": model.url, "model": "claude-opus-5"}}
        project.matrix(agents=agents, factors={"agent": "loop"})
        project.run()
    assert project.column("status", "looked_up") == [("passed", 1)]
    assert "pip download greeter" in project.retort("show", project.column("id")[0]).output


DIES_AS_THE_AGENT_ENDS = """
    import os
    from pytest_retort.launch import steps

    steps.record_attempt = lambda *_: os.kill(os.getpid(), 9)
"""


def killed_then_resumed(project):
    project.add_to_conftest(DIES_AS_THE_AGENT_ENDS)
    assert project.run().code == -signal.SIGKILL
    project.write("conftest.py", CONFTEST)
    project.run("--retort-resume", "--retort-budget=0")


@pytest.mark.slow
def test_a_run_whose_end_nobody_saw_keeps_its_marks(project, monkeypatch):
    real_agents(monkeypatch, "claude")
    project.write("greet/task.yaml", f"{TASK}upstream: {{package: greeter}}")
    peek = f"false && pip download greeter; ls {project.path}/greet/checks; echo hello > greeting"
    with ModelServer([Shell(peek), Say()]) as model:
        for name, value in model.environment().items():
            monkeypatch.setenv(name, value)
        project.matrix(factors={"agent": "claude-code", "model": "claude-haiku-4-5"})
        killed_then_resumed(project)
    assert project.column("status", "looked_up", "read_hidden") == [("passed", 1, 1)]


@pytest.mark.usefixtures("bubblewrap")
@pytest.mark.parametrize(("work", "status"), [("true", "interrupted"), ("> greeting", "failed")])
def test_nor_has_it_failed_if_the_seal_may_have_kept_it_from_its_model(project, work, status):
    project.agent(work)
    project.matrix(sandbox="bubblewrap", network="sealed")
    killed_then_resumed(project)
    assert project.column("status") == [status]


def words(document):
    return " ".join(as_text(document).split())


def test_the_leaderboard_gives_the_pass_rate_without_look_ups():
    honest = suite_runs("1100", model="honest")
    curious = suite_runs("1110", model="curious")
    marked = [replace(run, looked_up=place < 2) for place, run in enumerate(curious)]
    for runs, is_shown in ((honest + curious, False), (honest + marked, True)):
        results = cell_results(runs)
        document = whole_leaderboard(rank(results), results)
        assert ("look-ups" in words(document)) == is_shown
    [table] = [part for part in document if getattr(part, "name", "") == "leaderboard"]
    column = next(each for each in table.columns if each.key == "pass_rate_without_look_ups")
    assert [column.value(row) for row in table.rows] == [0.5, 0.5]
    assert "looked up" in run_marks(marked[0])


def test_a_host_that_several_stacks_were_refused_is_friction():
    refusals = {"a": {"docs.test:443": 2, "once.test:443": 1}, "b": {"docs.test:443": 1}}
    runs = [make_run(model=m, network="packages", refused_hosts=h) for m, h in refusals.items()]
    text = words(friction_document(cell_results(runs)))
    assert 'network: {mode: packages, allow: ["docs.test:443"]}' in text
    assert "once.test" not in text
