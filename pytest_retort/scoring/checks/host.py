"""What the checks may ask of their parent. Calls are served one at a time, on one thread."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from pytest_retort.errors import MissingProgram
from pytest_retort.languages.authored import authored_files
from pytest_retort.sandboxes.protocol import Box, Process
from pytest_retort.scoring.build import Build
from pytest_retort.scoring.checks.values import OwnTests, Subject
from pytest_retort.scoring.checks.wire import Call, Reply
from pytest_retort.values.task import Task
from pytest_retort.workspace.layout import Workspace
from pytest_retort.workspace.places import held_port
from pytest_retort.workspace.sources import material


class Host:
    """An exception here never reaches the child, so no check can take it for a wrong answer."""

    def __init__(
        self,
        task: Task,
        workspace: Workspace,
        box: Box,
        subject: Subject,
        tests: Callable[[], OwnTests],
        build: Build,
    ) -> None:
        self._workspace, self._box, self._subject = workspace, box, subject
        self._processes: list[Process] = []
        self._running: set[int] = set()
        self._ports = ExitStack()
        self._answers: dict[str, Callable[..., object]] = {
            "subject": lambda: subject,
            "tests": tests,
            "build": lambda: build.run(box),
            "material": lambda: material(task),
            "files": self._files,
            "scratch": workspace.scratch,
            "free_port": self._free_port,
            "reach": box.reach,
            "expose": box.expose,
            "wait": lambda index, timeout: self._processes[index].wait(timeout),
            "signal": lambda index, number: self._processes[index].signal(number),
            "stop": self._stop,
        }

    def answer(self, call: Call) -> None:
        if call.name == "start":
            self._start(call, *call.arguments)
        else:
            call.answer(Reply(self._answers[call.name](*call.arguments)))

    def close(self) -> None:
        with self._ports:
            for index in sorted(self._running):
                self._stop(index, 0)

    def _start(self, call: Call, args: Sequence[str], env: Mapping[str, str]) -> None:
        """Answers with the process's number and streams, or with why there is no such program."""
        try:
            process = self._box.start(args, cwd=self._subject.path, env=env)
        except MissingProgram:
            if args[0] == "sh":
                raise
            call.answer(Reply(f"there is no program {args[0]} that can be run"))
            return
        index = len(self._processes)
        self._processes.append(process)
        self._running.add(index)
        streams = (process.stdin, process.stdout, process.stderr)
        call.answer(Reply(index, [stream.fileno() for stream in streams]))
        for stream in streams:
            stream.close()

    def _stop(self, index: int, grace: float) -> None:
        if index in self._running:
            self._running.remove(index)
            self._processes[index].stop(grace)

    def _free_port(self) -> int:
        return self._ports.enter_context(held_port(self._workspace.spec.root.parent))

    def _files(self) -> list[Path]:
        root = self._workspace.path / self._workspace.workdir
        return [root / file for file in authored_files(root)]
