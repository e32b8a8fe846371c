"""A Python project with its source emptied, to find the tests that pass without it."""

from __future__ import annotations

import csv
import json
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from pytest_retort.languages.authored import authored_files
from pytest_retort.languages.common.sources import text_of
from pytest_retort.languages.protocol import Site
from pytest_retort.languages.python_parts.packages import installed
from pytest_retort.languages.python_parts.pytest_run import INSIDE
from pytest_retort.languages.python_parts.venv import site_packages, venv_of


@contextmanager
def emptied(site: Site, project: Path, sources: Collection[PurePosixPath]) -> Iterator[Path]:
    """A copy, since a server may be running on the project itself.

    A program that a test starts would still import an installed project whole. So meanwhile each
    new Python of the venv loads the real source, and its installed copies, as empty.
    """
    copy = site.scratch / "emptied"
    copy.mkdir()
    for file in authored_files(project):
        (copy / file).parent.mkdir(parents=True, exist_ok=True)
        if file in sources:
            (copy / file).touch()
        else:
            shutil.copy(project / file, copy / file)
    real = [*(project / file for file in sources), *_installed_copies(site)]
    (site.scratch / "emptier").mkdir()
    hook = Path(shutil.copy(INSIDE / "retort_emptier.py", site.scratch / "emptier"))
    hook.with_suffix(".json").write_text(json.dumps([str(file.resolve()) for file in real]))
    starter = site_packages(venv_of(site)) / "retort_emptier.pth"
    starter.unlink(missing_ok=True)
    starter.write_text(f"{hook.parent}\nimport retort_emptier\n", encoding="utf-8")
    try:
        yield copy
    finally:
        starter.unlink(missing_ok=True)


def _installed_copies(site: Site) -> Iterator[Path]:
    """What `pip install .` made. An editable install's own finder is no copy."""
    for package in installed(venv_of(site)).values():
        if package.place_in(site.path):
            rows = filter(None, csv.reader(text_of(package.folder / "RECORD").splitlines()))
            for name, *_ in rows:
                if name.endswith(".py") and not name.startswith(("_editable", "__editable")):
                    yield package.folder.parent / name
