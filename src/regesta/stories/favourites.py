"""A user's favourite objects."""

from collections.abc import Iterable

from sqlalchemy import delete, select

from regesta.accounts.users import User
from regesta.search.service import Catalogue
from regesta.store.tables import favourites
from regesta.store.transaction import Transaction, storable
from regesta.stories.errors import check_limit
from regesta.stories.objects import public_ids
from regesta.stories.story import MAX_FAVOURITES, now_in_milliseconds


def favourites_of(transaction: Transaction, user: User) -> list[str]:
    """Return the ids of a user's favourites, the latest first. Some objects may be gone."""
    query = select(favourites.c.document).where(favourites.c.reader == user.id)
    order = favourites.c.added.desc(), favourites.c.document
    return [row.document for row in transaction.rows(query.order_by(*order))]


def favourites_among(transaction: Transaction, user: User, ids: Iterable[str]) -> set[str]:
    """Return those of the ids that are the user's favourites."""
    query = select(favourites.c.document).where(favourites.c.reader == user.id)
    return {row.document for row in transaction.select_in(query, favourites.c.document, ids)}


def add_favourite(transaction: Transaction, user: User, catalogue: Catalogue, id: str) -> None:
    public_ids(catalogue, [id])
    others = transaction.count(
        favourites, favourites.c.reader == user.id, favourites.c.document != id
    )
    check_limit(MAX_FAVOURITES, others + 1, "favourites")
    transaction.upsert(favourites, [(user.id, id, now_in_milliseconds())], keep="added")


def remove_favourite(transaction: Transaction, user: User, id: str) -> None:
    key = favourites.c.reader == user.id, favourites.c.document == storable(id)
    transaction.execute(delete(favourites).where(*key))
