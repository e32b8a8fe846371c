"""Small tasks and solutions, scored for real."""

import json
import subprocess
import threading
import zipfile
from contextlib import contextmanager
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import yaml

from pytest_retort.authoring.trials import solved, trial_cell
from pytest_retort.cli.main import main
from pytest_retort.running.registry import load_registry
from pytest_retort.scoring.score import score_work
from pytest_retort.task.load import load_task
from pytest_retort.values.attempt import Attempt
from pytest_retort.values.verdict import decide

RIGHT = {"calc.py": "def add(a, b):\n    return a + b\n"}
WRONG = {"calc.py": "def add(a, b):\n    return a * b\n"}
OWN_TEST = {"test_own.py": "from calc import add\ndef test_twos():\n    assert add(2, 2) == 4\n"}
ADDS = "from calc import add\ndef test_adds():\n    assert add(1, 2) == 3\n"
HIDDEN = {"hidden-tests/tests/test_hidden.py": ADDS}

registry = cache(load_registry)


def write_files(folder, files):
    """None removes a file."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            (folder / name).unlink()
        else:
            (folder / name).write_text(text)
    return folder


def under(prefix, files):
    return {f"{prefix}/{name}": text for name, text in files.items()}


def requirements(*entries):
    listed = [{"requirement": "It works.", **entry} for entry in entries]
    return {"REQUIREMENTS.json": json.dumps({"requirements": listed})}


def make_task(tmp_path, files, **settings):
    description = {"task.yaml": yaml.safe_dump({"prompt": "Write `add`.", **settings})}
    return load_task(str(write_files(tmp_path / "adding", description | files)))


@contextmanager
def work_on(task, files, language="python", sandbox="auto"):
    """The cell, and a workspace in which an agent has written `files`."""
    cell = trial_cell(task, language, sandbox)
    with solved(cell, None, registry()) as workspace:
        write_files(workspace.path, files)
        yield cell, workspace


def scored(cell, workspace, *, measures=(), judge=None):
    folder = cell.task.folder.parent / "run"
    return score_work(cell, workspace, Attempt(), measures=measures, judge=judge, folder=folder)


def score(task, files, language="python", **options):
    with work_on(task, files, language) as (cell, workspace):
        return scored(cell, workspace, **options)


def verdict(score):
    return decide(Attempt(), score)


def met(score):
    assert score.error is None
    return {result.id: result.met for result in score.requirements}


def outcomes(suite):
    assert suite.problem is None
    return {case.id: case.outcome for case in suite.cases}


def retort(capsys, *words):
    """The exit code and the output of the `retort` command."""
    code = main([str(word) for word in words])
    printed = capsys.readouterr()
    return code, printed.out + printed.err


def commit(repo, message, files):
    write_files(repo, files)
    git = ["git", "-C", repo, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", message]):
        subprocess.run([*git, *words], check=True)


def write_wheel(folder, name, version, code, plugin=False):
    info = f"{name}-{version}.dist-info"
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", code)
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{info}/RECORD", "")
        if plugin:
            wheel.writestr(f"{info}/entry_points.txt", f"[pytest11]\n{name} = {name}\n")


@contextmanager
def package_index(tmp_path):
    """A folder for wheels, and a task's `env` under which it is the only index."""
    with work_on(make_task(tmp_path / "warm", {}), {}):
        pass  # the venv's template is built while the real index can be reached
    wheels = tmp_path / "wheels"
    wheels.mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=wheels))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    try:
        yield wheels, {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": f"{url}/"}
    finally:
        server.shutdown()
        server.server_close()


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass
