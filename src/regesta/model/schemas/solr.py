"""A Solr core's schema, from its file or as its Schema API describes it."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from lxml import etree

from regesta.errors import ConfigError
from regesta.model.schema import Field, Role, Schema, Type

_TYPE_BY_CLASS: dict[str, Type] = {  # by a part of the Java class's name; the first that fits
    "StrField": "string",
    "TextField": "text",
    "Spatial": "point",
    "LatLon": "point",
    "DateRange": "object",
    "Date": "date",
    "Bool": "boolean",
    "Int": "integer",
    "Long": "integer",
    "Float": "number",
    "Double": "number",
    "Vector": "number",
}
_ROLES_BY_TYPE: dict[Type, tuple[Role, ...]] = {"text": ("text",), "point": ("point",)}
_Attributes = Mapping[str, Any]


def schema_from_solr_file(path: Path) -> Schema:
    try:
        parser = etree.XMLParser(resolve_entities="internal", no_network=True)
        tree = etree.parse(path, parser)
        tree.xinclude()
    except (OSError, etree.XMLSyntaxError, etree.XIncludeError) as error:
        raise ConfigError(f"{path} cannot be read as a Solr schema: {error}") from None
    if tree.getroot().tag != "schema":
        raise ConfigError(f"{path} is no Solr schema. Name a core's schema.xml or managed-schema.")
    return schema_from_solr(
        {
            "uniqueKey": (tree.findtext("uniqueKey") or "id").strip(),
            "fieldTypes": [dict(it.attrib) for it in tree.iter("fieldType", "fieldtype")],
            "fields": [dict(it.attrib) for it in tree.iter("field")],
            "dynamicFields": [dict(it.attrib) for it in tree.iter("dynamicField")],
            "copyFields": [dict(it.attrib) for it in tree.iter("copyField")],
        }
    )


def schema_from_solr(description: Mapping[str, Any]) -> Schema:
    """`description` has the form of the Schema API's reply. No field is public."""
    types = {it.get("name"): it for it in description.get("fieldTypes", ())}
    copied_to = {it.get("dest", "") for it in description.get("copyFields", ())}
    declared = [*description.get("fields", ()), *description.get("dynamicFields", ())]
    fields = (_field({**types.get(it.get("type"), {}), **it}, copied_to) for it in declared)
    return Schema(tuple(fields), key=description.get("uniqueKey", "id"))


def _field(attributes: _Attributes, copied_to: set[str]) -> Field:
    name, java_class = attributes.get("name", ""), attributes.get("class", "")
    type = _type_of(java_class)
    roles = _ROLES_BY_TYPE.get(type, ()) if _is_set(attributes, "indexed", True) else ()
    if roles == ("text",) and name.split("_")[0].lower() == "title":
        roles = ("title",)
    is_derived = "default" in attributes or any(
        fnmatchcase(target, name) or fnmatchcase(name, target) for target in copied_to
    )
    return Field(
        name,
        type,
        multiple=_is_set(attributes, "multiValued") or "Vector" in java_class,
        required=_is_set(attributes, "required") and not is_derived,
        roles=roles,
        stored=_is_set(attributes, "stored", True),
        derived=is_derived,
    )


def _type_of(java_class: str) -> Type:
    for part, type in _TYPE_BY_CLASS.items():
        if part in java_class:
            return type
    return "object"


def _is_set(attributes: _Attributes, name: str, default: bool = False) -> bool:
    return str(attributes.get(name, default)).lower() == "true"
