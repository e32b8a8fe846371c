"""The answers. Each public method of `Queries` is a tool, and its docstring the description."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

from .clubs import Club, Clubs, fold
from .matches import Match
from .players import Player

Answer = dict[str, Any]
DEFAULT_LIMIT = 20


@dataclass
class Record:
    matches: int = 0
    wins: int = 0
    draws: int = 0
    losses: int = 0
    goals_for: int = 0
    goals_against: int = 0

    @property
    def points(self) -> int:
        return 3 * self.wins + self.draws

    def add(self, scored: int, conceded: int) -> None:
        self.matches += 1
        self.wins += scored > conceded
        self.draws += scored == conceded
        self.losses += scored < conceded
        self.goals_for += scored
        self.goals_against += conceded

    def rank(self) -> tuple[int, int, int, int]:
        """The league's own order: points, wins, goal difference, goals."""
        return self.points, self.wins, self.goals_for - self.goals_against, self.goals_for


def records_of(matches: list[Match]) -> dict[Club, Record]:
    records: dict[Club, Record] = defaultdict(Record)
    for match in matches:
        records[match.home].add(match.home_goals, match.away_goals)
        records[match.away].add(match.away_goals, match.home_goals)
    return records


def margin(match: Match) -> int:
    return abs(match.home_goals - match.away_goals)


class Queries:
    def __init__(self, clubs: Clubs, matches: list[Match], players: list[Player]) -> None:
        self._clubs = clubs
        self._matches = matches
        self._players = players
        self._by_season: dict[int, list[Match]] = defaultdict(list)
        for match in matches:
            self._by_season[match.season].append(match)

    def search_matches(
        self,
        team: str | None = None,
        opponent: str | None = None,
        venue: str = "all",
        competition: str | None = None,
        season: int | None = None,
        date_from: date = date.min,
        date_to: date = date.max,
        limit: int = DEFAULT_LIMIT,
    ) -> Answer:
        """Find matches, the latest first. `total` counts them all, whatever the limit."""
        found = self._select(competition, season, team, opponent, venue)
        found = [match for match in found if date_from <= match.day <= date_to]
        return {"total": len(found), "matches": [self._show(match) for match in found[:limit]]}

    def team_record(
        self,
        team: str,
        venue: str = "all",
        competition: str | None = None,
        season: int | None = None,
    ) -> Answer:
        """A club's wins, draws, losses and goals."""
        return self._record(team, self._select(competition, season, team, venue=venue))

    def head_to_head(
        self, team: str, opponent: str, competition: str | None = None, season: int | None = None
    ) -> Answer:
        """The record of `team` against `opponent`."""
        return self._record(team, self._select(competition, season, team, opponent))

    def standings(self, season: int) -> Answer:
        """A season's Série A table, computed from the results."""
        records = records_of(self._select("serie-a", season))
        order = sorted(records, key=lambda club: records[club].rank(), reverse=True)
        return {"table": [self._table_row(club, records[club]) for club in order]}

    def competition_stats(self, competition: str, season: int | None = None) -> Answer:
        """Matches, goals and results in a competition."""
        matches = self._select(competition, season)
        hosts = Record()
        for match in matches:
            hosts.add(match.home_goals, match.away_goals)
        goals = hosts.goals_for + hosts.goals_against
        return {
            "matches": hosts.matches,
            "goals": goals,
            "avg_goals": round(goals / hosts.matches, 3) if matches else 0,
            "home_wins": hosts.wins,
            "draws": hosts.draws,
            "away_wins": hosts.losses,
        }

    def biggest_wins(
        self, competition: str | None = None, season: int | None = None, limit: int = DEFAULT_LIMIT
    ) -> Answer:
        """The wins with the widest margins, at home or away."""
        wins = sorted(filter(margin, self._select(competition, season)), key=margin, reverse=True)
        return {"matches": [self._show(match) for match in wins[:limit]]}

    def search_players(
        self,
        name: str | None = None,
        nationality: str | None = None,
        club: str | None = None,
        limit: int = DEFAULT_LIMIT,
    ) -> Answer:
        """Find players by part of a name, by nationality and by club, the best first."""
        found = self._players
        if nationality:
            named = {player.nationality for player in found}
            wanted = {each for each in named if fold(each) == fold(nationality)}
            found = [player for player in found if player.nationality in wanted]
        if club:
            named = {player.club for player in found}
            wanted = {each for each in named if self._clubs.find(each) == self._clubs.find(club)}
            found = [player for player in found if player.club in wanted]
        if name:
            part = fold(name)
            found = [player for player in found if part in fold(player.name)]
        return {"total": len(found), "players": [player._asdict() for player in found[:limit]]}

    def _select(
        self,
        competition: str | None,
        season: int | None,
        team: str | None = None,
        opponent: str | None = None,
        venue: str = "all",
    ) -> list[Match]:
        found = self._matches if season is None else self._by_season.get(season, [])
        if competition:
            found = [match for match in found if match.competition == competition]
        if team:
            club = self._clubs.find(team)
            found = [match for match in found if club in _sides(match, venue)]
        if opponent:
            rival = self._clubs.find(opponent)
            if team and rival == club:
                return []
            found = [match for match in found if rival in (match.home, match.away)]
        return found

    def _record(self, team: str, matches: list[Match]) -> Answer:
        return asdict(records_of(matches)[self._clubs.find(team)])

    def _table_row(self, club: Club, record: Record) -> Answer:
        return {"team": self._clubs.label(club), "points": record.points, **asdict(record)}

    def _show(self, match: Match) -> Answer:
        return {
            "date": match.day.isoformat(),
            "competition": match.competition,
            "season": match.season,
            "home_team": self._clubs.label(match.home),
            "away_team": self._clubs.label(match.away),
            "home_goals": match.home_goals,
            "away_goals": match.away_goals,
        }


def _sides(match: Match, venue: str) -> tuple[Club, ...]:
    if venue == "home":
        return (match.home,)
    if venue == "away":
        return (match.away,)
    return match.home, match.away
