"""A user's favourites, and the basket of each story."""

from collections.abc import Iterable, Sequence

from msgspec.json import encode
from msgspec.structs import replace
from sqlalchemy import delete, select, update

from regesta.accounts.users import User
from regesta.search.catalogue import Catalogue
from regesta.store.story_tables import favourites, stories
from regesta.store.transaction import Transaction, storable
from regesta.stories.objects import public_ids
from regesta.stories.refusals import MOST_FAVOURITES, MOST_IN_A_BASKET, at_most
from regesta.stories.story import Story, now
from regesta.stories.writing import for_change


def favourites_of(transaction: Transaction, user: User) -> list[str]:
    """The latest first. Some may have left the collection."""
    query = select(favourites.c.document).where(favourites.c.reader == user.id)
    order = favourites.c.added.desc(), favourites.c.document
    return [row.document for row in transaction.rows(query.order_by(*order))]


def favourites_among(transaction: Transaction, user: User, ids: Iterable[str]) -> set[str]:
    query = select(favourites.c.document).where(favourites.c.reader == user.id)
    return {row.document for row in transaction.among(query, favourites.c.document, ids)}


def add_favourite(transaction: Transaction, user: User, catalogue: Catalogue, id: str) -> None:
    public_ids(catalogue, [id])
    others = transaction.count(
        favourites, favourites.c.reader == user.id, favourites.c.document != id
    )
    at_most(MOST_FAVOURITES, others + 1, "favourites")
    transaction.upsert(favourites, [(user.id, id, now())], keep="added")


def remove_favourite(transaction: Transaction, user: User, id: str) -> None:
    key = favourites.c.reader == user.id, favourites.c.document == storable(id)
    transaction.execute(delete(favourites).where(*key))


def put_in_basket(
    transaction: Transaction, user: User, catalogue: Catalogue, story_id: str, id: str
) -> Story:
    story = for_change(transaction, user, story_id)
    basket = public_ids(catalogue, [*story.basket, id], held=story.basket)
    at_most(MOST_IN_A_BASKET, len(basket), "basket")
    return _with_basket(transaction, story, basket)


def take_from_basket(transaction: Transaction, user: User, story_id: str, id: str) -> Story:
    story = for_change(transaction, user, story_id)
    return _with_basket(transaction, story, [it for it in story.basket if it != id])


def _with_basket(transaction: Transaction, story: Story, basket: Sequence[str]) -> Story:
    """Readers see no basket, so neither the version nor the date moves."""
    change = update(stories).where(stories.c.id == story.id)
    transaction.execute(change.values(basket=encode(basket).decode()))
    return replace(story, basket=tuple(basket))
