"""Google's Gemini API."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from pytest_retort.agents.costs.prices import Tokens
from pytest_retort.agents.logs.events import Event, parse, table, tables, text
from pytest_retort.testing.apis.protocol import Answer, ProviderApi, Question, ToolUse, content_text
from pytest_retort.testing.script import Fail

FINISH_REASONS = {None: "STOP", "cut_off": "MAX_TOKENS", "refusal": "SAFETY"}
STATUS_NAMES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}
PER_DAY = {
    "@type": "type.googleapis.com/google.rpc.QuotaFailure",
    "violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}],
}
REFUSALS = {
    "no_credit": Fail(429, "Your prepayment credits are depleted."),
    "spend_cap": Fail(429, "Your project has exceeded its monthly spending cap."),
    "daily_quota": Fail(429, "You exceeded your current quota.", error={"details": [PER_DAY]}),
    "model_denied": Fail(403, "Your project does not have access to this model."),
    "policy": Fail(400, "The request was blocked: PROHIBITED_CONTENT."),
}


class Gemini(ProviderApi):
    name = "gemini"
    refusals = REFUSALS
    route = r"/models/(?P<model>[^/]+):(?P<method>generateContent|streamGenerateContent)$"

    def environment(self, url: str, key: str) -> Mapping[str, str]:
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": key}

    def question(self, path: str, body: Event) -> Question:
        route = re.search(self.route, path)
        assert route
        contents = tables(body.get("contents"))
        parts = [part for content in contents for part in tables(content.get("parts"))]
        said = [content_text(c.get("parts")) for c in contents if c.get("role") != "model"]
        functions = [
            function
            for tool in tables(body.get("tools"))
            for function in tables(tool.get("functionDeclarations"))
        ]
        thinking = table(table(body.get("generationConfig")).get("thinkingConfig"))
        results = [table(part["functionResponse"]) for part in parts if "functionResponse" in part]
        return Question(
            model=route["model"],
            effort=text(thinking.get("thinkingLevel")).lower() or None,
            stream=route["method"] == "streamGenerateContent",
            tools=tuple(text(function.get("name")) for function in functions),
            prompt="\n".join(said),
            call_ids=tuple(map(_call_id, parts)),
            tool_results=tuple(json.dumps(result.get("response")) for result in results),
        )

    def reportable(self, tokens: Tokens) -> Tokens:
        """It caches by itself, and charges a write as fresh input."""
        fresh = tokens.input + tokens.cache_write
        return replace(tokens, input=fresh, cache_write=0, hour_writes=0)

    def whole(self, answer: Answer, body: Event) -> Event:
        parts = [*([{"text": answer.text}] if answer.text else []), *map(_call, answer.calls)]
        content = {"role": "model", "parts": parts}
        return {
            "responseId": answer.id,
            "modelVersion": answer.model,
            "candidates": [
                {"index": 0, "content": content, "finishReason": FINISH_REASONS[answer.ends]}
            ],
            **({"usageMetadata": _usage(answer.usage)} if answer.usage else {}),
        }

    def stream(self, answer: Answer, body: Event) -> Iterator[str]:
        opening = {"index": 0, "content": {"role": "model", "parts": [{"text": answer.text}]}}
        first = {"responseId": answer.id, "modelVersion": answer.model, "candidates": [opening]}
        for chunk in (first, self.whole(replace(answer, text=""), body)):
            yield f"data: {json.dumps(chunk)}\r\n\r\n"

    def error(self, failure: Fail) -> Event:
        status = STATUS_NAMES.get(failure.status, "INTERNAL")
        error = {"code": failure.status, "message": failure.message, "status": status}
        return {"error": {**error, **failure.error}}


def _call(call: ToolUse) -> Event:
    made = {"id": call.id, "name": call.name, "args": parse(call.arguments_text)}
    # Some clients drop a call's id, but all send its signature back. That must be base64.
    return {"functionCall": made, "thoughtSignature": call.id.replace("_", "").ljust(40, "A")}


def _call_id(part: Event) -> str:
    return text(part.get("thoughtSignature")) + text(table(part.get("functionCall")).get("id"))


def _usage(tokens: Tokens) -> Event:
    thoughts = tokens.output // 5
    return {
        "promptTokenCount": tokens.context,
        "cachedContentTokenCount": tokens.cached,
        "candidatesTokenCount": tokens.output - thoughts,
        "thoughtsTokenCount": thoughts,
        "totalTokenCount": tokens.context + tokens.output,
    }
