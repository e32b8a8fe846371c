"""Workers behind a real sshd, which cannot see the controller's folders."""

import pytest

from tests.support.project import wait_until

pytestmark = pytest.mark.slow


def test_files_reach_the_workers_and_results_come_back(project, remote, tmp_path):
    project.write("prompts/polite.md", "Mind your manners.")
    project.agent("""
        spend 1
        [ -e "$HERE/m.yaml" ] && exit 0
        grep -q manners && [ -e first-try ] && solve
        touch first-try
    """)
    project.matrix(factors={"prompt": "polite"}, replicates=3, attempts=2)
    first = project.run(*remote, "m.yaml::greet[agent=mine,prompt=polite,rep=1]")
    assert first.code == 0
    assert project.column("status") == ["failed", "passed"]
    run = project.path / ".retort" / "runs" / project.column("id")[-1]
    assert (run / "work" / "greeting").read_text() == "hello\n"
    assert not list((tmp_path / "ssh" / "there").glob("retort-results-*/runs/*"))

    project.run(*remote, "--junitxml", "out.xml", "--retort-resume", "--retort-budget=2")
    assert sorted(project.cases().values()) == ["passed", "skipped", "skipped"]


def test_work_left_on_a_worker_by_a_killed_controller_is_not_bought_again(
    project, remote, tmp_path
):
    marker = tmp_path / "scoring"
    project.write(
        "greet/checks/test_greet.py",
        f"""
        import pathlib, time

        def test_greets(solution):
            if not pathlib.Path({str(marker)!r}).exists():
                pathlib.Path({str(marker)!r}).touch()
                time.sleep(600)
            assert (solution.path / "greeting").exists()
        """,
    )
    session = project.start(*remote)
    wait_until(marker.exists)
    session.kill()
    project.finish(session)

    assert project.run(*remote, "--retort-resume").code == 0
    assert project.column("status", "launch") == [("passed", 1)]
