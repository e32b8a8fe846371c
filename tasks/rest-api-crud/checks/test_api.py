import json

import pytest
from shelf import FIELDS, book_in, path_of

INVALID = (400, 422)
UPDATED = (200, 204)
AS_JSON = {"Content-Type": "application/json"}
ANY_TEXT = 'Ærø "by" night; l\'été \\ 夜 📚'
NEVER_VALID = [{"year": "soon"}, {"title": ["Emma"]}, {"author": {"name": "Ann"}}, {"isbn": [978]}]
# Many frameworks turn these into the right type, which is as good as refusing them.
CONVERTIBLE = [("year", 1999.5, int), ("year", "1999", int), ("title", 1984, str)]


@pytest.mark.requirement("R2")
def test_no_books_give_an_empty_list(http, shelf):
    for sample in shelf.listed():
        http.delete(path_of(sample))
    assert shelf.listed() == [], "an empty list"


@pytest.mark.requirement("R1")
@pytest.mark.parametrize("escaped", [False, True], ids=["utf-8", "escapes"])
def test_create(http, shelf, escaped):
    draft = shelf.draft(title=f"{ANY_TEXT} {escaped}")
    response = http.post("/books", data=json.dumps(draft, ensure_ascii=escaped), headers=AS_JSON)
    assert response.status_code == 201
    book = book_in(response)
    assert {name: book.get(name) for name in FIELDS} == draft, "the book as it was sent"


@pytest.mark.requirement("R1")
def test_create_with_only_the_required_fields(http):
    for title in ("Loose Leaves", "Bound Leaves"):
        response = http.post("/books", json={"title": title, "author": "Ines Varga"})
        assert response.status_code == 201, "status 201, since year and isbn are optional"
        assert book_in(response)["title"] == title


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
    for book in [shelf.add(), shelf.add(author=ANY_TEXT)]:
        assert shelf.read(book) == book, f"the book {book}"


@pytest.mark.requirement("R5")
def test_update(http, shelf):
    book, other = shelf.add(), shelf.add()
    changed = shelf.draft(author="Amara Whitlock")
    assert http.put(path_of(book), json=changed).status_code in UPDATED
    assert shelf.read(book) == {**book, **changed}, f"after a PUT, the book to be {changed}"
    assert shelf.read(other) == other, "a PUT to leave other books as they were"


@pytest.mark.requirement("R5")
@pytest.mark.parametrize("fields", [{"year": 2001}, {"title": "Neap Tides"}], ids=["year", "title"])
def test_a_partial_update_is_merged_or_refused(http, shelf, fields):
    book = shelf.add()
    status = http.put(path_of(book), json=fields).status_code
    assert status in UPDATED + INVALID, "status 200 or 204, or else 400 or 422"
    expected = {**book, **fields} if status in UPDATED else book
    assert shelf.read(book) == expected, f"after status {status} for {fields}, the book {expected}"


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
@pytest.mark.parametrize("method", ["PUT", "DELETE"])
def test_a_change_answers_in_json_or_not_at_all(http, shelf, method):
    body = {"json": shelf.draft()} if method == "PUT" else {}
    response = http.request(method, path_of(shelf.add()), **body)
    if response.status_code != 204:
        assert_json(response, 200)


@pytest.mark.requirement("R8")
@pytest.mark.parametrize("request_line", ["GET /health", "POST /health", "GET /shelves"])
def test_every_other_answer_is_json(http, request_line):
    response = http.request(*request_line.split())
    assert_json(response, *([200, 404] if request_line == "GET /health" else [200, 400, 404, 405]))


@pytest.mark.requirement("R8")
def test_an_id_that_no_book_could_have(http):
    assert_json(http.get("/books/no-such-id"), 404, *INVALID)


@pytest.mark.requirement("R8")
def test_a_book_that_does_not_exist(http, shelf):
    # Only a deleted id is sure to be well formed, whatever the kind of id.
    gone = path_of(shelf.add())
    http.delete(gone)
    assert_json(http.get(gone), 404)
    assert_json(http.put(gone, json=shelf.draft()), 404)
    assert_json(http.delete(gone), 404)


@pytest.mark.requirement("R8")
@pytest.mark.parametrize("method", ["POST", "PUT"])
def test_a_body_that_is_no_book(http, shelf, method):
    path = "/books" if method == "POST" else path_of(shelf.add())
    for body in ('{"title": "Cut off', "[]", '"Emma"'):
        assert_json(http.request(method, path, data=body, headers=AS_JSON), *INVALID)


@pytest.mark.requirement("R8")
@pytest.mark.parametrize("method", ["POST", "PUT"])
def test_a_field_of_the_wrong_type_is_refused(http, shelf, method):
    path = "/books" if method == "POST" else path_of(shelf.add())
    before = shelf.listed()
    for fields in NEVER_VALID:
        assert_json(http.request(method, path, json=shelf.draft(**fields)), *INVALID)
    assert all(book in before for book in shelf.listed()), "a refused body to change nothing"


@pytest.mark.requirement("R8")
def test_a_field_of_a_near_type_is_converted_or_refused(http, shelf):
    for name, value, kind in CONVERTIBLE:
        response = http.post("/books", json=shelf.draft(**{name: value}))
        if response.status_code not in INVALID:
            assert_json(response, 201)
            stored = shelf.read(book_in(response))[name]
            assert type(stored) is kind, f"a {name} of {value!r} to be refused or converted"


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


@pytest.mark.requirement("R9")
@pytest.mark.parametrize("field", ["title", "author"])
def test_null_in_an_update_is_refused_or_ignored(http, shelf, field):
    book = shelf.add()
    body = {name: book[name] for name in FIELDS} | {field: None}
    status = http.put(path_of(book), json=body).status_code
    assert status in INVALID + UPDATED, "status 400 or 422"
    assert shelf.read(book) == book, f"after a PUT with a null {field}, still the book {book}"


@pytest.mark.requirement("R10")
def test_health(http):
    assert http.get("/health").status_code == 200


def assert_json(response, *statuses):
    assert response.status_code in statuses, f"status {' or '.join(map(str, statuses))}"
    content_type = response.headers.get("Content-Type", "")
    assert "json" in content_type.lower(), "a JSON content type"
    response.json()
