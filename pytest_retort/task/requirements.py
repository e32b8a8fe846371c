"""Reads REQUIREMENTS.json, and ties each requirement to the checks that decide it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pytest_retort.errors import BadInput, Place
from pytest_retort.task.markers import Check
from pytest_retort.task.schema import RequirementKeys
from pytest_retort.userfiles.document import read_document
from pytest_retort.userfiles.names import quote, unknown
from pytest_retort.values.task import Requirement

REQUIREMENTS_FILE = "REQUIREMENTS.json"
_BULLET = re.compile(r"^[ \t]*(?:[-*+]|\d+[.)])[ \t]+(\S.*)$", re.MULTILINE)


def read_requirements(path: Path) -> tuple[tuple[Requirement, ...], dict[str, Place]]:
    """The requirements, and by id where each stands."""
    document = read_document(path)
    # Other keys describe the list, as adrianco/retort's `task`, `source` and `note` do.
    listed = document.folded().get("requirements") if document.is_mapping else document
    if listed is None or not listed.items():
        raise (listed or document).error(
            "This file lists no requirements.",
            'Write {"requirements": [{"id": "R1", "requirement": "..."}]}, or remove the file.',
        )
    requirements, places = [], dict[str, Place]()
    for keys in map(RequirementKeys.model_validate, listed.items()):
        if keys.id in places:
            raise keys.node.error(
                f"Duplicate requirement {quote(keys.id)}: "
                f"it is also on line {places[keys.id].line}.",
                "Give each its own id.",
            )
        optional = keys.given("how_to_verify", "hidden_tests")
        requirements.append(Requirement(id=keys.id, text=keys.requirement, **optional))
        places[keys.id] = keys.node.place
    return tuple(requirements), places


def with_checks(
    requirements: Sequence[Requirement], checks: Sequence[Check]
) -> tuple[Requirement, ...]:
    deciding: dict[str, list[str]] = {requirement.id: [] for requirement in requirements}
    for check in checks:
        if not check.requirements:
            raise BadInput(
                f"The check {check.id} has no requirement marker, so it would decide nothing.",
                cure=f'Mark it, as in @pytest.mark.requirement("{requirements[0].id}").',
                place=check.place,
            )
        for name, place in check.requirements.items():
            if name not in deciding:
                cure = f"Or add it to {REQUIREMENTS_FILE}."
                raise unknown("requirement", name, deciding, place=place, cure=cure)
            deciding[name].append(check.id)
    return tuple(replace(item, checks=tuple(deciding[item.id])) for item in requirements)


def requirements_in_prompt(prompt: str) -> tuple[Requirement, ...]:
    """A checklist for the judge, for a task that has none: the prompt's list items."""
    texts = _BULLET.findall(re.sub(r"(?ms)^```.*?^```", "", prompt))
    texts = texts or ["The work does all that the task asks for."]
    return tuple(
        Requirement(id=f"R{number}", text=text.strip()) for number, text in enumerate(texts, 1)
    )
