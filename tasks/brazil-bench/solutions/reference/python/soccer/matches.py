"""Merge the files' overlapping rows, so that each real match counts once."""

from collections import Counter, defaultdict
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

from .aliases import MISNAMED
from .clubs import Club, Clubs
from .files import Row, read_rows

# Files date a night match a day or two apart. Série A has no knockout that repeats a fixture
# soon, so there a postponed match can be recognised too.
SAME_MATCH_WITHIN = timedelta(days=3)
SAME_SERIE_A_MATCH_WITHIN = timedelta(days=30)
LEAGUES = frozenset({"serie-a", "serie-b", "serie-c"})


class Match(NamedTuple):
    competition: str
    season: int
    day: date
    home: Club
    away: Club
    home_goals: int
    away_goals: int


def load_matches(folder: Path) -> tuple[Clubs, list[Match]]:
    """The clubs, and their matches with the latest first."""
    rows = read_rows(folder)
    clubs = Clubs(spelling for row in rows for spelling in (row.home, row.away))
    matches = [_identify(row, clubs) for row in rows]
    matches = without_strays(without_repeats(matches))
    return clubs, sorted(matches, key=lambda match: match.day, reverse=True)


def without_repeats(matches: list[Match]) -> list[Match]:
    """Keep the first report of each match."""
    days_met: dict[tuple[str, Club, Club], list[date]] = defaultdict(list)
    kept = []
    for match in matches:
        days = days_met[match.competition, match.home, match.away]
        window = SAME_SERIE_A_MATCH_WITHIN if match.competition == "serie-a" else SAME_MATCH_WITHIN
        if all(abs(match.day - day) > window for day in days):
            days.append(match.day)
            kept.append(match)
    return kept


def without_strays(matches: list[Match]) -> list[Match]:
    """Drop state-league matches filed under a national league: neither club plays there again."""
    played = Counter(
        (match.competition, match.season, club)
        for match in matches
        for club in (match.home, match.away)
    )
    return [
        match
        for match in matches
        if match.competition not in LEAGUES
        or played[match.competition, match.season, match.home] > 1
        or played[match.competition, match.season, match.away] > 1
    ]


def _identify(row: Row, clubs: Clubs) -> Match:
    names = MISNAMED.get((row.day.isoformat(), row.home, row.away), (row.home, row.away))
    home, away = map(clubs.find, names)
    return Match(row.competition, row.season, row.day, home, away, *row.score)
