"""Work with secrets in it, or with trees that are hard to walk, scores the same every time."""

import sys

import pytest
import yaml

from pytest_retort.trees import files_below, remove
from tests.support.trees import AS_PLAIN_USER

KEY = "sk-0123456789abcdef"
PRINTS_ITS_FILE = """
def test_length(solution):
    text = (solution.path / "greeting").read_text()
    print(text)
    assert len(text.strip()) == {}
"""


def stored(project):
    return b"".join(file.read_bytes() for file in files_below(project.path / ".retort"))


@pytest.mark.parametrize(
    ("name", "value", "is_stored"),
    [
        ("OPENAI_API_KEY", "placeholder", True),
        ("DEPLOY_TO", "staging", True),
        ("MY_TOKEN", KEY, False),
        ("DB_PASSWORD", "swordfish", False),
    ],
)
def test_a_rescore_sees_the_work_as_it_was(project, monkeypatch, name, value, is_stored):
    monkeypatch.setenv(name, value)
    project.write("greet/checks/test_greet.py", PRINTS_ITS_FILE.format(len(value)))
    project.agent(f'echo "${name}" > greeting')
    project.matrix(profile={"pass_env": name})
    project.run()
    if is_stored:
        monkeypatch.delenv(name)
    assert project.retort("rescore").code == 0
    assert project.column("status") == ["passed"]

    project.write("greet/checks/test_greet.py", PRINTS_ITS_FILE.format(0))
    project.retort("rescore")
    assert project.column("status") == ["failed"]
    assert (value.encode() in stored(project)) == is_stored


ODD_TREES = """
import os

def make(top):
    os.makedirs(f"{top}/closed/inner")
    open(f"{top}/closed/inner/note.py", "w").close()
    os.chmod(f"{top}/closed/inner/note.py", 0)
    os.chmod(f"{top}/closed/inner", 0o444)
    os.chmod(f"{top}/closed", 0)
    start = os.getcwd()
    os.chdir(top)
    for _ in range(1100):
        os.mkdir("d")
        os.chdir("d")
    open("bottom.py", "w").close()
    os.chdir(start)
"""
ITS_TEST = """
import tempfile, odd

def test_it():
    odd.make(tempfile.mkdtemp(dir="."))
    odd.make(tempfile.mkdtemp())
"""


@pytest.mark.parametrize("prefix", [[], AS_PLAIN_USER], ids=["as it is", "not as root"])
def test_deep_and_closed_folders_are_archived_scored_and_removed(project, prefix):
    task = {"name": "greet", "prompt": "Greet.", "languages": ["python"]}
    project.write("greet/task.yaml", yaml.safe_dump(task))
    project.write("odd.py", ODD_TREES)
    project.write("its-test", ITS_TEST)
    project.agent("""
        solve; cp "$HERE/odd.py" .; cp "$HERE/its-test" test_odd.py
        python -c 'import odd; odd.make("data")'
        """)
    project.matrix(limits={"stall_minutes": 5})
    project.python = project.write(
        "python", f'#!/bin/sh\nexec {" ".join(prefix)} {sys.executable} "$@"'
    )
    project.python.chmod(0o755)
    try:
        project.run()
        assert project.column("status", "reason") == [("passed", None)]
        assert [path.name for path in project.workspaces.iterdir()] == ["ports"]
    finally:
        remove(project.workspaces)
    [work] = (project.path / ".retort/runs").glob("*/work")
    assert (work / "data/closed/inner/note.py").exists()
    assert project.retort("rescore").code == 0
    assert project.column("status") == ["passed"]
