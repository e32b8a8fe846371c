"""From the values of a launch to its run folder."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pytest_retort.agents.driving.exit_note import last_usage
from pytest_retort.agents.logs.transcript import write_trajectory
from pytest_retort.errors import BenchError, RetortError
from pytest_retort.launch.context import RunContext
from pytest_retort.launch.hidden_reads import hidden_reads
from pytest_retort.launch.journal import Journal
from pytest_retort.launch.look_ups import look_ups
from pytest_retort.launch.readiness import ROOM_WHEN_FULL, disk_problem
from pytest_retort.launch.upstream import upstream_of
from pytest_retort.scoring.score import save_dependencies
from pytest_retort.values.attempt import Attempt, Ending, Step, Usage
from pytest_retort.values.cell import RESOLVED_FACTORS, Cell
from pytest_retort.values.network import OPEN, SEALED, Network
from pytest_retort.values.run import now
from pytest_retort.values.score import Score
from pytest_retort.values.verdict import SCORED_ENDINGS
from pytest_retort.workspace.archive import archive_work
from pytest_retort.workspace.containers.archive import take_changes
from pytest_retort.workspace.containers.layout import ContainerWorkspace
from pytest_retort.workspace.layout import TOOLCHAIN, Workspace
from pytest_retort.workspace.patches import keep_reference

CONTEXT_SETTINGS = ("context_length", "context_threshold", "max_output_tokens")


def levels(cell: Cell) -> dict[str, Any]:
    """The fields of a record that say what ran. Not all options: a command line may hold a key."""
    options = cell.profile.options
    sampling = options.get("sampling")
    sizes = {key: options[key] for key in CONTEXT_SETTINGS if key in options}
    return {
        **{name: getattr(cell, name) for name in RESOLVED_FACTORS},
        "agent_kind": cell.profile.kind,
        "settings": {**(sampling if isinstance(sampling, Mapping) else {}), **sizes},
        "limits": asdict(cell.limits),
    }


def record_attempt(
    cell: Cell, workspace: Workspace, attempt: Attempt, context: RunContext, journal: Journal
) -> None:
    attempt = context.registry.redactor_for(cell).value(attempt)
    network = workspace.seal.network if workspace.seal else OPEN
    journal.has_unarchived_work = True
    journal.write(
        **levels(cell),
        result=replace(attempt, steps=()),
        usage_so_far=None,
        finished_at=journal.launch.finished_at or now(),
        refused_hosts=dict(workspace.seal.refused) if workspace.seal else {},
        **shown_by(attempt.steps, cell, network, workspace.baseline, context),
    )
    version = journal.launch.versions.get("agent")
    with suppress(OSError):  # on a full disk, the work and its cost matter more
        write_trajectory(journal.folder.trajectory, cell, attempt, workspace.prompt, version)


def shown_by(
    steps: Sequence[Step], cell: Cell, network: Network, seed: Path, context: RunContext
) -> dict[str, Any]:
    """The fields of a record that its transcript gives."""
    return {
        "tool_used": context.registry.tool_for(cell).was_used(steps),
        "read_hidden": hidden_reads(cell.task, steps),
        "looked_up": _look_ups(steps, cell, network, seed),
    }


def _look_ups(steps: Sequence[Step], cell: Cell, network: Network, seed: Path) -> tuple[str, ...]:
    """Those that its network let through."""
    if network == SEALED or not any(step.tool_calls for step in steps):
        return ()
    upstream = upstream_of(cell.task, seed)
    if not network.is_open and not network.allow:
        upstream = replace(upstream, repos=())
    return look_ups(upstream, steps, failed_too=network.is_open)


def record_work(
    cell: Cell, workspace: Workspace, attempt: Attempt, context: RunContext, journal: Journal
) -> None:
    """Once the agent's box is closed, and before scoring runs any of the work's code."""
    with journal.listener.shield():
        record_attempt(cell, workspace, attempt, context, journal)
        _record_archive(cell, workspace.path, workspace.baseline, context, journal)


def record_score(cell: Cell, score: Score, context: RunContext, journal: Journal) -> None:
    journal.folder.add_score(context.registry.redactor_for(cell).value(score))
    journal.draft_score, journal.stored_score = None, score
    seal = journal.workspace and journal.workspace.seal
    if seal and seal.refused != journal.launch.refused_hosts:  # its scoring was refused some too
        journal.write(refused_hosts=dict(seal.refused))


def record_error(error: BaseException, context: RunContext, journal: Journal) -> None:
    """A step raised. Whatever was paid for stays."""
    cell, launch = journal.cell, journal.launch
    interrupted = isinstance(error, KeyboardInterrupt)
    plain = interrupted or isinstance(error, RetortError)
    why = str(error) if plain else f"{type(error).__name__}: {error}"
    if launch.result is None:
        usage, root = Usage(), context.workspace_folders(launch.id).root
        if journal.folder.log.exists() or launch.usage_so_far:
            usage = last_usage(cell, root, journal.folder.log, launch.usage_so_far)
        result = Attempt(
            ending=Ending.INTERRUPTED if interrupted else Ending.BROKEN,
            detail=context.registry.redactor_for(cell).text(why),
            usage=usage,
        )
        journal.write(**levels(cell), result=result, finished_at=now())
        return
    if journal.has_unarchived_work:
        folders = context.workspace_folders(launch.id)
        try:
            _record_archive(cell, folders.work, folders.baseline, context, journal)
        except BenchError as failure:
            why, interrupted = str(failure), False
    if launch.result.ending in SCORED_ENDINGS and not interrupted:
        score = replace(journal.draft_score or Score(scored_at=now()), error=why)
        record_score(cell, score, context, journal)


def archive(cell: Cell, work: Path, baseline: Path, folder: Path, context: RunContext) -> None:
    if problem := disk_problem(context, ROOM_WHEN_FULL):
        raise BenchError(f"The work could not be archived. {problem} It stays in {work}.")
    try:
        if language := context.registry.language_for(cell):
            save_dependencies(language, work.with_name(TOOLCHAIN), work / cell.task.workdir, folder)
        archive_work(
            work,
            baseline,
            folder,
            only_changes=bool(cell.task.repository or cell.task.container),
            secrets=context.registry.redactor_for(cell).secrets,
        )
    except OSError as error:
        raise BenchError(
            f"The work could not be archived ({error.strerror}). It stays in {work}."
        ) from error
    if cell.task.mined_from and cell.language and "reference" in cell.task.solutions:
        with suppress(BenchError, OSError):  # it is only shown, so it must cost no run its score
            keep_reference(cell.task, cell.language, baseline, folder)


def archive_container(
    cell: Cell, workspace: ContainerWorkspace, folder: Path, context: RunContext
) -> None:
    try:
        record = take_changes(workspace)
        context.registry.redactor_for(cell).value(record).write(folder)
    except (BenchError, OSError) as error:
        raise BenchError(
            f"The work could not be archived ({error}). Its container is kept."
        ) from error
    archive(cell, workspace.path, workspace.baseline, folder, context)


def _record_archive(
    cell: Cell, work: Path, baseline: Path, context: RunContext, journal: Journal
) -> None:
    if isinstance(journal.workspace, ContainerWorkspace):
        archive_container(cell, journal.workspace, journal.folder.path, context)
    else:
        archive(cell, work, baseline, journal.folder.path, context)
    journal.write(archived=True)
    journal.has_unarchived_work = False
