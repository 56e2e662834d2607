"""Schemas by name, from a file, and from a `[schema]` table."""

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, get_args

import msgspec

from regesta.errors import ConfigError, suggest
from regesta.model.schema import Field, Role, Schema, Type
from regesta.model.settings import Settings, read_settings

_FOLDER = Path(__file__).parent
_TYPE_BY_ROLE: dict[str, Type] = {
    "identifier": "string",
    "facet": "string",
    "years": "string",
    "point": "point",
    "image": "string",
    "visible": "boolean",
}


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


def load_schema(name_or_path: str | Path, folder: Path = Path()) -> Schema:
    """A built-in schema, or that of a Solr schema.xml or managed-schema file under `folder`."""
    built_in = [path.stem for path in _FOLDER.glob("*.toml")]
    if name_or_path in built_in:
        return _built_in(str(name_or_path))
    path = folder / name_or_path
    if not path.is_file():
        raise ConfigError(
            f'"{name_or_path}" is neither a built-in schema nor a Solr schema file.'
            + suggest(str(name_or_path), built_in)
        )
    from regesta.model.schemas.solr import schema_from_solr_file

    return schema_from_solr_file(path)


def schema_from_table(table: Mapping[str, Any], folder: Path = Path()) -> Schema:
    """The schema of a `[schema]` table. One that extends no other is open, unless it says not."""
    settings = _read(table, _SchemaTable, "[schema]")
    base = load_schema(settings.extends, folder) if settings.extends else Schema(open=True)
    if settings.open is not None:
        base = msgspec.structs.replace(base, open=settings.open)
    own = {name: _field(name, keys, base) for name, keys in settings.fields.items()}
    said = {name for name, keys in settings.fields.items() if "public" in keys}
    schema = base.extended(own.values())
    closed = [own[name] for name in said if not own[name].public]
    repeats = _table_of(settings.extends).get("repeated_in", {}) if settings.extends else {}
    origins = {name: keys.get("made_from", ()) for name, keys in settings.fields.items()}

    def must_close(name: str) -> bool:
        if not all(map(schema.is_public, origins.get(name, ()))):
            return True
        return name not in said and any(_goes_with(name, it, repeats) for it in closed)

    while closed := [
        msgspec.structs.replace(field, public=False)
        for field in schema.fields
        if field.public and must_close(field.name)
    ]:
        schema = schema.extended(closed)
    return schema


def _goes_with(name: str, closed: Field, repeats: Mapping[str, str]) -> bool:
    """Whether the field `name` would show some of what `closed` is to keep private."""

    def is_within(path: str) -> bool:
        if closed.is_pattern:
            return closed.covers(path)
        return f"{path}.".startswith(f"{closed.name}.")

    originals = (original for original, copies in repeats.items() if name in copies.split())
    return is_within(name) or any(map(is_within, originals))


@cache
def _table_of(name: str) -> dict[str, Any]:
    """Empty for a schema that is not built in."""
    path = next((path for path in _FOLDER.glob("*.toml") if path.stem == name), None)
    return tomllib.loads(path.read_text("utf-8")) if path else {}


@cache
def _built_in(name: str) -> Schema:
    """Built-in schemas list their fields in groups that share their settings."""
    return Schema(
        tuple(
            msgspec.convert(group | {"name": name, "multiple": key == "several"}, Field)
            for group in _table_of(name)["group"]
            for key in ("one", "several")
            for name in group.get(key, "").split()
        )
    )


def _field(name: str, table: object, base: Schema) -> Field:
    """What the table leaves unsaid stays as in the base schema."""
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
