"""From the `sandbox` setting to a sandbox that works here."""

from __future__ import annotations

from collections.abc import Mapping

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.protocol import Sandbox
from pytest_retort.values.cell import SandboxSettings


def choose_sandbox(settings: SandboxSettings, sandboxes: Mapping[str, Sandbox]) -> Sandbox:
    """`auto` is bubblewrap where that works, else local. A named sandbox never falls back."""
    name = settings.name
    if name == "auto":
        works = "bubblewrap" in sandboxes and sandboxes["bubblewrap"].problem(settings) is None
        name = "bubblewrap" if works else "local"
    if name not in sandboxes:
        known = ", ".join(["auto", *sorted(sandboxes)])
        raise BenchError(f"There is no sandbox {name!r}. Choose from: {known}.")
    if problem := sandboxes[name].problem(settings):
        raise BenchError(f"The sandbox {name} cannot be used. {problem}")
    return sandboxes[name]
