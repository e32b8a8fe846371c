"""The options of the subcommands that score work."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path

from pytest_retort.errors import Place
from pytest_retort.matrix.profiles import Agents
from pytest_retort.matrix.schema import JudgeKeys
from pytest_retort.running.registry import Registry
from pytest_retort.task.local_material import any_task
from pytest_retort.userfiles.names import unknown
from pytest_retort.userfiles.node import Node
from pytest_retort.values.cell import JudgeSettings
from pytest_retort.values.task import Task


def add_sandbox(parser: argparse.ArgumentParser, default: str = "auto") -> None:
    parser.add_argument("--sandbox", metavar="NAME", help=f"where code runs (default: {default})")


def add_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--source",
        action="append",
        default=[],
        type=_source,
        metavar="[TASK=]FOLDER",
        help="take seeds from this clone, or one task's files from this folder",
    )


def add_pass_env(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--pass-env",
        action="append",
        default=[],
        metavar="NAME",
        help="a variable of yours that the tasks get; repeatable",
    )


def with_passed(task: Task, arguments: argparse.Namespace) -> Task:
    return replace(task, pass_env=(*task.pass_env, *arguments.pass_env))


def add_judge(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--judge", metavar="MODEL", help="also ask this model, which costs money")
    parser.add_argument(
        "--judge-agent",
        metavar="KIND",
        help="reach it through anthropic, openai, claude-code or codex (default: by the model)",
    )


def sandbox_from(arguments: argparse.Namespace, registry: Registry) -> str | None:
    name: str | None = arguments.sandbox
    if name not in (None, "auto", *registry.sandboxes):
        raise unknown("sandbox", str(name), ["auto", *registry.sandboxes])
    return name


def judge_from(
    arguments: argparse.Namespace, registry: Registry, task: Task
) -> JudgeSettings | None:
    if not arguments.judge and not arguments.judge_agent:
        return None
    return model_from(arguments.judge, arguments.judge_agent, "--judge", registry, task)


def model_from(
    model: str | None, agent: str | None, option: str, registry: Registry, task: Task
) -> JudgeSettings:
    """Read as `judge:` in a matrix is."""
    place, given = Place(Path(option)), {"model": model, "agent": agent}
    fields = {key: Node(text, place, key) for key, text in given.items() if text}
    keys = JudgeKeys.model_validate(Node(fields, place))
    return Agents({}, registry.agents, Path()).judge(keys, task)


def _source(text: str) -> tuple[str, Path]:
    return task_and_folder(text) if "=" in text else any_task(Path(text).expanduser().resolve())


def task_and_folder(text: str) -> tuple[str, Path]:
    task, _, name = text.partition("=")
    if not task or not name:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form TASK=FOLDER")
    folder = Path(name).expanduser().resolve()
    if not folder.is_dir():
        raise argparse.ArgumentTypeError(f"{folder} is not a folder")
    return task, folder


def at_least_one(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
