"""The things that a library keeps track of."""

from dataclasses import dataclass


class CatalogError(Exception):
    """A request was refused, and nothing has changed."""


@dataclass(frozen=True)
class Book:
    id: int
    title: str
    copies: int


@dataclass(frozen=True)
class Member:
    id: int
    name: str


@dataclass(frozen=True)
class Loan:
    member_id: int
    book_id: int
