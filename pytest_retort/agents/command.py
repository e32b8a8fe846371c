"""The `command` agent: any program that reads a prompt and works in the current folder."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pytest_retort.agents.costs.ledger import with_cost
from pytest_retort.agents.costs.models import canonical_model
from pytest_retort.agents.costs.prices import Tokens, overrides_of, own_price, price_of, total_cost
from pytest_retort.agents.driving import environment
from pytest_retort.agents.driving.mcp_config import write_mcp_config
from pytest_retort.agents.driving.supervise import Invocation, supervise
from pytest_retort.agents.logs.events import Event, amount, parse, table, text
from pytest_retort.agents.logs.files import read_untrusted
from pytest_retort.agents.logs.reader import LogReader
from pytest_retort.agents.logs.redact import Redactor
from pytest_retort.agents.protocol import Agent, Job, Readiness
from pytest_retort.errors import BenchError, MissingProgram, SettingRefused
from pytest_retort.sandboxes import programs
from pytest_retort.sandboxes.protocol import Mount
from pytest_retort.values.attempt import Attempt, Ending, Price, Step, Stop, Usage
from pytest_retort.values.cell import Cell, Profile

PASSING_TROUBLE = 75
COUNTS = ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "turns")
USAGE_EVENT = b'{"retort_usage"'
OUTPUT_KEPT = 4000


class CommandLog(LogReader):
    """Plain output, among which we log each new state of the usage file."""

    gives_result = False

    def __init__(self, model: str | None = None, prices: Mapping[str, Price] | None = None):
        super().__init__(model, prices)
        self._stated: Event = {}
        self._output = b""

    @classmethod
    def recognises(cls, event: Event) -> bool:
        return "retort_usage" in event

    def read(self, event: Event) -> None:
        if self.recognises(event):
            self._stated = table(event["retort_usage"])
            self.ledger.model = self.ledger.model or text(event.get("model")) or None

    def feed(self, block: bytes) -> None:
        if USAGE_EVENT in block:
            super().feed(block)
            block = re.sub(rb"(?m)^" + re.escape(USAGE_EVENT) + rb".*\n", b"", block)
        self._output = (self._output + block[-OUTPUT_KEPT:])[-OUTPUT_KEPT:]
        self.last_message = self._output.decode(errors="replace").strip()

    def usage(self) -> Usage:
        model, overrides = self.ledger.model, self.ledger.overrides
        amounts = [amount(self._stated.get(name)) for name in COUNTS]
        fresh, cached, written, output, turns = (None if n is None else int(n) for n in amounts)
        usage = Usage(
            input_tokens=fresh,
            cached_tokens=cached,
            cache_write_tokens=written,
            output_tokens=output,
            turns=turns,
        )
        priced = None
        if usage.tokens is not None:
            tokens = Tokens(
                input=fresh or 0, cached=cached or 0, cache_write=written or 0, output=output or 0
            )
            priced = total_cost(model, tokens, overrides)
            if model and (price := price_of(model, overrides)):
                usage = replace(usage, prices={canonical_model(model): price})
        reported = amount(self._stated.get("cost_usd"))
        return with_cost(
            usage, reported=reported, priced=priced, own_prices=[own_price(model, overrides)]
        )

    def transcript(self) -> tuple[Step, ...]:
        return (Step(message=self.last_message),) if self.last_message else ()

    def ending_at(self, exit_code: int | None) -> Stop | None:
        if exit_code != PASSING_TROUBLE:
            return None
        detail = f"the command exited with code {PASSING_TROUBLE}: its provider has passing trouble"
        return Stop(ending=Ending.OUTAGE, detail=detail)


class UsageFile:
    def __init__(self, path: Path, model: str | None) -> None:
        self.path = path
        self._model = model
        self._last: Event = {}

    def new_lines(self) -> bytes:
        stated = parse(read_untrusted(self.path))
        figures = {key: stated[key] for key in (*COUNTS, "cost_usd") if key in stated}
        figures = {key: value for key, value in figures.items() if amount(value) is not None}
        # A file that is caught half rewritten has no figures, and the last ones stand.
        if not figures or figures == self._last:
            return b""
        self._last = figures
        return json.dumps({"retort_usage": figures, "model": self._model}).encode() + b"\n"


class Command(Agent):
    name = "command"
    options = frozenset({"command"})
    factors = frozenset({"*"})
    reader = CommandLog

    def resolve(self, cell: Cell) -> Cell:
        _words(cell.profile)
        if cell.profile.auth != "auto":
            raise SettingRefused(
                "auth",
                "A command agent would ignore `auth`.",
                cure="Give it its key through `env` or `pass_env`.",
            )
        return replace(cell, model=cell.model or cell.profile.model)

    def inspect(self, cell: Cell) -> Readiness:
        profile = cell.profile
        words = _words(profile)
        program = programs.locate(words[0], profile.folder)
        named = [Path(word) for word in words[1:] if _names_a_file(word)]
        return Readiness(
            missing=None if program else _missing(words[0], profile),
            login_problem=environment.profile_problem(profile),
            warnings=_warnings(cell),
            mounts=(
                *(programs.program_mounts(program) if program else ()),
                *([Mount(path=program)] if program and program.is_symlink() else ()),
                *(Mount(path=path) for path in named),
                *environment.profile_mounts(profile),
            ),
        )

    def secrets(self, cell: Cell) -> Mapping[str, str]:
        return environment.profile_secrets(cell)

    def run(self, job: Job) -> Attempt:
        cell = job.cell
        if problem := environment.profile_problem(cell.profile):
            raise BenchError(problem)
        scratch = job.workspace.scratch()
        (scratch / "prompt.md").write_text(job.workspace.prompt, encoding="utf-8")
        usage_file = UsageFile(scratch / "usage.json", cell.model)
        env = {
            **environment.profile_env(cell.profile),
            **_cell_env(cell),
            "RETORT_PROMPT_FILE": str(scratch / "prompt.md"),
            "RETORT_USAGE_FILE": str(usage_file.path),
        }
        if job.workspace.mcp_servers:
            env["RETORT_MCP_CONFIG"] = str(write_mcp_config(job.workspace, scratch))
        invocation = Invocation(
            args=_start_args(job),
            env=env,
            stdin=job.workspace.prompt,
            side_lines=usage_file.new_lines,
        )
        reader = CommandLog(cell.model, overrides_of(cell))
        attempt = supervise(job, invocation, reader, Redactor(self.secrets(cell)))
        cut_off = attempt.ending not in (Ending.FINISHED, Ending.OUTAGE)
        known = attempt.usage.tokens is not None or attempt.usage.cost_source == "reported"
        return replace(attempt, usage=replace(attempt.usage, partial=cut_off and known))


def _words(profile: Profile) -> list[str]:
    """The command, with each `./` path that exists beside the matrix made absolute."""
    command = profile.options.get("command") or []
    try:
        words = shlex.split(command) if isinstance(command, str) else command
    except ValueError as error:
        raise SettingRefused(
            "command", f"`command` cannot be split: {error}.", cure="Write it as a list."
        ) from None
    if not (words and isinstance(words, list | tuple) and all(isinstance(w, str) for w in words)):
        raise SettingRefused(
            "command",
            f"The agent {profile.name} needs a `command`: a line, or a list of words.",
            cure="For example: agents: {mine: {kind: command, command: ./my-agent.sh}}",
        )
    return [_anchored(word, profile.folder) for word in words]


def _anchored(word: str, folder: Path) -> str:
    path = os.path.normpath(folder.absolute() / word)
    return path if word.startswith(("./", "../")) and os.path.lexists(path) else word


def _names_a_file(word: str) -> bool:
    """Such as the script in `python ./agent.py`, which a box must show."""
    return word.startswith(os.sep) and os.path.isfile(word)  # noqa: PTH113 (a word can be too long)


def _start_args(job: Job) -> list[str]:
    first, *rest = _words(job.cell.profile)
    if os.sep not in first and job.box.which(first):
        return [first, *rest]  # `python` is the workspace's own
    program = programs.locate(first, job.cell.profile.folder)
    if program is None:
        raise MissingProgram(_missing(first, job.cell.profile))
    return [str(program), *rest]


def _missing(program: str, profile: Profile) -> str:
    if os.sep in program and (profile.folder / program).is_file():
        return (
            f"{program}, the command of {profile.name}, is not executable. Run: chmod +x {program}"
        )
    return f"There is no program {program}. Install it, or correct the command of {profile.name}."


def _warnings(cell: Cell) -> tuple[str, ...]:
    if cell.limits.max_turns is None and cell.limits.cost_usd is None:
        return ()
    return (
        f"{cell.agent} is held to a turn or cost limit only by what it writes to its usage file.",
    )


def _cell_env(cell: Cell) -> dict[str, str]:
    factors = {"language": cell.language, "agent": cell.agent, "model": cell.model, **cell.factors}
    env = {
        f"RETORT_FACTOR_{re.sub(r'[^A-Z0-9]', '_', name.upper())}": level
        for name, level in factors.items()
        if level is not None
    }
    if cell.profile.base_url:
        env["RETORT_BASE_URL"] = environment.fill(cell.profile.base_url)
    return env | {
        "RETORT_TASK": cell.task.name,
        "RETORT_REPLICATE": str(cell.replicate),
        "RETORT_ATTEMPT": str(cell.attempt),
    }


def pytest_retort_agents() -> list[Agent]:
    return [Command()]
