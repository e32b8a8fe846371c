"""The oracle of brazil-bench against published facts, and the reference against the oracle."""

import importlib
import json
import shutil
from collections import Counter
from types import SimpleNamespace

import pytest

from pytest_retort.task.load import load_task
from tests.support.material import material_for
from tests.support.programs import PROJECT, outside_data

TASK = PROJECT / "tasks" / "brazil-bench"
MODULES = {
    TASK / "checks": ("football", "clubs exam marking oracle questions altered"),
    TASK / "solutions/reference/python": ("soccer", "matches players queries tools"),
}


@pytest.fixture(scope="module")
def code():
    """The checks' modules and the reference's, leaving nothing behind in the task's folder."""
    modules = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.dont_write_bytecode", True)
        for folder, (package, names) in MODULES.items():
            patch.syspath_prepend(folder)
            modules |= {n: importlib.import_module(f"{package}.{n}") for n in names.split()}
    return SimpleNamespace(**modules)


def bench(code, material):
    folder = material / "data" / "kaggle"
    clubs, matches = code.matches.load_matches(folder)
    tools = code.tools.Toolbox(
        code.queries.Queries(clubs, matches, code.players.load_players(folder))
    )
    return SimpleNamespace(folder=folder, oracle=code.oracle.Oracle(folder), call=tools.call)


@pytest.fixture(scope="module")
def real(code):
    return bench(code, outside_data("brazil"))


@pytest.fixture(scope="module")
def generated(code, tmp_path_factory):
    return bench(code, material_for("brazil-bench", tmp_path_factory.mktemp("brazil")))


@pytest.fixture(scope="module")
def facts():
    return json.loads(outside_data("brazil/facts.json").read_text())


def answers_to(fact, oracle):
    """The oracle's answers, in the form of the fact's."""
    arguments = dict(fact["args"])
    top, bottom = arguments.pop("top", None), arguments.pop("bottom", None)
    if fact["kind"] == "match_count":
        answers = oracle.ask("search_matches", **arguments).answers
        return [{"total": answer["total"]} for answer in answers]
    if fact["kind"] == "standings":
        tables = oracle.ask("standings", season=arguments["season"]).answers
        return [table_as_fact(table, top, bottom) for table in tables]
    answers = oracle.ask(fact["kind"], **arguments).answers
    if fact["kind"] == "competition_stats":
        return [each | {"avg_goals": round(each["goals"] / each["matches"], 3)} for each in answers]
    return answers


def table_as_fact(table, top, bottom):
    order = sorted(table, key=lambda club: (-table[club]["points"], -table[club]["wins"]))
    rows = [[club, table[club]["points"]] for club in order]
    played = sorted({row["matches"] for row in table.values()})
    shown = {"top": rows[:top]} if top else {"bottom": rows[-bottom:]}
    return {"teams": len(table), "played": played, **shown}


@pytest.mark.slow
def test_the_oracle_agrees_with_every_golden_fact(code, real, facts):
    assert len(facts["golden"]) == 20
    for fact in facts["golden"]:
        if fact["kind"] != "biggest_wins":
            assert answers_to(fact, real.oracle) == [fact["expect"]], fact["id"]
            continue
        arguments = dict(fact["args"])
        (answer,) = real.oracle.ask("biggest_wins", limit=arguments.pop("top"), **arguments).answers
        expected = [
            " ".join([known(code, home), f"{scored}-{conceded}", known(code, away)])
            for home, scored, conceded, away in fact["expect"]["matches"]
        ]
        assert [text.partition(": ")[2] for text in answer["among"]] == expected, fact["id"]


def known(code, club):
    return code.clubs.club_of(club) or "?"


@pytest.mark.slow
def test_the_oracle_finds_every_dispute(real, facts):
    for fact in facts["disputed"]:
        answers = answers_to(fact, real.oracle)
        assert len([value for value in fact["values"] if value in answers]) > 1, fact["args"]
    missing_scores = facts["disputed"][0]
    assert answers_to(missing_scores, real.oracle) == missing_scores["values"]


def test_the_oracle_knows_every_spelling_and_no_lookalike(code, facts):
    for club, spellings in facts["spellings"].items():
        assert {code.clubs.club_of(spelling) for spelling in spellings} == {club}
    assert not {code.clubs.club_of(name) for name in facts["lookalikes"]} & set(facts["spellings"])


@pytest.mark.parametrize("files", ["generated", pytest.param("real", marks=pytest.mark.slow)])
def test_the_reference_is_right_on_every_club_and_season(code, files, request):
    """Where policies differ on Série A, it must follow one of them and miss no match."""
    data = request.getfixturevalue(files)
    asked = Counter()
    for competition in ("serie-a", "serie-b", "serie-c", "copa-do-brasil", "libertadores"):
        for season in data.oracle.seasons(competition):
            edition = {"competition": competition, "season": season}
            for team in clubs_of(code, data.oracle, **edition):
                question = data.oracle.ask("team_record", team=team, **edition)
                reply = data.call("team_record", question.arguments)
                if question.agreed or competition == "serie-a":
                    assert code.marking.fault_in(reply, question) is None, question.arguments
                    asked[competition] += 1
            if competition == "serie-a":
                table = data.call("standings", {"season": season})["table"]
                short = [row for row in table if row["matches"] != 2 * (len(table) - 1)]
                assert not short or (files, season, len(short)) == ("real", 2023, 6)
    assert len(asked) == 5


def clubs_of(code, oracle, competition, season):
    """Outside Série A, the oracle leaves out clubs with rare names."""
    here = [each for each in oracle.reports if each[1:3] == (competition, season)]
    clubs = {club for each in here for club in (each.home, each.away)} & set(code.clubs.NAMES)
    return sorted(clubs if competition == "serie-a" else clubs - set(code.clubs.RARE_NAMES))


def first_match(**changes):
    return lambda reply: reply["matches"][0].update(changes)


def rename(reply, old, new):
    next(row for row in reply["table"] if row["team"] == old)["team"] = new


FLAMENGO = ("search_matches", {"team": "Flamengo", "venue": "home", "season": 2019, "limit": 100})
TABLE = ("standings", {"season": 2019})
STATS = ("competition_stats", {"competition": "serie-a", "season": 2018})
WINS = ("biggest_wins", {"season": 2012, "limit": 10})
PLAYERS = ("search_players", {"nationality": "Brazil", "limit": 5})
WRONG_REPLIES = {
    "total": (FLAMENGO, lambda reply: reply.update(total=0)),
    "short list": (FLAMENGO, lambda reply: reply["matches"].pop()),
    "repeat": (FLAMENGO, lambda reply: reply["matches"][0].update(reply["matches"][1])),
    "date": (FLAMENGO, first_match(date="2019-01-01")),
    "date format": (FLAMENGO, first_match(date="16/11/2019")),
    "other club": (FLAMENGO, first_match(home_team="Flamengo - PI")),
    "competition": (FLAMENGO, first_match(competition="Série A")),
    "season as text": (FLAMENGO, first_match(season="2019")),
    "no key": (FLAMENGO, lambda reply: reply.pop("matches")),
    "order": (TABLE, lambda reply: reply["table"].reverse()),
    "points": (TABLE, lambda reply: reply["table"][0].update(points=200)),
    "unclear name": (TABLE, lambda reply: rename(reply, "Atletico-MG", "Atlético")),
    "average": (STATS, lambda reply: reply.update(avg_goals=reply["avg_goals"] + 0.02)),
    "narrowest first": (WINS, lambda reply: reply["matches"].reverse()),
    "player's club": (PLAYERS, lambda reply: reply["players"][0].update(club="Santos")),
}
RIGHT_REPLIES = {
    "any order": (FLAMENGO, lambda reply: reply["matches"].reverse()),
    "more keys": (FLAMENGO, first_match(stadium="Maracanã")),
    "other spelling": (TABLE, lambda reply: rename(reply, "Atletico-PR", "Athletico Paranaense")),
    "two decimals": (STATS, lambda reply: reply.update(avg_goals=round(reply["avg_goals"], 2))),
}


@pytest.mark.parametrize("name", [*WRONG_REPLIES, *RIGHT_REPLIES])
def test_marking(code, generated, name):
    (tool, arguments), change = (WRONG_REPLIES | RIGHT_REPLIES)[name]
    question, reply = generated.oracle.ask(tool, **arguments), generated.call(tool, arguments)
    assert code.marking.fault_in(reply, question) is None
    change(reply)
    assert bool(code.marking.fault_in(reply, question)) == (name in WRONG_REPLIES)


def test_the_cache_follows_the_files_and_mends_itself(code, generated, tmp_path):
    given, altered, cache = tmp_path / "given", tmp_path / "altered", tmp_path / "cache"
    shutil.copytree(generated.folder, given)
    altered.mkdir()
    first = code.exam.prepare(given, altered, cache)
    assert first["given"]["records"][0] != first["altered"]["records"][0]
    (kept,) = cache.glob("*/questions.json")
    kept.write_text("{")
    assert code.exam.prepare(given, altered, cache) == first
    assert json.loads(kept.read_text())
    shutil.copytree(altered, given, dirs_exist_ok=True)
    second = code.exam.prepare(given, altered, cache)
    assert second["given"]["records"][0] == first["altered"]["records"][0]


def test_the_neutral_task_differs_in_one_paragraph():
    usual, neutral = load_task("brazil-bench"), load_task("brazil-bench-neutral")
    pairs = zip(usual.prompt.split("\n\n"), neutral.prompt.split("\n\n"), strict=True)
    ((method, no_method),) = [pair for pair in pairs if pair[0] != pair[1]]
    assert "Given" in method and "Given" not in no_method
    assert (neutral.checks_folder, neutral.repository) == (usual.checks_folder, usual.repository)
