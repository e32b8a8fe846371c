"""Books and members, by id."""

from catalog.models import Book, CatalogError, Member


class Store:
    def __init__(self):
        self._books = {}
        self._members = {}

    def add_book(self, title, copies):
        if copies < 1:
            raise CatalogError("a book needs at least one copy")
        book = Book(len(self._books) + 1, title, copies)
        self._books[book.id] = book
        return book

    def add_member(self, name):
        member = Member(len(self._members) + 1, name)
        self._members[member.id] = member
        return member

    def book(self, book_id):
        if book_id not in self._books:
            raise CatalogError(f"there is no book {book_id}")
        return self._books[book_id]

    def member(self, member_id):
        if member_id not in self._members:
            raise CatalogError(f"there is no member {member_id}")
        return self._members[member_id]
