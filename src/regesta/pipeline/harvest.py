"""Harvesting: reading a source's events, mapping the records in them, and storing both.

The ingest is a straight line: read, cut into batches, detect changes, map, commit. It runs from one
checkpoint to the next. A checkpoint follows each event that changes the source's state or asks the
store a question, and the source goes on only when everything before the checkpoint is committed.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from typing import Any

import msgspec
from msgspec import Struct

from regesta.errors import RegestaError
from regesta.model.harvest import (
    STAMPS,
    Answer,
    AskAbsentKeys,
    Closed,
    Damaged,
    Event,
    Incomplete,
    Opened,
    Page,
    Removed,
    Seen,
    Stamped,
    State,
    next_event,
)
from regesta.model.record import Notice, Piece, Record, Reject
from regesta.pipeline.batch import batched
from regesta.pipeline.mapper import TASK_BYTES, TASK_RECORDS, Mapper, Task, TaskResult
from regesta.pipeline.report import Failure
from regesta.pipeline.shutdown import GracefulShutdown
from regesta.pipeline.source_run import COMMIT_RECORDS, SourceRun
from regesta.project.project import Project
from regesta.store import sources
from regesta.store.database import Store, StoreError
from regesta.store.packing import Packer, hash_of
from regesta.store.records import HarvestWriter, IncomingRecord, has_delivered, records_with_hashes
from regesta.store.runs import now
from regesta.store.transaction import Row, Transaction, storable

_COMMIT_BYTES = 24 * 2**20  # of records as they were delivered
_MAX_CAUSES = 3  # that the store keeps of an incomplete harvest


def harvest(
    project: Project,
    store: Store,
    mapper: Mapper,
    source_run: SourceRun,
    run: int,
    on_read: Callable[[int], None] | None = None,
) -> None:
    """Store what a source has to deliver, and note in `source_run` how the harvest ended.

    `on_read` is called with each number of bytes that were read.
    """
    ingest = _Ingest(store, mapper, source_run, run, on_read)
    try:
        ingest.run()
    except StoreError:
        raise
    except (RegestaError, OSError) as error:
        source_run.failure = Failure.of(error, project.redact)
    source_run.incomplete = [project.redact(cause) for cause in ingest.incomplete]
    values: dict[str, object] = {"harvest": None, "problem": None, "last_success": now()}
    if source_run.failure:
        values = {"problem": source_run.failure.message}
    elif source_run.incomplete:
        values = {"harvest": None, "problem": "; ".join(source_run.incomplete[:_MAX_CAUSES])}
    damage = project.redact("; ".join(ingest.damage[:_MAX_CAUSES]))
    with store.writing() as transaction:
        sources.set_source(transaction, source_run.number, damage=damage or None, **values)


class _Checkpoint(Struct):
    """The state to resume from, once everything before it is stored."""

    state: str


class _Batch(Struct):
    """What is written to the store, in order. Its changed records make one task."""

    items: list[IncomingRecord | Event | _Checkpoint] = []  # records stand in for their `Page`
    records: list[IncomingRecord] = []  # those among the items
    size: int = 0  # in bytes


class _Ingest:
    """One harvest of one source, from its events to the store."""

    def __init__(
        self,
        store: Store,
        mapper: Mapper,
        source_run: SourceRun,
        run: int,
        on_read: Callable[[int], None] | None,
    ) -> None:
        self._store, self._mapper, self._source_run = store, mapper, source_run
        self._on_read = on_read
        number = source_run.number
        with store.writing() as transaction:
            row = sources.source_row(transaction, number)
            began = row.harvest or run
            sources.set_source(transaction, number, harvest=began)
            self._reader = _EventReader(source_run, row, sources.load_state(transaction, number))
            self._packer = sources.packer_for(transaction, number)
            self._is_first = not has_delivered(transaction, number)
        self._detector = _ChangeDetector(store, number)
        self._writer = HarvestWriter(number, source_run.entry.mapping, run, began, self._is_first)
        self._until_training = sources.TRAINING_SAMPLES
        self.incomplete: list[str] = []  # the causes in `Incomplete` events
        self.damage: list[str] = []  # and in `Damaged` events

    def run(self) -> None:
        """Ingest all events. What came before a failure of the source, or SIGTERM, is stored."""
        answer = None
        with GracefulShutdown() as shutdown, closing(self._reader) as reader:
            while not reader.has_ended:
                events = reader.read_to_checkpoint(answer, shutdown)
                batches = self._cut_into_batches(events)
                tasks = self._detect_changes(batches)
                results = self._mapper.map(tasks)
                answer = self._commit_all(results)
        if reader.error:
            raise reader.error

    def _cut_into_batches(
        self, events: Iterable[Event | _Checkpoint]
    ) -> Iterator[tuple[_Batch, list[Record | Reject]]]:
        """Yield each batch with the records and rejects that its `records` stand for."""
        batch, pieces = _Batch(), list[Record | Reject]()
        for event in events:
            if isinstance(event, Removed):
                self._detector.free_part(storable(event.part))
            if not isinstance(event, Page):
                batch.items.append(event)
                continue
            for some in batched(event.pieces):
                if batch.size >= TASK_BYTES or len(batch.items) >= TASK_RECORDS:
                    yield batch, pieces
                    batch, pieces = _Batch(), []
                pieces += self._add_to_batch(batch, storable(event.part), some)
        if batch.items:
            yield batch, pieces

    def _add_to_batch(
        self, batch: _Batch, part: str, pieces: Sequence[Piece]
    ) -> list[Record | Reject]:
        """Add the records and rejects, and return them. Notices go to the report."""
        added = []
        for piece in pieces:
            if isinstance(piece, Notice):
                self._source_run.report.add_notice(piece)
            else:
                added.append(piece)
        records = [_incoming(part, piece) for piece in added]
        batch.items += records
        batch.records += records
        batch.size += (size := sum(len(piece.data) for piece in added))
        if self._on_read:
            self._on_read(size)
        return added

    def _detect_changes(
        self, batches: Iterable[tuple[_Batch, list[Record | Reject]]]
    ) -> Iterator[tuple[_Batch, Task]]:
        """Yield each batch with the task of mapping those records that the store lacks."""
        for batch, pieces in batches:
            if pieces and not self._is_first:
                self._detector.find_stored(batch.records)
            new = [p for p, it in zip(pieces, batch.records, strict=True) if it.stored is None]
            yield batch, self._source_run.task(self._packer if new else Packer(), new)

    def _commit_all(self, mapped: Iterable[tuple[_Batch, TaskResult]]) -> Answer | None:
        """Commit the batches, several at a time. If they end in a question, return its answer."""
        waiting: list[_Batch] = []
        answer = None
        for batch, (results, remarks) in mapped:
            new = [record for record in batch.records if record.stored is None]
            for record, result in zip(new, results, strict=True):
                record.result = result
            self._source_run.report.add_remarks(remarks)
            waiting.append(batch)
            if self._is_commit_due(waiting):
                answer, waiting = self._commit(waiting), []
        return self._commit(waiting) if waiting else answer

    def _is_commit_due(self, waiting: Sequence[_Batch]) -> bool:
        count, size = sum(len(it.items) for it in waiting), sum(it.size for it in waiting)
        return 0 < self._until_training <= count or count >= COMMIT_RECORDS or size >= _COMMIT_BYTES

    def _commit(self, batches: Sequence[_Batch]) -> Answer | None:
        answer = None
        items = (item for batch in batches for item in batch.items)
        with self._store.writing() as transaction, self._writer.within(transaction):
            # Neighbouring records of one part are written together, to save statements.
            for part, group in groupby(items, _part_of_record):
                neighbours: list[Any] = list(group)
                if part is not None:
                    self._writer.add_records(part, neighbours)
                    continue
                for event in neighbours:
                    if isinstance(event, Seen | AskAbsentKeys):
                        answer = self._answer(event)
                    else:
                        self._write_event(transaction, event)
            formats = " ".join(sorted(self._reader.formats))
            sources.set_source(transaction, self._source_run.number, formats=formats)
        for batch in batches:
            self._detector.release(batch.records)
            self._count(batch.records)
        self._train_when_due(sum(len(batch.records) for batch in batches))
        return answer

    def _answer(self, question: Seen | AskAbsentKeys) -> Answer:
        if isinstance(question, Seen):
            return self._writer.mark_listed(storable(question.part), question.keys)
        return self._writer.absent_keys(storable(question.part))

    def _write_event(self, transaction: Transaction, event: Event | _Checkpoint) -> None:
        match event:
            case Opened(part):
                self._writer.open_listing(storable(part))
            case Closed(part):
                self._writer.close_listing(storable(part))
            case Removed(part):  # the same as an empty listing
                self._writer.open_listing(storable(part))
                self._writer.close_listing(storable(part))
            case Incomplete(_, cause):
                self.incomplete.append(cause)
            case Damaged(cause):
                self.damage.append(cause)
            case Stamped(name, stamp):
                sources.save_stamp(transaction, self._source_run.number, storable(name), stamp)
            case _Checkpoint(state):
                sources.set_source(transaction, self._source_run.number, state=state)

    def _count(self, records: Sequence[IncomingRecord]) -> None:
        current = (self._source_run.entry.mapping, None)
        for each in records:
            if each.stored is None:
                self._source_run.count(each.number, each.result, None)
            elif each.stored.mapping in current:  # else the remapping counts it
                self._source_run.count(each.number, each.stored, each.stored.status)

    def _train_when_due(self, committed: int) -> None:
        """Train the source's compression dictionaries, once enough of its records are stored."""
        if 0 < self._until_training <= committed:
            with self._store.writing() as transaction:
                sources.train_dictionaries(transaction, self._source_run.number)
                self._packer = sources.packer_for(transaction, self._source_run.number)
        self._until_training -= committed


class _EventReader:
    """Reads a source's events, from one checkpoint to the next."""

    def __init__(self, source_run: SourceRun, row: Row, state: State) -> None:
        self._source_run = source_run
        self._events = self._all_events(state)
        self._state: str = row.state
        self.formats: set[str] = set(row.formats.split())  # of all records that it has delivered
        self.has_ended = False
        self.error: Exception | None = None  # with which the source failed

    def read_to_checkpoint(
        self, answer: Answer | None, shutdown: GracefulShutdown
    ) -> Iterator[Event | _Checkpoint]:
        """Give the source the `answer` to its last question, and yield what it tells next."""
        try:
            while not shutdown.is_requested and (event := next_event(self._events, answer)):
                answer = None
                if isinstance(event, Page):
                    self._check_formats(event.pieces)
                yield event
                state = _state_as_text(event.state)
                if state != self._state or isinstance(event, Seen | AskAbsentKeys):
                    self._state = state
                    yield _Checkpoint(state)
                    return
        except (RegestaError, OSError) as error:
            self.error = error
        self.has_ended = True

    def close(self) -> None:
        self._events.close()

    def _all_events(self, state: State) -> Generator[Event, Any, None]:
        """A plugin may return any iterator. This makes it a generator, which can be closed."""
        yield from self._source_run.source.harvest(state)

    def _check_formats(self, pieces: Sequence[Piece]) -> None:
        for name in {p.context.format for p in pieces if type(p) is Record} - self.formats:
            self._source_run.check_format(name)
            self.formats.add(name)


class _ChangeDetector:
    """Finds incoming records in the store by their hash, so that they are not mapped again.

    It works ahead of the commits, so it reserves each stored record for the part that matched it.
    """

    def __init__(self, store: Store, source: int) -> None:
        self._store, self._source = store, source
        self._removed_parts: set[str] = set()
        self._reserved: dict[int, str] = {}  # parts, by the number of the stored record

    def free_part(self, part: str) -> None:
        """Let other parts take over the records of a removed one, as a renamed file does."""
        self._removed_parts.add(part)

    def find_stored(self, records: Sequence[IncomingRecord]) -> None:
        """Set `stored` and `duplicate` in those records whose bytes the store has."""
        with self._store.reading() as transaction:
            found = records_with_hashes(transaction, self._source, [it.hash for it in records])
        for record in records if found else ():
            if equal := found.get(record.hash):
                record.stored = self._reserve(record.part, equal)
                record.first_equal = min(equal, key=lambda row: (row.cause is None, row.arrived))

    def release(self, committed: Sequence[IncomingRecord]) -> None:
        """End the reservations for these records."""
        for record in committed:
            if record.stored:
                self._reserved.pop(record.stored.id, None)

    def _reserve(self, part: str, equal: Sequence[Row]) -> Row | None:
        for row in sorted(equal, key=lambda row: row.name != part) if len(equal) > 1 else equal:
            is_free = row.name == part or row.missing is not None or row.name in self._removed_parts
            if is_free and self._reserved.setdefault(row.id, part) == part:
                return row
        return None


def _incoming(part: str, piece: Record | Reject) -> IncomingRecord:
    if isinstance(piece, Record):
        return IncomingRecord(part, hash_of(piece), piece.place, bool(piece.context.envelope))
    return IncomingRecord(part, hash_of(piece), piece.place, is_record=False)


def _part_of_record(item: object) -> str | None:
    return item.part if type(item) is IncomingRecord else None


def _state_as_text(state: State) -> str:
    own = {name: value for name, value in state.items() if name != STAMPS}
    return msgspec.json.encode(own, order="sorted").decode()
