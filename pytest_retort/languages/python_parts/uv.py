"""Running uv in a box, and telling a broken index from a wrong requirement."""

from __future__ import annotations

import configparser
import re
import threading
from collections.abc import Sequence
from pathlib import Path

from pytest_retort.errors import BenchError, MissingProgram, without_logins
from pytest_retort.languages.protocol import Site

INSTALL_SECONDS = 1800
NO_UV = 127
PIP_FILES = ("/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf")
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
_FINDING = threading.Lock()  # uv asks sysconfig, which two threads must not start at once


class InstallFailed(Exception):
    """The index answered, and what was asked for cannot be installed."""


def uv_program() -> Path:
    import uv

    with _FINDING:
        return Path(uv.find_uv_bin())


def run_uv(site: Site, args: Sequence[str | Path], *, cwd: Path | None = None) -> None:
    """Raises BenchError when the index cannot be reached, and otherwise InstallFailed."""
    result = site.box.run(
        ["sh", "-c", LAUNCHER, str(uv_program()), _index_in_pip_files(), *map(str, args)],
        cwd=cwd or site.scratch,
        env={"NO_COLOR": "1", "UV_NO_WRAP": "1", "UV_PYTHON_DOWNLOADS": "never"},
        timeout=INSTALL_SECONDS,
    )
    said = " ".join(result.stderr.split())[-1500:]
    if result.returncode == NO_UV:
        raise MissingProgram("This machine's uv does not run in the sandbox. Add uv to the image.")
    if result.timed_out:
        raise BenchError(f"installing Python packages took over {INSTALL_SECONDS} s")
    if result.returncode and OUR_FAULT.search(result.stderr):
        raise BenchError(f"Python packages could not be fetched: {without_logins(said)}")
    if result.returncode:
        raise InstallFailed(without_logins(said))


def install(site: Site, venv: Path, args: Sequence[str | Path], *, cwd: Path | None = None) -> None:
    run_uv(site, ["pip", "install", "--quiet", "--python", venv / "bin/python", *args], cwd=cwd)


def _index_in_pip_files() -> str:
    settings = configparser.RawConfigParser(strict=False)
    try:
        settings.read(Path(file).expanduser() for file in PIP_FILES)
    except (configparser.Error, UnicodeError):
        return ""
    return settings.get("global", "index-url", fallback="")
