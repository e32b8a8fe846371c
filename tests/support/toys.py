"""The toy projects in tests/languages/toys, one file each."""

import yaml

from pytest_retort.running.registry import load_registry
from pytest_retort.testing.languages import Toy, toy_run
from tests.support.programs import PROJECT, need

TOYS = PROJECT / "tests" / "languages" / "toys"


def load_toy(name):
    """The toy and its language, once the programs that it needs are found."""
    facts = yaml.safe_load((TOYS / f"{name}.yaml").read_text())
    need(*facts.pop("needs"))
    return load_registry().languages[facts.pop("language")], Toy(**facts)


def running(name):
    return toy_run(*load_toy(name))
