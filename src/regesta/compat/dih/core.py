"""The core that the handler filled, with the documents that it left there."""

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
    def __init__(self, url: str) -> None:
        super().__init__({"solr": url}, Path(), OPEN)
        self.is_shared = False  # the handler replaced any document with the same id
        self.has_login = "@" in url
        self.name = self.place.rpartition("/")[2]

    def doomed(self, store: Store, run: int, cleanings: Iterable[DeleteQuery]) -> list[str]:
        """What each query would have deleted at its place in the import of that run."""
        latest = select(_c.key, func.max(_c.number)).where(_c.delivered == run).group_by(_c.key)
        found: dict[str, None] = {}
        with closing(self), store.reading() as transaction:
            for cleaning in cleanings:
                for ids in chunks(self._core.matching(cleaning.query)):
                    numbers = dict(transaction.among(latest, _c.key, map(storable, ids)))
                    found |= {it: None for it in ids if numbers.get(it, 0) <= cleaning.after}
        return list(found)

    def remove_adopted(
        self, store: Store, report: RunReport, cleans_all: bool, is_accepted: bool
    ) -> None:
        """Cleaning and deletions reach documents that the store has never had, under its holds."""
        with closing(self):
            with store.reading() as transaction:
                row = sinks.find_sinks(transaction, {SINK: self.place})[SINK]
                live = sum(documents.count_live(transaction).values())
                if not cleans_all:
                    ids = list(self._named_as_deleted(transaction))
                elif self._size() != live or count_refusals(transaction, row.id):
                    ids = list(self._strays(transaction, row.since))
                else:
                    ids = []  # the core has just what the store has
            hold = None if is_accepted else self._hold_on(ids, live, cleans_all)
            if hold:
                report.holds.append(hold)
            elif ids:
                self._remove(ids, store, row, report.sinks[SINK])
            if hold or (cleans_all and row.hold):  # for `regesta status`
                with store.writing() as transaction:
                    sinks.set_sink(transaction, row.id, hold=hold and to_json(hold).decode())

    def _hold_on(self, ids: list[str], live: int, cleans_all: bool) -> Hold | None:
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
        """They were mapped for this very schema, and so need no checking or recoding."""
        return partial(self._writer.write, documents)

    def _size(self) -> int:
        found = self._core.select({"q": "*:*", "fq": self._core.roots, "rows": 0})
        return int(found["response"]["numFound"])

    def _strays(self, transaction: Transaction, since: int) -> Iterator[str]:
        """A document whose row is rejected stays, as its last good version."""
        rejected = select(_c.key).where(_c.cause.is_not(None), _c.missing.is_(None))
        for ids in chunks(self.ids()):
            found = orphans_among(transaction, ids, since)
            spared = {key for (key,) in transaction.among(rejected, _c.key, found)}
            yield from (each for each in found if each not in spared)

    def _named_as_deleted(self, transaction: Transaction) -> Iterator[str]:
        is_known = select(published).where(published.c.id == _c.key).exists()
        query = select(_c.key).where(_c.fate == "deleted", _c.gone.is_(None), ~is_known).distinct()
        for ids in chunks(key for (key,) in transaction.rows(query)):
            yield from self._stored(ids)
