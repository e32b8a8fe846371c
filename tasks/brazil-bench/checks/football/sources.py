"""The six files, read as they are: nothing is merged here."""

import csv
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from .clubs import club_of

LEAGUE = "Brasileirao_Matches.csv"
CUP = "Brazilian_Cup_Matches.csv"
LIBERTADORES = "Libertadores_Matches.csv"
HISTORY = "novo_campeonato_brasileiro.csv"
EXTENDED = "BR-Football-Dataset.csv"
PLAYERS = "fifa_data.csv"

# The second leg of the 2020 cup final, the last match that the pandemic delayed.
LAST_DAY_OF_2020 = date(2021, 3, 7)


@dataclass(frozen=True)
class Layout:
    competition: str | None = None
    season: str | None = "season"
    day: str = "datetime"
    teams: tuple[str, str] = ("home_team", "away_team")
    goals: tuple[str, str] = ("home_goal", "away_goal")


LAYOUTS = {
    LEAGUE: Layout("serie-a"),
    CUP: Layout("copa-do-brasil"),
    LIBERTADORES: Layout("libertadores"),
    HISTORY: Layout(
        "serie-a",
        season="Ano",
        day="Data",
        teams=("Equipe_mandante", "Equipe_visitante"),
        goals=("Gols_mandante", "Gols_visitante"),
    ),
    EXTENDED: Layout(season=None, day="date", teams=("home", "away")),
}
FILES = (*LAYOUTS, PLAYERS)


class Report(NamedTuple):
    """One file's word on one match. A club outside the known list goes by its spelling."""

    file: str
    competition: str
    season: int
    day: date
    home: str
    away: str
    home_goals: int
    away_goals: int
    spellings: tuple[str, str]


def read_table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def score_of(row, layout):
    try:
        return tuple(int(float(row[column])) for column in layout.goals)
    except ValueError:
        return None


def read_reports(folder):
    """Every row of the match files that has a score."""
    return [
        _report(file, layout, row)
        for file, layout in LAYOUTS.items()
        for row in read_table(folder / file)
        if score_of(row, layout)
    ]


def _report(file, layout, row):
    written = row[layout.day]
    if "/" in written:
        written = "-".join(reversed(written.split("/")))
    day = date.fromisoformat(written[:10])
    season = int(row[layout.season]) if layout.season else _edition(day)
    competition = layout.competition or row["tournament"].lower().replace(" ", "-")
    spellings = tuple(row[column] for column in layout.teams)
    clubs = [club_of(spelling) or spelling for spelling in spellings]
    return Report(file, competition, season, day, *clubs, *score_of(row, layout), spellings)


def _edition(day):
    return 2020 if date(2021, 1, 1) <= day <= LAST_DAY_OF_2020 else day.year
