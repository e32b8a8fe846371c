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
