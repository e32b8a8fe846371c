"""What one requirement's checks leave behind fails no other requirement."""

from tests.scoring.checks.test_http import WORK
from tests.support.checking import check, evidence

NOTES = {"run.sh": 'echo "$1" >> notes; cat notes', "build.sh": "echo >> builds"}


def runs(tmp_path):
    """The names that the checks have logged, in order."""
    return (tmp_path / "ran").read_text().split()


def logging(tmp_path, checks):
    conftest = f"""
        import pytest

        @pytest.fixture(autouse=True)
        def log(request):
            with open({str(tmp_path / "ran")!r}, "a") as file:
                print(request.node.name.removeprefix("test_"), file=file)
    """
    return {"conftest.py": conftest, "test_it.py": checks}


def test_a_failed_requirement_gets_a_new_server_data_and_fixtures(tmp_path):
    checks = """
        import pytest

        @pytest.fixture(scope="session")
        def seen(http):
            return []

        @pytest.mark.requirement("R1")
        def test_spoils(http, seen):
            seen.append(http.get("/x").json()["pid"])
            (http.data_dir / "spoilt").touch()
            assert False

        @pytest.mark.requirement("R2")
        def test_prepares(http):
            (http.data_dir / "own").touch()

        @pytest.mark.requirement("R2")
        def test_meets(http, seen):
            assert not seen and http.get("/x").status_code == 200
            assert [file.name for file in http.data_dir.iterdir()] == ["own"]

        @pytest.mark.requirement("R3")
        def test_passes(http): http.get("/x")

        @pytest.mark.requirement("R4")
        def test_wrong(http): assert http.get("/x").status_code == 404
    """
    found = evidence(check(tmp_path, logging(tmp_path, checks), WORK))
    assert [name for name in found if found[name]] == ["spoils", "wrong"]
    assert runs(tmp_path)[5:] == ["prepares", "meets", "wrong"]


def test_files_that_the_solution_added_are_gone_and_the_build_stays(tmp_path):
    checks = """
        def test_a(cli): assert cli.run("a").stdout == "a\\n"
        def test_b(cli): assert cli.run("b").stdout == "b\\n"
    """
    assert evidence(check(tmp_path, checks, NOTES)) == {"a": "", "b": ""}
    assert (tmp_path / "cell/work/builds").read_text() == "\n"


def test_hangs_in_one_requirement_do_not_silence_the_next(tmp_path):
    checks = """
        import pytest

        @pytest.mark.no_leftovers
        @pytest.mark.parametrize("n", [1, 2, 3])
        def test_hangs(http, n): http.get("/hang", timeout=0.1)
        def test_next(http): http.get("/x")
    """
    found = evidence(check(tmp_path, checks, WORK))
    assert found["next"] == ""
    assert found["hangs[3]"].startswith("hung: no answer")


def test_a_failure_is_final_after_checks_that_leave_nothing(tmp_path):
    checks = """
        import pytest

        @pytest.mark.no_leftovers
        def test_a(cli): cli.run("a")
        def test_b(cli): assert cli.run("b").stdout == "b\\n"
    """
    assert evidence(check(tmp_path, logging(tmp_path, checks), NOTES))["b"]
    assert runs(tmp_path) == ["a", "b"]
