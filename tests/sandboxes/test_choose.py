import os

import pytest

from pytest_retort.errors import BenchError
from pytest_retort.matrix.load import load_matrix
from pytest_retort.running.registry import load_registry
from pytest_retort.sandboxes.choose import choose_sandbox
from pytest_retort.values.cell import SandboxSettings
from tests.support.boxes import SANDBOXES, box_spec, write
from tests.support.manual import examples
from tests.support.project import TASK, Project

THIRD_PARTY = """
from pytest_retort import BenchError, Sandbox, SandboxSettings

class Cloud(Sandbox):
    name = "cloud"

    def problem(self, settings: SandboxSettings):
        return None if settings.memory_mb == 512 else "It got no settings."

    def open(self, spec):
        raise BenchError(f"asked for {spec.settings.image} with {spec.settings.cpus:g} cpus")

def pytest_retort_sandboxes():
    return [Cloud()]
"""


def choose(**settings):
    return choose_sandbox(SandboxSettings(**settings), SANDBOXES).name


def test_auto_takes_bubblewrap_where_it_works(bubblewrap):
    assert choose() == "bubblewrap"


def test_a_broken_bubblewrap_makes_auto_local_but_is_an_error_by_name(
    bubblewrap, root, tmp_path, monkeypatch
):
    write(tmp_path / "bwrap", "#!/bin/sh\necho no namespaces >&2; exit 1", 0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert choose() == "local"
    with pytest.raises(BenchError, match=r"bubblewrap cannot be used.*no namespaces"):
        choose(name="bubblewrap")
    with pytest.raises(BenchError, match="did not start: no namespaces"):
        bubblewrap.open(box_spec(root))


def test_docker_without_an_engine_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    with pytest.raises(BenchError, match="docker cannot be used"):
        choose(name="docker")


def test_an_unknown_name_lists_the_known():
    with pytest.raises(BenchError, match="auto, bubblewrap, docker, local"):
        choose(name="jail")


@pytest.mark.parametrize("name", ["auto", "local"])
def test_a_limit_that_would_be_ignored_is_refused(name):
    with pytest.raises(BenchError, match="would ignore memory_mb"):
        choose(name=name, memory_mb=500)


def test_the_example_in_the_docs_is_a_valid_setting(tmp_path):
    [example] = examples("docs/sandboxes.md#Choosing a sandbox", "yaml")
    text = f"tasks: [rest-api-crud]\nfactors: {{agent: reference}}\nreplicates: 1\n{example}"
    matrix = load_matrix(write(tmp_path / "m.yaml", text), load_registry().known_names())
    assert {cell.sandbox for cell in matrix.cells} == {
        SandboxSettings(
            name="docker", base_image="rust:1-trixie", memory_mb=4096, cpus=2, processes=1024
        )
    }


def test_a_third_partys_sandbox_learns_its_settings_and_the_tasks_image(tmp_path):
    project = Project(tmp_path)
    project.add_to_conftest(THIRD_PARTY)
    project.write("greet/task.yaml", f"{TASK}image: the-tasks\n")
    project.matrix(sandbox={"name": "cloud", "image": "the-matrixs", "memory_mb": 512, "cpus": 2})
    assert "asked for the-tasks with 2 cpus" in project.run().output
