"""Guessing what each source field is for."""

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

_MOST_FACETS = 10
_LONGEST_FACET = 80
_FEW_VALUES = 50
_PICTURE = re.compile(r"[^\n]*\.(jpe?g|png|gif|tiff?|webp|jp2)([?#]\S*)?|\S+/full/\S+/0/\w+", re.I)
_FIGURES = re.compile(r"[\d\W]*(T[\d:.+Z-]+)?|true|false", re.I).fullmatch


def find_title(fields: Sequence[FieldInfo]) -> FieldInfo | None:
    def rank(field: FieldInfo) -> tuple[object, ...]:
        subject = set(field.subject)
        is_own = len(set(field.words) - keywords.FILLERS) == 1  # not a related thing's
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

    return max(filter(_is_wording, fields), key=rank, default=None)


def find_facets(fields: Sequence[FieldInfo]) -> list[FieldInfo]:
    """Short values that come again and again. Where the name is a facet's, less will do."""

    def is_facet(field: FieldInfo) -> bool:
        stats, is_named = field.stats, _is_named_facet(field)
        commonest = [count for _, count in field.sample[:_FEW_VALUES]]
        repeated = sum(count for count in commonest if count > 1) / stats.values
        is_short = field.is_mostly(lambda value: len(value) <= _LONGEST_FACET)
        is_varied = len(commonest) > 1
        if is_named:
            return is_short and is_varied and (repeated > 0.1 or stats.values < _FEW_VALUES)
        is_few = len(field.sample) < min(_FEW_VALUES, stats.values / 4)
        return is_short and is_varied and is_few and len(field.steps) == 1 and field.fill_rate > 0.5

    facets = [
        each for each in fields if each.fill_rate > 0.1 and _is_wording(each) and is_facet(each)
    ]
    facets.sort(key=lambda each: (not _is_named_facet(each), -round(each.fill_rate, 1)))
    return facets[:_MOST_FACETS]


def find_images(fields: Sequence[FieldInfo]) -> list[FieldInfo]:
    """Thumbnails come last."""
    images = [field for field in fields if is_image(field) and not field.secret]
    return sorted(images, key=lambda field: "thumb" in " ".join(field.words))


def is_image(field: FieldInfo) -> bool:
    link_words = keywords.IMAGE | keywords.FILLERS | {"url", "urls", "link", "src", "uri"}
    is_named = field.has(keywords.IMAGE) and link_words.issuperset(field.words)
    return field.is_mostly(_PICTURE.fullmatch) or (is_named and field.is_mostly(LINK))


def _is_named_facet(field: FieldInfo) -> bool:
    other = keywords.DESCRIPTIVE - keywords.FACET - keywords.NAME
    is_object_name = field.words == ["object", "name"]  # what kind of thing it is, in Spectrum
    is_usual = field.is_descriptive and field.has(keywords.FACET) and not field.has(other)
    return is_object_name or field.is_keeper or is_usual


def _is_wording(field: FieldInfo) -> bool:
    if field.secret or field.is_nested_attribute or not field.sample or is_image(field):
        return False
    is_code = field.words[-1:] and field.words[-1] in keywords.KEY | keywords.NUMBER
    is_figure = field.is_mostly(_FIGURES) and not field.has(keywords.TITLE)
    return not (is_code or is_figure or field.is_mostly(LINK))


_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?<!00:00).*").fullmatch
_LATEST_YEAR = 2200
_NO = ("false", "no", "n", "0", "nein", "nee")
_SOUTH_WEST = frozenset({"min", "south", "west", "sw"})
_NORTH_EAST = frozenset({"max", "north", "east", "ne"})


class DerivedField(Struct):
    role: Role
    fields: Sequence[FieldInfo]
    rule: dict[str, str]  # TOML values, by the key that follows the field's name
    meaning: str
    name: str = ""  # if not that of the role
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
    usable = [field for field in fields if field.sample and not field.secret]
    point = _point(usable)
    find_spot = _point([field for field in fields if field.sample and field.is_find_spot])
    if find_spot:
        meaning = "Where it was found. Visitors see it only if the schema makes it public."
        find_spot = replace(find_spot, meaning=meaning, name="find_spot", is_public=False)
    visible = _visible(fields) or (_ALL_BUT_INTERNAL if is_ead else None)
    yield from filter(None, (_years(usable), point, find_spot, visible))


def _years(fields: Sequence[FieldInfo]) -> DerivedField | None:
    """A pair of first and last years, or else the best filled date. Not the record's own dates."""
    dates = [each for each in fields if _is_date(each)]
    choices = [[each] for each in dates if each.has(keywords.DATE)] + [
        [start, end]
        for start in dates
        for end in dates
        if _are_twins(start, keywords.START, end, keywords.END)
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


def _are_twins(
    one: FieldInfo, its: frozenset[str], other: FieldInfo, others: frozenset[str]
) -> bool:
    """Whether two names differ only in these words."""
    is_alike = set(one.words) - its == set(other.words) - others
    return one is not other and one.has(its) and other.has(others) and is_alike


def _point(fields: Sequence[FieldInfo]) -> DerivedField | None:
    pairs = [
        (latitude, longitude)
        for latitude in fields
        if latitude.has(keywords.LATITUDE)
        for longitude in fields
        if _are_twins(latitude, keywords.LATITUDE, longitude, keywords.LONGITUDE)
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
    for field in fields:
        if field.steps[-2:] == ["geometry", "coordinates"]:  # GeoJSON
            return _located([field], 'wkt_point(order="lon lat", invalid="drop")')
        is_named = field.has(keywords.POINT) or field.words == ["location"]
        if is_named and field.is_mostly(lambda value: wkt_point([value], invalid="drop")):
            return _located([field], 'wkt_point(invalid="drop")')
    return None


def _located(
    fields: Sequence[FieldInfo], step: str, meaning: str = "Its place on the map."
) -> DerivedField:
    """Where a record has several places, the coordinates of each are kept together."""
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


def _visible(fields: Sequence[FieldInfo]) -> DerivedField | None:
    """A record shows only if every flag agrees. A word that is not understood hides it."""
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
            unless.append(f"{field.selector} | lower | is_not({_quoted(_NO)})")
        elif words & keywords.SHOWN and is_flag:
            when.append(f"{field.selector} | boolean")
        elif shown := sorted(states & keywords.SHOWN):
            when.append(f"{field.selector} | lower | is({_quoted(shown)})")
        elif words & keywords.SHOWN and not states:
            unless.append(f"{field.selector} | lower | is({_quoted(_NO)})")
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
