"""The seam between the store's change log and whatever follows it.

One run with a sink goes like this:

1. `open` with the stamp that was stored beside the sink's cursor.
2. By the `Condition` that it gives, `write` the changes since the cursor, the documents that are
   `differing`, or all of them. Unless the sink is in step, also delete what is left over: those
   of its `ids` that the store knows as deleted, and those of its `owned_ids` that are not live.
3. `commit`, then store the new cursor and `stamp` in one transaction.

A crash between the commit and that transaction leaves a stamp that no longer fits, so the next
run compares. `verify` is the same comparison, whatever the condition.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from functools import partial
from typing import Protocol, runtime_checkable

from msgspec import Struct

from regesta.errors import BadRecord
from regesta.model.document import DELETED, Document, Fields, from_json, to_json
from regesta.model.schema import Schema

Encode = Callable[[Fields], bytes]


class Refusal(Struct, frozen=True):
    """One document that the receiver would not take."""

    index: int  # its position in the documents that were given to `write`
    cause: str
    detail: str


class Writer(Protocol):
    """A file or an index that takes documents and deletions in order."""

    @property
    def encode(self) -> Encode:
        """Makes `Document.body`, or raises `BadRecord`. It runs in workers, so it must pickle."""

    @property
    def needs_ids(self) -> bool:
        """True of an index, where a document replaces any other with its id."""

    def schema(self) -> Schema | None:
        """The fields that the receiver allows, if it has a say."""

    def write(self, documents: Sequence[Document]) -> Sequence[Refusal]:
        """Send documents on. One that is refused costs only itself."""

    def commit(self) -> None:
        """Make all that was written durable and visible."""

    def close(self) -> None:
        """Let go, and drop what was not committed where that is possible."""


# MERGED The seam between the store's change log and whatever follows it.
# MERGED
# MERGED One run with a sink goes like this:
# MERGED
# MERGED 1. `open` with the stamp that was stored beside the sink's cursor.
# MERGED 2. By the `Condition` that it gives, `write` the changes since the cursor, the documents that are
# MERGED    `differing`, or all of them. Unless the sink is in step, also delete what is left over: those
# MERGED    of its `ids` that the store knows as deleted, and those of its `owned_ids` that are not live.
# MERGED 3. `commit`, then store the new cursor and `stamp` in one transaction.
# MERGED
# MERGED A crash between the commit and that transaction leaves a stamp that no longer fits, so the next
# MERGED run compares. `verify` is the same comparison, whatever the condition.
class Condition(Enum):
    IN_STEP = "in step"  # untouched since the stamp: the changes since the cursor are enough
    CHANGED = "changed"  # written to by others, or ahead of a restored store: compare
    UNKNOWN = "unknown"  # new, wiped, damaged, replaced or restored: write every live document


class Sink(Writer, Protocol):
    """A writer that is kept equal to the store.

    Its `encode` is `to_json`, so bodies go from the store to `write` as they are; what the sink
    cannot take comes back as a `Refusal`. Making one reaches no server and changes no file, and
    only `write` and `commit` ever change anything. After `close` it can be opened again.
    """

    @property
    def is_snapshot(self) -> bool:
        """If so, a commit replaces everything: write all live documents, or do not commit."""

    @property
    def place(self) -> str:
        """Its address or path, without secrets."""

    def open(self, stamp: str | None) -> Condition:
        """Tell how the sink stands to the state that `stamp` describes. Call this first."""

    def stamp(self) -> str:
        """Describes what the sink holds now, in a short text that only the sink understands."""

    def ids(self) -> Iterator[str]:
        """Every id that the sink holds as of its last commit, other people's included."""

    def owned_ids(self) -> Iterator[str]:
        """The ids that are this project's even if it never wrote them.

        In a shared index those that match the `owns` query; in a sink of its own, all.
        """

    def differing(self, documents: Sequence[Document]) -> Sequence[Document]:
        """Those of a batch of live documents that the sink lacks, or holds with other content."""


class PlainSink(ABC):
    """A `Sink` that takes any field and at once, and holds other people's documents too."""

    encode = staticmethod(to_json)
    needs_ids = True
    is_snapshot = False
    place: str

    @abstractmethod
    def write(self, documents: Sequence[Document]) -> Sequence[Refusal]: ...
    @abstractmethod
    def stamp(self) -> str: ...
    @abstractmethod
    def ids(self) -> Iterator[str]: ...
    @abstractmethod
    def differing(self, documents: Sequence[Document]) -> Sequence[Document]: ...

    def open(self, stamp: str | None) -> Condition:
        if stamp is None:
            return Condition.UNKNOWN
        return Condition.IN_STEP if stamp == self.stamp() else Condition.CHANGED

    def owned_ids(self) -> Iterator[str]:
        return iter(())

    def schema(self) -> Schema | None:
        return None

    def commit(self) -> None:
        return None

    def close(self) -> None:
        return None


@runtime_checkable
class PartlyComparableSink(Protocol):
    """A sink that cannot be asked about all that it was sent."""

    def unknown(self, documents: Sequence[Document]) -> Sequence[Document]:
        """Those of a batch that it cannot compare. `differing` leaves them out."""


@runtime_checkable
class SharedSink(Protocol):
    """An index that other projects or programs may write to."""

    @property
    def is_shared(self) -> bool:
        """False if every document in it is this project's to replace."""

    def unadopted(self, ids: Sequence[str]) -> set[str]:
        """Those under which it holds a document that the `owns` query does not match."""

    def holding(self, documents: Sequence[Document]) -> set[str]:
        """The ids of those that it holds as they are, enrichments aside. Ids may repeat."""


PendingWrite = Callable[[], Sequence[Refusal]]


@runtime_checkable
class ConcurrentSink(Protocol):
    """A sink that mostly waits for a server, so that its writes are worth overlapping."""

    def concurrency(self) -> int:
        """How many batches, with no id in common, may be on their way at once."""

    def prepare_write(self, documents: Sequence[Document]) -> PendingWrite:
        """Do our own share of `write`. The rest may be called in another thread."""


def write_recoded(writer: Writer, documents: Sequence[Document]) -> Sequence[Refusal]:
    """Write the store's JSON documents to a writer that has an encoding or a schema of its own."""
    return prepare_recoded(writer, documents)()


def prepare_recoded(writer: Writer, documents: Sequence[Document]) -> PendingWrite:
    encode, schema = writer.encode, writer.schema()
    if encode is to_json and schema is None:
        return partial(writer.write, documents)
    refusals, recoded, positions = [], [], []
    for position, document in enumerate(documents):
        try:
            recoded.append(_recode(document, encode, schema))
            positions.append(position)
        except BadRecord as error:
            refusals.append(Refusal(position, error.cause, error.detail))

    def send() -> Sequence[Refusal]:
        later = [Refusal(positions[it.index], it.cause, it.detail) for it in writer.write(recoded)]
        return sorted(refusals + later, key=lambda refusal: refusal.index)

    return send


def _recode(document: Document, encode: Encode, schema: Schema | None) -> Document:
    fields = {"id": document.id, DELETED: True} if document.deleted else from_json(document.body)
    if schema:
        schema.check(fields)
        if (key := schema.id_of(fields)) != document.id:
            raise BadRecord(f'"{schema.key}" differs from the id', f"{key} is not {document.id}")
    return Document(document.id, encode(fields), document.deleted)
