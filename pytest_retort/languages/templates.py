"""Toolchain state that is built once in the shared cache, and copied for each cell."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from pathlib import Path

from pytest_retort.errors import BenchError
from pytest_retort.languages.protocol import Site


def built_once(template: Path, build: Callable[[Path], None]) -> Path:
    """`build` fills a new folder, which becomes `template` only when it is whole."""
    if template.is_dir():
        return template
    from filelock import FileLock

    with FileLock(f"{template}.lock"):
        if not template.is_dir():
            draft = Path(f"{template}.draft")
            shutil.rmtree(draft, ignore_errors=True)
            build(draft)
            draft.rename(template)
    return template


def copy_template(site: Site, template: Path, target: Path) -> None:
    """A true copy: through a link of either kind, a cell could change what the next one gets."""
    result = site.box.run(["cp", "-RPp", str(template), str(target)])
    if result.returncode:
        raise BenchError(f"{template} could not be copied: {result.stderr.strip()[-500:]}")
