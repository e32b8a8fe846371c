"""`retort init`: a first matrix that costs cents."""

from __future__ import annotations

import argparse
import shlex
import shutil
from pathlib import Path

from pytest_retort.errors import BadInput
from pytest_retort.git import users_git
from pytest_retort.running.registry import load_registry
from pytest_retort.sandboxes.choose import choose_sandbox
from pytest_retort.scheduling.preflight import PAYERS
from pytest_retort.task.load import load_task
from pytest_retort.values.cell import Cell, Profile, SandboxSettings

TASK = "rest-api-crud"
# In order of preference: a CLI is the stack that people use, and our own loop needs only a key.
CHEAP_STACKS = (
    ("claude-code", "claude-haiku-4-5"),
    ("codex", "gpt-5.6-luna"),
    ("anthropic", "claude-haiku-4-5"),
    ("openai", "gpt-5.6-luna"),
)
TEMPLATE = """\
# One cell. Give a factor a list, such as [python, go], and its levels are crossed with the rest.
name: first
tasks: [{task}]  # `retort tasks list` shows the others
replicates: 1
factors:
  language: python
  agent: {agent}
  model: {model}
limits:
  timeout_minutes: 20
  total_cost_usd: 1
"""
NETWORK = (
    "network: packages  # agents reach their model and your package indexes, and nothing else\n"
)
OWN_HISTORY = """
This is a git repository, and its own history makes fairer tasks than any public ones:
Mine them, for free: retort tasks mine {repository} -o agent-tasks --limit 20
Then, in {file}, write `tasks: [./agent-tasks]`, remove `language` and `network` (mined tasks are
sealed), list the models to compare, and raise `total_cost_usd`.
Race them:           pytest {option} --retort-race=cost --retort-race-over=suite
Read the answer:     retort leaderboard"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", type=Path, default=Path("retort.yaml"), help="(default: retort.yaml)"
    )


def run(arguments: argparse.Namespace) -> int:
    agent, model, remark = _choose_stack()
    file: Path = arguments.file
    try:
        with file.open("x", encoding="utf-8") as matrix:
            matrix.write(TEMPLATE.format(task=TASK, agent=agent, model=model))
            matrix.write(NETWORK if _can_seal() else "")
    except FileExistsError:
        raise BadInput(f"{file} exists.", cure="Name another file: retort init FILE.") from None
    except OSError as error:
        raise BadInput(f"Cannot write {file}: {error.strerror}.") from None
    option = shlex.quote(f"--retort-matrix={file}")
    print(f"Wrote {file}: {TASK} by {agent} with {model}, and a budget of $1.")
    print(remark)
    print(f"\nSee what would run:  pytest {option} --retort-plan")
    trial = f"python -m pytest_retort.testing pytest {option} --retort-dir=.retort-trial"
    print(f"Try it for free:     {trial}")
    print(f"Run it:              pytest {option}")
    if repository := _repository_here():
        print(OWN_HISTORY.format(repository=shlex.quote(repository), file=file, option=option))
    return 0


def _can_seal() -> bool:
    return choose_sandbox(SandboxSettings(), load_registry().sandboxes).seals


def _repository_here() -> str | None:
    """The top of the git repository that the user is in, if it has a commit with a parent."""
    if not shutil.which("git"):
        return None
    found = users_git("rev-parse", "--show-cdup", "--verify", "--quiet", "HEAD~")
    return None if found.returncode else found.stdout.partition("\n")[0] or "."


def _choose_stack() -> tuple[str, str, str]:
    agents, task = load_registry().agents, load_task(TASK)
    installed = []
    for name, model in CHEAP_STACKS:
        cell = Cell(task=task, profile=Profile(name=name, kind=name), model=model)
        readiness = agents[name].inspect(cell)
        if not readiness.missing and not readiness.login_problem:
            return name, model, f"It is {PAYERS.get(readiness.payer or '', 'paid by you')}."
        if not readiness.missing and readiness.version and name in ("claude-code", "codex"):
            installed.append((name, model, f"Before you run it: {readiness.login_problem}"))
    if installed:
        return installed[0]
    raise BadInput(
        "No agent was found.",
        cure="Install Claude Code (`claude`) or Codex (`codex`), "
        "or set ANTHROPIC_API_KEY or OPENAI_API_KEY.",
    )
