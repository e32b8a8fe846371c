"""A sync server on loopback. It notes what a client sends, and the checks judge that."""

import json
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .graph import ENTITIES, RELATIONSHIPS, new_entity, new_relationship

PATH = "/api/v1/sync/"
HANG_UP = "hang up"
CLOCK_AHEAD = timedelta(days=400)  # so that no client's own clock can pass for the server's


@dataclass(frozen=True)
class Request:
    body: object
    authorization: str | None

    @property
    def since(self):
        text = (self.body.get("filters") or {}).get("since")
        return datetime.fromisoformat(text) if text else None


class SyncServer:
    def __init__(self):
        self.lock = threading.RLock()
        self.requests = []
        self.times_given = []
        self.pushed = []  # entity versions from the client, each once
        self.latest = {}
        self.relationships = {}
        self.refusal = None  # a status to answer with instead of syncing, or HANG_UP
        self.delay = 0  # of the next reply
        self.extra_changes = []  # added to the end of each reply
        self.before_push = lambda entity: None
        self._journal = []  # (when, change)
        self._clock = datetime.now(UTC)
        for key, fields in ENTITIES.items():
            self.store(new_entity(key, *fields))
        for fields in RELATIONSHIPS:
            self.relate(new_relationship(*fields))
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.sync_server = self
        self.port = self._http.server_port
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def store(self, entity):
        with self.lock:
            self.latest[entity["id"]] = entity
            self.announce(entity)

    def announce(self, entity):
        """Put a version into the next replies, whether or not it is the latest."""
        with self.lock:
            self._journal.append((self._now(), _change(entity)))

    def relate(self, relationship):
        with self.lock:
            self.relationships[relationship["id"]] = relationship
            change = {"change_type": "create", "entity": None, "relationships": [relationship]}
            self._journal.append((self._now(), change))

    def answer(self, request):
        """The status and the body of the reply."""
        delay, self.delay = self.delay, 0
        time.sleep(delay)
        with self.lock:
            self.requests.append(request)
            if self.refusal:
                return self.refusal, {"detail": "refused"}
            try:
                return 200, self._sync(request)
            except (KeyError, TypeError, ValueError, AttributeError) as error:
                return 422, {"detail": repr(error)}

    def _sync(self, request):
        changes = request.body.get("changes") or []
        entities = [change["entity"] for change in changes if change.get("entity")]
        links = [link for change in changes for link in change.get("relationships") or []]
        conflicts = [conflict for entity in entities if (conflict := self._accept(entity))]
        for link in links:
            self.relate(link)
        if request.body["sync_type"] == "delta" and (since := request.since):
            news = [change for when, change in self._journal if when > since]
        else:
            news = [_change(entity) for entity in self.latest.values()]
            news += [change for _, change in self._journal if not change["entity"]]
        self.times_given.append(self._now())
        return {
            "protocol_version": "inbetweenies-v2",
            "sync_type": request.body["sync_type"],
            "changes": news + self.extra_changes,
            "conflicts": conflicts,
            "sync_stats": {
                "entities_synced": len(entities),
                "relationships_synced": len(links),
                "conflicts_resolved": len(conflicts),
                "duration_ms": 0,
            },
            "server_time": self.times_given[-1].isoformat(timespec="microseconds"),
            "vector_clock": {"clocks": {}},
            "cursor": None,
            # Later editions of the protocol acknowledge each id.
            "applied": [entity["id"] for entity in entities],
            "applied_relationships": [link["id"] for link in links],
        }

    def _accept(self, entity):
        """Returns the conflict, if there was one."""
        identity = entity["id"], entity["version"]
        if identity in [(each["id"], each["version"]) for each in self.pushed]:
            return None
        self.pushed.append(entity)
        self.before_push(entity)
        held = self.latest.get(entity["id"])
        if held is None or held["version"] in entity["parent_versions"]:
            self.store(entity)
            return None
        # Text order is time order, so both halves of the rule pick the greater string.
        winner = max(held, entity, key=lambda each: each["version"])
        self.store(winner)
        return {
            "entity_id": entity["id"],
            "local_version": held["version"],
            "remote_version": entity["version"],
            "resolution_strategy": "last write wins",
            "resolved_version": winner["version"],
        }

    def _now(self):
        self._clock = max(datetime.now(UTC) + CLOCK_AHEAD, self._clock + timedelta(microseconds=1))
        return self._clock


def _change(entity):
    kind = "delete" if entity["content"].get("deleted") else "update"
    return {"change_type": kind, "entity": entity, "relationships": []}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        try:
            body = json.loads(self._read_body())
        except ValueError:
            body = None
        if self.path == PATH:
            request = Request(body, self.headers["Authorization"])
            self._reply(*self.server.sync_server.answer(request))
        else:
            self._reply(404, {"detail": "not found"})

    def _read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return body

    def _reply(self, status, body):
        if status == HANG_UP:
            return
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass
