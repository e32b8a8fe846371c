"""A matrix behaves as a plain suite does. These also test each use in session/internals.py."""

import signal

import pytest

from tests.support.project import wait_until

pytestmark = pytest.mark.slow

LOGGER = """
    import os

    def log(*words):
        with open(f"log-{os.environ.get('PYTEST_XDIST_WORKER', 'main')}", "a") as file:
            print(*words, file=file)

    def number(item):
        return item and getattr(item, "nodeid", item)[-2]

    def logged(scope):
        @pytest.fixture(scope=scope, autouse=True, name=f"logged_{scope}")
        def fixture():
            log("set up", scope)
            yield
            log("tear down", scope)
            if scope == os.environ.get("BREAKS"):
                raise OSError(f"the {scope} fixture broke")
        return fixture

    session_, package_, module_, class_, function_ = map(
        logged, ["session", "package", "module", "class", "function"]
    )

    def pytest_runtest_protocol(item, nextitem):
        log("protocol", number(item), number(nextitem))

    def pytest_runtest_logstart(nodeid):
        log("logstart", number(nodeid))

    def pytest_runtest_setup(item):
        log("setup", number(item))

    def pytest_runtest_call(item):
        log("call", number(item))

    def pytest_runtest_teardown(item, nextitem):
        log("teardown", number(item), number(nextitem))

    def pytest_runtest_makereport(item, call):
        log("makereport", number(item), call.when)

    def pytest_runtest_logreport(report):
        log("logreport", number(report), report.when, report.outcome)

    def pytest_runtest_logfinish(nodeid):
        log("logfinish", number(nodeid))
"""
PLAIN = """
    import pytest

    @pytest.mark.parametrize("replicate", [1, 2, 3])
    def test_plain(replicate):
        assert replicate != 2
"""


def take_logs(project):
    logs = {file.name: file.read_text().splitlines() for file in project.path.glob("log-*")}
    for name in logs:
        (project.path / name).unlink()
    return logs


@pytest.mark.parametrize("args", [(), ("-n1",), ("-x",)], ids=["serial", "xdist", "exitfirst"])
@pytest.mark.parametrize("breaks", ["", "session"])
def test_hooks_and_fixtures_come_as_in_a_plain_run(project, monkeypatch, args, breaks):
    project.add_to_conftest(LOGGER.replace('os.environ.get("BREAKS")', repr(breaks)))
    project.write("test_plain.py", PLAIN)
    project.agent("[ $RETORT_REPLICATE = 2 ] || solve")
    project.matrix(replicates=3)
    plain = project.run("test_plain.py", *args, matrix=None)
    expected = take_logs(project)
    ours = project.run(*args)

    assert any("tear down session" in log for log in expected.values())
    assert take_logs(project) == expected
    assert ours.code == plain.code
    assert ("the session fixture broke" in ours.output) == bool(breaks)
    assert "INTERNALERROR" not in ours.output and "%]" not in ours.output


def test_each_worker_reports_its_own_teardown_error(project):
    project.add_to_conftest(LOGGER.replace('os.environ.get("BREAKS")', "'module'"))
    project.agent('while [ $(wc -l < "$HERE/started") -lt 2 ]; do sleep 0.1; done; solve')
    project.matrix(replicates=5)
    result = project.run("-n2")

    assert result.code == 1 and "5 passed, 2 errors" in result.output
    logs = take_logs(project)
    assert [logs[f"log-gw{n}"].count("set up session") for n in (0, 1)] == [1, 1]


def test_wider_fixtures_outlive_a_retry_and_its_teardown_error_is_told(project, parallel):
    project.add_to_conftest(LOGGER.replace('os.environ.get("BREAKS")', "'function'"))
    project.agent('[ $(wc -l < "$HERE/started") = 1 ] && exit 75; solve')
    result = project.run("--retort-backoff=0", *parallel)

    lines = [line for log in take_logs(project).values() for line in log]
    assert lines.count("set up session") == 1 and lines.count("set up function") == 2
    assert "1 passed, 2 errors" in result.output


def test_a_stop_between_two_items_still_reports_a_teardown_error(project, parallel):
    project.add_to_conftest(LOGGER.replace('os.environ.get("BREAKS")', "'session'"))
    project.agent("exit 75")
    session = project.start("--retort-backoff=600", *parallel)
    wait_until(lambda: any("logfinish" in log.read_text() for log in project.path.glob("log-*")))
    session.send_signal(signal.SIGTERM)
    result = project.finish(session)

    assert result.code == pytest.ExitCode.INTERRUPTED
    assert "ERROR at teardown" in result.output and "the session fixture broke" in result.output
    assert "Traceback" not in result.output


def test_a_plugin_that_runs_an_item_twice_buys_it_once(project):
    project.add_to_conftest("""
        from _pytest.runner import runtestprotocol

        def pytest_runtest_protocol(item, nextitem):
            item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
            runtestprotocol(item, nextitem=nextitem, log=False)
            runtestprotocol(item, nextitem=nextitem)
            item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
            return True
    """)
    project.agent("true")
    assert project.run().code == 1
    assert project.started() == ["any 1 1"]


def test_junit_groups_cases_by_task_under_xdist_too(project):
    project.run("-n1")
    assert [case.get("classname") for case in project.junit()] == ["m.greet"]
