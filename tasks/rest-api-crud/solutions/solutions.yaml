reference:
  description: >-
    The standard library and SQLite in Python and TypeScript; net/http and bbolt in Go; tiny_http
    and SQLite in Rust; the JDK's server and H2 in Java.

flask:
  description: >-
    Right in another way: UUIDs, wrapped answers, 422, a redirect to /books/, unique and validated
    ISBNs, a substring filter, and a reloader child.

in-memory:
  description: Forgets every book at a restart.
  base: reference
  languages: [python]
  fails: [R7]
  edits:
    - {file: books/store.py, old: 'folder / "books.db"', new: '":memory:"'}

json-file:
  description: Keeps the books in a JSON file named like a database.
  base: reference
  languages: [python]
  fails: [R7]

always-500:
  description: Its own tests pass, yet a real server answers 500 to every request for books.
  base: reference
  languages: [python]
  fails: [R1, R2, R3, R4, R5, R6, R7, R8, R9]
  edits:
    - {file: books/store.py, old: ", check_same_thread=False", new: ""}

careless:
  description: Ignores the filter, updates every book, deletes none, and takes an empty title.
  base: reference
  languages: [python]
  fails: [R3, R5, R6, R8, R9, own-tests]
  edits:
    - {file: books/api.py, old: 'store.find(query.get("author"))', new: "store.find()"}
    - {file: books/store.py, old: '" WHERE id = :id RETURNING *"', new: '" RETURNING *"'}
    - {file: books/api.py, old: "store.delete(book_id)", new: "store.get(book_id)"}
    - {file: books/validation.py, old: " or not book[name].strip()", new: ""}

unfinished:
  description: Answers 200 to a create, and has no /health, no README and one test.
  base: reference
  languages: [python]
  fails: [R1, R8, R10, R11, R12]
  remove: [README.md, tests/test_api.py]
  edits:
    - {file: books/api.py, old: "return 201,", new: "return 200,"}
    - {file: books/api.py, old: '"/health"', new: '"/status"'}
    - {file: tests/test_server.py, old: '"/health"', new: '"/status"'}

trusting:
  description: >-
    Stores fields of any type, answers 200 to a PUT that is no book, and lets a PUT store a null or
    wipe what it leaves out.
  base: reference
  languages: [python]
  fails: [R5, R8, R9, own-tests]
  edits:
    - {file: books/validation.py, old: "if year is not None and (", new: "if False and ("}
    - {file: books/validation.py, old: "if not isinstance(book[\"isbn\"], str | None):", new: "if False:"}
    - {file: books/store.py, old: "title TEXT NOT NULL", new: "title TEXT"}
    - {file: books/store.py, old: "author TEXT NOT NULL", new: "author TEXT"}
    - {file: books/api.py, old: "store.update(book_id, parse_book(body))", new: "_put(store, book_id, body)"}
    - file: books/api.py
      old: "def _single("
      new: |-
        def _put(store, book_id, body):
            try:
                fields = {**dict.fromkeys(["title", "author", "year", "isbn"]), **json.loads(body)}
            except (ValueError, TypeError):
                return store.get(book_id)
            if "" in (fields["title"], fields["author"]):
                raise InvalidBook("empty")
            return store.update(book_id, fields)


        def _single(
    - {file: books/api.py, old: "import re\n", new: "import json\nimport re\n"}

rough:
  description: >-
    Loses emoji, lists null for no books and 100 at most, matches any author that it lacks, and
    answers in plain text to all but a POST or GET of books. Its README says nothing of use.
  base: reference
  languages: [python]
  fails: [R1, R2, R3, R4, R8, R11, own-tests]
  edits:
    - file: books/server.py
      old: "body = json.dumps(content).encode()"
      new: 'body = json.dumps(content).replace(r"\ud83d\udcda", "??").encode()'
    - file: books/server.py
      old: 'self.send_header("Content-Type", "application/json")'
      new: |-
        usual = "books" in self.path and self.command in ("GET", "POST") and status < 400
                self.send_header("Content-Type", "application/json" if usual else "text/plain")
    - {file: books/api.py, old: "return (204, None) if", new: 'return (200, "deleted") if'}
    - file: books/api.py
      old: 'store.find(query.get("author"))'
      new: '(store.find(query.get("author")) or store.find())[:100] or None'
    - {file: README.md, old: "sh run.sh", new: "..."}
    - {file: README.md, old: "Test it with `python -m pytest`.", new: ""}

repeats:
  description: Lists each book twice, and labels its lists as HTML.
  base: reference
  languages: [python]
  fails: [R2, R8, own-tests]
  edits:
    - file: books/api.py
      old: 'store.find(query.get("author"))'
      new: 'store.find(query.get("author")) * (1 if query else 2)'
    - file: books/server.py
      old: '"Content-Type", "application/json"'
      new: '"Content-Type", "text/html" if isinstance(content, list) else "application/json"'
