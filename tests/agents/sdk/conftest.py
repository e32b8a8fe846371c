from contextlib import ExitStack

import pytest

from pytest_retort.agents.anthropic import Anthropic
from pytest_retort.agents.openai import OpenAI
from pytest_retort.testing import ModelServer
from pytest_retort.testing.trial import trial
from tests.support.agent_cells import cell_for

WAYS = {
    "messages": (Anthropic(), {"model": "claude-opus-5"}),
    "responses": (OpenAI(), {"model": "gpt-5.6-terra"}),
    "chat": (OpenAI(), {"model": "qwen", "base_url": "${OPENAI_BASE_URL}"}),
}


@pytest.fixture
def stage(monkeypatch):
    """A function from an API, a script and the cell's settings, to a trial and its server."""

    def make(api, script, *, sandbox=None, **settings):
        agent, usual = WAYS[api]
        server = stack.enter_context(ModelServer(script))
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        cell = cell_for(agent, **{**usual, **settings})
        return stack.enter_context(trial(agent, cell, sandbox=sandbox)), server

    with ExitStack() as stack:
        yield make


@pytest.fixture(params=WAYS)
def api(request):
    return request.param
