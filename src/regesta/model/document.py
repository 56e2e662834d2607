"""Documents, which a mapping makes of a record: as fields, and encoded as bytes."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from regesta.model.record import Reject

Fields = dict[str, Any]

DELETED = "_deleted"  # the field that marks a deletion
CHILDREN = "_childDocuments_"  # the field for child documents, which are deleted with this one

to_json = msgspec.json.encode
from_json = msgspec.json.Decoder(Fields).decode


class Mapped(Struct, gc=False):
    """The result of mapping one record: any number of documents and deletions, or a skip.

    A deletion is a document with the field `_deleted`. It lacks an `id` when only the store can
    tell which documents came from the record. A skip may carry the deletions that it implies.
    """

    documents: Sequence[Fields]
    key: str | None = None  # the record's identity: its envelope's id, else its first document's
    deleted: bool = False  # the source marks the record as deleted
    skipped: str | None = None  # the name of the rule that skipped it


class Document(Struct, gc=False, array_like=True):
    """A document or a deletion, encoded for the place that it goes to."""

    id: str | None
    body: bytes
    deleted: bool = False


class DatedDocument(Document, gc=False, array_like=True):
    """A live document with its times in the store, in seconds since 1970."""

    created: int = 0
    updated: int = 0


class Outcome(Struct, gc=False, array_like=True):
    """A `Mapped` whose documents are encoded."""

    documents: Sequence[Document]
    key: str | None = None
    deleted: bool = False
    skipped: str | None = None


OutcomeOrReject = Outcome | Reject
