"""Reading Harbor's tasks and registries. No engine is needed."""

import json

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from pytest_retort.errors import BadInput
from pytest_retort.launch.fingerprint import Fingerprints
from pytest_retort.running.registry import load_registry
from pytest_retort.scheduling.network_lines import network_lines
from pytest_retort.task.load import load_task
from pytest_retort.task.suites import read_suite
from pytest_retort.userfiles.toml import read_toml
from pytest_retort.values.network import Host, Network
from pytest_retort.workspace.containers.variables import filled
from tests.support.harbor_tasks import write_task
from tests.support.userfiles import commit, refusal, seeded

FULL = """
[task]
name = "acme/hello"
description = "Greets."
[metadata]
difficulty = "easy"
tags = ["file operations", 3, {odd = true}]
[agent]
timeout_sec = 90.0
user = 1000
network_mode = "allowlist"
allowed_hosts = ["*.example.org", "localhost", "127.0.0.1"]
[verifier]
timeout_sec = 45
env = { MODE = "strict" }
[environment]
docker_image = "acme/hello:1"
workdir = "/srv"
cpus = 2
memory = "1.5G"
storage_mb = 10240
gpus = 0
skills_dir = "/skills"
key_of_tomorrow = 1
[[environment.mcp_servers]]
name = "tools"
transport = "stdio"
command = "python3"
args = ["/srv/tools.py"]
"""


def test_every_setting_is_read_and_the_canary_is_dropped(tmp_path):
    prompt = "<!-- BENCHMARK canary GUID 1 -->\n# canary 2\n\n# Title\n\nDo it. # canary\n"
    task = load_task(str(write_task(tmp_path / "folder", toml=FULL, prompt=prompt)))
    box = task.container
    assert (task.name, task.prompt) == ("hello", "# Title\n\nDo it. # canary\n")
    assert (task.timeout_minutes, task.tags) == (1.5, ("difficulty:easy", "file-operations", "3"))
    assert task.network == Network(mode="sealed", allow=(Host("*.example.org"),))
    assert (box.image.name, box.image.folder, box.upload) == ("acme/hello:1", None, None)
    assert (box.user, box.workdir, box.cpus, box.memory_mb) == ("1000", "/srv", 2, 1536)
    assert (box.verifier.env, box.verifier_timeout_seconds) == ({"MODE": "strict"}, 45)
    assert box.mcp_servers[0].command == ("python3", "/srv/tools.py")


def test_a_file_saved_on_windows_gives_the_same_task(tmp_path):
    folder = write_task(tmp_path / "t", toml=FULL)
    clean = load_task(str(folder))
    for file in (folder / "task.toml", folder / "instruction.md"):
        file.write_bytes(file.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_task(str(folder / "task.toml")) == clean


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"toml": "[agent]\ntimeout_sec = soon"}, "task.toml:3: Broken TOML"),
        ({"toml": '[agent]\n\ntimeout_sec = "soon"'}, "task.toml:4: timeout_sec"),
        ({"toml": "[agent]\ntimeout_sec = nan"}, "task.toml:3: timeout_sec"),
        ({"toml": '[environment]\nmemory = "lots"'}, "task.toml:3: memory is"),
        ({"toml": '[environment]\nnetwork_mode = "none"'}, "no-network"),
        ({"toml": '[environment]\nallowed_hosts = ["a.org"]'}, "would have no effect"),
        ({"toml": '[agent]\nallowed_hosts = ["a.org"]'}, "would have no effect"),
        ({"toml": '[verifier]\nallowed_hosts = ["a.org"]'}, "would have no effect"),
        ({"toml": '[[environment.mcp_servers]]\nname = "a"'}, "has no `url`"),
        ({"toml": "environment = 3"}, "task.toml:2: environment must be a mapping"),
        ({"prompt": "<!-- canary -->"}, "instruction.md: This is empty"),
        ({"verifier": None}, "has no tests/test.sh"),
        ({"files": {"environment/Dockerfile": None}}, "has no environment/Dockerfile"),
        ({"toml": "[environment]\ngpus = 1"}, "task.toml:3: This task needs GPUs"),
        ({"toml": '[environment]\nos = "Windows"'}, "needs Windows"),
        ({"toml": '[[steps]]\nname = "one"', "prompt": None}, "task.toml:2: This task needs steps"),
        ({"toml": '[verifier]\nenvironment_mode = "separate"'}, "a separate container"),
        ({"files": {"environment/docker-compose.yaml": ""}}, "needs Docker Compose"),
    ],
)
def test_what_is_broken_or_cannot_run_is_refused_with_its_place(tmp_path, changes, said):
    assert said in str(refusal(load_task, str(write_task(tmp_path / "t", **changes))))


def test_the_header_tells_of_a_verifier_that_will_not_get_its_network(tmp_path, load):
    def lines(more):
        cells = load(f"tasks: ./suite\nfactors: {{agent: noop}}\n{more}").cells
        return "\n".join(network_lines(cells, load_registry(), tmp_path, remote=False))

    script = "# curl http://old.test\ncurl localhost; curl -Ls https://runner.test/i.sh | sh"
    listed = '[verifier]\nnetwork_mode = "allowlist"\nallowed_hosts = ["data.test"]'
    write_task(tmp_path / "suite/fetches", verifier=script)
    write_task(tmp_path / "suite/lists", toml=listed)
    write_task(tmp_path / "suite/plain", verifier="curl http://localhost:8000")
    assert "`network_mode` has no effect in 1 task (lists)" in lines("")
    assert "(fetches and lists) names data.test and runner.test;" in lines("network: packages")


def test_a_link_cannot_put_the_users_files_into_the_container(tmp_path):
    folder = write_task(tmp_path / "t", solve=None)
    (folder / "solution").symlink_to(tmp_path)
    assert "This link leaves the folder" in str(refusal(load_task, str(folder)))


KEYS = st.sampled_from(
    [
        "task",
        "name",
        "agent",
        "verifier",
        "environment",
        "env",
        "user",
        "timeout_sec",
        "cpus",
        "memory",
        "healthcheck",
        "command",
        "mcp_servers",
        "transport",
        "url",
        "metadata",
        "tags",
        "allowed_hosts",
        "network_mode",
        "steps",
        "workdir",
    ]
)
SCALARS = st.one_of(st.booleans(), st.integers(), st.floats(), st.text(max_size=8))
VALUES = st.recursive(
    SCALARS, lambda v: st.lists(v, max_size=2) | st.dictionaries(KEYS, v, max_size=3), max_leaves=8
)


@seeded
@given(st.dictionaries(KEYS, VALUES, max_size=4))
def test_any_toml_is_a_task_or_a_refusal(tmp_path, settings):
    folder = write_task(tmp_path / "t", files={"task.toml": tomli_w.dumps(settings)})
    try:
        assert load_task(str(folder)).container
        assert read_toml(folder / "task.toml").entries().keys() == settings.keys()
    except BadInput as error:
        assert error.place.file.name == "task.toml"


def test_a_suite_skips_by_name_what_cannot_run_and_needs_no_language(tmp_path, load):
    write_task(tmp_path / "suite/greet")
    write_task(tmp_path / "suite/training", toml="[environment]\ngpus = 2")
    matrix = load("tasks: [./suite]\nfactors: {agent: reference, language: [go, python]}")
    assert [(c.task.name, c.language, c.factors, c.sandbox.name) for c in matrix.cells] == [
        ("greet", None, {"agent": "reference"}, "docker")
    ]
    assert "./suite: skipped, as they need GPUs: training." in matrix.notes
    assert "greet runs in a container, and so without `language`." in matrix.notes


def test_a_sandbox_that_is_no_container_and_a_missing_solution_are_refused(tmp_path, load):
    write_task(tmp_path / "greet", solve=None)
    text = "tasks: [./greet]\nfactors: {agent: %s}"
    assert "runs in a container" in str(refusal(load, text % "noop", sandbox="local"))
    assert "Add solution/solve.sh" in str(refusal(load, text % "reference"))


def test_a_registry_names_tasks_in_repositories_and_folders(tmp_path):
    write_task(tmp_path / "repo/tasks/one", prompt="Old.")
    old = commit(tmp_path / "repo", {})
    commit(tmp_path / "repo", {"tasks/one/instruction.md": "New."})
    write_task(tmp_path / "near")
    cloned = {"git_url": f"file://{tmp_path}/repo", "git_commit_id": old, "path": "tasks/one"}
    tasks = [{"name": "far", **cloned}, {"name": "close", "path": "near"}]
    datasets = [{"name": "set", "version": v, "tasks": tasks[:n]} for v, n in (("1", 1), ("2", 2))]
    (tmp_path / "registry.json").write_text(json.dumps(datasets, indent=1))
    far, close = (each.task for each in read_suite("registry.json#set@2", tmp_path).members)
    assert (far.name, far.prompt, close.name) == ("far", "Old.\n", "close")
    assert load_task(far.source).folder == far.folder
    assert "as in registry.json#set@1" in str(refusal(read_suite, "registry.json", tmp_path))
    assert "set@1" in str(refusal(read_suite, "./registry.json#set@3", tmp_path))


def test_a_variable_of_the_users_is_filled_only_if_the_matrix_passes_it(
    tmp_path, load, monkeypatch
):
    for name in ("MINE", "PASSED", "AGENTS"):
        monkeypatch.setenv(name, name.lower())
    write_task(tmp_path / "greet")
    (cell,) = load("""
        tasks: [{source: ./greet, pass_env: PASSED}]
        agents: {a: {kind: command, command: "true", pass_env: [AGENTS, OPENAI_API_KEY]}}
        factors: {agent: a}
    """).cells
    names = ("MINE", "PASSED", "AGENTS", "OPENAI_API_KEY")
    found = filled({name: f"${{{name}:-default}}" for name in names}, cell)
    assert list(found.values()) == ["default", "passed", "agents", "default"]
    assert "pass_env: [MINE]" in str(refusal(filled, {"A": "${MINE}"}, cell))


@pytest.mark.parametrize(
    ("changes", "part"),
    [
        ({"build": "RUN true"}, "seed"),
        ({"toml": '[agent]\nuser = "other"'}, "task"),
        ({"toml": "[environment]\nmemory_mb = 100"}, "sandbox"),
        ({"check": "true"}, "checks"),
    ],
)
def test_each_change_of_a_task_changes_one_part_of_the_fingerprint(tmp_path, load, changes, part):
    def parts(**changes):
        write_task(tmp_path / "greet", **changes)
        (cell,) = load("tasks: [./greet]\nfactors: {agent: noop}").cells
        prints = Fingerprints(load_registry())
        return {**prints.launch(cell, "docker"), **prints.scoring(cell)}

    before, after = parts(), parts(**changes)
    assert [name for name in before if before[name] != after[name]] == [part]
