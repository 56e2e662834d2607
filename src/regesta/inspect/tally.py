"""What the fields of many records hold. Workers count batches, and the parent adds them up."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct, field

from regesta.errors import BadRecord
from regesta.inspect.commonest import Commonest
from regesta.inspect.source_fields import Content, below, content_of, kind_of
from regesta.model.record import Notice, Piece, Record, Reject
from regesta.pipeline.batch import batched
from regesta.pipeline.report import Report

MOST_FIELDS = 5_000  # data may use its own values as field names
LONGEST_VALUE = 200

_ROOM_FOR_VALUES = 250_000  # shared by the fields
_MOST_ROOM = 2_500
_EMAIL = re.compile(r"\w@[\w-]{1,63}\.[A-Za-z]{2}")


class FieldTally(Struct):
    records: int = 0  # that have a value
    values: int = 0
    most: int = 0  # values in one record
    has_repeats: bool = False  # within one record
    emails: int = 0  # values with an e-mail address in them
    commonest: Commonest = field(default_factory=Commonest)

    def add(self, other: "FieldTally", room: int) -> None:
        self.records += other.records
        self.values += other.values
        self.most = max(self.most, other.most)
        self.has_repeats |= other.has_repeats
        self.emails += other.emails
        self.commonest.add(other.commonest.counts, room)


class Tally(Struct):
    """Of the live records of one format."""

    records: int = 0
    enveloped: int = 0
    nested: int = 0  # records that lay within another
    fields: dict[str, FieldTally] = {}
    lists: set[str] = set()  # the outermost keys that ever hold a list
    has_more_fields: bool = False

    def add(self, other: "Tally") -> None:
        self.records += other.records
        self.enveloped += other.enveloped
        self.nested += other.nested
        for selector in other.fields:
            if selector not in self.fields and len(self.fields) < MOST_FIELDS:
                self.fields[selector] = FieldTally()
        room = min(_MOST_ROOM, _ROOM_FOR_VALUES // max(1, len(self.fields)))
        for selector, counted in other.fields.items():
            if selector in self.fields:
                self.fields[selector].add(counted, room)
            else:
                self.has_more_fields = True
        if len(self.lists) < MOST_FIELDS:
            self.lists |= other.lists


class Counted(Struct):
    """What one batch holds."""

    tallies: dict[str, Tally]  # by format
    deleted: int
    rejects: list[Reject]


def count_batch(records: Sequence[Record]) -> Counted:
    counters: dict[str, _Counter] = defaultdict(_Counter)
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
    return Counted({kind: each.finish() for kind, each in counters.items()}, deleted, rejects)


def record_batches(pieces: Iterable[Piece], report: Report) -> Iterator[list[Record]]:
    """The records alone. What else there is goes into the report."""
    for batch in batched(pieces):
        for piece in batch:
            if isinstance(piece, Reject):
                report.add_reject(piece)
            elif isinstance(piece, Notice):
                report.add_notice(piece)
        yield [piece for piece in batch if isinstance(piece, Record)]


class _Counter:
    def __init__(self) -> None:
        self._tally = Tally()
        self._columns: tuple[str, ...] = ()
        self._values: dict[str, list[list[str]]] = defaultdict(list)  # a list for each record

    def add(self, record: Record, content: Content) -> None:
        tally, context = self._tally, record.context
        tally.records += 1
        tally.enveloped += content.is_enveloped
        tally.nested += bool(context.parent)
        if context.columns != self._columns:  # a column counts even if it is always empty
            self._columns = context.columns
            for column in context.columns:
                self._values.setdefault(below("", column), [])
        tally.lists.update(content.lists)
        for selector, values in content.fields.items():
            self._values[selector].append(values)

    def finish(self) -> Tally:
        self._tally.fields = {name: _count(lists) for name, lists in self._values.items()}
        return self._tally


def _count(by_record: list[list[str]]) -> FieldTally:
    values = [value for values in by_record for value in values]
    most = max(map(len, by_record), default=0)
    return FieldTally(
        records=sum(map(bool, by_record)),
        values=len(values),
        most=most,
        has_repeats=most > 1 and any(len(set(each)) < len(each) for each in by_record),
        emails=len([value for value in values if "@" in value and _EMAIL.search(value)]),
        commonest=Commonest(
            Counter([v if len(v) <= LONGEST_VALUE else f"{v[:LONGEST_VALUE]}…" for v in values])
        ),
    )
