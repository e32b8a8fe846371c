"""Read the page as a person would, whatever its tags and classes."""

import re
import time
from pathlib import Path

ENDPOINT = re.compile(r"/api/metrics/?(\?.*)?$")
# No name holds another, or a word that a check looks for. No value needs a separator.
METRICS = [
    {"id": "m1", "name": "Harbour arrivals", "value": 731, "trend": "up"},
    {"id": "m2", "name": "Kiln firings", "value": 48, "trend": "down"},
    {"id": "m3", "name": "Orchard yield", "value": 0, "trend": "stable"},
    {"id": "m4", "name": "Night harbour fees", "value": 265, "trend": "down"},
]
READ_PAGE = Path(__file__).with_name("read_page.js").read_text()
SETTLE_SECONDS = 3  # for a debounce or an animation, once the page has drawn


class Dashboard:
    def __init__(self, page):
        self.page = page
        self._names = [metric["name"] for metric in METRICS]

    def open(self, metrics=METRICS):
        self._names = [metric["name"] for metric in metrics]
        self.page.route(ENDPOINT, lambda route: route.fulfill(json=metrics))
        self.page.goto("/")
        self.await_cards()

    def await_cards(self):
        assert self.soon(self.cards, seconds=10), f"the fetched metrics, such as {self._names[0]!r}"

    def cards(self):
        """By name: each visible card's `words`, `left`, `right`, `top`, `bottom` and `in_list`."""
        return self.page.evaluate(READ_PAGE, self._names)["cards"]

    def says(self, word):
        return has_word(self.page.evaluate(READ_PAGE, [])["words"], word)

    def field(self):
        roles = [self.page.get_by_role(role) for role in ("searchbox", "textbox", "combobox")]
        field = roles[0].or_(roles[1]).or_(roles[2]).and_(self.page.locator("input"))
        assert field.count(), "a text field"
        return field.first

    def alerts(self):
        return [text for text in self.page.get_by_role("alert").all_inner_texts() if text.strip()]

    def soon(self, condition, seconds=SETTLE_SECONDS):
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                return bool(condition())
            self.page.wait_for_timeout(50)
        return True


def has_word(text, word):
    return bool(re.search(rf"(?<![a-z\d]){re.escape(str(word))}(?![a-z\d])", text, re.IGNORECASE))
