"""The `command` agent: any program that reads a prompt and works in the current folder."""

from __future__ import annotations

import functools
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pytest_retort.agents.costs.prices import overrides_of, price_of
from pytest_retort.agents.driving import environment
from pytest_retort.agents.driving.environment import write_mcp_config
from pytest_retort.agents.driving.invocation import Invocation, run_invocation
from pytest_retort.agents.gateway.access import APIS, ModelAccess, ThroughGateway, one_key
from pytest_retort.agents.logs.command import USAGE_FILE, CommandLog, UsageFile
from pytest_retort.agents.logs.errors import brief
from pytest_retort.agents.logs.files import read_untrusted
from pytest_retort.agents.logs.raw import LOG_NAME
from pytest_retort.agents.logs.redact import Redactor
from pytest_retort.agents.protocol import Agent, Job, Readiness
from pytest_retort.digests import digest, file_digest
from pytest_retort.errors import BenchError, MissingProgram, SettingRefused
from pytest_retort.network.model_requests import Api
from pytest_retort.sandboxes import programs
from pytest_retort.sandboxes.protocol import Mount
from pytest_retort.values.attempt import Attempt, Ending
from pytest_retort.values.cell import Cell, Profile
from pytest_retort.workspace.containers.archive import has_changed_anything

CANNOT_EXECUTE = (126, 127)  # as shells and `env` exit
NOT_FOUND = re.compile(
    r".*(?:No module named|[Cc]annot (?:find|open)|[Cc]an't open|No such file|not found).*"
)


class Command(Agent):
    name = "command"
    options = frozenset({"command", "api"})
    factors = frozenset({"*"})
    reader = CommandLog

    def resolve(self, cell: Cell) -> Cell:
        _typed_words(cell.profile)
        _api(cell.profile)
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
            login_problem=environment.profile_problem(profile) or _no_key(profile),
            version=_version(profile),
            payer="key" if _keys(profile) and not (profile.price and profile.price.free) else None,
            warnings=_warnings(cell),
            mounts=(
                *(programs.program_mounts(program) if program else ()),
                *([Mount(path=program)] if program and program.is_symlink() else ()),
                *(Mount(path=path) for path in named),
                *environment.profile_mounts(profile),
            ),
        )

    def secrets(self, cell: Cell) -> Mapping[str, str]:
        return {**environment.profile_secrets(cell), **_keys(cell.profile)}

    def model_access(self, cell: Cell) -> ModelAccess:
        profile, api = cell.profile, _api(cell.profile)
        if api is None or _no_key(profile):
            return super().model_access(cell)
        return ThroughGateway(api=api, url=_url(profile, api), keys=_keys(profile), always=True)

    def run(self, job: Job) -> Attempt:
        cell = job.cell
        if problem := environment.profile_problem(cell.profile):
            raise BenchError(problem)
        if problem := _no_key(cell.profile):
            return Attempt(ending=Ending.LOGIN, detail=problem)
        scratch = job.workspace.scratch()
        (scratch / "prompt.md").write_text(job.workspace.prompt, encoding="utf-8")
        usage_file = UsageFile(scratch / USAGE_FILE, cell.model)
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
            side_files=[usage_file.path],
        )
        reader = CommandLog(cell.model, overrides_of(cell))
        attempt = run_invocation(job, invocation, reader, Redactor(self.secrets(cell)))
        if problem := _why_it_never_began(job, attempt):
            return replace(attempt, ending=Ending.BROKEN, detail=problem)
        cut_off = attempt.ending not in (Ending.FINISHED, Ending.OUTAGE)
        known = attempt.usage.tokens is not None or attempt.usage.cost_source == "reported"
        return replace(attempt, usage=replace(attempt.usage, partial=cut_off and known))


def _api(profile: Profile) -> Api | None:
    """The model API that it speaks, which puts it behind the gateway. Raises SettingRefused."""
    if "api" not in profile.options:
        return None
    typed = str(profile.options["api"]).strip()
    if api := next((name for name in APIS if name == typed.lower()), None):
        return api
    raise SettingRefused(
        "api", f"There is no API {typed!r}.", cure=f"Use one of: {', '.join(APIS)}."
    )


def _url(profile: Profile, api: Api) -> str | None:
    return environment.base_url(profile, *APIS[api].url_variables)


def _keys(profile: Profile) -> dict[str, str]:
    return one_key(profile, APIS[api].key_variables) if (api := _api(profile)) else {}


def _no_key(profile: Profile) -> str | None:
    """A server that the user names may need none."""
    if (api := _api(profile)) is None or _keys(profile) or _url(profile, api):
        return None
    return f"The agent {profile.name} has no key. Export {APIS[api].key_variables[0]}."


def _words(profile: Profile) -> list[str]:
    """The command, with each `./` path that exists beside the matrix made absolute."""
    return [_anchored(word, profile.folder) for word in _typed_words(profile)]


def _typed_words(profile: Profile) -> list[str]:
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
    return list(words)


def _own_files(profile: Profile) -> list[Path]:
    """The command's words that are files beside the matrix, such as its script."""
    folder = profile.folder.absolute()
    files = (Path(word) for word in _words(profile) if _names_a_file(word))
    return [file for file in files if file.is_relative_to(folder)]


def _version(profile: Profile) -> str | None:
    """A script states none, so an edit of it is a new one."""
    files = [file for file in _own_files(profile) if os.access(file, os.R_OK)]
    contents = [_content(file.resolve(), file.stat().st_ctime_ns) for file in files]
    return digest(contents) if files else None


@functools.cache
def _content(file: Path, changed: int) -> str:
    """Read once until it changes: every cell asks, and an argument may be a model's weights."""
    return file_digest(file)


def _why_it_never_began(job: Job, attempt: Attempt) -> str | None:
    """For a command that failed with nothing spent or written, for want of a program or a file."""
    has_spent = attempt.usage.tokens or attempt.usage.cost_usd
    if attempt.ending != Ending.FINISHED or not attempt.exit_code or has_spent:
        return None
    said = read_untrusted(job.folder / LOG_NAME).decode(errors="replace")
    complaint = " ".join(NOT_FOUND.findall("\n".join(said[-2000:].splitlines()[-30:])))
    unseen = _unseen_file(job, complaint)
    if not (unseen or attempt.exit_code in CANNOT_EXECUTE) or has_changed_anything(job.workspace):
        return None
    if unseen:
        cure = f"Give {job.cell.agent} `mounts: [./{unseen}]`."
        return f"the sandbox hides {unseen} from the command. {cure}"
    return f"the command could not start (exit code {attempt.exit_code}): {brief(said[-300:])}"


def _unseen_file(job: Job, complaint: str) -> Path | None:
    """One that lies beside the command's script, that it asks for, and that its box lacks."""
    profile, words = job.cell.profile, set(re.findall(r"[\w.-]+", complaint))
    for folder in dict.fromkeys(file.parent for file in _own_files(profile)) if words else ():
        for file in sorted(folder.iterdir()):
            is_asked_for = {file.name, file.stem} & words and not _must_stay_hidden(job, file)
            if is_asked_for and job.box.run(["test", "-e", str(file)]).returncode:
                return file.relative_to(profile.folder.absolute())
    return None


def _must_stay_hidden(job: Job, file: Path) -> bool:
    """It is, or holds, a task's answers or the results."""
    return any(each.resolve().is_relative_to(file.resolve()) for each in job.workspace.spec.hidden)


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
    if _api(cell.profile):
        if cell.model is None or price_of(cell.model, overrides_of(cell)):
            return ()
        return (f"{cell.model} has no known price, so a budget counts only a cost that it states.",)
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
