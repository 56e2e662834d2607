"""Identifiers: record ids, ISBNs, ISSNs and DOIs."""

import re
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from operator import mul
from typing import Any
from urllib.parse import unquote

import msgspec

from regesta.mapping.step import step

_MAX_ID_BYTES = 200
_PLAIN_ID = re.compile(r"[A-Za-z0-9_-]+")
_DASH = "\\-\u2010-\u2015\u2212"
_ISBN_LABEL = re.compile(r"(?i)ISBN[- ]?1[03](?=[: ])")
_ISBN = re.compile(
    rf"(?<![0-9])(?:97[89](?:[ {_DASH}]?[0-9]){{10}}|(?:[0-9][ {_DASH}]?){{9}}[0-9Xx])(?![0-9])"
)
_ISSN = re.compile(
    rf"(?<![0-9])(?<![0-9]-)([0-9]{{4}})[ {_DASH}]?([0-9]{{3}}[0-9Xx])(?![0-9]|-[0-9])"
)
_DOI = re.compile(r"(?<![\w.])10\.\d{4,9}(?:\.\d+)*/\S*[^\s.,;]")
_NOT_DIGIT = re.compile("[^0-9X]")


@step
def url_safe(value: str) -> str:
    """Make an id that can stand in a URL.

    One of letters, digits, `-` and `_` stays as it is. Any other becomes URL-safe base64 without
    padding. If the result would pass 200 bytes, it is the id's SHA-256 instead.

    Example: ["b17-x", "oai:x:1/2"] | url_safe -> ["b17-x", "b2FpOng6MS8y"]
    """
    safe = value
    if not _PLAIN_ID.fullmatch(value):
        safe = urlsafe_b64encode(value.encode()).rstrip(b"=").decode()
    if len(safe) <= _MAX_ID_BYTES:
        return safe
    from hashlib import sha256

    return sha256(value.encode()).hexdigest()


@step(whole=True, single=True)
def digest(values: list[Any]) -> list[str]:
    """Make a short id that depends on these values alone, for records that have none.

    It is the first 20 hexadecimal digits of the SHA-256 of their JSON, with sorted keys.

    Example: ["https://example.org/coin/7"] | digest -> ["6fbcdcfbf009d420aa79"]
    """
    from hashlib import sha256

    return [sha256(msgspec.json.encode(values, order="sorted")).hexdigest()[:20]] if values else []


@step(whole=True)
def local_links(values: list[str]) -> list[str]:
    """Of control numbers such as MARC's `$w`, keep those of one catalogue, without its code.

    The first value is that code, as field 003 has it. A number without any code is local too.

    Example: ["DE-9", "(OCoLC)17", "(DE-9)b42", "b43"] | local_links -> ["b42", "b43"]
    """
    numbers = (number.removeprefix(f"({values[0]})").lstrip() for number in values[1:])
    return [number for number in numbers if number and not number.startswith("(")]


@step
def isbn(value: str, valid: bool = False) -> list[str]:
    """Take the ISBNs out of a text, without hyphens.

    One with a wrong check digit is kept, since readers search for what is printed in the book.
    `valid=true` drops it.

    Example: ["ISBN 3-16-148410-x (pbk.) : EUR 12.00"] | isbn -> ["316148410X"]
    Example: ["978-3-16-148410-0", "978-3-16-148410-1"] | isbn(valid=true) -> ["9783161484100"]
    """
    return [number for number in _isbns(value) if not valid or _is_valid_isbn(number)]


@step
def isbn13(value: str, valid: bool = False) -> list[str]:
    """Take the ISBNs out of a text, and give each in its form of 13 digits.

    One with a wrong check digit stays as it is, or is dropped by `valid=true`.

    Example: ["3-16-148410-X", "3-16-148410-1"] | isbn13 -> ["9783161484100", "3161484101"]
    """
    return [
        _with_check_digit("978" + number[:9])
        if len(number) == 10 and _is_valid_isbn(number)
        else number
        for number in isbn(value, valid)
    ]


@step
def issn(value: str, valid: bool = False) -> list[str]:
    """Take the ISSNs out of a text, each with its hyphen. `valid=true` tests the check digit.

    Example: ["ISSN 2049369x (online)"] | issn -> ["2049-369X"]
    Example: ["2049-3630", "1998-2001"] | issn(valid=true) -> ["2049-3630"]
    """
    return [
        f"{head}-{tail}"
        for head, tail in _ISSN.findall(value.upper())
        if not valid or _passes_modulo_11(head + tail)
    ]


@step
def doi(value: str) -> str | None:
    """Take the DOI out of a text or a link, without its label or resolver.

    Example: ["doi:10.1000/182.", "ISBN 3-16-148410-X"] | doi -> ["10.1000/182"]
    Example: ["https://doi.org/10.1000%2Fa%3Cb?via=x"] | doi -> ["10.1000/a<b"]
    """
    if "://" in value:
        value = unquote(value.partition("?")[0])
    return found[0] if (found := _DOI.search(value)) else None


def _isbns(text: str) -> Iterator[str]:
    if len(text) in (10, 13) and text.isascii() and text.isdigit():
        if len(text) == 10 or text.startswith(("978", "979")):
            yield text
        return
    for found in _ISBN.findall(_ISBN_LABEL.sub("", text)):
        yield _NOT_DIGIT.sub("", found.upper())


def _is_valid_isbn(number: str) -> bool:
    if len(number) == 10:
        return _passes_modulo_11(number)
    return number == _with_check_digit(number[:12])


# The two sums are written out because python-stdnum takes longer for one number than the rest of
# the mapping takes for its record. The tests hold them equal to that library's.
def _passes_modulo_11(number: str) -> bool:
    digits = (10 if digit == "X" else int(digit) for digit in reversed(number))
    return not sum(map(mul, digits, range(1, 11))) % 11


def _with_check_digit(twelve: str) -> str:
    total = sum(map(int, twelve[::2])) + 3 * sum(map(int, twelve[1::2]))
    return twelve + str(-total % 10)
