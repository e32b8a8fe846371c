"""Feature: each real match counts once, under the right clubs and season."""


def test_given_a_match_in_three_files_when_counted_then_it_counts_once(queries):
    assert queries.head_to_head("Flamengo", "Athletico", season=2019)["matches"] == 1


def test_given_two_atleticos_when_one_is_asked_for_then_the_other_stays_out(queries):
    assert queries.team_record("Atlético - MG", season=2019)["matches"] == 1


def test_given_a_bare_name_when_asked_for_then_it_means_the_serie_a_club(queries):
    assert queries.team_record("Flamengo", competition="copa-do-brasil")["matches"] == 0
    assert queries.team_record("Flamengo - PI")["losses"] == 1


def test_given_a_match_in_february_2021_when_asked_by_season_then_it_is_in_2020(queries):
    assert queries.search_matches(season=2020)["total"] == 2
    assert queries.search_matches(season=2021)["total"] == 0


def test_given_missing_scores_when_merged_then_they_are_filled_or_left_out(queries):
    record = queries.team_record("Santos", season=2022)
    assert (record["matches"], record["goals_for"], record["goals_against"]) == (1, 1, 2)


def test_given_a_season_when_the_table_is_computed_then_it_is_best_first(queries):
    table = queries.standings(2019)["table"]
    assert [(row["team"], row["points"]) for row in table] == [
        ("Atletico-MG", 3),
        ("Flamengo-RJ", 3),
        ("Atletico-PR", 0),
    ]
