"""Writing a new task's folder."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from pytest_retort.errors import BadInput
from pytest_retort.trees import remove

STARTER = Path(__file__).with_name("starter.yaml")


def write_starter(folder: Path) -> list[str]:
    """A small task that verifies as it is. Returns its files."""
    files: dict[str, str] = yaml.safe_load(STARTER.read_text(encoding="utf-8"))
    files["task.yaml"] = _dump({"name": folder.absolute().name}) + files["task.yaml"]
    with new_folder(folder):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
    return list(files)


@contextmanager
def new_folder(folder: Path) -> Iterator[None]:
    """Never over a user's files, and removed again if the block fails."""
    try:
        if folder.is_dir() and not any(folder.iterdir()) and folder.resolve() != Path.cwd():
            folder.rmdir()
        folder.mkdir(parents=True)
    except FileExistsError:
        raise BadInput(f"{folder} exists already.", cure="Choose another name.") from None
    except OSError as error:
        raise BadInput(f"Cannot create {folder}: {error.strerror}.") from error
    try:
        yield
    except BaseException:
        remove(folder)
        raise


def write_yaml(file: Path, data: Mapping[str, Any]) -> None:
    file.write_text(_dump(data), encoding="utf-8")


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def _dump(data: Mapping[str, Any]) -> str:
    return yaml.dump(dict(data), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
