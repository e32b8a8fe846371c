"""A level of `tooling` that the matrix defines: files, MCP servers, a set-up command, a prompt."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from pytest_retort.digests import digest, file_digest
from pytest_retort.errors import BenchError
from pytest_retort.git import users_git
from pytest_retort.languages.protocol import Environment
from pytest_retort.sandboxes.programs import locate, program_mounts
from pytest_retort.sandboxes.protocol import Box, Mount
from pytest_retort.task.checkout import checkout
from pytest_retort.values.attempt import Step
from pytest_retort.values.cell import McpServer, Tooling
from pytest_retort.workspace.copying import clear_place, plain_mode, tree_files
from pytest_retort.workspace.services import run_setup
from pytest_retort.workspace.tools.protocol import Tool


class OwnTool(Tool):
    def __init__(self, tooling: Tooling) -> None:
        self._tooling = tooling
        self.name, self.prompt = tooling.name, tooling.prompt
        self.paths = tuple(target for target in tooling.files if target != ".")
        self.mcp_servers = tuple(map(self._anchored, tooling.mcp_servers))

    def missing(self) -> str | None:
        """An agent carries on without a server that did not start, and the level would be void."""
        for server in self.mcp_servers:
            program = server.command[0] if server.command else None
            may_appear = program == "python" or self._tooling.setup  # in the workspace
            if program and not may_appear and not locate(program, self._tooling.folder):
                return f"The MCP server {server.name} of {self.name} needs `{program}`."
        return None

    def environment(self) -> Environment:
        commands = [server.command for server in self.mcp_servers if server.command]
        programs = filter(None, (locate(words[0], self._tooling.folder) for words in commands))
        mounts = [mount for program in programs for mount in program_mounts(program)]
        mounts += [Mount(path=file) for file in self._own_files()]
        return Environment(mounts=tuple(mounts))

    def lay(self, path: Path) -> None:
        for removed in self._tooling.remove:
            clear_place(path, PurePosixPath(removed))
        for target, source in self._files.items():
            copy = shutil.copyfile(source, clear_place(path, target))
            copy.chmod(plain_mode(source))

    def prepare(self, box: Box, path: Path) -> None:
        if self._tooling.setup:
            what = f"the setup of the tooling {self.name}"
            run_setup(box, ["sh", "-c", self._tooling.setup], path, what=what)

    def was_used(self, steps: Sequence[Step]) -> bool | None:
        """By its MCP servers alone: an instructions file is loaded without a step to show it."""
        calls = [call for step in steps for call in step.tool_calls]
        if not calls or not self.mcp_servers:
            return None
        return any(call.kind == "mcp" for call in calls)

    def fingerprint(self) -> str:
        tooling = self._tooling
        return digest(
            [(target, file_digest(source.resolve())) for target, source in self._files.items()],
            [file_digest(file.resolve()) for file in self._own_files() if file.is_file()],
            [asdict(server) for server in tooling.mcp_servers],
            [tooling.remove, tooling.setup, tooling.prompt],
        )

    @cached_property
    def _files(self) -> dict[PurePosixPath, Path]:
        """By their place in the workspace."""
        files: dict[PurePosixPath, Path] = {}
        for target, named in self._tooling.files.items():
            source = _at_ref(named, self._tooling.ref) if self._tooling.ref else named
            if source.is_dir():
                inside = (file for file in tree_files(source) if (source / file).is_file())
                files |= {target / file: source / file for file in inside}
            else:
                files[PurePosixPath(target)] = source
        return files

    def _anchored(self, server: McpServer) -> McpServer:
        """Its `./` words name files beside the matrix, though it starts in the workspace."""
        words = (str(self._beside_matrix(word) or word) for word in server.command)
        return replace(server, command=tuple(words))

    def _own_files(self) -> list[Path]:
        words = (word for server in self._tooling.mcp_servers for word in server.command)
        return list(filter(None, map(self._beside_matrix, words)))

    def _beside_matrix(self, word: str) -> Path | None:
        path = Path(os.path.normpath(self._tooling.folder / word))
        return path if word.startswith(("./", "../", "/")) and path.exists() else None


def _at_ref(source: Path, ref: str) -> Path:
    folder = next(parent for parent in source.parents if parent.is_dir())
    found = users_git("-C", folder, "rev-parse", "--show-toplevel")
    if found.returncode:
        raise BenchError(f"{source} is in no git repository, so it has no version at {ref}")
    root = Path(found.stdout.strip())
    inside = (folder.resolve() / source.relative_to(folder)).relative_to(root)
    commit = users_git("-C", root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    if commit.returncode:
        raise BenchError(f"The repository {root} has no ref {ref}")
    return checkout(str(root), commit.stdout.strip(), [inside.as_posix()]) / inside
