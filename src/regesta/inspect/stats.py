"""What the fields of many records hold. Workers count batches, and the parent adds them up."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct, field

from regesta.errors import BadRecord
from regesta.inspect.source_fields import RecordContent, child_selector, content_of, kind_of
from regesta.model.record import Notice, Piece, Record, Reject
from regesta.pipeline.batch import batched
from regesta.pipeline.report import Report


class TopValues(Struct):
    """Counts values, and forgets the rare ones when there are too many ("lossy counting").

    A value that comes back after others were forgotten gets the benefit of the doubt in the
    ranking. So one that makes up more than about 1/`room` of the stream is never lost, in whatever
    order the stream comes. A count is never too high.
    """

    counts: Counter[str] = field(default_factory=Counter)
    doubts: dict[str, int] = {}  # how often a value may have come before its count began
    forgotten: int = 0  # the most that a value without a count can have come

    @property
    def is_complete(self) -> bool:
        return not self.forgotten

    def add(self, counts: Mapping[str, int], room: int) -> None:
        if self.forgotten:
            self.doubts |= {value: self.forgotten for value in counts if value not in self.counts}
        self.counts.update(counts)
        if len(self.counts) > 2 * room:
            self._forget_all_but(room)

    def _forget_all_but(self, room: int) -> None:
        counts, doubts = self.counts, self.doubts
        at_most = {value: count + doubts.get(value, 0) for value, count in counts.items()}
        ranked = sorted(at_most, key=at_most.__getitem__, reverse=True)
        self.forgotten = max(self.forgotten, at_most[ranked[room]])
        self.counts = Counter({value: counts[value] for value in ranked[:room]})
        self.doubts = {value: doubts[value] for value in ranked[:room] if value in doubts}


MAX_FIELDS = 5_000  # data may use its own values as field names
LONGEST_VALUE = 200

_ROOM_FOR_VALUES = 250_000  # shared by the fields
_MOST_ROOM = 2_500
_EMAIL = re.compile(r"\w@[\w-]{1,63}\.[A-Za-z]{2}")


class FieldStats(Struct):
    records: int = 0  # that have a value
    values: int = 0
    most: int = 0  # values in one record
    has_repeats: bool = False  # within one record
    emails: int = 0  # values with an e-mail address in them
    commonest: TopValues = field(default_factory=TopValues)

    def add(self, other: "FieldStats", room: int) -> None:
        self.records += other.records
        self.values += other.values
        self.most = max(self.most, other.most)
        self.has_repeats |= other.has_repeats
        self.emails += other.emails
        self.commonest.add(other.commonest.counts, room)


class FormatStats(Struct):
    """Of the live records of one format."""

    records: int = 0
    enveloped: int = 0
    nested: int = 0  # records that lay within another
    fields: dict[str, FieldStats] = {}
    lists: set[str] = set()  # the outermost keys that ever hold a list
    has_more_fields: bool = False

    def add(self, other: "FormatStats") -> None:
        self.records += other.records
        self.enveloped += other.enveloped
        self.nested += other.nested
        for selector in other.fields:
            if selector not in self.fields and len(self.fields) < MAX_FIELDS:
                self.fields[selector] = FieldStats()
        room = min(_MOST_ROOM, _ROOM_FOR_VALUES // max(1, len(self.fields)))
        for selector, counted in other.fields.items():
            if selector in self.fields:
                self.fields[selector].add(counted, room)
            else:
                self.has_more_fields = True
        if len(self.lists) < MAX_FIELDS:
            self.lists |= other.lists


class BatchStats(Struct):
    """What one batch holds."""

    by_format: dict[str, FormatStats]  # by format
    deleted: int
    rejects: list[Reject]


def count_batch(records: Sequence[Record]) -> BatchStats:
    counters: dict[str, _BatchCounter] = defaultdict(_BatchCounter)
    deleted, rejects = 0, []
    for record in records:
        try:
            content = content_of(record)
        except BadRecord as bad:
            rejects.append(Reject(bad.cause, bad.detail, record.place, b""))
            continue
        if content is None:
            deleted += 1
        else:
            counters[kind_of(record.context.format)].add(record, content)
    return BatchStats({kind: each.finish() for kind, each in counters.items()}, deleted, rejects)


def record_batches(pieces: Iterable[Piece], report: Report) -> Iterator[list[Record]]:
    """The records alone. What else there is goes into the report."""
    for batch in batched(pieces):
        for piece in batch:
            if isinstance(piece, Reject):
                report.add_reject(piece)
            elif isinstance(piece, Notice):
                report.add_notice(piece)
        yield [piece for piece in batch if isinstance(piece, Record)]


class _BatchCounter:
    def __init__(self) -> None:
        self._stats = FormatStats()
        self._columns: tuple[str, ...] = ()
        self._values: dict[str, list[list[str]]] = defaultdict(list)  # a list for each record

    def add(self, record: Record, content: RecordContent) -> None:
        stats, context = self._stats, record.context
        stats.records += 1
        stats.enveloped += content.is_enveloped
        stats.nested += bool(context.parent)
        if context.columns != self._columns:  # a column counts even if it is always empty
            self._columns = context.columns
            for column in context.columns:
                self._values.setdefault(child_selector("", column), [])
        stats.lists.update(content.lists)
        for selector, values in content.fields.items():
            self._values[selector].append(values)

    def finish(self) -> FormatStats:
        self._stats.fields = {name: _count(lists) for name, lists in self._values.items()}
        return self._stats


def _count(by_record: list[list[str]]) -> FieldStats:
    values = [value for values in by_record for value in values]
    most = max(map(len, by_record), default=0)
    return FieldStats(
        records=sum(map(bool, by_record)),
        values=len(values),
        most=most,
        has_repeats=most > 1 and any(len(set(each)) < len(each) for each in by_record),
        emails=len([value for value in values if "@" in value and _EMAIL.search(value)]),
        commonest=TopValues(
            Counter([v if len(v) <= LONGEST_VALUE else f"{v[:LONGEST_VALUE]}…" for v in values])
        ),
    )
