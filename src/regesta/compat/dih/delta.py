"""Delta imports: the time of the last import, and the keys that have changed or gone since."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, Self

from msgspec import Struct

from regesta.compat.dih.config import DataConfig
from regesta.compat.dih.entities import EntityReader
from regesta.compat.dih.lookups import QueryLookup
from regesta.compat.dih.queries import NUMBER, restrict_to_key
from regesta.compat.dih.variables import DELTA, VariableScope, parse_template
from regesta.compat.properties import read_properties
from regesta.errors import BadRecord, ConfigError, InputError
from regesta.mapping.java.dates import date_pattern
from regesta.mapping.java.values import Row, as_text
from regesta.model.document import Fields
from regesta.model.harvest import State, clock_lead, clock_setback
from regesta.model.record import Notice
from regesta.model.schema import Schema

_Keys = dict[tuple[str, ...], Row]

_KEY = "last_index_time"
_EPOCH = datetime(1970, 1, 1)


class DeltaChanges(Struct):
    """The changes that a delta import has found for one top entity."""

    changed: list[Row]  # keys of the top entity
    deleted: list[str]  # ids of documents


class DeltaQueries:
    """Runs the deltaQuery, deletedPkQuery and parentDeltaQuery of an entity and its descendants.

    In `scope`, last_index_time is set back by the overlap. In `recent` it is the start of the last
    import.
    """

    def __init__(self, schema: Schema, scope: VariableScope, recent: VariableScope) -> None:
        self._schema, self._scope, self._recent = schema, scope, recent

    def changes(self, top: EntityReader) -> DeltaChanges:
        deleted: list[str] = []
        return DeltaChanges(self._collect(top, deleted, is_top=True), deleted)

    def lookup(self, reader: EntityReader, key: Row, as_listed: bool = False) -> QueryLookup:
        """Return a lookup of the entity's rows for keys like `key`.

        With `as_listed`, it uses the query of a full import even if there is a deltaImportQuery.
        """
        if as_listed or not reader.entity.get("deltaImportQuery").strip():
            columns = self._key_columns(reader, key)
            tokens = restrict_to_key(reader.tokens("query"), columns, reader.session.quoting)
            return QueryLookup(reader.session, tokens, reader.what("query"))
        for name in parse_template(reader.entity.get("deltaImportQuery")).names():
            if name.entity == DELTA and name.column not in key:
                raise reader.entity.origin.error(
                    f"${{{name.full}}} is not among the changed key's columns: {', '.join(key)}."
                )
        tokens = reader.tokens("deltaImportQuery")
        return QueryLookup(reader.session, tokens, reader.what("deltaImportQuery"))

    def _collect(self, reader: EntityReader, deleted: list[str], is_top: bool = False) -> list[Row]:
        """Return the changed keys of the entity's parent or, for a top entity, its own."""
        rows = [row for child in reader.children for row in self._collect(child, deleted)]
        rows += self._keys(reader, "deltaQuery", self._scope)
        gone = self._keys(reader, "deletedPkQuery", self._scope)
        if reader.entity.is_root:
            rows, deleted_rows = self._resolve_conflicts(
                reader, self._by_key(reader, rows), self._by_key(reader, gone)
            )
            deleted += [each for row in deleted_rows for each in self._ids(reader, row)]
        return _distinct(rows) if is_top else self._parents(reader, _distinct(rows + gone))

    def _keys(self, reader: EntityReader, attribute: str, scope: VariableScope) -> list[Row]:
        rows = [row for batch in reader.stream(attribute, scope) for row in batch]
        reader.context.progress.rows += len(rows)
        return rows

    def _resolve_conflicts(
        self, reader: EntityReader, changed: _Keys, gone: _Keys
    ) -> tuple[list[Row], list[Row]]:
        """Return the changed and the deleted rows.

        A key that is in both is deleted, unless the deletion is old and the row has come back
        since.
        """
        if gone and self._scope.values != self._recent.values:
            recent = self._by_key(reader, self._keys(reader, "deletedPkQuery", self._recent))
            back = self._still_listed(reader, {key: gone[key] for key in gone if key not in recent})
            if back:
                fresh = self._by_key(reader, self._keys(reader, "deltaQuery", self._recent))
                changed = {key: changed[key] for key in changed if key not in back or key in fresh}
                gone = {key: gone[key] for key in gone if key not in back}
        return [row for key, row in changed.items() if key not in gone], list(gone.values())

    def _still_listed(self, reader: EntityReader, keys: _Keys) -> set[tuple[str, ...]]:
        """Return the keys that a full import would still give, or none if that query fails."""
        if keys:
            lookup = self.lookup(reader, next(iter(keys.values())), as_listed=True)
            scopes = [self._scope.within(DELTA, row) for row in keys.values()]
            with suppress(InputError), reader.session.savepoint():
                return {key for key, rows in zip(keys, lookup.rows(scopes), strict=True) if rows}
        return set()

    def _parents(self, reader: EntityReader, rows: list[Row]) -> list[Row]:
        if not (tokens := reader.tokens("parentDeltaQuery")):
            if rows:
                text = f'changes of "{reader.entity.name}" reach no document: no parentDeltaQuery'
                reader.context.notices.append(Notice(text, str(reader.entity.origin)))
            return []
        scopes = [
            self._scope.within(reader.entity.name, self._with_derived_columns(reader, it))
            for it in rows
        ]
        found = QueryLookup(reader.session, tokens, reader.what("parentDeltaQuery")).rows(scopes)
        return [row for parents in found for row in parents]

    def _by_key(self, reader: EntityReader, rows: Iterable[Row]) -> _Keys:
        keys = {}
        for given in rows:
            row = self._with_derived_columns(reader, given)
            columns = [column for _, column in self._key_columns(reader, row)]
            if not all(it in given or _can_make(reader, it, given) for it in columns):
                columns = list(given)  # or all keys would be the same
            if None not in (values := [row[column] for column in columns]):
                keys[tuple(map(as_text, values))] = row
        return keys

    def _with_derived_columns(self, reader: EntityReader, row: Row) -> Row:
        """Add the columns that transformers make of a key.

        The columns that it has stay as they are.
        """
        return self._transformed(reader, row) | row if reader.rules.transformers else row

    def _transformed(self, reader: EntityReader, row: Row) -> Row:
        copy = dict(row)
        with suppress(BadRecord):  # they were written for whole rows
            copy = next(iter(reader.rules.transform(copy, self._scope)), copy)
        return copy

    def _key_columns(self, reader: EntityReader, row: Row) -> list[tuple[str, str]]:
        """Pair each part of the entity's pk with the column of the row that holds it."""
        mapped = [it.column for it in reader.entity.fields if it.name == self._schema.key]
        pk = reader.entity.get("pk") or next(iter(mapped), self._schema.key)
        pairs = []
        for part in map(str.strip, pk.split(",")):
            alike = [column for column in row if _unqualified(column) == _unqualified(part)]
            if not alike:
                raise reader.entity.origin.error(
                    f'the delta queries must give pk="{pk}", and give: {", ".join(row)}.'
                )
            pairs.append((part, part if part in row else alike[0]))
        return pairs

    def _ids(self, reader: EntityReader, row: Row) -> Iterator[str]:
        """Yield the ids for a deleted key: the key itself, or the id that the fields make of it."""
        written = as_text(row[self._key_columns(reader, row)[0][1]])
        fields = [it for it in reader.entity.fields if it.name == self._schema.key]
        document: Fields = {}
        if all(_can_make(reader, it.column, row) for it in fields):
            reader.rules.place(self._transformed(reader, row), self._scope, document)
        made = self._schema.id_of(document)
        if made and made != written:
            yield made
        if made in (None, written) or not NUMBER.fullmatch(written):
            yield written


class LastIndexTimes:
    """The time at which each top entity was last imported, by the database's own clock.

    The times are kept in the store. A time in dataimport.properties counts before the first import,
    and when the user has set it back.
    """

    def __init__(self, config: DataConfig, state: State) -> None:
        writer = config.property_writer
        name = writer.get("filename", "dataimport").removesuffix(".properties")
        self._path = config.path.parent / writer.get("directory", "") / f"{name}.properties"
        self._pattern = date_pattern(writer.get("dateFormat", "yyyy-MM-dd HH:mm:ss"))
        self._file = read_properties(self._path) if self._path.is_file() else {}
        self._times: dict[str, Any] = dict(state.get("entities", {}))

    @classmethod
    def unset(cls, config: DataConfig) -> Self:
        """Return the times as they are before the very first import."""
        times = cls(config, {})
        times._file = {}
        return times

    @property
    def state(self) -> State:
        return {"entities": dict(self._times)}

    def text(self, entity: str, clock: datetime, overlap: timedelta) -> str:
        """Return the variable last_index_time, early enough for a test with > to miss nothing."""
        last = self._last(entity, clock)
        margin = min(overlap + timedelta(seconds=1), last - _EPOCH)
        return self._pattern.format(last - max(margin, timedelta()))

    def advance(self, entity: str, clock: datetime) -> None:
        time = clock.replace(tzinfo=None).isoformat()
        self._times[entity] = {
            "time": time,
            "lead": clock_lead(clock),
            "file": self._times_in_file(entity),
        }

    def _last(self, entity: str, clock: datetime) -> datetime:
        written, own = self._times_in_file(entity), self._times.get(entity)
        stored = datetime.fromisoformat(own["time"]) if own else datetime.max
        if own:
            then = stored.replace(tzinfo=clock.tzinfo)
            if setback := clock_setback(then, own.get("lead"), clock, clock_lead(clock)):
                stored = stored - setback if then <= clock else _EPOCH
        if own and own["file"] == written:
            return stored
        if not written:
            return _EPOCH
        # Solr wrote it in UTC or in the database's zone. The earlier reading misses nothing.
        westward = min(clock.utcoffset() or timedelta(), timedelta())
        return min(stored, min(map(self._parse, written)) + westward)

    def _times_in_file(self, entity: str) -> list[str]:
        """Return the entity's own and the shared time in dataimport.properties.

        The shared time does not count for an entity that lacks its own while others have one.
        """
        own = f"{entity}.{_KEY}"
        if own not in self._file and any(key.endswith(f".{_KEY}") for key in self._file):
            return []
        return [self._file[key] for key in (own, _KEY) if self._file.get(key)]

    def _parse(self, text: str) -> datetime:
        try:
            return self._pattern.parse(text).replace(tzinfo=None)
        except ValueError as error:
            raise ConfigError(f"{self._path}: {error}. Put it right, or remove it.") from None


def _can_make(reader: EntityReader, column: str, row: Row) -> bool:
    """Tell whether `row` has every value that the column's templates need."""
    templates = [
        parse_template(it.get("template")) for it in reader.entity.fields if it.column == column
    ]
    names = [name for template in templates for name in template.names()]
    return all(name.column in row for name in names if name.entity in (reader.entity.name, ""))


def _unqualified(column: str) -> str:
    return column.rpartition(".")[2].lower()


def _distinct(rows: list[Row]) -> list[Row]:
    return list({repr(row): row for row in rows}.values())
