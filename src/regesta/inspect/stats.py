"""Statistics of source fields: how often each is filled, and with which values.

Workers count batches with `count_batch`, and the main process adds up their results. The memory
that this takes is bounded, whatever the number of records.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct, field

from regesta.errors import BadRecord
from regesta.inspect.source_fields import RecordContent, child_selector, content_of, kind_of
from regesta.model.record import Notice, Piece, Record, Reject
from regesta.pipeline.batch import batched
from regesta.pipeline.report import Report

MAX_FIELDS = 5_000  # data may use its own values as field names
_MAX_VALUE_LENGTH = 200
_TOTAL_CAPACITY = 250_000  # different values to count, shared by all fields
_MAX_CAPACITY = 2_500  # for one field
_EMAIL = re.compile(r"\w@[\w-]{1,63}\.[A-Za-z]{2}")


class TopValues(Struct):
    """Counts of the commonest values in a stream, in bounded memory ("lossy counting").

    Rare values are dropped when there are too many. A value that first appears after a drop may
    have been among the dropped, so it is ranked by the highest count that it could have. Thus a
    value that makes up more than about 1/`capacity` of the stream is never lost, in whatever order
    the stream comes. A count is never too high.
    """

    counts: Counter[str] = field(default_factory=Counter)
    undercounts: dict[str, int] = {}  # the most by which a value's count may be too low
    max_dropped: int = 0  # the highest count that a dropped value can have had

    @property
    def is_complete(self) -> bool:
        """Whether no value has been dropped, so that all counts are exact."""
        return not self.max_dropped

    def add(self, counts: Mapping[str, int], capacity: int) -> None:
        if self.max_dropped:
            self.undercounts |= {
                value: self.max_dropped for value in counts if value not in self.counts
            }
        self.counts.update(counts)
        if len(self.counts) > 2 * capacity:
            self._prune(capacity)

    def _prune(self, capacity: int) -> None:
        counts, undercounts = self.counts, self.undercounts
        upper_bounds = {value: count + undercounts.get(value, 0) for value, count in counts.items()}
        ranked = sorted(upper_bounds, key=upper_bounds.__getitem__, reverse=True)
        self.max_dropped = max(self.max_dropped, upper_bounds[ranked[capacity]])
        self.counts = Counter({value: counts[value] for value in ranked[:capacity]})
        self.undercounts = {
            value: undercounts[value] for value in ranked[:capacity] if value in undercounts
        }


class FieldStats(Struct):
    """The statistics of one source field."""

    records: int = 0  # that have a value
    values: int = 0
    max_values: int = 0  # in one record
    has_repeats: bool = False  # within one record
    emails: int = 0  # values with an e-mail address in them
    commonest: TopValues = field(default_factory=TopValues)

    def add(self, other: "FieldStats", capacity: int) -> None:
        self.records += other.records
        self.values += other.values
        self.max_values = max(self.max_values, other.max_values)
        self.has_repeats |= other.has_repeats
        self.emails += other.emails
        self.commonest.add(other.commonest.counts, capacity)


class FormatStats(Struct):
    """The statistics of the live records of one format, and of each field by its selector."""

    records: int = 0
    enveloped: int = 0  # records that came with an OAI-PMH header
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
        capacity = min(_MAX_CAPACITY, _TOTAL_CAPACITY // max(1, len(self.fields)))
        for selector, stats in other.fields.items():
            if selector in self.fields:
                self.fields[selector].add(stats, capacity)
            else:
                self.has_more_fields = True
        if len(self.lists) < MAX_FIELDS:
            self.lists |= other.lists


class BatchStats(Struct):
    """The statistics of one batch of records, which may have several formats."""

    by_format: dict[str, FormatStats]
    deleted: int
    rejects: list[Reject]


def count_batch(records: Sequence[Record]) -> BatchStats:
    """Parse a batch of records, and count what their fields hold."""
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
    """Yield the records in batches, and add the rejects and notices among them to `report`."""
    for batch in batched(pieces):
        for piece in batch:
            if isinstance(piece, Reject):
                report.add_reject(piece)
            elif isinstance(piece, Notice):
                report.add_notice(piece)
        yield [piece for piece in batch if isinstance(piece, Record)]


class _BatchCounter:
    """Collects the values of a batch's records of one format, to count them all at once."""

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
        self._stats.fields = {name: _field_stats(lists) for name, lists in self._values.items()}
        return self._stats


def _field_stats(by_record: list[list[str]]) -> FieldStats:
    values = [value for values in by_record for value in values]
    max_values = max(map(len, by_record), default=0)
    return FieldStats(
        records=sum(map(bool, by_record)),
        values=len(values),
        max_values=max_values,
        has_repeats=max_values > 1 and any(len(set(each)) < len(each) for each in by_record),
        emails=len([value for value in values if "@" in value and _EMAIL.search(value)]),
        commonest=TopValues(
            Counter(
                [v if len(v) <= _MAX_VALUE_LENGTH else f"{v[:_MAX_VALUE_LENGTH]}…" for v in values]
            )
        ),
    )
