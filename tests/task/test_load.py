import json

import pytest

from pytest_retort.task.bundled import bundled_root, bundled_tasks
from pytest_retort.task.load import load_task
from pytest_retort.task.requirements import requirements_in_prompt
from pytest_retort.values.task import Edit, GitSource, Service
from tests.support.userfiles import refusal, write

REQUIREMENTS = json.dumps(
    {"note": "ours", "requirements": [{"id": f"R{n}", "requirement": "Do."} for n in (1, 2, 3)]},
    indent=1,
)
CHECK = "import pytest\n@pytest.mark.requirement('R1')\ndef test_a(): pass\n"


@pytest.fixture
def load(tmp_path):
    def load(files):
        write(tmp_path / "my tâche", {"task.yaml": "prompt: Do it.", **files})
        return load_task("my tâche", relative_to=tmp_path)

    return load


def test_the_smallest_task_is_a_prompt_and_a_check(load, tmp_path):
    task = load({"checks/test_a.py": "def test_a(): pass"})
    assert (task.name, task.prompt, task.requirements) == ("my tâche", "Do it.\n", ())
    assert (task.checks_folder, task.seed_folder) == (tmp_path / "my tâche/checks", None)
    assert load_task(task.source) == task


def test_every_key_is_read(load, tmp_path):
    task = load({
        "task.yaml": """
            Name: other
            prompt: Do it.
            languages: Go
            timeout_minutes: 0,5
            max_turns: 9
            own_tests: Optional
            setup: make deps
            test: make test
            test_timeout_minutes: 3
            leave_out: ["t.py::test_a[1]"]
            workdir: src\\app
            env: {PORT_OF_DB: "${DB_PORT}", DEBUG: off}
            pass_env: INDEX_URL
            image: debian:13
            services: {db: {command: serve, ready: ping, timeout_seconds: 5}}
            seed: {repo: ../repo, commit: 0123456, paths: [src]}
            """
    })  # fmt: skip
    assert (task.name, task.languages, task.own_tests) == ("other", ("go",), "optional")
    assert (task.timeout_minutes, task.max_turns, task.test_timeout_minutes) == (0.5, 9, 3)
    assert (task.setup, task.test, task.workdir) == ("make deps", "make test", "src/app")
    assert task.env == {"PORT_OF_DB": "${DB_PORT}", "DEBUG": "off"}
    assert (task.pass_env, task.image) == (("INDEX_URL",), "debian:13")
    assert task.leave_out == ("t.py::test_a[1]",)
    assert task.services == (Service(name="db", command="serve", ready="ping", timeout_seconds=5),)
    assert task.repository == GitSource(
        repo=str(tmp_path / "repo"), commit="0123456", paths=("src",)
    )


@pytest.mark.parametrize(
    ("keys", "ref"),
    [
        ("base_repo: https://example.com/r.git", "HEAD"),
        ("base_repo: https://example.com/r.git\nbase_ref: v1", "v1"),
        ("base_repo: {url: 'https://example.com/r.git', ref: v2}", "v2"),
    ],
)
def test_a_task_of_adrianco_retort_loads_as_it_is(load, keys, ref):
    task = load({"task.yaml": f"prompt: Do.\nvalidation: {{files: [{{pattern: a}}]}}\n{keys}"})
    assert task.repository == GitSource(repo="https://example.com/r.git", commit=ref)
    assert "`validation`" in task.notes[0]
    assert f"{ref}, which can move" in task.notes[1]


def test_markers_are_read_without_running_the_checks(load):
    checks = """
        import pytest
        from pytest import mark
        raise SystemExit("this file must not run")
        second = pytest.mark.requirement("R2")

        @pytest.fixture
        def test_data(): pass

        @mark.requirement("R1", "R2")
        async def test_both(): pass

        @pytest.mark.parametrize("x", [pytest.param(1, marks=second)])
        def test_by_parameter(x): pass

        class Shared:
            def test_inherited(self): pass

        @second
        class TestOuter(Shared):
            class TestInner:
                pytestmark = [pytest.mark.requirement("R1")]
                def test_deep(self): pass
        """
    whole_file = "import pytest\npytestmark = pytest.mark.requirement('R1')\ndef test_c(): pass"
    files = {"checks/test_a.py": checks, "checks/more/test_b.py": whole_file}
    task = load({"REQUIREMENTS.json": REQUIREMENTS, **files})
    deep, both = "test_a.py::TestOuter::TestInner::test_deep", "test_a.py::test_both"
    assert [requirement.checks for requirement in task.requirements] == [
        ("more/test_b.py::test_c", both, deep),
        (both, "test_a.py::test_by_parameter", "test_a.py::TestOuter::test_inherited", deep),
        (),
    ]
    assert task.requirement_places["R2"].line == 8


def test_a_task_that_extends_another_changes_only_what_it_gives(load, tmp_path):
    base = "name: base\nprompt: '{{how}} {{other}} {{launch_contract}}'\nprompt_vars: {how: BDD.}"
    files = {"task.yaml": base + "\nmax_turns: 5", "REQUIREMENTS.json": REQUIREMENTS}
    write(tmp_path / "base", {**files, "checks/test_a.py": CHECK, "seed/a": ""})
    task = load({"task.yaml": "extends: base\nprompt_vars: {how: Any way.}", "seed/b": ""})
    assert task.prompt.startswith("Any way. {{other}} ")
    assert "run.sh" in task.prompt
    assert (task.name, task.max_turns, len(task.requirements)) == ("my tâche", 5, 3)
    assert (task.checks_folder.parent.name, task.seed_folder.parent.name) == ("base", "my tâche")


def test_solutions_come_from_folders_and_from_edits(load):
    entries = """
        wrong: {base: reference, fails: [R1, own-tests], edits: [{file: a, old: " x", new: ""}]}
        worse: {base: wrong, languages: [go], remove: README.md, fails: R2}
        """
    task = load({
        "REQUIREMENTS.json": REQUIREMENTS,
        "solutions/reference/python/a": "",
        "solutions/reference/go/a": "",
        "solutions/solutions.yaml": entries,
    })  # fmt: skip
    reference, wrong, worse = task.solutions.values()
    assert (reference.languages, reference.fails) == (("go", "python"), ())
    assert (wrong.languages, wrong.fails) == (("go", "python"), ("R1", "own-tests"))
    assert wrong.edits == (Edit(file="a", old=" x", new=""),)
    assert (worse.languages, worse.remove, worse.base) == (("go",), ("README.md",), "wrong")


@pytest.mark.parametrize(
    ("name", "text", "line", "words"),
    [
        ("task.yaml", "name: x\nprompt: ", 1, "no prompt"),
        ("task.yaml", "name: x\npromt: Do.", 2, "Did you mean 'prompt'?"),
        ("task.yaml", "prompt: Do.\nworkdir: ../up", 2, "leaves"),
        ("task.yaml", "prompt: '{{launch_contrat}}'", 1, "Did you mean 'launch_contract'?"),
        ("task.yaml", "prompt: Do.\nprompt_vars: {how: x}", 2, "does not use"),
        ("task.yaml", "prompt: Do.\nextends: .", 2, "circle"),
        ("task.yaml", "prompt: Do.\nextends: absent", 2, "Unknown task 'absent'"),
        ("task.yaml", "prompt: Do.\nservices: {db: {command: x}}", 2, "no `ready`"),
        ("task.yaml", "prompt: Do.\nenv: {A B: 1}", 2, "environment variable"),
        ("checks/test_a.py", CHECK.replace("R1", "R11"), 2, "Unknown requirement 'R11'"),
        ("checks/test_a.py", CHECK + "def test_b(): pass", 4, "no requirement marker"),
        ("checks/test_a.py", CHECK.replace("'R1'", "name()"), 2, "without running"),
        ("checks/test_a.py", CHECK + "def (", 4, "cannot be imported"),
        ("checks/conftest.py", "def (", 1, "cannot be imported"),
        ("REQUIREMENTS.json", '{"requirements": []}', 1, "no requirements"),
        ("REQUIREMENTS.json", REQUIREMENTS.replace("R3", "R1"), 12, "also on line 4"),
        ("REQUIREMENTS.json", '[{"id": "R1", "requirment": "x"}]', 1, "Did you mean"),
        ("solutions/solutions.yaml", "a: {remove: x}\nb: {base: a, fails: R9}", 2, "'R9'"),
        ("solutions/solutions.yaml", "a: {base: b}\nb: {base: a}", 1, "circle"),
        ("solutions/solutions.yaml", "a: {base: refrence}", 1, "Unknown solution"),
        ("solutions/solutions.yaml", "a: {fails: R1}", 1, "has no files"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_broken_task_is_refused_at_its_place(load, tmp_path, name, text, line, words):
    error = refusal(load, {"REQUIREMENTS.json": REQUIREMENTS, name: text})
    assert words in str(error)
    assert (error.place.file, error.place.line) == (tmp_path / "my tâche" / name, line)


@pytest.mark.parametrize(
    ("link", "target"),
    [("seed/a/link", "../../checks"), ("checks/link", "../.."), ("solutions", "..")],
)
def test_a_link_that_leaves_its_folder_is_refused(load, link, target):
    folder = load({"seed/a/file": "", "checks/test_a.py": ""}).folder
    (folder / "seed/inside").symlink_to("a/file")
    load({})
    (folder / link).symlink_to(target)
    assert refusal(load, {}).place.file == folder / link


def test_a_checklist_comes_from_the_lists_of_a_prompt():
    prompt = "Build it.\n- one\n  2. two\n```\n- code\n```\n"
    assert [(r.id, r.text) for r in requirements_in_prompt(prompt)] == [
        ("R1", "one"),
        ("R2", "two"),
    ]
    assert len(requirements_in_prompt("Build it.")) == 1


def test_the_registry_lists_the_bundled_folders():
    assert set(bundled_tasks()) == {file.parent.name for file in bundled_root().glob("*/task.yaml")}


@pytest.mark.parametrize("name", bundled_tasks())
def test_a_bundled_task_loads_with_a_check_for_every_requirement(name):
    task = load_task(name)
    assert (task.name, task.source) == (name, name)
    assert task.requirements
    assert [r.id for r in task.requirements if not r.checks and not r.hidden_tests] == []
    assert "{{" not in task.prompt
