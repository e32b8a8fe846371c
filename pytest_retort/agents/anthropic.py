"""The `anthropic` agent: our own loop on Anthropic's API."""

from __future__ import annotations

import re
from collections.abc import Mapping

from pytest_retort.agents.claude_code import HAS_FAST_MODE, ClaudeCode
from pytest_retort.agents.costs.models import canonical_model, is_fast, without_fast
from pytest_retort.agents.driving.claude_login import KEYS
from pytest_retort.agents.protocol import Agent
from pytest_retort.agents.sdk.agent import SdkAgent
from pytest_retort.agents.sdk.client import Client
from pytest_retort.agents.sdk.conversation import Conversation
from pytest_retort.agents.sdk.messages import Messages, thinks
from pytest_retort.agents.sdk.options import Options, refuse_sampling
from pytest_retort.errors import SettingRefused
from pytest_retort.values.cell import Cell

SAMPLING = ("temperature", "top_p", "top_k")
TAKES_SAMPLING = r"claude-(3|\w+-4(-[0-6])?$)"


class Anthropic(SdkAgent):
    name = "anthropic"
    key_variables = KEYS
    url_variable = "ANTHROPIC_BASE_URL"
    efforts = ClaudeCode.efforts

    def client(self, url: str | None, keys: Mapping[str, str]) -> Client:
        import anthropic

        api_key, auth_token = map(keys.get, KEYS)
        make = anthropic.AsyncAnthropic
        return Client(anthropic, make, base_url=url, api_key=api_key, auth_token=auth_token)

    def api(self, cell: Cell) -> type[Conversation]:
        return Messages

    def honoured_efforts(self, cell: Cell) -> tuple[str, ...] | None:
        cli = ClaudeCode()
        return cli.honoured_efforts(cell) if cli.claims(cell.model or "") else None

    def check(self, cell: Cell, options: Options) -> None:
        model = canonical_model(options.model)
        if options.model.endswith("]"):
            raise SettingRefused(
                "model", f"Only Claude Code knows {options.model}.", cure=f"Use {model}."
            )
        if is_fast(model) and not re.match(HAS_FAST_MODE, model):
            raise SettingRefused(
                "model", f"{without_fast(model)} has no fast mode.", cure="Drop -fast."
            )
        refuse_sampling(options, SAMPLING, "Anthropic's API")
        if model.startswith("claude-"):
            _check_claudes_sampling(model, options)


def _check_claudes_sampling(model: str, options: Options) -> None:
    if not re.match(TAKES_SAMPLING, model):
        refuse_sampling(options, (), model)
    if thinks(options):
        refuse_sampling(options, (), f"With an effort {model} thinks, and then it")
    if "temperature" in options.sampling:
        refuse_sampling(options, ("temperature", "top_k"), f"Beside a temperature, {model}")
    if options.sampling.get("temperature", 0) > 1:
        raise SettingRefused(
            "sampling.temperature", f"{model} takes no temperature above 1.", cure="Lower it."
        )


def pytest_retort_agents() -> list[Agent]:
    return [Anthropic()]
