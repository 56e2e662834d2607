"""The fields and types that a core's schema lacks for a project. Nothing is ever altered."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from lxml import etree
from msgspec import Struct

from regesta.indexes.solr import search_fields
from regesta.indexes.solr.core import SolrCore
from regesta.indexes.solr.own_fields import can_serve
from regesta.indexes.solr.search_fields import PREFIX
from regesta.model.schema import Field, Schema

Declaration = dict[str, Any]  # as the Schema API takes it


def _text(tokenizer: str, *filters: str) -> Declaration:
    analyzer = {"tokenizer": {"class": f"solr.{tokenizer}TokenizerFactory"}} | (
        {"filters": [{"class": f"solr.{it}FilterFactory"} for it in filters]} if filters else {}
    )
    return {"class": "solr.TextField", "positionIncrementGap": "100", "analyzer": analyzer}


def _sortable(java_class: str) -> Declaration:
    return {"class": f"solr.{java_class}Field", "docValues": True, "sortMissingLast": True}


_TYPES: dict[str, Declaration] = {
    "text": _text("Standard", "CJKWidth", "LowerCase", "ASCIIFolding", "CJKBigram"),
    "words": _text("Whitespace"),
    "string": _sortable("Str"),
    "integer": _sortable("LongPoint"),
    "number": _sortable("DoublePoint"),
    "boolean": _sortable("Bool"),
    "date": _sortable("DatePoint"),
    "object": {"class": "solr.StrField", "indexed": False, "docValues": False},
    "point": {
        "class": "solr.SpatialRecursivePrefixTreeFieldType",
        "geo": "true",
        "prefixTree": "quad",  # its levels are four times apart, where geohash's are 32
        "maxLevels": "24",
        "distanceUnits": "kilometers",
    },
}


class SchemaAdditions(Struct):
    """The field types and fields to add to a core's schema."""

    types: list[Declaration]
    fields: list[Declaration]

    def __bool__(self) -> bool:
        return bool(self.fields)

    def commands(self) -> dict[str, list[Declaration]]:
        """Return them as commands for the Schema API."""
        commands = {
            "add-field-type": self.types,
            "add-field": [it for it in self.fields if "*" not in it["name"]],
            "add-dynamic-field": [it for it in self.fields if "*" in it["name"]],
        }
        return {name: declarations for name, declarations in commands.items() if declarations}

    def as_xml(self) -> str:
        """Return them as lines to put inside the <schema> element."""
        elements = [_element("fieldType", it) for it in self.types]
        elements += [
            _element("dynamicField" if "*" in it["name"] else "field", it) for it in self.fields
        ]
        return "".join(etree.tostring(it, encoding="unicode", pretty_print=True) for it in elements)


def missing_from(core: SolrCore, schema: Schema, seen: Iterable[Field]) -> SchemaAdditions:
    """Return what a core lacks for the project's schema and for the fields `seen` in documents.

    A core that has no field for the project's text yet also gets the search fields.
    """
    fields = [_declaration(it) for it in _wanted(schema, seen) if not _has(core.schema, it.name)]
    searched = (*schema.with_role("title"), *schema.with_role("text"))
    named = {field.name for field in core.schema.fields}
    is_new = bool(searched) and not any(field.name in named for field in searched)
    if is_new or not can_serve(schema) or search_fields.are_in(core.schema):
        fields += [it for it in search_fields.declarations() if it["name"] not in named]
    needed = {field["type"] for field in fields} - {
        it["name"] for it in core.description["fieldTypes"]
    }
    types = [{"name": PREFIX + name} | it for name, it in _TYPES.items() if PREFIX + name in needed]
    return SchemaAdditions(types, fields)


def _has(core: Schema, name: str) -> bool:
    return name == "id" or core.field(name) is not None  # the id fills the core's key


def _wanted(schema: Schema, seen: Iterable[Field]) -> Iterator[Field]:
    """Yield the fields that the core needs.

    Solr is sent an object as its JSON text, so a nested path needs only its top-level field.
    """
    found = {field.name: field for field in seen}
    objects = {it.name.partition(".")[0] for it in schema.fields if "." in it.name} - {"*"}
    objects |= {name for name, field in found.items() if field.type == "object"} | {"fullrecord"}
    listed = {it.name.partition(".")[0]: None for it in schema.fields if it.name[:2] != "*."}
    unlisted = (name for name in found if schema.field(name) is None)
    for name in {**listed, **dict.fromkeys(unlisted)}:
        field = schema.field(name) or found.get(name) or Field(name, multiple=True)
        yield Field(name, "object" if name in objects else field.type, field.multiple)


def _declaration(field: Field) -> Declaration:
    declaration = {"name": field.name, "type": PREFIX + field.type}
    return declaration | {"stored": True, "multiValued": field.multiple}


def _element(tag: str, declaration: Mapping[str, Any]) -> etree._Element:
    element = etree.Element(tag)
    for name, value in declaration.items():
        if isinstance(value, dict):
            element.append(_element(name, value))
        elif isinstance(value, list):
            element.extend(_element(name.removesuffix("s"), it) for it in value)
        else:
            element.set(name, str(value).lower() if isinstance(value, bool) else value)
    return element
