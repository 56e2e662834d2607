"""Reading and listing stories, with the rules for who may see which.

Everybody sees a public story. Only its author sees a draft. A curator also sees a story that was
published and then hidden. Any other story is treated as if it did not exist.
"""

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

StoryOrder = tuple[Literal["created", "updated", "published", "rating"], Literal["", "-"]]


def _from_ratings(value: ColumnElement[Any], *where: ColumnElement[bool]) -> ColumnElement[Any]:
    return select(value).where(ratings.c.story == stories.c.id, *where).scalar_subquery()


_IS_PUBLIC = stories.c.published.is_not(None) & ~stories.c.hidden
_MEAN_RATING = _from_ratings(func.avg(ratings.c.stars))
_RATING_COUNT = _from_ratings(func.count())
_SORT_KEYS: dict[str, Sequence[ColumnElement[Any]]] = {
    "created": [stories.c.created],
    "updated": [stories.c.updated],
    "published": [stories.c.published],
    "rating": [func.coalesce(_MEAN_RATING, 0), _RATING_COUNT],
}


class StoryQuery(Struct, frozen=True):
    """The page, order and filters of a list of stories."""

    limit: int = 10
    offset: int = 0
    orders: Sequence[StoryOrder] = ()
    conditions: Sequence[ColumnElement[bool]] = ()  # on `stories`; they can only narrow a list


class StoryPage(Struct, frozen=True):
    """One page of a list of stories, and the length of the whole list."""

    total: int
    stories: list[Story]


class Basket(Struct, frozen=True):
    """The objects that an author has collected for one story."""

    story: str
    title: str
    objects: frozenset[str]


def read_story(transaction: Transaction, user: User | None, id: str) -> Story:
    """Return a story that the visitor may see, or raise `NoSuchStory`."""
    for story in read_stories(transaction, user, [id]).values():
        return story
    raise NoSuchStory


def read_stories(
    transaction: Transaction, user: User | None, ids: Iterable[str]
) -> dict[str, Story]:
    """Return those of the stories that the visitor may see, by id."""
    rows = transaction.select_in(_visible_to(user), stories.c.id, map(storable, ids))
    return {row.id: _story(row, user) for row in rows}


def lock_story(transaction: Transaction, user: User, id: str) -> Story:
    """Read a story, and keep others from changing it until the transaction ends."""
    transaction.row(select(stories.c.id).where(stories.c.id == storable(id)).with_for_update())
    return read_story(transaction, user, id)


def require_author(story: Story) -> Story:
    """Return the story if the visitor who has read it is its author."""
    if not story.is_mine:
        raise StoryError("not_author")
    return story


def list_published(
    transaction: Transaction, user: User | None, query: StoryQuery, text: str = ""
) -> StoryPage:
    """List the public stories that match `text`. By default: hits in titles, then the newest."""
    terms = word_index.terms_in(text)
    best = [case((word_index.has_all(terms, in_title=True), 0), else_=1)] if terms else []
    order = [*best, stories.c.published.desc()]
    return _page(transaction, user, query, _IS_PUBLIC & word_index.has_all(terms), order)


def list_own(transaction: Transaction, user: User, query: StoryQuery) -> StoryPage:
    """List the user's stories and drafts. By default, the one last changed comes first."""
    return _page(transaction, user, query, is_by(user), [stories.c.updated.desc()])


def list_hidden(transaction: Transaction, user: User, query: StoryQuery) -> StoryPage:
    """List, for a curator, the stories that would be public if they had not been hidden."""
    scope = stories.c.published.is_not(None) & stories.c.hidden
    return _page(transaction, require_curator(user), query, scope, [stories.c.published.desc()])


def list_baskets(transaction: Transaction, user: User) -> list[Basket]:
    """List the baskets of all the user's stories. The story last changed comes first."""
    query = select(stories.c.id, stories.c.title, stories.c.basket).where(is_by(user))
    rows = transaction.rows(query.order_by(stories.c.updated.desc(), stories.c.id))
    return [Basket(it.id, it.title, decode(it.basket, type=frozenset[str])) for it in rows]


def is_by(user: User | None) -> ColumnElement[bool]:
    """Return the SQL condition for a user's own stories."""
    return stories.c.author == user.id if user else false()


def _page(
    transaction: Transaction,
    user: User | None,
    query: StoryQuery,
    scope: ColumnElement[bool],
    default_order: Sequence[ColumnElement[Any]],
) -> StoryPage:
    if not (total := transaction.count(stories, scope, *query.conditions)):
        return StoryPage(0, [])
    orders = dict.fromkeys(query.orders)
    keys = [key.desc() if sign else key.asc() for name, sign in orders for key in _SORT_KEYS[name]]
    page = select(stories.c.id).where(scope, *query.conditions)
    page = page.order_by(*keys, *default_order, stories.c.id)
    ids = [row.id for row in transaction.rows(page.limit(query.limit).offset(query.offset))]
    found = read_stories(transaction, user, ids)
    return StoryPage(total, [found[id] for id in ids])


def _visible_to(user: User | None) -> Select[Any]:
    mine = _from_ratings(ratings.c.stars, ratings.c.reader == user.id) if user else null()
    columns = _MEAN_RATING.label("rating"), _RATING_COUNT.label("ratings"), mine.label("my_rating")
    is_visible = stories.c.published.is_not(None) if user and user.is_admin else _IS_PUBLIC
    return select(stories, *columns).where(is_visible | is_by(user))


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
