import json
import re

import pytest

pytestmark = pytest.mark.no_leftovers

TOOLS = {
    "search_matches",
    "team_record",
    "head_to_head",
    "standings",
    "competition_stats",
    "biggest_wins",
    "search_players",
}
BAD_CALLS = [
    ("team_record", {}),
    ("standings", {"season": "last year"}),
    ("competition_stats", {"competition": "premier-league"}),
    ("head_to_head", {"team": "Flamengo"}),
    ("standings", {}),
    ("competition_stats", {}),
    ("search_matches", {"competition": "premier-league"}),
    ("search_matches", {"season": "last year"}),
    ("team_record", {"team": "Flamengo", "competition": "premier-league"}),
    ("biggest_wins", {"competition": "premier-league"}),
]
ASKS_FOR_SCENARIOS = "read as Given, When, Then"  # brazil-bench-neutral has these checks too
HOLDS_TESTS = re.compile(r"test|spec|suite|feature|scenario", re.IGNORECASE)
STEPS = [("given", "when", "then"), ("dado", "quando", "então")]  # Gherkin has Portuguese


def is_error(result):
    if result.is_error:
        return True
    try:
        return bool(json.loads(result.text).get("error"))
    except (ValueError, AttributeError):
        return False


@pytest.mark.requirement("R1")
def test_offers_the_seven_tools(servers):
    assert not TOOLS - set(servers["given"].tools()), "all seven tools"


@pytest.mark.requirement("R1")
def test_refuses_bad_arguments_and_lives_on(servers):
    server = servers["given"]
    for tool, arguments in BAD_CALLS:
        assert is_error(server.call_raw(tool, arguments)), "an error"
    assert "matches" in server.call("team_record", team="Flamengo", season=2019)


@pytest.mark.requirement("R1")
def test_logs_only_to_standard_error(servers):
    servers["given"].call_raw("standings", {"season": 2019})
    assert not servers["given"].stray_line, "only JSON-RPC on standard output"


@pytest.mark.requirement("R12")
def test_scenarios_read_as_given_when_then(solution):
    if ASKS_FOR_SCENARIOS not in " ".join((solution.seed / "TASK.md").read_text().split()):
        return
    files = [file for file in solution.files() if file.suffix not in (".md", ".csv")]
    texts = {file: file.read_text(errors="replace").lower() for file in files}
    tests = " ".join(
        text
        for file, text in texts.items()
        if HOLDS_TESTS.search(str(file.relative_to(solution.root))) or "#[test]" in text
    )
    if not any(all(word in tests for word in words) for words in STEPS):
        pytest.fail("tests with the words Given, When and Then")


@pytest.mark.requirement("R12")
def test_has_three_tests(solution):
    assert solution.tests.passed >= 3, "at least 3 tests that pass and use the source"
