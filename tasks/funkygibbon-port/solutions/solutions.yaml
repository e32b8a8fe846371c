# Each wrong one has a few faults that do not mask each other, and drops the tests that show them.
reference:
  description: The standard library and SQLite.

meddles:
  description: >-
    Rewrites another client's README, has none of its own, two tests and eleven tools. It takes in a
    reply only when a tool is called.
  base: reference
  fails: [R1, R3, R7, R8, R11, R12]
  remove:
    - house-client/README.md
    - house-client/tests/test_server.py
    - house-client/tests/test_sync.py
  edits:
    - file: house-client/houseclient/tools.py
      old: "in self._tools.items()]"
      new: "in self._tools.items()][1:]"
    - {file: house-client/houseclient/sync.py, old: "import time\n", new: "import threading\nimport time\n"}
    - file: house-client/houseclient/sync.py
      old: "self._store.take_reply("
      new: "threading.current_thread().daemon or self._store.take_reply("
    - file: house-client/houseclient/__main__.py
      old: "    serve("
      new: |2-
            view = Graph._view
            Graph._view = lambda graph: syncer.try_sync() or view(graph)
            serve(

own-clock:
  description: Takes the watermark from its own clock, counts in four digits, and sends a bare token.
  base: reference
  fails: [R2, R3, R9]
  remove: [house-client/tests/test_sync.py]
  edits:
    - file: house-client/houseclient/sync.py
      old: 'reply["server_time"]'
      new: 'time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime())'
    - {file: house-client/houseclient/sync.py, old: "Bearer {token}", new: "{token}"}
    - {file: house-client/houseclient/versions.py, old: ":06d", new: ":04d"}

forgetful:
  description: Keeps its copy in memory, answers before the first sync, and shows deleted entities.
  base: reference
  fails: [R3, R5, R6, R8]
  remove: [house-client/tests/test_sync.py, house-client/tests/test_graph.py]
  edits:
    - {file: house-client/houseclient/store.py, old: 'folder / "house.db"', new: '":memory:"'}
    - {file: house-client/houseclient/__main__.py, old: "    syncer.try_sync()\n", new: ""}
    - {file: house-client/houseclient/view.py, old: ' if not entity["content"].get("deleted")', new: ""}

stubborn:
  description: Holds on to its own edits in a conflict, and follows relationships one way only.
  base: reference
  fails: [R4, R10]
  remove: [house-client/tests/test_sync.py, house-client/tests/test_graph.py]
  edits:
    - file: house-client/houseclient/versions.py
      old: 'return new["version"] > held["version"]'
      new: "return False"
    - {file: house-client/houseclient/view.py, old: " + self.sources(entity_id, *kinds)", new: ""}

hasty:
  description: >-
    Waits one second for a reply and ignores the interval, applies changes as they come and keeps
    half of a broken reply, replaces content, searches keys, and looks three steps far for a path.
  base: reference
  fails: [R1, R3, R6, R7, R8, R10]
  remove: [house-client/tests/test_sync.py, house-client/tests/test_graph.py]
  edits:
    - {file: house-client/houseclient/sync.py, old: "SECONDS = 10", new: "SECONDS = 1"}
    - {file: house-client/houseclient/sync.py, old: "sleep(interval)", new: "sleep(0.05)"}
    - {file: house-client/houseclient/sync.py, old: '"inbetweenies-v2"', new: '"inbetweenies-v1"'}
    - file: house-client/houseclient/store.py
      old: 'sorted(entities, key=lambda entity: entity.get("version", ""))'
      new: entities
    - file: house-client/houseclient/store.py
      old: "if held is None or supersedes(entity, json.loads(held[0])):"
      new: "if True:"
    - {file: house-client/houseclient/store.py, old: "with self._lock, self._db:", new: "with self._lock:"}
    - {file: house-client/houseclient/graph.py, old: 'held["content"] | content', new: "content or held['content']"}
    - {file: house-client/houseclient/graph.py, old: "+= value.values()", new: "+= [*value, *value.values()]"}
    - {file: house-client/houseclient/graph.py, old: "max_depth: int = 10", new: "max_depth: int = 3"}

brittle:
  description: >-
    Dies if its first sync fails, logs on standard output, drops a relationship when an end is edited,
    answers about unknown entities, and finds similar ones among all types.
  base: reference
  fails: [R1, R5, R6, R7, R8, R10]
  remove: [house-client/tests/test_sync.py, house-client/tests/test_graph.py]
  edits:
    - file: house-client/houseclient/__main__.py
      old: "    syncer.try_sync()\n"
      new: "    syncer.sync()\n    print('Synced', flush=True)\n"
    - file: house-client/houseclient/view.py
      old: 'if link["from_entity_id"] in self.entities and'
      new: 'if self.entities.get(link["from_entity_id"], {}).get("version") == link["from_entity_version"] and'
    - {file: house-client/houseclient/view.py, old: "        self.get(entity_id)\n", new: ""}
    - file: house-client/houseclient/graph.py
      old: '_only(entity["entity_type"], list(view.entities.values()))'
      new: view.entities.values()
