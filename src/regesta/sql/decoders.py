"""How drivers decode values. One odd value must not end a whole result, as some would have it."""

from datetime import datetime
from functools import cache, partial
from typing import Any

from sqlalchemy import Connection

from regesta.sql.clock import MysqlZone

_MYSQL_TIMESTAMP, _MYSQL_DATETIME = 7, 12


def set_decoders(connection: Connection) -> None:
    driver: Any = connection.connection.driver_connection
    if connection.dialect.driver == "pysqlite":
        driver.text_factory = _decode
    elif connection.dialect.driver == "pymysql":
        driver.decoders[_MYSQL_TIMESTAMP] = partial(_mysql_timestamp, MysqlZone(connection))
        driver.decoders[_MYSQL_DATETIME] = _mysql_time
    elif connection.dialect.driver == "psycopg":
        for name in ("date", "timestamp", "timestamptz"):
            driver.adapters.register_loader(name, _time_or_text(name))


def _mysql_time(text: str) -> datetime | str:
    """As the driver's own does, in a tenth of the time."""
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return text


def _mysql_timestamp(zone: MysqlZone, text: str) -> datetime | str:
    """It keeps the server's local time, so that it can be bound in another query."""
    return _mysql_time(zone.with_offset(text))


def _decode(data: bytes) -> str:
    """Text that is not UTF-8 fails later, when its own row is written."""
    return data.decode(errors="surrogateescape")


@cache
def _time_or_text(type_name: str) -> type:
    """PostgreSQL has "infinity" and years BC, and Python does not."""
    from psycopg import DataError, adapters
    from psycopg.adapt import Loader
    from psycopg.pq import Format

    strict = adapters.get_loader(adapters.types[type_name].oid, Format.TEXT)

    class TimeOrText(Loader):
        def __init__(self, oid: int, context: Any = None) -> None:
            assert strict
            self._load = strict(oid, context).load

        def load(self, data: Any) -> Any:
            try:
                return self._load(data)
            except DataError:
                return bytes(data).decode()

    return TimeOrText
