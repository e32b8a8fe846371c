"""A stranger's task gets none of the user's variables but those that the matrix passes on."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from pytest_retort.errors import BadInput, Place
from pytest_retort.values.cell import Cell

_REFERENCE = re.compile(r"\$\{([^}:]+)(?::-(.*))?\}", re.DOTALL)
_MODEL_CREDENTIAL = re.compile(r"_(API_KEY|O?AUTH_TOKEN)$")


def filled(variables: Mapping[str, str], cell: Cell) -> dict[str, str]:
    """A key that a profile passes on is its agent's, and not the task's."""
    passed = [name for name in cell.profile.pass_env if not _MODEL_CREDENTIAL.search(name)]
    passed += cell.task.pass_env

    def value(text: str) -> str:
        if not (reference := _REFERENCE.fullmatch(text)):
            return text
        name, default = reference.groups()
        if name in passed and name in os.environ:
            return os.environ[name]
        if default is not None:
            return str(default)
        passing = f"Add `pass_env: [{name}]` under its `- source:` in the matrix"
        raise BadInput(
            f"The task {cell.task.name} needs your variable {name}.",
            cure=f"Export {name}." if name in passed else f"{passing}, or give --pass-env {name}.",
            place=Place(cell.task.folder),
        )

    return {name: value(text) for name, text in variables.items()}
