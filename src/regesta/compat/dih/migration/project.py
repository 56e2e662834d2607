"""Writing the native project's files, and checking that they give the same documents."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import tomlkit
from msgspec import Struct
from xxhash import xxh3_64_intdigest

from regesta.compat.dih.delta import LastIndexTimes
from regesta.compat.dih.entities import EntityReader
from regesta.compat.dih.handler import DataImport
from regesta.compat.dih.migration.mapping import MappingWriter, MigrationContext
from regesta.compat.dih.migration.source import (
    EntitySelection,
    NotMigratable,
    QueryTranslator,
    change_settings,
    errors_about,
    root_selections,
)
from regesta.compat.dih.rules import DELETE_QUERY
from regesta.compat.dih.source import DihSource
from regesta.compat.dih.variables import parse_template
from regesta.errors import BadRecord, ConfigError, InputError
from regesta.indexes.solr.documents import values_as_read
from regesta.mapping.loader import load_mapping
from regesta.mapping.protocol import Mapping, MappingSpec
from regesta.model.document import CHILDREN, DELETED, Fields
from regesta.model.harvest import Page, Source
from regesta.model.record import Record
from regesta.model.schema import Field, Schema
from regesta.project import PROJECT_FILE
from regesta.sources.sql.source import SqlSource
from regesta.sql.database import Database

_VISIBILITY = re.compile(
    r"(is_?)?(published|public|visible|enabled|active|approved|online)(_[bi])?", re.IGNORECASE
)


class Migration(Struct):
    """The result of a migration."""

    files: list[Path]
    documents: int  # the number that the data-config.xml gives
    differing: list[str]  # the ids of documents that are not the same in both
    notes: list[str]


def migrate(handler: DataImport, folder: Path) -> Migration:
    """Write a regesta.toml and its mappings, and try them on every row. Solr is only read."""
    if (folder / PROJECT_FILE).exists():
        raise ConfigError(f"{folder / PROJECT_FILE} exists. Name another folder: -o FOLDER")
    return _Migrator(handler).write(folder)


class _NativeSource(Struct):
    name: str
    settings: dict[str, Any]
    mapping: dict[str, Any]
    database: Database


class _Migrator:
    def __init__(self, handler: DataImport) -> None:
        self._handler = handler
        project = handler.project({"command": "full-import"})
        source = project.sources[0].source
        assert isinstance(source, DihSource)
        self._old, self._zone = source, str(project.sources[0].mapping.params["zone"])
        self._schema = source.mapping.targets.schema
        self._notes: list[str] = []
        self._variables: dict[str, str] = {}  # environment variables, by the address they hold

    def write(self, folder: Path) -> Migration:
        sources = self._sources()
        files = {f"{each.name}.toml": each.mapping for each in sources}
        files[PROJECT_FILE] = self._project(sources)
        folder.mkdir(parents=True, exist_ok=True)
        for name in files:
            if (folder / name).exists():
                raise ConfigError(f"{folder / name} exists. Name another folder: -o FOLDER")
        for name, content in files.items():
            (folder / name).write_text(_as_toml(content), "utf-8")
        old = _document_digests([(self._old, self._old.mapping)], self._schema)
        new = _document_digests((_open_source(each, folder) for each in sources), self._schema)
        differing = sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))
        return Migration([folder / name for name in files], len(old), differing, self._notes)

    def _sources(self) -> list[_NativeSource]:
        sources, config = [], self._old.mapping.config
        with ExitStack() as stack:
            for top in self._old.readers(stack):
                scope = self._old.scope(top, LastIndexTimes.unset(config), timedelta())
                context, queries = (
                    MigrationContext(self._old.mapping.targets, scope, self._zone),
                    QueryTranslator(scope),
                )
                for root in root_selections(top, queries):
                    mapping = MappingWriter(context).mapping(root)
                    settings = self._settings(root, queries)
                    name = re.sub(r"\W+", "_", root.reader.entity.name)
                    sources.append(
                        _NativeSource(name, settings, mapping, root.reader.session.database)
                    )
                self._check_deletions(top)
        return sources

    def _settings(self, root: EntitySelection, queries: QueryTranslator) -> dict[str, Any]:
        with errors_about(root.reader):
            key = _key_columns(root, self._schema.key)
        settings: dict[str, Any] = {
            "key": key[0] if len(key) == 1 else key,
            "repeated_keys": "last",
        }
        settings |= {} if self._zone == "UTC" else {"time_zone": self._zone}
        table = root.table()
        settings["query"] = table.pop("query")
        try:
            settings |= change_settings(root, key, queries)
        except (NotMigratable, InputError) as reason:
            name = root.reader.entity.name
            self._notes.append(f'"{name}" reads all rows on each run, because {reason}.')
        return settings | ({"values": dict(queries.values)} if queries.values else {}) | table

    def _check_deletions(self, top: EntityReader) -> None:
        """Refuse deletions by a Solr query, since a project would publish those documents."""
        by_query = any(DELETE_QUERY in str(entity) for entity in top.entity.self_and_descendants())
        if by_query or (top.entity.get("postImportDeleteQuery") and not top.deletes_by_age()):
            with errors_about(top):
                raise NotMigratable(
                    "it deletes by a Solr query. Move that condition into its SQL query"
                )
        if top.entity.get("postImportDeleteQuery"):
            self._notes.append(
                f'"{top.entity.name}" deletes old documents by a Solr query, which is left out.'
                " Natively a document goes when its row leaves the query."
            )

    def _project(self, sources: Sequence[_NativeSource]) -> dict[str, Any]:
        tables = {
            each.name: {"sql": self._database(each.database), "mapping": f"{each.name}.toml"}
            | each.settings
            for each in reversed(sources)  # natively the first wins an id
        }
        project: dict[str, Any] = {"sources": tables, "sinks": {"solr": self._sink()}}
        names = dict.fromkeys(name for each in sources for name in each.mapping["fields"])
        if visible := [name for name in names if _VISIBILITY.fullmatch(name)]:
            project["schema"] = {"fields": {name: {"role": "visible"} for name in visible}}
        return project

    def _database(self, database: Database) -> str:
        url = database.url
        if url.password or any("pass" in option for option in url.query):
            return self._from_environment("DATABASE_URL", database.address)
        if database.kind == "sqlite":
            return f"sqlite:///{Path(url.database or '').absolute()}"
        return re.sub(r"\+(pymysql|psycopg)://", "://", url.render_as_string())

    def _sink(self) -> dict[str, str]:
        entities, place = self._old.mapping.config.entities, self._handler.core.place
        queries = dict.fromkeys(it.get("preImportDeleteQuery", "*:*") for it in entities)
        scope = self._handler.scope(self._old.mapping.config)
        owned = [parse_template(query).fill(scope) for query in queries]
        owns = "*:*" if "*:*" in owned else " OR ".join(f"({query})" for query in owned)
        url = self._from_environment("SOLR_URL", place) if self._handler.core.has_login else place
        return {"solr": url, "owns": owns}

    def _from_environment(self, name: str, address: str) -> str:
        if address not in self._variables:
            count = sum(each.startswith(name) for each in self._variables.values())
            name = self._variables[address] = f"{name}_{count + 1}" if count else name
            self._notes.append(f"Set {name} to {address}, with its login: no password is written.")
        return f"${{{self._variables[address]}}}"


def _key_columns(root: EntitySelection, unique_key: str) -> list[str]:
    """Find the columns that tell the rows apart: those from which the id is made."""
    entity = root.reader.entity
    for field in (each for each in entity.fields if each.name.lower() == unique_key.lower()):
        named = [name.column for name in parse_template(field.get("template")).names()]
        if found := [it for it in [field.source] if it in root.samples] or [
            it for it in named if it in root.samples
        ]:
            return found
    wanted = [unique_key.lower()], [it.strip().lower() for it in entity.get("pk").split(",")]
    for names in wanted:
        if found := [column for column in root.samples if column.lower() in names]:
            return found
    raise NotMigratable('no column tells its rows apart. Name one with pk="…"')


def _open_source(source: _NativeSource, folder: Path) -> tuple[SqlSource, Any]:
    url = source.database.url.render_as_string(hide_password=False)
    mapping = load_mapping(MappingSpec((f"{source.name}.toml",), {}, str(folder)))
    return SqlSource({"sql": url} | source.settings, Path()), mapping


def _document_digests(sources: Iterable[tuple[Source, Mapping]], schema: Schema) -> dict[str, int]:
    """Return a digest of each document, by its id. A later document replaces an earlier one."""
    found: dict[str, int] = {}
    for source, mapping in sources:
        for document in _mapped_documents(source, mapping):
            if DELETED not in document:
                digest = xxh3_64_intdigest(ascii(_comparable(document, schema)).encode())
                found[schema.id_of(document) or ""] = digest
            else:
                found.pop(document.get("id", ""), None)
    return found


def _mapped_documents(source: Source, mapping: Mapping) -> Iterator[Fields]:
    for event in source.harvest({}):
        for piece in event.pieces if isinstance(event, Page) else ():
            with suppress(BadRecord):  # then the other side has one document more
                yield from mapping.apply(piece).documents if isinstance(piece, Record) else ()


def _comparable(document: Fields, schema: Schema) -> list[Any]:
    own = {}
    for name in document.keys() - {CHILDREN}:
        field = schema.field(name)
        values = document[name] if isinstance(document[name], list) else [document[name]]
        read = values_as_read(values, field or Field(name)), values.count("")
        own[schema.key if name == "id" and not field else name] = read
    children = [_comparable(child, schema) for child in document.get(CHILDREN, ())]
    return [sorted(own.items()), children]


def _as_toml(content: dict[str, Any]) -> str:
    """Write TOML as a person would: chains and queries stand in quotes that need no escapes."""
    return tomlkit.dumps(_styled(content))


def _styled(value: Any) -> Any:
    if isinstance(value, dict):
        plain_first = sorted(value.items(), key=lambda item: isinstance(item[1], dict))
        return {key: _styled(item) for key, item in plain_first}
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_styled, value))
        return array.multiline(len(str(value)) > 80)
    if not isinstance(value, str) or not value.isprintable() or not {'"', "\\"} & set(value):
        return value
    if "'''" in value or value.endswith("'"):
        return value
    return tomlkit.string(value, literal=True, multiline="'" in value)
