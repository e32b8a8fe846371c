from dataclasses import replace

import pytest

from pytest_retort.authoring.trials import trial_cell
from pytest_retort.store.database import Store
from pytest_retort.store.folder import run_folders
from tests.support.once import run_once
from tests.support.scoring import (
    HIDDEN,
    RIGHT,
    make_task,
    package_index,
    registry,
    retort,
    under,
    write_files,
    write_wheel,
)

pytestmark = pytest.mark.slow

USES_SUMS = {
    "calc.py": "from sums import add",
    "requirements.txt": "sums",
}


def rows(results):
    with Store(results) as store:
        store.sync()
        return store.runs()


def test_it_uses_todays_checks_and_the_runs_own_versions(tmp_path, capsys):
    results = tmp_path / "results"
    with package_index(tmp_path) as (wheels, env):
        write_wheel(wheels, "sums", "1.0", RIGHT["calc.py"])
        mistaken = {name: text.replace("3", "4") for name, text in HIDDEN.items()}
        files = mistaken | under("solutions/reference/python", USES_SUMS)
        task = make_task(tmp_path, files, env=env, own_tests="optional")
        run_once(replace(trial_cell(task, "python"), prompt_text="Be brief."), results, registry())
        [first] = rows(results)

        write_files(task.folder, HIDDEN)
        write_wheel(wheels, "sums", "2.0", "raise ImportError('add is gone')")
        code, output = retort(capsys, "rescore", "--dir", results)
        assert code == 0 and "1 verdict changed" in output, output
        [second] = rows(results)
        assert (first.status, second.status) == ("failed", "passed")
        assert first.lines == second.lines == 2

        (wheels / "sums-1.0-py3-none-any.whl").unlink()
        moved = task.folder.rename(tmp_path / "moved")
        code, output = retort(capsys, "rescore", "--dir", results)
        assert code == 4 and "--task-folder adding=FOLDER" in output
        code, output = retort(
            capsys, "rescore", "--dir", results, "--task-folder", f"adding={moved}"
        )
    assert code == 3 and "could not be restored" in output
    assert rows(results)[0].status == "passed"
    assert len(run_folders(results)[0].scores()) == 2
