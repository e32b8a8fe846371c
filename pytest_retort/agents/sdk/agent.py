"""The base of the `anthropic` and `openai` agents."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from pytest_retort.agents.costs.models import spell_out
from pytest_retort.agents.costs.prices import overrides_of, price_of
from pytest_retort.agents.driving import environment
from pytest_retort.agents.driving.settings import (
    Options,
    check_listed_effort,
    options_of,
    refuse_login,
)
from pytest_retort.agents.driving.work_files import read_in_work
from pytest_retort.agents.gateway.access import NO_KEY, Direct, ModelAccess, ThroughGateway, one_key
from pytest_retort.agents.logs.redact import Redactor
from pytest_retort.agents.protocol import Agent, Job, Readiness
from pytest_retort.agents.sdk.client import Client
from pytest_retort.agents.sdk.conversation import Conversation
from pytest_retort.agents.sdk.log import LogWriter, LoopLog
from pytest_retort.errors import BenchError, SettingRefused
from pytest_retort.network.model_requests import Api
from pytest_retort.values.attempt import Attempt, Ending
from pytest_retort.values.cell import Cell, Profile

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal

    from pytest_retort.agents.sdk.tools import LoopTool

SYSTEM = (
    "You are a software engineer, working alone in a project's folder. Use the tools to do the "
    "task, and run what you write. When it is done, reply with a short summary and no tool call."
)
INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")
FOLDERS_OF_CLIS = (".agents", ".claude", ".codex", ".gemini", ".opencode")


class SdkAgent(Agent):
    """A subclass names its variables and efforts, and gives the client and the API."""

    options = frozenset(
        {"sampling", "context_length", "max_output_tokens", "max_retries", "efforts"}
    )
    provider: Api
    key_variables: tuple[str, ...]
    url_variable: str
    efforts: tuple[str, ...]

    @abstractmethod
    def client(self, url: str | None, keys: Mapping[str, str], *, direct: bool) -> Client: ...

    @abstractmethod
    def api(self, cell: Cell) -> type[Conversation]: ...

    @abstractmethod
    def honoured_efforts(self, cell: Cell) -> tuple[str, ...] | None:
        """None for a model that we do not know."""

    @abstractmethod
    def check(self, cell: Cell, options: Options) -> None:
        """Raise SettingRefused for what this API or model would not honour."""

    def resolve(self, cell: Cell) -> Cell:
        model = cell.model or cell.profile.model
        cell = replace(cell, model=spell_out(model) if model else None)
        refuse_login(cell)
        options = options_of(cell)
        honoured = options.efforts or self.honoured_efforts(cell)
        check_listed_effort(cell, (*self.efforts, *options.efforts), honoured)
        self.check(cell, options)
        _check_tooling(cell)
        return cell

    def inspect(self, cell: Cell) -> Readiness:
        priced = price_of(cell.model, overrides_of(cell)) is not None
        is_free = cell.profile.price is not None and cell.profile.price.free
        return Readiness(
            login_problem=environment.profile_problem(cell.profile) or self._no_key(cell.profile),
            version=version(self.name),
            payer="key" if self._keys(cell.profile) and not is_free else None,
            unenforced=() if priced or cell.limits.cost_usd is None else ("cost_usd",),
            knows_cost=priced,
            reports_live=priced,
            mounts=environment.profile_mounts(cell.profile),
        )

    def secrets(self, cell: Cell) -> Mapping[str, str]:
        return {**environment.profile_secrets(cell), **self._keys(cell.profile)}

    def model_access(self, cell: Cell) -> ModelAccess:
        profile = cell.profile
        if self._no_key(profile):
            return Direct()
        return ThroughGateway(
            api=self.provider,
            url=environment.base_url(profile, self.url_variable),
            keys=self._keys(profile),
            options={"api": self.api(cell).name},
        )

    def run(self, job: Job) -> Attempt:
        return self._run(job, SYSTEM + _instructions(job), with_tools=True)

    def answer(self, job: Job, system: str) -> Attempt:
        """One reply to the workspace's prompt, with no tools."""
        return self._run(job, system, with_tools=False)

    def _run(self, job: Job, system: str, *, with_tools: bool) -> Attempt:
        from anyio.from_thread import start_blocking_portal

        from pytest_retort.agents.sdk.loop import Loop
        from pytest_retort.agents.sdk.tools import LONGEST_OUTPUT, Toolbox

        cell, profile = job.cell, job.cell.profile
        if problem := environment.profile_problem(profile):
            raise BenchError(problem)
        if problem := self._no_key(profile):
            return Attempt(ending=Ending.LOGIN, detail=problem)
        options, redactor = options_of(cell), Redactor(self.secrets(cell))
        # At about four characters a token, no result takes more than a quarter of the context.
        longest = min(LONGEST_OUTPUT, options.context_length or LONGEST_OUTPUT)
        price_of(cell.model, overrides_of(cell))  # loads the price list, outside the clock
        keys = self._keys(profile) or {self.key_variables[0]: NO_KEY}
        url = environment.base_url(profile, self.url_variable)
        client = self.client(url, keys, direct=profile.outside_secrets is not None)
        with ExitStack() as stack:
            portal = stack.enter_context(start_blocking_portal())
            stack.callback(portal.call, client.close)
            tools = self._tools(job, portal, stack, longest) if with_tools else []
            toolbox = Toolbox(tools, longest)
            conversation = self.api(cell)(options, system, toolbox.specs)
            log = LogWriter(job.folder, LoopLog(cell.model, overrides_of(cell)), redactor)
            with closing(log):
                return redactor.value(Loop(job, portal, client, conversation, toolbox, log).run())

    def _tools(
        self, job: Job, portal: BlockingPortal, stack: ExitStack, longest: int
    ) -> Sequence[LoopTool]:
        from pytest_retort.agents.sdk.tools import BoxTools

        profile = job.cell.profile
        keys = self._keys(profile).values()
        env = {
            name: value
            for name, value in environment.profile_env(profile).items()
            if name not in self.key_variables and value not in keys
        }
        environment.link_mounts(job)
        environment.expose_loopback(job, env)
        tools = BoxTools(job.box, env, longest).tools()
        for server in job.workspace.mcp_servers:
            from pytest_retort.agents.sdk.mcp_tools import mcp_tools

            connected = portal.wrap_async_context_manager(mcp_tools(server, job.box, env))
            tools += connected.__enter__()
            # Told of no exception, so that it cannot take another server's fault for its own.
            stack.callback(connected.__exit__, None, None, None)
        return tools

    def _keys(self, profile: Profile) -> dict[str, str]:
        return one_key(profile, self.key_variables)

    def _no_key(self, profile: Profile) -> str | None:
        if profile.base_url or self._keys(profile):
            return None
        return f"The agent {profile.name} has no key. Export {self.key_variables[0]}."


def _instructions(job: Job) -> str:
    texts = dict.fromkeys(read_in_work(job, name).strip() for name in INSTRUCTION_FILES)
    return "".join(f"\n\nThe project's instructions:\n\n{text}" for text in texts if text)


def _check_tooling(cell: Cell) -> None:
    """Skills, hooks and settings are read only by the CLIs that they are meant for."""
    if cell.own_tooling is None:
        return
    for target, source in cell.own_tooling.files.items():
        parts = PurePosixPath(target).parts
        for folder in FOLDERS_OF_CLIS:
            if parts[:1] == (folder,) or (not parts and (source / folder).exists()):
                raise SettingRefused(
                    "tooling",
                    f"The agent {cell.agent} would ignore {folder}/ of the tooling {cell.tooling}.",
                    cure=f"It reads {' and '.join(INSTRUCTION_FILES)}, and uses MCP servers. "
                    f"Exclude {{agent: {cell.agent}, tooling: {cell.tooling}}}.",
                )
