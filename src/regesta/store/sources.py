"""What the store knows of each source: its number, its state and its compression dictionaries.

The store refers to a source by its number, so that the source can be renamed.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import msgspec
from msgspec import Struct
from sqlalchemy import delete, exists, select, update

from regesta.model.harvest import STAMPS, State
from regesta.store.packing import Packer, train
from regesta.store.pending import mark_pending_where
from regesta.store.tables import dictionaries, records, sources, stamps, versions
from regesta.store.transaction import Row, Transaction

TRAINING_SAMPLES = 1_000  # records to train a dictionary on
_MAX_SAMPLE_BYTES = 16 * 1024


class _Named(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def location(self) -> str: ...


class SourceEntry(Struct, frozen=True):
    """A source as the project file describes it today."""

    name: str
    kind: str
    location: str
    unique_ids: bool
    mapping: int


def all_sources(transaction: Transaction) -> Sequence[Row]:
    return transaction.rows(select(sources).order_by(sources.c.id))


def source_row(transaction: Transaction, source: int) -> Row:
    return transaction.row(select(sources).where(sources.c.id == source))


def set_source(transaction: Transaction, source: int, **values: Any) -> None:
    transaction.execute(update(sources).where(sources.c.id == source).values(values))


def register_sources(
    transaction: Transaction, listed: Sequence[SourceEntry], run: int
) -> list[int]:
    """Enter the project's sources in the store, and return their numbers."""
    stored = all_sources(transaction)
    matches = match_sources(listed, stored)
    numbers = []
    for rank, source in enumerate(listed):
        row = matches.get(source.name) or _add(transaction, source)
        _refresh(transaction, row, source, rank, run)
        numbers.append(row.id)
    for row in stored:
        _note_presence(transaction, row, numbers, listed)
    ranked = sorted((row.rank, row.id) for row in stored if row.rank is not None)
    before = [number for _, number in ranked if number in numbers]
    if before != [number for number in numbers if number in before]:
        _mark_shared_ids_pending(transaction)
    return numbers


def match_sources(listed: Sequence[_Named], stored: Sequence[Row]) -> dict[str, Row]:
    """Find the stored row of each listed source, and return the rows by the listed names.

    They are matched by name and location, then by location alone, then by name alone.
    """
    matches: dict[str, Row] = {}
    free = list(stored)
    for compared in (("name", "location"), ("location",), ("name",)):
        for source in listed:
            alike = [
                row
                for row in free
                if all(getattr(row, key) == getattr(source, key) for key in compared)
                and (source.location or "name" in compared)
            ]
            if alike and source.name not in matches:
                matches[source.name] = alike[0]
                free.remove(alike[0])
    return matches


def load_state(transaction: Transaction, source: int) -> State:
    """The state from which a source resumes, with its stamps."""
    state: State = msgspec.json.decode(source_row(transaction, source).state)
    query = select(stamps.c.name, stamps.c.stamp).where(stamps.c.source == source)
    if stamped := dict(transaction.rows(query)):
        state[STAMPS] = stamped
    return state


def save_stamp(transaction: Transaction, source: int, name: str, stamp: str | None) -> None:
    if stamp is None:
        transaction.execute(delete(stamps).where(stamps.c.source == source, stamps.c.name == name))
    else:
        transaction.upsert(stamps, [(source, name, stamp)])


def packer_for(transaction: Transaction, source: int) -> Packer:
    row = source_row(transaction, source)
    numbers = (row.record_dictionary, row.document_dictionary)
    return Packer(*(transaction.dictionary(number) if number else b"" for number in numbers))


def train_dictionaries(transaction: Transaction, source: int) -> None:
    """Train the dictionaries that a source lacks, on its latest records and documents."""
    row = source_row(transaction, source)
    with_records = versions.join(records, versions.c.record == records.c.id)
    samples = {
        "record_dictionary": select(records.c.data).order_by(records.c.id.desc()),
        "document_dictionary": select(versions.c.body)
        .select_from(with_records)
        .where(versions.c.body.is_not(None))
        .order_by(versions.c.id.desc()),
    }
    for name, query in samples.items():
        if getattr(row, name) is None:
            found = transaction.rows(
                query.where(records.c.source == source).limit(TRAINING_SAMPLES)
            )
            if trained := train(
                [transaction.unpack(each)[:_MAX_SAMPLE_BYTES] for (each,) in found]
            ):
                transaction.upsert(dictionaries, [trained], keep="data")
                set_source(transaction, source, **{name: trained[0]})


def _add(transaction: Transaction, source: SourceEntry) -> Row:
    number = transaction.next_id(sources)
    values = msgspec.structs.asdict(source)
    transaction.execute(sources.insert().values(id=number, state="{}", formats="", **values))
    return source_row(transaction, number)


def _refresh(transaction: Transaction, row: Row, source: SourceEntry, rank: int, run: int) -> None:
    values = msgspec.structs.asdict(source)
    values |= {"rank": rank, "mapping": row.mapping if row.mapping == source.mapping else None}
    if row.kind != source.kind:  # it will list none of its old parts again
        values |= {"state": "{}", "formats": ""}
        transaction.execute(delete(stamps).where(stamps.c.source == row.id))
        present = (records.c.source == row.id, records.c.missing.is_(None))
        transaction.execute(update(records).where(*present).values(missing=run))
    set_source(transaction, row.id, **values)


def _note_presence(
    transaction: Transaction, row: Row, numbers: Sequence[int], listed: Sequence[SourceEntry]
) -> None:
    """Note that a source has left the project or come back. It keeps its records meanwhile."""
    is_listed = row.id in numbers
    if not is_listed:
        is_name_taken = any(source.name == row.name for source in listed)
        name = f"former-{row.name}" if is_name_taken else row.name
        set_source(transaction, row.id, rank=None, name=name, problem=None)
    if is_listed != (row.rank is not None):
        mark_pending_where(transaction, records.c.source == row.id)


def _mark_shared_ids_pending(transaction: Transaction) -> None:
    other = versions.alias()
    rival = (other.c.document == versions.c.document) & (other.c.record != versions.c.record)
    mark_pending_where(transaction, exists().where(rival))
