"""Which files in a workspace somebody wrote, as against installed or built."""

from __future__ import annotations

import os
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from pytest_retort import trees

# Nobody writes these by hand, wherever they lie.
ALWAYS_GENERATED = (
    ".git",
    ".cpcache",
    ".gradle",
    ".hypothesis",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nyc_output",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".vite",
    "*.dist-info",
    "*.dSYM",
    "*.egg-info",
    "CMakeFiles",
    "__pycache__",
    "node_modules",
    "site-packages",
)
# A folder that holds one of these was made by a tool, whatever its name.
MARKERS_INSIDE = ("pyvenv.cfg", "CACHEDIR.TAG", "CMakeCache.txt", "conda-meta")
SITE_PACKAGES = ("lib/python*/site-packages", "Lib/site-packages")
# These names are also given to authored folders, so they count only beside the tool's own file.
GENERATED_BESIDE = {
    ".build": ("Package.swift",),
    "TestResults": ("*.csproj", "*.sln", "*.slnx"),
    "_build": ("mix.exs", "rebar.config"),
    "bin": ("*.csproj",),
    "build": ("build.gradle", "build.gradle.kts"),
    "cover": ("mix.exs",),
    "coverage": ("package.json",),
    "deps": ("mix.exs",),
    "dist": ("package.json", "pyproject.toml", "setup.py"),
    "htmlcov": (".coverage",),
    "obj": ("*.csproj", "GNUmakefile"),
    "target": ("Cargo.toml", "pom.xml", "project.clj", "deps.edn"),
    "vendor": ("go.mod",),
}
# These count only where the project itself says that they are output.
GENERATED_IF_DECLARED = ("build", "out", "lib", "bin")
GENERATED_FILES = ("*.pyc", "*.o", "*.gcda", "*.gcno", "*.class", "*.beam", ".coverage")


def authored_files(root: Path, given: Path | None = None) -> list[PurePosixPath]:
    """Regular files below `root`, relative and sorted. All that `given` holds too is authored."""
    return sorted(
        path
        for path, entry in authored_entries(root, given)
        if entry.is_file(follow_symlinks=False)
    )


def authored_entries(
    root: Path, given: Path | None = None
) -> Iterator[tuple[PurePosixPath, os.DirEntry[str]]]:
    """As `authored_files`, with links and special files. It never follows a link."""
    for path, entry, is_authored in walk(root, given):
        if is_authored and not entry.is_dir(follow_symlinks=False):
            yield path, entry


def walk(
    root: Path, given: Path | None = None
) -> Iterator[tuple[PurePosixPath, os.DirEntry[str], bool]]:
    """Each entry, and whether it is authored. A folder that is not is never entered."""
    for folder, entries in trees.walk(root):
        names = [entry.name for entry in entries]
        for entry in list(entries):
            path = folder / entry.name
            is_folder = trees.is_folder(entry)
            generated = (
                _is_generated_folder(Path(entry.path), names)
                if is_folder
                else _matches(entry.name, GENERATED_FILES)
            )
            is_authored = not generated or bool(given and os.path.lexists(given / path))
            if is_folder and not is_authored:
                entries.remove(entry)
            yield path, entry, is_authored


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def _is_generated_folder(folder: Path, beside: list[str]) -> bool:
    name = folder.name
    if _matches(name, ALWAYS_GENERATED):
        return True
    if any(os.path.lexists(folder / marker) for marker in MARKERS_INSIDE):
        # A build made in the source folder leaves its marker among authored files.
        return not os.path.lexists(folder / "CMakeLists.txt")
    if _is_copied_venv(folder):
        return True
    if name in GENERATED_BESIDE and any(_matches(n, GENERATED_BESIDE[name]) for n in beside):
        return True
    return name in GENERATED_IF_DECLARED and _is_declared_output(folder)


def _is_copied_venv(folder: Path) -> bool:
    """One that lost its pyvenv.cfg on the way, as to a .gitignore."""
    has_libraries = any(os.path.lexists(folder / name) for name in ("lib", "Lib"))
    return has_libraries and any(any(folder.glob(pattern)) for pattern in SITE_PACKAGES)


def _is_declared_output(folder: Path) -> bool:
    name = folder.name
    compiler_settings = "".join(_small_text(folder.parent / "tsconfig.json").split())
    if any(f'"outDir":"{prefix}{name}"' in compiler_settings for prefix in ("", "./")):
        return True
    # Stock ignore files list `lib` and `bin`, which people then write source in.
    ignored = {line.strip("/ ") for line in _small_text(folder.parent / ".gitignore").splitlines()}
    return name in ("build", "out") and name in ignored


def _small_text(path: Path) -> str:
    if path.is_symlink() or not path.is_file():
        return ""
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(65536)
