"""Knowing a delivered record by its bytes, so that it need not be mapped or stored again."""

from collections.abc import Sequence

from regesta.store.database import Store
from regesta.store.deliveries import Delivery, records_like
from regesta.store.transaction import Row


class Recognition:
    """It looks ahead of what is written, so it remembers which stored records are spoken for."""

    def __init__(self, store: Store, source: int) -> None:
        self._store, self._source = store, source
        self._removed: set[str] = set()
        self._claims: dict[int, str] = {}  # the part that each is on its way to

    def give_up(self, part: str) -> None:
        """Other parts may take over this one's records, as a renamed file does."""
        self._removed.add(part)

    def recognise(self, pages: Sequence[tuple[str, Sequence[Delivery]]]) -> None:
        """Set `known` or `twin` in the deliveries of each part."""
        hashes = [delivery.hash for _, deliveries in pages for delivery in deliveries]
        with self._store.reading() as transaction:
            stored = records_like(transaction, self._source, hashes)
        for part, deliveries in pages if stored else ():
            for delivery in deliveries:
                if alike := stored.get(delivery.hash):
                    delivery.known = self._claim(part, alike)
                    delivery.twin = min(alike, key=lambda row: (row.cause is None, row.arrived))

    def release(self, written: Sequence[Delivery]) -> None:
        for delivery in written:
            if delivery.known:
                self._claims.pop(delivery.known.id, None)

    def _claim(self, part: str, alike: Sequence[Row]) -> Row | None:
        for row in sorted(alike, key=lambda row: row.name != part) if len(alike) > 1 else alike:
            is_free = row.name == part or row.missing is not None or row.name in self._removed
            if is_free and self._claims.setdefault(row.id, part) == part:
                return row
        return None
