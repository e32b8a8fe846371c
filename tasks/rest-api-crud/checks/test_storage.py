import pytest
from shelf import path_of

MANY = 101  # over the usual sizes of a page
TITLE = "Ledger of the Salt Marsh"
PICKLE_STARTS = (b"\x80\x03", b"\x80\x04", b"\x80\x05")
JAVA_OBJECT_START = b"\xac\xed\x00\x05"


@pytest.mark.requirement("R7")
def test_books_are_kept_in_a_database(http, shelf):
    changed, deleted = shelf.add(), shelf.add()
    http.put(path_of(changed), json=shelf.draft())
    http.delete(path_of(deleted))
    book = shelf.add(title=TITLE)
    before = shelf.listed()
    http.restart()
    after = shelf.listed()
    assert book in after, f"after a restart, the list to hold {book}"
    assert sorted(map(str, after)) == sorted(map(str, before)), "the same books after a restart"

    files = {file: file.read_bytes() for file in http.data_dir.rglob("*") if file.is_file()}
    holders = {file: data for file, data in files.items() if TITLE.encode() in data}
    if not any(map(is_database, (holders or files).values())):
        found = ", ".join(sorted(file.name for file in holders or files)) or "nothing"
        pytest.fail(f"a database under DATA_DIR, which has only {found}")
    if not holders:
        # A database may compress its text, so show in another way that the book lies here.
        http.restart(fresh=True)
        assert book not in shelf.listed(), "no book with an empty DATA_DIR"


# Last, so that no other check has to read so long a list.
@pytest.mark.requirement("R2")
def test_a_long_list_is_whole(shelf):
    count = len(shelf.listed())
    added = [shelf.add() for _ in range(count, MANY)]
    assert len(shelf.listed()) == count + len(added), f"a list of all {count + len(added)} books"


def is_database(data):
    """Every embedded database has a binary format. A dump is text, or a serialised object."""
    return b"\0" in data and not data.startswith((*PICKLE_STARTS, JAVA_OBJECT_START))
