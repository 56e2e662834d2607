"""The format `sql`: a database row as a JSON object, identified by its key columns."""

from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

from regesta.errors import ConfigError
from regesta.formats.format import Format, ReadOptions
from regesta.model.document import Fields, from_json, to_json
from regesta.model.record import Header, Parsed, Piece, Record


def key_text(values: Sequence[Any]) -> str:
    """Join a key's values with slashes. The result is empty if one is missing."""
    if len(values) == 1:
        return _text(values[0])
    if None in values:
        return ""
    return "/".join(_text(value).replace("%", "%25").replace("/", "%2F") for value in values)


def row_key(row: Fields, columns: Sequence[str]) -> str:
    return key_text([row[column] for column in columns])


def _text(value: Any) -> str:
    if isinstance(value, str | None):
        return value or ""
    return f"{value:d}" if isinstance(value, int) else to_json(value).decode()


def parse(record: Record) -> Parsed:
    row = from_json(record.data)
    return Parsed(row, Header(row_key(row, record.context.key)))


def split(stream: BinaryIO, origin: str, options: ReadOptions) -> Iterator[Piece]:
    raise ConfigError('"sql" is no format of files. Give a project the source sql = URL.')


FORMAT = Format("data", split, parse)
