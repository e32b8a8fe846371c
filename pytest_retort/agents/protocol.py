"""What an agent offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pytest_retort.agents.gateway.access import Direct, ModelAccess
from pytest_retort.sandboxes.protocol import Box, Mount
from pytest_retort.values.attempt import Attempt, Stop, Usage
from pytest_retort.values.cell import Cell
from pytest_retort.workspace.layout import Workspace


@dataclass(frozen=True, kw_only=True)
class Readiness:
    """What can be known of an agent on this machine without spending anything."""

    missing: str | None = None  # the program is not installed: what, and the cure
    login_problem: str | None = None  # no key and no login was found: the cure
    version: str | None = None
    payer: str | None = None  # "key" or "login"
    warnings: tuple[str, ...] = ()  # said once, in the header
    unenforced: tuple[str, ...] = ()  # names of the cell's limits that it cannot be held to
    calls_model: bool = True
    knows_cost: bool = True  # it reports a cost, or its model has a price
    reports_live: bool = True  # spend is known while it runs, not only at its end
    mounts: tuple[Mount, ...] = ()  # what its box must see: the program, the login


@dataclass(frozen=True, kw_only=True)
class Job:
    """One launch, as an agent gets it."""

    cell: Cell
    workspace: Workspace
    box: Box
    folder: Path  # the run folder, outside the box: the raw log streams into `agent.log`
    # Called several times a second with the usage so far. A Stop must be obeyed.
    progress: Callable[[Usage], Stop | None] = field(default=lambda usage: None)
    # When the model last sent anything, by the pause clock. Only the gateway knows.
    heard_at: Callable[[], float] = field(default=lambda: 0.0)


class Agent(ABC):
    name: str  # the `kind` of a profile, and a built-in level of `agent`
    options: frozenset[str] = frozenset()  # its own keys in a profile
    factors: frozenset[str] = frozenset()  # further factors that it reads; "*" is any
    takes_model: bool = True  # if not, `model` and `effort` are left off its cells

    def claims(self, model: str) -> bool:
        """Whether this model picks this agent when the matrix names none."""
        return False

    def resolve(self, cell: Cell) -> Cell:
        """Spell out the model, and raise SettingRefused for what would not take effect.

        It depends on the cell alone, never on this machine, and starts nothing.
        """
        return cell

    def inspect(self, cell: Cell) -> Readiness:
        return Readiness()

    def secrets(self, cell: Cell) -> Mapping[str, str]:
        """By name, the values that may appear in no log, row or report."""
        return {}

    def model_access(self, cell: Cell) -> ModelAccess:
        """How it reaches its model from a box with no route."""
        return Direct.to(cell.profile)

    @abstractmethod
    def run(self, job: Job) -> Attempt: ...
