"""The `openai` agent: our own loop on OpenAI's API, or on any server that imitates it."""

from __future__ import annotations

import re
from collections.abc import Mapping

from pytest_retort.agents.codex import LEVELS, Codex
from pytest_retort.agents.costs.models import canonical_model
from pytest_retort.agents.protocol import Agent
from pytest_retort.agents.sdk.agent import SdkAgent
from pytest_retort.agents.sdk.chat import Chat
from pytest_retort.agents.sdk.client import Client
from pytest_retort.agents.sdk.conversation import Conversation
from pytest_retort.agents.sdk.options import Options, refuse_sampling
from pytest_retort.agents.sdk.responses import Responses, reasons
from pytest_retort.errors import SettingRefused
from pytest_retort.values.cell import Cell

KEY = "OPENAI_API_KEY"
APIS: Mapping[str, type[Conversation]] = {api.name: api for api in (Responses, Chat)}
RESPONSES_SAMPLING = ("temperature", "top_p")
STANDARD_SAMPLING = (*RESPONSES_SAMPLING, "presence_penalty", "frequency_penalty", "seed")
WITHOUT_REASONING = r"gpt-[34]"
OPENAI_ITSELF = r"https://([\w-]+\.)?api\.openai\.com(/|$)"
OLLAMA = r"https?://[^/]*:11434(/|$)"


class OpenAI(SdkAgent):
    name = "openai"
    options = SdkAgent.options | {"api"}
    key_variables = (KEY,)
    url_variable = "OPENAI_BASE_URL"
    efforts = ("none", "minimal", *LEVELS)

    def client(self, url: str | None, keys: Mapping[str, str]) -> Client:
        import openai

        return Client(openai, openai.AsyncOpenAI, base_url=url, api_key=keys[KEY])

    def api(self, cell: Cell) -> type[Conversation]:
        url = cell.profile.base_url
        usual = Chat if url and not re.match(OPENAI_ITSELF, url) else Responses
        name = str(cell.profile.options.get("api", usual.name))
        if name.lower() not in APIS:
            raise SettingRefused(
                "api", f"There is no API {name!r}.", cure=f"Use one of: {', '.join(APIS)}."
            )
        return APIS[name.lower()]

    def honoured_efforts(self, cell: Cell) -> tuple[str, ...] | None:
        model = canonical_model(cell.model or "")
        if reasons(model):
            return Codex().honoured_efforts(cell)
        return () if re.match(WITHOUT_REASONING, model) else None

    def check(self, cell: Cell, options: Options) -> None:
        model = canonical_model(options.model)
        if self.api(cell) is Responses:
            refuse_sampling(options, RESPONSES_SAMPLING, "The Responses API")
        if reasons(model) and options.effort != "none":
            refuse_sampling(options, (), f"{model} reasons, and so it")
        if reasons(model) or re.match(WITHOUT_REASONING, model):
            refuse_sampling(options, STANDARD_SAMPLING, model)
        if re.match(OLLAMA, cell.profile.base_url or ""):
            refuse_sampling(options, STANDARD_SAMPLING, "Over this API, Ollama")


def pytest_retort_agents() -> list[Agent]:
    return [OpenAI()]
