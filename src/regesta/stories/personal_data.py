"""A user's personal data: exporting all of it, and erasing it."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec.json import decode
from sqlalchemy import Column, delete, select, update

from regesta.accounts.errors import NotFound
from regesta.accounts.users import account_by_id
from regesta.errors import Translatable
from regesta.store.database import Store
from regesta.store.tables import decisions, favourites, ratings, stories, users, visitor_reports
from regesta.store.transaction import Row
from regesta.stories.changes import delete_rows
from regesta.stories.story import time_of


def export(store: Store, id: str) -> dict[str, Any]:
    """Return everything that is stored about a user, as values that JSON can hold."""
    with store.reading() as transaction:
        if (account := account_by_id(transaction, id)) is None:
            raise NotFound(Translatable("The account has been deleted."))

        def rows(owner: Column[Any], order: Column[Any]) -> Sequence[Row]:
            return transaction.rows(select(owner.table).where(owner == id).order_by(order))

        return {
            "account": {"id": id, "name": account.name, "created": _iso_time(account.created)},
            "stories": [_story(it) for it in rows(stories.c.author, stories.c.created)],
            "favourites": [it.document for it in rows(favourites.c.reader, favourites.c.added)],
            "ratings": [
                {"story": it.story, "stars": it.stars}
                for it in rows(ratings.c.reader, ratings.c.story)
            ],
            "reports": [
                {it.kind: it.subject, "message": it.message, "created": _iso_time(it.created)}
                for it in rows(visitor_reports.c.reporter, visitor_reports.c.created)
            ],
            "decisions": [
                {"object": it.document, "on": it.quote, "created": _iso_time(it.decided)}
                for it in rows(decisions.c.curator, decisions.c.decided)
            ],
        }


def erase(store: Store, id: str) -> None:
    """Delete an account and all its data, which also ends its sessions.

    A curator's decisions belong to the collection, so they stay, without the curator's id.
    """
    with store.writing() as transaction:
        for row in transaction.rows(select(stories.c.id).where(stories.c.author == id)):
            delete_rows(transaction, row.id)
        for owner in (favourites.c.reader, ratings.c.reader, visitor_reports.c.reporter):
            transaction.execute(delete(owner.table).where(owner == id))
        transaction.execute(update(decisions).where(decisions.c.curator == id).values(curator=""))
        transaction.execute(delete(users).where(users.c.id == id))


def _story(row: Row) -> dict[str, Any]:
    stamps = {"created": row.created, "updated": row.updated, "published": row.published}
    times = {name: None if it is None else time_of(it).isoformat() for name, it in stamps.items()}
    state = {"basket": decode(row.basket), "hidden": row.hidden}
    return {"id": row.id, **decode(row.content), **state, **times}


def _iso_time(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
