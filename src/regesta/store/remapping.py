"""Mapping stored records again."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct
from sqlalchemy import select, update

from regesta.model.record import Place, Record
from regesta.store.database import Store
from regesta.store.deliveries import outcome_columns, version_rows
from regesta.store.packing import Packed, Verdict, read_data
from regesta.store.pending import stage, stage_keys
from regesta.store.tables import parts, records, versions
from regesta.store.transaction import BATCH, Row, Transaction

_c = records.c


class Stale(Struct, gc=False):
    """What an earlier mapping made of a record."""

    id: int
    key: str | None
    fate: str | None
    rule: str | None
    cause: str | None
    reported: bool
    missing: int | None


def place_of(row: Row) -> Place:
    return Place(row.origin, row.number, row.byte, row.line)


def stale_records(store: Store, source: int, mapping: int) -> Iterator[tuple[Stale, Packed]]:
    """The source's records that another mapping was last applied to. No transaction stays open."""
    query = select(
        *(_c.id, _c.key, _c.fate, _c.rule, _c.cause, _c.reported, _c.missing),
        *(_c.data, _c.origin, _c.number, _c.byte, _c.line),
    ).where(_c.gone.is_(None), _c.mapping != mapping)
    with store.reading() as transaction:
        numbers = transaction.rows(select(parts.c.id).where(parts.c.source == source))
    for (part,) in numbers:
        after = None
        while True:
            with store.reading() as transaction:
                rows = transaction.page(query.where(_c.part == part), _c.id, after)
            yield from ((Stale(*row[:7]), Packed(*row[7:])) for row in rows)
            if len(rows) < BATCH:
                break
            after = rows[-1].id


def record_of(transaction: Transaction, row: Row) -> Record | None:
    """The record in a row of `records`, unless it could not be read as one."""
    data, context = read_data(transaction.unpack(row.data))
    return Record(data, context, place_of(row)) if context else None


def store_verdicts(
    transaction: Transaction, verdicts: Sequence[tuple[Stale, Verdict]], run: int
) -> None:
    """Write what differs from the earlier outcomes, and stage the documents that it bears on."""
    current = _current_versions(transaction, [row.id for row, _ in verdicts])
    first_id = transaction.next_id(versions)
    outcomes, changed, keys, documents = [], [], [], []
    made: list[tuple[Any, ...]] = []
    for row, verdict in verdicts:
        key, fate, rule, cause, detail = outcome_columns(verdict)
        if cause is not None and row.fate is not None:  # the last good version stays
            key, fate, rule = row.key, row.fate, row.rule
        elif [(each.document, each.hash) for each in verdict.versions] != current[row.id]:
            changed.append(row.id)
            made += version_rows(first_id + len(made), row.id, verdict)
            documents += [document for document, _ in current[row.id]]
        if (key, fate) != (row.key, row.fate):
            keys += [row.key, key]
        if cause is not None or (key, fate, rule, cause) != (
            row.key,
            row.fate,
            row.rule,
            row.cause,
        ):
            is_reported = row.reported and cause == row.cause
            outcomes.append((key, fate, rule, cause, detail, is_reported, row.id))
    retire = update(versions).where(versions.c.retired.is_(None)).values(retired=run)
    transaction.change_among(retire, versions.c.record, changed)
    transaction.insert(versions, made)
    transaction.update(records, "key fate rule cause detail reported", outcomes)
    stage(transaction, dict.fromkeys([*documents, *(document for _, _, document, *_ in made)]))
    stage_keys(transaction, keys)


def mark_mapped(transaction: Transaction, ids: Sequence[int], mapping: int) -> None:
    """So that a remapping that was stopped need not do these records again."""
    transaction.update(records, "mapping", [(mapping, record) for record in ids])


def _current_versions(transaction: Transaction, ids: Sequence[int]) -> dict[int, list[Any]]:
    c = versions.c
    query = select(c.id, c.record, c.document, c.hash).where(c.retired.is_(None))
    current = defaultdict(list)
    for _, record, document, digest in sorted(map(tuple, transaction.among(query, c.record, ids))):
        current[record].append((document, digest))
    return current
