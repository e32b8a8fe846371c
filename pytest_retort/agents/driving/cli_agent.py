"""The base of every agent that is a coding CLI."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

from pytest_retort.agents.costs.models import spell_out
from pytest_retort.agents.costs.prices import overrides_of, price_of
from pytest_retort.agents.driving import environment
from pytest_retort.agents.driving.invocation import Invocation, run_invocation
from pytest_retort.agents.driving.login import LoginFile
from pytest_retort.agents.driving.releases import RELEASES
from pytest_retort.agents.driving.settings import check_effort
from pytest_retort.agents.logs.reader import LogReader
from pytest_retort.agents.logs.redact import Redactor
from pytest_retort.agents.protocol import Agent, Job, Readiness
from pytest_retort.errors import BenchError, MissingProgram
from pytest_retort.sandboxes import programs
from pytest_retort.sandboxes.packages import Package
from pytest_retort.sandboxes.protocol import ProgramMount
from pytest_retort.values.attempt import Attempt, Ending
from pytest_retort.values.cell import Cell, Profile


@dataclass(frozen=True, kw_only=True)
class Payer:
    """Who pays for a cell, as far as can be told without asking the provider."""

    kind: str | None = None  # "key" or "login"
    problem: str | None = None  # neither was found: the cure
    env: Mapping[str, str] = field(default_factory=dict)  # the credentials, all secret
    login: LoginFile | None = None

    @classmethod
    def missing(cls, profile: Profile, *, key: str, login_command: str) -> Payer:
        log_in, set_key = f"Run `{login_command}`", f"Export {key} (any text, if none is needed)"
        lack, cure = {
            "login": ("no login", log_in),
            "key": ("no key", set_key),
            "auto": ("no key and no login", f"{log_in}, or export {key}"),
        }[profile.auth]
        return cls(problem=f"The agent {profile.name} has {lack}. {cure}.")

    @classmethod
    def keyless(cls, profile: Profile, key: str) -> Payer:
        """For a CLI whose own login is not used."""
        return cls(problem=f"The agent {profile.name} has no key. Export {key}.")


class CliAgent(Agent):
    """A subclass names its program and log reader, and gives `payer` and `invocation`."""

    options = frozenset({"bin"})
    program: str
    install: str  # the command that installs it
    tested_version: str  # the newest that the conformance suite has passed on
    reader: type[LogReader]
    efforts: tuple[str, ...] = ()
    reports_live = True

    @abstractmethod
    def payer(self, cell: Cell) -> Payer: ...

    @abstractmethod
    def invocation(self, job: Job, program: list[str]) -> AbstractContextManager[Invocation]:
        """Prepare the box's HOME and say how to start. The agent runs inside this context."""

    def honoured_efforts(self, cell: Cell) -> tuple[str, ...]:
        """Those that reach this cell's model unchanged."""
        return self.efforts

    def prices_itself(self, cell: Cell) -> bool:
        """Whether it is likely to report this cell's cost, even if we have no price."""
        return False

    def resolve(self, cell: Cell) -> Cell:
        model = cell.model or cell.profile.model
        cell = replace(cell, model=spell_out(model) if model else None)
        self.check_effort(cell)
        return cell

    def check_effort(self, cell: Cell) -> None:
        check_effort(cell, self.efforts, self.honoured_efforts(cell))

    def inspect(self, cell: Cell) -> Readiness:
        program, package = self.locate(cell), self.package(cell)
        version = programs.version_of(program) if program else None
        mounts = programs.program_mounts(program) if program else ()
        if package:
            program, version = package.program, package.version
            mounts = (ProgramMount(path=program, package=package),)
        payer = self.payer(cell)
        priced = price_of(cell.model, overrides_of(cell)) is not None
        # With no model named, the log tells which one answered, and its price is looked up then.
        knows_cost = priced or cell.model is None or self.prices_itself(cell)
        holds_cost = cell.limits.cost_usd is None or (knows_cost and self.reports_live)
        return Readiness(
            missing=None if program else self._missing(cell),
            login_problem=environment.profile_problem(cell.profile) or payer.problem,
            version=version,
            payer=payer.kind,
            warnings=self._version_warnings(version) if program else (),
            unenforced=() if holds_cost else ("cost_usd",),
            knows_cost=knows_cost,
            reports_live=self.reports_live and (priced or cell.model is None),
            mounts=(
                *mounts,
                *([payer.login.mount()] if payer.login else ()),
                *environment.profile_mounts(cell.profile),
            ),
        )

    def secrets(self, cell: Cell) -> Mapping[str, str]:
        payer = self.payer(cell)
        tokens = payer.login.secrets() if payer.login else {}
        return {**environment.profile_secrets(cell), **payer.env, **tokens}

    def run(self, job: Job) -> Attempt:
        cell = job.cell
        package = self.package(cell)
        program = package.program if package else self.locate(cell)
        if program is None:
            raise MissingProgram(self._missing(cell))
        if problem := environment.profile_problem(cell.profile):
            raise BenchError(problem)
        if problem := self.payer(cell).problem:
            return Attempt(ending=Ending.LOGIN, detail=problem)
        reader = self.reader(cell.model, overrides_of(cell))
        with self.invocation(job, programs.start_args(program)) as invocation:
            return run_invocation(job, invocation, reader, Redactor(self.secrets(cell)))

    def locate(self, cell: Cell) -> Path | None:
        name = str(cell.profile.options.get("bin", self.program))
        return programs.locate(environment.fill(name), cell.profile.folder)

    def package(self, cell: Cell) -> Package | None:
        """What a container gets: the version that is installed here, or else the one tested."""
        if not in_container(cell) or "bin" in cell.profile.options or self.program not in RELEASES:
            return None
        here = self.locate(cell)
        version = (programs.version_of(here) if here else None) or self.tested_version
        return Package(self.program, version, RELEASES[self.program])

    def _missing(self, cell: Cell) -> str:
        if "bin" in cell.profile.options:
            name = cell.profile.options["bin"]
            return f"There is no program {name}. Correct `bin` of the agent {cell.agent}."
        return f"`{self.program}` is not on PATH. Install it: {self.install}"

    def _version_warnings(self, version: str | None) -> tuple[str, ...]:
        if version is None:
            return (f"`{self.program} --version` failed: {self.name} may not be fully installed.",)
        found, tested = programs.version_key(version), programs.version_key(self.tested_version)
        if tested[:2] <= found <= tested:
            return ()
        age = "newer" if found > tested else "older"
        return (
            f"{self.name} {version} is {age} than {self.tested_version}, the version tested: "
            "check the first run's tokens and cost.",
        )


def in_container(cell: Cell) -> bool:
    return cell.task.container is not None or cell.sandbox.name == "docker"
