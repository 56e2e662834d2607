"""Guessing which source fields give the title, facets, images, years, point and visibility."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from regesta.mapping.functions.coordinates import wkt_point
from regesta.mapping.functions.dates import year_range
from regesta.mapping.functions.types import boolean, integer
from regesta.model.schema import Role
from regesta.project.toml_text import chain
from regesta.scaffold import keywords
from regesta.scaffold.fields import LINK, FieldInfo

_MAX_FACETS = 10
_MAX_FACET_LENGTH = 80
_FEW_VALUES = 50
_IMAGE_PATH = re.compile(
    r"[^\n]*\.(jpe?g|png|gif|tiff?|webp|jp2)([?#]\S*)?|\S+/full/\S+/0/\w+", re.I
)
_NUMERIC = re.compile(r"[\d\W]*(T[\d:.+Z-]+)?|true|false", re.I).fullmatch
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?<!00:00).*").fullmatch
_LATEST_YEAR = 2200
_FALSE_WORDS = ("false", "no", "n", "0", "nein", "nee")
_SOUTH_WEST = frozenset({"min", "south", "west", "sw"})
_NORTH_EAST = frozenset({"max", "north", "east", "ne"})


# Roles that a source field takes as it is


def find_title(fields: Sequence[FieldInfo]) -> FieldInfo | None:
    """Return the likeliest title: a field named like one, or else the most varied text."""

    def rank(field: FieldInfo) -> tuple[object, ...]:
        subject = set(field.subject)
        is_own = len(set(field.words) - keywords.FILLERS) == 1  # not that of a related thing
        is_title, is_name = subject & keywords.TITLE, subject & keywords.NAME
        kind = 3 if is_title else 2 if is_name and is_own else 1 if field.is_descriptive else 0
        variety = len(field.stats.commonest.counts) if kind < 2 else 0
        return (
            field.fill_rate > 0.3,
            kind,
            is_own,
            variety,
            round(field.fill_rate, 1),
            -len(field.words),
        )

    return max(filter(_is_plain_text, fields), key=rank, default=None)


def find_facets(fields: Sequence[FieldInfo]) -> list[FieldInfo]:
    """Return the fields with short values that repeat. One named like a facet needs fewer."""

    def is_facet(field: FieldInfo) -> bool:
        stats, is_named = field.stats, _is_named_facet(field)
        commonest = [count for _, count in field.sample[:_FEW_VALUES]]
        repeated = sum(count for count in commonest if count > 1) / stats.values
        is_short = field.is_mostly(lambda value: len(value) <= _MAX_FACET_LENGTH)
        is_varied = len(commonest) > 1
        if is_named:
            return is_short and is_varied and (repeated > 0.1 or stats.values < _FEW_VALUES)
        is_few = len(field.sample) < min(_FEW_VALUES, stats.values / 4)
        return is_short and is_varied and is_few and len(field.steps) == 1 and field.fill_rate > 0.5

    facets = [
        each for each in fields if each.fill_rate > 0.1 and _is_plain_text(each) and is_facet(each)
    ]
    facets.sort(key=lambda each: (not _is_named_facet(each), -round(each.fill_rate, 1)))
    return facets[:_MAX_FACETS]


def find_images(fields: Sequence[FieldInfo]) -> list[FieldInfo]:
    """Return the fields that hold images, with thumbnails last."""
    images = [field for field in fields if is_image(field) and not field.sensitive_kind]
    return sorted(images, key=lambda field: "thumb" in " ".join(field.words))


def is_image(field: FieldInfo) -> bool:
    link_words = keywords.IMAGE | keywords.FILLERS | {"url", "urls", "link", "src", "uri"}
    is_named = field.has(keywords.IMAGE) and link_words.issuperset(field.words)
    return field.is_mostly(_IMAGE_PATH.fullmatch) or (is_named and field.is_mostly(LINK))


def _is_named_facet(field: FieldInfo) -> bool:
    other = keywords.DESCRIPTIVE - keywords.FACET - keywords.NAME
    is_object_name = field.words == ["object", "name"]  # what kind of thing it is, in Spectrum
    is_usual = field.is_descriptive and field.has(keywords.FACET) and not field.has(other)
    return is_object_name or field.is_holding_institution or is_usual


def _is_plain_text(field: FieldInfo) -> bool:
    """Return whether a field holds words, and no code, number, link, image or confidential data."""
    if field.sensitive_kind or field.is_nested_attribute or not field.sample or is_image(field):
        return False
    is_code = field.words[-1:] and field.words[-1] in keywords.KEY | keywords.NUMBER
    is_numeric = field.is_mostly(_NUMERIC) and not field.has(keywords.TITLE)
    return not (is_code or is_numeric or field.is_mostly(LINK))


# Roles that need values in a fixed form, and so a derived field


class DerivedField(Struct):
    """A field that the drafted mapping computes from source fields, to fill a role."""

    role: Role
    fields: Sequence[FieldInfo]  # the source fields that it is made from
    rule: dict[str, str]  # TOML values, by the key that follows the field's name
    meaning: str  # the comment above the rule
    name: str = ""  # the field's name, if it is not that of the role
    is_public: bool = True


_ALL_BUT_INTERNAL = DerivedField(
    "visible",
    (),
    {"": "'value(true) | first'"},
    'Whether visitors may see the record. Under audience="internal" it is false, whatever this'
    " rule gives.",
    is_public=False,
)


def derive_fields(fields: Sequence[FieldInfo], is_ead: bool) -> Iterator[DerivedField]:
    """Yield the derived fields that the data allows: years, point, find spot and visibility."""
    usable = [field for field in fields if field.sample and not field.sensitive_kind]
    point = _find_point(usable)
    find_spot = _find_point([field for field in fields if field.sample and field.is_find_spot])
    if find_spot:
        meaning = "Where it was found. Visitors see it only if the schema makes it public."
        find_spot = replace(find_spot, meaning=meaning, name="find_spot", is_public=False)
    visible = _visibility_field(fields) or (_ALL_BUT_INTERNAL if is_ead else None)
    yield from filter(None, (_years_field(usable), point, find_spot, visible))


def _years_field(fields: Sequence[FieldInfo]) -> DerivedField | None:
    """Derive the years from a pair of first and last years, or else from the best filled date.

    The dates of the record itself, such as that of its last change, are not used.
    """
    dates = [each for each in fields if _is_date(each)]
    choices = [[each] for each in dates if each.has(keywords.DATE)] + [
        [start, end]
        for start in dates
        for end in dates
        if _are_pair(start, keywords.START, end, keywords.END)
    ]
    if not choices:
        return None
    chosen = max(
        choices, key=lambda it: (len(it) * max(each.fill_rate for each in it), -len(it[0].words))
    )
    is_plain = all(each.share(_is_year) == 1 for each in chosen)
    steps = "integer" if is_plain else "year_range | widest"
    rule = {"": chain(f"{_selectors(chosen)} | {steps}")}
    return DerivedField("years", chosen, rule, "When it dates from. Years BCE are negative.")


def _is_date(field: FieldInfo) -> bool:
    is_named = field.has(keywords.DATE | keywords.START | keywords.END) and field.is_descriptive
    is_year = field.share(lambda value: _is_year(value) or year_range(value)) > 0.5
    return (
        is_named and is_year and not field.is_mostly(_TIMESTAMP) and not field.has(keywords.FACET)
    )


def _is_year(value: str) -> bool:
    year = integer(value)
    return year is not None and year <= _LATEST_YEAR


def _are_pair(
    one: FieldInfo, its: frozenset[str], other: FieldInfo, others: frozenset[str]
) -> bool:
    """Return whether two names differ only in these words, as date_from and date_to do."""
    is_alike = set(one.words) - its == set(other.words) - others
    return one is not other and one.has(its) and other.has(others) and is_alike


def _find_point(fields: Sequence[FieldInfo]) -> DerivedField | None:
    """Derive a point from a bounding box, a latitude and a longitude, or one field with both."""
    pairs = [
        (latitude, longitude)
        for latitude in fields
        if latitude.has(keywords.LATITUDE)
        for longitude in fields
        if _are_pair(latitude, keywords.LATITUDE, longitude, keywords.LONGITUDE)
        and latitude.is_mostly(lambda value: wkt_point([value, "0"], invalid="drop"))
        and longitude.is_mostly(lambda value: wkt_point(["0", value], invalid="drop"))
    ]
    lower = next((pair for pair in pairs if pair[0].has(_SOUTH_WEST)), None)
    upper = next((pair for pair in pairs if pair[0].has(_NORTH_EAST)), None)
    if lower and upper:
        return _point_field([*lower, *upper], "wkt_centre", "The centre of its box, for the map.")
    if pairs:
        best = max(pairs, key=lambda pair: pair[0].fill_rate)
        return _point_field(best, 'wkt_point(invalid="drop")')
    for field in fields:
        if field.steps[-2:] == ["geometry", "coordinates"]:  # GeoJSON
            return _point_field([field], 'wkt_point(order="lon lat", invalid="drop")')
        is_named = field.has(keywords.POINT) or field.words == ["location"]
        if is_named and field.is_mostly(lambda value: wkt_point([value], invalid="drop")):
            return _point_field([field], 'wkt_point(invalid="drop")')
    return None


def _point_field(
    fields: Sequence[FieldInfo], step: str, meaning: str = "Its place on the map."
) -> DerivedField:
    """Write the rule for a point. In a record with several places, each gives its own point."""
    rule = {"": chain(f"{_selectors(fields)} | {step}")}
    paths = [re.fullmatch(r'(.+)[./]([^./"]+)', field.selector) for field in fields]
    if "/" in fields[0].selector:
        paths = [re.fullmatch(r"(.+)/(.+)", field.selector) for field in fields]
    parents = {path[1] if path else None for path in paths}
    if len(fields) > 1 and fields[0].stats.max_values > 1 and len(parents) == 1 and paths[0]:
        inner = ", ".join(path[2] for path in paths if path)
        rule = {
            ".each": chain(paths[0][1]),
            ".fields.point": chain(f"{inner} | {step}"),
            ".then": chain('pluck("point")'),
        }
    return DerivedField("point", fields, rule, meaning)


def _visibility_field(fields: Sequence[FieldInfo]) -> DerivedField | None:
    """Derive a record's visibility from flags such as "published" and "hidden".

    A record is shown only if every flag agrees. A value that is not understood hides it.
    """
    when, unless, flags = [], [], []
    for field in fields:
        words = set(field.words) - keywords.FLAG_FILLERS - keywords.FILLERS
        is_flag = field.share(lambda value: boolean(value) is not None) > 0.5
        states = {value.lower() for value in field.stats.commonest.counts}
        if field.selector.endswith("@audience"):
            continue  # every XML mapping heeds it
        if not words or not words <= keywords.SHOWN | keywords.HIDDEN | keywords.STATUS:
            continue
        if words & keywords.HIDDEN and (is_flag or not states):
            unless.append(f"{field.selector} | lower | is_not({_quoted(_FALSE_WORDS)})")
        elif words & keywords.SHOWN and is_flag:
            when.append(f"{field.selector} | boolean")
        elif shown := sorted(states & keywords.SHOWN):
            when.append(f"{field.selector} | lower | is({_quoted(shown)})")
        elif words & keywords.SHOWN and not states:
            unless.append(f"{field.selector} | lower | is({_quoted(_FALSE_WORDS)})")
        elif states & keywords.HIDDEN or words & keywords.AUDIENCE:
            # A later delivery may bring a word that this one lacks.
            unless.append(f"{field.selector} | lower | is({_quoted(sorted(keywords.HIDDEN))})")
        else:
            continue
        flags.append(field)
    if not flags:
        return None
    tests = [("when", when), ("unless", unless)]
    written = "".join(f", {name} = [{', '.join(map(chain, each))}]" for name, each in tests if each)
    rule = {".from": f"[{{ from = 'value(true)'{written} }}, 'value(false)']", ".then": "'first'"}
    meaning = "Whether visitors may see the record at all."
    return DerivedField("visible", flags, rule, meaning, is_public=False)


def _selectors(fields: Sequence[FieldInfo]) -> str:
    return ", ".join(field.selector for field in fields)


def _quoted(words: Sequence[str]) -> str:
    return ", ".join(f'"{word}"' for word in words)
