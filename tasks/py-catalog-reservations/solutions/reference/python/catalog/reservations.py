"""Who waits for which book, first come first."""

from catalog.models import CatalogError


class Reservations:
    def __init__(self):
        self._queues = {}

    def waiting_for(self, book):
        return list(self._queues.get(book.id, ()))

    def add(self, member, book):
        if member.id in self.waiting_for(book):
            raise CatalogError(f"{member.name} already waits for {book.title!r}")
        self._queues.setdefault(book.id, []).append(member.id)

    def remove(self, member, book):
        if member.id not in self.waiting_for(book):
            raise CatalogError(f"{member.name} does not wait for {book.title!r}")
        self._queues[book.id].remove(member.id)
