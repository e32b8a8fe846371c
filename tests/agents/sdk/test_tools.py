"""The loop's tools, in a real box."""

import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.bubblewrap import Bubblewrap
from pytest_retort.testing import Call, Say, Shell, Write
from pytest_retort.testing.apis.protocol import ToolUse
from pytest_retort.testing.server import DUMMY_KEY
from pytest_retort.testing.tools import WRITERS
from pytest_retort.values.cell import McpServer
from tests.support.agent_cells import calls
from tests.support.programs import need

pytestmark = pytest.mark.slow

MCP_SERVER = """
import json, os, sys
for line in sys.stdin:
    asked = json.loads(line)
    if "id" not in asked:
        continue
    params = asked.get("params", {})
    result = {
        "initialize": {"protocolVersion": params.get("protocolVersion"), "capabilities": {},
                       "serverInfo": {"name": "docs", "version": "1"}},
        "tools/list": {"tools": [{"name": "look.up", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text",
                       "text": f"{os.environ['SHELF']} {params.get('arguments')} {os.getcwd()}"}]},
    }[asked["method"]]
    print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""


def results(run, server):
    run.run()
    return server.requests[-1].question.tool_results


def test_write_read_and_edit(stage):
    path = "-new folder/é.txt"
    script = [
        Call("write", {"path": path, "content": "one\r\ntwo\ntwo\n"}),
        Call("edit", {"path": path, "old": "one", "new": "$1"}),
        Call("edit", {"path": path, "old": "two", "new": "2"}),
        Call("edit", {"path": path, "old": "three", "new": "3"}),
        Call("read", {"path": path, "first_line": 3}),
        Call("read", {"path": "nothing"}),
        Shell(r"printf 'a\377' > binary"),
        Call("edit", {"path": "binary", "old": "a", "new": "b"}),
    ]
    run, server = stage("chat", script)
    _, _, twice, never, rest, missing, _, binary = results(run, server)
    assert (run.workspace.path / path).read_bytes() == b"$1\r\ntwo\ntwo\n"
    assert "2 times" in twice and "does not occur" in never and "no file" in missing
    assert rest == "two\n"
    assert "not UTF-8" in binary and (run.workspace.path / "binary").read_bytes() == b"a\xff"


def test_parallel_calls_all_run_and_are_answered_together(stage, api, monkeypatch):
    def write(path, content):
        return ToolUse(name="write", arguments={"path": path, "content": content})

    monkeypatch.setitem(WRITERS, "write", write)
    run, server = stage(api, [Write({"a": "1", "b/c": "2"})])
    assert results(run, server) == ("Written.", "Written.")
    assert len(server.requests) == 2
    assert (run.workspace.path / "b/c").read_text() == "2"


def test_long_output_is_cut_and_a_long_file_is_read_in_parts(stage):
    script = [Shell("seq 100000 | tee numbers"), Call("read", {"path": "numbers"})]
    output, part = results(*stage("chat", script))
    assert len(output) < 30_100 and "left out" in output
    assert output.startswith("1\n2\n") and output.endswith("\n100000")
    *_, last, note = part.splitlines()
    assert note == f"[cut here: read on with first_line={int(last) + 1}]"


def test_commands_time_out_and_servers_live_on(stage):
    printing = "until [ -e go ]; do sleep .05; done; seq 100000 && touch printed"
    script = [
        Shell(f"({printing}) &"),
        Call("shell", {"command": "sleep 600", "timeout_seconds": 0.1}),
        Shell("touch go; until [ -e printed ]; do sleep .05; done; cat; echo there >&2"),
        Shell(f": {'x' * 300_000}; echo long"),
    ]
    run, server = stage("chat", script, limits={"timeout_minutes": 0.5})
    assert results(run, server) == ("(no output)", "[stopped after 0.1 s]", "there", "long")


def test_the_box_has_neither_the_key_nor_the_users_files(stage, tmp_path, monkeypatch):
    need("bwrap")
    outside = tmp_path / "outside"
    outside.write_text("private")
    script = [
        Shell(f"env; cat /proc/*/environ; ln -s {outside} link"),
        Call("read", {"path": "link"}),
        Call("write", {"path": "link", "content": "changed"}),
    ]
    env = {"OPENAI_API_KEY": "${CODEX_API_KEY}", "ALIAS": "${CODEX_API_KEY}", "COLOUR": "teal"}
    variables, read, _ = results(*stage("responses", script, sandbox=Bubblewrap(), env=env))
    assert "COLOUR=teal" in variables and DUMMY_KEY not in variables
    assert "private" not in read and outside.read_text() == "private"


def test_instruction_files_reach_the_model(stage, api):
    run, server = stage(api, [Say()])
    (run.workspace.path / "AGENTS.md").write_text("Indent with tabs.")
    (run.workspace.path / "CLAUDE.md").write_text("Spell it colour.")
    run.run()
    assert "Indent with tabs." in server.requests[0].text
    assert "Spell it colour." in server.requests[0].text


def test_an_mcp_server_runs_in_the_box_and_its_tools_are_offered(stage):
    run, server = stage("messages", [Call("mcp__docs__look_up", {"word": "retort"})])
    docs = McpServer(name="docs", command=(sys.executable, "-c", MCP_SERVER), env={"SHELF": "top"})
    run.workspace = replace(run.workspace, mcp_servers=(docs,))
    [call] = calls(run.run().steps)
    assert "mcp__docs__look_up" in server.requests[0].question.tools
    assert (call.kind, call.output) == ("mcp", f"top {{'word': 'retort'}} {run.workspace.path}")


class McpOverHttp(BaseHTTPRequestHandler):
    """Each message is answered by the stdio server above."""

    def do_POST(self):
        asked = self.rfile.read(int(self.headers["Content-Length"]))
        command, env = [sys.executable, "-c", MCP_SERVER], {"SHELF": "remote"}
        answer = subprocess.run(command, input=asked, env=env, capture_output=True).stdout
        self.send_response(200 if answer else 202)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(answer)


def test_an_mcp_server_at_a_url(stage):
    run, _ = stage("chat", [Call("mcp__docs__look_up")])
    with HTTPServer(("127.0.0.1", 0), McpOverHttp) as remote:
        threading.Thread(target=remote.serve_forever, args=(0.01,), daemon=True).start()
        docs = McpServer(name="docs", url=f"http://127.0.0.1:{remote.server_port}/mcp")
        run.workspace = replace(run.workspace, mcp_servers=(docs,))
        [call] = calls(run.run().steps)
        remote.shutdown()
    assert call.output.startswith("remote")


@pytest.mark.parametrize("url", [None, "${OPENAI_BASE_URL}/mcp"])
def test_an_mcp_server_that_does_not_start_is_an_error_before_any_spend(stage, url):
    run, server = stage("messages", [Say()])
    docs = McpServer(name="docs", command=("sh", "-c", "echo no index >&2"), url=url)
    run.workspace = replace(run.workspace, mcp_servers=(docs,))
    with pytest.raises(BenchError, match="docs did not start"):
        run.run()
    assert not server.requests
