"""Feature: questions about players."""


def names(found):
    return [player["name"] for player in found["players"]]


def test_given_part_of_a_name_when_searching_then_the_best_comes_first(queries):
    assert names(queries.search_players(name="exemplo")) == ["Caio Exemplo", "Zé Exemplo"]


def test_given_a_club_when_searching_then_a_longer_name_is_another_club(queries):
    assert names(queries.search_players(club="Santos")) == ["Caio Exemplo"]


def test_given_a_nationality_and_a_club_when_searching_then_both_apply(queries):
    assert names(queries.search_players(nationality="brazil", club="Gremio")) == ["Zé Exemplo"]
