import pytest

from pytest_retort.matrix.load import load_matrix
from pytest_retort.running.registry import load_registry
from tests.support.docker_engine import docker_engine, docker_host  # noqa: F401
from tests.support.project import Project
from tests.support.sshd import remote  # noqa: F401
from tests.support.userfiles import write


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        write(tmp_path, {"exp.yaml": text})
        return load_matrix(tmp_path / "exp.yaml", load_registry().known_names(), **options)

    return load


class ContainerProject(Project):
    def __init__(self, path, engine):
        super().__init__(path)
        self.engine = engine

    def use(self, tasks, agents, *, script=None, **keys):
        """The agent `mine` runs `script`."""
        if script:
            self.write("agent.sh", f"#!/bin/bash\n{script}\n").chmod(0o755)
        self.matrix(tasks=tasks, sandbox="auto", factors={"agent": agents}, **keys)

    def verdicts(self):
        return {(row["task"], row["agent"]): row["status"] for row in self.rows()}

    def containers(self):
        """The states of those that this project's runs have left."""
        found = self.engine.containers(all=True, filters={"label": "pytest-retort.run"})
        ours = tuple(folder.name for folder in self.path.glob(".retort/runs/*"))
        return [c["State"] for c in found if c["Labels"]["pytest-retort.run"].startswith(ours)]

    def folder(self, row):
        return self.path / ".retort" / "runs" / row["id"]


@pytest.fixture
def project(tmp_path, docker_engine):  # noqa: F811
    return ContainerProject(tmp_path / "project", docker_engine)
