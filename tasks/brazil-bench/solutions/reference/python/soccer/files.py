"""Read the five match files, each in its own layout, into rows of one shape."""

import csv
from collections.abc import Iterator
from datetime import date
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

DEDICATED_FILES = {
    "Brasileirao_Matches.csv": "serie-a",
    "Brazilian_Cup_Matches.csv": "copa-do-brasil",
    "Libertadores_Matches.csv": "libertadores",
}
TOURNAMENTS = {
    "Serie A": "serie-a",
    "Serie B": "serie-b",
    "Serie C": "serie-c",
    "Copa do Brasil": "copa-do-brasil",
}
NO_SCORE = frozenset({"NA", "-", ""})

# The pandemic pushed the 2020 editions into 2021. The last to end was the cup.
END_OF_2020_SEASON = date(2021, 3, 8)


class Row(NamedTuple):
    competition: str
    season: int
    day: date
    home: str
    away: str
    score: tuple[int, int]


def read_columns(path: Path, *names: str) -> Iterator[tuple[str, ...]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = csv.reader(file)
        header = next(lines)
        pick = itemgetter(*(header.index(name) for name in names))
        yield from (pick(line) for line in lines if line)


def read_rows(folder: Path) -> list[Row]:
    """Every row that has a score, from the most trusted file to the least."""
    rows: list[Row] = []
    for name, competition in DEDICATED_FILES.items():
        rows += _dedicated_rows(folder / name, competition)
    rows += _historical_rows(folder / "novo_campeonato_brasileiro.csv")
    rows += _extended_rows(folder / "BR-Football-Dataset.csv")
    return rows


def _dedicated_rows(path: Path, competition: str) -> Iterator[Row]:
    columns = ("season", "datetime", "home_team", "away_team", "home_goal", "away_goal")
    for season, moment, home, away, *goals in read_columns(path, *columns):
        if (score := _score(*goals)) and season.isdigit():
            yield Row(competition, int(season), date.fromisoformat(moment[:10]), home, away, score)


def _historical_rows(path: Path) -> Iterator[Row]:
    # The file's state columns are not used: they put Vitória in ES, and Bahia in "BH".
    teams = ("Equipe_mandante", "Equipe_visitante")
    columns = ("Ano", "Data", *teams, "Gols_mandante", "Gols_visitante")
    for season, written, home, away, *goals in read_columns(path, *columns):
        if score := _score(*goals):
            day, month, year = map(int, written.split("/"))
            yield Row("serie-a", int(season), date(year, month, day), home, away, score)


def _extended_rows(path: Path) -> Iterator[Row]:
    columns = ("tournament", "date", "home", "away", "home_goal", "away_goal")
    for tournament, written, home, away, *goals in read_columns(path, *columns):
        if score := _score(*goals):
            day = date.fromisoformat(written)
            yield Row(TOURNAMENTS[tournament], _season_of(day), day, home, away, score)


def _season_of(day: date) -> int:
    if day.year == 2021 and day <= END_OF_2020_SEASON:
        return 2020
    return day.year


def _score(home: str, away: str) -> tuple[int, int] | None:
    if home in NO_SCORE or away in NO_SCORE:
        return None
    return int(float(home)), int(float(away))
