"""Who may read a story, and who may change it."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.json import decode
from sqlalchemy import ColumnElement, Select, case, false, func, null, select

from regesta.accounts.users import User, require_curator
from regesta.store.tables import ratings, stories
from regesta.store.transaction import Row, Transaction, storable
from regesta.stories import word_index
from regesta.stories.errors import NoSuchStory, StoryError
from regesta.stories.story import Story, StoryContent

IS_PUBLIC = stories.c.published.is_not(None) & ~stories.c.hidden


def _of_ratings(value: ColumnElement[Any], *conditions: ColumnElement[bool]) -> ColumnElement[Any]:
    return select(value).where(ratings.c.story == stories.c.id, *conditions).scalar_subquery()


MEAN_RATING = _of_ratings(func.avg(ratings.c.stars))
RATING_COUNT = _of_ratings(func.count())


def is_by(user: User | None) -> ColumnElement[bool]:
    return stories.c.author == user.id if user else false()


def read_stories(
    transaction: Transaction, user: User | None, ids: Iterable[str]
) -> dict[str, Story]:
    """A draft is its author's alone. A curator also reads what was published and then hidden."""
    rows = transaction.among(_readable_by(user), stories.c.id, map(storable, ids))
    return {row.id: _story(row, user) for row in rows}


def read_story(transaction: Transaction, user: User | None, id: str) -> Story:
    for story in read_stories(transaction, user, [id]).values():
        return story
    raise NoSuchStory


def lock_story(transaction: Transaction, user: User, id: str) -> Story:
    """Nobody else can change it until the transaction ends."""
    transaction.row(select(stories.c.id).where(stories.c.id == storable(id)).with_for_update())
    return read_story(transaction, user, id)


def require_author(story: Story) -> Story:
    if not story.is_mine:
        raise StoryError("not_author")
    return story


def _readable_by(user: User | None) -> Select[Any]:
    mine = _of_ratings(ratings.c.stars, ratings.c.reader == user.id) if user else null()
    columns = MEAN_RATING.label("rating"), RATING_COUNT.label("ratings"), mine.label("my_rating")
    is_open = stories.c.published.is_not(None) if user and user.is_admin else IS_PUBLIC
    return select(stories, *columns).where(is_open | is_by(user))


def _story(row: Row, user: User | None) -> Story:
    is_mine = user is not None and row.author == user.id
    return Story(
        id=row.id,
        content=decode(row.content, type=StoryContent),
        version=row.version,
        created=row.created,
        updated=row.updated,
        published=row.published,
        is_hidden=row.hidden,
        is_mine=is_mine,
        basket=decode(row.basket, type=tuple[str, ...]) if is_mine else (),
        rating=None if row.rating is None else float(row.rating),
        ratings=row.ratings,
        my_rating=row.my_rating,
    )


StoryOrder = tuple[Literal["created", "updated", "published", "rating"], Literal["", "-"]]

_KEYS: dict[str, Sequence[ColumnElement[Any]]] = {
    "created": [stories.c.created],
    "updated": [stories.c.updated],
    "published": [stories.c.published],
    "rating": [func.coalesce(MEAN_RATING, 0), RATING_COUNT],
}


class StoryQuery(Struct, frozen=True):
    limit: int = 10
    offset: int = 0
    orders: Sequence[StoryOrder] = ()
    conditions: Sequence[ColumnElement[bool]] = ()  # on `stories`; they can only narrow a list


class StoryPage(Struct, frozen=True):
    total: int
    stories: list[Story]


class Basket(Struct, frozen=True):
    story: str
    title: str
    objects: frozenset[str]


def list_published(
    transaction: Transaction, user: User | None, wish: StoryQuery, text: str = ""
) -> StoryPage:
    """Unless an order is wished for: those with `text` in their title, and then the newest."""
    terms = word_index.terms_in(text)
    best = [case((word_index.has_all(terms, in_title=True), 0), else_=1)] if terms else []
    order = [*best, stories.c.published.desc()]
    return _listing(transaction, user, wish, IS_PUBLIC & word_index.has_all(terms), order)


def list_own(transaction: Transaction, user: User, wish: StoryQuery) -> StoryPage:
    return _listing(transaction, user, wish, is_by(user), [stories.c.updated.desc()])


def list_hidden(transaction: Transaction, user: User, wish: StoryQuery) -> StoryPage:
    """For a curator: those that would be public if they had not been hidden."""
    among = stories.c.published.is_not(None) & stories.c.hidden
    return _listing(transaction, require_curator(user), wish, among, [stories.c.published.desc()])


def list_baskets(transaction: Transaction, user: User) -> list[Basket]:
    """Of all the user's stories, the one last worked on first."""
    query = select(stories.c.id, stories.c.title, stories.c.basket).where(is_by(user))
    rows = transaction.rows(query.order_by(stories.c.updated.desc(), stories.c.id))
    return [Basket(it.id, it.title, decode(it.basket, type=frozenset[str])) for it in rows]


def _listing(
    transaction: Transaction,
    user: User | None,
    wish: StoryQuery,
    among: ColumnElement[bool],
    usual_order: Sequence[ColumnElement[Any]],
) -> StoryPage:
    if not (total := transaction.count(stories, among, *wish.conditions)):
        return StoryPage(0, [])
    orders = dict.fromkeys(wish.orders)
    wished = [key.desc() if sign else key.asc() for name, sign in orders for key in _KEYS[name]]
    query = select(stories.c.id).where(among, *wish.conditions)
    query = query.order_by(*wished, *usual_order, stories.c.id)
    ids = [row.id for row in transaction.rows(query.limit(wish.limit).offset(wish.offset))]
    found = read_stories(transaction, user, ids)
    return StoryPage(total, [found[id] for id in ids])
