"""How an agent reaches its model, and the cell that it gets when that is through the gateway."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pytest_retort.agents.driving.environment import fill, profile_env, profile_secrets, setting
from pytest_retort.network.model_requests import Api
from pytest_retort.network.rules import hosts_of
from pytest_retort.values.cell import Cell, Profile
from pytest_retort.values.network import Host
from pytest_retort.workspace.seal import replaced

NO_KEY = "none"  # clients want one, though most local servers do not
SHORTEST_SECRET = 8  # a shorter text may be part of any value
_URL_VARIABLE = re.compile(r"_BASE_URL$|_API_BASE$")


@dataclass(frozen=True, kw_only=True)
class UsualApi:
    url: str
    url_variables: tuple[str, ...]
    key_variables: tuple[str, ...]


APIS: Mapping[Api, UsualApi] = {
    "anthropic": UsualApi(
        url="https://api.anthropic.com",
        url_variables=("ANTHROPIC_BASE_URL",),
        key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    ),
    "openai": UsualApi(
        url="https://api.openai.com/v1",
        url_variables=("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        key_variables=("OPENAI_API_KEY",),
    ),
    "gemini": UsualApi(
        url="https://generativelanguage.googleapis.com",
        url_variables=("GOOGLE_GEMINI_BASE_URL",),
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    ),
}
KEY_HEADERS = {
    "ANTHROPIC_API_KEY": "x-api-key",
    "GEMINI_API_KEY": "x-goog-api-key",
    "GOOGLE_API_KEY": "x-goog-api-key",
}


@dataclass(frozen=True, kw_only=True)
class ThroughGateway:
    api: Api
    url: str | None  # None is the provider's own
    # The real ones, by the variables from which the agent takes them. Empty if none is needed.
    keys: Mapping[str, str] = field(repr=False)
    options: Mapping[str, Any] = field(default_factory=dict)  # that the real URL would decide
    always: bool = False  # on an open network too

    @property
    def base_url(self) -> str:
        return self.url or APIS[self.api].url

    def headers(self) -> dict[str, str]:
        keys = {name: key.strip() for name, key in self.keys.items()} or {
            APIS[self.api].key_variables[0]: NO_KEY
        }
        return {
            KEY_HEADERS.get(name, "authorization"): key if name in KEY_HEADERS else f"Bearer {key}"
            for name, key in keys.items()
        }

    def stand_ins(self, token: str) -> dict[str, str]:
        keys = (key.strip() for key in self.keys.values())
        return {key: token for key in keys if len(key) >= SHORTEST_SECRET}

    def pointed(self, cell: Cell, url: str, token: str) -> Cell:
        """With a profile that has the gateway for its server, and the token for its key."""
        profile, usual = cell.profile, APIS[self.api]
        env = replaced(profile_env(profile), self.stand_ins(token))
        env |= {name: token for name in usual.key_variables if name in env}
        env |= dict.fromkeys(self.keys or usual.key_variables[:1], token)
        env |= dict.fromkeys(usual.url_variables, url)
        pointed = replace(
            profile,
            base_url=profile.base_url and url,
            env=env,
            pass_env=(),
            options={**profile.options, **self.options},
            outside_secrets={**profile_secrets(cell), **self.keys},
        )
        return replace(cell, profile=pointed)


@dataclass(frozen=True, kw_only=True)
class Direct:
    """For what cannot go through the gateway. Its credential, if it has one, is in the box."""

    hosts: tuple[Host, ...] = ()

    @classmethod
    def to(cls, profile: Profile, *urls: str | None) -> Direct:
        """These, and the servers that the profile names; else the providers whose keys it has."""
        env = profile_env(profile)
        named = [value for name, value in env.items() if _URL_VARIABLE.search(name)]
        if not (urls or named or profile.base_url):
            named = [usual.url for usual in APIS.values() if env.keys() & set(usual.key_variables)]
        return cls(hosts=hosts_of([*urls, fill(profile.base_url or ""), *named]))


ModelAccess = ThroughGateway | Direct


def one_key(profile: Profile, names: tuple[str, ...]) -> dict[str, str]:
    """The profile's own, so that the user's is not sent beside it, else the user's."""
    own = profile_env(profile)
    for name in sorted(names, key=lambda name: not own.get(name)):
        if key := setting(profile, name):
            return {name: key.strip()}
    return {}
