import json

import pytest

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
]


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


@pytest.mark.requirement("R12")
def test_has_three_tests(solution):
    assert solution.tests.passed >= 3, "at least 3 tests that pass and use the source"
