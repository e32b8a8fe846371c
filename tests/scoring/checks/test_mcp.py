import sys

import pytest

from tests.support.checking import RUN_MAIN, check, evidence

pytestmark = pytest.mark.slow

SDK_SERVER = '''
    from mcp.server.mcpserver import MCPServer

    server = MCPServer("sums")

    @server.tool()
    def add(a: int, b: int) -> dict:
        """Add two numbers."""
        return {"sum": a + b}

    server.run()
'''
PLAIN_SERVER = """
    import json, os, sys, time

    MODE = os.environ.get("MODE")
    if MODE == "exit":
        sys.exit("no data")
    while MODE == "flood":
        print("x" * 100_000)
    print("a banner", flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        tool = request.get("params", {}).get("name")
        text = json.dumps({"pid": os.getpid(), "data": os.environ["DATA_DIR"]})
        answer = {"result": {"content": [{"type": "text", "text": text}]}}
        if request["method"] == "initialize" and MODE != "garbled":
            info = {"name": "plain", "version": "1"}
            answer["result"] = dict(protocolVersion="2024-11-05", capabilities={}, serverInfo=info)
        elif tool == "crash":
            sys.exit(7)
        elif tool == "hang":
            time.sleep(300)
        elif tool == "refuse":
            answer = {"error": {"code": -32602, "message": "no such club"}}
        elif tool == "invalid":
            answer = {"result": {"content": 5}}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


def test_a_server_made_with_the_official_sdk(tmp_path):
    checks = """
        def test_it(mcp):
            assert mcp.tools()["add"].input_schema["required"] == ["a", "b"]
            assert mcp.call_raw("add", {"a": "x"}).is_error
            assert mcp.call("add", a=2, b=3) == {"sum": 5}

        def test_a_check_can_still_import_the_package():
            from mcp import Client, ClientSession
    """
    work = {"run.sh": f"exec {sys.executable} main.py", "main.py": SDK_SERVER}
    result = check(tmp_path, checks, work)
    assert set(evidence(result).values()) == {""}
    assert 0 < result.median_answer_seconds < result.first_answer_seconds


def test_each_fault_has_its_reason_and_fails_one_check(tmp_path):
    checks = """
        import pytest

        def test_servers(mcp):
            first = mcp.call("who")
            with mcp.start() as other:
                assert other.call("who")["data"] != first["data"]
            assert mcp.call("who") == first
            mcp.restart()
            again = mcp.call("who")
            assert again["pid"] != first["pid"] and again["data"] == first["data"]

        @pytest.mark.parametrize("tool", ["refuse", "invalid", "hang", "crash", "who"])
        def test_call(mcp, tool):
            mcp.call(tool, club="Ajax")

        @pytest.mark.parametrize("mode", ["exit", "flood", "garbled"])
        def test_start(mcp, mode):
            mcp.start(env={"MODE": mode}).call("who")
    """
    work = {"run.sh": RUN_MAIN, "main.py": PLAIN_SERVER}
    found = evidence(check(tmp_path, checks, work, answer=3, start=300))
    assert found["servers"] == found["call[who]"] == ""
    assert found["call[refuse]"] == (
        "wrong answer\nasked: refuse(club='Ajax')\nexpected: a result, not an error\n"
        "got: the error no such club"
    )
    assert "expected: an answer that is valid MCP" in found["call[invalid]"]
    assert found["call[hang]"].startswith("hung: no answer within 3 s\nasked: hang(club='Ajax')")
    assert found["call[crash]"].startswith("crashed: the server exited with code 7")
    assert found["start[exit]"] == (
        "did not start: run.sh exited with code 1 before it answered `initialize`\n"
        "it printed: no data"
    )
    assert found["start[flood]"].startswith("did not start: run.sh flooded its output")
    assert found["start[garbled]"].startswith("did not start: its answer to `initialize` is not")


def test_a_silent_server_does_not_start(tmp_path):
    checks = "def test_a(mcp): mcp.tools()\ndef test_b(mcp): mcp.tools()"
    found = evidence(check(tmp_path, checks, {"run.sh": "sleep 300"}, start=1))
    assert set(found.values()) == {
        "did not start: it hung, and did not answer `initialize` within 1 s"
    }
