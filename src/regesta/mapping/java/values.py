"""Database values as in Java: they keep their SQL type, and are written as Java writes them."""

from base64 import b64decode, b64encode
from datetime import UTC, date, datetime, tzinfo
from decimal import Decimal
from math import isfinite
from typing import Any, Literal

from msgspec import Struct

from regesta.model.document import to_json
from regesta.sql.values import plain


class Typed(Struct, frozen=True, gc=False, omit_defaults=True):
    """A value that JSON has no type for."""

    type: Literal["time", "date", "decimal", "binary"]
    text: str  # ISO 8601, digits or Base64
    parsed: bool = False  # a time that a transformer made, which Java writes in another way


Scalar = str | int | float | bool | Typed | None
Value = Scalar | list[Scalar]
Row = dict[str, Value]

JSON_TYPES = frozenset({str, int, float, bool, type(None)})


def from_python(value: Any) -> Value:
    """Convert a value that a database driver or a user's transformer gave."""
    if isinstance(value, list | tuple):
        return [_scalar(item) for item in value]
    return _scalar(value)


def _scalar(value: Any) -> Scalar:
    if type(value) in JSON_TYPES or type(value) is Typed:
        return value  # type: ignore[no-any-return]
    if isinstance(value, datetime):
        return Typed("time", value.isoformat())
    if isinstance(value, date):
        return Typed("date", value.isoformat())
    if isinstance(value, Decimal):
        return Typed("decimal", f"{value:f}")
    if isinstance(value, bytes | bytearray | memoryview):
        return Typed("binary", b64encode(value).decode())
    made = plain(value)
    return made if isinstance(made, str) else to_json(made).decode()


def to_python(value: Value) -> Any:
    if isinstance(value, list):
        return [to_python(item) for item in value]
    if not isinstance(value, Typed):
        return value
    match value.type:
        case "time":
            return datetime.fromisoformat(value.text)
        case "date":
            return date.fromisoformat(value.text)
        case "decimal":
            return Decimal(value.text)
    return b64decode(value.text)


def items_of(value: Value) -> list[Scalar]:
    """Return a value as a list, without NULLs."""
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def as_text(value: Value) -> str:
    """Write a value as Java does, with NULL as the empty text.

    Bytes are read as UTF-8, where Java would print their address.
    """
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return _double(value)
    if isinstance(value, list):
        return f"[{', '.join(map(as_text, value))}]"
    if not isinstance(value, Typed):
        return str(value)
    if value.parsed:
        moment = datetime.fromisoformat(as_instant(value, UTC))
        return f"{moment.ctime()[:7]} {moment:%d %H:%M:%S} UTC {moment.year}"
    if value.type == "time":
        moment = to_python(value).replace(tzinfo=None)
        return f"{moment.isoformat(' ', 'seconds')}.{f'{moment.microsecond:06}'.rstrip('0') or 0}"
    if value.type == "binary":
        return b64decode(value.text).decode(errors="backslashreplace")
    return value.text


def _double(number: float) -> str:
    if not isfinite(number):
        return repr(number).replace("inf", "Infinity").replace("nan", "NaN")
    if not number or 1e-3 <= abs(number) < 1e7:
        return repr(number)
    digits, _, exponent = f"{Decimal(repr(number)).normalize():e}".partition("e")
    return f"{digits if '.' in digits else f'{digits}.0'}E{int(exponent)}"


def as_instant(value: Typed, zone: tzinfo) -> str:
    """Write a time or a date as Solr takes it. One without a zone of its own is in `zone`."""
    if zone is UTC and len(value.text) == len("2015-03-01T09:00:00"):
        return f"{value.text}Z"
    return str(plain(datetime.fromisoformat(value.text), zone))


def is_true(value: Value) -> bool:
    return value is not None and as_text(value).lower() == "true"
