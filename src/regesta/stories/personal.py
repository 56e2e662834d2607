"""All that is kept of one user here: to hand it over, and to erase it."""

from typing import Any

from msgspec.json import decode
from sqlalchemy import delete, select

from regesta.store.story_tables import favourites, ratings, stories
from regesta.store.transaction import Row, Transaction
from regesta.stories.story import time_of
from regesta.stories.writing import destroy


def export(transaction: Transaction, user_id: str) -> dict[str, Any]:
    """As JSON can hold it."""
    own = select(stories).where(stories.c.author == user_id).order_by(stories.c.created)
    liked = select(favourites).where(favourites.c.reader == user_id).order_by(favourites.c.added)
    rated = select(ratings).where(ratings.c.reader == user_id).order_by(ratings.c.story)
    return {
        "stories": [_story(row) for row in transaction.rows(own)],
        "favourites": [row.document for row in transaction.rows(liked)],
        "ratings": [{"story": row.story, "stars": row.stars} for row in transaction.rows(rated)],
    }


def erase(transaction: Transaction, user_id: str) -> None:
    for row in transaction.rows(select(stories.c.id).where(stories.c.author == user_id)):
        destroy(transaction, row.id)
    for table in (favourites, ratings):
        transaction.execute(delete(table).where(table.c.reader == user_id))


def _story(row: Row) -> dict[str, Any]:
    times = {name: _moment(getattr(row, name)) for name in ("created", "updated", "published")}
    state = {"basket": decode(row.basket), "hidden": row.hidden}
    return {"id": row.id, **decode(row.content), **state, **times}


def _moment(milliseconds: int | None) -> str | None:
    return None if milliseconds is None else time_of(milliseconds).isoformat()
