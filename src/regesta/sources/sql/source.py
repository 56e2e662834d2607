"""A database as a source: one full listing, and then what has changed since."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from datetime import date, datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from sqlalchemy import inspect
from xxhash import xxh3_128_hexdigest

from regesta.errors import ConfigError
from regesta.formats.times import zone_named
from regesta.model.document import to_json
from regesta.model.harvest import (
    Closed,
    Event,
    Opened,
    Page,
    Seen,
    State,
    clock_lead,
    clock_setback,
)
from regesta.sources.sql.changes import Changes, checksums
from regesta.sources.sql.plan import key_queries, plan_for
from regesta.sources.sql.records import Records
from regesta.sources.sql.settings import listed, read_sql_settings
from regesta.sources.sql.tree import Node, Reading, picked
from regesta.sql.database import Database
from regesta.sql.matching import Values, chunks
from regesta.sql.snapshot import Rows, Snapshot, snapshot, spooled

_PART = ""
_MOST_CHANGES = 100_000  # beyond this, a full listing is quicker and needs less memory
_SEEN_KEYS = 10_000
_RECORD_VERSION = 2  # raise it when the same row gives another record, so that all are read again


class SqlSource:
    def __init__(self, table: Mapping[str, Any], folder: Path) -> None:
        self.settings = settings = read_sql_settings(table)
        self.database = Database(settings.sql, folder)
        try:
            self.zone = zone_named(settings.time_zone)
        except ValueError as error:
            raise ConfigError(str(error)) from None
        names = set(settings.values)
        self.plan = plan_for(settings, self.database, names)
        self.deletions = key_queries(listed(settings.deleted), self.database, '"deleted"', names)

    def harvest(self, state: State) -> Iterator[Event]:
        values = {
            name: str(value) if isinstance(value, date) else value
            for name, value in self.settings.values.items()
        }
        with snapshot(self.database) as moment, ExitStack() as cleanup:
            yield from _Harvest(self, Reading(moment, values, self.zone, cleanup), state).events()


class _Harvest:
    def __init__(self, source: SqlSource, reading: Reading, state: State) -> None:
        self._source, self._reading, self._state = source, reading, state
        self._settings = settings = source.settings
        self._clock = reading.snapshot.clock
        self._root = root = Node(source.plan, reading)
        key = listed(settings.key) or _primary_key(reading.snapshot, settings.table) or ["id"]
        self._key = [root.relation.named(name, "key") for name in key]
        # To the store, a key that a server's address repeats is an update; any other is a clash.
        database = source.database
        origin = database.address if settings.repeated_keys == "last" else database.name
        columns = [*root.relation.columns, *root.children]
        self._records = Records(origin, columns, self._key, reading.zone)
        self._sweeps = settings.deleted is True
        meaning = replace(settings, sql=database.address, overlap_hours=0, full_every_days=0)
        definition = [_RECORD_VERSION, meaning, self._key, root.shape]
        self._next: State = {
            "definition": xxh3_128_hexdigest(to_json(definition)),
            "read": self._clock.isoformat(),
            "lead": clock_lead(self._clock),
            "children": checksums(root) if self._sweeps and settings.changed else {},
        }

    def events(self) -> Iterator[Event]:
        if not self._may_skip_rows():
            self._rehearse()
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

    def _rehearse(self) -> None:
        """A mistake in the queries for changes shows on the first run, and not a night later."""
        if self._settings.changed and self._state.get("definition") != self._next["definition"]:
            sums = self._next["children"]
            for _ in self._keys(Changes(self._reading, self._clock, sums, sums)):
                pass

    def _changed_keys(self) -> dict[str, Values] | None:
        last = min(datetime.fromisoformat(self._state["read"]), self._clock)
        since = last - timedelta(hours=self._settings.overlap_hours)
        # If the clocks were changed meanwhile, the earlier of the two local times misses nothing.
        zone = min(last, self._clock, key=lambda it: it.utcoffset() or timedelta()).tzinfo
        since = since.astimezone(zone).replace(microsecond=0)
        changes = Changes(self._reading, since, self._state["children"], self._next["children"])
        changed: dict[str, Values] = {}
        for values in self._keys(changes):
            if len(changed) <= _MOST_CHANGES:
                changed[self._records.key_of(values)] = values
        changed.pop("", None)
        return changed if len(changed) < _MOST_CHANGES else None

    def _keys(self, changes: Changes) -> Iterator[Values]:
        """A deletion is only a hint to look again, since the row may be back."""
        deleted = (changes.named_by(each, self._key) for each in self._source.deletions)
        return chain(changes.of(self._root, self._key), chain.from_iterable(deleted))

    def _listing(self) -> Iterator[Event]:
        yield Opened(_PART, {})  # should it stop short, the next run lists again
        batches = self._root.relation.everything()
        for batch in spooled(batches) if self._root.children else batches:
            yield Page(_PART, self._records.of(self._root.complete(batch)), {})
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
        """Name every other key, and fetch the rows that are new in spite of their stamps."""
        batches = spooled(self._root.relation.project(self._key))
        for rows in chunks((tuple(row) for batch in batches for row in batch.rows), _SEEN_KEYS):
            keys = dict(zip(map(self._records.key_of, rows), rows, strict=True))
            yield (seen := Seen(_PART, [key for key in keys if key not in changed], self._state))
            for chunk in chunks(seen.unknown):
                yield self._page({key: keys[key] for key in chunk if key})

    def _page(self, wanted: Mapping[str, Values]) -> Page:
        found = self._root.relation.having(self._key, wanted.values())
        keys = list(map(self._records.key_of, picked(found, self._key)))
        if len(self._key) > 1:
            rows = [row for key, row in zip(keys, found.rows, strict=True) if key in wanted]
            found = Rows(found.columns, rows)
        pieces = self._records.of(self._root.complete(found))
        if self._source.deletions:
            present = set(keys)
            pieces += self._records.deletions([v for k, v in wanted.items() if k not in present])
        return Page(_PART, pieces, self._state)


def _primary_key(moment: Snapshot, table: str) -> list[str]:
    if not table:
        return []
    schema, _, name = table.rpartition(".")
    with moment.database.blaming(f"looking at {table}"):
        key = inspect(moment.connection).get_pk_constraint(name, schema or None)
    return key["constrained_columns"]
