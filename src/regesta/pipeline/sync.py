"""Syncing: sending a sink the changes that the store has logged since the sink's cursor.

A sink that was wiped or changed by others is put right as well. In an index that the project shares
with other writers, their documents are neither overwritten nor deleted.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from typing import TYPE_CHECKING

from msgspec import Struct

from regesta.errors import RegestaError
from regesta.model.document import Document
from regesta.model.sink import ConcurrentSink, Condition, Refusal, SharedSink, Sink
from regesta.pipeline.orphans import Orphans
from regesta.pipeline.report import Failure
from regesta.project.project import Project, ProjectSink
from regesta.store import documents, runs, sinks
from regesta.store.database import Store, StoreError
from regesta.store.engines import StoreBusy
from regesta.store.holds import Hold
from regesta.store.runs import now
from regesta.store.transaction import Row, Transaction, chunks, storable

if TYPE_CHECKING:
    from multiprocessing.pool import AsyncResult

_Written = Iterator[tuple[Sequence[Document], Sequence[Refusal]]]

_FOUND = {
    Condition.CHANGED: "changed by others, or ahead of the store",
    Condition.UNKNOWN: "wiped, damaged, replaced, restored or built for another schema",
}
_ID_IS_TAKEN = "the index has a document with this id that this project did not write"
_ID_IS_TAKEN_CURE = (
    "If another project or program wrote it, give this project's ids a prefix of their own. To"
    ' replace it, give the sink an "owns" query that matches it, such as "*:*" for the whole index.'
)


class SinkReport(Struct):
    """What one sync did to a sink, in documents."""

    written: int = 0
    deleted: int = 0
    refused: int = 0
    found: str = ""  # how it was found, if not as the last run left it
    hold: Hold | None = None
    failure: Failure | None = None


def sync_sink(
    project: Project, store: Store, target: ProjectSink, run: int, compare: bool = False
) -> SinkReport:
    """Bring a sink up to date. Its cursor moves only after it has committed.

    With `compare`, every document is compared even if the sink's stamp says that it is in step.
    """
    with store.reading() as transaction:
        row = sinks.find_sinks(transaction, project.sink_places)[target.name]
    report = SinkReport()
    orphans = Orphans(store, target.sink, row, run, [each.limits for each in project.sources])
    try:
        project.check_sink_file(target)
        with closing(target.sink):
            _SinkSync(store, target.sink, row, run, orphans, report).run(compare)
    except StoreError:
        raise
    except (RegestaError, OSError) as error:
        failure = Failure.of(error, project.redact)
        report = SinkReport(failure=failure, hold=report.hold)
        with store.writing() as transaction:
            sinks.set_sink(transaction, row.id, problem=failure.message)
    return report


def catch_up(project: Project, store: Store) -> dict[str, SinkReport]:
    """Send the sinks what has changed between runs: enrichments and curators' decisions.

    Only sinks that the last run left in order are synced. During a run, this is left to that run.
    """
    try:
        with store.locked(briefly=True):
            with store.reading() as transaction:
                last, run = documents.last_change(transaction), runs.last_run(transaction)
                rows = sinks.find_sinks(transaction, project.sink_places)
            behind = [name for name, row in rows.items() if row.cursor < last and not row.problem]
            return {it: sync_sink(project, store, project.sink(it), run.id) for it in behind if run}
    except StoreBusy:
        return {}


def missed_deletions(transaction: Transaction, sink: Sink, row: Row) -> Iterator[list[str]]:
    """Pages of the ids that the sink holds, though this project wrote and then deleted them."""
    for ids in chunks(sink.ids()):
        deleted = documents.deleted_ids(transaction, map(storable, ids), row.since)
        yield _own_among(transaction, sink, row.id, deleted)


class _SinkSync:
    """One sync of one sink."""

    def __init__(
        self, store: Store, sink: Sink, row: Row, run: int, orphans: Orphans, report: SinkReport
    ) -> None:
        self._store, self._sink, self._row, self._run = store, sink, row, run
        self._report = report
        self._orphans = orphans
        self._ownership = _Ownership(store, sink, row)
        self._is_in_step = False

    def run(self, compare: bool) -> None:
        condition = self._sink.open(self._row.stamp)
        if self._row.stamp is not None:
            self._report.found = _FOUND.get(condition, "")
        if compare and condition is Condition.IN_STEP:
            condition = Condition.CHANGED
        self._is_in_step = condition is Condition.IN_STEP
        self._report.hold = self._orphans.find(sink_was_changed=not self._is_in_step)
        if self._sink.is_snapshot and self._orphans.must_stay:
            self._report.found = "left as it is, as a new file would drop documents in doubt"
            return
        with self._store.reading() as transaction:
            cursor = documents.last_change(transaction)
            needs_commit = self._send_changes(transaction, condition, cursor)
        if needs_commit:
            self._sink.commit()
        values = {"cursor": cursor, "stamp": self._sink.stamp(), "last_success": now()}
        with self._store.writing() as transaction:
            sinks.set_sink(transaction, self._row.id, problem=None, **values)
            if needs_commit or not self._sink.is_snapshot:
                sinks.forget_refusals(transaction, self._row.id, before=self._run)
            self._orphans.forget_removed(transaction)
            self._ownership.release_deleted(transaction, cursor)

    def _send_changes(self, transaction: Transaction, condition: Condition, last: int) -> bool:
        """Send all that the sink lacks up to the change `last`. Return whether it must commit."""
        cursor, since, is_in_step = self._row.cursor, self._row.since, self._is_in_step
        if self._sink.is_snapshot:
            if is_outdated := not is_in_step or cursor != last:
                self._send(documents.live_documents(transaction))
            return is_outdated
        older = documents.changes_between(transaction, 0, cursor, deletions_after=cursor)
        if condition is Condition.UNKNOWN:
            self._send(older)
        else:
            if condition is Condition.CHANGED:
                self._send(self._differing(transaction, older))
            self._send(self._refused_before(transaction))
        self._send(documents.changes_between(transaction, cursor, last, deletions_after=since))
        if not is_in_step and cursor > since:
            self._send(map(_deletions, self._undeleted(transaction)))
        self._send(map(_deletions, self._orphans.removable_ids(transaction)))
        report = self._report
        return not is_in_step or bool(report.written or report.deleted or report.refused)

    def _differing(
        self, transaction: Transaction, batches: Iterable[list[Document]]
    ) -> Iterator[list[Document]]:
        for batch in batches:
            found = self._sink.differing(batch)
            refused = sinks.refused_among(transaction, self._row.id, [d.id or "" for d in found])
            yield [document for document in found if document.id not in refused]

    def _refused_before(self, transaction: Transaction) -> Iterator[list[Document]]:
        """Earlier refusals. They are sent again, as the sink's schema may have been put right."""
        for ids in sinks.refused_ids(transaction, self._row.id):
            yield documents.unchanged_since(transaction, ids, self._row.cursor)

    def _undeleted(self, transaction: Transaction) -> Iterator[list[str]]:
        for ids in missed_deletions(transaction, self._sink, self._row):
            just_sent = set(documents.deleted_ids(transaction, ids, self._row.cursor))
            yield [each for each in ids if each not in just_sent]

    def _send(self, batches: Iterable[Sequence[Document]]) -> None:
        for batch, refusals in write_all(self._sink, filter(None, map(self._claim, batches))):
            refused = {refusal.index for refusal in refusals}
            taken = [each.deleted for index, each in enumerate(batch) if index not in refused]
            self._report.deleted += sum(taken)
            self._report.written += len(taken) - sum(taken)
            if refusals:
                rows = [(batch[each.index].id or "", each.cause, each.detail) for each in refusals]
                self._save_refusals(rows)
                self._ownership.release_refused([id for id, _, _ in rows])

    def _claim(self, batch: Sequence[Document]) -> Sequence[Document]:
        """Claim a batch's ids, and leave out what would touch another writer's document."""
        if not (foreign := self._ownership.claim(batch, self._is_in_step)):
            return batch
        taken = [it.id or "" for it in batch if it.id in foreign and not it.deleted]
        self._save_refusals([(id, _ID_IS_TAKEN, _ID_IS_TAKEN_CURE) for id in taken])
        return [it for it in batch if it.id not in foreign]

    def _save_refusals(self, refused: Sequence[tuple[str, str, str]]) -> None:
        self._report.refused += len(refused)
        with self._store.writing() as transaction:
            sinks.save_refusals(transaction, self._row.id, self._run, refused)


def _deletions(ids: Sequence[str]) -> list[Document]:
    return [documents.deletion(each) for each in ids]


def write_all(sink: Sink, batches: Iterable[Sequence[Document]]) -> _Written:
    """Write the batches, and yield each with its refusals, in order. No id may be in two batches.

    If the sink allows it, the next batches are prefetched and prepared while it takes the last.
    """
    rest = iter(batches)
    first = list(islice(rest, 2))
    if len(first) > 1 and isinstance(sink, ConcurrentSink):
        return _write_concurrently(sink, chain(first, rest))
    return ((batch, sink.write(batch)) for batch in chain(first, rest))


def _write_concurrently(sink: ConcurrentSink, batches: Iterable[Sequence[Document]]) -> _Written:
    from multiprocessing.pool import ThreadPool  # its threads do not keep Ctrl-C waiting

    running: deque[tuple[Sequence[Document], AsyncResult[Sequence[Refusal]]]] = deque()
    with ThreadPool(concurrency := sink.concurrency()) as threads:
        try:
            for batch in batches:
                running.append((batch, threads.apply_async(sink.prepare_write(batch))))
                if len(running) > concurrency:
                    oldest, refusals = running.popleft()
                    yield oldest, refusals.get()
            yield from ((batch, refusals.get()) for batch, refusals in running)
        except Exception:
            for _, refusals in running:  # no batch may reach the sink after one of a later run
                refusals.wait()
            raise


class _Ownership:
    """Tells this project's documents from other writers' in a shared index, and claims ids there.

    A document is this project's if the project has claimed its id, if `owns` adopts it, or if it
    equals a version that the store has. Two projects can come to claim one id, by equal documents
    or after a wipe. The later claim is then marked as contested, and yields to the other's change.
    For a sink that is the project's alone, this class does nothing.
    """

    def __init__(self, store: Store, sink: Sink, row: Row) -> None:
        self._store, self._row = store, row
        self._sink = sink if isinstance(sink, SharedSink) and sink.is_shared else None
        if isinstance(sink, SharedSink):
            with store.writing() as transaction:
                if self._sink:
                    sinks.start_claims(transaction, row)
                else:
                    sinks.forget_claims(transaction, row.id)

    def claim(self, batch: Sequence[Document], is_in_step: bool) -> set[str]:
        """Claim the ids that are free or ours, and return the others.

        Claims are stored before the batch is sent, so that they are there after a crash. If the
        sink is in step, nobody else has written to it, and contested claims hold too.
        """
        if not self._sink:
            return set()
        ids, number = [document.id or "" for document in batch], self._row.id
        with self._store.reading() as transaction:
            claimed = sinks.claimed_among(transaction, number, ids)
            sure = {id for id, it in claimed.items() if is_in_step or it == sinks.UNCONTESTED}
            present = self._sink.ids_outside_owns([id for id in ids if id not in sure])
            foreign = _foreign_among(transaction, self._sink, present)
            new = {it.id or "" for it in batch if not it.deleted} - claimed.keys() - foreign
            contested = present | sinks.refused_among(transaction, number, [*new], _ID_IS_TAKEN)
        if new or foreign:
            with self._store.writing() as transaction:
                sinks.add_claims(transaction, number, new, contested)
                sinks.release_claims(transaction, number, foreign)
        return foreign

    def release_refused(self, ids: Sequence[str]) -> None:
        """Give up the claims of refused documents, unless the sink has an earlier version."""
        if self._sink and (absent := set(ids) - self._sink.ids_outside_owns(ids)):
            with self._store.writing() as transaction:
                sinks.release_claims(transaction, self._row.id, absent)

    def release_deleted(self, transaction: Transaction, up_to: int) -> None:
        """Give up the claims of deleted documents, once the sink has committed up to `up_to`."""
        if self._sink:
            sinks.release_deleted_claims(transaction, self._row.id, self._row.cursor, up_to)


def _own_among(transaction: Transaction, sink: Sink, number: int, ids: list[str]) -> list[str]:
    """The ids, without those under which the sink holds another writer's document."""
    if not (isinstance(sink, SharedSink) and sink.is_shared):
        return ids
    claimed = sinks.claimed_among(transaction, number, ids)
    present = sink.ids_outside_owns([id for id in ids if id not in claimed])
    foreign = _foreign_among(transaction, sink, present)
    return [id for id in ids if id not in foreign]


def _foreign_among(transaction: Transaction, sink: SharedSink, present: set[str]) -> set[str]:
    """Those ids whose document in the sink equals no version in the store."""
    return present - sink.unchanged_ids(documents.versions_of(transaction, present))
