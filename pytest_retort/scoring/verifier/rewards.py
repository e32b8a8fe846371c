"""The reward that a verifier wrote. One that is missing or is no number is an error, never 0."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pytest_retort.agents.logs.events import text
from pytest_retort.errors import BenchError
from pytest_retort.scoring.verifier.ctrf import LONGEST_EVIDENCE
from pytest_retort.userfiles.names import quote
from pytest_retort.values.score import RequirementResult, Score
from pytest_retort.values.verdict import FULL_REWARD

MAIN = "reward"
JSON_FILE, TEXT_FILE = "reward.json", "reward.txt"
MOST_REWARDS = 1000


def read_rewards(files: Mapping[str, str]) -> dict[str, float]:
    """By name. `files` has the text of each file in the verifier's folder."""
    name = next((name for name in (JSON_FILE, TEXT_FILE) if name in files), None)
    if name is None:
        raise BenchError("the verifier wrote no reward")
    try:
        found = json.loads(files[name]) if name == JSON_FILE else float(files[name])
        return checked_rewards(found if isinstance(found, dict) else {MAIN: found})
    except (ValueError, RecursionError, BenchError):
        said = quote(files[name].strip())
        raise BenchError(f"the verifier's {name} holds no number: {said}") from None


def checked_rewards(named: Any) -> dict[str, float]:
    with suppress(TypeError, AttributeError, OverflowError):
        if 0 < len(named) <= MOST_REWARDS and all(map(math.isfinite, named.values())):
            return {text(name): float(value) for name, value in named.items()}
    raise BenchError("these rewards are no numbers")


def overall(rewards: Mapping[str, float]) -> float:
    """The one named `reward`; else their mean, which is full only if each is."""
    if MAIN in rewards:
        return rewards[MAIN]
    mean = sum(min(value, FULL_REWARD) / len(rewards) for value in rewards.values())
    is_short = min(rewards.values()) < FULL_REWARD
    return min(mean, math.nextafter(FULL_REWARD, 0)) if is_short else float(FULL_REWARD)


def rewarded(
    rewards: Mapping[str, float], tests: Sequence[RequirementResult], output: str
) -> Score:
    """The rewards that decide are requirements too, unless the tests tell the same."""
    reward, deciding = overall(rewards), {MAIN: rewards[MAIN]} if MAIN in rewards else rewards
    is_explained = reward >= FULL_REWARD or any(not test.met for test in tests)
    parts = [] if tests and is_explained and len(deciding) == 1 else deciding.items()
    requirements = (*tests, *(_requirement(name, value, output) for name, value in parts))
    return Score(reward=reward, rewards=rewards, requirements=requirements, tests_required=False)


def _requirement(name: str, value: float, output: str) -> RequirementResult:
    met = value >= FULL_REWARD
    return RequirementResult(
        id="verifier" if name == MAIN else name,
        text=f"The verifier gives full reward{'' if name == MAIN else f' for {name}'}.",
        met=met,
        decided_by="verifier",
        evidence="" if met else f"It gave {value:g}.\n{output[-LONGEST_EVIDENCE:]}".strip(),
    )
