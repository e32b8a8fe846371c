"""An MCP server with one tool, `ask`, over stdio or (given a port) over HTTP and SSE."""

import json
import queue
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

EVENTS = queue.Queue()


def answer(request, transport):
    if "id" not in request:
        return None
    if request["method"] == "tools/call":
        Path("/app", f"asked-by-{transport}").touch()
    version = request.get("params", {}).get("protocolVersion")
    about = {"name": "oracle", "version": "1"}
    results = {
        "initialize": {
            "protocolVersion": version,
            "capabilities": {"tools": {}},
            "serverInfo": about,
        },
        "tools/list": {"tools": [{"name": "ask", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "42"}]},
    }
    found = results.get(request["method"])
    outcome = {"result": found} if found else {"error": {"code": -32601, "message": "unknown"}}
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome})


class Handler(BaseHTTPRequestHandler):
    def begin(self, status, kind):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()

    def do_GET(self):
        if self.path != "/sse":
            return self.begin(405, "text/plain")
        self.begin(200, "text/event-stream")
        self.wfile.write(b"event: endpoint\ndata: /messages\n\n")
        while True:
            self.wfile.write(f"event: message\ndata: {EVENTS.get()}\n\n".encode())

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_sse = self.path == "/messages"
        reply = answer(request, "sse" if is_sse else "http")
        self.begin(200 if reply and not is_sse else 202, "application/json")
        if reply and is_sse:
            EVENTS.put(reply)
        elif reply:
            self.wfile.write(reply.encode())


if __name__ == "__main__":
    if sys.argv[1:]:
        ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
    for line in sys.stdin:
        if reply := answer(json.loads(line), "stdio"):
            print(reply, flush=True)
