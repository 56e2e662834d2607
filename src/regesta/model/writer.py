"""The seam between the pipeline and whatever receives documents."""

from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec import Struct

from regesta.model.document import Document, Fields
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
