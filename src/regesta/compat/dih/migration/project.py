"""Writing the project's files."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from typing import Any

from msgspec import Struct

from regesta.compat.dih.entities import Reader
from regesta.compat.dih.handler import DataImport
from regesta.compat.dih.migration.changes import change_settings
from regesta.compat.dih.migration.columns import Setting
from regesta.compat.dih.migration.fields import MappingWriter
from regesta.compat.dih.migration.proof import digests
from regesta.compat.dih.migration.queries import NoEqual, Queries
from regesta.compat.dih.migration.selection import Selection, blaming, roots
from regesta.compat.dih.migration.toml import as_toml
from regesta.compat.dih.rules import DELETE_QUERY
from regesta.compat.dih.source import DihSource
from regesta.compat.dih.stamps import Stamps
from regesta.compat.dih.variables import parse_text
from regesta.errors import ConfigError, InputError
from regesta.mapping.loading import load_mapping
from regesta.mapping.protocol import MappingSpec
from regesta.project.loading import PROJECT_FILE
from regesta.sources.sql.source import SqlSource
from regesta.sql.database import Database

_VISIBILITY = re.compile(
    r"(is_?)?(published|public|visible|enabled|active|approved|online)(_[bi])?", re.IGNORECASE
)


class Migration(Struct):
    files: list[Path]
    documents: int  # that the data-config.xml gives
    differing: list[str]  # the ids of documents that are not the same in both
    notes: list[str]


class _Source(Struct):
    name: str
    settings: dict[str, Any]
    mapping: dict[str, Any]
    database: Database


def migrate(handler: DataImport, folder: Path) -> Migration:
    """Write a regesta.toml and its mappings, and try them on every row. Solr is only read."""
    if (folder / PROJECT_FILE).exists():
        raise ConfigError(f"{folder / PROJECT_FILE} exists. Name another folder: -o FOLDER")
    return _Migrator(handler).write(folder)


class _Migrator:
    def __init__(self, handler: DataImport) -> None:
        self._handler = handler
        project = handler.project({"command": "full-import"})
        source = project.sources[0].source
        assert isinstance(source, DihSource)
        self._old, self._zone = source, str(project.sources[0].mapping.params["zone"])
        self._schema = source.mapping.targets.schema
        self._notes: list[str] = []
        self._variables: dict[str, str] = {}  # of the environment, by the secret URL

    def write(self, folder: Path) -> Migration:
        sources = self._sources()
        files = {f"{each.name}.toml": each.mapping for each in sources}
        files[PROJECT_FILE] = self._project(sources)
        folder.mkdir(parents=True, exist_ok=True)
        for name in files:
            if (folder / name).exists():
                raise ConfigError(f"{folder / name} exists. Name another folder: -o FOLDER")
        for name, content in files.items():
            (folder / name).write_text(as_toml(content), "utf-8")
        old = digests([(self._old, self._old.mapping)], self._schema)
        new = digests((_feed(each, folder) for each in sources), self._schema)
        differing = sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))
        return Migration([folder / name for name in files], len(old), differing, self._notes)

    def _sources(self) -> list[_Source]:
        sources, config = [], self._old.mapping.config
        with ExitStack() as stack:
            for top in self._old.readers(stack):
                scope = self._old.scope(top, Stamps.unset(config), timedelta())
                setting, queries = (
                    Setting(self._old.mapping.targets, scope, self._zone),
                    Queries(scope),
                )
                for root in roots(top, queries):
                    mapping = MappingWriter(setting).mapping(root)
                    settings = self._settings(root, queries)
                    name = re.sub(r"\W+", "_", root.reader.entity.name)
                    sources.append(_Source(name, settings, mapping, root.reader.session.database))
                self._check_deletions(top)
        return sources

    def _settings(self, root: Selection, queries: Queries) -> dict[str, Any]:
        with blaming(root.reader):
            key = _key(root, self._schema.key)
        settings: dict[str, Any] = {
            "key": key[0] if len(key) == 1 else key,
            "repeated_keys": "last",
        }
        settings |= {} if self._zone == "UTC" else {"time_zone": self._zone}
        table = root.table()
        settings["query"] = table.pop("query")
        try:
            settings |= change_settings(root, key, queries)
        except (NoEqual, InputError) as reason:
            name = root.reader.entity.name
            self._notes.append(f'"{name}" reads all rows on each run, because {reason}.')
        return settings | ({"values": dict(queries.values)} if queries.values else {}) | table

    def _check_deletions(self, top: Reader) -> None:
        """Without its query, a project would publish the documents that the file keeps out."""
        by_query = any(DELETE_QUERY in str(entity) for entity in top.entity.family())
        if by_query or (top.entity.get("postImportDeleteQuery") and not top.deletes_by_age()):
            with blaming(top):
                raise NoEqual("it deletes by a Solr query. Move that condition into its SQL query")
        if top.entity.get("postImportDeleteQuery"):
            self._notes.append(
                f'"{top.entity.name}" deletes old documents by a Solr query, which is left out.'
                " Natively a document goes when its row leaves the query."
            )

    def _project(self, sources: Sequence[_Source]) -> dict[str, Any]:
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
        owned = [parse_text(query).fill(scope) for query in queries]
        owns = "*:*" if "*:*" in owned else " OR ".join(f"({query})" for query in owned)
        url = self._from_environment("SOLR_URL", place) if self._handler.core.has_login else place
        return {"solr": url, "owns": owns}

    def _from_environment(self, name: str, address: str) -> str:
        if address not in self._variables:
            count = sum(each.startswith(name) for each in self._variables.values())
            name = self._variables[address] = f"{name}_{count + 1}" if count else name
            self._notes.append(f"Set {name} to {address}, with its login: no password is written.")
        return f"${{{self._variables[address]}}}"


def _key(root: Selection, unique_key: str) -> list[str]:
    """The columns that tell the rows apart: those from which the id is made."""
    entity = root.reader.entity
    for field in (each for each in entity.fields if each.name.lower() == unique_key.lower()):
        named = [name.column for name in parse_text(field.get("template")).names()]
        if found := [it for it in [field.source] if it in root.samples] or [
            it for it in named if it in root.samples
        ]:
            return found
    wanted = [unique_key.lower()], [it.strip().lower() for it in entity.get("pk").split(",")]
    for names in wanted:
        if found := [column for column in root.samples if column.lower() in names]:
            return found
    raise NoEqual('no column tells its rows apart. Name one with pk="…"')


def _feed(source: _Source, folder: Path) -> tuple[SqlSource, Any]:
    url = source.database.url.render_as_string(hide_password=False)
    mapping = load_mapping(MappingSpec((f"{source.name}.toml",), {}, str(folder)))
    return SqlSource({"sql": url} | source.settings, Path()), mapping
