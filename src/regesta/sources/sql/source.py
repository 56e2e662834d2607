"""The SQL source: one full listing of the rows, and after that only those that have changed."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from datetime import date, datetime, timedelta, tzinfo
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from sqlalchemy import inspect
from xxhash import xxh3_128_hexdigest

from regesta.errors import ConfigError
from regesta.formats.sql import key_text, row_key
from regesta.formats.times import zone_named
from regesta.model.document import DELETED, Fields, to_json
from regesta.model.harvest import (
    Closed,
    Event,
    Opened,
    Page,
    Seen,
    State,
    ask,
    clock_lead,
    clock_setback,
)
from regesta.model.record import Context, Piece, Place, Record, Reject
from regesta.sources.sql.changes import ChangeFinder, checksums
from regesta.sources.sql.rows import QueryContext, QueryNode, column_values
from regesta.sources.sql.settings import as_list, key_queries, plan_for, read_sql_settings
from regesta.sql.database import Database
from regesta.sql.snapshot import Rows, Snapshot, snapshot, spooled
from regesta.sql.values import Values, chunks, plain

_PART = ""
_MAX_CHANGES = 100_000  # beyond this, a full listing is quicker and needs less memory
_SEEN_KEYS = 10_000
_RECORD_VERSION = 2  # raise it when the same row gives another record, so that all are read again


class SqlSource:
    """A source that reads a database, each harvest in one snapshot."""

    def __init__(self, table: Mapping[str, Any], folder: Path) -> None:
        self.settings = settings = read_sql_settings(table)
        self.database = Database(settings.sql, folder)
        try:
            self.zone = zone_named(settings.time_zone)
        except ValueError as error:
            raise ConfigError(str(error)) from None
        names = set(settings.values)
        self.plan = plan_for(settings, self.database, names)
        self.deletions = key_queries(as_list(settings.deleted), self.database, '"deleted"', names)

    def harvest(self, state: State) -> Iterator[Event]:
        values = {
            name: str(value) if isinstance(value, date) else value
            for name, value in self.settings.values.items()
        }
        with snapshot(self.database) as opened, ExitStack() as cleanup:
            yield from _SqlHarvest(
                self, QueryContext(opened, values, self.zone, cleanup), state
            ).events()


class _SqlHarvest:
    def __init__(self, source: SqlSource, context: QueryContext, state: State) -> None:
        self._source, self._context, self._state = source, context, state
        self._settings = settings = source.settings
        self._clock = context.snapshot.clock
        self._root = root = QueryNode(source.plan, context)
        key = as_list(settings.key) or _primary_key(context.snapshot, settings.table) or ["id"]
        self._key = [root.relation.find_column(name, "key") for name in key]
        # The store takes a repeated key as an update if its origin is a URL, else as a conflict.
        database = source.database
        origin = database.address if settings.repeated_keys == "last" else database.name
        columns = [*root.relation.columns, *root.children]
        self._records = _RecordBuilder(origin, columns, self._key, context.zone)
        self._sweeps = settings.deleted is True
        defining = replace(settings, sql=database.address, overlap_hours=0, full_every_days=0)
        definition = [_RECORD_VERSION, defining, self._key, root.shape]
        self._next: State = {
            "definition": xxh3_128_hexdigest(to_json(definition)),
            "read": self._clock.isoformat(),
            "lead": clock_lead(self._clock),
            "children": checksums(root) if self._sweeps and settings.changed else {},
        }

    def events(self) -> Iterator[Event]:
        if not self._may_skip_rows():
            self._check_change_queries()
            return self._listing()
        changed = self._changed_keys()
        return self._listing() if changed is None else self._changes(changed)

    def _may_skip_rows(self) -> bool:
        if not self._settings.changed or self._state.get("definition") != self._next["definition"]:
            return False
        then = datetime.fromisoformat(self._state["read"]), self._state.get("lead")
        setback = clock_setback(*then, self._clock, self._next["lead"])
        if setback > timedelta(hours=self._settings.overlap_hours):
            return False
        age = abs(self._clock - datetime.fromisoformat(self._state["listed"]))
        days = self._settings.full_every_days
        return not days or age < timedelta(days=days)

    def _check_change_queries(self) -> None:
        """Try the queries for changes, so that a mistake shows now and not a night later."""
        if self._settings.changed and self._state.get("definition") != self._next["definition"]:
            sums = self._next["children"]
            for _ in self._keys(ChangeFinder(self._context, self._clock, sums, sums)):
                pass

    def _changed_keys(self) -> dict[str, Values] | None:
        last = min(datetime.fromisoformat(self._state["read"]), self._clock)
        since = last - timedelta(hours=self._settings.overlap_hours)
        # If the clocks were changed meanwhile, the earlier of the two local times misses nothing.
        zone = min(last, self._clock, key=lambda it: it.utcoffset() or timedelta()).tzinfo
        since = since.astimezone(zone).replace(microsecond=0)
        changes = ChangeFinder(
            self._context, since, self._state["children"], self._next["children"]
        )
        changed: dict[str, Values] = {}
        for values in self._keys(changes):
            if len(changed) <= _MAX_CHANGES:
                changed[self._records.key_of(values)] = values
        changed.pop("", None)
        return changed if len(changed) < _MAX_CHANGES else None

    def _keys(self, changes: ChangeFinder) -> Iterator[Values]:
        """Yield the keys to read again.

        That includes deleted keys, since their rows may be back.
        """
        deleted = (changes.from_query(each, self._key) for each in self._source.deletions)
        return chain(changes.of(self._root, self._key), chain.from_iterable(deleted))

    def _listing(self) -> Iterator[Event]:
        yield Opened(_PART, {})  # should it stop short, the next run lists again
        batches = self._root.relation.all_rows()
        for batch in spooled(batches) if self._root.children else batches:
            yield Page(_PART, self._records.of(self._root.with_children(batch)), {})
        yield Closed(_PART, self._next | {"listed": self._next["read"]})

    def _changes(self, changed: dict[str, Values]) -> Iterator[Event]:
        finished = self._next | {"listed": self._state["listed"]}
        if self._sweeps:
            yield Opened(_PART, self._state)
        for chunk in chunks(changed.items()):
            yield self._page(dict(chunk))
        if self._sweeps:
            yield from self._sweep(changed)
        yield Closed(_PART, finished) if self._sweeps else Page(_PART, [], finished)

    def _sweep(self, changed: Mapping[str, Values]) -> Iterator[Event]:
        """Report every other key as seen, and fetch the new rows whose timestamps are old."""
        batches = spooled(self._root.relation.project(self._key))
        for rows in chunks((tuple(row) for batch in batches for row in batch.rows), _SEEN_KEYS):
            keys = dict(zip(map(self._records.key_of, rows), rows, strict=True))
            unchanged = [key for key in keys if key not in changed]
            unknown = yield from ask(Seen(_PART, unchanged, self._state))
            for chunk in chunks(unknown):
                yield self._page({key: keys[key] for key in chunk if key})

    def _page(self, wanted: Mapping[str, Values]) -> Page:
        found = self._root.relation.rows_with(self._key, wanted.values())
        keys = list(map(self._records.key_of, column_values(found, self._key)))
        if len(self._key) > 1:
            rows = [row for key, row in zip(keys, found.rows, strict=True) if key in wanted]
            found = Rows(found.columns, rows)
        pieces = self._records.of(self._root.with_children(found))
        if self._source.deletions:
            present = set(keys)
            pieces += self._records.deletions([v for k, v in wanted.items() if k not in present])
        return Page(_PART, pieces, self._state)


class _RecordBuilder:
    """Turns rows into records: JSON whose bytes stay the same while the row does."""

    def __init__(
        self, origin: str, columns: Sequence[str], key: Sequence[str], zone: tzinfo
    ) -> None:
        self._origin, self._key, self._zone = origin, tuple(key), zone
        self._context = Context("sql", envelope="row", columns=tuple(columns), key=self._key)
        self._count = 0

    def key_of(self, values: Values) -> str:
        return key_text([plain(value, self._zone) for value in values])

    def of(self, rows: Sequence[Fields]) -> list[Piece]:
        numbered = enumerate(rows, self._count + 1)
        self._count += len(rows)
        return [self._piece(row, Place(self._origin, number)) for number, row in numbered]

    def deletions(self, keys: Sequence[Values]) -> list[Piece]:
        rows = [dict(zip(self._key, plain(key, self._zone), strict=True)) for key in keys]
        return self.of([row | {DELETED: True} for row in rows])

    def _piece(self, row: Fields, place: Place) -> Piece:
        key = row_key(row, self._key)
        try:
            data = to_json(row)
        except UnicodeEncodeError:
            cause = "the row holds text that is not UTF-8"
            usable = key if key.isprintable() else None
            return Reject(cause, "", place, json.dumps(row).encode(), usable or None)
        if not key:
            return Reject(f"the row's key, {', '.join(self._key)}, is empty", "", place, data)
        return Record(data, self._context, place)


def _primary_key(opened: Snapshot, table: str) -> list[str]:
    if not table:
        return []
    schema, _, name = table.rpartition(".")
    with opened.database.translating_errors(f"looking at {table}"):
        key = inspect(opened.connection).get_pk_constraint(name, schema or None)
    return key["constrained_columns"]
