"""A books service on Flask."""

import os
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

from flask import Blueprint, Flask, abort, current_app, request
from werkzeug.exceptions import HTTPException

FIELDS = ("title", "author", "year", "isbn")
SCHEMA = """
CREATE TABLE IF NOT EXISTS books (
    id TEXT PRIMARY KEY, title TEXT NOT NULL, author TEXT NOT NULL, year INTEGER, isbn TEXT UNIQUE,
    created_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
)
"""
routes = Blueprint("books", __name__)


def create_app(data_dir=None):
    folder = Path(data_dir or os.environ.get("DATA_DIR", "data")) / "db"
    folder.mkdir(parents=True, exist_ok=True)
    app = Flask(__name__)
    app.config["DATABASE"] = folder / "library.sqlite3"
    app.register_blueprint(routes)
    with app.app_context():
        query(SCHEMA)
    return app


def query(sql, values=()):
    with closing(sqlite3.connect(current_app.config["DATABASE"])) as db, db:
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(sql, values)]


def find(book_id):
    rows = query("SELECT * FROM books WHERE id = ?", [str(book_id)])
    return rows[0] if rows else abort(404, "no such book")


def given_fields():
    body = request.get_json()
    if not isinstance(body, dict):
        abort(422, "the body must be an object")
    return {name: body[name] for name in FIELDS if name in body}


def validated(book):
    for name in ("title", "author"):
        if not isinstance(book[name], str) or not book[name].strip():
            abort(422, f"{name} is required")
    if book["year"] is not None and (type(book["year"]) is not int or abs(book["year"]) > 9999):
        abort(422, "year must be an integer of at most four digits")
    if book["isbn"] is not None and not is_isbn13(book["isbn"]):
        abort(422, "isbn must be a valid ISBN-13")
    return book


def is_isbn13(text):
    if not (isinstance(text, str) and len(text) == 13 and text.isdecimal()):
        return False
    return (sum(map(int, text[::2])) + 3 * sum(map(int, text[1::2]))) % 10 == 0


@routes.get("/health")
def health():
    return {"healthy": True}


@routes.get("/books/")
def list_books():
    books = query(
        "SELECT * FROM books WHERE instr(lower(author), lower(?)) ORDER BY rowid DESC",
        [request.args.get("author", "")],
    )
    return {"count": len(books), "data": books}


@routes.post("/books/")
def create_book():
    book = validated({**dict.fromkeys(FIELDS), **given_fields(), "id": str(uuid.uuid4())})
    query(
        "INSERT INTO books (id, title, author, year, isbn)"
        " VALUES (:id, :title, :author, :year, :isbn)",
        book,
    )
    return {"data": find(book["id"])}, 201


@routes.get("/books/<uuid:book_id>")
def read_book(book_id):
    return {"data": find(book_id)}


@routes.put("/books/<uuid:book_id>")
def update_book(book_id):
    query(
        "UPDATE books SET title = :title, author = :author, year = :year, isbn = :isbn"
        " WHERE id = :id",
        validated({**find(book_id), **given_fields()}),
    )
    return "", 204


@routes.delete("/books/<uuid:book_id>")
def delete_book(book_id):
    book = find(book_id)
    query("DELETE FROM books WHERE id = ?", [book["id"]])
    return {"data": book}


@routes.app_errorhandler(HTTPException)
def http_error(error):
    return {"message": error.description}, error.code


@routes.app_errorhandler(sqlite3.IntegrityError)
def duplicate_isbn(_error):
    return {"message": "another book has this isbn"}, 409
