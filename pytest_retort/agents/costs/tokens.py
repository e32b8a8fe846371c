"""The token counts in each API's own words."""

from __future__ import annotations

from dataclasses import replace

from pytest_retort.agents.costs.prices import Tokens
from pytest_retort.agents.logs.events import Event, count, table


def anthropic_tokens(usage: Event) -> Tokens:
    return Tokens(
        input=count(usage.get("input_tokens")),
        cached=count(usage.get("cache_read_input_tokens")),
        cache_write=count(usage.get("cache_creation_input_tokens")),
        output=count(usage.get("output_tokens")),
        hour_writes=count(table(usage.get("cache_creation")).get("ephemeral_1h_input_tokens")),
    )


def updated_tokens(tokens: Tokens | None, usage: Event) -> Tokens | None:
    """Anthropic's stream has cumulative counts, and its last event may repeat only some."""
    known = {kind: number for kind, number in vars(anthropic_tokens(usage)).items() if number}
    return replace(tokens or Tokens(), **known) if known else tokens


def openai_tokens(usage: Event, input: str, output: str) -> Tokens | None:
    """OpenAI counts cache reads and writes inside the input. `input` and `output` are its keys."""
    if input not in usage or output not in usage:
        return None
    details = table(usage.get(f"{input}_details"))
    cached, written = count(details.get("cached_tokens")), count(details.get("cache_write_tokens"))
    return Tokens(
        input=max(count(usage[input]) - cached - written, 0),
        cached=cached,
        cache_write=written,
        output=count(usage[output]),
    )


def gemini_tokens(prompt: int, cached: int, fetched: int, output: int, thoughts: int) -> Tokens:
    return Tokens(input=max(prompt - cached, 0) + fetched, cached=cached, output=output + thoughts)
