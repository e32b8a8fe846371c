import os
from pathlib import Path

from books.server import Server
from books.store import Store

data_dir = Path(os.environ.get("DATA_DIR", "data"))
data_dir.mkdir(parents=True, exist_ok=True)
with Server(int(os.environ.get("PORT", "8000")), Store(data_dir)) as server:
    server.serve_forever()
