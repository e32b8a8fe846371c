import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_retort.languages.common.cases import read_junit
from pytest_retort.languages.common.sources import UnreadableReport

REPORT = """<testsuites><testsuite tests="9" failures="0"><testsuite>
<testcase classname="a" name="ok"><system-out>error</system-out></testcase>
<testcase name="bad"><skipped/><error>boom</error></testcase>
<testcase classname="off" name="off" status="disabled"/>
</testsuite></testsuite></testsuites>"""


def test_cases_are_read_and_totals_are_not(tmp_path):
    (tmp_path / "r.xml").write_text(REPORT)
    assert [(case.id, case.outcome, case.message) for case in read_junit(tmp_path / "r.xml")] == [
        ("a::ok", "passed", ""),
        ("bad", "failed", "boom"),
        ("off", "skipped", ""),
    ]


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(st.integers(0, len(REPORT) - 1))
def test_a_report_that_is_cut_off_is_unreadable(tmp_path_factory, length):
    report = tmp_path_factory.getbasetemp() / "cut.xml"
    report.write_text(REPORT[:length])
    with pytest.raises(UnreadableReport):
        read_junit(report)
