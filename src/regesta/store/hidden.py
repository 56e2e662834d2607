"""Hidden documents: those that a `visible` flag keeps from visitors, each with the reason.

`status` uses the list to notice a flag that has an unclear value in many documents.
"""

from collections import Counter, defaultdict

import msgspec
from sqlalchemy import delete, func, select

from regesta.model.document import Document, from_json, to_json
from regesta.model.visibility import VisibilityFilter
from regesta.store.documents import changes_between, last_change
from regesta.store.tables import documents, key_values
from regesta.store.transaction import Transaction

# Why a document is hidden: (flag, its unclear value), or (flag, None) if the document lacks the
# flag, or None if the flag plainly says no.
Reason = tuple[str, str | None] | None

_HIDDEN, _CURSOR = "hidden", "hidden cursor"  # kinds in the key-value table
_MAX_VALUE_LENGTH = 40

_c = key_values.c


def update_hidden(transaction: Transaction, visibility: VisibilityFilter) -> None:
    """Update the list from the change log, as a sink would. If the flags change, start anew."""
    flags, last = to_json(sorted(visibility.flags)).decode(), last_change(transaction)
    cursor = transaction.value(select(_c.value).where(_c.kind == _CURSOR, _c.key == flags))
    if cursor is None:
        transaction.execute(delete(key_values).where(_c.kind.in_((_HIDDEN, _CURSOR))))
    if not visibility.flags:
        return
    for batch in changes_between(transaction, int(bytes(cursor or b"0")), last):
        ids = [each.id for each in batch]
        transaction.execute_in(delete(key_values).where(_c.kind == _HIDDEN), _c.key, ids)
        reasons = ((each.id, _reason(each, visibility)) for each in batch)
        transaction.insert(
            key_values, [(_HIDDEN, key, reason) for key, reason in reasons if reason]
        )
    transaction.upsert(key_values, [(_CURSOR, flags, str(last).encode())])


def count_hidden(transaction: Transaction) -> dict[int, Counter[Reason]]:
    """The number of hidden documents, by source and reason."""
    query = (
        select(documents.c.source, _c.value, func.count())
        .select_from(key_values.join(documents, documents.c.id == _c.key))
        .where(_c.kind == _HIDDEN, documents.c.version.is_not(None))
        .group_by(documents.c.source, _c.value)
    )
    found: dict[int, Counter[Reason]] = defaultdict(Counter)
    for source, reason, count in transaction.rows(query):
        found[source][msgspec.json.decode(reason, type=Reason)] = count
    return found


def _reason(document: Document, visibility: VisibilityFilter) -> bytes | None:
    if document.deleted or visibility.is_visible(fields := from_json(document.body)):
        return None
    if (unclear := visibility.unclear_flag(fields)) is None:
        return to_json(None)
    flag, value = unclear
    return to_json((flag, value and value[:_MAX_VALUE_LENGTH]))
