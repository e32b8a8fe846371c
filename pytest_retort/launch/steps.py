"""The steps from a cell to a workspace, and from there to an attempt."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from pytest_retort.agents.gateway.connection import connected
from pytest_retort.errors import BenchError
from pytest_retort.launch.containers import leave_container, stand_ins_for
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.journal import Journal
from pytest_retort.launch.machine import MachineWatch
from pytest_retort.launch.readiness import check_ready
from pytest_retort.launch.record import levels, record_attempt
from pytest_retort.pauses import pause_clock
from pytest_retort.process import run_program
from pytest_retort.sandboxes.protocol import Mount
from pytest_retort.store.folder import RunFolder
from pytest_retort.values.attempt import Attempt, Ending, Stop, Usage
from pytest_retort.values.cell import Cell, Limits
from pytest_retort.values.verdict import SCORED_ENDINGS
from pytest_retort.workspace.archive import MAX_FILE_BYTES, restore_work
from pytest_retort.workspace.containers.archive import restore_changes
from pytest_retort.workspace.containers.layout import ContainerWorkspace
from pytest_retort.workspace.containers.provision import provisioned_container
from pytest_retort.workspace.layout import Workspace
from pytest_retort.workspace.prompt import second_try_note
from pytest_retort.workspace.provision import provisioned
from pytest_retort.workspace.seal import is_unsealed, network_in_force

PREPARE_SECONDS = 1800


@contextmanager
def provision(
    cell: Cell,
    context: RunContext,
    run_id: str,
    *,
    first_try: RunFolder | None = None,
    keep: bool = False,
    mounts: Sequence[Mount] = (),
) -> Iterator[Workspace]:
    """A second try starts from the work of `first_try`. With `keep`, the caller removes it.

    `mounts` are the agent's, which a container must have from its start.
    """
    feedback = _feedback(cell, first_try) if first_try else ""
    if task := cell.task.container:
        with provisioned_container(
            cell,
            context.workspace_folders(run_id),
            sandbox=context.registry.sandbox_for(cell),
            tool=context.registry.tool_for(cell),
            stand_ins=stand_ins_for(cell, context),
            mounts=mounts,
            hidden=(context.results_dir, *context.hidden),
            feedback=feedback,
            keep=keep,
        ) as container:
            if first_try:
                secrets = context.registry.redactor_for(cell).secrets
                restore_changes(first_try.path, container, task.user, secrets)
            yield container
        return
    with provisioned(
        cell,
        run_id=run_id,
        sandbox=context.registry.sandbox_for(cell),
        language=context.registry.language_for(cell),
        tool=context.registry.tool_for(cell),
        hidden=(context.results_dir, *context.hidden),
        parent=context.workspace_root,
        feedback=feedback,
        keep=keep,
    ) as workspace:
        if first_try:
            restore_work(first_try.path, workspace, context.registry.redactor_for(cell).secrets)
        yield workspace


@contextmanager
def provision_for_agent(cell: Cell, context: RunContext, journal: Journal) -> Iterator[Workspace]:
    """Refuses before any spend, and never removes the only copy of paid work."""
    request, started = journal.request, time.monotonic()
    journal.cell, sandbox = cell, context.registry.sandbox_for(cell)
    network = network_in_force(cell, sandbox)
    journal.note(network=network.mode, unsealed=is_unsealed(cell, network))
    # A fixture may have changed the cell since.
    check_ready(cell, context, task_is_checked=request.task_is_checked and cell == request.cell)
    if request.judge_refusal:
        raise BenchError(request.judge_refusal)
    # Of the matrix's cell, whatever a fixture made of it: that is what a resume compares.
    bench = context.fingerprints.launch(request.cell, sandbox.name)
    journal.note(sandbox=sandbox.name, bench=bench)
    if request.load_model:
        _run_prepare(cell)
    first_try = context.folder(request.first_try) if request.first_try else None
    folders = context.workspace_folders(request.run_id)
    mounts = context.registry.agent_for(cell).inspect(cell).mounts if cell.task.container else ()
    fresh = provision(cell, context, request.run_id, first_try=first_try, keep=True, mounts=mounts)
    try:
        with ExitStack() as stack:
            with MachineWatch(folders.root) as watch:
                workspace = journal.workspace = stack.enter_context(fresh)
            journal.note(provision_seconds=time.monotonic() - started)
            journal.note_disturbances("provisioning", watch.disturbances)
            if watch.disk_was_full or watch.work_filled_disk:
                raise BenchError("The disk was full while the workspace was made.")
            yield workspace
    finally:
        if isinstance(journal.workspace, ContainerWorkspace):
            leave_container(journal.workspace, context, journal)
        if not context.keep_workspaces and not journal.has_unarchived_work:
            folders.remove()


def run_agent(cell: Cell, workspace: Workspace, context: RunContext, journal: Journal) -> Attempt:
    """The step that costs money. What it cost is in the journal before it returns."""
    agent, clock = context.registry.agent_for(cell), pause_clock()
    readiness = agent.inspect(cell)
    versions = {"agent": readiness.version, "toolchain": workspace.toolchain_version}

    def progress(usage: Usage) -> Stop | None:
        with clock.waiting_on_harness():
            if workspace.seal:
                journal.note(refused_hosts=dict(workspace.seal.refused))
            with suppress(BenchError):  # a full disk must not lose what the agent has done
                journal.write_usage(usage)
            return journal.listener.progress(usage, clock.running_time() - started)

    # Signals may end the opening of the box, but must wait from then until it is closed.
    with (
        ExitStack() as shielded,
        connected(agent, cell, workspace, journal.folder.path, readiness.mounts) as connection,
    ):
        shielded.enter_context(journal.listener.shield())
        journal.write(
            **levels(cell),
            payer=readiness.payer,
            unenforced=readiness.unenforced,
            versions={name: version for name, version in versions.items() if version},
        )
        started = clock.running_time()
        with MachineWatch(workspace.spec.root) as watch:
            attempt = connection.run(progress)
        attempt = _as_watched(attempt, watch, cell.limits, clock.running_time() - started)
        journal.note(disk_was_full=watch.disk_was_full)
        journal.note_disturbances("agent", watch.disturbances)
        record_attempt(cell, workspace, attempt, context, journal)
    if attempt.keyboard_interrupt:
        raise KeyboardInterrupt
    return attempt


def _as_watched(attempt: Attempt, watch: MachineWatch, limits: Limits, seconds: float) -> Attempt:
    """Its time and ending, given what the machine did meanwhile. `seconds` leaves out pauses."""
    if watch.work_filled_disk and watch.is_full and attempt.ending in SCORED_ENDINGS:
        for file, size in watch.filling.items():
            if size > MAX_FILE_BYTES:  # it would not be archived, and the record needs room
                file.unlink(missing_ok=True)
        return replace(attempt, ending=Ending.DISK_LIMIT, detail="it filled the disk")
    if not watch.seconds_paused:
        return attempt
    # What it had started may have gone on meanwhile, so nobody knows how long it worked.
    attempt = replace(attempt, duration_seconds=None)
    had_its_time = seconds >= 60 * (limits.timeout_minutes or 0)
    if attempt.ending == Ending.STALL_LIMIT or (
        attempt.ending == Ending.TIME_LIMIT and not had_its_time
    ):
        detail = f"{attempt.detail}, but {watch.disturbances}"
        return replace(attempt, ending=Ending.INTERRUPTED, detail=detail)
    return attempt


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
