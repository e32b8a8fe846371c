"""HTTP on the standard library."""

import json
import logging
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from books.api import Answer, answer
from books.store import Store

LARGEST_BODY = 2**20


class Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, port: int, store: Store) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.store = store


class Handler(BaseHTTPRequestHandler):
    server: Server

    def respond(self) -> None:
        status, content = self._answer()
        self.send_response(status)
        if content is None:
            self.end_headers()
            return
        body = json.dumps(content).encode()
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def _answer(self) -> Answer:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > LARGEST_BODY:
            return 400, {"error": "the body must be at most 1 MB"}
        try:
            return answer(self.server.store, self.command, self.path, self.rfile.read(int(length)))
        except Exception:
            logging.exception("%s %s failed", self.command, self.path)
            return 500, {"error": "internal error"}
