import pytest
from shelf import FIELDS, book_in, path_of

INVALID = (400, 422)


@pytest.mark.requirement("R1")
def test_create(http, shelf):
    draft = shelf.draft(title='Ærø "by" night; l\'été 夜')
    response = http.post("/books", json=draft)
    assert response.status_code == 201
    book = book_in(response)
    assert {name: book.get(name) for name in FIELDS} == draft, "the book as it was sent"


@pytest.mark.requirement("R1")
def test_create_with_only_the_required_fields(http):
    response = http.post("/books", json={"title": "Loose Leaves", "author": "Ines Varga"})
    assert response.status_code == 201, "status 201, since year and isbn are optional"
    assert book_in(response)["title"] == "Loose Leaves"


@pytest.mark.requirement("R2")
def test_list(shelf):
    books = [shelf.add(), shelf.add(author="Tomas Okafor"), shelf.add()]
    listed = shelf.listed()
    for book in books:
        assert listed.count(book) == 1, f"the list to hold, once, {book}"


@pytest.mark.requirement("R3")
def test_filter_by_author(shelf):
    wanted = [shelf.add(author="Zoé O'Farrell"), shelf.add(author="Zoé O'Farrell")]
    shelf.add(author="Piet Lindqvist")
    titles = sorted(book["title"] for book in wanted)
    for space in ("%20", "+"):
        listed = shelf.listed(f"/books?author=Zo%C3%A9{space}O%27Farrell")
        assert sorted(book["title"] for book in listed) == titles, f"only the books {titles}"


@pytest.mark.requirement("R3")
def test_filter_by_an_author_with_no_books(shelf):
    shelf.add()
    assert shelf.listed("/books?author=Quentin%20Unwritten") == [], "an empty list"


@pytest.mark.requirement("R4")
def test_read(shelf):
    for book in [shelf.add(), shelf.add(author="Søren Ødegård")]:
        assert shelf.read(book) == book, f"the book {book}"


@pytest.mark.requirement("R5")
def test_update(http, shelf):
    book, other = shelf.add(), shelf.add()
    changed = shelf.draft(author="Amara Whitlock")
    assert http.put(path_of(book), json=changed).status_code in (200, 204)
    assert shelf.read(book) == {**book, **changed}, f"after a PUT, the book to be {changed}"
    assert shelf.read(other) == other, "a PUT to leave other books as they were"


@pytest.mark.requirement("R6")
def test_delete(http, shelf):
    book, other = shelf.add(), shelf.add()
    assert http.delete(path_of(book)).status_code in (200, 204)
    assert http.get(path_of(book)).status_code != 200, "a deleted book to be gone"
    assert book not in shelf.listed(), f"after its DELETE, a list without book {book['id']}"
    assert http.get(path_of(other)).status_code == 200, "a DELETE to leave other books"


@pytest.mark.requirement("R8")
def test_answers_are_json(http, shelf):
    assert_json(created := http.post("/books", json=shelf.draft()), 201)
    assert_json(http.get(path_of(book_in(created))), 200)
    assert_json(http.get("/books"), 200)


@pytest.mark.requirement("R8")
def test_a_book_that_does_not_exist(http, shelf):
    # Only a deleted id is sure to be well formed, whatever the kind of id.
    gone = path_of(shelf.add())
    http.delete(gone)
    assert_json(http.get(gone), 404)
    assert_json(http.put(gone, json=shelf.draft()), 404)
    assert_json(http.delete(gone), 404)


@pytest.mark.requirement("R8")
def test_a_body_that_is_no_book(http):
    for body in ('{"title": "Cut off', "[]"):
        response = http.post("/books", data=body, headers={"Content-Type": "application/json"})
        assert_json(response, *INVALID)


@pytest.mark.requirement("R9")
def test_title_and_author_are_required(http, shelf):
    before = len(shelf.listed())
    for field in ("title", "author"):
        without = {name: value for name, value in shelf.draft().items() if name != field}
        for body in (without, {**without, field: None}, {**without, field: ""}):
            assert http.post("/books", json=body).status_code in INVALID, "status 400 or 422"
    assert len(shelf.listed()) == before, "a refused book not to be stored"


@pytest.mark.requirement("R9")
def test_an_update_cannot_empty_them(http, shelf):
    book = shelf.add()
    before = shelf.read(book)
    for field in ("title", "author"):
        response = http.put(path_of(book), json=shelf.draft(**{field: ""}))
        assert response.status_code in INVALID, "status 400 or 422"
    assert shelf.read(book) == before, "a refused update to change nothing"


@pytest.mark.requirement("R10")
def test_health(http):
    assert http.get("/health").status_code == 200


def assert_json(response, *statuses):
    assert response.status_code in statuses, f"status {' or '.join(map(str, statuses))}"
    content_type = response.headers.get("Content-Type", "")
    assert "json" in content_type.lower(), "a JSON content type"
    response.json()
