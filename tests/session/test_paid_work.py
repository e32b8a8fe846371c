"""A resume scores what exists. It buys finished work again only when it is told to."""

import shutil
import signal

import pytest

from tests.support.project import wait_until

pytestmark = pytest.mark.slow

WRONG_THEN_RIGHT = 'spend 2; echo bye > greeting; [ $(wc -l < "$HERE/started") = 1 ] || solve'
STOPS_THE_FIRST_SCORING = """
    @pytest.fixture
    def retort_score(retort_attempt):
        raise KeyboardInterrupt
"""


def run_folder(project):
    (folder,) = project.path.glob(".retort/runs/*")
    return folder


@pytest.mark.parametrize("keeps_database", [True, False])
@pytest.mark.parametrize("pattern", ["run.json", "scores/*.json"])
def test_a_damaged_file_loses_no_verdict_and_no_spend(project, pattern, keeps_database):
    project.agent(WRONG_THEN_RIGHT)
    project.run()
    next(run_folder(project).glob(pattern)).write_text('{"id": ')
    if not keeps_database:
        (project.path / ".retort" / "results.db").unlink()
    result = project.run("--retort-resume")

    assert project.column("status", "cost_usd") == [("failed", 2)]
    assert list(project.cases().values()) == ["failure"] and "Traceback" not in result.output


def test_a_record_past_repair_stops_a_resume_until_it_is_told_to_buy(project):
    project.agent(WRONG_THEN_RIGHT)
    project.run()
    folder = run_folder(project)
    (folder / "run.json").write_text("")
    (folder / "run.copy.json").unlink()
    (project.path / ".retort" / "results.db").unlink()
    result = project.run("--retort-resume")

    assert result.code == pytest.ExitCode.USAGE_ERROR and folder.name in result.output
    assert len(project.started()) == 1
    assert project.run("--retort-resume=changed").code == 0


@pytest.mark.parametrize("keeps_workspace", [True, False])
def test_work_that_a_full_results_disk_kept_out(project, small_disk, keeps_workspace):
    disk = small_disk(project.path / ".retort")
    project.agent('spend 2; solve; until [ -e "$HERE/go" ]; do sleep 0.05; done; seq 9999')
    session = project.start()
    wait_until(project.started)
    with disk.out_of("space"):
        project.write("go", "")
        project.finish(session)
    if not keeps_workspace:
        shutil.rmtree(project.workspaces)
    result = project.run("--retort-resume")

    assert len(project.started()) == 1
    if keeps_workspace:
        assert project.column("status", "cost_usd") == [("passed", 2)]
    else:
        assert result.code == pytest.ExitCode.USAGE_ERROR and "which cost $2.00" in result.output
        assert project.run("--retort-resume=changed").code == 0


def test_spend_that_is_reported_as_pytest_dies_is_kept(project):
    project.agent('cd "$HERE"; until [ -e go ]; do sleep 0.05; done; spend 3; > paid; sleep 9')
    session = project.start()
    wait_until(project.started)
    session.send_signal(signal.SIGSTOP)
    project.write("go", "")
    wait_until((project.path / "paid").exists)
    session.kill()
    project.finish(session)
    project.run("--retort-resume", "--retort-budget=1")
    assert project.column("status", "cost_usd") == [("interrupted", 3)]


def stopped_before_scoring(project):
    before = (project.path / "conftest.py").read_text()
    project.add_to_conftest(STOPS_THE_FIRST_SCORING)
    project.run()
    project.write("conftest.py", before)
    assert project.column("status") == ["unscored"]


def test_a_poorer_copy_gives_an_error_and_is_bought_again_only_when_told(project):
    project.write(
        "greet/checks/test_greet.py",
        "def test_it(solution):\n    assert (solution.path / 'table').exists()",
    )
    project.agent("head -c 21000000 /dev/zero > table")
    stopped_before_scoring(project)
    for _ in range(2):
        assert "--retort-resume=changed" in project.run("--retort-resume").output
    assert project.column("status") == ["error"] and "table" in project.column("reason")[0]
    assert project.run("--retort-resume=changed").code == 0


@pytest.mark.parametrize("file", ["archive.json", "work/greeting"])
def test_a_damaged_archive_gives_an_error_and_names_the_way_on(project, file):
    stopped_before_scoring(project)
    (run_folder(project) / file).write_text("")
    assert "--retort-resume=changed" in project.run("--retort-resume").output
    assert project.column("status") == ["error"]
    assert project.run("--retort-resume=changed").code == 0


def test_work_that_names_its_own_path_is_not_failed_in_another(project):
    check = 'def test_it(solution):\n    assert solution.run(["sh", "go.sh"]).stdout == "hello\\n"'
    project.write("greet/checks/test_greet.py", check)
    project.agent('solve; echo "cat $PWD/greeting" > go.sh')
    project.run()
    project.write("greet/checks/test_greet.py", f"{check}  # edited")
    assert "go.sh names the workspace's path" in project.run("--retort-resume").output
    assert list(project.cases().values()) == ["error"] and project.column("status") == ["error"]


def test_a_wrong_answer_in_a_whole_copy_fails(project):
    project.agent("mkdir .pytest_cache; echo > .pytest_cache/x")
    stopped_before_scoring(project)
    project.run("--retort-resume")
    assert project.column("status") == ["failed"]


def test_packages_that_the_agent_did_not_declare_are_on_record_before_scoring(project):
    task = project.path / "greet" / "task.yaml"
    task.write_text(task.read_text().replace("shell", "python"))
    project.write("test_it.py", "import six\ndef test_it(): pass")
    project.agent('python -m pip install -q six; solve; cp "$HERE/test_it.py" .')
    stopped_before_scoring(project)
    assert project.run("--retort-resume").code == 0


@pytest.mark.parametrize(("version", "status"), [("shell 0.9", "passed"), ("shell 1", "failed")])
def test_an_older_toolchain_overturns_no_pass(project, version, status):
    project.run()
    conftest = project.path / "conftest.py"
    conftest.write_text(conftest.read_text().replace("shell 1", version))
    project.write(
        "greet/checks/test_greet.py", "def test_stricter(solution):\n    assert not solution"
    )
    assert project.retort("rescore").code == (3 if status == "passed" else 0)
    assert project.column("status") == [status]
