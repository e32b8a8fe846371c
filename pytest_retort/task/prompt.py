"""Fills in the `{{name}}` marks of a task's prompt."""

from __future__ import annotations

import re
from collections.abc import Mapping

from pytest_retort.task.bundled import bundled_root
from pytest_retort.userfiles.document import read_document
from pytest_retort.userfiles.names import nearest, quote, unknown
from pytest_retort.userfiles.node import Node

_MARK = re.compile(r"\{\{ *([\w-]+) *\}\}")


def fill_prompt(prompt: Node, variables: Mapping[str, Node]) -> str:
    contracts = read_document(bundled_root() / "launch-contract.yaml").entries()
    values = {name: node.raw().strip() for name, node in {**contracts, **variables}.items()}
    marks = _MARK.findall(prompt.text())
    for name in marks:
        # Other marks stay, since a task may be about templates. A near miss is a typo.
        if name not in values and nearest(name, values, likeness=0.85):
            raise unknown("prompt variable", name, values, place=prompt.place)
    for name, node in variables.items():
        if name not in marks:
            raise node.error(
                f"The prompt does not use the variable {quote(name)}.",
                f"Write {{{{{name}}}}} in the prompt, or remove it.",
            )
    return _MARK.sub(lambda mark: values.get(mark[1], mark[0]), prompt.text()).strip() + "\n"
