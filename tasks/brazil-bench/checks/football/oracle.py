"""What each tool should answer, under each way of merging the files."""

from collections import defaultdict
from dataclasses import dataclass, field

from .clubs import NAMES, club_of
from .policies import POLICIES
from .sources import PLAYERS, read_reports, read_table


@dataclass
class Question:
    """Plain data, which can be kept as JSON."""

    tool: str
    arguments: dict
    answers: list  # one for each policy that differs; a reply must fit one of them
    dates: dict = field(default_factory=dict)  # by `describe`d match, the dates that files give

    @property
    def agreed(self):
        return len(self.answers) == 1


class Oracle:
    def __init__(self, folder):
        self.reports = read_reports(folder)
        self._players = read_table(folder / PLAYERS)
        editions = defaultdict(list)
        for report in self.reports:
            editions[report.competition, report.season].append(report)
        self._merged = [
            {edition: policy(reports) for edition, reports in editions.items()}
            for policy in POLICIES
        ]

    def seasons(self, competition):
        return sorted(season for name, season in self._merged[0] if name == competition)

    def ask(self, tool, **arguments):
        if tool == "search_players":
            return Question(tool, arguments, [_players(self._players, **arguments)])
        filters = {"competition": "serie-a", **arguments} if tool == "standings" else arguments
        question = Question(tool, arguments, [])
        selections = [_select(editions, **filters) for editions in self._merged]
        for matches in selections:
            answer = ANSWERS[tool](matches, arguments)
            if answer not in question.answers:
                question.answers.append(answer)
        if tool in ("search_matches", "biggest_wins"):
            question.dates = _dates(selections, question.answers)
        return question


def describe(competition, season, home, away, home_goals, away_goals):
    """A match as text, with `?` for a club whose name is not checked."""
    return f"{competition} {season}: {home} {home_goals}-{away_goals} {away}"


def _described(match):
    home, away = (club if club in NAMES else "?" for club in (match.home, match.away))
    goals = (match.home_goals, match.away_goals)
    return describe(match.competition, match.season, home, away, *goals)


def _dates(selections, answers):
    dates = {text: set() for answer in answers for text in answer["among"]}
    for match in set().union(*selections):
        if (text := _described(match)) in dates:
            dates[text].add(match.day.isoformat())
    return {text: sorted(days) for text, days in dates.items()}


def _select(
    editions,
    *,
    competition=None,
    season=None,
    team=None,
    opponent=None,
    venue="all",
    date_from=None,
    date_to=None,
    limit=None,
):
    found = [
        match
        for (name, year), matches in editions.items()
        if competition in (None, name) and season in (None, year)
        for match in matches
    ]
    if team:
        club = club_of(team)
        at_home = [match for match in found if match.home == club and venue != "away"]
        found = at_home + [match for match in found if match.away == club and venue != "home"]
    if opponent:
        found = [match for match in found if club_of(opponent) in (match.home, match.away)]
    if date_from:
        found = [match for match in found if match.day.isoformat() >= date_from]
    if date_to:
        found = [match for match in found if match.day.isoformat() <= date_to]
    return found


def _record(matches, club):
    scores = [(each.home_goals, each.away_goals) for each in matches if each.home == club]
    scores += [(each.away_goals, each.home_goals) for each in matches if each.away == club]
    return {
        "matches": len(scores),
        "wins": sum(ours > theirs for ours, theirs in scores),
        "draws": sum(ours == theirs for ours, theirs in scores),
        "losses": sum(ours < theirs for ours, theirs in scores),
        "goals_for": sum(ours for ours, _ in scores),
        "goals_against": sum(theirs for _, theirs in scores),
    }


def _team_record(matches, arguments):
    return _record(matches, club_of(arguments["team"]))


def _standings(matches, arguments):
    clubs = {club for match in matches for club in (match.home, match.away)}
    records = {club: _record(matches, club) for club in sorted(clubs)}
    return {
        club: {"points": 3 * record["wins"] + record["draws"], **record}
        for club, record in records.items()
    }


def _competition_stats(matches, arguments):
    return {
        "matches": len(matches),
        "goals": sum(match.home_goals + match.away_goals for match in matches),
        "home_wins": sum(match.home_goals > match.away_goals for match in matches),
        "draws": sum(match.home_goals == match.away_goals for match in matches),
        "away_wins": sum(match.home_goals < match.away_goals for match in matches),
    }


def _search_matches(matches, arguments):
    return {"total": len(matches), "among": sorted(map(_described, matches))}


def _biggest_wins(matches, arguments):
    """`among` holds every match that may be listed: ties at the limit can go either way."""
    wins = [(abs(match.home_goals - match.away_goals), match) for match in matches]
    margins = sorted((margin for margin, _ in wins if margin), reverse=True)[: arguments["limit"]]
    among = [_described(match) for margin, match in wins if margin in margins]
    return {"margins": margins, "among": sorted(among)}


def _players(rows, *, limit, name="", nationality=None, club=None):
    found = [
        {
            "name": row["Name"],
            "nationality": row["Nationality"],
            "club": row["Club"],
            "position": row["Position"],
            "overall": int(row["Overall"]),
        }
        for row in rows
        if name.lower() in row["Name"].lower()
        and nationality in (None, row["Nationality"])
        and club in (None, row["Club"])
    ]
    ratings = sorted((player["overall"] for player in found), reverse=True)[:limit]
    among = [player for player in found if player["overall"] in ratings]
    return {"total": len(found), "ratings": ratings, "among": among}


ANSWERS = {
    "search_matches": _search_matches,
    "team_record": _team_record,
    "head_to_head": _team_record,
    "standings": _standings,
    "competition_stats": _competition_stats,
    "biggest_wins": _biggest_wins,
}
