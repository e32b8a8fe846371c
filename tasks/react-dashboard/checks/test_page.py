import time
from itertools import combinations
from urllib.parse import urlsplit

import pytest
from dashboard import ENDPOINT, METRICS, has_word

pytestmark = pytest.mark.no_leftovers

ALERT_SECONDS = 5 + 1.5  # the prompt's, and some for a busy machine
TRENDS = ("up", "down", "stable")
NAMES = {metric["name"] for metric in METRICS}
SCROLLS_SIDEWAYS = "document.documentElement.scrollWidth > innerWidth + 1"
IS_LABELLED = """field => [...field.labels].some(label => label.textContent.trim())
    || ["aria-label", "aria-labelledby"].some(name => field.getAttribute(name)?.trim())"""


@pytest.mark.requirement("R1")
def test_shows_every_fetched_metric(dashboard):
    metrics = [{**METRICS[0], "id": f"g{n}", "name": f"Gauge {n} west"} for n in range(10, 35)]
    dashboard.open(metrics)
    assert dashboard.soon(lambda: len(dashboard.cards()) == 25), "a card for each of 25 metrics"


@pytest.mark.requirement("R2")
def test_a_card_has_the_value_and_the_trend(dashboard):
    def is_right(metric):
        words = dashboard.cards().get(metric["name"], {}).get("words", "")
        trends = [trend for trend in TRENDS if has_word(words, trend)]
        return has_word(words, metric["value"]) and trends == [metric["trend"]]

    dashboard.open()
    for metric in METRICS:
        assert dashboard.soon(lambda metric=metric: is_right(metric)), f"a card for {metric}"


@pytest.mark.requirement("R3")
def test_filter(dashboard):
    dashboard.open()
    for typed in ("hARB", "zzz", ""):
        dashboard.field().clear()
        dashboard.field().press_sequentially(typed)
        kept = {name for name in NAMES if typed.lower() in name.lower()}
        shows_them = dashboard.soon(lambda kept=kept: set(dashboard.cards()) == kept)
        assert shows_them, f"with {typed!r} typed, just the cards {sorted(kept)}"


@pytest.mark.requirement("R3")
def test_the_filter_takes_plain_text_and_looks_at_names_alone(dashboard):
    dashboard.open()
    for typed in ("h.rbour", "stable"):
        dashboard.field().fill("")
        dashboard.await_cards()
        dashboard.field().press_sequentially(typed)
        assert dashboard.soon(lambda: not dashboard.cards()), f"no card with {typed!r} typed"


@pytest.mark.requirement("R4")
def test_layout(page, dashboard):
    def has_columns():
        pairs = combinations(dashboard.cards().values(), 2)
        return any(a["right"] <= b["left"] + 1 or b["right"] <= a["left"] + 1 for a, b in pairs)

    page.set_viewport_size({"width": 1280, "height": 800})
    dashboard.open()
    assert dashboard.soon(has_columns), "cards side by side"
    page.set_viewport_size({"width": 375, "height": 700})
    page.reload()
    dashboard.await_cards()
    assert dashboard.soon(lambda: not has_columns()), "cards in one column"
    assert dashboard.soon(lambda: not page.evaluate(SCROLLS_SIDEWAYS)), "no sideways scrolling"


@pytest.mark.requirement("R5")
def test_loading(page, dashboard):
    held = []
    page.route(ENDPOINT, lambda route: held.append(route))
    page.goto("/", wait_until="commit")
    assert dashboard.soon(lambda: held, seconds=10), "a request for /api/metrics"
    assert dashboard.soon(lambda: dashboard.says("loading")), '"Loading" before the answer'
    assert not dashboard.alerts(), "no alert while it loads"
    page.route(ENDPOINT, lambda route: route.fulfill(json=METRICS))
    for route in held:
        route.fulfill(json=METRICS)
    dashboard.await_cards()
    assert dashboard.soon(lambda: not dashboard.says("loading")), 'no "Loading" after the answer'
    assert not dashboard.alerts(), "no alert after a good answer"


@pytest.mark.requirement("R5")
@pytest.mark.parametrize(
    "fail",
    [lambda route: route.fulfill(status=500, json=[]), lambda route: route.abort()],
    ids=["status-500", "no-connection"],
)
def test_error(page, dashboard, fail):
    failed_at = []
    page.route(ENDPOINT, lambda route: (failed_at.append(time.monotonic()), fail(route)))
    page.goto("/")
    assert dashboard.soon(lambda: failed_at, seconds=10), "a request for /api/metrics"
    left = failed_at[0] + ALERT_SECONDS - time.monotonic()
    assert dashboard.soon(dashboard.alerts, seconds=left), "an alert within 5 s of the failure"


@pytest.mark.requirement("R5")
def test_no_metrics_are_no_failure(page, dashboard):
    page.route(ENDPOINT, lambda route: route.fulfill(json=[]))
    with page.expect_response(ENDPOINT):
        page.goto("/")
    assert dashboard.soon(lambda: not dashboard.says("loading")), 'no "Loading" after the answer'
    assert not dashboard.alerts(), "no alert for an empty list"


@pytest.mark.requirement("R6")
def test_the_endpoint_is_mocked(http):
    response = http.get("/api/metrics")
    assert response.status_code == 200
    metrics = response.json()
    assert isinstance(metrics, list) and len(metrics) >= 3, "an array of at least 3 metrics"
    for metric in metrics:
        assert {"id", "name", "value"} <= set(metric), "an id, a name and a value"
        assert metric["trend"] in TRENDS


@pytest.mark.requirement("R6")
def test_the_sample_is_always_the_same(http):
    first = http.get("/api/metrics").json()
    assert all(http.get("/api/metrics").json() == first for _ in range(3)), "the same sample"


@pytest.mark.requirement("R6")
def test_nothing_comes_from_outside(page, dashboard):
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    dashboard.open()
    outside = [url for url in urls if urlsplit(url).hostname not in (None, "127.0.0.1")]
    assert not outside, f"no request to another host, but it asked for {outside}"


@pytest.mark.requirement("R7")
def test_markup(page, dashboard):
    dashboard.open()
    found = {
        "a lang on the page": page.evaluate("document.documentElement.lang"),
        "a main landmark": page.get_by_role("main").count(),
        "an h1": page.get_by_role("heading", level=1).count(),
        "cards as list items": all(card["in_list"] for card in dashboard.cards().values()),
        "a label for the text field": dashboard.field().evaluate(IS_LABELLED),
    }
    if missing := [what for what, is_there in found.items() if not is_there]:
        pytest.fail(", ".join(missing))
