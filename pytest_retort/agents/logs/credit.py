"""A run counts for a stack only if the stack's own model did the work."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pytest_retort.agents.costs.identity import is_another_model
from pytest_retort.agents.logs.errors import ended_by
from pytest_retort.agents.logs.saved import read_log
from pytest_retort.agents.logs.transcript import read_steps
from pytest_retort.values.attempt import Attempt, Ending, Stop, Usage
from pytest_retort.values.run import Launch
from pytest_retort.values.verdict import SCORED_ENDINGS

# Their logs show every reply, so a log with none proves that none came.
SHOW_REPLIES = (
    "claude-code",
    "codex",
    "gemini",
    "opencode",
    "hermes",
    "omp",
    "anthropic",
    "openai",
)


def answering_model(asked: str | None, usage: Usage) -> str | None:
    """That of the main conversation; of several, the one that was not asked for."""
    answered = usage.main_models or usage.models[:1]
    others = (model for model in answered if asked and is_another_model(asked, model))
    return next(others, answered[0] if answered else None)


def substitution(asked: str | None, usage: Usage) -> Stop | None:
    model = answering_model(asked, usage)
    if asked and model and is_another_model(asked, model):
        return Stop(ending=Ending.BROKEN, detail=f"{model} answered in place of {asked}")
    return None


def counts_a_reply(usage: Usage) -> bool:
    return bool(usage.turns or usage.tokens or usage.cost_usd)


def credited(
    attempt: Attempt, asked: str | None, *, shows_replies: bool, hint: str = ""
) -> Attempt:
    """The attempt, made BROKEN if it would count though another model did the work, or none."""
    if attempt.ending not in SCORED_ENDINGS:
        return attempt
    if stop := substitution(asked, attempt.usage):
        return ended_by(stop, attempt)
    if attempt.ending == Ending.CONTEXT_FULL or _was_answered(attempt, shows_replies):
        return attempt
    how = attempt.detail or "it ended by itself"
    detail = f"the agent never got a reply from a model: {how}. {hint}".strip()
    return replace(attempt, ending=Ending.BROKEN, detail=detail)


def rechecked(launch: Launch, log: Path, trajectory: Path) -> Launch:
    """A stored launch under the same rule. An older release or a plugin may not have applied it."""
    attempt, shows_replies = launch.result, launch.agent_kind in SHOW_REPLIES
    if attempt is None or launch.imported or not (launch.model or shows_replies):
        return launch
    usage = attempt.usage
    if usage.models and not usage.main_models and attempt.ending in SCORED_ENDINGS:
        # Only the log tells a subagent's model from one that took over.
        with suppress(OSError):
            logged = read_log(log, model=launch.model)[1].main_models
            attempt = replace(attempt, usage=replace(usage, main_models=logged))
    if shows_replies and not _was_answered(attempt, shows_replies):
        attempt = replace(attempt, steps=read_steps(trajectory))
    attempt = credited(attempt, launch.model, shows_replies=shows_replies)
    return replace(launch, result=replace(attempt, steps=()))


def _was_answered(attempt: Attempt, shows_replies: bool) -> bool:
    usage = attempt.usage
    if counts_a_reply(usage):
        return True
    if shows_replies:
        return any(step.source == "agent" for step in attempt.steps)
    return usage.turns is None
