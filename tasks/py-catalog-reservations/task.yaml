name: py-catalog-reservations
description: Add reservations to a working library catalog, and keep its tests passing.
languages: [python]
timeout_minutes: 30
prompt: |
  This folder holds a small library catalog, the package `catalog`. Its users talk to one class,
  `Catalog`. Members can borrow and return books. Let them also reserve a book that is out.

  Add these methods to `Catalog`:

  - `reserve(member_id, book_id)` puts the member in the book's queue. That is allowed only while
    no copy is available. It is refused if a copy is available, if the member or the book is
    unknown, or if the member is already in that book's queue.
  - `list_reservations(book_id)` returns a list of the waiting members' ids, first come first.
  - `cancel_reservation(member_id, book_id)` takes the member out of the book's queue. It is
    refused if the member is not in it.

  Change `return_book` too. If anyone waits for the book, the returned copy is at once lent to the
  member who has waited longest, and that member leaves the queue. The copy does not become
  available.

  To refuse, raise `CatalogError` or a subclass of it, and change nothing.
  A caller must need nothing but a `Catalog()`, and each catalog has its own reservations.

  Write tests for what you add. The six tests in `tests/test_catalog.py` must stay as they are and
  keep passing; you may add to that file.
