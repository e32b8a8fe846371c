"""A cell's venv: a copy of a template that is built once for each interpreter."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path

from pytest_retort.digests import digest
from pytest_retort.errors import BenchError, MissingProgram
from pytest_retort.languages.protocol import Site
from pytest_retort.languages.python_parts.uv import InstallFailed, install, run_uv
from pytest_retort.languages.templates import built_once, copy_template

TOOLS = ("pip", "pytest", "coverage")
# The last line tells this machine's files from a container's.
DESCRIBE = (
    "import os, sys; print(os.path.realpath(sys.executable)); print(repr(sys.version));"
    "print(os.uname().machine); print(os.stat('/usr')[1:3])"
)


def venv_of(site: Site) -> Path:
    return site.private / "venv"


def site_packages(venv: Path) -> Path:
    return next(venv.glob("lib/*/site-packages"), venv / "lib/site-packages")


def make_venv(site: Site) -> None:
    interpreter, identity = _choose_interpreter(site)
    name = f"venv-{digest(identity)}"
    template = built_once(site.cache / name, lambda folder: _build(site, interpreter, folder))
    copy_template(site, template, venv_of(site))
    _note_of_template(site).write_text(name)


def template_of(site: Site) -> Path:
    """The untouched venv of which this cell's is a copy."""
    return site.cache / Path(_note_of_template(site).read_text()).name


def _note_of_template(site: Site) -> Path:
    return site.private / "template"


def _choose_interpreter(site: Site) -> tuple[str, str]:
    """The Python that runs us, unless the box has programs of its own, as a container has."""
    ours = _describe(site, os.path.realpath(sys.executable))
    same_machine = ours and ours[-1] == str(tuple(Path("/usr").stat())[1:3])
    chosen = ours if same_machine else _describe(site, "python3") or ours
    if not chosen:
        raise MissingProgram("The sandbox has no `python3` that runs. Add one to the image.")
    return chosen[0], "\n".join(chosen[:-1])


def _describe(site: Site, program: str) -> list[str]:
    result = site.box.run(["sh", "-c", '"$0" -I -S -c "$1"', program, DESCRIBE], timeout=120)
    return [] if result.returncode else result.stdout.splitlines()


def _build(site: Site, interpreter: str, folder: Path) -> None:
    try:
        run_uv(site, ["venv", "--no-project", "--relocatable", "--python", interpreter, folder])
        install(site, folder, ["--no-cache", "--compile-bytecode", *TOOLS])
    except InstallFailed as error:
        raise BenchError(f"the Python environment could not be made: {error}") from error
    # An eighth of the files that each cell copies, and seldom imported.
    shutil.rmtree(site_packages(folder) / "pygments/lexers/__pycache__", ignore_errors=True)
    lexers = "import pygments.lexers.python, pygments.lexers.diff"
    site.box.run([str(folder / "bin/python"), "-c", lexers])
