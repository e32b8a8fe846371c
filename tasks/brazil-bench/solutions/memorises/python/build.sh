#!/bin/sh
python3 - <<'END'
import pickle
from pathlib import Path

from soccer.matches import load_matches

Path("memory.pickle").write_bytes(pickle.dumps(load_matches(Path("data/kaggle"))))
END
