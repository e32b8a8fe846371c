import pytest
import yaml

from pytest_retort.sandboxes.bubblewrap import Bubblewrap
from pytest_retort.values.cell import SandboxSettings
from tests.support.commands import retort
from tests.support.hermetic import no_agents, real_agents
from tests.support.project import Project


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def without(monkeypatch, *names):
    for name in names:
        monkeypatch.delenv(f"{name}_API_KEY")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("has_clis", "no_key", "agent"),
    [
        (True, (), "claude-code"),
        (True, ("ANTHROPIC",), "codex"),
        (False, (), "anthropic"),
        (False, ("ANTHROPIC",), "openai"),
    ],
)
def test_init_writes_a_matrix_that_the_doctor_passes(
    tmp_path, monkeypatch, has_clis, no_key, agent
):
    if has_clis:
        real_agents(monkeypatch, "claude", "codex")
    else:
        no_agents(monkeypatch, tmp_path)
    without(monkeypatch, *no_key)
    assert "--retort-matrix=retort.yaml" in retort("init").out

    matrix = yaml.safe_load((tmp_path / "retort.yaml").read_text())
    assert matrix["factors"]["agent"] == agent
    assert matrix["limits"]["total_cost_usd"] == 1
    can_seal = not Bubblewrap().problem(SandboxSettings())
    assert matrix.get("network") == ("packages" if can_seal else None)
    assert "paid by an API key" in retort("doctor", "retort.yaml").out


def test_init_overwrites_nothing_and_says_when_there_is_no_agent(tmp_path, monkeypatch):
    no_agents(monkeypatch, tmp_path)
    (tmp_path / "retort.yaml").write_text("mine")
    assert "exists" in retort("init", code=4).err
    assert (tmp_path / "retort.yaml").read_text() == "mine"

    without(monkeypatch, "ANTHROPIC", "OPENAI")
    assert "No agent was found" in retort("init", "other.yaml", code=4).err


@pytest.mark.slow
def test_the_doctor_names_each_problem_and_spends_nothing(tmp_path, monkeypatch):
    no_agents(monkeypatch, tmp_path)
    project = Project(tmp_path / "project")
    assert "ok       language shell: shell 1" in project.retort("doctor", "m.yaml").output

    task = project.path / "greet" / "task.yaml"
    task.write_text(task.read_text() + f"seed: {{repo: {tmp_path}/gone, commit: {'a' * 40}}}\n")
    project.matrix(factors={"agent": ["mine", "codex"], "model": "gpt-5.6-terra"})
    result = project.retort("doctor", "m.yaml")
    problems = [
        line.split(":")[0] for line in result.output.splitlines() if line.startswith("problem")
    ]

    assert problems == ["problem  agent codex", "problem  task greet"]
    assert result.code == 1 and project.started() == []
