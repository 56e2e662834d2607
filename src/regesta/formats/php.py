"""Reads and writes the format of PHP's serialize() as JSON-like data. No object is ever built."""

import re
from decimal import Decimal
from math import isfinite, isnan
from typing import Any

from regesta.formats.limits import NESTING

_TOKEN = re.compile(
    rb's:(?P<s>\d{1,12}):"|i:(?P<i>[+-]?\d{1,20});|a:(?P<a>\d{1,12}):\{|(?P<N>N);|b:(?P<b>[01]);'
    rb"|d:(?P<d>[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?|INF|NAN));"
    rb'|O:(?P<O>\d{1,4}):"'
)
_MEMBERS = re.compile(rb'":(\d{1,12}):\{')
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_INTEGERS = range(-(2**63), 2**63)


def unserialize(text: str) -> Any:
    """Read a value. Raises ValueError, which names the problem and its byte.

    An array with the keys 0 to n-1 is a list; any other, or an object's properties, is a dict.
    """
    data = text.encode()
    value, end = _read(data, 0, 0)
    if data[end:].strip():
        raise _error("more follows the value", end)
    return value


def _read(data: bytes, start: int, depth: int) -> tuple[Any, int]:
    token = _TOKEN.match(data, start)
    if token is None:
        raise _unreadable(data, start)
    kind, position = token.lastgroup, token.end()
    if kind == "s":
        end = position + int(token[1])
        if data[end : end + 2] != b'";':
            raise _error("a string is cut short, or its length in bytes is wrong", start)
        return data[position:end].decode(), end + 2
    if kind == "i":
        return int(token[2]), position
    if kind == "a":
        return _read_array(data, position, int(token["a"]), depth)
    if kind == "d":
        number = float(token["d"])
        return number if isfinite(number) else token["d"].decode(), position
    if kind == "O":
        return _read_properties(data, position + int(token["O"]), depth)
    return None if kind == "N" else token["b"] == b"1", position


def _read_array(data: bytes, position: int, count: int, depth: int) -> tuple[Any, int]:
    if depth >= NESTING:
        raise _error(f"arrays are nested over {NESTING} deep", position)
    members = {}
    for _ in range(count):
        key, end = _read(data, position, NESTING)
        if type(key) is not str and type(key) is not int:
            raise _error("a key is neither text nor a whole number", position)
        members[_as_key(key)], position = _read(data, end, depth + 1)
    if data[position : position + 1] != b"}":
        raise _error("an array is cut short, or its count is wrong", position)
    if list(members) == list(range(len(members))):
        return list(members.values()), position + 1
    return {str(key): value for key, value in members.items()}, position + 1


def _read_properties(data: bytes, position: int, depth: int) -> tuple[Any, int]:
    opening = _MEMBERS.match(data, position)
    if opening is None:
        raise _error("the length of a class name is wrong", position)
    members, end = _read_array(data, opening.end(), int(opening[1]), depth)
    pairs = members.items() if isinstance(members, dict) else enumerate(members)
    # A private or protected property is marked by a prefix that ends in NUL.
    return {str(name).rpartition("\0")[2]: value for name, value in pairs}, end


def _unreadable(data: bytes, position: int) -> ValueError:
    if position >= len(data):
        return _error("the text is cut short", position)
    if data.startswith((b"C:", b"E:", b"r:", b"R:"), position):
        return _error("only PHP can read a reference, an enum or a class's own format", position)
    return _error("no value begins here", position)


def _error(problem: str, position: int) -> ValueError:
    return ValueError(f"{problem}, at byte {position}")


def serialize(value: Any, depth: int = 0) -> str:
    """Write JSON-like data as PHP does, with objects as arrays. Raises ValueError if too deep."""
    if isinstance(value, dict | list):
        if depth >= NESTING:
            raise ValueError(f"values are nested over {NESTING} deep")
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        members = "".join(serialize(_as_key(key)) + serialize(it, depth + 1) for key, it in pairs)
        return f"a:{len(value)}:{{{members}}}"
    if value is None:
        return "N;"
    if isinstance(value, bool):
        return f"b:{value:d};"
    if isinstance(value, float):
        return f"d:{_float(value)};"
    if isinstance(value, int) and value in _INTEGERS:
        return f"i:{value};"
    return f's:{len(str(value).encode())}:"{value}";'


def _as_key(key: str | int) -> str | int:
    """Normalise an array key: to PHP, "7" and 7 are the same."""
    return int(key) if isinstance(key, str) and _INTEGER.fullmatch(key) else key


def _float(number: float) -> str:
    if not isfinite(number):
        return "NAN" if isnan(number) else "INF" if number > 0 else "-INF"
    digits, _, exponent = repr(number).partition("e")
    if not exponent:
        return digits.removesuffix(".0")
    if exponent == "+16":  # where Python begins to write an exponent, and PHP does not yet
        return f"{Decimal(repr(number)):f}"
    return f"{digits if '.' in digits else f'{digits}.0'}E{int(exponent):+d}"
