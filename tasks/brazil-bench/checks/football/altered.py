"""A copy of the files with other scores and other players, so that memory is of no use."""

import csv

from .sources import EXTENDED, HISTORY, LAYOUTS, PLAYERS, read_table, score_of

# Invented, and in no order. No nationality or club here is part of another's name.
OWN_PLAYERS = [
    ("Tito Quaresmeira", "Brazil", "Cruzeiro", "CB", 71),
    ("Nando Quaresmeira", "Portugal", "Real Madrid", "ST", 83),
    ("Jônatas Ipê", "Brazil", "Grêmio", "GK", 78),
    ("Ciro Jatobá", "Brazil", "Real Madrid", "LW", 92),
    ("Ramiro Ombú", "Argentina", "Grêmio", "CM", 80),
    ("Davi Buriti", "Brazil", "Grêmio", "RB", 66),
    ("Wilf Hornbeam", "England", "", "LB", 59),
    ("Lauro Quaresmeira Neto", "Brazil", "Grêmio", "CAM", 85),
    ("Iñaki Ceibo", "Argentina", "Cruzeiro", "CDM", 74),
]


def write_altered(given, folder):
    for file, layout in LAYOUTS.items():
        rows = read_table(given / file)
        _write(folder / file, [_rescored(row, file, layout) for row in rows], "utf-8")
    template = read_table(given / PLAYERS)[0]
    players = [_player(template, number, *player) for number, player in enumerate(OWN_PLAYERS)]
    _write(folder / PLAYERS, players, "utf-8-sig")


def _rescored(row, file, layout):
    """The new score depends on the old one alone, so files that agreed still agree."""
    score = score_of(row, layout)
    if score is None:
        return row
    home, away = score[1] + 1, score[0]
    result = (home > away) - (home < away)
    changes = dict(zip(layout.goals, (home, away), strict=True))
    if file == HISTORY:
        changes["Vencedor"] = {1: "Mandante", 0: "Empate", -1: "Visitante"}[result]
    if file == EXTENDED:
        changes |= {"ht_diff": home - away, "at_diff": away - home}
        changes = {column: float(value) for column, value in changes.items()}
        words = {1: "WON", 0: "DRAW", -1: "LOST"}
        changes |= {"ht_result": words[result], "at_result": words[-result]}
    return row | {column: value for column, value in changes.items() if column in row}


def _player(template, number, name, nationality, club, position, overall):
    """The other columns keep a given player's values, so any reader of the file can parse them."""
    changes = {
        "": number,
        "ID": 700001 + number,
        "Name": name,
        "Nationality": nationality,
        "Club": club,
        "Position": position,
        "Overall": overall,
        "Potential": overall,
    }
    return {column: changes.get(column, value) for column, value in template.items()}


def _write(path, rows, encoding):
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
