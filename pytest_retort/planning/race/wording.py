"""How a race explains its rulings."""

from __future__ import annotations

from pytest_retort.planning.race.goal import Goal
from pytest_retort.planning.race.standings import Contender, Out, Standings


def announcement(goal: Goal) -> str:
    return (
        f"race: a run is stopped at {goal.multiple:g} times the lowest {goal.name} per pass, and "
        "beaten stacks get no more replicates; counts and forecasts here are for the full grid"
    )


def cap_reason(standings: Standings, goal: Goal) -> str:
    leader = standings.leader.label if standings.leader else "the leader"
    return (
        f"it reached the race's cap of {goal.show(standings.cap)}, "
        f"{goal.multiple:g} times the {goal.name} per pass of {leader}"
    )


def ruling(standings: Standings, contender: Contender, goal: Goal) -> str:
    """Why this stack gets no more replicates."""
    why = standings.why_out(contender)
    if why is Out.CAPPED:
        return "a run of this stack was capped"
    if why is Out.UNMEASURED:
        return f"the {goal.name} of this stack is unknown"
    if why is Out.BEATEN and (leader := standings.leader):
        own = evidence(contender, goal) if contender.trials else "it has a price"
        return f"clearly beaten ({own}) by {leader.label} ({evidence(leader, goal)})"
    return f"clearly unreliable ({evidence(contender, goal)})"


def evidence(contender: Contender, goal: Goal) -> str:
    passes, capped = contender.count("passed"), contender.count("capped")
    verdicts = passes + contender.count("failed")
    facts = [f"{passes} of {verdicts} passed"] if verdicts else []
    facts += [f"{capped} capped"] if capped else []
    if contender.trials and not contender.amounts:
        facts.append(f"{goal.name} unknown")
    elif passes or capped:
        facts.append(f"{'at least ' if capped else ''}{goal.show(contender.per_pass)} a pass")
    return ", ".join(facts) or "no result"
