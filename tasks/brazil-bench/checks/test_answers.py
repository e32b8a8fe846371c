import pytest

pytestmark = pytest.mark.no_leftovers


@pytest.mark.requirement("R2")
def test_reads_each_match_file(examine):
    examine("each_file")


@pytest.mark.requirement("R2")
def test_reads_the_player_file(examine):
    examine("given_players")


@pytest.mark.requirement("R3")
def test_matches_by_team(examine):
    examine("matches_by_team")


@pytest.mark.requirement("R4")
def test_matches_by_date(examine):
    examine("matches_by_date")


@pytest.mark.requirement("R4")
def test_matches_by_season(examine):
    examine("matches_by_season")


@pytest.mark.requirement("R5")
def test_matches_by_competition(examine):
    examine("matches_by_competition")


@pytest.mark.requirement("R6")
def test_records(examine):
    examine("records")


@pytest.mark.requirement("R6")
def test_any_spelling_gives_the_same_record(examine):
    examine("records_by_spelling")


@pytest.mark.requirement("R6")
def test_namesakes_are_other_clubs(examine):
    examine("records_of_namesakes")


@pytest.mark.requirement("R7")
def test_players_by_name(examine):
    examine("players_by_name")


@pytest.mark.requirement("R8")
def test_players_by_nationality_and_club(examine):
    examine("players_by_origin")


@pytest.mark.requirement("R9")
def test_standings(examine):
    examine("standings")


@pytest.mark.requirement("R10")
def test_competition_stats(examine):
    examine("competition_stats")


@pytest.mark.requirement("R10")
def test_biggest_wins(examine):
    examine("biggest_wins")


@pytest.mark.requirement("R11")
def test_head_to_head(examine):
    examine("head_to_head")
