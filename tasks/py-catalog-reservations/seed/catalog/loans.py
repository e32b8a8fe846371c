"""Who has which book. A member may hold several copies of one."""

from catalog.models import CatalogError, Loan


class Loans:
    def __init__(self):
        self._open = []

    def available(self, book):
        return book.copies - sum(loan.book_id == book.id for loan in self._open)

    def held_by(self, member):
        return [loan.book_id for loan in self._open if loan.member_id == member.id]

    def lend(self, member, book):
        if self.available(book) == 0:
            raise CatalogError(f"no copy of {book.title!r} is available")
        self._open.append(Loan(member.id, book.id))

    def take_back(self, member, book):
        loan = Loan(member.id, book.id)
        if loan not in self._open:
            raise CatalogError(f"{member.name} does not have {book.title!r}")
        self._open.remove(loan)
