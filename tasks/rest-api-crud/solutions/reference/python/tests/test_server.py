import json
import threading
from contextlib import closing
from http.client import HTTPConnection

from books.server import Server
from books.store import Store


def test_health_over_a_real_socket(tmp_path):
    with Server(0, Store(tmp_path)) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with closing(HTTPConnection(*server.server_address, timeout=30)) as connection:
            connection.request("GET", "/health")
            response = connection.getresponse()
            assert response.getheader("Content-Type") == "application/json"
            assert json.load(response) == {"status": "ok"}
