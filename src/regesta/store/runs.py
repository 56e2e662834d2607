"""The list of runs, and the store's clock."""

import time
from datetime import UTC, datetime

from sqlalchemy import select, update

from regesta.store.tables import runs
from regesta.store.transaction import Row, Transaction


def now() -> int:
    return int(time.time())


def as_datetime(seconds: int | None) -> datetime | None:
    """A time of the store, which may be unset."""
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def begin_run(transaction: Transaction, command: str) -> int:
    """Enter a new run of this command, and return its number."""
    run = transaction.next_id(runs)
    transaction.insert(runs, [(run, command, now(), None, None)])
    return run


def finish_run(transaction: Transaction, run: int, status: int) -> None:
    transaction.execute(update(runs).where(runs.c.id == run).values(finished=now(), status=status))


def last_run(transaction: Transaction, other_than: str = "") -> Row | None:
    query = select(runs).where(runs.c.command != other_than)
    return transaction.row(query.order_by(runs.c.id.desc()).limit(1))


def latest_runs(transaction: Transaction, limit: int) -> list[Row]:
    return list(transaction.rows(select(runs).order_by(runs.c.id.desc()).limit(limit)))
