"""The Solr core of an import, which may still hold documents that the DataImportHandler wrote."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from sqlalchemy import func, select

from regesta.compat.dih.source import DeleteQuery
from regesta.indexes.solr.sink import SolrSink
from regesta.model.document import Document, to_json
from regesta.model.schema import OPEN
from regesta.model.sink import Condition, PendingWrite
from regesta.pipeline.orphans import orphans_among
from regesta.pipeline.run_report import RunReport
from regesta.pipeline.sync import SinkReport
from regesta.store import documents, sinks
from regesta.store.database import Store
from regesta.store.faults import count_refusals
from regesta.store.holds import EXAMPLES, Hold, SourceLimits
from regesta.store.runs import now
from regesta.store.tables import documents as published
from regesta.store.tables import records
from regesta.store.transaction import Row, Transaction, chunks, storable

SOURCE, SINK = "dataimport", "solr"

_c = records.c


class AdoptedCore(SolrSink):
    """A Solr sink that may also replace and delete documents which regesta did not write."""

    def __init__(self, url: str) -> None:
        super().__init__({"solr": url}, Path(), OPEN)
        self.is_shared = False  # the handler replaced any document with the same id
        self.has_login = "@" in url
        self.name = self.place.rpartition("/")[2]

    def ids_to_delete(
        self, store: Store, run: int, delete_queries: Iterable[DeleteQuery]
    ) -> list[str]:
        """Return the ids that each query would have deleted at its point in that run's import."""
        latest = select(_c.key, func.max(_c.number)).where(_c.delivered == run).group_by(_c.key)
        found: dict[str, None] = {}
        with closing(self), store.reading() as transaction:
            for delete_query in delete_queries:
                for ids in chunks(self._core.matching(delete_query.query)):
                    numbers = dict(transaction.select_in(latest, _c.key, map(storable, ids)))
                    found |= {it: None for it in ids if numbers.get(it, 0) <= delete_query.after}
        return list(found)

    def remove_adopted(
        self, store: Store, report: RunReport, cleans_all: bool, is_accepted: bool
    ) -> None:
        """Apply cleaning and deletions to documents that the store never had.

        An unusual loss is held.
        """
        with closing(self):
            with store.reading() as transaction:
                row = sinks.find_sinks(transaction, {SINK: self.place})[SINK]
                live = sum(documents.count_live(transaction).values())
                if not cleans_all:
                    ids = list(self._unknown_deletions(transaction))
                elif self._size() != live or count_refusals(transaction, row.id):
                    ids = list(self._orphans(transaction, row.since))
                else:
                    ids = []  # the core has just what the store has
            hold = None if is_accepted else self._hold_for(ids, live, cleans_all)
            if hold:
                report.holds.append(hold)
            elif ids:
                self._remove(ids, store, row, report.sinks[SINK])
            if hold or (cleans_all and row.hold):  # for `regesta status`
                with store.writing() as transaction:
                    sinks.set_sink(transaction, row.id, hold=hold and to_json(hold).decode())

    def _hold_for(self, ids: list[str], live: int, cleans_all: bool) -> Hold | None:
        count, size = len(ids), self._size() if ids else 0
        are_too_many = (
            SourceLimits().too_many_vanish if cleans_all else SourceLimits().too_many_are_deleted
        )
        if ids and (are_too_many(count, size) or (not live and count == size)):
            return Hold(SINK, "leftovers", count, size, now(), ids[:EXAMPLES])
        return None

    def _remove(self, ids: list[str], store: Store, row: Row, report: SinkReport) -> None:
        was_in_step = self.open(row.stamp) is Condition.IN_STEP
        refused = sum(len(self.write([*map(documents.deletion, it)])) for it in chunks(ids))
        self.commit()
        report.deleted += len(ids) - refused
        report.refused += refused
        if was_in_step:
            with store.writing() as transaction:
                sinks.set_sink(transaction, row.id, stamp=self.stamp())

    def _as_mapped(self, documents: Sequence[Document]) -> PendingWrite:
        """Send documents unchecked and unchanged, as they were mapped for this very schema."""
        return partial(self._writer.write, documents)

    def _size(self) -> int:
        found = self._core.select({"q": "*:*", "fq": self._core.roots, "rows": 0})
        return int(found["response"]["numFound"])

    def _orphans(self, transaction: Transaction, since: int) -> Iterator[str]:
        """Yield the ids of orphans.

        A document whose row is rejected stays, as its last good version.
        """
        rejected = select(_c.key).where(_c.cause.is_not(None), _c.missing.is_(None))
        for ids in chunks(self.ids()):
            found = orphans_among(transaction, ids, since)
            kept = {key for (key,) in transaction.select_in(rejected, _c.key, found)}
            yield from (each for each in found if each not in kept)

    def _unknown_deletions(self, transaction: Transaction) -> Iterator[str]:
        is_known = select(published).where(published.c.id == _c.key).exists()
        query = select(_c.key).where(_c.fate == "deleted", _c.gone.is_(None), ~is_known).distinct()
        for ids in chunks(key for (key,) in transaction.rows(query)):
            yield from self._stored(ids)
