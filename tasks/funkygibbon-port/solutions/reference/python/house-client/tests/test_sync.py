import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from houseclient.store import Store
from houseclient.sync import Syncer
from houseclient.versions import Versions


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.headers["Authorization"], body))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"changes": [], "server_time": "noon"}).encode())


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def change(name, version):
    entity = {"id": "lamp", "entity_type": "device", "content": {}, "parent_versions": []}
    return {"entity": {**entity, "name": name, "version": version}}


def test_a_version_has_the_time_a_counter_and_the_user():
    assert re.fullmatch(r"[\d-]{10}T[\d:]{8}\.\d{6}\+00:00-000000-bo", Versions("bo").next())


def test_edits_are_pushed_once_and_the_watermark_outlives_a_restart(server, add, tmp_path):
    add("room", "Hall")
    for _ in range(2):
        Syncer(Store(tmp_path), f"http://127.0.0.1:{server.server_port}", "key", "alice").sync()
    (token, first), (_, second) = server.requests
    assert (token, first["sync_type"], len(first["changes"])) == ("Bearer key", "full", 1)
    assert (second["filters"], second["changes"]) == ({"since": "noon"}, [])


def test_the_greater_version_wins_a_conflict(store):
    store.edit(change("Ours", "2"))
    store.take_reply([change("Earlier", "1")], "noon", sent=[])
    assert store.contents()[0][0]["name"] == "Ours"
    store.take_reply([change("Later", "3")], "noon", sent=[])
    assert store.contents()[0][0]["name"] == "Later"


def test_a_broken_reply_leaves_nothing(store):
    with pytest.raises(ValueError, match="lacks"):
        store.take_reply([change("Lamp", "1"), {"entity": {"version": "2"}}], "noon", sent=[])
    assert (store.contents(), store.state("watermark")) == (([], []), None)
