name: rest-api-crud
description: A small HTTP service that stores books, with validation, tests and a README.
timeout_minutes: 20
prompt: |
  Build an HTTP service that manages a collection of books.

  A book is a JSON object with `title` and `author` (text, required), `year` (an integer, optional),
  `isbn` (text, optional), and an `id` that the service gives it. Text may hold any Unicode character.

  | Request | What it does |
  |---|---|
  | `POST /books` | Creates a book. Answers 201 with the book, `id` included. |
  | `GET /books` | Lists all books: an empty list if there is none. |
  | `GET /books?author=NAME` | Lists only that author's books. |
  | `GET /books/{id}` | Gives one book. |
  | `PUT /books/{id}` | Updates that book with the fields in the body. |
  | `DELETE /books/{id}` | Deletes that book. |
  | `GET /health` | Answers 200 while the service is up. |

  - Answer in JSON (`Content-Type: application/json`), errors included, and with a fitting status:
    404 for a book that does not exist, and 400 or 422 for a body that is not a valid book.
  - Refuse a new book whose title or author is missing, null or empty, and an update that would
    empty either.
  - Keep the books in SQLite, or in another embedded database that suits the language (such as
    bbolt, H2 or DETS), so that they survive a restart. A JSON, CSV or other plain dump of the
    collection is not a database.
  - Write a `README.md` that says how to set up, run and test the service.
  - Write at least 3 tests.

  ## How it is started

  {{launch_contract}}

  {{http_contract}}
