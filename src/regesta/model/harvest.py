"""The `Source` protocol, and the events that a source yields during a harvest.

A source's records fall into parts: one for each file, or a single one for a server's list. Every
event carries the state to resume from, which is stored in the same transaction as the event.
An event that changes the state is stored before the next one is asked for.

Two events, `Seen` and `AskAbsentKeys`, are questions. The store sends its answer into the source's
generator, which receives it with `keys = yield from ask(question)`.
"""

import re
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, Protocol

from msgspec import Struct

from regesta.model.record import Piece

State = dict[str, Any]  # JSON-like, never secret, and empty before the first harvest
Answer = list[str]  # the keys of records

STAMPS = "stamps"  # the entry of the given state that holds what was `Stamped`, by name
MAX_ABSENT = 1_001

_CLOCK_TOLERANCE = timedelta(minutes=5)  # a reply may take that long


class Opened(Struct):
    """A full listing of `part` starts from its beginning. It may be closed in a later run."""

    part: str
    state: State


class Page(Struct):
    """Records of `part`: entries of its open listing, or else changes to what is stored."""

    part: str
    pieces: Sequence[Piece]
    state: State


class Seen(Struct):
    """Within a listing: the records with these keys still exist, though they are not sent.

    The store answers with the keys for which it has no record, or only a deletion.
    """

    part: str
    keys: Sequence[str]
    state: State


class AskAbsentKeys(Struct):
    """Asks what `Closed` would sweep, so that an absence can be confirmed first.

    The store answers with the keys of those records, up to `MAX_ABSENT`.
    """

    part: str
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


class Damaged(Struct):
    """The damage that made an earlier harvest incomplete is still there. It stops nothing."""

    cause: str
    state: State


class Removed(Struct):
    """`part` no longer exists, as with a deleted file. Its records may turn up in a later part."""

    part: str
    state: State


class Stamped(Struct):
    """Stores a short text under a name, such as a file's size and time, apart from the state."""

    name: str
    stamp: str | None  # None forgets it
    state: State


Event = Opened | Page | Seen | AskAbsentKeys | Closed | Incomplete | Damaged | Removed | Stamped


class Source(Protocol):
    """Where records come from, such as files or an OAI-PMH server."""

    def harvest(self, state: State) -> Iterator[Event]:
        """Yield the events since `state`. Raises a `RegestaError` if the source fails."""


def ask(question: Seen | AskAbsentKeys) -> Generator[Event, Any, Answer]:
    """Yield a question from a source, and return the store's answer."""
    answer: Answer | None = yield question
    if answer is None:  # to go on as if it were empty could delete records that still exist
        raise TypeError(f"{type(question).__name__} got no answer: read events with next_event().")
    return answer


def next_event(events: Iterator[Event], answer: Answer | None) -> Event | None:
    """Get a source's next event, or None at its end. `answer` is for a question just before it."""
    if answer is None or not isinstance(events, Generator):
        return next(events, None)
    with suppress(StopIteration):
        event: Event = events.send(answer)
        return event
    return None


def clock_lead(server_time: datetime | None) -> int | None:
    """Return the seconds by which a server's clock, just read, is ahead of this machine's."""
    return round(server_time.timestamp() - time.time()) if server_time else None


def clock_setback(
    then: datetime | None, lead_then: int | None, now: datetime | None, lead_now: int | None
) -> timedelta:
    """How far a server's clock was put back between two readings.

    Changes made after that have timestamps from before the first reading, so a harvest that asks
    for what has changed since then would miss them.
    """
    if then is None or now is None:
        return timedelta()
    drift = 0 if lead_then is None or lead_now is None else lead_then - lead_now
    setback = max(then - now, timedelta(seconds=drift))
    return setback if setback > _CLOCK_TOLERANCE else timedelta()


@lru_cache(maxsize=1024)
def path_order(part: str) -> tuple[Any, ...]:
    """Return the sort key of a part. Of two with the same record, the later one wins.

    Numbers sort by value, 9 before 10, and the part without a name comes last.
    """
    pieces = re.split(r"([0-9]+)", part)
    return not part, [int(each) if odd % 2 else each for odd, each in enumerate(pieces)], part
