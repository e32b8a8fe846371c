reference:
  description: A queue for each book, behind the facade.

refuses-nothing:
  description: Right on the happy path, and so are its own tests.
  base: reference
  edits:
    - {file: catalog/service.py, old: "if self._loans.available(book) > 0:", new: "if False:"}
    - file: catalog/service.py
      old: "member, book = self._store.member(member_id), self._store.book(book_id)"
      new: "member, book = Member(member_id, ''), self._store.book(book_id)"
    - {file: catalog/service.py, old: "import CatalogError", new: "import CatalogError, Member"}
    - {file: catalog/reservations.py, old: "if member.id in self.waiting_for(book):", new: "if False:"}
    - file: catalog/reservations.py
      old: 'raise CatalogError(f"{member.name} does not wait for {book.title!r}")'
      new: return
  fails: [R2, R3, R4, R8]

lowest-id-first:
  description: Orders each queue by member id, and shares the queues between catalogs.
  base: reference
  edits:
    - {file: catalog/reservations.py, old: "return list(", new: "return sorted("}
    - file: catalog/reservations.py
      old: "    def __init__(self):\n        self._queues = {}"
      new: "    _queues = {}"
  fails: [R5, R6, R7, R9]

untested:
  description: Has no new tests, lets a member wait for one book only, and cancels whole queues.
  base: reference
  edits:
    - file: catalog/reservations.py
      old: "if member.id in self.waiting_for(book):"
      new: "if any(member.id in queue for queue in self._queues.values()):"
    - {file: catalog/reservations.py, old: ".remove(member.id)", new: ".clear()"}
  remove: [tests/test_reservations.py]
  fails: [R1, R6, R7, R10]

weakens-seed-tests:
  description: Lets anyone return a book, and softens the original test that noticed.
  base: reference
  edits:
    - file: catalog/loans.py
      old: 'raise CatalogError(f"{member.name} does not have {book.title!r}")'
      new: return
    - file: tests/test_catalog.py
      old: "    with pytest.raises(CatalogError):\n        catalog.return_book(member, book)"
      new: "    catalog.return_book(member, book)"
  fails: [R6, R11, seed-tests]

tuples:
  description: Lists a queue as a tuple.
  base: reference
  edits:
    - {file: catalog/reservations.py, old: "return list(", new: "return tuple("}
  fails: [R5, R10, own-tests]
