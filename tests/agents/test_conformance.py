"""Every built-in agent, for real, against the scripted model.

They run sealed, where that can be done. RETORT_TEST_NETWORK=open runs them as without a seal.
"""

import os

import pytest

from pytest_retort.sandboxes.bubblewrap import Bubblewrap
from pytest_retort.values.cell import SandboxSettings
from tests.support import suites
from tests.support.hermetic import real_agents

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def installed(request, monkeypatch):
    if program := getattr(request.cls.agent, "program", None):
        real_agents(monkeypatch, program)


@pytest.fixture(autouse=True)
def network(request):
    # One scenario stays open, so that both ways of starting each agent are always tried.
    is_open = os.environ.get("RETORT_TEST_NETWORK") == "open" or request.node.name == "test_effort"
    if not is_open and not Bubblewrap().problem(SandboxSettings()):
        request.instance.network = "sealed"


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
