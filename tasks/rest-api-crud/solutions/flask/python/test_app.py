import pytest
from app import create_app

EMMA = {"title": "Emma", "author": "Jane Austen", "year": 1815, "isbn": "9780141439587"}


@pytest.fixture
def client(tmp_path):
    return create_app(tmp_path).test_client()


@pytest.fixture
def emma(client):
    return f"/books/{client.post('/books/', json=EMMA).json['data']['id']}"


def test_the_filter_matches_part_of_a_name(client, emma):
    assert client.get("/books/?author=austen").json["count"] == 1
    assert client.get("/books/?author=stoker").json["count"] == 0


def test_an_update_keeps_the_other_fields(client, emma):
    assert client.put(emma, json={"year": 1816}).status_code == 204
    book = client.get(emma).json["data"]
    assert (book["title"], book["year"]) == ("Emma", 1816)


def test_a_deleted_book_is_gone(client, emma):
    client.delete(emma)
    assert client.get(emma).status_code == 404


def test_an_isbn_is_valid_and_unique(client, emma):
    assert client.post("/books/", json={**EMMA, "isbn": "9780141439580"}).status_code == 422
    assert client.post("/books/", json=EMMA).status_code == 409
