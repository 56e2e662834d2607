"""One import as a source of records."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, timedelta
from functools import cache

from msgspec import Struct

from regesta.compat.dih.config import Entity
from regesta.compat.dih.delta import Delta
from regesta.compat.dih.entities import Reader, Surroundings
from regesta.compat.dih.jdbc import DataSource
from regesta.compat.dih.mapping import DihMapping
from regesta.compat.dih.request import Aborted, Progress, Request
from regesta.compat.dih.session import Session
from regesta.compat.dih.stamps import Stamps
from regesta.compat.dih.tree import CONTEXT, Tree, write_tree
from regesta.compat.dih.trees import DeleteByQuery, Item, Trees
from regesta.compat.dih.values import Typed, Value
from regesta.compat.dih.variables import NOW, Scope, parse_text
from regesta.model.harvest import Closed, Event, Opened, Page, State
from regesta.model.record import Notice, Piece, Place, Record
from regesta.sql.snapshot import snapshot, spooled
from regesta.store.transaction import chunks

_PART = ""


class Cleaning(Struct):
    """A query for documents to delete, but for those that came after record number `after`."""

    query: str
    after: int


class DihSource:
    """The database is read to the end before the store hears of it, so a failure changes nothing.

    Only Solr can tell what a query deletes. If there are any, they are left in `cleanings`, and
    the stamps wait for a second harvest, which gives the ids put into `doomed`.
    """

    def __init__(
        self,
        mapping: DihMapping,
        sources: Mapping[int, DataSource],
        request: Request,
        values: Mapping[str, Value],
        progress: Progress,
    ) -> None:
        self.mapping, self._sources, self._request = mapping, sources, request
        self._values, self._progress = values, progress
        self.cleans_all = request.cleans_all
        self._count = 0
        self._next_state: State = {}
        self.cleanings: list[Cleaning] = []
        self.doomed: Sequence[str] | None = None

    def harvest(self, state: State) -> Iterator[Event]:
        if self.doomed is not None:
            for ids in chunks(self.doomed):
                yield Page(_PART, self._records([Tree(delete=it) for it in ids], "queries"), state)
            yield Page(_PART, [], self._next_state)
            return
        pages = spooled(self._read(state))
        first = next(pages)
        if self.cleans_all:
            yield Opened(_PART, state)
        yield Page(_PART, first, state)
        for page in pages:
            yield Page(_PART, page, state)
        last = state if self.cleanings else self._next_state
        yield Closed(_PART, last) if self.cleans_all else Page(_PART, [], last)

    def readers(self, stack: ExitStack) -> list[Reader]:
        """Of the requested top entities. Their connections last as long as `stack`."""

        @cache
        def session(source: DataSource) -> Session:
            return Session(source, stack.enter_context(snapshot(source.database)), self._progress)

        shared = Surroundings(
            self.mapping.rules, lambda entity: session(self._sources[id(entity)]), self._progress
        )
        return [Reader(entity, shared) for entity in self._request.entities]

    def _read(self, state: State) -> Iterator[Sequence[Piece]]:
        stamps = Stamps(self.mapping.config, state)
        with ExitStack() as stack:
            for top in (readers := self.readers(stack)):
                for items in self._import(top, stamps):
                    yield self._records(items, f'entity "{top.entity.name}"')
        if self._progress.must_stop:
            raise Aborted
        self._next_state = stamps.state
        yield readers[0].shared.notices

    def _import(self, top: Reader, stamps: Stamps) -> Iterator[Sequence[Item]]:
        request, entity = self._request, top.entity
        scope = self.scope(top, stamps, request.overlap)
        top.note_slips(scope)
        if not self.cleans_all:
            self._clean(entity, "preImportDeleteQuery", scope, self._count)
        start, trees = self._count, Trees(top, scope, request)
        can_tell_changes = any(each.get("deltaQuery") for each in entity.family())
        if request.is_delta:
            if not can_tell_changes:
                text = f'"{entity.name}" has no deltaQuery, so only a full import updates it'
                top.shared.notices.append(Notice(text, str(entity.origin)))
            recent = self.scope(top, stamps, timedelta())
            yield from trees.changed(Delta(self.mapping.targets.schema, scope, recent))
        else:
            yield from trees.all()
        # A query for what is older than this import must spare the documents that had no change.
        spared_after = start if top.deletes_by_age() else self._count
        self._clean(entity, "postImportDeleteQuery", scope, spared_after)
        is_whole = request.rows is None and not request.start
        if is_whole and (can_tell_changes or not request.is_delta):
            stamps.advance(entity.name, top.session.clock)

    def _clean(self, entity: Entity, attribute: str, scope: Scope, after: int) -> None:
        if self._request.cleans and (query := entity.get(attribute).strip()):
            with entity.origin.blamed():
                self.cleanings.append(Cleaning(parse_text(query).fill(scope), after))

    def scope(self, top: Reader, stamps: Stamps, overlap: timedelta) -> Scope:
        """The shared last_index_time is the entity's own, which no other import has moved."""
        config, clock = self.mapping.config, top.session.clock
        started = clock.astimezone(UTC).replace(microsecond=0)
        values: dict[str, Value] = {
            **self._values,
            NOW: Typed("time", clock.isoformat()),
            "dih.index_start_time": Typed("time", started.isoformat()),
        }
        for name in (each.name for each in config.entities):
            values[f"dih.{name}.last_index_time"] = stamps.text(name, clock, overlap)
        values["dih.last_index_time"] = values[f"dih.{top.entity.name}.last_index_time"]
        return Scope(values, config.python)

    def _records(self, items: Sequence[Item], origin: str) -> list[Piece]:
        records: list[Piece] = []
        for item in items:
            if isinstance(item, DeleteByQuery):
                self.cleanings.append(Cleaning(item.query, self._count))
            else:
                self._count += 1
                records.append(Record(write_tree(item), CONTEXT, Place(origin, self._count)))
        return records
