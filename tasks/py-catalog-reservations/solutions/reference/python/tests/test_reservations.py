from catalog import Catalog


def reserved_book():
    catalog = Catalog()
    holder, waiter = catalog.add_member("holder"), catalog.add_member("waiter")
    book = catalog.add_book("Middlemarch")
    catalog.borrow(holder, book)
    catalog.reserve(waiter, book)
    return catalog, holder, waiter, book


def test_a_returned_copy_goes_to_the_member_who_waits():
    catalog, holder, waiter, book = reserved_book()
    catalog.return_book(holder, book)
    assert catalog.borrowed_books(waiter) == [book]
    assert catalog.available_copies(book) == 0


def test_a_reservation_is_listed():
    catalog, _, waiter, book = reserved_book()
    assert catalog.list_reservations(book) == [waiter]
