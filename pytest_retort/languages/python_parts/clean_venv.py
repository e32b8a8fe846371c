"""A view of the agent's venv for the task's own tests: its packages, and none of its code at
start-up. pytest and its plugins are untouched copies, and no `.pth` file is run."""

from __future__ import annotations

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pytest_retort.languages.common.sources import text_of
from pytest_retort.languages.protocol import Site
from pytest_retort.languages.python_parts.packages import Package, installed
from pytest_retort.languages.python_parts.project import MANIFESTS
from pytest_retort.languages.python_parts.venv import (
    InstallFailed,
    install,
    site_packages,
    template_of,
    venv_of,
)


@dataclass(frozen=True)
class CleanVenv:
    venv: Path
    plugins: tuple[str, ...]  # the only ones that pytest may load


def make_clean_venv(site: Site, original: Path) -> CleanVenv:
    template, agents, venv = template_of(site), venv_of(site), site.scratch / "guard"
    shutil.copytree(template / "bin", venv / "bin", symlinks=True)
    shutil.copy(template / "pyvenv.cfg", venv)
    packages = venv / site_packages(template).relative_to(template)
    packages.mkdir(parents=True)
    plugins = _copy_pytest_and_plugins(site, venv, original)
    folders = [site_packages(template), site_packages(agents), *_added_folders(agents)]
    (packages / "retort.pth").write_text("".join(f"{each}\n" for each in folders), encoding="utf-8")
    return CleanVenv(venv, plugins)


def _copy_pytest_and_plugins(site: Site, venv: Path, original: Path) -> tuple[str, ...]:
    untouched = installed(template_of(site))
    declared = "".join(text_of(original / name) for name in MANIFESTS)
    plugins: list[str] = []
    for package in installed(venv_of(site)).values():
        offered = package.pytest_plugins
        if package.name in ("pytest", "pluggy"):
            if package.version != untouched[package.name].version:
                _fetch_again(site, venv, package)
        elif package.url:
            # The project's own plugin, if the task's project already was one.
            plugins += [name for name, module in offered.items() if module in declared]
        elif offered:
            _fetch_again(site, venv, package)
    fetched = [name for package in installed(venv).values() for name in package.pytest_plugins]
    return (*plugins, *fetched)


def _fetch_again(site: Site, venv: Path, package: Package) -> None:
    # What no index has was made in the cell. The cell's download cache could be altered too.
    with suppress(InstallFailed):
        install(site, venv, ["--no-deps", "--no-cache", package.pin])


def _added_folders(venv: Path) -> list[Path]:
    """Those that `.pth` files name, as an editable install does."""
    packages = site_packages(venv)
    return [
        packages / line.strip()
        for file in sorted(packages.glob("*.pth"))
        for line in text_of(file).splitlines()
        if line.strip() and not line.startswith(("#", "import ", "import\t"))
    ]
