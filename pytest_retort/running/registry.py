"""The agents, languages, sandboxes, tools and measures that plugins offer, ours included."""

from __future__ import annotations

import importlib
import pkgutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from pytest_retort import hookspecs
from pytest_retort.agents.logs.redact import Redactor
from pytest_retort.agents.protocol import Agent
from pytest_retort.errors import BenchError
from pytest_retort.languages.protocol import Language
from pytest_retort.matrix.known import KnownNames
from pytest_retort.sandboxes.choose import choose_sandbox
from pytest_retort.sandboxes.protocol import Sandbox
from pytest_retort.scoring.checks_scorer import ChecksScorer
from pytest_retort.scoring.judge.connection import judge_connection
from pytest_retort.scoring.measures.protocol import Measure
from pytest_retort.scoring.protocol import Scorer
from pytest_retort.scoring.verifier.scorer import VerifierScorer
from pytest_retort.values.cell import Cell, sandbox_of
from pytest_retort.workspace.provision import passed_variables
from pytest_retort.workspace.tools.own import OwnTool
from pytest_retort.workspace.tools.protocol import Tool

# A module in one of these packages that implements the hook is a built-in plugin.
BUILT_IN = {
    "pytest_retort.agents": "pytest_retort_agents",
    "pytest_retort.languages": "pytest_retort_languages",
    "pytest_retort.sandboxes": "pytest_retort_sandboxes",
    "pytest_retort.workspace.tools": "pytest_retort_tools",
    "pytest_retort.scoring.measures": "pytest_retort_measures",
}
ROOT_FILES = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")


@dataclass(frozen=True, kw_only=True)
class Registry:
    agents: Mapping[str, Agent]
    languages: Mapping[str, Language]
    sandboxes: Mapping[str, Sandbox]
    tools: Mapping[str, Tool]
    measures: tuple[Measure, ...]
    scorer: Scorer

    def known_names(self) -> KnownNames:
        return KnownNames(
            languages=frozenset(self.languages),
            sandboxes=frozenset(self.sandboxes),
            tools=frozenset(self.tools),
            agents=self.agents,
        )

    def agent_for(self, cell: Cell) -> Agent:
        return self.agents[cell.profile.kind]

    def language_for(self, cell: Cell) -> Language | None:
        if cell.language and cell.language not in self.languages:
            raise BenchError(f"no installed plugin knows the language {cell.language!r}")
        return self.languages[cell.language] if cell.language else None

    def sandbox_for(self, cell: Cell) -> Sandbox:
        return choose_sandbox(sandbox_of(cell.task, cell.sandbox), self.sandboxes)

    def scorer_for(self, cell: Cell) -> Scorer:
        return VerifierScorer() if cell.task.container else self.scorer

    def redactor_for(self, cell: Cell) -> Redactor:
        """Masks the secrets of the cell's task, agent and judge."""
        redactor = Redactor(passed_variables(cell.task))
        redactor.add(self.agent_for(cell).secrets(cell))
        if judge := judge_connection(cell):
            redactor.add(judge.secrets())
        return redactor

    def tool_for(self, cell: Cell) -> Tool:
        return OwnTool(cell.own_tooling) if cell.own_tooling else self.tools[cell.tooling]


def load_registry(plugins: pluggy.PluginManager | None = None, folder: Path = Path()) -> Registry:
    """Without pytest's manager, the installed plugins and the conftest files of `folder` count."""
    plugins = plugins or _plugins_without_pytest(folder)
    for package_name in BUILT_IN:
        package = importlib.import_module(package_name)
        for found in pkgutil.iter_modules(package.__path__, f"{package_name}."):
            _register_hooks(plugins, found.name, vars(importlib.import_module(found.name)))
    hooks = plugins.hook
    measures = tuple(each for answer in hooks.pytest_retort_measures() for each in answer)
    return Registry(
        agents=_by_name(hooks.pytest_retort_agents()),
        languages=_by_name(hooks.pytest_retort_languages()),
        sandboxes=_by_name(hooks.pytest_retort_sandboxes()),
        tools=_by_name(hooks.pytest_retort_tools()),
        measures=measures,
        scorer=ChecksScorer(measures),
    )


def _by_name(answers: Iterable[Iterable[Any]]) -> dict[str, Any]:
    """A third party's entry replaces a built-in one of the same name."""
    offered = [each for answer in answers for each in answer]
    offered.sort(key=lambda each: not type(each).__module__.startswith("pytest_retort."))
    return dict(sorted({each.name: each for each in offered}.items()))


def _register_hooks(plugins: pluggy.PluginManager, name: str, names: Mapping[str, Any]) -> None:
    """Our hooks alone: pytest would take any other name that starts with pytest_ for one."""
    hooks = {hook: names[hook] for hook in BUILT_IN.values() if hook in names}
    if hooks and not plugins.has_plugin(name):
        plugin = ModuleType(name)
        vars(plugin).update(hooks)
        plugins.register(plugin, name)


def _plugins_without_pytest(folder: Path) -> pluggy.PluginManager:
    import pytest

    plugins = pytest.PytestPluginManager()
    plugins.add_hookspecs(hookspecs)
    for entry in entry_points(group="pytest11"):
        # Loading every pytest plugin would be slow, and most know nothing of us.
        needs = (entry.dist.requires if entry.dist else None) or ()
        if any(need.lower().replace("_", "-").startswith("pytest-retort") for need in needs):
            _register_hooks(plugins, entry.name, vars(entry.load()))
    for conftest in _conftests(folder.absolute()):
        text = conftest.read_text(encoding="utf-8", errors="replace")
        if any(hook in text for hook in BUILT_IN.values()):
            _register_hooks(plugins, str(conftest), vars(_imported(conftest)))
    return plugins


def _conftests(folder: Path) -> Iterator[Path]:
    """Up to the project's root, where pytest stops too; in no project, the folder's own."""
    above = [folder, *folder.parents]
    roots = (each for each in above if any((each / name).is_file() for name in ROOT_FILES))
    for each in above[: above.index(next(roots, folder)) + 1]:
        if (each / "conftest.py").is_file():
            yield each / "conftest.py"


def _imported(file: Path) -> ModuleType:
    name = f"retort_conftest_{len(file.parts)}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(file)
    sys.path.insert(0, str(file.parent))
    SourceFileLoader(name, str(file)).exec_module(module)
    return module
