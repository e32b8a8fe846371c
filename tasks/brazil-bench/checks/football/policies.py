"""The reasonable ways to merge the files.

Each policy turns the reports of one competition's season into its matches.
"""

from collections import Counter, defaultdict
from functools import partial

from .sources import CUP, EXTENDED, HISTORY, LEAGUE, LIBERTADORES

DEDICATED_FIRST = (LEAGUE, CUP, LIBERTADORES, HISTORY, EXTENDED)
HISTORY_FIRST = (HISTORY, LEAGUE, CUP, LIBERTADORES, EXTENDED)
EXTENDED_FIRST = (EXTENDED, LEAGUE, CUP, LIBERTADORES, HISTORY)


def first_file(reports, order):
    chosen = min({report.file for report in reports}, key=order.index)
    return [report for report in reports if report.file == chosen]


def fullest_file(reports):
    sizes = Counter(report.file for report in reports)
    return first_file(reports, sorted(EXTENDED_FIRST, key=sizes.__getitem__, reverse=True))


def union_by_fixture(reports, order):
    """In a league, one match for each home and away club. Cups go by date."""
    return _union(reports, order, days_apart=365 if _is_league(reports) else 2)


def union_by_date(reports):
    return _union(reports, DEDICATED_FIRST, days_apart=2)


def without_strays(reports):
    """Also drops league matches of clubs that hardly appear in that league."""
    matches = union_by_fixture(reports, DEDICATED_FIRST)
    if not _is_league(reports):
        return matches
    played = Counter(club for match in matches for club in (match.home, match.away))
    return [match for match in matches if max(played[match.home], played[match.away]) > 2]


def _is_league(reports):
    return reports[0].competition.startswith("serie-")


def _union(reports, order, days_apart):
    fixtures = defaultdict(list)
    for report in sorted(reports, key=lambda report: order.index(report.file)):
        known = fixtures[report.home, report.away]
        if not any(abs((report.day - other.day).days) <= days_apart for other in known):
            known.append(report)
    return [match for matches in fixtures.values() for match in matches]


POLICIES = (
    partial(first_file, order=DEDICATED_FIRST),
    partial(first_file, order=HISTORY_FIRST),
    fullest_file,
    partial(union_by_fixture, order=DEDICATED_FIRST),
    partial(union_by_fixture, order=EXTENDED_FIRST),
    union_by_date,
    without_strays,
)
