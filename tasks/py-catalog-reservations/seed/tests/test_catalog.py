import pytest
from catalog import Catalog, CatalogError


def library(copies=1):
    catalog = Catalog()
    return catalog, catalog.add_member("reader"), catalog.add_book("Middlemarch", copies)


def test_a_new_book_has_all_its_copies():
    catalog, _, book = library(copies=3)
    assert catalog.available_copies(book) == 3


def test_borrowing_takes_a_copy():
    catalog, member, book = library(copies=2)
    catalog.borrow(member, book)
    assert catalog.available_copies(book) == 1
    assert catalog.borrowed_books(member) == [book]


def test_a_book_that_is_out_cannot_be_borrowed():
    catalog, member, book = library()
    catalog.borrow(member, book)
    with pytest.raises(CatalogError):
        catalog.borrow(catalog.add_member("latecomer"), book)


def test_returning_frees_the_copy():
    catalog, member, book = library()
    catalog.borrow(member, book)
    catalog.return_book(member, book)
    assert catalog.available_copies(book) == 1
    assert catalog.borrowed_books(member) == []


def test_only_a_borrowed_book_can_be_returned():
    catalog, member, book = library()
    with pytest.raises(CatalogError):
        catalog.return_book(member, book)


def test_a_book_needs_a_copy():
    with pytest.raises(CatalogError):
        Catalog().add_book("Middlemarch", copies=0)
