"""The players of the FIFA file."""

from pathlib import Path
from typing import NamedTuple

from .files import read_columns


class Player(NamedTuple):
    name: str
    nationality: str
    club: str
    position: str
    overall: int


def load_players(folder: Path) -> list[Player]:
    """Every player, the best first."""
    columns = ("Name", "Nationality", "Club", "Position", "Overall")
    players = [
        Player(name, nationality, club, position, int(overall))
        for name, nationality, club, position, overall in read_columns(
            folder / "fifa_data.csv", *columns
        )
    ]
    return sorted(players, key=lambda player: player.overall, reverse=True)
