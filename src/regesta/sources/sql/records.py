"""Rows as records: JSON whose bytes stay the same while the row does."""

import json
from collections.abc import Sequence
from datetime import tzinfo

from regesta.formats.sql import key_text, row_key
from regesta.model.document import DELETED, Fields, to_json
from regesta.model.record import Context, Piece, Place, Record, Reject
from regesta.sql.matching import Values
from regesta.sql.values import plain


class Records:
    def __init__(
        self, origin: str, columns: Sequence[str], key: Sequence[str], zone: tzinfo
    ) -> None:
        self._origin, self._key, self._zone = origin, tuple(key), zone
        self._context = Context("sql", envelope="row", columns=tuple(columns), key=self._key)
        self._count = 0

    def key_of(self, values: Values) -> str:
        return key_text([plain(value, self._zone) for value in values])

    def of(self, rows: Sequence[Fields]) -> list[Piece]:
        numbered = enumerate(rows, self._count + 1)
        self._count += len(rows)
        return [self._piece(row, Place(self._origin, number)) for number, row in numbered]

    def deletions(self, keys: Sequence[Values]) -> list[Piece]:
        rows = [dict(zip(self._key, plain(key, self._zone), strict=True)) for key in keys]
        return self.of([row | {DELETED: True} for row in rows])

    def _piece(self, row: Fields, place: Place) -> Piece:
        key = row_key(row, self._key)
        try:
            data = to_json(row)
        except UnicodeEncodeError:
            cause = "the row holds text that is not UTF-8"
            usable = key if key.isprintable() else None
            return Reject(cause, "", place, json.dumps(row).encode(), usable or None)
        if not key:
            return Reject(f"the row's key, {', '.join(self._key)}, is empty", "", place, data)
        return Record(data, self._context, place)
