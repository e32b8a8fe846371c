"""Serves one store's report on loopback. No request names a file, and nothing is written."""

from __future__ import annotations

import json
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from pytest_retort.digests import digest
from pytest_retort.errors import RetortError
from pytest_retort.reports.document import Sentence
from pytest_retort.reports.figures import dollars, plural
from pytest_retort.reports.html.details import Details
from pytest_retort.reports.html.limits import NO_LIMITS
from pytest_retort.reports.html.page import plain_html, report_html
from pytest_retort.reports.selection import Selection
from pytest_retort.reports.whole import TITLE, Report
from pytest_retort.store.database import Store

HOST = "127.0.0.1"
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
NEEDS_KEY = "Open the address that `retort view` printed, with its key, to see a run's work."

Reply = tuple[HTTPStatus, str, str]  # with its type and its text


class ReportServer(ThreadingHTTPServer):
    """An agent on this machine's network can reach loopback too, and a run's page has hidden
    checks' evidence and the team's change. So without the key there are only the figures."""

    def __init__(self, store: Store, select: Callable[[], Selection], port: int) -> None:
        self._store, self._select = store, select
        self._stamps = store.stamps()
        self._selection, self._lock = select(), threading.Lock()
        self._key = secrets.token_urlsafe(16)
        super().__init__((HOST, port), _Handler)
        self.url = f"http://{HOST}:{self.server_port}/?key={self._key}"

    def reply(self, host: str, address: str) -> Reply:
        # Any other name is that of a site which has pointed itself at this machine.
        if host.lower() not in (f"{name}:{self.server_port}" for name in (HOST, "localhost")):
            return HTTPStatus.FORBIDDEN, "text/plain", f"This server answers only as {HOST}."
        parts = urlsplit(address)
        key = parse_qs(parts.query).get("key", [""])[0]
        has_key = secrets.compare_digest(key.encode(), self._key.encode())
        with self._lock:
            # Not the count from `sync`: a running session indexes its own runs at once.
            self._store.sync()
            if (stamps := self._store.stamps()) != self._stamps:
                self._stamps, self._selection = stamps, self._select()
            if parts.path == "/":
                return HTTPStatus.OK, "text/html", self._page(with_code=has_key)
            if parts.path == "/state":
                return HTTPStatus.OK, "application/json", json.dumps(self._state())
            if parts.path.startswith("/runs/"):
                return self._run(unquote(parts.path.removeprefix("/runs/")), has_key)
        return HTTPStatus.NOT_FOUND, "text/plain", "There is no such page."

    def _state(self) -> dict[str, str]:
        runs = self._selection.runs
        running = sum(run.status == "running" for run in runs)
        costs = [run.cost_usd for run in runs if run.cost_usd is not None]
        spend = f", {dollars(sum(costs))} spent" if costs else ""
        return {
            "version": digest([(run.id, run.status, run.reason) for run in runs]),
            "text": f"Live: {plural(running, 'run')} running{spend}" if running else "Live",
        }

    def _page(self, *, with_code: bool) -> str:
        version = self._state()["version"]
        if not self._selection.runs:
            waiting = Sentence(f"There are no runs in {self._store.results_dir} yet.")
            return "".join(plain_html(TITLE, [waiting], live=version))
        report = Report(TITLE, self._selection, {}, with_plots=True, with_code=with_code)
        return "".join(report_html(report, live=version))

    def _run(self, id: str, has_key: bool) -> Reply:
        for result in self._selection.results:
            for run in (run for run in result.runs if run.id == id):
                if not has_key:
                    return HTTPStatus.FORBIDDEN, "text/plain", NEEDS_KEY
                report = Report(TITLE, self._selection, {}, with_plots=False)
                parts = Details(report, NO_LIMITS).of(run, result)
                return HTTPStatus.OK, "application/json", json.dumps(parts)
        return HTTPStatus.NOT_FOUND, "text/plain", "There is no such run."


class _Handler(BaseHTTPRequestHandler):
    server: ReportServer

    def do_GET(self) -> None:
        try:
            status, kind, text = self.server.reply(self.headers.get("Host", ""), self.path)
        except RetortError as error:
            status, kind, text = HTTPStatus.INTERNAL_SERVER_ERROR, "text/plain", str(error)
        body = text.encode(errors="replace")
        self.send_response(status)
        described = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (HEADERS | described).items():
            self.send_header(name, value)
        with suppress(ConnectionError):  # the reader has left the page
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """The page asks every few seconds, and each address holds the key."""
