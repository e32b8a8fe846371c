"""Downloads and toolchain state: made once in the shared cache, and copied for each cell."""

from __future__ import annotations

import shlex
import shutil
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path

from pytest_retort.digests import digest
from pytest_retort.errors import BenchError
from pytest_retort.languages.common.job import output_tail
from pytest_retort.languages.protocol import Site
from pytest_retort.trees import files_below, remove

WARM_SECONDS = 900
DOWNLOADS = "downloads"


def downloads(folder: Path) -> Path:
    """Where a package manager keeps what it fetched, below `Site.cache` or `Site.private`."""
    return folder / DOWNLOADS


def warm(
    site: Site,
    name: str,
    *commands: Sequence[str],
    files: Mapping[str, str] | None = None,
    env: Mapping[str, str] | None = None,
) -> None:
    """Run `commands` in the cache's folder `name`, unless some cell already has."""
    from filelock import FileLock

    folder, files = site.cache / name, files or {}
    recipe = digest(commands, dict(files))
    done = folder / ".warmed"
    with FileLock(site.cache / "warm.lock"):
        if done.exists() and done.read_text() == recipe:
            return
        folder.mkdir(exist_ok=True)
        for relative, text in files.items():
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            (folder / relative).write_text(text, encoding="utf-8")
        for command in commands:
            result = site.box.run(command, cwd=folder, env=env, timeout=WARM_SECONDS)
            if result.returncode or result.timed_out:
                raise BenchError(
                    f"could not fill the download cache with `{shlex.join(command)}`. "
                    f"Can its registry be reached?\n{output_tail(result)}"
                )
        done.write_text(recipe)


def lay_downloads(site: Site, never_rewritten: str) -> None:
    """Give the cell its own cache: links to the files that match the glob, copies of the rest."""

    def link_or_copy(source: str, target: str) -> None:
        if fnmatch(source, never_rewritten):
            Path(target).symlink_to(source)
        else:
            shutil.copy2(source, target)

    shutil.copytree(downloads(site.cache), downloads(site.private), copy_function=link_or_copy)


def downloaded_bytes(site: Site) -> int:
    """How much the cell fetched that the shared cache lacked."""
    own, shared = downloads(site.private), downloads(site.cache)
    return sum(
        file.stat().st_size
        for file in files_below(own)
        if file.is_file()
        and not file.is_symlink()
        and not (shared / file.relative_to(own)).exists()
    )


def built_once(template: Path, build: Callable[[Path], None]) -> Path:
    """`build` fills a new folder, which becomes `template` only when it is whole."""
    if template.is_dir():
        return template
    from filelock import FileLock

    with FileLock(f"{template}.lock"):
        if not template.is_dir():
            draft = Path(f"{template}.draft")
            remove(draft)
            build(draft)
            draft.rename(template)
    return template


def copy_template(site: Site, template: Path, target: Path) -> None:
    """A true copy: through a link of either kind, a cell could change what the next one gets."""
    result = site.box.run(["cp", "-RPp", str(template), str(target)])
    if result.returncode:
        raise BenchError(f"{template} could not be copied: {result.stderr.strip()[-500:]}")
