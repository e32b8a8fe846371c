"""Feature: questions about matches."""

from datetime import date


def test_given_a_date_range_when_searching_then_both_ends_count(queries):
    found = queries.search_matches(date_from=date(2010, 7, 6), date_to=date(2010, 10, 13))
    assert [match["date"] for match in found["matches"]] == ["2010-10-13", "2010-07-06"]


def test_given_a_limit_when_searching_then_the_total_ignores_it(queries):
    found = queries.search_matches(season=2010, limit=1)
    assert (found["total"], len(found["matches"])) == (2, 1)


def test_given_a_venue_when_asked_for_a_record_then_only_those_matches_count(queries):
    record = queries.team_record("Flamengo", venue="away", season=2010)
    assert (record["matches"], record["wins"], record["goals_for"]) == (1, 1, 4)


def test_given_a_season_when_asked_for_figures_then_they_add_up(queries):
    assert queries.competition_stats("serie-a", 2010) == {
        "matches": 2,
        "goals": 6,
        "avg_goals": 3,
        "home_wins": 0,
        "draws": 1,
        "away_wins": 1,
    }


def test_given_an_away_rout_and_a_draw_when_ranking_wins_then_only_the_rout_is_listed(queries):
    assert [match["away_goals"] for match in queries.biggest_wins(season=2010)["matches"]] == [4]


def test_given_a_season_with_no_matches_when_asked_then_the_answer_is_empty(queries):
    assert queries.standings(1990) == {"table": []}
    assert queries.competition_stats("serie-a", 1990)["avg_goals"] == 0
