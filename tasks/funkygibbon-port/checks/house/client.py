"""Question the solution, whatever shape it gives its answers."""

import json
import time

import pytest

from .graph import ENTITIES, id_of

USER = "night-owl"
TOKEN = "a-token-of-the-checks"
INTERVAL_SECONDS = 0.1
# A client may pull and push in separate requests. This many make several whole syncs.
ENOUGH_REQUESTS = 10
LONGEST_SILENCE_SECONDS = 20


class Client:
    def __init__(self, mcp, server, interval=INTERVAL_SECONDS):
        self._server = server
        settings = {
            "FUNKYGIBBON_URL": f"http://127.0.0.1:{server.port}",
            "FUNKYGIBBON_TOKEN": TOKEN,
            "FUNKYGIBBON_USER": USER,
            "SYNC_INTERVAL_SECONDS": interval,
            "TZ": "JST-9",
            "no_proxy": "127.0.0.1",
            "NO_PROXY": "127.0.0.1",
        }
        self.mcp = mcp.start(env=settings)

    def found(self, tool, **arguments):
        """The keys of the fixture's entities whose ids are in the answer."""
        return keys_in(json.dumps(self.mcp.call(tool, **arguments)))

    def knows(self, entity_id, *, named):
        return entity_id in json.dumps(self.mcp.call("search_entities", query=named))

    def refuses(self, tool, **arguments):
        result = self.mcp.call_raw(tool, arguments)
        if result.is_error:
            return True
        answer = json.loads(result.text)
        return isinstance(answer, dict) and bool(answer.get("error"))

    def create(self, entity_type, name, content):
        answer = self.mcp.call("create_entity", entity_type=entity_type, name=name, content=content)
        ids = [value for value in _ids_in(answer) if isinstance(value, str)]
        assert ids, "the new entity's id, under a key `id` or `entity_id`"
        return ids[0]

    def update(self, entity_id, **changes):
        self.mcp.call("update_entity", entity_id=entity_id, changes=changes)

    def eventually(self, expected, condition):
        """Patience is counted in syncs, not seconds, so a busy machine fails no one."""
        give_up_at = len(self._server.requests) + ENOUGH_REQUESTS
        while True:
            seen = len(self._server.requests)
            if condition():
                return
            if seen >= give_up_at:
                pytest.fail(f"{expected}, within several syncs")
            self.await_requests(seen + 1)

    def let_sync(self, times):
        self.await_requests(len(self._server.requests) + times)

    def await_requests(self, count):
        deadline = time.monotonic() + LONGEST_SILENCE_SECONDS
        while len(self._server.requests) < count:
            if time.monotonic() > deadline:
                pytest.fail(
                    f"a sync every {INTERVAL_SECONDS} s, but the server got "
                    f"{len(self._server.requests)} requests and then too few for "
                    f"{LONGEST_SILENCE_SECONDS} s"
                )
            time.sleep(0.01)


def keys_in(text):
    return {key for key in ENTITIES if id_of(key) in text}


def _ids_in(answer):
    """The innermost first, since an envelope may have an id of its own."""
    if isinstance(answer, dict):
        yield from _ids_in(list(answer.values()))
        yield from (answer[key] for key in ("entity_id", "id") if key in answer)
    elif isinstance(answer, list):
        for each in answer:
            yield from _ids_in(each)
