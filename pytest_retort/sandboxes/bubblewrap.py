"""Linux namespaces, by `bwrap`: this machine's toolchains, and none of the user's files."""

from __future__ import annotations

import functools
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from pytest_retort.errors import BenchError
from pytest_retort.process import run_program
from pytest_retort.sandboxes.host.environment import furnish, machine_environment
from pytest_retort.sandboxes.host.supervised import SUPERVISOR, SupervisedBox, child_supervisor
from pytest_retort.sandboxes.host.toolchains import SYSTEM, Toolchains
from pytest_retort.sandboxes.host.view import View, user_database, view_of
from pytest_retort.sandboxes.protocol import Box, BoxSpec, Sandbox
from pytest_retort.values.cell import SandboxSettings

# As process 1 the supervisor cannot be signalled from inside, and takes all with it when it ends.
# That replaces --die-with-parent, which would end the box with the thread that opened it.
NAMESPACES = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--as-pid-1"),
    *("--new-session", "--cap-drop", "ALL"),
)
# Root may change the kernel's settings even without capabilities.
FRESH = ("--dev", "/dev", "--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys")
SCRATCH = (Path("/tmp"), Path("/var/tmp"))
# These are often links into /run, which is not shown.
RESOLVER = (Path("/etc/resolv.conf"), Path("/etc/hosts"))
# File modes do not keep these from a box that root opened.
SYSTEM_SECRETS = tuple(
    Path("/etc", name)
    for name in ("shadow", "shadow-", "gshadow", "gshadow-", "ssh", "ssl/private", "docker")
)


class Bubblewrap(Sandbox):
    name = "bubblewrap"

    def problem(self, settings: SandboxSettings) -> str | None:
        if sys.platform != "linux":
            return "It needs Linux."
        program = shutil.which("bwrap")
        if program is None:
            return "bwrap is not installed: install the package bubblewrap."
        return super().problem(settings) or _trial(program)

    def open(self, spec: BoxSpec) -> Box:
        program = shutil.which("bwrap")
        if program is None:
            raise BenchError(
                f"The sandbox {self.name} cannot be used. {self.problem(spec.settings)}"
            )
        furnish(spec)
        env = machine_environment(spec)
        shown = [*SYSTEM, *RESOLVER, SUPERVISOR, *Toolchains(spec).needed(env)]
        view = view_of(spec, shown=shown, hidden=(*SCRATCH, *SYSTEM_SECRETS))
        resources = ExitStack()
        with tempfile.TemporaryFile("w+") as users:
            users.write(user_database(spec.home, os.getuid(), os.getgid()))
            users.seek(0)
            passwd = ["--ro-bind-data", str(users.fileno()), os.path.realpath("/etc/passwd")]
            wrapper = [program, *NAMESPACES, *_mounts(view), *passwd, "--remount-ro", "/", "--"]
            control = resources.enter_context(child_supervisor(wrapper, pass_fds=[users.fileno()]))
        return SupervisedBox(control, resources, cwd=spec.cwd, env=env)


def _mounts(view: View) -> list[str]:
    args, emptied = list(FRESH), []
    for folder in SCRATCH:
        args += ["--tmpfs", str(folder)]
    for path, access in view.layers.items():
        if access != "hide":
            args += ["--bind" if access == "write" else "--ro-bind", str(path), str(path)]
        elif not path.is_dir():
            args += ["--dev-bind", os.devnull, str(path)]
        elif path not in SCRATCH:
            args += ["--tmpfs", str(path)]
            emptied.append(path)
    for link, target in view.links.items():
        args += ["--symlink", str(target), str(link)]
    for path in emptied:
        args += ["--remount-ro", str(path)]
    return args


@functools.cache
def _trial(program: str) -> str | None:
    result = run_program([program, *NAMESPACES, "--ro-bind", "/", "/", *FRESH, "true"], timeout=60)
    if result.returncode == 0:
        return None
    return (
        f"bwrap does not work here ({result.stderr.strip()}). It needs user namespaces, which a "
        "container or AppArmor may forbid: allow them, or use the sandbox docker or local."
    )


def pytest_retort_sandboxes() -> list[Sandbox]:
    return [Bubblewrap()]
