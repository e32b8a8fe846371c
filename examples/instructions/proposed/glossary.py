"""An MCP server with one tool, written out so that the example needs no package."""

import json
import sys

GLOSSARY = "slug: lower-case ASCII words joined by hyphens. Strip accents with unicodedata's NFKD."
TOOL = {"name": "terms", "description": "Explains our terms.", "inputSchema": {"type": "object"}}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "glossary", "version": "1"},
    },
    "tools/list": {"tools": [TOOL]},
    "tools/call": {"content": [{"type": "text", "text": GLOSSARY}]},
}

for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    if request["method"] in RESULTS:
        answer = {"result": RESULTS[request["method"]]}
    else:
        answer = {"error": {"code": -32601, "message": "Method not found"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
