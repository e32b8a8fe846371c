"""Our own Python, lent to a container with its loader and libraries, to run the supervisor.

So an image needs no Python, and no C library either.
"""

from __future__ import annotations

import functools
import re
import sys
import sysconfig
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from pytest_retort.process import run_program
from pytest_retort.sandboxes.host.supervised import INTERPRETER, INTERPRETER_OPTIONS, SUPERVISOR

OURS = Path("/.retort")
PREFIX = OURS / "python"
EXTENSIONS = ("_ctypes", "_json", "_socket", "_struct", "array", "math", "select")


@dataclass(frozen=True)
class Loan:
    command: tuple[str, ...]  # runs the supervisor
    files: dict[Path, Path]  # the place inside: the place here
    emptied: tuple[Path, ...]  # installed packages, which may hold the tasks' solutions


@functools.cache
def lent_interpreter() -> Loan:
    standard = Path(sysconfig.get_path("stdlib"))
    program, libraries = PREFIX / "bin" / "python", PREFIX / "lib"
    standard_inside = PREFIX / sys.platlibdir / standard.name
    files = {program: INTERPRETER, standard_inside: standard, OURS / "supervisor.py": SUPERVISOR}
    loader: tuple[Path | str, ...] = ()
    for library in _shared_libraries():
        files[libraries / library.name] = library.resolve()
        if library.name.startswith("ld-"):
            loader = (libraries / library.name, "--library-path", libraries)
    command = (*loader, program, *INTERPRETER_OPTIONS, OURS / "supervisor.py", "linux")
    packages = [folder.name for folder in standard.glob("*-packages") if not folder.is_symlink()]
    return Loan(tuple(map(str, command)), files, tuple(standard_inside / name for name in packages))


def _shared_libraries() -> set[Path]:
    modules = [find_spec(name) for name in EXTENSIONS]
    files = [INTERPRETER, *(spec.origin for spec in modules if spec and spec.has_location)]
    listing = run_program(["ldd", *map(str, files)]).stdout
    return {Path(path) for path in re.findall(r"^\s+(?:\S+ => )?(/.*) \(0x", listing, re.MULTILINE)}
