"""Changes: what publishing the pending ids would add, replace and remove. Nothing here writes."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import select

from regesta.model.document import from_json
from regesta.model.visibility import INTERNAL_NOTES, INTERNAL_SKIP, VisibilityFilter
from regesta.store.sources import all_sources
from regesta.store.tables import documents, pending, records, versions
from regesta.store.transaction import Row, Transaction, storable
from regesta.store.winners import (
    NO_WINNER,
    Resolution,
    VersionRef,
    deliveries_of,
    latest_deliveries,
    resolve_ids,
)

WHOLE_DOCUMENT = ""  # among losses, the document itself rather than one of its fields

PENDING = select(pending.c.document, pending.c.held, pending.c.accepted)

_PUBLISHED = select(
    documents.c.id, documents.c.version, versions.c.hash, versions.c.record, documents.c.source
).join(versions, versions.c.id == documents.c.version)

_read_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_EMPTY = (b"null", b"[]", b'""')

# A field's name with its old and new value as JSON, or None where it is absent or empty.
Difference = tuple[str, msgspec.Raw | None, msgspec.Raw | None]


class Change(Struct, gc=False):
    """What publishing would do to one pending id."""

    document: str
    old: VersionRef | None  # the version that is published
    new: VersionRef | None  # the winner
    resolution: Resolution
    accepted: Sequence[str] = ()  # the losses that a person has accepted
    losses: Sequence[str] = ()  # the fields, or `WHOLE_DOCUMENT`, that the source of `old` loses
    differences: Sequence[Difference] = ()  # if it is rewritten
    is_explicit_deletion: bool = (
        False  # it leaves because its source says so, as by a deletion marker
    )
    loses_visible_flag: bool = False  # it is hidden because its `visible` field has gone

    @property
    def alters_document(self) -> bool:
        """Whether a sink would notice: the document comes, goes or gets other content."""
        return (self.old and self.old.hash) != (self.new and self.new.hash)

    @property
    def leaves_its_source(self) -> bool:
        """Whether the source of the published version no longer has a document with this id."""
        old, new = self.old, self.new
        if old is None or (new and new.source == old.source):
            return False
        return all(each.source != old.source for each in self.resolution.winners)


def changes_of(
    transaction: Transaction, rows: Sequence[Row], visibility: VisibilityFilter
) -> list[Change]:
    """The changes for a page of rows of the query `PENDING`."""
    ids = [row[0] for row in rows]
    sources = {row.id: row for row in all_sources(transaction) if row.rank is not None}
    found = resolve_ids(transaction, ids, sources)
    published = {
        row[0]: VersionRef(*row) for row in transaction.select_in(_PUBLISHED, documents.c.id, ids)
    }
    changes = []
    for document, _, accepted in rows:
        resolution = found.get(document, NO_WINNER)
        new = resolution.winners[0] if resolution.winners else None
        released = msgspec.json.decode(accepted) if accepted else ()
        changes.append(Change(document, published.get(document), new, resolution, released))
    replacing = [each for each in changes if each.old and each.alters_document]
    _find_lost_fields(transaction, replacing, visibility)
    _find_lost_documents(transaction, replacing)
    return changes


def all_changes(
    transaction: Transaction, visibility: VisibilityFilter, published_only: bool = False
) -> Iterator[list[Change]]:
    """Pages of all changes or, with `published_only`, of those to ids that were ever published."""
    query = PENDING
    if published_only:
        query = query.where(select(documents).where(documents.c.id == pending.c.document).exists())
    for rows in transaction.pages(query, pending.c.document):
        yield changes_of(transaction, rows, visibility)


def filled_among(body: bytes, paths: Collection[str]) -> set[str]:
    """Those of `paths` at which a document has a value."""
    found: set[str] = set()
    for name, value in _read_fields(body).items():
        if any(is_within(path, name) for path in paths):
            found |= _filled_paths(name, value)
    return found.intersection(paths)


def is_within(path: str, outer: str) -> bool:
    """Whether `path` is the field `outer`, or is nested in it."""
    return path == outer or path.startswith(f"{outer}.")


def removal_causes(transaction: Transaction, removals: Sequence[Change]) -> list[tuple[str, int]]:
    """For each removal, its cause and the record that brings it about or that was swept.

    The cause is "deleted" or "skipped", "replaced" by documents with other ids, or "swept".
    """
    numbers = [change.old.record for change in removals if change.old]
    keys = dict(transaction.select_in(select(records.c.id, records.c.key), records.c.id, numbers))
    latest = latest_deliveries(deliveries_of(transaction, set(keys.values())))
    query = select(versions.c.document, records.c.fate, records.c.id).where(
        versions.c.hash.is_(None)
    )
    query = query.join(records, records.c.id == versions.c.record).where(records.c.gone.is_(None))
    markers = transaction.select_in(query, versions.c.document, [c.document for c in removals])
    marked = {row.document: row for row in markers}
    listed = {row.id for row in all_sources(transaction) if row.rank is not None}

    def cause(old: VersionRef) -> tuple[str, int]:
        if old.source not in listed:
            return "swept", old.record
        if successor := latest.get((old.source, keys[old.record])):
            return "replaced" if successor.fate == "mapped" else successor.fate, successor.id
        if marker := marked.get(old.document):
            return "skipped" if marker.fate == "skipped" else "deleted", marker.id
        return "swept", old.record

    return [cause(change.old) for change in removals if change.old]


def _bodies(transaction: Transaction, numbers: Sequence[int]) -> dict[int, bytes]:
    """The JSON of versions, by their numbers."""
    rows = transaction.select_in(select(versions.c.id, versions.c.body), versions.c.id, numbers)
    return {number: transaction.unpack(body) for number, body in rows}


def _find_lost_fields(
    transaction: Transaction, changes: Sequence[Change], visibility: VisibilityFilter
) -> None:
    rewritten = [
        (each, each.old.version, each.new.version) for each in changes if each.old and each.new
    ]
    found = _bodies(transaction, [number for _, *both in rewritten for number in both])
    for change, old, new in rewritten:
        change.differences = _differences(found[old], found[new])
        if any(name == INTERNAL_NOTES and now is not None for name, _, now in change.differences):
            continue  # values that the source has marked as internal must not wait
        lost: set[str] = set()
        for name, was, now in change.differences:
            if was is not None:
                lost |= _filled_paths(name, was) - _filled_paths(name, now)
        if (
            lost
            and visibility.flags
            and visibility.hides(from_json(found[old]), from_json(found[new]))
        ):
            change.loses_visible_flag = not lost.isdisjoint(visibility.flags)
        else:  # a change that hides must not wait, and so counts as no loss
            change.losses = sorted(map(storable, lost - {WHOLE_DOCUMENT}))


def _find_lost_documents(transaction: Transaction, changes: Sequence[Change]) -> None:
    leaving = [change for change in changes if change.leaves_its_source]
    causes = removal_causes(transaction, leaving) if leaving else []
    skipped = [record for cause, record in causes if cause == "skipped"]
    rules = dict(transaction.select_in(select(records.c.id, records.c.rule), records.c.id, skipped))
    for change, (cause, record) in zip(leaving, causes, strict=True):
        change.losses = () if rules.get(record) == INTERNAL_SKIP else (WHOLE_DOCUMENT,)
        is_new_delivery = change.old is not None and record != change.old.record
        change.is_explicit_deletion = cause in ("deleted", "skipped") and is_new_delivery


def _differences(old: bytes, new: bytes) -> list[Difference]:
    before, after = _read_fields(old), _read_fields(new)
    take = before.pop
    found = [(name, was, now) for name, now in after.items() if (was := take(name, None)) != now]
    gone = [(name, was, None) for name, was in before.items()]
    return [(name, _filled(was), _filled(now)) for name, was, now in (*found, *gone)]


def _filled_paths(name: str, raw: msgspec.Raw | None) -> set[str]:
    """A field and those nested in it, such as "maker.name". Blank text is no value."""
    found: set[str] = set()
    rest: list[tuple[tuple[str, ...], Any]] = [((name,), raw and msgspec.json.decode(raw))]
    while rest:
        paths, value = rest.pop()
        if type(value) is dict:
            rest += [((*paths, f"{paths[-1]}.{key}"), each) for key, each in value.items()]
        elif type(value) is list:
            rest += [(paths, each) for each in value]
        elif value.strip() if type(value) is str else value is not None:
            found.update(paths)
    return found


def _filled(value: msgspec.Raw | None) -> msgspec.Raw | None:
    return value if value is None or len(value) > 4 or bytes(value) not in _EMPTY else None
