"""The source of an import: it yields one tree of rows for each document, and the deletions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, timedelta
from functools import cache

from msgspec import Struct

from regesta.compat.dih.config import EntityConfig
from regesta.compat.dih.delta import DeltaQueries, LastIndexTimes
from regesta.compat.dih.entities import EntityReader, ImportContext
from regesta.compat.dih.jdbc import JdbcDataSource
from regesta.compat.dih.lookups import KEYS_PER_QUERY
from regesta.compat.dih.mapping import CONTEXT, DihMapping, RowNode, RowTree, write_tree
from regesta.compat.dih.queries import QuerySession
from regesta.compat.dih.request import ImportAborted, ImportProgress, ImportRequest
from regesta.compat.dih.rules import DELETE_ID, DELETE_QUERY, SKIP_DOCUMENT
from regesta.compat.dih.variables import DELTA, NOW, VariableScope, parse_template
from regesta.mapping.java.values import Row, Typed, Value, as_text, is_true, items_of
from regesta.model.harvest import Closed, Event, Opened, Page, State
from regesta.model.record import Notice, Piece, Place, Record
from regesta.sql.snapshot import snapshot, spooled
from regesta.store.transaction import chunks

_PART = ""

_Batches = Iterable[list[tuple[list[Row], VariableScope]]]  # batches of rows, each in its scope


class DeleteQuery(Struct):
    """A Solr query for documents to delete.

    Those delivered after record number `after` are kept.
    """

    query: str
    after: int


class _DeleteByQuery(Struct):
    """The value of a row's $deleteDocByQuery."""

    query: str


_Item = RowTree | _DeleteByQuery


class DihSource:
    """One import as a source. It reads the database to the end first, so a failure changes nothing.

    Only Solr can tell what a query deletes. Such queries are left in `delete_queries`, and the last
    index times are stored only by a second harvest, which deletes the ids put into `ids_to_delete`.
    """

    def __init__(
        self,
        mapping: DihMapping,
        sources: Mapping[int, JdbcDataSource],
        request: ImportRequest,
        values: Mapping[str, Value],
        progress: ImportProgress,
    ) -> None:
        self.mapping, self._sources, self._request = mapping, sources, request
        self._values, self._progress = values, progress
        self.cleans_all = request.cleans_all
        self._count = 0
        self._next_state: State = {}
        self.delete_queries: list[DeleteQuery] = []
        self.ids_to_delete: Sequence[str] | None = None

    def harvest(self, state: State) -> Iterator[Event]:
        if self.ids_to_delete is not None:
            for ids in chunks(self.ids_to_delete):
                yield Page(
                    _PART, self._records([RowTree(delete=it) for it in ids], "queries"), state
                )
            yield Page(_PART, [], self._next_state)
            return
        pages = spooled(self._read(state))
        first = next(pages)
        if self.cleans_all:
            yield Opened(_PART, state)
        yield Page(_PART, first, state)
        for page in pages:
            yield Page(_PART, page, state)
        last = state if self.delete_queries else self._next_state
        yield Closed(_PART, last) if self.cleans_all else Page(_PART, [], last)

    def readers(self, stack: ExitStack) -> list[EntityReader]:
        """Open a reader for each requested top entity.

        Their connections last as long as `stack`.
        """

        @cache
        def session(source: JdbcDataSource) -> QuerySession:
            return QuerySession(
                source, stack.enter_context(snapshot(source.database)), self._progress
            )

        context = ImportContext(
            self.mapping.rules, lambda entity: session(self._sources[id(entity)]), self._progress
        )
        return [EntityReader(entity, context) for entity in self._request.entities]

    def _read(self, state: State) -> Iterator[Sequence[Piece]]:
        times = LastIndexTimes(self.mapping.config, state)
        with ExitStack() as stack:
            for top in (readers := self.readers(stack)):
                for items in self._import(top, times):
                    yield self._records(items, f'entity "{top.entity.name}"')
        if self._progress.must_abort:
            raise ImportAborted
        self._next_state = times.state
        yield readers[0].context.notices

    def _import(self, top: EntityReader, times: LastIndexTimes) -> Iterator[Sequence[_Item]]:
        request, entity = self._request, top.entity
        scope = self.scope(top, times, request.overlap)
        top.report_mistakes(scope)
        if not self.cleans_all:
            self._add_delete_query(entity, "preImportDeleteQuery", scope, self._count)
        start, trees = self._count, _TreeBuilder(top, scope, request)
        has_delta_query = any(each.get("deltaQuery") for each in entity.self_and_descendants())
        if request.is_delta:
            if not has_delta_query:
                text = f'"{entity.name}" has no deltaQuery, so only a full import updates it'
                top.context.notices.append(Notice(text, str(entity.origin)))
            recent = self.scope(top, times, timedelta())
            yield from trees.changed(DeltaQueries(self.mapping.targets.schema, scope, recent))
        else:
            yield from trees.all()
        # A query for what is older than this import must keep the documents that had no change.
        keep_after = start if top.deletes_by_age() else self._count
        self._add_delete_query(entity, "postImportDeleteQuery", scope, keep_after)
        is_unlimited = request.rows is None and not request.start
        if is_unlimited and (has_delta_query or not request.is_delta):
            times.advance(entity.name, top.session.clock)

    def _add_delete_query(
        self, entity: EntityConfig, attribute: str, scope: VariableScope, after: int
    ) -> None:
        if self._request.cleans and (query := entity.get(attribute).strip()):
            with entity.origin.locating_errors():
                self.delete_queries.append(DeleteQuery(parse_template(query).fill(scope), after))

    def scope(self, top: EntityReader, times: LastIndexTimes, overlap: timedelta) -> VariableScope:
        """Return the variables for a top entity.

        The shared last_index_time is the entity's own, which no import of another entity has moved.
        """
        config, clock = self.mapping.config, top.session.clock
        started = clock.astimezone(UTC).replace(microsecond=0)
        values: dict[str, Value] = {
            **self._values,
            NOW: Typed("time", clock.isoformat()),
            "dih.index_start_time": Typed("time", started.isoformat()),
        }
        for name in (each.name for each in config.entities):
            values[f"dih.{name}.last_index_time"] = times.text(name, clock, overlap)
        values["dih.last_index_time"] = values[f"dih.{top.entity.name}.last_index_time"]
        return VariableScope(values, config.python)

    def _records(self, items: Sequence[_Item], origin: str) -> list[Piece]:
        records: list[Piece] = []
        for item in items:
            if isinstance(item, _DeleteByQuery):
                self.delete_queries.append(DeleteQuery(item.query, self._count))
            else:
                self._count += 1
                records.append(Record(write_tree(item), CONTEXT, Place(origin, self._count)))
        return records


class _TreeBuilder:
    """Turns a top entity's rows into trees and deletions, in the DataImportHandler's order."""

    def __init__(self, top: EntityReader, scope: VariableScope, request: ImportRequest) -> None:
        self._top, self._scope, self._request = top, scope, request
        self._seen = 0
        used = {name.full for _, rules in top.context.rules.values() for name in rules.names()}
        self._values = {name: scope.values[name] for name in sorted(used & {*scope.values})}

    def all(self) -> Iterator[list[_Item]]:
        return self._read(self._top, self._batches(self._top, self._scope), [])

    def changed(self, delta: DeltaQueries) -> Iterator[list[_Item]]:
        changes = delta.changes(self._top)
        self._top.context.progress.changed_keys += len(changes.changed)
        for ids in chunks(changes.deleted):
            yield [RowTree(delete=each) for each in ids]
        if changes.changed:
            lookup = delta.lookup(self._top, changes.changed[0])
            scopes = (self._scope.within(DELTA, key) for key in changes.changed)
            batches = (
                list(zip(lookup.rows(some), some, strict=True))
                for some in chunks(scopes, KEYS_PER_QUERY)
            )
            yield from self._read(self._top, batches, [])

    def _batches(
        self, reader: EntityReader, scope: VariableScope, attribute: str = "query"
    ) -> _Batches:
        return ([(rows, scope)] for rows in reader.stream(attribute, scope))

    def _read(
        self, reader: EntityReader, batches: _Batches, outer: list[RowNode]
    ) -> Iterator[list[_Item]]:
        for batch in batches:
            nodes = [(node, scope) for rows, scope in batch for node in reader.nodes(rows, scope)]
            if reader.entity.is_root:
                yield from self._documents(reader, self._requested(nodes), outer)
                continue
            for node, scope in nodes:
                inner = scope.within(reader.entity.name, node.row)
                for child in reader.children:
                    is_keyed = DELTA in inner.rows and child.tokens("deltaImportQuery")
                    rows = self._batches(child, inner, "deltaImportQuery" if is_keyed else "query")
                    yield from self._read(child, rows, [*outer, node])

    def _requested(
        self, nodes: list[tuple[RowNode, VariableScope]]
    ) -> list[tuple[RowNode, VariableScope]]:
        """Return the nodes that the parameters start and rows select."""
        start, rows = self._request.start - self._seen, self._request.rows
        self._seen += len(nodes)
        return nodes[max(start, 0) : None if rows is None else max(start + rows, 0)]

    def _documents(
        self, reader: EntityReader, nodes: list[tuple[RowNode, VariableScope]], outer: list[RowNode]
    ) -> Iterator[list[_Item]]:
        for some in chunks(nodes, KEYS_PER_QUERY):
            if reader.children:
                reader.add_children(some)
            items: list[_Item] = []
            for node, _ in some:
                if node.below or DELETE_ID in node.row or DELETE_QUERY in node.row:
                    _add_deletions(node, items)
                items.append(RowTree(node, outer, self._values))
            reader.context.progress.documents += len(some)
            yield items


def _add_deletions(node: RowNode, items: list[_Item]) -> bool:
    """Add the deletions that a node and its descendants ask for.

    Return False once the document is skipped, after which its other rows do not count.
    """
    row = node.row
    if DELETE_ID in row:
        items += [RowTree(delete=it) for it in map(as_text, items_of(row[DELETE_ID])) if it]
    if DELETE_QUERY in row:
        items += [_DeleteByQuery(it) for it in map(as_text, items_of(row[DELETE_QUERY])) if it]
    if is_true(row.get(SKIP_DOCUMENT)):
        return False
    return all(_add_deletions(each, items) for each in node.below)
