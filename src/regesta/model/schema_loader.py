"""Loads a schema: a built-in one, a `[schema]` table, or a Solr core's."""

import tomllib
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, get_args

import msgspec

from regesta.errors import ConfigError, suggest
from regesta.model.schema import Field, Role, Schema, Type
from regesta.model.settings import Settings, read_settings

_FOLDER = Path(__file__).parent / "schemas"
_TYPE_BY_ROLE: dict[str, Type] = {
    "identifier": "string",
    "facet": "string",
    "years": "string",
    "point": "point",
    "image": "string",
    "visible": "boolean",
}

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


def load_schema(name_or_path: str | Path, folder: Path = Path()) -> Schema:
    """Load a built-in schema, or a Solr schema.xml or managed-schema file under `folder`."""
    built_in = [path.stem for path in _FOLDER.glob("*.toml")]
    if name_or_path in built_in:
        return _built_in(str(name_or_path))
    path = folder / name_or_path
    if not path.is_file():
        raise ConfigError(
            f'"{name_or_path}" is neither a built-in schema nor a Solr schema file.'
            + suggest(str(name_or_path), built_in)
        )

    return schema_from_solr_file(path)


@cache
def _built_in(name: str) -> Schema:
    """Build a built-in schema, whose file lists its fields in groups with the same settings."""
    return Schema(
        tuple(
            msgspec.convert(group | {"name": name, "multiple": key == "several"}, Field)
            for group in _table_of(name)["group"]
            for key in ("one", "several")
            for name in group.get(key, "").split()
        )
    )


@cache
def _table_of(name: str) -> dict[str, Any]:
    """Read a built-in schema's TOML file. The result is empty for any other name."""
    path = next((path for path in _FOLDER.glob("*.toml") if path.stem == name), None)
    return tomllib.loads(path.read_text("utf-8")) if path else {}


# The schema table of a project file


class _SchemaTable(msgspec.Struct):
    extends: str | None = None
    open: bool | None = None
    fields: dict[str, Any] = {}


class _FieldTable(msgspec.Struct):
    role: str | list[str] | None = None
    type: str | None = None
    multiple: bool | None = None
    required: bool | None = None
    public: bool | None = None
    languages: tuple[str, ...] | None = None
    made_from: tuple[str, ...] = ()


def schema_from_table(table: Mapping[str, Any], folder: Path = Path()) -> Schema:
    """Build the schema of a `[schema]` table. One that extends no other is open by default.

    A field is made private if it repeats, or is made from, one that is private.
    """
    settings = _read(table, _SchemaTable, "[schema]")
    base = load_schema(settings.extends, folder) if settings.extends else Schema(open=True)
    if settings.open is not None:
        base = msgspec.structs.replace(base, open=settings.open)
    own = {name: _field(name, keys, base) for name, keys in settings.fields.items()}
    explicit = {name for name, keys in settings.fields.items() if "public" in keys}
    schema = base.extended(own.values())
    private = [own[name] for name in explicit if not own[name].public]
    repeats = _table_of(settings.extends).get("repeated_in", {}) if settings.extends else {}
    origins = {name: keys.get("made_from", ()) for name, keys in settings.fields.items()}

    def must_be_private(name: str) -> bool:
        if not all(map(schema.is_public, origins.get(name, ()))):
            return True
        return name not in explicit and any(_reveals(name, it, repeats) for it in private)

    while private := [
        msgspec.structs.replace(field, public=False)
        for field in schema.fields
        if field.public and must_be_private(field.name)
    ]:
        schema = schema.extended(private)
    return schema


def _reveals(name: str, private: Field, repeats: Mapping[str, str]) -> bool:
    """Whether the field `name` would show some of the content of the field `private`."""

    def is_within(path: str) -> bool:
        if private.is_pattern:
            return private.covers(path)
        return f"{path}.".startswith(f"{private.name}.")

    originals = (original for original, copies in repeats.items() if name in copies.split())
    return is_within(name) or any(map(is_within, originals))


def _field(name: str, table: object, base: Schema) -> Field:
    """Build a field from its table. Settings that it leaves out are the base schema's."""
    where = f'[schema.fields] "{name}"'
    if not isinstance(table, Mapping):
        raise ConfigError(f'{where} must be a table, such as {{ role = "facet", public = true }}.')
    if any(isinstance(value, dict) for value in table.values()):
        raise ConfigError(f'{where}: put a path in quotes, as in "{name}.{next(iter(table))}".')
    if "*" in name[1:-1] or name.count("*") > 1:
        raise ConfigError(f"{where}: a pattern has one *, at its start or its end.")
    settings = _read(table, _FieldTable, where)
    changes = {k: v for k, v in msgspec.structs.asdict(settings).items() if v is not None}
    del changes["made_from"]
    if (role := changes.pop("role", None)) is not None:
        changes["roles"] = (role,) if isinstance(role, str) else tuple(role)
    roles = changes.get("roles", ())
    for role in roles:
        _require(role, get_args(Role), "role", where)
    _require(changes.get("type", "text"), get_args(Type), "type", where)
    default_type = _TYPE_BY_ROLE.get(roles[0], "text") if roles else "text"
    is_key = name == base.key
    inherited = base.field(name) or Field(
        name, default_type, multiple=not is_key, roles=("identifier" if is_key else "text",)
    )
    return msgspec.structs.replace(inherited, name=name, **changes)


def _require(word: str, known: tuple[str, ...], noun: str, where: str) -> None:
    if word not in known:
        raise ConfigError(f'{where}: there is no {noun} "{word}".{suggest(word, known)}')


def _read(table: Mapping[str, Any], kind: type[Settings], where: str) -> Settings:
    try:
        return read_settings(table, kind)
    except ConfigError as error:
        raise ConfigError(f"{where}: {error}") from None


# Solr schemas


def schema_from_solr_file(path: Path) -> Schema:
    from lxml import etree  # slow to import, and built-in schemas do not need it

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
    """Build a schema from a reply of Solr's Schema API. No field is public."""
    types = {it.get("name"): it for it in description.get("fieldTypes", ())}
    copied_to = {it.get("dest", "") for it in description.get("copyFields", ())}
    declared = [*description.get("fields", ()), *description.get("dynamicFields", ())]
    fields = (_solr_field({**types.get(it.get("type"), {}), **it}, copied_to) for it in declared)
    return Schema(tuple(fields), key=description.get("uniqueKey", "id"))


def _solr_field(attributes: _Attributes, copied_to: set[str]) -> Field:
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
