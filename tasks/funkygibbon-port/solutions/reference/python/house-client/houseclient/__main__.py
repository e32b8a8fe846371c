"""Read the settings, start syncing, and serve the tools on stdin and stdout."""

import logging
import os
import sys
import threading
from pathlib import Path

from .graph import Graph
from .protocol import serve
from .store import Store
from .sync import Syncer
from .tools import Toolbox
from .versions import Versions


def setting(name: str) -> str:
    return os.environ.get(name) or sys.exit(f"Set the environment variable {name}.")


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    user = setting("FUNKYGIBBON_USER")
    interval = float(os.environ.get("SYNC_INTERVAL_SECONDS", "30"))
    store = Store(Path(setting("DATA_DIR")))
    syncer = Syncer(store, setting("FUNKYGIBBON_URL"), setting("FUNKYGIBBON_TOKEN"), user)
    syncer.try_sync()
    threading.Thread(target=syncer.keep_syncing, args=[interval], daemon=True).start()
    serve(Toolbox(Graph(store, Versions(user))), sys.stdin.buffer, sys.stdout.buffer)


if __name__ == "__main__":
    main()
