import pytest

from pytest_retort.scoring.checks.evidence import SolutionFault
from pytest_retort.scoring.checks.fixtures.observer import HangCounter
from tests.support.checking import check, evidence

SCRIPT = """
    case $1 in
        hang) sleep 0.1; echo waiting; exec sleep 300 ;;
        flood) exec yes ;;
        *) echo "$1 $GREETING $(cat built) $(cat)"; echo note >&2; exit 3 ;;
    esac
"""


def test_commands_are_built_once_and_held_to_their_limits(tmp_path):
    checks = """
        def test_answer(cli):
            for _ in range(2):
                result = cli.run("a b", input="é", env={"GREETING": 1})
            assert (result.returncode, result.stderr) == (3, "note\\n")
            assert result.stdout == "a b 1 x é\\n"

        def test_long_output(solution):
            assert solution.run(["cat"], input="y" * 5_000_000).stdout == "y" * 5_000_000

        def test_hang(cli):
            cli.run("hang", timeout=0.2)

        def test_flood(cli):
            cli.run("flood")
    """
    found = evidence(check(tmp_path, checks, {"run.sh": SCRIPT, "build.sh": "printf x >> built"}))
    assert found["answer"] == found["long_output"] == ""
    assert found["hang"].startswith("hung: it had not ended after 0.2 s\nasked: sh run.sh hang")
    assert found["flood"].startswith("flooded its output")
    assert len(found["flood"]) < 2000


def test_a_check_that_waits_on_a_silent_stream_is_cut_off(tmp_path):
    checks = "def test_a(cli): cli.start('hang').stderr.read()"
    found = evidence(check(tmp_path, checks, {"run.sh": SCRIPT}, check=2))
    assert found["a"].startswith("hung: the check was still waiting after 2 s")


def test_a_failed_build_fails_only_the_checks_that_need_it(tmp_path):
    checks = """
        def test_run(cli): cli.run()
        def test_serve(http): http.get("/")
        def test_files(solution): assert len(solution.files()) == 2
    """
    work = {"run.sh": "", "build.sh": r"printf '\033[31mno compiler' >&2; exit 2"}
    reason = "did not build: build.sh exited with code 2\nit printed: no compiler"
    assert evidence(check(tmp_path, checks, work)) == {"run": reason, "serve": reason, "files": ""}


def test_patience_shrinks_after_a_hang_and_ends_after_three_in_a_row():
    hangs = HangCounter()
    assert hangs.allow(30) == 30
    for event in (hangs.hung, hangs.hung, hangs.answered, hangs.hung, hangs.hung):
        event()
        assert hangs.allow(30) == 6
    hangs.hung()
    with pytest.raises(SolutionFault, match="not asked"):
        hangs.allow(30)
