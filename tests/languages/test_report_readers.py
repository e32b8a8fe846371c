"""Reports written from each format's description, for what no real runner here writes."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_retort.languages.common import cases, coverage
from pytest_retort.languages.common.sources import UnreadableReport

XUNIT_TRX = """\ufeff<?xml version="1.0" encoding="utf-8"?>
<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010">
  <Results>
    <UnitTestResult testId="1" testName="Shop.CartTests.Adds(a: 1)" outcome="Passed"/>
    <UnitTestResult testId="2" testName="Empties" outcome="Failed">
      <Output><ErrorInfo><Message>Expected 0</Message></ErrorInfo></Output>
    </UnitTestResult>
    <UnitTestResult testId="2" testName="Later" outcome="NotExecuted"/>
    <UnitTestResult testId="2" testName="Slow" outcome="Timeout"/>
  </Results>
  <TestDefinitions>
    <UnitTest id="1"><TestMethod className="Shop.CartTests" name="Adds"/></UnitTest>
    <UnitTest id="2"><TestMethod className="Shop.CartTests" name="Empties"/></UnitTest>
  </TestDefinitions>
</TestRun>"""
COVERLET = """<coverage line-rate="1"><sources><source>{folder}/</source></sources>
<packages><package><classes><class name="Cart" filename="Cart.cs">
  <methods><method><lines><line number="3" hits="2"/></lines></method></methods>
  <lines><line number="3" hits="2"/><line number="5" hits="0"/></lines>
</class></classes></package></packages></coverage>"""
FILE_READERS = [
    cases.read_case_lines,
    cases.read_trx,
    cases.read_common_test,
    lambda report: cases.read_jest(report, report.parent),
    coverage.read_lcov,
    coverage.read_cobertura,
    coverage.read_jacoco,
    coverage.read_gcov,
    coverage.read_llvm_json,
]


def written(folder, text):
    (folder / "report").write_text(text, encoding="utf-8")
    return folder / "report"


def facts(results):
    return [(case.id, case.outcome, case.message) for case in results]


def test_trx(tmp_path):
    assert facts(cases.read_trx(written(tmp_path, XUNIT_TRX))) == [
        ("Shop.CartTests::Adds(a: 1)", "passed", ""),
        ("Shop.CartTests::Empties", "failed", "Expected 0"),
        ("Shop.CartTests::Later", "skipped", ""),
        ("Shop.CartTests::Slow", "failed", ""),
    ]


def test_cobertura(tmp_path):
    source = tmp_path / "Cart.cs"
    source.touch()
    report = written(tmp_path, COVERLET.format(folder=tmp_path))
    assert coverage.read_cobertura(report) == [(source, 3, True), (source, 5, False)]


def test_xctest_on_macos_and_a_test_that_crashes():
    output = """\
Test Case '-[ShopTests.CartTests testAdds]' started.
Cart.swift:4: error: -[ShopTests.CartTests testAdds] : XCTAssertEqual failed
Test Case '-[ShopTests.CartTests testAdds]' failed (0.1 seconds).
Test Case '-[ShopTests.CartTests testCrashes]' started.
"""
    assert facts(cases.read_xctest(output)) == [
        ("CartTests::testAdds", "failed", "XCTAssertEqual failed"),
        ("CartTests::testCrashes", "failed", ""),
    ]


def test_tap_takes_numbers_for_names_and_ignores_other_lines():
    results = cases.read_tap("okay then\nok\nok 1\nnot ok 2 - sums\nnot ok 3 - soon # TODO\n")
    assert facts(results) == [("1", "passed", ""), ("sums", "failed", ""), ("soon", "skipped", "")]


def test_gcov_marks(tmp_path):
    text = "  -: 0:Source:a.c\n  -: 1:// why\n 3*: 2:f();\n#####: 3:g();\n=====: 4:catch\n"
    hits = coverage.read_gcov(written(tmp_path, text))
    assert hits == [(Path("a.c"), 2, True), (Path("a.c"), 3, False), (Path("a.c"), 4, False)]


@pytest.mark.parametrize("read", FILE_READERS)
def test_a_link_is_not_a_report(read, tmp_path):
    (tmp_path / "link").symlink_to(written(tmp_path, XUNIT_TRX))
    with pytest.raises(UnreadableReport):
        read(tmp_path / "link")


JSON_VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["testResults", "data", "files", "name"]), inner)
    ),
)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.text()
    | JSON_VALUES.map(json.dumps)
    | st.integers(0, len(XUNIT_TRX)).map(lambda cut: XUNIT_TRX[:cut] + XUNIT_TRX[cut + 9 :])
    | st.text(",1x").map("SF:a\nDA:{}".format)
)
def test_any_text_is_read_or_refused(tmp_path_factory, text):
    report = written(tmp_path_factory.getbasetemp(), text)
    for read in FILE_READERS:
        try:
            assert isinstance(read(report), list | tuple)
        except UnreadableReport as refusal:
            assert "report" in str(refusal)
