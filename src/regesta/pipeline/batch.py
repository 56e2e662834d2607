"""The unit of work: a batch of records in, encoded documents out."""

import os
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any

from msgspec import Struct, field, msgpack
from msgspec.structs import astuple

from regesta.errors import BadRecord
from regesta.mapping.loader import load_mapping
from regesta.mapping.passthrough import begins_with_row, pass_rows_through
from regesta.mapping.protocol import (
    Apply,
    Mapping,
    MappingSpec,
    Remarks,
)
from regesta.model.document import DELETED, Document, Fields, Outcome, Result, to_json
from regesta.model.record import Context, Notice, Piece, Place, Record, Reject
from regesta.model.schema import Schema
from regesta.model.sink import Encode

# MERGED A batch's records and results on their way to and from a worker.
# MERGED
# MERGED Pickle spends more on each small object than on the bytes in it, so they travel as columns and rows.
_DATA, _CONTEXT, _PLACE = map(attrgetter, ("data", "context", "place"))
_PLACES = msgpack.Decoder(list[Place])


class RecordList(list[Record]):
    def __reduce__(self) -> tuple[Any, ...]:
        places = msgpack.encode([*map(_PLACE, self)])
        return _records, ([*map(_DATA, self)], [*map(_CONTEXT, self)], places)


class ResultList(list[Result]):
    def __reduce__(self) -> tuple[Any, ...]:
        rows = [
            (it.key, it.deleted, it.skipped, *astuple(it.documents[0]))
            if type(it) is Outcome and len(it.documents) == 1
            else it
            for it in self
        ]
        return _results, (rows,)


def _records(data: Sequence[bytes], contexts: Sequence[Context], places: bytes) -> list[Record]:
    return [*map(Record, data, contexts, _PLACES.decode(places))]


def _results(rows: Sequence[Any]) -> list[Result]:
    return [Outcome([Document(*it[3:])], *it[:3]) if type(it) is tuple else it for it in rows]


BATCH_BYTES = 512 * 2**10
BATCH_RECORDS = 1000

_KEPT_MAPPINGS = 4
_mappings: dict[bytes, Mapping] = {}


class MappingJob(Struct, frozen=True):
    """All that a worker needs to know, apart from the records."""

    mapping: MappingSpec
    encode: Encode = to_json
    schema: Schema | None = None
    needs_ids: bool = False
    token: bytes = field(default_factory=lambda: os.urandom(16))

    def load(self) -> Mapping:
        """The mapping, loaded once in each process. A new job reads its files anew."""
        if self.token not in _mappings:
            if len(_mappings) >= _KEPT_MAPPINGS:
                del _mappings[next(iter(_mappings))]
            _mappings[self.token] = load_mapping(self.mapping)
        return _mappings[self.token]


class Batch(Struct):
    results: list[Result]  # one for each record, in order
    remarks: Remarks


def only_copies_rows(job: MappingJob, records: Sequence[Record]) -> bool:
    """That is less work than sending them to another process."""
    is_unchecked = job.encode is to_json and job.schema is None and not job.needs_ids
    return is_unchecked and not job.mapping.layers and begins_with_row(records)


def map_batch(job: MappingJob, records: Sequence[Record]) -> Batch:
    mapping = job.load()
    if only_copies_rows(job, records) and (rows := pass_rows_through(records)):
        return Batch(rows, Remarks())
    apply: Apply = mapping.apply
    if job.encode is to_json:
        apply = mapping.for_json(job.schema)
    results = [
        outcome or _result(job, apply, record)
        for record, outcome in zip(records, _written(job, mapping, records), strict=True)
    ]
    return Batch(ResultList(results), mapping.take_remarks())


def _written(job: MappingJob, mapping: Mapping, records: Sequence[Record]) -> list[Outcome | None]:
    if job.encode is to_json and job.schema is None:
        return mapping.write_documents(records)
    return [None] * len(records)


def _result(job: MappingJob, apply: Apply, record: Record) -> Result:
    key = None
    try:
        mapped = apply(record)
        key = mapped.key
        if mapped.deleted and job.needs_ids:
            mapped.documents = [_as_deletion(fields) for fields in mapped.documents]
        documents = []
        for fields in mapped.documents:  # a comprehension would cost a call for each record
            documents.append(_encode(job, fields))
        return Outcome(documents, key, mapped.deleted, mapped.skipped)
    except BadRecord as bad:
        return Reject(bad.cause, bad.detail, record.place, record.data, bad.key or key)


def _as_deletion(fields: Fields) -> Fields:
    """A dialect may map a deleted record like any other, but an index must lose it."""
    ids = {name: fields[name] for name in ("id", "record_id") if type(fields.get(name)) is str}
    return fields if DELETED in fields else ids | {DELETED: True}


def _encode(job: MappingJob, fields: Fields) -> Document:
    deleted = fields.get(DELETED) is True
    if job.schema is None:
        identifier = fields.get("id")
    else:
        job.schema.check(fields)
        identifier = job.schema.id_of(fields)
    if type(identifier) is not str or not identifier:
        if job.needs_ids and not deleted:
            raise BadRecord('the document has no "id", which an index needs')
        identifier = None
    try:
        return Document(identifier, job.encode(fields), deleted)
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise BadRecord("the document holds a value that cannot be written", str(error)) from None


def batched(pieces: Iterable[Piece], most_bytes: int = BATCH_BYTES) -> Iterator[list[Piece]]:
    batch: list[Piece] = []
    size = 0
    for piece in pieces:
        batch.append(piece)
        if not isinstance(piece, Notice):
            size += len(piece.data)
        if size >= most_bytes or len(batch) >= BATCH_RECORDS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
