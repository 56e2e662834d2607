"""All that is kept of one user: to hand it over, and to erase it."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import delete, select, update

from regesta.accounts.refusals import NotFound
from regesta.accounts.users import user_row
from regesta.store.account_tables import reports, users
from regesta.store.database import Store
from regesta.store.tables import decisions
from regesta.stories import personal as stories


def export(store: Store, id: str) -> dict[str, Any]:
    with store.reading() as transaction:
        if (account := user_row(transaction, id)) is None:
            raise NotFound("The account has been deleted.")
        reported = select(reports).where(reports.c.reporter == id).order_by(reports.c.created)
        decided = select(decisions).where(decisions.c.curator == id).order_by(decisions.c.decided)
        return {
            "account": {"id": id, "name": account.name, "created": _moment(account.created)},
            **stories.export(transaction, id),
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
        stories.erase(transaction, id)
        transaction.execute(delete(reports).where(reports.c.reporter == id))
        transaction.execute(update(decisions).where(decisions.c.curator == id).values(curator=""))
        transaction.execute(delete(users).where(users.c.id == id))


def _moment(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
