"""The protocols of what receives documents: a `Writer` takes them, and a `Sink` follows the store.

One run with a sink goes like this:

1. `open` it with the stamp that was stored beside the sink's cursor.
2. By the `Condition` that it gives, `write` the changes since the cursor, the documents that are
   `differing`, or all of them. Unless the sink is in step, also delete those of its `ids` that the
   store knows as deleted, and its orphans: those of its `owned_ids` that are not live.
3. `commit`, then store the new cursor and `stamp` in one transaction.

A crash between the commit and that transaction leaves a stamp that no longer fits, so the next run
compares. `verify` is the same comparison, whatever the condition.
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
    """A document that a writer or sink did not take."""

    index: int  # its position in the documents that were given to `write`
    cause: str
    detail: str


class Writer(Protocol):
    """A file or an index that takes documents and deletions in order."""

    @property
    def encode(self) -> Encode:
        """The function that makes `Document.body`, or raises `BadRecord`.

        It runs in workers, so it must pickle.
        """

    @property
    def needs_ids(self) -> bool:
        """Whether documents must have ids, as in an index, where one replaces another by its id."""

    def schema(self) -> Schema | None:
        """Return the fields that the receiver allows, or None if it takes any."""

    def write(self, documents: Sequence[Document]) -> Sequence[Refusal]:
        """Write documents, and return the refusals. A refusal affects no other document."""

    def commit(self) -> None:
        """Make all that was written durable and visible."""

    def close(self) -> None:
        """Release all resources, and drop what was not committed where that is possible."""


class Condition(Enum):
    """How a sink's content relates to its last stamp, and so what a run must write to it."""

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
        """Whether a commit replaces everything. Then write all live documents, or do not commit."""

    @property
    def place(self) -> str:
        """Its address or path, without secrets."""

    def open(self, stamp: str | None) -> Condition:
        """Compare the sink with the state that `stamp` describes. Call this first."""

    def stamp(self) -> str:
        """Describe the sink's present content, in a short text that only the sink understands."""

    def ids(self) -> Iterator[str]:
        """Yield every id that the sink holds as of its last commit, other people's included."""

    def owned_ids(self) -> Iterator[str]:
        """Yield the ids that are this project's even if it never wrote them.

        In a shared index they are those that match the `owns` query; in a sink of its own, all.
        """

    def differing(self, documents: Sequence[Document]) -> Sequence[Document]:
        """Return those of the live `documents` that the sink lacks, or holds with other content."""


class PlainSink(ABC):
    """A base class for simple sinks, as in plugins.

    It takes any field, needs no commit, and may hold other people's documents too.
    """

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
    """A sink that cannot read back every document that it was sent."""

    def not_comparable(self, documents: Sequence[Document]) -> Sequence[Document]:
        """Return the documents that it cannot compare. `differing` leaves them out."""


@runtime_checkable
class SharedSink(Protocol):
    """An index that other projects or programs may write to."""

    @property
    def is_shared(self) -> bool:
        """False if every document in it is this project's to replace."""

    def ids_outside_owns(self, ids: Sequence[str]) -> set[str]:
        """Return the ids under which it holds a document that the `owns` query does not match."""

    def unchanged_ids(self, documents: Sequence[Document]) -> set[str]:
        """Return the ids of the documents that it holds unchanged, apart from enrichments.

        Ids may repeat in `documents`.
        """


PendingWrite = Callable[[], Sequence[Refusal]]


@runtime_checkable
class ConcurrentSink(Protocol):
    """A sink that mostly waits for a server, and so gains from several writes at once."""

    def concurrency(self) -> int:
        """Return how many batches, with no id in common, may be written at once."""

    def prepare_write(self, documents: Sequence[Document]) -> PendingWrite:
        """Do the local part of `write`, and return the rest, which may run in another thread."""


def write_recoded(writer: Writer, documents: Sequence[Document]) -> Sequence[Refusal]:
    """Write the store's JSON documents to a writer that has an encoding or a schema of its own."""
    return prepare_recoded(writer, documents)()


def prepare_recoded(writer: Writer, documents: Sequence[Document]) -> PendingWrite:
    """Re-encode the store's JSON documents for a writer, and return the call that writes them."""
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
