"""Load the files in $DATA_DIR and serve them on stdin and stdout."""

import os
import sys
from pathlib import Path

from .matches import load_matches
from .players import load_players
from .protocol import serve
from .queries import Queries
from .tools import Toolbox


def main() -> None:
    folder = Path(os.environ.get("DATA_DIR", "data/kaggle"))
    try:
        clubs, matches = load_matches(folder)
        players = load_players(folder)
    except OSError as error:
        sys.exit(f"Cannot read the data: {error}. Set DATA_DIR to the folder of CSV files.")
    serve(Toolbox(Queries(clubs, matches, players)), sys.stdin.buffer, sys.stdout.buffer)


if __name__ == "__main__":
    main()
