"""The enricher's input: a document's texts, and the names and identifiers that it already has.

Results are stored under a digest of the input, so renaming a field here would redo all the work.
"""

import re

from msgspec import Struct

from regesta.enrich.entities.authority import folded
from regesta.enrich.entities.values import EntityType
from regesta.enrich.languages import short_code
from regesta.model.document import Fields
from regesta.model.museum import localized_text, parts, text, texts, year_span

MAX_NAME_LENGTH = 120

_MAX_TEXT_LENGTH = 20_000  # characters that are read of each

_IDENTIFIERS = {  # patterns of URLs, by the prefix with which an `Authority` is asked
    "": r"(?:^|wikidata\.org/(?:entity|wiki)/)(Q[1-9]\d{0,11})",
    "P227=": r"d-nb\.info/gnd/([\dX-]+)",
    "P245=": r"vocab\.getty\.edu/(?:page/)?ulan/(\d+)",
    "P1667=": r"vocab\.getty\.edu/(?:page/)?tgn/(\d+)",
    "P1566=": r"geonames\.org/(\d+)",
    "P214=": r"viaf\.org/viaf/(\d+)",
    "P650=": r"rkd\.nl/(?:\w+/)*artists/(\d+)",
}
_NOBODY = re.compile(
    r"\b(?:unbekannt|unknown|unidentified|onbekend|anon[yi]|diverse|various)", re.IGNORECASE
)


class InputText(Struct, frozen=True, omit_defaults=True):
    """A title or a description in one language."""

    field: str
    content: str
    language: str | None = None


class CataloguedName(Struct, frozen=True, omit_defaults=True):
    """A person or a place that the record has in a field of its own."""

    field: str
    text: str
    type: EntityType
    id: str | None = None
    country: str | None = None

    @property
    def in_natural_order(self) -> str:
        """The name as in a sentence: "Dürer, Albrecht (1471-1528)" is "Albrecht Dürer"."""
        bare = re.sub(r"\([^()]*\)|<[^<>]*>|\[[^\[\]]*\]", "", self.text)
        if self.type == "PER":
            surname, _, rest = bare.partition(",")
            bare = f"{re.split('[,0-9]', rest)[0]} {surname}"
        return " ".join(bare.split())


class EntityInput(Struct, frozen=True, omit_defaults=True):
    """All of a document that its entities depend on."""

    texts: tuple[InputText, ...] = ()
    names: tuple[CataloguedName, ...] = ()
    terms: tuple[str, ...] = ()  # the object's types, materials and techniques, which are not names
    latest_year: int | None = None
    has_point: bool = False


def entity_input(fields: Fields, has_point: bool) -> EntityInput:
    kinds = ("object_types", "materials", "techniques")
    terms = sorted({folded(term) for name in kinds for term in texts(fields, name)})
    years = year_span(fields)
    return EntityInput(_texts(fields), _names(fields), tuple(terms), years and years[1], has_point)


def _texts(fields: Fields) -> tuple[InputText, ...]:
    found: dict[tuple[str, str], InputText] = {}
    for name in ("title", "description"):
        versions = [code for each in parts(fields, f"{name}s") for code in each]
        for asked in (None, *versions):
            content, language = localized_text(fields, name, asked)
            if content.strip():
                found.setdefault(
                    (name, content),
                    InputText(name, content[:_MAX_TEXT_LENGTH], short_code(language)),
                )
    return tuple(found.values())


def _names(fields: Fields) -> tuple[CataloguedName, ...]:
    people = [_name("people", it, "PER") for it in parts(fields, "people")]
    listed = {it.text for it in people}
    creators = [
        CataloguedName("creators", it, "PER")
        for it in texts(fields, "creators")
        if it not in listed
    ]
    places = [_name("places", it, "LOC") for it in parts(fields, "places")]
    places += [CataloguedName("places", it, "LOC") for it in texts(fields, "places")]
    return tuple(
        it
        for it in dict.fromkeys((*people, *creators, *places))
        if len(it.text) <= MAX_NAME_LENGTH and it.in_natural_order and not _NOBODY.search(it.text)
    )


def _name(field: str, part: Fields, type: EntityType) -> CataloguedName:
    name, country = text(part, "name"), text(part, "country")
    return CataloguedName(
        field, name or country or "", type, _identifier(texts(part, "ids")), country
    )


def _identifier(given: list[str]) -> str | None:
    for prefix, pattern in _IDENTIFIERS.items():
        for each in given:
            if found := re.search(rf"{pattern}(?![\w-])", each.strip()):
                return prefix + found[1]
    return None
