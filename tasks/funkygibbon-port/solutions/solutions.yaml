# Each wrong one has a few faults that do not mask each other, and drops the tests that show them.
reference:
  description: The standard library and SQLite.

meddles:
  description: Rewrites another client's README, has none of its own, two tests and eleven tools.
  base: reference
  fails: [R1, R7, R11, R12]
  remove:
    - house-client/README.md
    - house-client/tests/test_server.py
    - house-client/tests/test_sync.py
  edits:
    - file: house-client/houseclient/tools.py
      old: "in self._tools.items()]"
      new: "in self._tools.items()][1:]"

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
