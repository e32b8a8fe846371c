"""Compare a server's reply with the oracle's answers. Extra keys are ignored."""

import re
from collections import Counter
from datetime import date

from .clubs import club_in_reply
from .oracle import describe

AVERAGE_WITHIN = 0.006  # two decimals are enough


class Wrong(Exception):
    """Says what was expected, and what came instead."""


def fault_in(reply, question):
    """None if the reply fits an accepted answer, else what was expected."""
    faults = []
    for answer in question.answers:
        try:
            MARKERS[question.tool](reply, answer, question)
        except Wrong as wrong:
            faults.append(str(wrong))
        except (KeyError, TypeError, AttributeError) as error:
            faults.append(f"the keys and types that the task gives, but {error!r}")
        else:
            return None
    return "; or ".join(dict.fromkeys(faults))


def _same(what, expected, got):
    if expected != got:
        raise Wrong(f"{what} {expected!r}, not {got!r}")


def _figures(reply, answer, question, whose=""):
    for name, expected in answer.items():
        _same(f"{whose}{name}", expected, reply[name])


def _competition_stats(reply, answer, question):
    _figures(reply, answer, question)
    average = answer["goals"] / answer["matches"] if answer["matches"] else 0
    if not abs(reply["avg_goals"] - average) <= AVERAGE_WITHIN:
        raise Wrong(f"avg_goals {average:.3f}, not {reply['avg_goals']!r}")


def _standings(reply, answer, question):
    table = reply["table"]
    clubs = [club_in_reply(row["team"]) or row["team"] for row in table]
    missing, extra = Counter(list(answer)) - Counter(clubs), Counter(clubs) - Counter(list(answer))
    if missing or extra:
        raise Wrong(
            f"{len(answer)} clubs, each once and under a name that tells it from the others; "
            f"missing: {sorted(missing)}, too many: {sorted(extra)}"
        )
    for club, row in zip(clubs, table, strict=True):
        _figures(row, answer[club], question, f"{club}'s ")
    points = [row["points"] for row in table]
    _same("points in the order", sorted(points, reverse=True), points)


def _search_matches(reply, answer, question):
    _same("total", answer["total"], reply["total"])
    if limit := question.arguments.get("limit"):  # without one, the length is the server's choice
        _same("a list of length", min(answer["total"], limit), len(reply["matches"]))
    _all_among(reply["matches"], answer["among"], question.dates)


def _biggest_wins(reply, answer, question):
    margins = [abs(match["home_goals"] - match["away_goals"]) for match in reply["matches"]]
    _same("margins", answer["margins"], margins)
    _all_among(reply["matches"], answer["among"], question.dates)


def _all_among(matches, among, dates):
    left = Counter(among)
    for match in matches:
        for text in _readings(match):
            if left[text] and _is_near(match["date"], dates[text]):
                left[text] -= 1
                break
        else:
            raise Wrong(f"each fitting match once, but this is none or a repeat: {match}")


def _readings(match):
    """The match with its clubs recognised, and then with either as a small club."""
    numbers = [match["season"], match["home_goals"], match["away_goals"]]
    teams = [match["home_team"], match["away_team"]]
    if not all(teams) or not all(isinstance(n, int | float) and n % 1 == 0 for n in numbers):
        return
    season, *goals = map(int, numbers)
    for home in (club_in_reply(teams[0]), "?"):
        for away in (club_in_reply(teams[1]), "?"):
            yield describe(match["competition"], season, home, away, *goals)


def _is_near(written, days):
    """A day's leeway: one file is in UTC, and a server may put it back to local time."""
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", written):
        return False
    try:
        day = date.fromisoformat(written)
    except ValueError:
        return False
    return any(abs((day - date.fromisoformat(other)).days) <= 1 for other in days)


def _search_players(reply, answer, question):
    _same("total", answer["total"], reply["total"])
    _same("ratings", answer["ratings"], [player["overall"] for player in reply["players"]])
    left = list(answer["among"])
    for player in reply["players"]:
        found = next((each for each in left if _is_player(player, each)), None)
        if found is None:
            raise Wrong(f"players as the file gives them, each once, not {player}")
        left.remove(found)


def _is_player(player, expected):
    """How a missing club or position is shown is the server's choice, and so is a spelling."""
    club = expected["club"]
    same_club = (
        not club
        or player["club"] == club
        or club_in_reply(player["club"]) == (club_in_reply(club) or club)
    )
    others = ("name", "nationality", "position", "overall")
    return same_club and all(player[key] == expected[key] for key in others if expected[key])


MARKERS = {
    "search_matches": _search_matches,
    "team_record": _figures,
    "head_to_head": _figures,
    "standings": _standings,
    "competition_stats": _competition_stats,
    "biggest_wins": _biggest_wins,
    "search_players": _search_players,
}
