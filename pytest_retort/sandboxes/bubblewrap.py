"""Linux namespaces, by `bwrap`: this machine's toolchains, and none of the user's files."""

from __future__ import annotations

import functools
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from pytest_retort.errors import BenchError
from pytest_retort.process import run_program
from pytest_retort.sandboxes.host.box import (
    INTERPRETER,
    SUPERVISOR,
    SupervisedBox,
    child_supervisor,
)
from pytest_retort.sandboxes.host.environment import (
    MANAGERS,
    files_in_settings,
    machine_environment,
    named_files,
    prepare_folders,
)
from pytest_retort.sandboxes.host.relay import RelayedBox
from pytest_retort.sandboxes.host.view import (
    FileView,
    is_inside,
    usable_mounts,
    user_database,
    user_homes,
    view_of,
)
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

SYSTEM = tuple(
    Path(folder)
    for folder in (
        *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys"),
        *("/snap", "/nix/store", "/gnu/store", "/run/current-system", "/var/lib/gems"),
    )
)
# Beside a `bin`, these are what its programs load.
PREFIX_PARTS = ("lib", "lib64", "libexec", "include", "share")
# A folder with one of these is one installation, and nothing else: Go, a JDK, Maven, conda,
# a venv, Homebrew.
INSTALLATION_MARKS = (
    "pkg/tool",
    "lib/modules",
    "bin/m2.conf",
    "conda-meta",
    "pyvenv.cfg",
    "Cellar",
)
TOOLCHAIN_VARIABLES = (*MANAGERS, "JAVA_HOME", "M2_HOME", "MAVEN_HOME", "GOROOT", "DOTNET_ROOT")


class Bubblewrap(Sandbox):
    name = "bubblewrap"
    seals = True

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
        prepare_folders(spec)
        env = machine_environment(spec)
        shown = [*SYSTEM, *RESOLVER, SUPERVISOR, *Toolchains(spec).needed(env)]
        view = view_of(spec, shown=shown, hidden=(*SCRATCH, *SYSTEM_SECRETS))
        resources = ExitStack()
        with tempfile.TemporaryFile("w+") as users:
            users.write(user_database(spec.home, os.getuid(), os.getgid()))
            users.seek(0)
            passwd = ["--ro-bind-data", str(users.fileno()), os.path.realpath("/etc/passwd")]
            namespaces = [*NAMESPACES, *([] if spec.routed else ["--unshare-net"])]
            wrapper = [program, *namespaces, *_mounts(view), *passwd, "--remount-ro", "/", "--"]
            control = resources.enter_context(child_supervisor(wrapper, pass_fds=[users.fileno()]))
        if spec.routed:
            return SupervisedBox(control, resources, cwd=spec.cwd, env=env)
        return RelayedBox(control, resources, cwd=spec.cwd, env=env)


class Toolchains:
    """The parts of this machine that the programs on a PATH need, and no more."""

    def __init__(self, spec: BoxSpec) -> None:
        self._spec = spec
        self._private = {path.resolve() for path in (*user_homes(), *spec.hidden)}
        self._private |= {home.resolve() / ".local" for home in user_homes()}
        writable = [spec.root, *(mount.path for mount in spec.mounts if mount.mode == "write")]
        self._writable = tuple(f"{each}/" for path in writable for each in (path, path.resolve()))

    def needed(self, env: Mapping[str, str]) -> set[Path]:
        """Folders and files to show. Nothing that a box can write to has a say in it."""
        found = {Path(sys.base_prefix, sys.platlibdir), *self._installation(INTERPRETER)}
        found.update(Path(env[name]) for name in TOOLCHAIN_VARIABLES if name in env)
        found.update(named_files(env).values(), files_in_settings())
        found.update(Path(entry) for entry in env.get("LD_LIBRARY_PATH", "").split(":"))
        for folder in self._trusted(Path(entry) for entry in env["PATH"].split(":")):
            found.update(self._program_folder(folder))
        for path in self._trusted(mount.path for mount in usable_mounts(self._spec)):
            found.update(self._base_interpreter(path))
        return set(self._trusted(found))

    def _trusted(self, paths: Iterable[Path]) -> Iterator[Path]:
        for path in paths:
            names = (f"{path}/", f"{os.path.realpath(path)}/")
            if path.is_absolute() and not any(name.startswith(self._writable) for name in names):
                yield path

    def _program_folder(self, folder: Path) -> Iterator[Path]:
        yield folder
        real = folder.resolve()
        # The package manager's own folders hold thousands of links, none of which lead out.
        if real.parent in (Path("/"), Path("/usr")):
            return
        yield from self._around(real)
        with suppress(OSError), os.scandir(real) as entries:
            for link in [Path(entry.path) for entry in entries if entry.is_symlink()]:
                if link.is_file() and os.access(link, os.X_OK):
                    yield link
                    yield from self._installation(link.resolve())

    def _installation(self, program: Path) -> Iterator[Path]:
        yield program
        if program.parent.name == "bin":
            yield program.parent
        yield from self._around(program.parent)

    def _around(self, folder: Path) -> Iterator[Path]:
        """What the programs in `folder` load from nearby."""
        if "node_modules" in folder.parts:
            yield Path(*folder.parts[: folder.parts.index("node_modules") + 1])
        prefix = folder.parent
        if folder.name not in ("bin", "sbin"):
            return
        if prefix in self._private:
            if prefix.name == ".local":  # `share` is where other programs keep their logins
                yield prefix / "lib"
        elif any(os.path.lexists(prefix / mark) for mark in INSTALLATION_MARKS):
            yield prefix
            yield from self._base_interpreter(prefix)
        else:
            yield from (prefix / part for part in PREFIX_PARTS)

    def _base_interpreter(self, venv: Path) -> Iterator[Path]:
        python = venv / "bin" / "python"
        if os.path.lexists(venv / "pyvenv.cfg") and not is_inside(python, venv):
            yield python
            yield from self._installation(python.resolve())


def _mounts(view: FileView) -> list[str]:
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
