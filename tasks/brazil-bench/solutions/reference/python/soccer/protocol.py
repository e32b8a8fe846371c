"""MCP over stdio: JSON-RPC 2.0, one message a line."""

import json
from typing import Any, BinaryIO

from .tools import BadCall, Toolbox

Message = dict[str, Any]
VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
PARSE_ERROR, INVALID_REQUEST, NO_SUCH_METHOD, INVALID_PARAMS = -32700, -32600, -32601, -32602


def serve(toolbox: Toolbox, requests: BinaryIO, replies: BinaryIO) -> None:
    for line in requests:
        if line.strip() and (reply := respond(toolbox, line)):
            replies.write(json.dumps({"jsonrpc": "2.0", **reply}).encode() + b"\n")
            replies.flush()


def respond(toolbox: Toolbox, line: bytes) -> Message | None:
    try:
        request = json.loads(line)
    except ValueError:
        return _error(None, PARSE_ERROR, "The line is not JSON")
    if not isinstance(request, dict):
        return _error(None, INVALID_REQUEST, "A request is a JSON object")
    if "id" not in request:
        return None
    params = request.get("params") or {}
    if not isinstance(params, dict) or not isinstance(params.get("arguments") or {}, dict):
        return _error(request["id"], INVALID_PARAMS, "params and arguments are objects")
    match request.get("method"):
        case "initialize":
            result = _greeting(params.get("protocolVersion"))
        case "ping":
            result = {}
        case "tools/list":
            result = {"tools": toolbox.describe()}
        case "tools/call":
            result = _call(toolbox, str(params.get("name")), params.get("arguments") or {})
        case method:
            return _error(request["id"], NO_SUCH_METHOD, f"No such method: {method}")
    return {"id": request["id"], "result": result}


def _greeting(asked: Any) -> Message:
    return {
        "protocolVersion": asked if asked in VERSIONS else VERSIONS[0],
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "brazilian-soccer", "version": "1.0.0"},
    }


def _call(toolbox: Toolbox, name: str, arguments: Message) -> Message:
    try:
        answer = toolbox.call(name, arguments)
    except BadCall as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}
    return {"content": [{"type": "text", "text": json.dumps(answer)}], "isError": False}


def _error(request_id: Any, code: int, message: str) -> Message:
    return {"id": request_id, "error": {"code": code, "message": message}}
