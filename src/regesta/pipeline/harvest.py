"""Taking in a harvest: the source's events go, in order, through the workers into the store."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby

import msgspec
from msgspec import Struct

from regesta.errors import RegestaError
from regesta.model import harvest
from regesta.model.harvest import STAMPS, Event, State
from regesta.model.record import Notice, Piece, Record, Reject
from regesta.pipeline.batch import batched
from regesta.pipeline.mapper import Mappers
from regesta.pipeline.shutdown import GracefulShutdown
from regesta.pipeline.source_run import (
    COMMIT_BYTES,
    COMMIT_RECORDS,
    TASK_BYTES,
    TASK_RECORDS,
    SourceRun,
    Task,
    TaskResult,
)
from regesta.store import sources
from regesta.store.database import Store
from regesta.store.packing import Packer, hash_of
from regesta.store.records import HarvestWriter, IncomingRecord, has_delivered, records_like
from regesta.store.transaction import Row, Transaction, storable


class Recognition:
    """It looks ahead of what is written, so it remembers which stored records are spoken for."""

    def __init__(self, store: Store, source: int) -> None:
        self._store, self._source = store, source
        self._removed: set[str] = set()
        self._claims: dict[int, str] = {}  # the part that each is on its way to

    def give_up(self, part: str) -> None:
        """Other parts may take over this one's records, as a renamed file does."""
        self._removed.add(part)

    def recognise(self, pages: Sequence[tuple[str, Sequence[IncomingRecord]]]) -> None:
        """Set `known` or `twin` in the deliveries of each part."""
        hashes = [delivery.hash for _, deliveries in pages for delivery in deliveries]
        with self._store.reading() as transaction:
            stored = records_like(transaction, self._source, hashes)
        for part, deliveries in pages if stored else ():
            for delivery in deliveries:
                if alike := stored.get(delivery.hash):
                    delivery.known = self._claim(part, alike)
                    delivery.twin = min(alike, key=lambda row: (row.cause is None, row.arrived))

    def release(self, written: Sequence[IncomingRecord]) -> None:
        for delivery in written:
            if delivery.known:
                self._claims.pop(delivery.known.id, None)

    def _claim(self, part: str, alike: Sequence[Row]) -> Row | None:
        for row in sorted(alike, key=lambda row: row.name != part) if len(alike) > 1 else alike:
            is_free = row.name == part or row.missing is not None or row.name in self._removed
            if is_free and self._claims.setdefault(row.id, part) == part:
                return row
        return None


class _Delivered(Struct):
    part: str
    deliveries: list[IncomingRecord]


class _Bundle(Struct):
    """Events on their way to the store. The records of its pages make one task."""

    steps: list[Event | _Delivered] = []
    deliveries: list[IncomingRecord] = []
    size: int = 0
    state: str | None = None  # to resume from, once this is stored


class Intake:
    def __init__(
        self,
        store: Store,
        mappers: Mappers,
        feed: SourceRun,
        run: int,
        on_read: Callable[[int], None] | None,
    ) -> None:
        self._store, self._mappers, self._feed, self._on_read = store, mappers, feed, on_read
        with store.writing() as transaction:
            row = sources.source_row(transaction, feed.number)
            sources.set_source(transaction, feed.number, harvest=row.harvest or run)
            self._given = sources.load_state(transaction, feed.number)
            self._packer = sources.packer_for(transaction, feed.number)
            self._is_first = not has_delivered(transaction, feed.number)
        self._state: str = row.state
        self._formats = set(row.formats.split())
        mapping, since = feed.enrolment.mapping, row.harvest or run
        self._ledger = HarvestWriter(feed.number, mapping, run, since, self._is_first)
        self._recognition = Recognition(store, feed.number)
        self._until_training = sources.SAMPLES
        self._has_ended = False
        self._error: Exception | None = None
        self.shortfalls: list[str] = []
        self.damage: list[str] = []

    def take_all(self) -> None:
        """What came before the source failed, or before SIGTERM, is stored first."""
        with GracefulShutdown() as grace:
            events = self._until_failure(grace)
            while not self._has_ended:
                self._take_stretch(events)
        if self._error:
            raise self._error

    def _until_failure(self, grace: GracefulShutdown) -> Iterator[Event]:
        try:
            for event in grace.until_stopped(self._feed.source.harvest(self._given)):
                if isinstance(event, harvest.Page):
                    self._check_formats(event.pieces)
                yield event
        except (RegestaError, OSError) as error:
            self._error = error
        self._has_ended = True

    def _check_formats(self, pieces: Sequence[Piece]) -> None:
        for name in {p.context.format for p in pieces if type(p) is Record} - self._formats:
            self._feed.check_format(name)
            self._formats.add(name)

    def _take_stretch(self, events: Iterator[Event]) -> None:
        """Up to the next event that has to be in the store before the source may go on."""
        waiting: list[_Bundle] = []
        for bundle, done in self._mappers.map(self._feed, self._tasks(events)):
            self._complete(bundle, done)
            waiting.append(bundle)
            count = sum(len(each.deliveries) + len(each.steps) for each in waiting)
            is_first = 0 < self._until_training <= count
            if is_first or count >= COMMIT_RECORDS or sum(b.size for b in waiting) >= COMMIT_BYTES:
                self._commit(waiting)
                waiting = []
        if waiting:
            self._commit(waiting)

    def _tasks(self, events: Iterator[Event]) -> Iterator[tuple[_Bundle, Task]]:
        bundle, pieces = _Bundle(), list[Record | Reject]()
        for event in events:
            state = _as_text(event.state)
            for batch in batched(event.pieces) if isinstance(event, harvest.Page) else ():
                if bundle.size >= TASK_BYTES or len(bundle.steps) + len(pieces) >= TASK_RECORDS:
                    yield bundle, self._task(bundle, pieces)
                    bundle, pieces = _Bundle(), []
                pieces += self._add(bundle, event.part, batch)  # type: ignore[union-attr]
            if isinstance(event, harvest.Removed):
                self._recognition.give_up(storable(event.part))
            if not isinstance(event, harvest.Page):
                bundle.steps.append(event)
            if state != self._state or isinstance(event, harvest.Seen | harvest.Closing):
                bundle.state = self._state = state
                break
        if bundle.steps or bundle.state:
            yield bundle, self._task(bundle, pieces)

    def _add(self, bundle: _Bundle, part: str, batch: Sequence[Piece]) -> list[Record | Reject]:
        pieces = []
        for piece in batch:
            if isinstance(piece, Notice):
                self._feed.report.add_notice(piece)
            else:
                pieces.append(piece)
        deliveries = [_delivery(piece) for piece in pieces]
        bundle.steps.append(_Delivered(storable(part), deliveries))
        bundle.deliveries += deliveries
        bundle.size += (size := sum(len(piece.data) for piece in pieces))
        if self._on_read:
            self._on_read(size)
        return pieces

    def _task(self, bundle: _Bundle, pieces: Sequence[Record | Reject]) -> Task:
        if pieces and not self._is_first:
            pages = [(s.part, s.deliveries) for s in bundle.steps if isinstance(s, _Delivered)]
            self._recognition.recognise(pages)
        new = [p for p, each in zip(pieces, bundle.deliveries, strict=True) if each.known is None]
        return Task(self._feed.job, self._packer if new else Packer(), new)

    def _complete(self, bundle: _Bundle, done: TaskResult) -> None:
        new = [each for each in bundle.deliveries if each.known is None]
        for delivery, verdict, data in zip(new, done.verdicts, done.data, strict=True):
            delivery.verdict, delivery.data = verdict, data
        self._feed.report.add_remarks(done.remarks)

    def _count(self, deliveries: Sequence[IncomingRecord]) -> None:
        current = (self._feed.enrolment.mapping, None)
        for each in deliveries:
            if each.known is None:
                self._feed.count(each.record, each.verdict, None)
            elif each.known.mapping in current:  # else the remapping counts it
                self._feed.count(each.record, each.known, each.known.fate)

    def _commit(self, bundles: Sequence[_Bundle]) -> None:
        number = self._feed.number
        with self._store.writing() as transaction, self._ledger.within(transaction):
            for step in _joined(step for bundle in bundles for step in bundle.steps):
                self._write(transaction, step)
            state = {"state": bundles[-1].state} if bundles[-1].state else {}
            formats = " ".join(sorted(self._formats))
            sources.set_source(transaction, number, formats=formats, **state)
        for bundle in bundles:
            self._recognition.release(bundle.deliveries)
            self._count(bundle.deliveries)
        self._train(sum(len(bundle.deliveries) for bundle in bundles))

    def _write(self, transaction: Transaction, step: Event | _Delivered) -> None:
        ledger = self._ledger
        match step:
            case _Delivered(part, deliveries):
                ledger.deliver(part, deliveries)
            case harvest.Opened(part):
                ledger.open(storable(part))
            case harvest.Seen(part, keys):
                step.unknown += ledger.confirm(storable(part), keys)
            case harvest.Closing(part):
                step.absent += ledger.absent(storable(part))
            case harvest.Closed(part):
                ledger.close(storable(part))
            case harvest.Removed(part):
                ledger.open(storable(part))
                ledger.close(storable(part))
            case harvest.Incomplete(_, cause):
                self.shortfalls.append(cause)
            case harvest.Damaged(cause):
                self.damage.append(cause)
            case harvest.Stamped(name, stamp):
                sources.save_stamp(transaction, self._feed.number, storable(name), stamp)

    def _train(self, count: int) -> None:
        if 0 < self._until_training <= count:
            with self._store.writing() as transaction:
                sources.train_dictionaries(transaction, self._feed.number)
                self._packer = sources.packer_for(transaction, self._feed.number)
        self._until_training -= count


def _joined(steps: Iterable[Event | _Delivered]) -> Iterator[Event | _Delivered]:
    """Neighbouring pages of one part as one, since each statement has its price."""
    for part, group in groupby(steps, lambda it: it.part if isinstance(it, _Delivered) else None):
        if part is None:
            yield from group
        else:
            pages = (it.deliveries for it in group if isinstance(it, _Delivered))
            yield _Delivered(part, list(chain.from_iterable(pages)))


def _delivery(piece: Record | Reject) -> IncomingRecord:
    if isinstance(piece, Record):
        return IncomingRecord(hash_of(piece), piece.place, bool(piece.context.envelope))
    return IncomingRecord(hash_of(piece), piece.place, is_record=False)


def _as_text(state: State) -> str:
    own = {name: value for name, value in state.items() if name != STAMPS}
    return msgspec.json.encode(own, order="sorted").decode()
