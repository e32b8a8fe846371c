"""A Hermes plugin. It runs in Hermes's own Python, so it imports nothing of ours.

`hermes -z` prints only its last message, stops at 90 requests, takes no sampling settings, and
takes its prompt as an argument, which Linux limits to 128 KB. This makes up for all four.
"""

from __future__ import annotations

import importlib
import json
import os
import shlex
import sys
import threading
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent


def register(context: Any) -> None:
    plugin = _Plugin(json.loads((FOLDER / "run.json").read_text(encoding="utf-8")))
    context.register_middleware("llm_execution", plugin.request)
    context.register_hook("api_request_error", plugin.request_failed)
    context.register_hook("post_tool_call", plugin.tool_answered)
    # These three have no hook.
    agent = importlib.import_module("run_agent").AIAgent
    agent.__init__ = _after_mcp_discovery(agent.__init__)
    agent.run_conversation = plugin.around_conversation(agent.run_conversation)
    vars(importlib.import_module("agent.aux_accounting"))["record_aux_usage"] = plugin.side_request
    _keep_shell_environment()
    # Last, since Hermes does not start without a model: no plugin, no spend.
    os.environ["HERMES_INFERENCE_MODEL"] = plugin.run["model"]


def _after_mcp_discovery(create: Callable[..., None]) -> Callable[..., None]:
    """With -z, Hermes lists its tools without waiting for a server that is slow to start."""

    def wait_and_create(*args: Any, **kwargs: Any) -> None:
        importlib.import_module("hermes_cli.mcp_startup").wait_for_mcp_discovery()
        create(*args, **kwargs)

    return wait_and_create


def _keep_shell_environment() -> None:
    """Its login shell resets PATH, and would lose the workspace's toolchain."""
    kept = {name: os.environ[name] for name in ("PATH", "VIRTUAL_ENV") if name in os.environ}
    lines = [f"export {name}={shlex.quote(value)}\n" for name, value in kept.items()]
    (FOLDER / "shell.sh").write_text("".join(lines), encoding="utf-8")


class _Plugin:
    def __init__(self, run: dict[str, Any]) -> None:
        self.run = run
        self._stdout = os.fdopen(os.dup(1), "w")
        self._lock = threading.Lock()
        self._main: Any = None
        self._error_body: Any = None

    def around_conversation(self, converse: Callable[..., Any]) -> Callable[..., Any]:
        def run_conversation(agent: Any, *args: Any, **kwargs: Any) -> Any:
            if self._main is not None:
                return converse(agent, *args, **kwargs)
            self._main = agent
            agent.max_iterations = sys.maxsize  # the cell's turn limit is the only one
            compressor = agent.context_compressor
            self._print(
                "start",
                context_length=compressor.context_length,
                context_threshold=compressor.threshold_percent,
            )
            self._require_mcp_servers()
            result = converse(agent, self.run["prompt"])
            self._print(
                "result",
                text=result.get("final_response"),
                error=result.get("error"),
                context_full=result.get("compression_exhausted"),
            )
            return result

        return run_conversation

    def request(self, request: dict[str, Any], next_call: Callable[..., Any], **about: Any) -> Any:
        extra_body = {**(request.get("extra_body") or {}), **self.run["body"]}
        try:
            response = next_call({**request, "extra_body": extra_body})
        except Exception as error:
            self._error_body = getattr(error.__cause__, "body", None)  # the hook omits its code
            raise
        message = response.choices[0].message
        calls = [
            {"id": call.id, "name": call.function.name, "arguments": call.function.arguments}
            for call in message.tool_calls or ()
        ]
        session = about["session_id"]
        subagent = None if session == self._main.session_id else session
        broke_off = getattr(response, "id", None) == "partial-stream-stub"
        self._reply(
            response, text=message.content, calls=calls, subagent=subagent, broke_off=broke_off
        )
        return response

    def side_request(self, response: Any, task: str | None, **about: Any) -> None:
        """One that is no part of the conversation, such as for a summary."""
        self._reply(response, task=task)

    def request_failed(self, **about: Any) -> None:
        told = {key: about.get(key) for key in ("status_code", "reason", "error")}
        body, self._error_body = self._error_body, None
        self._print("error", **told, body=body)

    def tool_answered(self, **about: Any) -> None:
        self._print("tool", **{key: about.get(key) for key in ("tool_call_id", "status", "result")})

    def _require_mcp_servers(self) -> None:
        for server in importlib.import_module("tools.mcp_tool").get_mcp_status():
            if not server["connected"]:
                self._print("refused", message=f"the MCP server {server['name']} did not start")
                sys.exit(1)

    def _reply(self, response: Any, **content: Any) -> None:
        pricing = importlib.import_module("agent.usage_pricing")
        usage = pricing.normalize_usage(getattr(response, "usage", None))
        kinds = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")
        self._print(
            "reply",
            id=uuid.uuid4().hex,
            model=getattr(response, "model", None),
            usage={kind: getattr(usage, kind) for kind in kinds},
            **content,
        )

    def _print(self, kind: str, **content: Any) -> None:
        line = json.dumps({"type": f"hermes.{kind}", **content}, default=str)
        with self._lock:
            print(line, file=self._stdout, flush=True)
