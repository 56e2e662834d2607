"""What a source tells the store during a harvest.

A source's records fall into parts: one for each file, or a single one for a server's list. Every
event carries the state to resume from, which is stored in the same transaction as the event.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from msgspec import Struct

from regesta.model.record import Piece

State = dict[str, Any]  # JSON-like, never secret, and empty before the first harvest


class Opened(Struct):
    """A full listing of `part` begins. It may be closed in a later run, after a resumption."""

    part: str
    state: State


class Page(Struct):
    """Records of `part`: within a listing, or else changes to what is stored."""

    part: str
    pieces: Sequence[Piece]
    state: State


class Seen(Struct):
    """Within a listing: the records with these keys still exist, though they are not sent."""

    part: str
    keys: Sequence[str]
    state: State


class Closed(Struct):
    """The listing is complete: records of `part` that it did not name have left the source."""

    part: str
    state: State


class Incomplete(Struct):
    """The harvest of `part` stopped short. What came is kept, and no deletion is inferred."""

    part: str
    cause: str
    state: State


Event = Opened | Page | Seen | Closed | Incomplete


class Source(Protocol):
    def harvest(self, state: State) -> Iterator[Event]:
        """Tell what has changed since `state`. Raises a `RegestaError` if the source fails."""
