"""What is asked, by topic.

A question is dropped if policies disagree on it. The first few of each topic are asked again on
the altered files.
"""

from functools import partial
from itertools import islice

from .clubs import club_of
from .sources import EXTENDED

A, B, C, CUP, LIBERTADORES = "serie-a", "serie-b", "serie-c", "copa-do-brasil", "libertadores"
ALL = 100  # the highest limit, and above any club's matches in a season
NO_SEASON = 1990
MANY_SPELLINGS = (
    "Athletico-PR",
    "Atletico-MG",
    "Atletico-GO",
    "America-MG",
    "Vasco-RJ",
    "Botafogo-RJ",
    "Bahia-BA",
    "Sport-PE",
    "Sao Paulo-SP",
)
# Four of these matches have a score in one file and NA in another. A server may fill them in
# or leave them out, so either answer is accepted; counting them as 0-0 is neither.
WITH_MISSING_SCORES = {"team": "Corinthians", "venue": "home", "competition": A, "season": 2022}


def agreed(*questions):
    return [question for question in questions if question.agreed]


def first(count, questions):
    """The first few that are agreed and about at least one match."""
    usable = (each for each in questions if each.agreed and any(each.answers[0].values()))
    return list(islice(usable, count))


def each_file(oracle):
    """Seasons that a single file has."""
    stats = partial(oracle.ask, "competition_stats")
    return agreed(
        stats(competition=A, season=2006),
        stats(competition=CUP, season=2012),
        stats(competition=LIBERTADORES, season=2019),
        oracle.ask("team_record", team="Botafogo-RJ", competition=A, season=2023),
    )


def matches_by_team(oracle):
    ask = partial(oracle.ask, "search_matches", limit=ALL)
    return [
        *agreed(
            ask(team="Flamengo", season=2019),
            ask(team="Atlético-MG", competition=A, season=2021),
            ask(team="Vasco", venue="away", competition=A, season=2018),
            ask(team="Athletico Paranaense", venue="home", competition=A, season=2019),
            ask(team="Palmeiras", opponent="Santos", venue="all", season=2019),
            ask(team="Santos", opponent="Palmeiras", venue="home", competition=A, season=2017),
            ask(team="Corinthians", competition=A, season=2017, limit=5),
            ask(team="Flamengo", season=NO_SEASON),
        ),
        ask(**WITH_MISSING_SCORES),
    ]


def matches_by_date(oracle):
    ask = partial(oracle.ask, "search_matches", competition=A, limit=5)
    # One file has 2010, so nobody can dispute which day a match was on.
    days = sorted({report.day.isoformat() for report in oracle.reports if report.season == 2010})
    early, late = days[2], days[-3]
    return agreed(
        ask(date_from="2019-04-01", date_to="2019-06-30"),
        ask(date_from="2010-05-01", date_to="2010-06-30"),
        ask(date_from=early, date_to=early, limit=ALL),
        ask(season=2010, date_from=late),
        ask(season=2010, date_to=early),
        ask(team="Santos", date_from="2020-01-01", date_to="2021-04-30", limit=ALL),
        oracle.ask(
            "search_matches", team="Flamengo", date_from="2019-01-01", date_to="2019-12-31", limit=5
        ),
    )


def matches_by_season(oracle):
    ask = partial(oracle.ask, "search_matches", limit=5)
    return agreed(
        ask(competition=A, season=2021),
        ask(season=2012),
        ask(team="Flamengo", competition=A, season=2020, limit=ALL),
        ask(competition=B, season=2021),
        ask(competition=LIBERTADORES, season=2020),
        ask(competition=A, season=2006, limit=ALL),
        oracle.ask("search_matches", competition=A, season=2006),
    )


def matches_by_competition(oracle):
    ask = partial(oracle.ask, "search_matches", limit=10)
    questions = agreed(
        *(ask(team="Flamengo", competition=name, season=2019) for name in (A, CUP, LIBERTADORES)),
        ask(team="Flamengo", competition=CUP, season=2014),
        ask(competition=LIBERTADORES),
    )
    for name in (A, B, C, CUP):
        seasons = oracle.seasons(name)
        questions += first(1, (ask(competition=name, season=season) for season in seasons))
    return questions


def records(oracle):
    ask = partial(oracle.ask, "team_record")
    return [
        *agreed(
            ask(team="Corinthians", competition=A, season=2017),
            ask(team="Flamengo", venue="home", competition=A, season=2019),
            ask(team="Flamengo", season=2019),
            ask(team="Atletico-MG", competition=A, season=2021),
            ask(team="Santos", venue="away", competition=A, season=2020),
            ask(team="Cruzeiro", competition=A, season=2003),
            ask(team="Palmeiras", venue="all", season=2013),
            ask(team="Palmeiras", competition=LIBERTADORES),
            ask(team="Santos", season=NO_SEASON),
        ),
        ask(**WITH_MISSING_SCORES),
    ]


def records_by_spelling(oracle):
    ask = partial(oracle.ask, "team_record", competition=A)
    spellings = {
        spelling
        for report in oracle.reports
        if report.file != EXTENDED or report.competition == A
        for spelling in report.spellings
    }
    questions = []
    for club in MANY_SPELLINGS:
        for found in first(1, (ask(team=club, season=year) for year in (2019, 2018, 2021))):
            own = sorted(spelling for spelling in spellings if club_of(spelling) == club)
            questions += [ask(team=name, season=found.arguments["season"]) for name in own]
    return questions


def records_of_namesakes(oracle):
    ask = partial(oracle.ask, "team_record")
    seasons = oracle.seasons(C)
    return [
        *agreed(
            ask(team="Flamengo", competition=CUP, season=2014),
            ask(team="Botafogo", competition=C),
            ask(team="Botafogo", season=2023),
        ),
        *first(1, (ask(team="Botafogo PB", competition=C, season=year) for year in seasons)),
        *first(1, (ask(team="Santos", competition=CUP, season=year) for year in (2018, 2017))),
    ]


def head_to_head(oracle):
    ask = partial(oracle.ask, "head_to_head")
    rivals = [("Palmeiras", "Corinthians"), ("Cruzeiro", "Atlético-MG"), ("Vasco", "Santos")]
    return [
        *agreed(
            ask(team="Palmeiras", opponent="Santos", competition=A, season=2019),
            ask(team="Cruzeiro", opponent="Corinthians", competition=CUP, season=2018),
            ask(team="Corinthians", opponent="Cruzeiro", season=2018),
            ask(team="Flamengo", opponent="Athletico-PR", season=2019),
            ask(team="Atlético-PR", opponent="Atletico Mineiro", competition=A, season=2019),
            ask(team="Atletico-GO", opponent="Atletico-MG", competition=A, season=2021),
            ask(team="Santos", opponent="Atletico Paranaense", season=2006),
            ask(team="Flamengo", opponent="Internacional", competition=A, season=2020),
            ask(team="Flamengo", opponent="Vasco", season=NO_SEASON),
        ),
        *first(2, (ask(team=team, opponent=rival, competition=A) for team, rival in rivals)),
    ]


def standings(oracle):
    seasons = sorted(oracle.seasons(A), key=lambda season: season not in (2019, 2021))
    tables = agreed(*(oracle.ask("standings", season=year) for year in (*seasons, NO_SEASON)))
    return [table for table in tables if _is_complete(table.answers[0])]


def _is_complete(table):
    return all(row["matches"] == 2 * (len(table) - 1) for row in table.values())


def competition_stats(oracle):
    ask = partial(oracle.ask, "competition_stats")
    return agreed(
        ask(competition=A, season=2018),
        ask(competition=A, season=2021),
        ask(competition=LIBERTADORES),
        ask(competition=A, season=2019),
        ask(competition=B, season=2023),
        ask(competition=CUP, season=2013),
        ask(competition=A, season=NO_SEASON),
    )


def biggest_wins(oracle):
    ask = partial(oracle.ask, "biggest_wins", limit=10)
    return agreed(
        ask(competition=A, season=2017),
        ask(competition=LIBERTADORES),
        ask(season=2012),
        ask(competition=A, season=2021, limit=3),
        ask(limit=3),
        ask(competition=A, season=2006, limit=ALL),
        ask(season=NO_SEASON),
    )


def given_players(oracle):
    return [oracle.ask("search_players", nationality="Brazil", limit=5)]


def players_by_name(oracle):
    ask = partial(oracle.ask, "search_players", limit=ALL)
    return [
        ask(name="Jônatas Ipê"),
        ask(name="quaresmeira"),
        ask(name="Quaresmeira", limit=2),
        ask(name="RESMEI"),
        ask(name="Hornbeam"),
        ask(name="Neymar"),
    ]


def players_by_origin(oracle):
    ask = partial(oracle.ask, "search_players", limit=ALL)
    return [
        ask(nationality="Brazil"),
        ask(nationality="Brazil", limit=2),
        ask(club="Grêmio"),
        ask(name="Quaresmeira", nationality="Brazil", club="Grêmio"),
        ask(nationality="Argentina", club="Cruzeiro"),
        ask(nationality="Portugal", club="Grêmio"),
    ]


ON_BOTH = (
    each_file,
    matches_by_team,
    matches_by_date,
    matches_by_season,
    matches_by_competition,
    records,
    head_to_head,
    standings,
    competition_stats,
    biggest_wins,
)
ON_GIVEN_ONLY = (records_by_spelling, records_of_namesakes, given_players)
ON_ALTERED_ONLY = (players_by_name, players_by_origin)
ASKED_AGAIN = 4


def for_given_files(oracle):
    return {topic.__name__: topic(oracle) for topic in (*ON_BOTH, *ON_GIVEN_ONLY)}


def for_altered_files(oracle):
    again = {topic.__name__: topic(oracle)[:ASKED_AGAIN] for topic in ON_BOTH}
    return again | {topic.__name__: topic(oracle) for topic in ON_ALTERED_ONLY}
