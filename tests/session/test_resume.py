import pytest

from tests.support.project import CHECK, wait_until

pytestmark = pytest.mark.slow


def test_only_cells_without_a_verdict_run(project, parallel):
    project.agent("""
        [ $RETORT_FACTOR_MOOD = down -a ! -e "$HERE/up" ] && exit 75
        [ $RETORT_FACTOR_MOOD = wrong ] || solve
    """)
    project.matrix(factors={"mood": ["good", "wrong", "down"]}, retries=0)
    project.run()
    assert "2 cells already have a verdict" in project.run("--retort-plan").output
    project.write("up", "")
    result = project.run("--retort-resume", *parallel)

    assert project.started()[3:] == ["down 1 1"]
    assert project.column("launch") == [1, 1, 1, 2]
    assert result.code == 1
    assert sorted(project.cases().values()) == ["failure", "passed", "passed"]
    replayed = [c for c in project.junit() if c.find(".//property[@name='replayed']") is not None]
    assert len(replayed) == 2


def test_changed_checks_rescore_the_archive(project):
    project.run()
    project.write("greet/checks/test_greet.py", CHECK.replace("hello", "howdy"))
    assert project.run("--retort-resume").code == 1
    assert project.column("status") == ["failed"]
    assert len(project.started()) == 1


def test_work_that_the_scorer_broke_on_is_scored_not_bought(project):
    project.add_to_conftest("""
        @pytest.fixture
        def retort_score(retort_attempt):
            raise OSError("the scorer is broken")
    """)
    project.run()
    assert project.column("status") == ["error"]
    project.add_to_conftest("")
    assert project.run("--retort-resume").code == 0
    assert project.column("status") == ["passed"]
    assert len(project.started()) == 1


def test_a_changed_bench_is_named_and_run_again_only_when_asked(project):
    project.run()
    project.write("greet/seed/CLAUDE.md", "Be brief.")
    refused = project.run("--retort-resume")
    assert refused.code == pytest.ExitCode.USAGE_ERROR
    assert "the task's seed changed for 1 cell: greet[agent=mine,rep=1]" in refused.output

    assert project.run("--retort-resume=changed").code == 0
    assert project.run("--retort-resume").code == 0
    assert len(project.started()) == 2


def test_a_new_version_keeps_the_verdict(project):
    project.run()
    conftest = project.path / "conftest.py"
    conftest.write_text(conftest.read_text().replace("shell 1", "shell 2.0"))
    result = project.run("--retort-resume")
    assert "changed from shell 1 to shell 2.0" in result.output
    assert result.code == 0 and len(project.started()) == 1


def test_an_owed_second_try_is_given_once(project):
    project.agent("true")
    project.run()
    project.matrix(attempts=2)
    project.run("--retort-resume")
    project.run("--retort-resume")
    assert project.column("status", "attempt") == [("failed", 1), ("failed", 2)]


def test_a_resume_beside_a_live_session_is_refused(project):
    project.agent('while [ ! -e "$HERE/go" ]; do sleep 0.1; done; solve')
    first = project.start()
    wait_until(project.started)
    second = project.run("--retort-resume")
    project.write("go", "")
    assert project.finish(first).code == 0
    assert "still running some of these cells" in second.output
    assert len(project.started()) == 1


def change_the_check(project, command):
    check = f"def test_runs(solution): assert solution.run({command!r}).returncode == 0"
    project.write("greet/checks/test_greet.py", check)


def test_an_empty_folder_survives_the_archive(project):
    project.agent("mkdir -p logs/today; echo 'touch logs/today/x' > run.sh")
    change_the_check(project, "sh run.sh")
    assert project.run().code == 0
    change_the_check(project, "sh run.sh ")
    assert project.run("--retort-resume").code == 0


@pytest.mark.parametrize(
    "made",
    [
        "mkdir env; touch env/pyvenv.cfg; echo true > env/go; p='sh env/go'",
        "cp /bin/true app; p=./app",
    ],
    ids=["venv", "compiled"],
)
def test_work_that_needs_what_the_archive_left_out_is_not_failed_for_it(project, made):
    project.agent(f"{made}; echo $p > run.sh")
    project.matrix(attempts=2)
    change_the_check(project, "sh run.sh")
    assert project.run().code == 0
    change_the_check(project, "sh run.sh ")
    result = project.run("--retort-resume")
    assert "gets its second try" in result.output
    [(status, reason)] = project.column("status", "reason")
    assert status == "error" and "which run.sh uses" in reason


def test_an_edited_script_is_a_new_version_of_a_command_agent(project):
    project.run()
    project.agent("spend 2; solve")
    assert "the version of mine changed" in project.run("--retort-resume").output
    project.run()
    assert "agent version" in project.retort("records").output
