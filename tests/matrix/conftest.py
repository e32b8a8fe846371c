import pytest

from pytest_retort.matrix.load import load_matrix
from tests.support.userfiles import known_names, write


@pytest.fixture
def known():
    return known_names()


@pytest.fixture
def load(tmp_path, known):
    """Loads a matrix that lies beside the tasks `a` and `only-go`."""
    tasks = {
        "a/task.yaml": "prompt: Do it.\ntimeout_minutes: 20\nmax_turns: 7",
        "only-go/task.yaml": "prompt: Do it.\nlanguages: [go]",
    }
    write(tmp_path, tasks)

    def load(text, files=None, **options):
        write(tmp_path, {"exp.yaml": text, **(files or {})})
        return load_matrix(tmp_path / "exp.yaml", known, **options)

    return load
