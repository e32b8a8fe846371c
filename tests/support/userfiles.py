"""Users' files for tests, and stand-ins for the agents that the matrix reader asks."""

import subprocess
import textwrap
from dataclasses import dataclass, field, replace

import pytest
from hypothesis import HealthCheck, settings

from pytest_retort.errors import BadInput, SettingRefused
from pytest_retort.matrix import schema
from pytest_retort.matrix.known import KnownNames

MATRIX_KEYS = {key for part in vars(schema).values() for key in getattr(part, "model_fields", ())}
seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        is_text = isinstance(content, str)
        path.write_bytes(textwrap.dedent(content).lstrip("\n").encode() if is_text else content)
    return folder


def refusal(function, *args, **kwargs):
    """The BadInput that the call must raise, with a cure."""
    with pytest.raises(BadInput) as raised:
        function(*args, **kwargs)
    assert raised.value.cure
    return raised.value


def git(repo, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    done = subprocess.run(["git", "-C", repo, *identity, *args], check=True, capture_output=True)
    return done.stdout.decode().strip()


def commit(repo, files):
    write(repo, files)
    git(repo, "init", "--quiet", "--initial-branch=main")
    git(repo, "add", "--all")
    git(repo, "commit", "--quiet", "--message=Change")
    return git(repo, "rev-parse", "HEAD")


@dataclass
class Kind:
    """An AgentKind that knows one alias and refuses one effort."""

    prefixes: tuple = ()
    options: frozenset = frozenset()
    factors: frozenset = frozenset()
    takes_model: bool = True
    asked: list = field(default_factory=list)

    def claims(self, model):
        return model.startswith(self.prefixes)

    def resolve(self, cell):
        self.asked.append(cell)
        refused = {
            "model": cell.model and not self.takes_model,
            "effort": cell.effort == "bogus",
            "max_turns": cell.limits.max_turns == 13,
            "auth": cell.profile.auth == "login",
        }
        for key in refused:
            if refused[key]:
                raise SettingRefused(key, f"It would ignore {key}.", cure="Remove it.")
        return replace(cell, model={"opus-4.8": "claude-opus-4-8"}.get(cell.model, cell.model))


def known_names():
    local = frozenset({"bin", "sampling", "context_length", "context_threshold"})
    return KnownNames(
        languages=frozenset({"python", "go", "rust", "c"}),
        sandboxes=frozenset({"local", "bubblewrap", "docker"}),
        tools=frozenset({"none", "beads", "graphify"}),
        agents={
            "claude-code": Kind(("claude", "opus", "haiku"), options=frozenset({"bin"})),
            "codex": Kind(("gpt",)),
            "hermes": Kind(options=local),
            "openai": Kind(options=frozenset({"sampling"})),
            "command": Kind(options=frozenset({"command"}), factors=frozenset({"*"})),
            "noop": Kind(takes_model=False),
        },
    )
