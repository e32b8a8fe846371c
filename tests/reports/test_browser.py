"""The HTML report in real browsers."""

import base64
import os
import subprocess
import sys

import pytest
from selenium.webdriver import Keys

from pytest_retort.task.load import load_task
from pytest_retort.testing import ModelServer, PlaySolution, Say, Shell
from pytest_retort.values.attempt import Step, Usage
from pytest_retort.values.score import Finding, Judgement, RequirementResult
from tests.support.browsers import Browser
from tests.support.commands import retort
from tests.support.hermetic import real_agents
from tests.support.programs import outside_data
from tests.support.runs import add_transcript, make_score, shell, write_run, write_suite
from tests.support.userfiles import write
from tests.support.viewing import viewing

pytestmark = pytest.mark.slow

MARKUP = "</script><!--<img src=x onerror=document.title='ran'>\"&amp;"
FILE_NAME = "<img src=x onerror=alert(1)>.py"
PICTURE = base64.b64decode("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==")
PAPER = {"light": "rgb(255, 255, 255)", "dark": "rgb(17, 21, 26)"}
# Each browser meets both widths and both schemes, and each width both schemes.
SCREENS = ["chromium-light-1280", "chromium-dark-375", "firefox-dark-1280", "firefox-light-375"]
every_screen = pytest.mark.parametrize("screen", SCREENS, indirect=True)
each_browser = pytest.mark.parametrize("screen", SCREENS[::3], indirect=True)
one_screen = pytest.mark.parametrize("screen", SCREENS[:1], indirect=True)


def report_of(results, *options):
    retort("report", "--dir", results, "-o", results / "report.html", *options)
    return (results / "report.html").as_uri()


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    """One task, 60 runs of six stacks, and one run in which all text is markup."""
    results = tmp_path_factory.mktemp("few")
    for number in range(60):
        language, effort = ("c", "cpp", "clojure")[number % 3], ("high", "xhigh")[number % 2]
        stack = {"language": language, "effort": effort, "replicate": number // 6 + 1}
        write_run(results, id=f"run-{number}", seconds=9 + number * 7, cost=0.1 + number, **stack)
    score = make_score(
        requirements=(RequirementResult(id="R7", text=MARKUP, met=False, evidence=MARKUP),),
        judgement=Judgement(
            model="j", findings=(Finding(severity="low", kind="scope", text=MARKUP),)
        ),
    )
    fields = {"model": MARKUP, "archived": True, "refused_hosts": {"far.test:443": 2}}
    odd = write_run(results, "failed", id="odd-run", cost=None, score=score, **fields)
    paid = [Step(tool_calls=(shell(f"echo {n}", MARKUP),), usage=Usage(cost_usd=n)) for n in (1, 2)]
    add_transcript(odd, MARKUP, *paid, shell("x" * 300, "", 1))
    write(odd.work, {FILE_NAME: f"def one():\n    return 1  # {MARKUP}\n"})
    write(
        results / "notes", {"odd-run.md": f"*Odd.* ![a](dot.gif) ![b](http://127.0.0.1/) {MARKUP}"}
    )
    (results / "notes" / "dot.gif").write_bytes(PICTURE)
    return report_of(results, "--notes", results / "notes")


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    results = tmp_path_factory.mktemp("suite")
    write_suite(results, "11101111", model="large", effort="high", cost=4.0)
    write_suite(results, "10101011", model="small", effort="high", cost=0.5)
    write_suite(results, ["1", "1", "10", "0", "0", "0", "e", "0"], model=MARKUP, effort="low")
    return report_of(results)


@pytest.fixture(scope="module")
def screen(request, tmp_path_factory):
    name, scheme, width = request.param.split("-")
    browser = Browser(name, scheme, int(width), tmp_path_factory.mktemp("home"))
    yield browser
    browser.driver.quit()


@pytest.fixture
def page(screen):
    """An error in a script, or a request that the page's own policy refused, fails the test."""
    yield screen
    assert screen.js("trouble") == []


def assert_fits(page):
    assert page.js("document.documentElement.scrollWidth") <= page.width
    wide = "arguments[0].filter(box => box.scrollWidth > box.clientWidth).map(box => box.innerText)"
    assert page.js(wide, page.shown(".scroll:not(.tall)")) == []


def assert_labels_are_whole(page):
    outside = """arguments[0].filter(label => {
        const box = label.getBoundingClientRect();
        return box.left < 0 || box.right > innerWidth || label.textContent.includes("…");
    }).map(label => label.textContent)"""
    assert page.js(outside, page.shown(".plot text")) == []


@every_screen
def test_each_kind_of_page_fits_and_is_accessible(page, few, suite):
    for report, places in (
        (suite, {"top": ".plot svg"}),
        (
            few,
            {"top": "#picks", "task-books": "#page figure + figure svg", "run-odd-run": ".steps"},
        ),
    ):
        page.open(report)
        assert page.js("getComputedStyle(document.body).backgroundColor") == PAPER[page.scheme]
        for place, last_drawn in places.items():
            page.js("location.hash = arguments[0]", place)
            page.find(last_drawn)
            page.js("scrollTo(0, 0)")
            assert_fits(page)
            assert_labels_are_whole(page)
            faults = page.accessibility_faults()
            assert not faults, faults
    if page.width < 400:
        page.js("location.hash = 'picks'")
        cell = page.find(".cards td.figure", "$")
        assert page.js("getComputedStyle(arguments[0], '::before').display", cell) == "block"
        assert cell.get_attribute("data-label") == "cost per pass"


@each_browser
def test_the_first_screen_is_the_answer(page, suite):
    page.open(suite)
    assert page.texts(".answer") == ["Best so far: large, effort=high."]
    page.until(lambda: page.shown(".plot svg"))
    first = ".answer, .lead" + ", .board tr, .plot" * (page.width > 400)
    assert max(each.rect["y"] + each.rect["height"] for each in page.shown(first)) < 800
    assert "1 error left out" in page.texts(".board td:nth-child(3) .caveat")
    assert {"large, effort=high", "small, effort=high"} <= set(page.texts(".plot text"))


@each_browser
def test_filter_and_order_are_in_the_address(page, few):
    page.open(few)
    for words, found in (("c high", 10), ("model=small language=c", 20), ("cloj", 20), ("zz", 0)):
        page.type("#search", words)
        assert page.texts("#count") == [f"{found} of 61"]
    page.type("#search", "cpp")
    for _ in range(2):
        page.find("th button", "cost").click()
    costs = page.texts("#table td[data-label=cost]")
    assert costs[:2] == ["$58.10", "$55.10"]
    page.find("#table a", "run-58").click()
    page.find("#page h1", "passed")
    page.driver.back()
    page.until(lambda: page.texts("#table td[data-label=cost]") == costs)
    assert 0 < page.js("document.querySelector('#table a').getBoundingClientRect().top") < 800
    page.open(page.driver.current_url)
    assert page.texts("#table td[data-label=cost]") == costs
    assert page.find("#search").get_attribute("value") == "cpp"
    assert "tokens" not in page.texts("#table th")  # no run knows them
    page.open(f"{few}#runs?sort=-cost_usd&rows=61")
    assert page.texts("#table td[data-label=cost]")[-2:] == ["$0.10", "unknown"]


@each_browser
def test_a_run_shows_its_evidence_first_and_markup_stays_text(page, few):
    page.open(f"{few}#runs?status=failed")
    page.find("#table a", "unmet: R7").click()
    assert page.find("#page .lines").rect["y"] < 700
    assert page.texts("#page .lines, .said") == [MARKUP, MARKUP]
    assert page.texts(".file summary code") == [FILE_NAME]
    assert page.texts(".code .k") == ["def", "return"]
    assert page.texts(".code .c") == [f"# {MARKUP}"]
    assert page.texts(".spent") == ["$1.00", "$3.00"]
    assert page.find("#page p", "far.test:443 (2 times)")
    assert page.texts(".call pre") == []
    page.find(".call summary", "echo 1").click()
    assert page.texts(".call pre") == ["echo 1", MARKUP]
    assert page.js("[...document.images].map(image => image.src.slice(0, 14))") == [
        "data:image/gif"
    ]
    page.find("#page a", "Show both").click()
    page.until(lambda: page.texts(".sides h2 .status") == ["failed", "passed"])
    assert_fits(page)


@one_screen
@pytest.mark.parametrize(
    ("name", "heading"),
    [
        ("run-odd", "failed books"),
        ("run-n-5", "passed books"),
        ("run-run", "61 runs match"),
        ("run-nothing", "There is no run “nothing”"),
        ("run-%E0", "There is no run “%E0”"),
        ("task-nothing", "There is no task"),
        ("compare?first=odd-run", "There is no run “”"),
    ],
)
def test_a_short_or_unknown_address_says_so(page, few, name, heading):
    page.open(f"{few}#{name}")
    assert page.find("h1").text.startswith(heading)


@each_browser
def test_the_grid_and_two_stacks_by_keyboard(page, suite):
    page.open(suite)
    assert page.texts("#grid-table tbody th")[:2] == ["t003", "t005"]
    assert page.texts("#grid-table tbody .health")[::7] == [
        "no stack passesalways fails R1",
        "all pass",
    ]
    page.js("document.getElementById('a').focus()")
    page.press("large", Keys.TAB, "small", Keys.TAB)
    assert page.texts("#grid-table tbody th") == ["t005", "t001"]
    assert (
        "large, effort=high did better on 2 and small, effort=high on 0" in page.texts("#grid p")[0]
    )
    page.until(lambda: page.js("document.activeElement.text") == "t005" or page.press(Keys.TAB))
    page.press(Keys.DOWN, Keys.RIGHT, Keys.RIGHT, Keys.ENTER)
    assert page.find("#page h1").text == "failed t001"
    assert page.js("document.activeElement.tagName") == "H1"


@each_browser
def test_a_plot_has_a_key_and_tooltips_by_touch_and_keyboard(page, suite):
    def colours():
        return len({dot.get_attribute("stroke") for dot in page.shown(".dots_marks path")})

    page.open(suite)
    page.find(".plot svg")
    assert page.texts(".key button") == [f"● {MARKUP}", "● large", "● small"]
    assert colours() == 3
    page.choose(".key select", "effort")
    page.until(lambda: colours() == 2)
    page.find(".key button", "low").click()
    assert len(page.shown(".dots_marks .faded")) == 2
    page.tap(page.find(".dots_marks path:not(.faded)"))
    assert page.find(".tip a").text == f"{MARKUP}, effort=low"
    page.find(".key button", "low").click()
    page.find(".plot").send_keys(Keys.ESCAPE, Keys.RIGHT)
    assert page.texts(".tip a") == ["small, effort=high"]
    page.press(Keys.ENTER)
    page.find("#count", "8 of 25")


@one_screen
def test_view_follows_an_experiment(page, tmp_path):
    with viewing(tmp_path / "results") as url:
        page.open(url)
        page.find("p", "There are no runs")
        write_run(tmp_path / "results", "running", id="first", result=None)
        page.find("#live", "1 run running")
        page.find("#table a", "first").click()
        page.find("#page h1", "running")
        add_transcript(folder := write_run(tmp_path / "results", id="first"), "All done.")
        folder.write_launch(folder.launch())
        page.find(".said", "All done.")
    page.find("#live", "The server has stopped")


@one_screen
def test_long_logs_of_real_clis_beside_the_teams_change(page, tmp_path, monkeypatch):
    real_agents(monkeypatch, "claude", "codex")
    files = {
        "double/task.yaml": "{prompt: Double it., languages: [python], own_tests: optional, "
        "mined_from: 4f2a91c}",
        "double/seed/shop.py": "def double(n):\n    return n\n",
        "double/solutions/reference/python/shop.py": "def double(n):\n    return 2 * n\n",
        "double/checks/test_it.py": "def test_it(solution):\n"
        "    assert '2 * n' in (solution.path / 'shop.py').read_text()\n",
        "m.yaml": "{tasks: [./double], factors: {model: [claude-haiku-4-5, gpt-5.6-luna]}}",
    }
    write(tmp_path, files)
    solve = PlaySolution(tasks=[load_task("./double", relative_to=tmp_path)])
    with ModelServer([*(Shell(f"seq {n} 1500") for n in range(25)), solve, Say()]) as server:
        command = [sys.executable, "-m", "pytest", "--retort-matrix=m.yaml"]
        subprocess.run(command, cwd=tmp_path, env=os.environ | server.environment(), check=True)
    (tmp_path / "double").rename(tmp_path / "gone")
    results = tmp_path / ".retort"
    runs = retort("show", "--dir", results, "--format=json").json["runs"]
    with viewing(results) as url:
        for run, (address, is_cut) in zip(
            runs, [(report_of(results), True), (url, False)], strict=True
        ):
            page.open(f"{address}#run-{run['id']}")
            page.find("h2", "The team's own change")
            assert page.texts(".sides ins") == ["return 2 * n"] * 2
            assert page.texts(".sides del") == ["return n"] * 2
            spent = [float(text.lstrip("≈ $")) for text in page.texts(".spent")]
            assert page.texts(".spent")[0].startswith("≈") == ("codex" in run["stack"])
            assert len(spent) > 25 and spent == sorted(spent)
            assert spent[-1] == pytest.approx(run["cost_usd"], abs=0.01)
            page.find(".call summary", "seq 3 ").click()
            output = page.texts(".call pre")[-1]
            assert ("characters left out" in output, "\n800\n" in output) == (is_cut, not is_cut)
            assert_fits(page)


@pytest.mark.parametrize("screen", SCREENS[:2], indirect=True)
@pytest.mark.parametrize("data", ["retort/master.db", "swe-bench/results.csv"])
def test_published_results_fit(page, tmp_path, data):
    source = outside_data(data)
    if source.suffix == ".csv":  # every stack, on a fifth of the tasks
        header, *rows = source.read_text().splitlines()
        tasks = set(sorted({row.split(",")[1] for row in rows})[::5])
        source = tmp_path / source.name
        source.write_text("\n".join([header, *(r for r in rows if r.split(",")[1] in tasks)]))
    retort("import", source, "--dir", tmp_path / "results")
    page.open(report_of(tmp_path / "results"))
    page.find(".plot svg")
    assert_fits(page)
    assert_labels_are_whole(page)
