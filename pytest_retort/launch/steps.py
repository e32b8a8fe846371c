"""One launch of one cell: workspace, attempt, score. Each step is journalled as it ends."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_retort.agents.logs.transcript import write_trajectory
from pytest_retort.agents.protocol import Job, Readiness
from pytest_retort.errors import BenchError, RetortError
from pytest_retort.launch.context import ROOM_WHEN_FULL, RunContext
from pytest_retort.launch.hidden_reads import hidden_reads
from pytest_retort.launch.journal import Journal, new_launch
from pytest_retort.process import run_program
from pytest_retort.scoring.judge.model import judge_for
from pytest_retort.scoring.score import score_work
from pytest_retort.store.folder import RunFolder
from pytest_retort.values.attempt import Attempt, Ending, Stop, Usage
from pytest_retort.values.cell import Cell
from pytest_retort.values.run import Launch, now
from pytest_retort.values.score import Score
from pytest_retort.values.verdict import SCORED_ENDINGS
from pytest_retort.workspace.archive import archive_work, restore_work
from pytest_retort.workspace.layout import Workspace
from pytest_retort.workspace.prompt import second_try_note
from pytest_retort.workspace.provision import provisioned

PREPARE_SECONDS = 1800


class NothingToScore(BenchError):
    """The agent did not get a fair chance, so its work is kept but not judged."""


@dataclass(frozen=True, kw_only=True)
class Watchers:
    """How a launch keeps in touch with whoever ordered it."""

    written: Callable[[Launch], None] = lambda launch: None
    progress: Callable[[Usage, float], Stop | None] = lambda usage, seconds: None
    # Entered while paid work is not yet safe: no signal may raise inside it.
    shield: Callable[[], AbstractContextManager[object]] = nullcontext


class Launcher:
    def __init__(
        self,
        cell: Cell,
        run_id: str,
        context: RunContext,
        watchers: Watchers | None = None,
        *,
        first_try: RunFolder | None = None,
        prepare: bool = False,
    ) -> None:
        self.cell = cell
        self._context = context
        self._watchers = watchers or Watchers()
        self._first_try = first_try
        self._prepare = prepare
        self._readiness = Readiness()
        self._attempt: Attempt | None = None
        self._score: Score | None = None
        launch = replace(new_launch(cell, run_id, context.session), raced=context.raced)
        self.journal = Journal(context.results_dir, launch, self._watchers.written)

    @contextmanager
    def workspace(self, cell: Cell) -> Iterator[Workspace]:
        context, started = self._context, time.monotonic()
        sandbox = context.sandbox(cell)
        self._readiness = context.check_ready(cell)
        self.journal.note(
            sandbox=sandbox.name, bench=context.fingerprints.launch(self.cell, sandbox.name)
        )
        if self._prepare:
            _run_prepare(cell)
        try:
            with provisioned(
                cell,
                run_id=self.journal.launch.id,
                language=context.registry.languages[cell.language],
                sandbox=sandbox,
                tool=context.registry.tool_for(cell),
                hidden=(context.results_dir, *context.hidden),
                parent=context.workspace_root,
                feedback=_feedback(cell, self._first_try) if self._first_try else "",
                keep=True,
            ) as workspace:
                if self._first_try:
                    restore_work(self._first_try.path, workspace)
                self.journal.note(provision_seconds=time.monotonic() - started)
                yield workspace
        finally:
            only_copy = self._attempt is not None and not self.journal.launch.archived
            if not context.keep_workspaces and not only_copy:
                context.place(self.journal.launch.id).remove()

    def attempt(self, cell: Cell, workspace: Workspace) -> Attempt:
        readiness = self._readiness
        versions = {"agent": readiness.version, "toolchain": workspace.toolchain_version}
        with ExitStack() as shielded:
            with workspace.open(mounts=readiness.mounts) as box:
                shielded.enter_context(self._watchers.shield())
                self.journal.write(
                    payer=readiness.payer,
                    unenforced=readiness.unenforced,
                    versions={name: version for name, version in versions.items() if version},
                )
                job = Job(
                    cell=cell,
                    workspace=workspace,
                    box=box,
                    folder=self.journal.folder.path,
                    progress=self._progress_since(time.monotonic()),
                )
                attempt = self._context.registry.agent_for(cell).run(job)
                if problem := self._context.disk_problem(ROOM_WHEN_FULL):
                    attempt = replace(attempt, ending=Ending.BROKEN, detail=problem)
                self._record(workspace, attempt)
            # The box is closed, so nothing that the agent started can still change the work.
            self._archive(workspace)
        if attempt.keyboard_interrupt:
            raise KeyboardInterrupt
        return attempt

    def score(self, cell: Cell, workspace: Workspace, attempt: Attempt) -> Score:
        self._adopt(workspace, attempt)
        if attempt.ending not in SCORED_ENDINGS:
            raise NothingToScore(attempt.detail)
        judge = judge_for(cell, workspace, self.journal.folder.path, self._context.redactor(cell))
        self._score = score_work(
            cell,
            workspace,
            attempt,
            measures=self._context.registry.measures,
            judge=judge,
            folder=self.journal.folder.path,
        )
        if judge and judge.hopeless:
            self._context.judge_trouble = judge.hopeless
        return self._score

    def conclude(self, workspace: Workspace, attempt: Attempt, score: Score) -> None:
        """Record these values: a user's fixture may have put others in place of ours."""
        self._adopt(workspace, attempt)
        self._add_score(score)

    def conclude_broken(self, error: BaseException) -> None:
        """Record that a step raised. Whatever was paid for stays."""
        interrupted = isinstance(error, KeyboardInterrupt)
        plain = interrupted or isinstance(error, RetortError)
        why = str(error) if plain else f"{type(error).__name__}: {error}"
        why = self._context.redactor(self.cell).text(why)
        if self._attempt is None:
            usage = self.journal.launch.usage_so_far
            result = Attempt(
                ending=Ending.INTERRUPTED if interrupted else Ending.BROKEN,
                detail=why,
                usage=replace(usage, partial=True) if usage else Usage(),
            )
            self.journal.write(result=result, finished_at=now())
        elif self._attempt.ending in SCORED_ENDINGS and not interrupted:
            self._add_score(replace(self._score or Score(scored_at=now()), error=why))

    def _progress_since(self, started: float) -> Callable[[Usage], Stop | None]:
        def progress(usage: Usage) -> Stop | None:
            # A full disk is noticed when the agent ends; raising here would lose its usage.
            with suppress(BenchError):
                self.journal.write_usage(usage)
            return self._watchers.progress(usage, time.monotonic() - started)

        return progress

    def _adopt(self, workspace: Workspace, attempt: Attempt) -> None:
        if attempt is not self._attempt:
            with self._watchers.shield():
                self._record(workspace, attempt)
                self._archive(workspace)

    def _record(self, workspace: Workspace, attempt: Attempt) -> None:
        self._attempt = attempt
        cell, attempt = self.cell, self._context.redactor(self.cell).value(attempt)
        self.journal.write(
            result=replace(attempt, steps=()),
            usage_so_far=None,
            finished_at=self.journal.launch.finished_at or now(),
            tool_used=self._context.registry.tool_for(cell).was_used(attempt.steps),
            read_hidden=hidden_reads(cell.task, attempt.steps),
        )
        trajectory = self.journal.folder.trajectory
        write_trajectory(trajectory, cell, attempt, workspace.prompt, self._readiness.version)

    def _archive(self, workspace: Workspace) -> None:
        try:
            archive_work(
                workspace.path,
                workspace.baseline,
                self.journal.folder.path,
                only_changes=self.cell.task.repository is not None,
                redact=self._context.redactor(self.cell).data,
            )
        except OSError as error:
            raise BenchError(
                f"The work could not be archived ({error.strerror}). It stays in {workspace.path}."
            ) from error
        self.journal.write(archived=True)

    def _add_score(self, score: Score) -> None:
        folder, redactor = self.journal.folder, self._context.redactor(self.cell)
        # The work may print a key that its agent wrote into it.
        for log in filter(Path.is_file, (folder.path / "scoring").glob("*")):
            redactor.file(log)
        folder.add_score(redactor.value(score))


def _feedback(cell: Cell, first_try: RunFolder) -> str:
    result, scores = first_try.launch().result, first_try.scores()
    limit = result.detail if result and result.ending != Ending.FINISHED else None
    return second_try_note(cell.task, scores[-1] if scores else None, limit)


def _run_prepare(cell: Cell) -> None:
    """The user's own command, so it runs outside any box: it manages their model server."""
    result = run_program(
        ["sh", "-c", cell.profile.prepare or ""],
        cwd=cell.profile.folder,
        env={**os.environ, "RETORT_MODEL": cell.model or ""},
        timeout=PREPARE_SECONDS,
    )
    if result.returncode:
        output = (result.stdout + result.stderr)[-1000:].strip()
        raise BenchError(f"`prepare` of {cell.agent} exited with {result.returncode}: {output}")
