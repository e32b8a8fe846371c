"""A transcript as HTML: each tool call unfolds, and the spend so far stands beside each step."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from itertools import accumulate

from pytest_retort.reports.figures import count, fine_dollars, plural
from pytest_retort.reports.html.blocks import text_html
from pytest_retort.reports.html.limits import ELSEWHERE, Limits, shortened
from pytest_retort.reports.steps import has_failed, label_of, outcome_of, target_of
from pytest_retort.values.attempt import Step, ToolCall

SPREAD = "Its log ties no cost to a step, so the run's cost is spread evenly over them."


def transcript_html(steps: Sequence[Step], cost: float | None, limits: Limits) -> str:
    """`cost` is the whole run's."""
    spread = cost if not any(step.usage for step in steps) else None
    spend, half = list(_spend(steps, spread)), limits.steps // 2
    gap = range(half, len(steps) - half) if len(steps) > limits.steps else range(0)
    items = []
    for number, step in enumerate(steps):
        if number not in gap:
            nested = " class=subagent" * bool(step.subagent)
            items.append(f"<li{nested}><div>{_step(step, limits.text)}</div>{spend[number]}")
        elif number == gap[0]:
            items.append(
                f"<li><p class=small>Left out: {plural(len(gap), 'step')}. {ELSEWHERE}</p>"
            )
    note = f"<p class=small>{SPREAD}</p>" if spread else ""
    return f"{note}<ol class=steps>{''.join(items)}</ol>"


def _spend(steps: Sequence[Step], spread: float | None) -> Iterator[str]:
    """The running total of the cost, or of the tokens where no step has a cost."""
    costs = [step.usage and step.usage.cost_usd for step in steps]
    if spread and (own := sum(step.source == "agent" for step in steps)):
        costs = [spread / own * (step.source == "agent") for step in steps]
    amounts = costs if any(costs) else [step.usage and step.usage.tokens for step in steps]
    totals = list(accumulate(amount or 0 for amount in amounts))
    for amount, total in zip(amounts, totals, strict=True):
        text = fine_dollars(total) if amounts is costs else f"{count(total)} tokens"
        text = f"≈ {text}" if spread else text
        share = f"--share:{total / totals[-1]:.0%}" if amount else ""
        yield f'<span class=spent style={share} title="So far">{text}</span>' if amount else ""


def _step(step: Step, most: int) -> str:
    message = step.message.strip()
    if step.source != "agent":
        title = "Prompt" if step.source == "user" else "System"
        return (
            f"<details class=call><summary><b>{title}</b></summary>{_pre(message, most)}</details>"
        )
    said = f"<p class=said>{text_html(shortened(message, most))}</p>" if message else ""
    return said + "".join(_call(call, most) for call in step.tool_calls)


def _call(call: ToolCall, most: int) -> str:
    given = dict(call.arguments) or {"input": call.target}
    parts = [
        f"<small>{text_html(name)}</small>"
        + _pre(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), most)
        for name, value in given.items()
    ]
    return (
        f'<details class="call{" failed" * has_failed(call)}"><summary>'
        f"<b>{text_html(label_of(call))}</b> <code>{text_html(target_of(call, 110))}</code> "
        f"<small>{text_html(outcome_of(call))}</small></summary>{''.join(parts)}"
        f"<small>output</small>{_pre(call.output or '(none)', most)}</details>"
    )


def _pre(text: str, most: int) -> str:
    text = shortened(text.strip("\n"), most).replace("\r\n", "\n")
    return f"<pre>{text_html(text)}</pre>"
