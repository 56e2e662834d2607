"""Parses one JSON record without losing a value, and repairs common errors."""

import json
import re
from decimal import Decimal, InvalidOperation
from typing import Any

import msgspec

from regesta.errors import BadRecord
from regesta.formats import limits
from regesta.formats.json.scanner import NOT_JSON, TOO_DEEP
from regesta.model.record import Parsed, Record

_SURROGATE = re.compile("[\ud800-\udfff]")


def _decimal(written: str) -> float | str:
    """Parse a decimal number. One that a float cannot hold exactly stays text."""
    number = float(written)
    if len(written) < 16 and 1e-300 < abs(number) < 1e300:
        return number
    try:
        exact = Decimal(written) in (Decimal(repr(number)), Decimal(f"{number:.17g}"))
    except InvalidOperation:
        exact = False
    return number if exact else written


_decode = msgspec.json.Decoder(float_hook=_decimal).decode
_encode = msgspec.json.encode


def parse(record: Record) -> Parsed:
    data = record.data
    try:
        parsed = _parse_valid(data) or _Repairer().parse(data)
    except RecursionError:
        raise _too_deep() from None
    if not isinstance(parsed.body, dict):
        raise BadRecord("not a JSON object")
    if data.count(b"{") + data.count(b"[") > limits.NESTING:
        _check_depth(parsed.body)
    return parsed


def _parse_valid(data: bytes) -> Parsed | None:
    """Parse valid JSON quickly. Return None if it needs a repair."""
    try:
        body = _decode(data)
    except ValueError:
        return None
    # The decoder drops a repeated key silently. Writing the record again shows if one is gone.
    again = _encode(body)
    return Parsed(body) if again == data or again.count(b'":') == data.count(b'":') else None


def _check_depth(body: Any) -> None:
    level = [body]
    for _ in range(limits.NESTING):
        values = (v for part in level for v in (part.values() if isinstance(part, dict) else part))
        level = [value for value in values if isinstance(value, dict | list)]
    if level:
        raise _too_deep()


def _too_deep() -> BadRecord:
    return BadRecord(TOO_DEEP, f"the limit is {limits.NESTING} levels")


class _Repairer:
    """A lenient JSON parser, which names each repair that it makes."""

    def __init__(self) -> None:
        self._repairs: set[str] = set()

    def parse(self, data: bytes) -> Parsed:
        try:
            try:
                body = self._load(data, strict=True)
            except json.JSONDecodeError:
                body = self._load(data, strict=False)
                self._repairs.add("kept a control character that JSON text should have escaped")
        except ValueError as error:
            raise BadRecord(NOT_JSON, str(error)) from None
        return Parsed(body, repairs=tuple(sorted(self._repairs)))

    def _load(self, data: bytes, strict: bool) -> Any:
        return json.loads(
            data.decode(),
            strict=strict,
            object_pairs_hook=self._object,
            parse_constant=self._constant,
            parse_float=_decimal,
            parse_int=lambda digits: int(digits) if len(digits) < 4000 else digits,
        )

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        by_key: dict[str, list[Any]] = {}
        for key, value in pairs:
            by_key.setdefault(self._without_surrogates(key), []).append(
                self._without_surrogates(value)
            )
        return {key: self._merged(values) for key, values in by_key.items()}

    def _merged(self, values: list[Any]) -> Any:
        if len(values) == 1:
            return values[0]
        self._repairs.add("gathered the values of a repeated JSON key")
        if len(set(map(_encode, values))) == 1:
            return values[0]
        return [v for value in values for v in (value if isinstance(value, list) else [value])]

    def _without_surrogates(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._without_surrogates(item) for item in value]
        if isinstance(value, str) and _SURROGATE.search(value):
            self._repairs.add("replaced half of a surrogate pair with U+FFFD")
            return _SURROGATE.sub("\ufffd", value)
        return value

    def _constant(self, name: str) -> str | None:
        self._repairs.add("read NaN as null" if name == "NaN" else "read Infinity as text")
        return None if name == "NaN" else name
