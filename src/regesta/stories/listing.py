"""Lists of stories: the published ones, and a user's own."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.json import decode
from sqlalchemy import ColumnElement, case, func, select

from regesta.accounts.users import User, curator
from regesta.store.story_tables import stories
from regesta.store.transaction import Transaction
from regesta.stories import words
from regesta.stories.reading import IS_PUBLIC, MEAN_RATING, RATING_COUNT, is_by, readable_among
from regesta.stories.story import Story

Order = tuple[Literal["created", "updated", "published", "rating"], Literal["", "-"]]

_KEYS: dict[str, Sequence[ColumnElement[Any]]] = {
    "created": [stories.c.created],
    "updated": [stories.c.updated],
    "published": [stories.c.published],
    "rating": [func.coalesce(MEAN_RATING, 0), RATING_COUNT],
}


class Wish(Struct, frozen=True):
    limit: int = 10
    offset: int = 0
    orders: Sequence[Order] = ()
    conditions: Sequence[ColumnElement[bool]] = ()  # on `stories`; they can only narrow a list


class Listing(Struct, frozen=True):
    total: int
    stories: list[Story]


class Basket(Struct, frozen=True):
    story: str
    title: str
    objects: frozenset[str]


def published(transaction: Transaction, user: User | None, wish: Wish, text: str = "") -> Listing:
    """Unless an order is wished for: those with `text` in their title, and then the newest."""
    terms = words.terms_in(text)
    best = [case((words.has_all(terms, in_title=True), 0), else_=1)] if terms else []
    order = [*best, stories.c.published.desc()]
    return _listing(transaction, user, wish, IS_PUBLIC & words.has_all(terms), order)


def mine(transaction: Transaction, user: User, wish: Wish) -> Listing:
    return _listing(transaction, user, wish, is_by(user), [stories.c.updated.desc()])


def hidden(transaction: Transaction, user: User, wish: Wish) -> Listing:
    """For a curator: those that would be public if they had not been hidden."""
    among = stories.c.published.is_not(None) & stories.c.hidden
    return _listing(transaction, curator(user), wish, among, [stories.c.published.desc()])


def baskets(transaction: Transaction, user: User) -> list[Basket]:
    """Of all the user's stories, the one last worked on first."""
    query = select(stories.c.id, stories.c.title, stories.c.basket).where(is_by(user))
    rows = transaction.rows(query.order_by(stories.c.updated.desc(), stories.c.id))
    return [Basket(it.id, it.title, decode(it.basket, type=frozenset[str])) for it in rows]


def _listing(
    transaction: Transaction,
    user: User | None,
    wish: Wish,
    among: ColumnElement[bool],
    usual_order: Sequence[ColumnElement[Any]],
) -> Listing:
    if not (total := transaction.count(stories, among, *wish.conditions)):
        return Listing(0, [])
    orders = dict.fromkeys(wish.orders)
    wished = [key.desc() if sign else key.asc() for name, sign in orders for key in _KEYS[name]]
    query = select(stories.c.id).where(among, *wish.conditions)
    query = query.order_by(*wished, *usual_order, stories.c.id)
    ids = [row.id for row in transaction.rows(query.limit(wish.limit).offset(wish.offset))]
    found = readable_among(transaction, user, ids)
    return Listing(total, [found[id] for id in ids])
