"""A model server on loopback that follows a script, and remembers what it was asked."""

from __future__ import annotations

import json
import re
import socketserver
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler
from typing import Any, Self
from urllib.parse import urlsplit

from pytest_retort.agents.costs.prices import Tokens
from pytest_retort.agents.logs.events import Event, parse
from pytest_retort.testing.apis.anthropic import Messages
from pytest_retort.testing.apis.gemini import Gemini
from pytest_retort.testing.apis.openai import Chat, Responses
from pytest_retort.testing.apis.protocol import Answer, Question
from pytest_retort.testing.player import ScriptPlayer
from pytest_retort.testing.script import Drop, Fail, Hang, Refuse, ScriptStep

DUMMY_KEY = "scripted-dummy-key"
APIS = (Messages(), Responses(), Chat(), Gemini())


@dataclass(frozen=True, kw_only=True)
class Request:
    """One request to the model, and what became of it."""

    api: str
    path: str
    headers: Mapping[str, str]  # names in lower case
    body: Event
    question: Question
    status: int | None  # None: it hung, was dropped, or failed inside its stream
    served: Tokens | None = None

    @property
    def model(self) -> str:
        return self.question.model

    @property
    def effort(self) -> str | None:
        return self.question.effort

    @property
    def key(self) -> str:
        bearer = self.headers.get("authorization", "").removeprefix("Bearer ")
        return self.headers.get("x-api-key") or self.headers.get("x-goog-api-key") or bearer

    @property
    def text(self) -> str:
        """All that reached the model."""
        return json.dumps(self.body, ensure_ascii=False)


class ModelServer:
    """A context manager. After a script's last step, the model says "Done."."""

    def __init__(self, script: Sequence[ScriptStep] = (), *, port: int = 0) -> None:
        self.requests: list[Request] = []
        self.hanging = threading.Event()  # set once a request has met a Hang
        self._closing = threading.Event()
        self._player = ScriptPlayer(script)
        self._listener = _Listener(("127.0.0.1", port), _Handler)
        self._listener.model = self
        self.url = f"http://127.0.0.1:{self._listener.server_address[1]}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._listener.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.set()
        self._listener.shutdown()
        self._listener.server_close()

    def environment(self) -> dict[str, str]:
        """Base URLs and dummy keys that point every agent here."""
        envs = [api.environment(self.url, DUMMY_KEY) for api in APIS]
        return {name: value for env in envs for name, value in env.items()}

    def replies(self, model: str | None = None) -> list[Request]:
        """The requests that were answered: all, or those for one model."""
        return [r for r in self.requests if r.status == 200 and model in (None, r.model)]

    def served(self, model: str | None = None) -> Tokens:
        return sum((request.served or Tokens() for request in self.replies(model)), Tokens())

    def _serve(self, client: _Handler, body: Event) -> None:
        path = urlsplit(client.path).path
        api = next((api for api in APIS if re.search(api.route, path)), None)
        if api is None:
            client.send_json(404, {"error": {"message": f"nothing is served at {path}"}})
            return
        question = api.question(path, body)
        outcome = self._player.play(question)
        if isinstance(outcome, Refuse):
            outcome = api.refusals[outcome.reason]
        if isinstance(outcome, Answer):
            outcome = replace(outcome, usage=outcome.usage and api.reportable(outcome.usage))
            self._closing.wait(outcome.delay)
        self.requests.append(
            Request(
                api=api.name,
                path=path,
                headers={name.lower(): value for name, value in client.headers.items()},
                body=body,
                question=question,
                status=_status(outcome),
                served=outcome.usage if isinstance(outcome, Answer) else None,
            )
        )
        if isinstance(outcome, Hang):
            self.hanging.set()
            self._closing.wait()
            client.close_connection = True
        elif isinstance(outcome, Drop):
            begun = Answer(
                id=f"cut{len(self.requests)}", model=question.model, text="Next", usage=Tokens()
            )
            whole = list(api.stream(begun, body))
            client.send_events(whole[: len(whole) // 2], whole=not outcome.reset)
        elif isinstance(outcome, Fail) and outcome.status == 200:
            client.send_events([api.streamed_error(outcome)])
        elif isinstance(outcome, Fail):
            client.send_json(outcome.status, api.error(outcome), outcome.headers)
        elif question.stream:
            events = self._spread(list(api.stream(outcome, body)), outcome.stream_seconds)
            client.send_events(events, {"OpenAI-Model": outcome.model})  # Codex reads only this
        else:
            self._closing.wait(outcome.stream_seconds)
            client.send_json(200, api.whole(outcome, body))

    def _spread(self, events: Sequence[str], seconds: float) -> Iterator[str]:
        yield events[0]
        for event in events[1:]:
            self._closing.wait(seconds / (len(events) - 1))
            yield event


def _status(outcome: object) -> int | None:
    if isinstance(outcome, Fail) and outcome.status != 200:
        return outcome.status
    return 200 if isinstance(outcome, Answer) else None


class _Listener(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128
    model: ModelServer


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Listener

    def handle(self) -> None:
        with suppress(ConnectionError):  # agents are stopped in the middle of requests
            super().handle()

    def do_POST(self) -> None:
        body = parse(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.server.model._serve(self, body)

    def do_GET(self) -> None:
        self.send_json(404, {"error": {"message": "only models are served here, by POST"}})

    def send_json(self, status: int, body: Event, headers: Mapping[str, str] | None = None) -> None:
        self.send(status, json.dumps(body), {"Content-Type": "application/json", **(headers or {})})

    def send(self, status: int, body: str, headers: Mapping[str, str]) -> None:
        data = body.encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(data))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def send_events(
        self, events: Iterable[str], headers: Mapping[str, str] | None = None, *, whole: bool = True
    ) -> None:
        self.send_response(200)
        usual = {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}
        for name, value in {**usual, **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        for data in filter(None, map(str.encode, events)):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if whole:
            self.wfile.write(b"0\r\n\r\n")
        else:
            self.close_connection = True

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are kept in `ModelServer.requests`, not printed."""
