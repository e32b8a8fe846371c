"""Projects on which a runner's exit code, or our own measuring, could give the wrong verdict."""

import pytest

from pytest_retort.errors import MissingProgram, NotMeasured
from pytest_retort.languages.common.caches import downloaded_bytes, downloads, lay_downloads
from pytest_retort.languages.protocol import Site, SuiteRequest
from pytest_retort.testing.languages import outcomes
from tests.support.toys import running

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def c():
    with running("c") as run:
        yield run


@pytest.fixture(scope="module")
def node():
    with running("node") as run:
        yield run


def without(program, site, monkeypatch):
    which = site.box.which
    monkeypatch.setattr(site.box, "which", lambda name: None if name == program else which(name))
    return site


def test_c_tests_that_print_anything_are_one_case(c):
    c.lay({c.toy.tests: 'int puts(const char *); int main(void) { return puts("fine") < 0; }'})
    assert outcomes(c.test()) == {"all": "passed"}


def test_an_exit_code_outweighs_passing_lines(c):
    c.lay({c.toy.tests: 'int puts(const char *); int main(void) { puts("ok - a"); return 3; }'})
    assert "though no test failed" in c.test().problem


def test_a_hidden_file_that_make_leaves_out_has_failed(c):
    c.lay({"tests/test_hidden.c": "int main(void) { return 1; }"})
    request = SuiteRequest(project=c.project, files=(c.project / "tests/test_hidden.c",))
    assert outcomes(c.test(request=request))["tests/test_hidden.c::all"] == "failed"


def test_work_that_breaks_under_coverage_keeps_its_verdict(c):
    clash = "int __gcov_init = 1;\n"
    c.lay({c.toy.source: c.toy.files[c.toy.source] + clash})
    result = c.test()
    assert (result.problem, outcomes(result), result.coverage) == (None, c.toy.cases, None)
    assert result.coverage_note.startswith("with coverage on")


def test_a_missing_coverage_tool_costs_only_the_coverage(c, monkeypatch):
    c.lay()
    with c.site() as site:
        result = c.language.run_tests(
            without("gcov", site, monkeypatch), SuiteRequest(project=c.project)
        )
    assert (result.passed, result.coverage) == (2, None)
    assert "gcov is not installed" in result.coverage_note


def test_a_missing_build_tool_is_the_benchs_fault(c, monkeypatch):
    c.lay()
    with c.site() as site, pytest.raises(MissingProgram, match="`make`"):
        c.language.run_tests(without("make", site, monkeypatch), SuiteRequest(project=c.project))


def test_a_tasks_shell_command_is_one_case(c):
    c.lay()
    result = c.test(request=SuiteRequest(project=c.project, command="make && false"))
    assert outcomes(result) == {"make && false": "failed"}


def test_a_missing_linter_is_not_a_clean_lint(node, monkeypatch):
    with node.site() as site, pytest.raises(NotMeasured, match="oxlint is not installed"):
        node.language.lint(
            without("oxlint", site, monkeypatch), node.project, [node.project / node.toy.source]
        )


@pytest.mark.parametrize(
    ("script", "expected"), [("echo ok", {}), ("node check.mjs", {"npm test": "passed"})]
)
def test_a_script_with_no_known_runner(node, script, expected):
    node.lay({"package.json": f'{{"scripts": {{"test": "{script}"}}}}', "check.mjs": "1 + 1"})
    assert outcomes(node.test()) == expected


def test_rust_tests_of_every_kind():
    with running("rust") as rust:
        manifest = rust.toy.files["calc/Cargo.toml"] + 'test = [{name = "own", harness = false}]'
        doctest = "/// ```\n/// calc::add(1, 2);\n/// ```\n"
        rust.lay(
            {
                "calc/Cargo.toml": manifest,
                "calc/tests/own.rs": "fn main() { assert_eq!(std::env::args().count(), 1); }",
                rust.toy.source: doctest + rust.toy.files[rust.toy.source],
                rust.toy.tests: "#[test] fn quits() { std::process::exit(0) }",
            }
        )
        assert outcomes(rust.test()) == {
            "own": "passed",
            "doc::calc/src/lib.rs - add": "passed",
            "api::quits": "failed",
        }


def test_a_cells_cache_is_its_own(tmp_path):
    shared, own = downloads(tmp_path / "cache"), downloads(tmp_path / "private")
    shared.mkdir(parents=True)
    (shared / "index").write_text("shared")
    (shared / "library.jar").write_text("large")
    site = Site(box=None, path=tmp_path, private=own.parent, cache=shared.parent, scratch=tmp_path)

    lay_downloads(site, "*.jar")
    (own / "index").write_text("changed")
    (own / "new.jar").write_text("fetched")

    assert (shared / "index").read_text() == "shared"
    assert (own / "library.jar").readlink() == shared / "library.jar"
    assert downloaded_bytes(site) == len("fetched")
