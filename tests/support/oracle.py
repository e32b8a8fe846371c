"""An MCP server with one tool, `ask`."""

from pytest_retort.values.cell import McpServer

SOURCE = """
import json, os, sys, time
time.sleep(float(os.environ.get("START_SECONDS", 0)))
for line in sys.stdin:
    request = json.loads(line)
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "oracle", "version": "1"}},
        "tools/list": {"tools": [{"name": "ask", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": os.environ["ANSWER"]}]},
    }.get(request["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""
ORACLE = McpServer(name="oracle", command=("python3", "-c", SOURCE), env={"ANSWER": "forty-two"})
