"""All that is kept of one user: to hand it over, and to erase it."""

from datetime import UTC, datetime
from typing import Any

from msgspec.json import decode
from sqlalchemy import delete, select, update

from regesta.accounts.errors import NotFound
from regesta.accounts.users import account_by_id
from regesta.store.database import Store
from regesta.store.tables import decisions, favourites, ratings, stories, users, visitor_reports
from regesta.store.transaction import Row, Transaction
from regesta.stories.changes import delete_rows
from regesta.stories.story import time_of


def _export_stories(transaction: Transaction, user_id: str) -> dict[str, Any]:
    """As JSON can hold it."""
    own = select(stories).where(stories.c.author == user_id).order_by(stories.c.created)
    liked = select(favourites).where(favourites.c.reader == user_id).order_by(favourites.c.added)
    rated = select(ratings).where(ratings.c.reader == user_id).order_by(ratings.c.story)
    return {
        "stories": [_story(row) for row in transaction.rows(own)],
        "favourites": [row.document for row in transaction.rows(liked)],
        "ratings": [{"story": row.story, "stars": row.stars} for row in transaction.rows(rated)],
    }


def _erase_stories(transaction: Transaction, user_id: str) -> None:
    for row in transaction.rows(select(stories.c.id).where(stories.c.author == user_id)):
        delete_rows(transaction, row.id)
    for table in (favourites, ratings):
        transaction.execute(delete(table).where(table.c.reader == user_id))


def _story(row: Row) -> dict[str, Any]:
    times = {name: _iso_time(getattr(row, name)) for name in ("created", "updated", "published")}
    state = {"basket": decode(row.basket), "hidden": row.hidden}
    return {"id": row.id, **decode(row.content), **state, **times}


def _iso_time(milliseconds: int | None) -> str | None:
    return None if milliseconds is None else time_of(milliseconds).isoformat()


def export(store: Store, id: str) -> dict[str, Any]:
    with store.reading() as transaction:
        if (account := account_by_id(transaction, id)) is None:
            raise NotFound("The account has been deleted.")
        reported = (
            select(visitor_reports)
            .where(visitor_reports.c.reporter == id)
            .order_by(visitor_reports.c.created)
        )
        decided = select(decisions).where(decisions.c.curator == id).order_by(decisions.c.decided)
        return {
            "account": {"id": id, "name": account.name, "created": _moment(account.created)},
            **_export_stories(transaction, id),
            "reports": [
                {it.kind: it.subject, "message": it.message, "created": _moment(it.created)}
                for it in transaction.rows(reported)
            ],
            "decisions": [
                {"object": it.document, "on": it.quote, "created": _moment(it.decided)}
                for it in transaction.rows(decided)
            ],
        }


def erase(store: Store, id: str) -> None:
    """Ends their sessions too. A curator's decisions are the collection's, and stay unsigned."""
    with store.writing() as transaction:
        _erase_stories(transaction, id)
        transaction.execute(delete(visitor_reports).where(visitor_reports.c.reporter == id))
        transaction.execute(update(decisions).where(decisions.c.curator == id).values(curator=""))
        transaction.execute(delete(users).where(users.c.id == id))


def _moment(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
