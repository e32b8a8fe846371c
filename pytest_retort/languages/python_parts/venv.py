"""A cell's venv, copied from a template for its interpreter, and uv, which installs into it."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from pytest_retort.digests import digest
from pytest_retort.errors import BenchError, MissingProgram, without_logins
from pytest_retort.languages.common.caches import built_once, copy_template
from pytest_retort.languages.common.job import download_fault
from pytest_retort.languages.common.sources import text_of
from pytest_retort.languages.protocol import Site
from pytest_retort.sandboxes.packages import (
    Package,
    Platform,
    from_pypi,
    index_in_pip_files,
    uv_program,
)
from pytest_retort.sandboxes.protocol import Mount, ProgramMount

TOOLS = ("pip", "pytest", "coverage")
# The last line tells this machine's files from a container's.
DESCRIBE = (
    "import os, sys; print(os.path.realpath(sys.executable)); print(repr(sys.version));"
    "print(os.uname().machine); print(os.stat('/usr')[1:3])"
)

INSTALL_SECONDS = 1800
NO_UV = 127
# uv reads none of pip's settings, and the agent installs with pip: both must use one index.
LAUNCHER = """
uv=$0 index=${PIP_INDEX_URL:-$1}; shift
"$uv" --version >/dev/null 2>&1 || uv=uv
[ -n "$UV_DEFAULT_INDEX$UV_INDEX_URL" ] || [ -z "$index" ] || export UV_INDEX_URL="$index"
[ -z "$PIP_EXTRA_INDEX_URL" ] || export UV_EXTRA_INDEX_URL="$PIP_EXTRA_INDEX_URL"
[ -z "$PIP_CERT" ] || export SSL_CERT_FILE="${SSL_CERT_FILE:-$PIP_CERT}"
for link in $PIP_FIND_LINKS; do
  case $link in /*) [ -e "$link" ] || continue;; esac
  export UV_FIND_LINKS="${UV_FIND_LINKS:+$UV_FIND_LINKS,}$link"
done
case $1,$PIP_NO_INDEX in pip,1|pip,true|pip,yes)
  verb=$2; shift 2; set -- pip "$verb" --no-index "$@"
esac
exec "$uv" "$@"
"""
OUR_FAULT = re.compile(
    r"failed to fetch|error sending request|request failed after|network was disabled"
    r"|network connectivity is disabled|valid authentication|HTTP status server error"
    r"|no space left|read-only file system|could not resolve host",
    re.IGNORECASE,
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
    if site.installed and (site.installed / "venv").is_dir():
        return site.installed / "venv"
    return site.cache / Path(text_of(_note_of_template(site))).name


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


class InstallFailed(Exception):
    """The index answered, and what was asked for cannot be installed."""


def uv_mount() -> Mount:
    return ProgramMount(path=uv_program(), package=Package("uv", version("uv"), _install_uv))


def _install_uv(version: str, platform: Platform, folder: Path) -> list[Path]:
    static = replace(platform, libc="musl")  # it runs in any image
    from_pypi(folder, "--python-platform", static.triple, f"uv=={version}")
    return [folder / "bin" / "uv"]


def run_uv(
    site: Site, args: Sequence[str | Path], *, cwd: Path | None = None, env: Mapping[str, str] = {}
) -> None:
    """Raises BenchError when the index cannot be reached, and otherwise InstallFailed."""
    result = site.box.run(
        ["sh", "-c", LAUNCHER, str(uv_program()), index_in_pip_files(), *map(str, args)],
        cwd=cwd or site.scratch,
        env={"NO_COLOR": "1", "UV_NO_WRAP": "1", "UV_PYTHON_DOWNLOADS": "never", **env},
        timeout=INSTALL_SECONDS,
    )
    said = " ".join(result.stderr.split())[-1500:]
    if result.returncode == NO_UV:
        raise MissingProgram("uv does not run in the sandbox. Add uv to the image.")
    if result.timed_out:
        raise BenchError(f"installing Python packages took over {INSTALL_SECONDS} s")
    if result.returncode and OUR_FAULT.search(result.stderr):
        raise BenchError(f"Python packages could not be fetched: {without_logins(said)}")
    if result.returncode:
        raise download_fault(result.stderr) or InstallFailed(without_logins(said))


def install(site: Site, venv: Path, args: Sequence[str | Path], *, cwd: Path | None = None) -> None:
    run_uv(site, ["pip", "install", "--quiet", "--python", venv / "bin/python", *args], cwd=cwd)
