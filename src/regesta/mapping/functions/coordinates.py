"""Coordinates: points for a map."""

import re
from functools import cache
from typing import Any, Literal, NamedTuple

from regesta.errors import BadRecord
from regesta.mapping.step import step

_MAX_LENGTH = 100
_SIGNS = str.maketrans({"−": "-", "º": "°", "˚": "°", "′": "'", "’": "'", "″": '"', "”": '"'})
_NUMBER = r"(?:\d+(?:[.,]\d+)?|\.\d+)"
_MARKED = rf"""{_NUMBER}(?: ?[°:](?: ?{_NUMBER} ?[':]?(?:(?<=[':]) ?{_NUMBER} ?"?)?)?)?"""
_ANGLE = rf"(?:{_MARKED}|\d+ (?:\d+ )?{_NUMBER})"
_SIDE = "[NSZEOW]"  # with the German Ost and the Dutch zuid
_COORDINATE = rf"{_SIDE} ?{_ANGLE}|{_ANGLE} ?{_SIDE}|[+-]?{_NUMBER}E-\d+|[+-]?{_MARKED}"
_PACKED = re.compile(r"^([NSEW])(\d{3})(\d\d)(\d\d)$")  # MARC 034: hdddmmss


class _Coordinate(NamedTuple):
    degrees: float
    axis: str  # "lat" or "lon" if a letter says which, else ""


@step(whole=True)
def wkt_point(
    values: list[Any],
    order: Literal["lat lon", "lon lat"] = "lat lon",
    invalid: Literal["reject", "drop"] = "reject",
) -> list[str]:
    r"""Turn coordinates into WKT points, which have the longitude first.

    It reads a pair in each value, as `gml:pos` has it, or exactly two values with one coordinate
    each. Degrees may have a decimal comma, or minutes and seconds. Letters such as N and W count
    for more than `order`. Impossible coordinates reject the record, unless `invalid="drop"`.

    Example: ["51.05 13.74"] | wkt_point -> ["POINT(13.74 51.05)"]
    Example: ["13,74", "51,05"] | wkt_point(order="lon lat") -> ["POINT(13.74 51.05)"]
    Example: ["3°30'W, 51°7'30\"N"] | wkt_point -> ["POINT(-3.5 51.125)"]
    Example: ["151.05 13.74"] | wkt_point(invalid="drop") -> []
    """
    texts = [text for value in values if (text := _tidy(value))]
    if len(texts) == 2 and all(map(_patterns()[0].fullmatch, texts)):
        pairs = [texts]
    else:
        pairs = [_halves(text) for text in texts]
    points = [_point(pair, order) for pair in pairs]
    if None in points and invalid == "reject":
        cause = 'impossible coordinates (wkt_point(invalid="drop") would keep the record)'
        raise BadRecord(cause, " ".join(pairs[points.index(None)])[:_MAX_LENGTH])
    return [point for point in points if point]


@step(whole=True, single=True)
def wkt_centre(values: list[Any]) -> list[str]:
    """Give the centre of a box as a WKT point. The four values are south, west, north and east.

    A box whose west lies east of its east crosses the 180th meridian. Anything but four possible
    coordinates gives nothing.

    Example: [50, 12, 52, 14.5] | wkt_centre -> ["POINT(13.25 51)"]
    Example: [-20, 176, -16, -178] | wkt_centre -> ["POINT(179 -18)"]
    """
    texts = [text for value in values if _patterns()[0].fullmatch(text := _tidy(value))]
    sides = [side.degrees for side in map(_coordinate, texts) if side]
    if len(values) != 4 or len(sides) != 4:
        return []
    south, west, north, east = sides
    if max(abs(south), abs(north)) > 90 or max(abs(west), abs(east)) > 180:
        return []
    longitude = (west + east) / 2 + (180 if west > east else 0)
    longitude -= 360 if longitude > 180 else 0
    return [f"POINT({_decimal(longitude)} {_decimal((south + north) / 2)})"]


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    between = rf"(?: ?[,;/] ?| |(?<={_SIDE})|(?={_SIDE}))"
    height = rf"(?:[, ]-?{_NUMBER})??"
    pair = rf"({_COORDINATE}){between}({_COORDINATE}){height}"
    return re.compile(_COORDINATE, re.ASCII), re.compile(pair, re.ASCII)


def _tidy(value: Any) -> str:
    text = " ".join(str(value).upper().translate(_SIGNS).replace("''", '"').split())
    if len(text) > _MAX_LENGTH:
        return text[:_MAX_LENGTH] + "…"
    if wkt := re.fullmatch(r"POINT ?\( ?(-?)([\d.]+) (-?)([\d.]+) ?\)", text):
        return f"{wkt[2]}{'W' if wkt[1] else 'E'} {wkt[4]}{'S' if wkt[3] else 'N'}"
    return _PACKED.sub(r"\1\2 \3 \4", text.strip("()[] ,;"))


def _halves(text: str) -> list[str]:
    single, pair = _patterns()
    found = None if single.fullmatch(text) else pair.fullmatch(text)
    return list(found.groups()) if found else [text]


def _point(pair: list[str], order: str) -> str | None:
    if len(pair) != 2:
        return None
    one, other = map(_coordinate, pair)
    if one is None or other is None or (one.axis and one.axis == other.axis):
        return None
    first_axis = one.axis or {"lat": "lon", "lon": "lat"}.get(other.axis, order[:3])
    latitude, longitude = (one, other) if first_axis == "lat" else (other, one)
    if abs(latitude.degrees) > 90 or abs(longitude.degrees) > 180:
        return None
    return f"POINT({_decimal(longitude.degrees)} {_decimal(latitude.degrees)})"


def _coordinate(text: str) -> _Coordinate | None:
    text = text.replace(",", ".")
    if "E-" in text:
        return _Coordinate(float(text), "")
    degrees, *sixtieths = map(float, re.findall(_NUMBER, text))
    if any(part >= 60 for part in sixtieths):
        return None
    degrees += sum(part / 60**place for place, part in enumerate(sixtieths, 1))
    marks = set(text)
    axis = "lat" if marks & set("NSZ") else "lon" if marks & set("EOW") else ""
    return _Coordinate(-degrees if marks & set("-SZW") else degrees, axis)


def _decimal(degrees: float) -> str:
    return f"{degrees:z.7f}".rstrip("0").rstrip(".")
