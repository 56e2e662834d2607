"""Who may read a story, and who may change it."""

from collections.abc import Iterable
from typing import Any

from msgspec.json import decode
from sqlalchemy import ColumnElement, Select, false, func, null, select

from regesta.accounts.users import User
from regesta.store.story_tables import ratings, stories
from regesta.store.transaction import Row, Transaction, storable
from regesta.stories.refusals import NoSuchStory, Refused
from regesta.stories.story import Content, Story

IS_PUBLIC = stories.c.published.is_not(None) & ~stories.c.hidden


def _of_ratings(value: ColumnElement[Any], *conditions: ColumnElement[bool]) -> ColumnElement[Any]:
    return select(value).where(ratings.c.story == stories.c.id, *conditions).scalar_subquery()


MEAN_RATING = _of_ratings(func.avg(ratings.c.stars))
RATING_COUNT = _of_ratings(func.count())


def is_by(user: User | None) -> ColumnElement[bool]:
    return stories.c.author == user.id if user else false()


def readable_among(
    transaction: Transaction, user: User | None, ids: Iterable[str]
) -> dict[str, Story]:
    """A draft is its author's alone. A curator also reads what was published and then hidden."""
    rows = transaction.among(_readable_by(user), stories.c.id, map(storable, ids))
    return {row.id: _story(row, user) for row in rows}


def readable(transaction: Transaction, user: User | None, id: str) -> Story:
    for story in readable_among(transaction, user, [id]).values():
        return story
    raise NoSuchStory


def locked(transaction: Transaction, user: User, id: str) -> Story:
    """Nobody else can change it until the transaction ends."""
    transaction.row(select(stories.c.id).where(stories.c.id == storable(id)).with_for_update())
    return readable(transaction, user, id)


def own(story: Story) -> Story:
    if not story.is_mine:
        raise Refused("not_author")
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
        content=decode(row.content, type=Content),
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
