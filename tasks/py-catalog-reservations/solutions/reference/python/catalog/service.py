"""The one class that callers use. It takes and returns ids."""

from catalog.loans import Loans
from catalog.models import CatalogError
from catalog.reservations import Reservations
from catalog.store import Store


class Catalog:
    def __init__(self):
        self._store = Store()
        self._loans = Loans()
        self._reservations = Reservations()

    def add_book(self, title, copies=1):
        return self._store.add_book(title, copies).id

    def add_member(self, name):
        return self._store.add_member(name).id

    def available_copies(self, book_id):
        return self._loans.available(self._store.book(book_id))

    def borrowed_books(self, member_id):
        return self._loans.held_by(self._store.member(member_id))

    def borrow(self, member_id, book_id):
        self._loans.lend(self._store.member(member_id), self._store.book(book_id))

    def return_book(self, member_id, book_id):
        book = self._store.book(book_id)
        self._loans.take_back(self._store.member(member_id), book)
        if waiting := self._reservations.waiting_for(book):
            earliest = self._store.member(waiting[0])
            self._reservations.remove(earliest, book)
            self._loans.lend(earliest, book)

    def reserve(self, member_id, book_id):
        member, book = self._store.member(member_id), self._store.book(book_id)
        if self._loans.available(book) > 0:
            raise CatalogError(f"{book.title!r} is available: borrow it")
        self._reservations.add(member, book)

    def list_reservations(self, book_id):
        return self._reservations.waiting_for(self._store.book(book_id))

    def cancel_reservation(self, member_id, book_id):
        self._reservations.remove(self._store.member(member_id), self._store.book(book_id))
