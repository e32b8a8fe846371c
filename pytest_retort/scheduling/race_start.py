"""What must hold before a race, and what the header says of it."""

from __future__ import annotations

from pytest_retort.errors import BadInput, Place
from pytest_retort.matrix.value import Matrix
from pytest_retort.planning.race.goal import Goal
from pytest_retort.scheduling.preflight import Preflight


def refuse_unraceable(goal: Goal, matrix: Matrix, preflight: Preflight) -> None:
    if matrix.expect:
        raise BadInput(
            "`expect` judges each stack on all its replicates, and a race leaves most of them out.",
            cure="Remove `expect`, or run without --retort-race.",
            place=Place(matrix.path),
        )
    for cell, readiness in preflight.agents:
        if goal.name == "cost" and not readiness.knows_cost:
            raise BadInput(
                f"A race on cost cannot rank {cell.agent}: it reports no cost, "
                f"and the model {cell.model} has no known price.",
                cure="Add it under `prices`, give the profile a `price` (`free` if it is), "
                "or use --retort-race=time.",
                place=Place(matrix.path),
            )


def announcement(goal: Goal) -> str:
    return (
        f"race: a run is stopped at {goal.multiple:g} times the lowest {goal.name} per pass, and "
        "beaten stacks get no more replicates; counts and forecasts here are for the full grid"
    )
