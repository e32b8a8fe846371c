"""Transcripts on disk, in the Agent Trajectory Interchange Format (ATIF)."""

from __future__ import annotations

import json
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from pytest_retort.agents.logs.events import Event, amount, parse, table, tables, text, whole
from pytest_retort.values.attempt import Attempt, Step, ToolCall, Usage
from pytest_retort.values.cell import Cell

SCHEMA_VERSION = "ATIF-v1.8"


def write_trajectory(
    path: Path, cell: Cell, attempt: Attempt, prompt: str, version: str | None
) -> None:
    """The prompt is the first step."""
    steps = (Step(source="user", message=prompt), *attempt.steps)
    write_steps(path, steps, attempt.usage, agent=cell.agent, model=cell.model, version=version)


def write_steps(
    path: Path,
    steps: tuple[Step, ...],
    usage: Usage,
    *,
    agent: str,
    model: str | None = None,
    version: str | None = None,
) -> None:
    totals = {f"total_{name}": value for name, value in _metrics(usage).items() if name != "extra"}
    document = {
        "schema_version": SCHEMA_VERSION,
        "agent": _given(name=agent, version=version or "unknown", model_name=model),
        "steps": [_step(number, step) for number, step in enumerate(steps, start=1)],
        "final_metrics": {**totals, "total_steps": len(steps)},
    }
    partial = path.with_name(f"{path.name}.partial")
    partial.write_text(json.dumps(document, indent=1), encoding="utf-8")
    partial.replace(path)


def read_steps(path: Path) -> tuple[Step, ...]:
    """All steps, the prompt among them. A missing or damaged file has none."""
    try:
        document = parse(path.read_bytes())
    except OSError:
        return ()
    return tuple(_read_step(step) for step in tables(document.get("steps")))


def _step(number: int, step: Step) -> dict[str, Any]:
    written = _given(
        step_id=number,
        source=step.source,
        message=step.message,
        timestamp=step.timestamp if _is_timestamp(step.timestamp) else None,
        extra=_given(subagent=step.subagent) or None,
    )
    if step.source != "agent":
        return written
    results = [{"source_call_id": call.id, "content": call.output} for call in step.tool_calls]
    return written | _given(
        model_name=step.model,
        tool_calls=[_call(call) for call in step.tool_calls] or None,
        observation={"results": results} if results else None,
        metrics=_metrics(step.usage) if step.usage else None,
    )


def _call(call: ToolCall) -> dict[str, Any]:
    return {
        "tool_call_id": call.id,
        "function_name": call.name,
        "arguments": dict(call.arguments),
        "extra": _given(
            kind=call.kind,
            target=call.target,
            failed=call.failed,
            denied=call.denied,
            exit_code=call.exit_code,
        ),
    }


def _metrics(usage: Usage) -> dict[str, Any]:
    prompt = [usage.input_tokens, usage.cached_tokens, usage.cache_write_tokens]
    return _given(
        prompt_tokens=None if usage.input_tokens is None else sum(part or 0 for part in prompt),
        completion_tokens=usage.output_tokens,
        cached_tokens=usage.cached_tokens,
        cost_usd=usage.cost_usd,
        extra=_given(cache_write_tokens=usage.cache_write_tokens, cost_source=usage.cost_source),
    )


def _read_step(step: Event) -> Step:
    results = tables(table(step.get("observation")).get("results"))
    outputs = {
        text(result.get("source_call_id")): text(result.get("content")) for result in results
    }
    return Step(
        source=step["source"] if step.get("source") in ("system", "user") else "agent",
        message=text(step.get("message")),
        tool_calls=tuple(_read_call(call, outputs) for call in tables(step.get("tool_calls"))),
        model=text(step.get("model_name")) or None,
        usage=_read_usage(table(step["metrics"])) if step.get("metrics") else None,
        timestamp=text(step.get("timestamp")) or None,
        subagent=text(table(step.get("extra")).get("subagent")) or None,
    )


def _read_call(call: Event, outputs: Mapping[str, str]) -> ToolCall:
    extra = table(call.get("extra"))
    call_id = text(call.get("tool_call_id"))
    return ToolCall(
        id=call_id,
        name=text(call.get("function_name")),
        kind=extra.get("kind", "other"),
        target=text(extra.get("target")),
        arguments=table(call.get("arguments")),
        output=outputs.get(call_id, ""),
        failed=bool(extra.get("failed")),
        denied=bool(extra.get("denied")),
        exit_code=whole(extra.get("exit_code")),
    )


def _read_usage(metrics: Event) -> Usage:
    extra = table(metrics.get("extra"))
    prompt, cached = whole(metrics.get("prompt_tokens")), whole(metrics.get("cached_tokens"))
    written = whole(extra.get("cache_write_tokens"))
    return Usage(
        input_tokens=None if prompt is None else prompt - (cached or 0) - (written or 0),
        cached_tokens=cached,
        cache_write_tokens=written,
        output_tokens=whole(metrics.get("completion_tokens")),
        cost_usd=amount(metrics.get("cost_usd")),
        cost_source=extra.get("cost_source"),
    )


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _is_timestamp(value: str | None) -> bool:
    try:
        datetime.fromisoformat(value or "")
    except ValueError:
        return False
    return True
