"""The levels of the factor `prompt`: ours, and the files in prompts/ beside the matrix."""

from __future__ import annotations

from pathlib import Path

from pytest_retort.errors import BadInput, Place
from pytest_retort.userfiles.names import find, tidy
from pytest_retort.userfiles.text import read_text

_BUILT_IN = Path(__file__).with_name("prompts")


class Prompts:
    def __init__(self, folder: Path) -> None:
        self.own = _files(folder / "prompts")
        built_in = {"none": None} | _files(_BUILT_IN)
        self._files = {name: built_in[name] for name in built_in if not find(name, self.own)}
        self._files |= self.own
        self._texts: dict[str, str] = {}

    @property
    def names(self) -> list[str]:
        return list(self._files)

    def text(self, level: str) -> str:
        """What the level adds to the task's prompt."""
        file = self._files.get(level)
        if file is None:
            return ""
        if level not in self._texts:
            self._texts[level] = read_text(file).strip()
        if not self._texts[level] and level.lower() != "none":
            raise BadInput(
                "This prompt is empty, so it would repeat the level `none`.",
                cure="Write what it is to add.",
                place=Place(file, 1),
            )
        return self._texts[level]


def _files(folder: Path) -> dict[str, Path]:
    return {tidy(file.stem): file for file in sorted(folder.glob("*.[mM][dD]"))}
