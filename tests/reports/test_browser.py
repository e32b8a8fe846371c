"""The HTML report in a real browser."""

import base64

import pytest

from pytest_retort.scoring.checks.fixtures.browser import started_browser
from pytest_retort.values.score import Finding, Judgement
from tests.support.commands import retort
from tests.support.programs import need
from tests.support.runs import add_transcript, make_score, shell, write_run

pytestmark = pytest.mark.slow

MARKUP = "</script><!--<img src=x onerror=document.title='ran'>\"&amp;"
PICTURE = base64.b64decode("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    results = tmp_path_factory.mktemp("results")
    for number in range(60):
        language = ("c", "cpp", "clojure")[number % 3]
        effort = ("high", "xhigh")[number % 2]
        stack = {"language": language, "effort": effort, "replicate": number // 6 + 1}
        write_run(results, id=f"run-{number}", seconds=9 + number * 7, cost=0.1 + number, **stack)
    finding = Finding(severity="low", kind="scope", text=MARKUP)
    score = make_score(met=False, judgement=Judgement(model="j", findings=(finding,)))
    odd = write_run(results, "failed", id="odd-run", cost=None, score=score, model=MARKUP)
    add_transcript(odd, MARKUP, shell("x" * 300, MARKUP))
    notes = results / "notes"
    notes.mkdir()
    (notes / "dot.gif").write_bytes(PICTURE)
    (notes / "odd-run.md").write_text(
        f"*Odd.* ![a](dot.gif) ![far](http://127.0.0.1/a.png) {MARKUP}"
    )
    retort("report", "--dir", results, "--notes", notes, "-o", results / "report.html")
    return results / "report.html"


@pytest.fixture(scope="module")
def browser():
    need("chromium")
    with started_browser() as browser:
        yield browser


@pytest.fixture
def page(browser, report):
    """Any error, or any request for more than the file, fails the test."""
    page = browser.new_page(viewport={"width": 375, "height": 700})
    trouble = []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.url.startswith("file:") or trouble.append(request))
    page.goto(report.as_uri())
    yield page
    page.close()
    assert trouble == []


def column(page, number):
    return page.locator(f"#table td:nth-child({number})").all_inner_texts()


def test_the_table_filters_by_whole_levels(page):
    for words, found in (("c", 20), ("c high", 10), ("effort=xhigh", 30), ("cloj", 20), ("zz", 0)):
        page.fill("#search", words)
        assert page.inner_text("#count") == f"{found} of 61"
    page.fill("#search", "")
    page.select_option("#status", "failed")
    assert column(page, 1) == ["odd-run"]


def test_the_table_sorts_by_value_with_unknown_last(page):
    page.get_by_role("button", name="cost").click()
    assert column(page, 6)[:3] == ["$0.10", "$1.10", "$2.10"]
    page.get_by_role("button", name="cost").click()
    assert len(column(page, 6)) == 50
    page.click("#more")
    costs = column(page, 6)
    assert (costs[0], costs[-1]) == ("$59.10", "unknown")


def test_a_run_has_a_page_where_markup_is_text(page):
    page.locator("#table").get_by_role("link", name="odd-run").click()
    page.locator("#page h1").wait_for()
    text = page.inner_text("#page")
    assert f'[Text] "{MARKUP}"' in text
    assert f"scope\t{MARKUP}" in text
    assert "A model's opinion (j)" in text
    assert page.inner_text("#page aside em") == "Odd."
    assert page.evaluate("[...document.images].map(image => image.src.slice(0, 14))") == [
        "data:image/gif"
    ]
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.go_back()
    page.locator("#table").wait_for()
    assert page.evaluate("document.getElementById('table').getBoundingClientRect().top") < 700


def test_a_dot_leads_to_its_run(page):
    page.locator("svg a[href='#run-run-0']").last.click()
    page.locator("#page h1").wait_for()
    assert "9.0 s" in page.inner_text("#page")


def test_it_fits_a_phone_and_follows_dark_mode(page):
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    paper = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(paper) == "rgb(255, 255, 255)"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(paper) == "rgb(17, 21, 26)"
