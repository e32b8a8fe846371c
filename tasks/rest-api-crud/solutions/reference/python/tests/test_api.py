import json

import pytest
from books.api import answer
from books.store import Store

EMMA = {"title": "Emma", "author": "Jane Austen", "year": 1815, "isbn": "9780141439587"}
DRACULA = {"title": "Dracula", "author": "Bram Stoker", "year": 1897, "isbn": None}


@pytest.fixture
def ask(tmp_path):
    store = Store(tmp_path)
    return lambda method, target, body=None: answer(
        store, method, target, json.dumps(body).encode()
    )


def test_a_created_book_can_be_read(ask):
    assert ask("POST", "/books", EMMA) == (201, {"id": 1, **EMMA})
    assert ask("GET", "/books/1") == (200, {"id": 1, **EMMA})


def test_the_list_can_be_filtered_by_author(ask):
    ask("POST", "/books", EMMA)
    ask("POST", "/books", DRACULA)
    assert len(ask("GET", "/books")[1]) == 2
    assert ask("GET", "/books?author=Bram+Stoker") == (200, [{"id": 2, **DRACULA}])


def test_an_update_replaces_the_book(ask):
    ask("POST", "/books", EMMA)
    ask("PUT", "/books/1", DRACULA)
    assert ask("GET", "/books/1") == (200, {"id": 1, **DRACULA})


def test_a_deleted_book_is_gone(ask):
    ask("POST", "/books", EMMA)
    assert ask("DELETE", "/books/1") == (204, None)
    assert ask("GET", "/books/1")[0] == 404


@pytest.mark.parametrize("body", [[], {**EMMA, "title": " "}, {**EMMA, "year": "1815"}])
def test_an_invalid_book_is_refused(ask, body):
    assert ask("POST", "/books", body)[0] == 400
    assert ask("GET", "/books") == (200, [])
