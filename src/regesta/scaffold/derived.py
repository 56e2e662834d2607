"""Rules for the roles that need values in a fixed form: years, a point, and whether to show."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from regesta.mapping.functions.coordinates import wkt_point
from regesta.mapping.functions.dates import year_range
from regesta.mapping.functions.types import boolean, integer
from regesta.model.schema import Role
from regesta.project.toml_text import chain
from regesta.scaffold import vocabulary
from regesta.scaffold.clues import Clue

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?<!00:00).*").fullmatch
_LATEST_YEAR = 2200
_NO = ("false", "no", "n", "0", "nein", "nee")
_SOUTH_WEST = frozenset({"min", "south", "west", "sw"})
_NORTH_EAST = frozenset({"max", "north", "east", "ne"})


class Derived(Struct):
    role: Role
    clues: Sequence[Clue]
    rule: dict[str, str]  # TOML values, by the key that follows the field's name
    meaning: str
    name: str = ""  # if not that of the role
    is_public: bool = True


_ALL_BUT_INTERNAL = Derived(
    "visible",
    (),
    {"": "'value(true) | first'"},
    'Whether visitors may see the record. Under audience="internal" it is false, whatever this'
    " rule gives.",
    is_public=False,
)


def derive(clues: Sequence[Clue], is_ead: bool) -> Iterator[Derived]:
    usable = [clue for clue in clues if clue.sample and not clue.secret]
    point = _point(usable)
    find_spot = _point([clue for clue in clues if clue.sample and clue.is_find_spot])
    if find_spot:
        meaning = "Where it was found. Visitors see it only if the schema makes it public."
        find_spot = replace(find_spot, meaning=meaning, name="find_spot", is_public=False)
    visible = _visible(clues) or (_ALL_BUT_INTERNAL if is_ead else None)
    yield from filter(None, (_years(usable), point, find_spot, visible))


def _years(clues: Sequence[Clue]) -> Derived | None:
    """A pair of first and last years, or else the best filled date. Not the record's own dates."""
    dates = [each for each in clues if _is_date(each)]
    choices = [[each] for each in dates if each.has(vocabulary.DATE)] + [
        [start, end]
        for start in dates
        for end in dates
        if _are_twins(start, vocabulary.START, end, vocabulary.END)
    ]
    if not choices:
        return None
    chosen = max(
        choices, key=lambda it: (len(it) * max(each.fill_rate for each in it), -len(it[0].words))
    )
    is_plain = all(each.share(_is_year) == 1 for each in chosen)
    steps = "integer" if is_plain else "year_range | widest"
    rule = {"": chain(f"{_selectors(chosen)} | {steps}")}
    return Derived("years", chosen, rule, "When it dates from. Years BCE are negative.")


def _is_date(clue: Clue) -> bool:
    is_named = clue.has(vocabulary.DATE | vocabulary.START | vocabulary.END) and clue.is_descriptive
    is_year = clue.share(lambda value: _is_year(value) or year_range(value)) > 0.5
    return (
        is_named and is_year and not clue.is_mostly(_TIMESTAMP) and not clue.has(vocabulary.FACET)
    )


def _is_year(value: str) -> bool:
    year = integer(value)
    return year is not None and year <= _LATEST_YEAR


def _are_twins(one: Clue, its: frozenset[str], other: Clue, others: frozenset[str]) -> bool:
    """Whether two names differ only in these words."""
    is_alike = set(one.words) - its == set(other.words) - others
    return one is not other and one.has(its) and other.has(others) and is_alike


def _point(clues: Sequence[Clue]) -> Derived | None:
    pairs = [
        (latitude, longitude)
        for latitude in clues
        if latitude.has(vocabulary.LATITUDE)
        for longitude in clues
        if _are_twins(latitude, vocabulary.LATITUDE, longitude, vocabulary.LONGITUDE)
        and latitude.is_mostly(lambda value: wkt_point([value, "0"], invalid="drop"))
        and longitude.is_mostly(lambda value: wkt_point(["0", value], invalid="drop"))
    ]
    lower = next((pair for pair in pairs if pair[0].has(_SOUTH_WEST)), None)
    upper = next((pair for pair in pairs if pair[0].has(_NORTH_EAST)), None)
    if lower and upper:
        return _located([*lower, *upper], "wkt_centre", "The centre of its box, for the map.")
    if pairs:
        best = max(pairs, key=lambda pair: pair[0].fill_rate)
        return _located(best, 'wkt_point(invalid="drop")')
    for clue in clues:
        if clue.steps[-2:] == ["geometry", "coordinates"]:  # GeoJSON
            return _located([clue], 'wkt_point(order="lon lat", invalid="drop")')
        is_named = clue.has(vocabulary.POINT) or clue.words == ["location"]
        if is_named and clue.is_mostly(lambda value: wkt_point([value], invalid="drop")):
            return _located([clue], 'wkt_point(invalid="drop")')
    return None


def _located(clues: Sequence[Clue], step: str, meaning: str = "Its place on the map.") -> Derived:
    """Where a record has several places, the coordinates of each are kept together."""
    rule = {"": chain(f"{_selectors(clues)} | {step}")}
    paths = [re.fullmatch(r'(.+)[./]([^./"]+)', clue.selector) for clue in clues]
    if "/" in clues[0].selector:
        paths = [re.fullmatch(r"(.+)/(.+)", clue.selector) for clue in clues]
    parents = {path[1] if path else None for path in paths}
    if len(clues) > 1 and clues[0].tally.most > 1 and len(parents) == 1 and paths[0]:
        inner = ", ".join(path[2] for path in paths if path)
        rule = {
            ".each": chain(paths[0][1]),
            ".fields.point": chain(f"{inner} | {step}"),
            ".then": chain('pluck("point")'),
        }
    return Derived("point", clues, rule, meaning)


def _visible(clues: Sequence[Clue]) -> Derived | None:
    """A record shows only if every flag agrees. A word that is not understood hides it."""
    when, unless, flags = [], [], []
    for clue in clues:
        words = set(clue.words) - vocabulary.FLAG_FILLERS - vocabulary.FILLERS
        is_flag = clue.share(lambda value: boolean(value) is not None) > 0.5
        states = {value.lower() for value in clue.tally.commonest.counts}
        if clue.selector.endswith("@audience"):
            continue  # every XML mapping heeds it
        if not words or not words <= vocabulary.SHOWN | vocabulary.HIDDEN | vocabulary.STATUS:
            continue
        if words & vocabulary.HIDDEN and (is_flag or not states):
            unless.append(f"{clue.selector} | lower | is_not({_quoted(_NO)})")
        elif words & vocabulary.SHOWN and is_flag:
            when.append(f"{clue.selector} | boolean")
        elif shown := sorted(states & vocabulary.SHOWN):
            when.append(f"{clue.selector} | lower | is({_quoted(shown)})")
        elif words & vocabulary.SHOWN and not states:
            unless.append(f"{clue.selector} | lower | is({_quoted(_NO)})")
        elif states & vocabulary.HIDDEN or words & vocabulary.AUDIENCE:
            # A later delivery may bring a word that this one lacks.
            unless.append(f"{clue.selector} | lower | is({_quoted(sorted(vocabulary.HIDDEN))})")
        else:
            continue
        flags.append(clue)
    if not flags:
        return None
    tests = [("when", when), ("unless", unless)]
    written = "".join(f", {name} = [{', '.join(map(chain, each))}]" for name, each in tests if each)
    rule = {".from": f"[{{ from = 'value(true)'{written} }}, 'value(false)']", ".then": "'first'"}
    meaning = "Whether visitors may see the record at all."
    return Derived("visible", flags, rule, meaning, is_public=False)


def _selectors(clues: Sequence[Clue]) -> str:
    return ", ".join(clue.selector for clue in clues)


def _quoted(words: Sequence[str]) -> str:
    return ", ".join(f'"{word}"' for word in words)
