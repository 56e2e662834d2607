"""Stored facts about images: which ones the documents link to, and the state of each file."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, bindparam, delete, exists, func, select, update

from regesta.store.enrichments import enqueue
from regesta.store.runs import now
from regesta.store.tables import counters, documents, image_files, image_links, records, versions
from regesta.store.transaction import Row, Transaction, chunks

KEPT_SECONDS = 30 * 24 * 3600  # a slip in the schema must not cost all downloads

_l, _f = image_links.c, image_files.c
_WITH_FILES = image_links.outerjoin(image_files, _f.place == _l.place)
_FACTS = (
    select(_l.key, _f.facts)
    .select_from(_WITH_FILES)
    .where(_l.key.in_(bindparam("keys", expanding=True)))
)
_SERVED = (
    select(_l.document, documents.c.change, documents.c.version, _f.facts)
    .select_from(_WITH_FILES.join(documents, documents.c.id == _l.document))
    .where(_l.key == bindparam("key"))
)
_LOCAL = (
    select(_l.key, _l.document, _l.link, _l.place, _l.cause, records.c.source, records.c.origin)
    .select_from(image_links)
    .join(documents, documents.c.id == _l.document)
    .join(versions, versions.c.id == documents.c.version)
    .join(records, records.c.id == versions.c.record)
    .where(_l.way == "file")
)
_CAUSE = func.coalesce(_l.cause, _f.cause).label("cause")
_CURSOR, _SETTINGS = "images", "image settings"


def cursor_for(transaction: Transaction, settings: int) -> int:
    """The change up to which the links are known. Under other settings it is reset to 0."""
    known = dict(transaction.rows(select(counters.c.name, counters.c.value)))
    if known.get(_SETTINGS) == settings:
        return int(known[_CURSOR])
    transaction.upsert(counters, [(_SETTINGS, settings), (_CURSOR, 0)])
    forget_faults(transaction)
    return 0


def move_cursor(transaction: Transaction, change: int) -> None:
    transaction.upsert(counters, [(_CURSOR, change)])


def has_links(transaction: Transaction) -> bool:
    return transaction.row(select(_l.key).limit(1)) is not None


def set_links(
    transaction: Transaction, ids: Iterable[str], rows: Sequence[tuple[Any, ...]]
) -> None:
    """Replace all links of these documents. A file stays known until it is looked for again."""
    known = transaction.select_in(select(_l.key), _l.document, ids)
    gone = {key for (key,) in known} - {row[0] for row in rows}
    transaction.execute_in(delete(image_links), _l.key, gone)
    transaction.upsert(image_links, [row for row in rows if row[3] == "file"], keep="place cause")
    transaction.upsert(image_links, [row for row in rows if row[3] != "file"])
    enqueue(transaction, (row[1] for row in rows))


def local_links(transaction: Transaction, after: str | None) -> Sequence[Row]:
    """A page of the links to local files, each with its record's source and origin."""
    return transaction.page(_LOCAL, _l.key, after)


def set_places(
    transaction: Transaction, rows: Sequence[tuple[str | None, str | None, str]]
) -> None:
    """Store where links lead. A row has the file's place or why there is none, and the key."""
    transaction.update(image_links, "place cause", rows)
    moved = transaction.select_in(select(_l.document), _l.key, [key for *_, key in rows])
    enqueue(transaction, (id for (id,) in moved))


def files_at(transaction: Transaction, places: Iterable[str]) -> dict[str, Row]:
    return {row.place: row for row in transaction.select_in(select(image_files), _f.place, places)}


def remote_links(transaction: Transaction, way: str) -> Iterable[Row]:
    query = select(_l.key, _l.document, _l.place, _f.facts, _f.cause, _f.stamp)
    query = query.select_from(_WITH_FILES).where(_l.way == way)
    return (row for page in transaction.pages(query, _l.key) for row in page)


def set_file(
    transaction: Transaction,
    place: str,
    stamp: str | None,
    facts: str | None = None,
    cause: str | None = None,
    detail: str | None = None,
) -> None:
    transaction.upsert(image_files, [(place, stamp, facts, cause, detail, None)])
    showing = transaction.rows(select(_l.document).where(_l.place == place))
    enqueue(transaction, (id for (id,) in showing))


def forget_faults(transaction: Transaction) -> None:
    transaction.execute(delete(image_files).where(_f.cause.is_not(None)))


def mark_unused(transaction: Transaction) -> None:
    is_linked: ColumnElement[bool] = exists().where(_l.place == _f.place)
    change = update(image_files)
    transaction.execute(change.where(_f.unused.is_(None), ~is_linked).values(unused=now()))
    transaction.execute(change.where(_f.unused.is_not(None), is_linked).values(unused=None))


def forget_unused(transaction: Transaction) -> int:
    return transaction.execute(delete(image_files).where(_f.unused < now() - KEPT_SECONDS))


def all_facts(transaction: Transaction) -> Iterable[str]:
    query = select(_f.place, _f.facts).where(_f.facts.is_not(None))
    return (row.facts for page in transaction.pages(query, _f.place) for row in page)


def facts_of(transaction: Transaction, keys: Iterable[str]) -> dict[str, str | None]:
    """The image facts by link. Every page of hits needs them, so the statement is built once."""
    found = (transaction.connection.execute(_FACTS, {"keys": it}).all() for it in chunks(keys))
    return {key: facts for rows in found for key, facts in rows}


def served_as(transaction: Transaction, key: str) -> Row | None:
    """A link's document, change, version and image facts, in one query as every tile needs it."""
    return transaction.connection.execute(_SERVED, {"key": key}).first()


def all_links(transaction: Transaction) -> Iterable[Row]:
    query = select(_l.key, _l.document, _l.link, _l.way, _l.rule, _l.place, _CAUSE, _f.detail)
    query = query.add_columns(_f.facts.is_not(None).label("is_known")).select_from(_WITH_FILES)
    return (row for page in transaction.pages(query, _l.key) for row in page)
