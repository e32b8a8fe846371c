"""A solution that serves a page over HTTP, and MCP over its standard streams."""

import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<h1>Hello</h1>")


def result_of(request):
    if request["method"] == "initialize":
        return {
            "protocolVersion": request["params"]["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "doors", "version": "1"},
        }
    if request["method"] == "tools/list":
        return {"tools": [{"name": "greet", "inputSchema": {"type": "object"}}]}
    return {"content": [{"type": "text", "text": json.dumps({"word": "Hello"})}]}


server = ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Page)
threading.Thread(target=server.serve_forever).start()
for request in map(json.loads, sys.stdin):
    if "id" in request:
        reply = {"jsonrpc": "2.0", "id": request["id"], "result": result_of(request)}
        print(json.dumps(reply), flush=True)
