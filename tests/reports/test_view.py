"""`retort view`, as a client meets it."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest

from pytest_retort.digests import file_digest
from pytest_retort.reports.html.server import ReportServer
from pytest_retort.reports.selection import Selection
from pytest_retort.store.database import Store
from tests.support.commands import retort
from tests.support.runs import add_transcript, shell, write_run
from tests.support.userfiles import write
from tests.support.viewing import viewing

OUTSIDE = "outside the store"


def ask(url, path, method="GET", **headers):
    address = urlsplit(url)
    connection = HTTPConnection(address.netloc, timeout=60)
    connection.request(method, path.replace("KEY", address.query), headers=headers)
    response = connection.getresponse()
    return response.status, response.read().decode()


def contents(folder):
    return {file: file_digest(file) for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    base = tmp_path_factory.mktemp("view")
    results = base / "results"
    long = write_run(results, id="long", archived=True)
    add_transcript(long, shell("cat big", "a" * 9000 + "middle" + "z" * 9000))
    write(long.work, {"big.txt": "".join(f"line {n}\n" for n in range(3000))})
    write(base, {"secret.txt": OUTSIDE, "work/file.txt": OUTSIDE})
    (long.work / "link.txt").symlink_to(base / "secret.txt")
    linked = write_run(results, id="linked", archived=True)
    linked.work.symlink_to(base / "work")
    linked.trajectory.symlink_to(add_transcript(write_run(base / "other"), OUTSIDE).trajectory)
    write(base, {"keys.json": json.dumps({"key": OUTSIDE})})
    (results / "runs/other").mkdir()
    (results / "runs/other/run.json").symlink_to(base / "keys.json")
    retort("show", "--dir", results)
    return results


@pytest.fixture(scope="module")
def url(results):
    with viewing(results) as url:
        yield url


def test_nothing_is_cut(url):
    parts = json.loads(ask(url, "/runs/long?KEY")[1])
    assert "middle" in parts["transcript"] and "line 2999" in parts["change"]


def test_a_runs_work_needs_the_key(url):
    assert "cat big" in ask(url, "/?KEY")[1]
    status, page = ask(url, "/")
    assert status == 200 and "cat big" not in page
    assert [ask(url, f"/runs/long{key}")[0] for key in ("", "?key=guess", "?key=%C3%A9")] == [
        403
    ] * 3


def test_it_answers_only_on_loopback_and_to_its_own_name(url):
    port = urlsplit(url).port
    ours = (c for child in psutil.Process().children() for c in child.net_connections())
    assert {each.laddr.ip for each in ours if each.laddr.port == port} == {"127.0.0.1"}
    hosts = (f"localhost:{port}", f"other.test:{port}", f"127.0.0.1.other.test:{port}", "")
    assert [ask(url, "/state", Host=host)[0] for host in hosts] == [200, 403, 403, 403]


def test_it_serves_no_file_outside_the_store(url):
    for path in ("/../secret.txt", "/runs/../../secret.txt", "/runs/..%2F..%2Fwork", "/results.db"):
        assert ask(url, f"{path}?KEY")[0] == 404
    for path in ("/runs/long", "/runs/linked", "/"):
        status, text = ask(url, f"{path}?KEY")
        assert status == 200 and OUTSIDE not in text


def test_it_follows_the_store_and_writes_nothing(url, results):
    state = ask(url, "/state")
    write_run(results, id="later")
    before = contents(results)
    assert ask(url, "/state") != state
    assert ask(url, "/runs/later?KEY")[0] == 200
    assert {ask(url, "/?KEY", method)[0] for method in ("POST", "PUT", "DELETE")} == {501}
    assert contents(results) == before


def test_a_port_in_use_is_explained(url, results):
    port = urlsplit(url).port
    assert "another --port" in retort("view", "--dir", results, "--port", port, code=4).err


def test_a_running_agent_shows_its_steps_so_far(url, results):
    events = [
        {"type": "thread.started", "thread_id": "t"},
        {
            "type": "item.completed",
            "item": {"id": "1", "type": "agent_message", "text": "Reading."},
        },
    ]
    log = "".join(f"{json.dumps(event)}\n" for event in events)
    write_run(results, "running", id="busy", result=None).log.write_text(log)
    assert "Reading." in json.loads(ask(url, "/runs/busy?KEY")[1])["transcript"]


def test_it_follows_a_session_that_indexes_its_runs_itself(tmp_path):
    with Store(tmp_path, create=True) as session, Store(tmp_path, read_only=True) as store:
        session.ingest(write_run(tmp_path))
        with ReportServer(store, lambda: Selection(runs=store.runs()), 0) as server:
            host = urlsplit(server.url).netloc
            session.ingest(write_run(tmp_path, "running", result=None))
            assert "1 run running" in server.reply(host, "/state")[2]
