import pytest

from tests.support.checking import RUN_MAIN, check, evidence
from tests.support.programs import need

SERVER = """
    import json, os, socketserver, time
    from http.server import BaseHTTPRequestHandler

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/crash":
                os._exit(7)
            if self.path == "/hang":
                time.sleep(300)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            self.send_response(307 if self.path == "/old" else 200)
            self.send_header("Location", "/new")
            self.end_headers()
            seen = dict(pid=os.getpid(), data=os.environ["DATA_DIR"], path=self.path, body=body)
            self.wfile.write(b"<h1>Hello</h1>" if self.path == "/" else json.dumps(seen).encode())

        do_POST = do_GET

    socketserver.ThreadingTCPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
WORK = {"run.sh": RUN_MAIN, "main.py": SERVER}


def test_one_server_is_shared_until_it_is_restarted_or_breaks(tmp_path):
    checks = """
        seen = {}

        def test_first(http):
            assert not any(http.data_dir.iterdir())
            seen.update(http.post("/old", json=None).json())
            assert (seen["path"], seen["body"]) == ("/new", "null")

        def test_shared(http):
            again = http.get("/a b", params={"q": "é &"}).json()
            assert (again["pid"], again["path"]) == (seen["pid"], "/a%20b?q=%C3%A9+%26")

        def test_restart(http):
            url = http.url
            http.restart()
            again = http.get("/x").json()
            assert again["pid"] != seen["pid"] and again["data"] == seen["data"]
            assert http.url != url

        def test_not_json(http): http.get("/").json()
        def test_crash(http): http.get("/crash")
        def test_hang(http): http.get("/hang", timeout=0.2)
        def test_afterwards(http): assert http.get("/x").json()["data"] == seen["data"]
    """
    result = check(tmp_path, checks, WORK)
    found = evidence(result)
    assert found.pop("not_json") == (
        "wrong answer\nasked: GET /\nexpected: a body that is JSON\ngot: 200 <h1>Hello</h1>"
    )
    assert found.pop("crash").startswith("crashed: the server exited with code 7\nasked: GET /cr")
    assert found.pop("hang").startswith("hung: no answer within 0.2 s\nasked: GET /hang")
    assert found == {"first": "", "shared": "", "restart": "", "afterwards": ""}
    assert 0 < result.median_answer_seconds < result.first_answer_seconds


@pytest.mark.parametrize(
    ("script", "limit", "reason"),
    [
        ("echo bye", 60, "run.sh exited with code 0 before it listened\nit printed: bye"),
        ("sleep 300", 1, "it never listened on 127.0.0.1:$PORT within 1 s"),
        ("yes", 60, "it flooded its output"),
    ],
)
def test_a_server_that_does_not_start_is_tried_once(tmp_path, script, limit, reason):
    checks = "def test_a(http): http.get('/')\ndef test_b(http): http.restart()"
    result = check(tmp_path, checks, {"run.sh": f"echo >> starts; {script}"}, start=limit)
    found = evidence(result)
    assert found["a"] == found["b"]
    assert found["a"].startswith(f"did not start: {reason}")
    assert (tmp_path / "cell/work/starts").read_text() == "\n"
    assert result.first_answer_seconds is None


@pytest.mark.slow
def test_a_page_shows_the_solution_and_reaches_no_other_name(tmp_path):
    need("chromium")
    checks = """
        FETCH = "url => fetch(url, {mode: 'no-cors'}).then(() => true, () => false)"

        def test_reach(page, http):
            page.goto("/")
            assert page.evaluate(FETCH, http.url.replace("127.0.0.1", "localhost"))
            # Chromium would take this name, too, to the solution's own server.
            assert not page.evaluate(FETCH, http.url.replace("127.0.0.1", "other.localhost"))

        def test_wrong(page):
            page.goto("/")
            assert page.get_by_role("button").count(), "a button"
    """
    assert evidence(check(tmp_path, checks, WORK, answer=180)) == {
        "reach": "",
        "wrong": "wrong answer\nasked: the page /, 1280 px wide\nexpected: a button\n"
        "got: a page that reads 'Hello'",
    }
