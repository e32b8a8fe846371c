"""What a provider's error means: one reading for every agent and every API."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from pytest_retort.agents.logs.events import parse, table, text
from pytest_retort.values.attempt import Attempt, Ending, Stop

LONGEST_DETAIL = 300

# Providers send these under any status, and many CLIs pass on only the message. "Exceeded your
# current quota" is not among them: Google says that of a limit for one minute too.
_POLICY = re.compile(
    r"policy.violation|(content|usage|cyber|bio|safety|misalignment).(filter\w*.)?polic"
    r"|content.filter|invalid_prompt|prohibited.content|was flagged|safety (system|reasons)",
    re.IGNORECASE,
)
_NO_MONEY = re.compile(
    r"insufficient.(quota|credit|balance|funds)|credit.balance|spend(ing)?.(limit|cap)"
    r"|(?<!not your )usage.limit|billing.(error|hard.limit|not.active)|out of credit|no credits"
    r"|credits?.(is |are )?(depleted|exhausted)|budget.(has been )?exceeded|exceeded.budget",
    re.IGNORECASE,
)
_DAILY = re.compile(r"per.?day|daily (quota|limit)", re.IGNORECASE)
_NO_MODEL = re.compile(r"model_not_found|\bmodel\b.{0,40} (is not supported|does not exist)")


@dataclass(frozen=True, kw_only=True)
class ProviderError(Stop):
    retry_at: float | None = None  # Unix time of the next try, if anyone named one
    model_only: bool = False  # the account's other models may still answer


BROKE_OFF = ProviderError(ending=Ending.OUTAGE, detail="the provider's reply broke off")


def provider_error(status: int | None, message: str, codes: str = "") -> ProviderError:
    """`status` is None for no answer, and 200 inside a stream. `codes` is its other text."""
    if status == 200:
        words = f"{codes} {message}"
        status = 429 if "rate_limit" in words else 400 if "invalid_" in words else 500
    ending, what, model_only = _meaning(status, f"{codes} {message}"[:20_000])
    detail = f"{what}: {brief(message) or f'HTTP {status}'}"
    return ProviderError(ending=ending, detail=detail, model_only=model_only)


def error_in_body(status: int | None, body: str) -> ProviderError:
    """For a response's body, which may be any API's error object, or plain text."""
    error = table(parse(body).get("error")) or parse(body)
    return provider_error(status, text(error.get("message")) or body, body)


def quota_used_up(message: str, *, retry_at: float | None, model_only: bool) -> ProviderError:
    detail = f"the quota is used up: {brief(message)}"
    return ProviderError(
        ending=Ending.QUOTA, detail=detail, retry_at=retry_at, model_only=model_only
    )


def ended_by(stop: Stop | None, attempt: Attempt) -> Attempt:
    if isinstance(stop, ProviderError):
        attempt = replace(attempt, retry_at=stop.retry_at, model_only=stop.model_only)
    return replace(attempt, ending=stop.ending, detail=stop.detail) if stop else attempt


def brief(message: str) -> str:
    return " ".join(message[: LONGEST_DETAIL * 4].split())[:LONGEST_DETAIL]


def _meaning(status: int | None, words: str) -> tuple[Ending, str, bool]:
    if status == 402 or _NO_MONEY.search(words):
        return Ending.QUOTA, "the account's credit or quota is used up", False
    if _DAILY.search(words):
        return Ending.QUOTA, "the model's daily quota is used up", True
    if _POLICY.search(words):
        return Ending.BROKEN, "the provider's policy blocked the request", False
    if status == 404 or _NO_MODEL.search(words) or (status == 403 and "model" in words.lower()):
        return Ending.UNKNOWN_MODEL, "the provider does not offer the model", True
    if status == 401 or "API_KEY_INVALID" in words:  # Google sends it as 400
        return Ending.LOGIN, "the login or key was refused", False
    if status == 403:  # it may be about this model alone, and to try another costs nothing
        return Ending.LOGIN, "the login or key lacks a permission", True
    if status == 429:
        return Ending.RATE_LIMIT, "the provider's rate limit was reached", False
    if status is None:
        return Ending.OUTAGE, "the provider could not be reached", False
    if status == 408 or status >= 500:
        return Ending.OUTAGE, "the provider is out of service", False
    return Ending.BROKEN, "the provider refused the request", False
