"""A database's own time, which is the only one that its rows' stamps can be compared with."""

from datetime import UTC, datetime, timedelta, timezone

from sqlalchemy import Connection, func, select


def read_clock(connection: Connection, kind: str) -> datetime:
    """Now, in the database's zone."""
    if kind == "mysql":
        local, universal = connection.exec_driver_sql("SELECT NOW(), UTC_TIMESTAMP()").one()
        offset = timedelta(minutes=round((local - universal).total_seconds() / 60))
        return datetime.combine(local.date(), local.time(), timezone(offset))
    now = connection.execute(select(func.current_timestamp())).scalar_one()
    return now if now.tzinfo else now.replace(tzinfo=UTC)


def as_stamp(time: datetime, kind: str) -> datetime | str:
    """A reading of that clock, as a value to bind."""
    if kind == "postgresql":
        return time
    local = time.replace(tzinfo=None)
    return local.isoformat(" ") if kind == "sqlite" else local
