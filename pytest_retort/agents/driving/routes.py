"""The base of the CLIs that serve many providers: which server a model's name leads to."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from pytest_retort.agents.claude_code import ClaudeCode
from pytest_retort.agents.costs.models import canonical_model, is_fast, spell_out
from pytest_retort.agents.driving.cli_agent import CliAgent, Payer
from pytest_retort.agents.driving.environment import fill, profile_env, setting
from pytest_retort.agents.driving.settings import check_listed_effort, options_of, refuse_login
from pytest_retort.agents.gateway.access import NO_KEY, Direct, ModelAccess, ThroughGateway
from pytest_retort.agents.gemini import Gemini
from pytest_retort.agents.openai import OpenAI
from pytest_retort.agents.protocol import Job
from pytest_retort.errors import SettingRefused
from pytest_retort.network.model_requests import Api
from pytest_retort.values.cell import Cell

KEY = "RETORT_MODEL_API_KEY"  # one name for any provider, so that a CLI finds no other by itself


@dataclass(frozen=True)
class Provider:
    name: str
    models: str  # the names that need no prefix
    key_variable: str
    url_variable: str
    api: Api


ANTHROPIC = Provider(
    "anthropic", r"claude-", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "anthropic"
)
OPENAI = Provider("openai", r"gpt-|o\d", "OPENAI_API_KEY", "OPENAI_BASE_URL", "openai")
GOOGLE = Provider("google", r"gemini-", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "gemini")
# Any server that speaks chat completions.
CHAT = Provider("retort", "", OPENAI.key_variable, OPENAI.url_variable, OPENAI.api)


@dataclass(frozen=True)
class Route:
    provider: Provider
    model: str  # as the server knows it

    @property
    def name(self) -> str:
        return f"{self.provider.name}/{self.model}"


class RoutedCli(CliAgent):
    """A model is `id` or `provider/id`. With a `base_url`, the provider is only a label."""

    options = CliAgent.options | {"context_length", "efforts"}
    efforts: tuple[str, ...] = OpenAI.efforts
    providers: tuple[Provider, ...] = (ANTHROPIC, OPENAI, GOOGLE)  # whose own APIs it is set up for

    def route(self, cell: Cell) -> Route:
        """Raises SettingRefused."""
        model = options_of(cell).model
        label, _, model = model.partition("/") if "/" in model else ("", "", model)
        model = spell_out(model)
        if cell.profile.base_url:
            return Route(CHAT, model)
        for provider in self.providers:
            if label == provider.name or (not label and re.match(provider.models, model)):
                return Route(provider, model)
        if label:
            raise SettingRefused(
                "model",
                f"{self.name} does not know the provider {label}: your own settings stay out.",
                cure=f"Give the agent {cell.agent} the `base_url` of its chat-completions server, "
                "such as http://127.0.0.1:8080/v1.",
            )
        return Route(CHAT, model)

    def url(self, cell: Cell) -> str | None:
        """None is the provider's own."""
        if cell.profile.base_url:
            return fill(cell.profile.base_url)
        return setting(cell.profile, self.route(cell).provider.url_variable)

    def check_effort(self, cell: Cell) -> None:
        provider, model = self.route(cell).provider, self.route(cell).model
        maker = {ANTHROPIC: ClaudeCode(), GOOGLE: Gemini()}.get(provider, OpenAI())
        honoured = options_of(cell).efforts or maker.honoured_efforts(replace(cell, model=model))
        if honoured is not None:
            honoured = tuple(effort for effort in honoured if effort in self.efforts)
        check_listed_effort(cell, self.efforts, honoured)

    def resolve(self, cell: Cell) -> Cell:
        cell = super().resolve(cell)
        refuse_login(cell)
        model = self.route(cell).model
        if is_fast(model) or model.endswith("]"):
            cure = f"Use {canonical_model(model).removesuffix('-fast')}, or the agent claude-code."
            raise SettingRefused("model", f"{self.name} does not know {model}.", cure=cure)
        label, slash, _ = (cell.model or "").partition("/")
        return replace(cell, model=f"{label}/{model}" if slash else model)

    def payer(self, cell: Cell) -> Payer:
        profile, provider = cell.profile, self.route(cell).provider
        if provider is CHAT and not self.url(cell):
            problem = f"The agent {profile.name} has no server for {cell.model}."
            return Payer(problem=f"{problem} Give its profile a `base_url`.")
        # Your key for OpenAI is not for whichever server a matrix names.
        own_key = profile_env(profile).get(provider.key_variable)
        if key := own_key if profile.base_url else setting(profile, provider.key_variable):
            return Payer(kind="key", env={KEY: key})
        return Payer() if provider is CHAT else Payer.keyless(profile, provider.key_variable)

    def model_access(self, cell: Cell) -> ModelAccess:
        provider, payer = self.route(cell).provider, self.payer(cell)
        if payer.problem:
            return Direct()
        keys = {provider.key_variable: payer.env[KEY]} if payer.env else {}
        return ThroughGateway(api=provider.api, url=self.url(cell), keys=keys)

    def environment(self, job: Job) -> dict[str, str]:
        return {**profile_env(job.cell.profile), KEY: NO_KEY, **self.payer(job.cell).env}
