"""A database's own clock and time zone, in which its rows' timestamps are written."""

from bisect import bisect
from collections.abc import Iterable
from datetime import UTC, datetime, time, timedelta, timezone

from sqlalchemy import Connection, func, select

_EPOCH = datetime(1970, 1, 1)
_OFFSET = "(TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME({0})) - ({0}))"


def read_clock(connection: Connection, kind: str) -> datetime:
    """Return the database's current time, in its own zone."""
    if kind == "mysql":
        local, universal = connection.exec_driver_sql("SELECT NOW(), UTC_TIMESTAMP()").one()
        offset = timedelta(minutes=round((local - universal).total_seconds() / 60))
        return datetime.combine(local.date(), local.time(), timezone(offset))
    now = connection.execute(select(func.current_timestamp())).scalar_one()
    return now if now.tzinfo else now.replace(tzinfo=UTC)


def as_timestamp(time: datetime, kind: str) -> datetime | str:
    """Convert a time from `read_clock` to a value that can be bound in a query."""
    if kind == "postgresql":
        return time
    local = time.replace(tzinfo=None)
    return local.isoformat(" ") if kind == "sqlite" else local


class MysqlZone:
    """The time zone of a MySQL session, in which it reads and writes TIMESTAMP columns.

    The session keeps its zone, because NOW() and comparisons with DATETIME columns in the user's
    queries depend on it. Its name is mostly just "SYSTEM", so the server is asked for its offsets.
    """

    def __init__(self, connection: Connection) -> None:
        first = connection.exec_driver_sql(f"SELECT {_OFFSET.format(1)}").scalar_one()
        changes = _offset_changes(connection)
        self._offsets = [timedelta(seconds=int(it)) for it in (first, *changes.values())]
        self._changes = [_EPOCH + timedelta(seconds=it) for it in changes]  # in UTC
        pairs = zip(self._changes, self._offsets, strict=False)
        self._ends = [str(change + offset) for change, offset in pairs]  # as the server writes them
        self._suffixes = [time(tzinfo=timezone(it)).isoformat()[8:] for it in self._offsets]

    def with_offset(self, text: str) -> str:
        """Add the offset to a TIMESTAMP's text.

        A time in autumn's repeated hour counts as the first.
        """
        return text + self._suffixes[bisect(self._ends, text)]

    def local(self, moment: datetime) -> datetime:
        """Convert a time with a zone to the session's local time."""
        universal = moment.astimezone(UTC).replace(tzinfo=None)
        return universal + self._offsets[bisect(self._changes, universal)]


def _offset_changes(connection: Connection) -> dict[int, int]:
    """Find each change of offset up to 2106: the new offset by the Unix time, both in seconds.

    The first query finds the spans of twelve days that hold a change, and each further query the
    sixteenth of a span that holds it.
    """
    found = dict.fromkeys(range(1, 16**8, 16**6), 0)
    for step in (16**power for power in reversed(range(6))):
        start = f"span.n + part.n * {step}"
        before, after = _OFFSET.format(start), _OFFSET.format(f"{start} + {step}")
        rows = connection.exec_driver_sql(
            f"SELECT {start}, {after} FROM ({_numbers(found)}) span, ({_numbers(range(16))}) part"
            f" WHERE {before} <> {after} ORDER BY 1"
        )
        if not (found := {int(second): int(offset) for second, offset in rows}):
            break
    return {second + 1: offset for second, offset in found.items()}


def _numbers(numbers: Iterable[int]) -> str:
    return " UNION ALL ".join(f"SELECT {number} AS n" for number in numbers)
