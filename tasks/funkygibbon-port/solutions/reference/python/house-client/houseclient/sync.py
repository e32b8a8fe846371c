"""One request pushes the unsent edits and pulls what is new."""

import json
import logging
import time
from typing import Any
from urllib.request import Request, urlopen

from .store import Store

TIMEOUT_SECONDS = 10


class Syncer:
    def __init__(self, store: Store, url: str, token: str, user: str) -> None:
        self._store = store
        self._url = f"{url.rstrip('/')}/api/v1/sync/"
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._user = user

    def keep_syncing(self, interval: float) -> None:
        while True:
            time.sleep(interval)
            self.try_sync()

    def try_sync(self) -> None:
        try:
            self.sync()
        except Exception as error:  # whatever went wrong, nothing is lost and the next may work
            logging.warning("The sync failed: %s", error)

    def sync(self) -> None:
        outbox, since = self._store.outbox(), self._store.state("watermark")
        reply = self._post(
            {
                "protocol_version": "inbetweenies-v2",
                "device_id": self._store.state("device_id"),
                "user_id": self._user,
                "sync_type": "delta" if since else "full",
                "changes": list(outbox.values()),
                "filters": {"since": since} if since else None,
            }
        )
        self._store.take_reply(reply["changes"], reply["server_time"], sent=list(outbox))

    def _post(self, body: dict[str, Any]) -> Any:
        request = Request(self._url, json.dumps(body).encode(), self._headers)
        with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
            return json.load(response)
