"""The user's files on a worker that shares no folder with the controller."""

from __future__ import annotations

import io
import os
import socket
import tarfile
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pytest

from pytest_retort.digests import digest
from pytest_retort.session.experiment import REMOTE_RESULTS, Experiment
from pytest_retort.session.internals import set_arguments
from pytest_retort.session.settings import MIRROR
from pytest_retort.workspace.copying import tree_files

# Runs on the worker before its pytest starts. Each file keeps its path, below the mirror, and
# the worker starts where the controller did, so relative paths and node ids stay as they are.
RECEIVER = f"""
import atexit, importlib.metadata, io, os, shutil, tarfile, tempfile
data, cwd, results = channel.receive()
mirror = tempfile.mkdtemp(prefix="retort-files-", dir=os.getcwd())
atexit.register(shutil.rmtree, mirror, ignore_errors=True)
with tarfile.open(fileobj=io.BytesIO(data)) as archive:
    archive.extractall(mirror, filter="data")
os.environ["{MIRROR}"] = mirror
os.environ["{REMOTE_RESULTS}"] = os.path.abspath(results)
os.makedirs(mirror + cwd, exist_ok=True)
os.chdir(mirror + cwd)
found = importlib.metadata.distributions(name="pytest-retort")
channel.send(next((each.version for each in found), "not installed"))
"""


def is_remote(spec: Any) -> bool:
    return not spec.popen or bool(spec.chdir)


class RemoteFiles:
    def __init__(self, config: pytest.Config, experiment: Experiment) -> None:
        self._config = config
        self._experiment = experiment

    def send_to(self, gateway: Any) -> None:
        # Folders that wait on a worker are for one results folder of one controller.
        store = f"{socket.gethostname()}:{self._experiment.context.results_dir}"
        results = f"retort-results-{digest(store)}"
        channel = gateway.remote_exec(RECEIVER)
        channel.send((self._files, str(self._config.invocation_params.dir), results))
        theirs, ours = channel.receive(), version("pytest-retort")
        channel.waitclose()
        if theirs != ours:
            raise pytest.UsageError(
                f"pytest-retort is {ours} here, and {theirs} on the worker {gateway.spec}. "
                "Install the same version there, or name another //python=."
            )

    def keep_paths_out_of_arguments(self) -> None:
        """xdist refuses to send a remote worker any argument that names an existing path."""
        config = self._config
        arguments: list[str] = []
        for argument in map(str, config.invocation_params.args):
            before = arguments[-1] if arguments else ""
            takes_value = before.startswith("-") and "=" not in before
            if argument in config.option.file_or_dir and not takes_value:
                continue
            if not os.path.lexists(argument.partition("::")[0]):
                arguments.append(argument)
            elif argument not in config.option.file_or_dir or before == "--retort-matrix":
                arguments[-1] += f"={argument}" if before.startswith("--") else argument
        set_arguments(config, arguments)

    @cached_property
    def _files(self) -> bytes:
        buffer = io.BytesIO()
        with tarfile.open(
            fileobj=buffer, mode="w:gz", compresslevel=1, dereference=True
        ) as archive:
            for file in sorted(self._paths()):
                if file.is_file():
                    archive.add(file, str(file.relative_to("/")))
        return buffer.getvalue()

    def _paths(self) -> set[Path]:
        config, experiment = self._config, self._experiment
        conftests = [
            Path(file)
            for plugin in config.pluginmanager.get_plugins()
            if (file := getattr(plugin, "__file__", None)) and Path(file).name == "conftest.py"
        ]
        named = [*experiment.matrix.files, *experiment.settings.sources.values(), *conftests]
        named += [experiment.settings.matrix, *filter(None, [config.inipath])]
        named += _own_programs(experiment)
        paths = set(named)
        for folder in filter(Path.is_dir, named):
            paths.update(folder / file for file in tree_files(folder))
        return paths


def _own_programs(experiment: Experiment) -> list[Path]:
    """What the commands of profiles and MCP servers name beside the matrix: ./my-agent.sh."""
    profiles = {cell.agent: cell.profile for cell in experiment.matrix.cells}.values()
    words = [
        (profile.folder, word.strip("[],'\""))
        for profile in profiles
        for word in f"{profile.options.get('command', '')} {profile.prepare or ''}".split()
    ]
    toolings = {cell.tooling: cell.own_tooling for cell in experiment.matrix.cells}.values()
    words += [
        (tooling.folder, word)
        for tooling in filter(None, toolings)
        for server in tooling.mcp_servers
        for word in server.command
    ]
    return [
        Path(os.path.normpath(folder / word))
        for folder, word in words
        if word.startswith(("./", "../")) and (folder / word).is_file()
    ]
