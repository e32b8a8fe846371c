"""Tell which club a spelling means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from .aliases import BEST_KNOWN, FILLERS, FOREIGN, OTHER_NAMES, REGIONS

USUAL_NAME = {other: usual for usual, others in OTHER_NAMES.items() for other in others}


class Club(NamedTuple):
    """The region is part of the identity: Atlético-MG is not Atlético-GO."""

    name: str
    region: str


def fold(text: str) -> str:
    """Lower case, with no accents."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in decomposed if not unicodedata.combining(letter))


def parse(spelling: str) -> Club:
    """The region is empty when the spelling does not give it."""
    words = re.findall(r"\w+", fold(spelling).replace(".", ""))
    plain = " ".join(word for word in words if word not in FILLERS)
    usual = USUAL_NAME.get(plain, plain)
    name, _, region = usual.rpartition(" ")
    if name and region in REGIONS:
        return Club(name, region)
    return Club(usual, "")


class Clubs:
    """Every club in the files. Earlier spellings are preferred for display."""

    def __init__(self, spellings: Iterable[str]) -> None:
        parsed = {spelling: parse(spelling) for spelling in dict.fromkeys(spellings)}
        self._regions: dict[str, set[str]] = defaultdict(set)
        for club in parsed.values():
            if club.region:
                self._regions[club.name].add(club.region)
        self._by_spelling = {spelling: self._complete(club) for spelling, club in parsed.items()}
        self._labels: dict[Club, str] = {}
        for spelling in sorted(parsed, key=lambda spelling: not parsed[spelling].region):
            self._labels.setdefault(self._by_spelling[spelling], spelling.strip())

    def find(self, spelling: str) -> Club:
        return self._by_spelling.get(spelling) or self._complete(parse(spelling))

    def label(self, club: Club) -> str:
        """A spelling from the files, with the region if any file gives it."""
        return self._labels[club]

    def _complete(self, club: Club) -> Club:
        if club.region or club.name in FOREIGN:
            return club
        if club.name in BEST_KNOWN:
            return Club(club.name, BEST_KNOWN[club.name])
        regions = self._regions.get(club.name, set())
        if len(regions) == 1:
            return Club(club.name, *regions)
        return club
