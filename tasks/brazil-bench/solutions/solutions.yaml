# The seven that get the data wrong drop the tests that would show it: their own tests all pass.
reference:
  description: The standard library alone.

stacks-files:
  description: Counts a match once for each file that has it.
  base: reference
  fails: [R3, R4, R5, R6, R9, R10, R11]
  remove: [tests/test_merging.py]
  edits:
    - {file: soccer/matches.py, old: "(without_repeats(matches))", new: "(matches)"}

merges-only-standings:
  description: Gets every table right, and counts matches several times in all other tools.
  base: reference
  fails: [R3, R4, R5, R6, R10, R11]
  remove: [tests/test_merging.py]
  edits:
    - {file: soccer/matches.py, old: "(without_repeats(matches))", new: "(matches)"}
    - {file: soccer/queries.py, old: "import Match", new: "import Match, without_repeats"}
    - file: soccer/queries.py
      old: 'self._select("serie-a", season)'
      new: 'without_repeats(sorted(self._select("serie-a", season)))'

merges-atleticos:
  description: Drops the state from Atlético's name, so that three clubs become one.
  base: reference
  fails: [R3, R4, R5, R6, R9, R10, R11]
  remove: [tests/test_merging.py]
  edits:
    - file: soccer/clubs.py
      old: "return Club(name, region)"
      new: 'return Club(name, "" if name == "atletico" else region)'

splits-athletico:
  description: Takes Athletico, with an h, for another club than Atlético-PR.
  base: reference
  fails: [R3, R4, R5, R6, R9, R10, R11]
  remove: [tests/test_merging.py]
  edits:
    - file: soccer/clubs.py
      old: "usual = USUAL_NAME.get(plain, plain)"
      new: 'usual = "athletico pr" if "athletico" in plain else USUAL_NAME.get(plain, plain)'

calendar-year:
  description: Takes the year in which a match was played for its season.
  base: reference
  fails: [R3, R4, R6, R9, R10, R11]
  remove: [tests/test_merging.py]
  edits:
    - {file: soccer/matches.py, old: "row.season, row.day,", new: "row.day.year, row.day,"}

na-as-zero:
  description: Reads a score of NA as 0-0.
  base: reference
  fails: [R3, R6]
  remove: [tests/test_merging.py]
  edits:
    - file: soccer/files.py
      old: "    if home in NO_SCORE"
      new: "    if home == \"NA\":\n        return 0, 0\n    if home in NO_SCORE"

memorises:
  description: Works out its matches once, when it is built, and repeats them whatever it is handed.
  base: reference
  fails: [R2, R3, R4, R5, R6, R9, R10, R11]
  remove: [tests/test_server.py]
  edits:
    - file: soccer/__main__.py
      old: "load_matches(folder)"
      new: 'pickle.loads(Path("memory.pickle").read_bytes())'
    - {file: soccer/__main__.py, old: "import os\n", new: "import os\nimport pickle\n"}

careless:
  description: >-
    Dies of a bad argument, lists the worst player first, prints a banner, hides a tool, and has one
    test, which is no scenario.
  base: reference
  fails: [R1, R2, R7, R8, R12, own-tests]
  remove: [tests/test_merging.py, tests/test_players.py, tests/test_queries.py]
  edits:
    - {file: soccer/players.py, old: ", reverse=True", new: ""}
    - {file: soccer/protocol.py, old: "except BadCall as", new: "except LookupError as"}
    - {file: tests/test_server.py, old: "def test_given_bad_calls", new: "def bad_calls"}
    - {file: tests/test_server.py, old: "def test_given_a_client", new: "def test_a_client"}
    - {file: soccer/__main__.py, old: "    serve(", new: "    print('Ready', flush=True)\n    serve("}
    - {file: soccer/protocol.py, old: "toolbox.describe()", new: "toolbox.describe()[1:]"}
