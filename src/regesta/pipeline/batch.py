"""Batches of records: the unit in which records are mapped, in this process or in a worker."""

import os
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any

from msgspec import Struct, field, msgpack
from msgspec.structs import astuple

from regesta.errors import BadRecord
from regesta.mapping.loader import load_mapping
from regesta.mapping.passthrough import begins_with_row, pass_rows_through
from regesta.mapping.protocol import Apply, Mapping, MappingSpec, Remarks
from regesta.model.document import DELETED, Document, Fields, Outcome, OutcomeOrReject, to_json
from regesta.model.record import Context, Notice, Piece, Place, Record, Reject
from regesta.model.schema import Schema
from regesta.model.sink import Encode

BATCH_BYTES = 512 * 2**10
BATCH_RECORDS = 1000

_MAX_CACHED_MAPPINGS = 4
_cached_mappings: dict[bytes, Mapping] = {}

_DATA, _CONTEXT, _PLACE = map(attrgetter, ("data", "context", "place"))
_PLACES = msgpack.Decoder(list[Place])


class MappingJob(Struct, frozen=True):
    """A mapping, and how its documents are checked and encoded. It is sent to workers."""

    mapping: MappingSpec
    encode: Encode = to_json
    schema: Schema | None = None
    needs_ids: bool = False
    token: bytes = field(default_factory=lambda: os.urandom(16))

    def load(self) -> Mapping:
        """Load the mapping, once in each process. A new job reads the mapping's files again."""
        if self.token not in _cached_mappings:
            if len(_cached_mappings) >= _MAX_CACHED_MAPPINGS:
                del _cached_mappings[next(iter(_cached_mappings))]
            _cached_mappings[self.token] = load_mapping(self.mapping)
        return _cached_mappings[self.token]


def batched(pieces: Iterable[Piece], most_bytes: int = BATCH_BYTES) -> Iterator[list[Piece]]:
    """Cut a stream of records, rejects and notices into batches of a limited size."""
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


def map_batch(job: MappingJob, records: Sequence[Record]) -> tuple[list[OutcomeOrReject], Remarks]:
    """Map the records. Return one result for each, in order, and the mapping's remarks."""
    mapping = job.load()
    if only_copies_rows(job, records) and (rows := pass_rows_through(records)):
        return rows, Remarks()
    apply: Apply = mapping.apply
    if job.encode is to_json:
        apply = mapping.for_json(job.schema)
    results = [
        outcome or _map_record(job, apply, record)
        for record, outcome in zip(records, _map_directly(job, mapping, records), strict=True)
    ]
    return ResultList(results), mapping.take_remarks()


def only_copies_rows(job: MappingJob, records: Sequence[Record]) -> bool:
    """Whether the records are rows that pass through, which is quicker here than in a worker."""
    is_unchecked = job.encode is to_json and job.schema is None and not job.needs_ids
    return is_unchecked and not job.mapping.layers and begins_with_row(records)


def _map_directly(
    job: MappingJob, mapping: Mapping, records: Sequence[Record]
) -> list[Outcome | None]:
    """The fast path, on which a mapping writes JSON itself. None marks a record that it left."""
    if job.encode is to_json and job.schema is None:
        return mapping.write_documents(records)
    return [None] * len(records)


def _map_record(job: MappingJob, apply: Apply, record: Record) -> OutcomeOrReject:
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
    """Reduce a deleted record's document to a deletion. Some dialects map it like any other."""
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


class RecordList(list[Record]):
    """A list of records that pickles as columns, for the way to a worker.

    Pickle spends more time on each small object than on the bytes in it.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        places = msgpack.encode([*map(_PLACE, self)])
        return _unpickle_records, ([*map(_DATA, self)], [*map(_CONTEXT, self)], places)


class ResultList(list[OutcomeOrReject]):
    """A list of results that pickles as plain tuples, for the way back from a worker."""

    def __reduce__(self) -> tuple[Any, ...]:
        rows = [
            (it.key, it.deleted, it.skipped, *astuple(it.documents[0]))
            if type(it) is Outcome and len(it.documents) == 1
            else it
            for it in self
        ]
        return _unpickle_results, (rows,)


def _unpickle_records(
    data: Sequence[bytes], contexts: Sequence[Context], places: bytes
) -> list[Record]:
    return [*map(Record, data, contexts, _PLACES.decode(places))]


def _unpickle_results(rows: Sequence[Any]) -> list[OutcomeOrReject]:
    return [Outcome([Document(*it[3:])], *it[:3]) if type(it) is tuple else it for it in rows]
