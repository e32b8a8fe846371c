"""A scripted model server, for testing agents and trying a matrix for free.

The conformance suites are in the modules `conformance` (agents) and `languages`.
"""

from pytest_retort.agents.costs.prices import Tokens
from pytest_retort.testing.script import (
    Call,
    Drop,
    Fail,
    Hang,
    PlaySolution,
    Refuse,
    Say,
    Shell,
    Subagent,
    Write,
)
from pytest_retort.testing.server import ModelServer, Request

__all__ = [
    "Call",
    "Drop",
    "Fail",
    "Hang",
    "ModelServer",
    "PlaySolution",
    "Refuse",
    "Request",
    "Say",
    "Shell",
    "Subagent",
    "Tokens",
    "Write",
]
