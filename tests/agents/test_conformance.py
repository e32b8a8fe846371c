"""Every built-in agent, for real, against the scripted model."""

import pytest

from tests.support import suites
from tests.support.hermetic import real_agents

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def installed(request, monkeypatch):
    if program := getattr(request.cls.agent, "program", None):
        real_agents(monkeypatch, program)


class TestClaudeCode(suites.ClaudeCodeSuite):
    pass


class TestCodex(suites.CodexSuite):
    pass


class TestAnthropic(suites.AnthropicSuite):
    pass


class TestOpenAI(suites.OpenAISuite):
    pass


class TestOpenAIChat(suites.ChatSuite):
    pass


class TestGemini(suites.GeminiSuite):
    pass


class TestOpencode(suites.OpencodeSuite):
    pass


class TestHermes(suites.HermesSuite):
    pass


class TestOmp(suites.OmpSuite):
    pass
