"""The writer that posts documents to Solr, such that a refused document does not stop the rest."""

import re
from collections.abc import Sequence
from pathlib import Path
from uuid import uuid4

from regesta.errors import OutputError
from regesta.indexes.solr.core import SolrCore, UpdateFailure
from regesta.indexes.solr.documents import SolrEncoder, with_descendants
from regesta.indexes.solr.syntax import TIMESTAMP
from regesta.model.document import Document, from_json, to_json
from regesta.model.schema import Schema
from regesta.model.sink import Refusal

_MAX_DOCUMENTS = 1_000  # in one request
_MAX_REQUEST_BYTES = 8 * 2**20
_MAX_UNEXPLAINED = 20  # server errors in a row, after which the documents cannot be the cause
_DETAIL_CHARACTERS = 500

_NAMED = re.compile(r"\[doc=(.*?)\] |document id (.*?) to the index", re.DOTALL)
_FIELD = re.compile(r"""field(?: ['"]|=['"]?|: | (?=\S+: ))([\w.-]+)""")


class SolrWriter:
    """Posts additions and deletions to a core, in their order."""

    needs_ids = True

    def __init__(
        self,
        url: str,
        *,
        user: str | None = None,
        password: str | None = None,
        ca_file: Path | None = None,
    ) -> None:
        self.core = SolrCore(url, user, password, ca_file)
        self.address = self.core.address
        self._unexplained = 0
        self._new_fields: _NewTextFields | None = None

    @property
    def encode(self) -> SolrEncoder:
        schema = self.core.schema
        return SolrEncoder(schema.key, schema.field("id") is not None)

    def schema(self) -> Schema:
        return self.core.schema

    def write(self, documents: Sequence[Document]) -> Sequence[Refusal]:
        """Post documents, and return those that Solr refuses.

        Solr stops at the first bad document of a request, so requests shrink until that one is
        alone. They double again after a success, which keeps the work near linear however many are
        bad. Whatever was in a failed request is sent again, in its order.
        """
        if self.core.schema.open:
            self._introduce_text_fields(documents)
        refusals = []
        start, size, suspect = 0, _MAX_DOCUMENTS, -1
        while start < len(documents):
            window = _within_size_limit(
                documents[start : start + (1 if start == suspect else size)]
            )
            failure = self._post(window)
            if failure and len(window) > 1:
                position = _position_named(failure, window)
                suspect = -1 if position is None else start + position
                size = len(window) // 2 if position is None else max(position, 1)
                continue
            if failure and (failure := self._confirm(failure, window)):
                refusals.append(Refusal(start, _cause(failure), _shorten(failure.message)))
            else:
                size = min(2 * size, _MAX_DOCUMENTS)
                self._unexplained = 0
            start += len(window)
        return refusals

    def commit(self) -> None:
        if failure := self.core.update(b'{"commit":{}}'):
            raise OutputError(f"{self.address} could not commit: {_shorten(failure.message)}")

    def close(self) -> None:
        """Close the connection, with no rollback, which would undo other writers' updates too."""
        self.core.close()
        self._new_fields = None

    def _introduce_text_fields(self, documents: Sequence[Document]) -> None:
        """Send a sample with words in each new field, and its deletion in the same request."""
        self._new_fields = self._new_fields or _NewTextFields(self.core.schema)
        if names := self._new_fields.among(documents):
            id = self._unused_id()
            sample = to_json(dict.fromkeys(names, "some words") | {self.core.schema.key: id})
            self._post([Document(id, sample), Document(id, b"", deleted=True)])

    def _post(self, documents: Sequence[Document]) -> UpdateFailure | None:
        if len(documents) == 1 and documents[0].deleted and documents[0].id is None:
            return UpdateFailure(400, "[doc=] a deletion needs an id")
        commands = [
            b'"delete":{"id":%s}' % to_json(it.id) if it.deleted else b'"add":{"doc":%s}' % it.body
            for it in documents
        ]
        return self.core.update(b"{%s}" % b",".join(commands))

    def _confirm(self, failure: UpdateFailure, alone: Sequence[Document]) -> UpdateFailure | None:
        """Blame a document only if Solr names it, or if a healthy core fails on it again."""
        if "[doc=" in failure.message:
            return failure
        self._unexplained += failure.status >= 500
        if self._unexplained > _MAX_UNEXPLAINED or not self._is_healthy():
            raise OutputError(
                f"{self.address} takes no updates; see Solr's log. {_shorten(failure.message)}"
            )
        return self._post(alone)

    def _is_healthy(self) -> bool:
        """Tell whether the core can delete an id that no document has."""
        return self._post([Document(self._unused_id(), b"", deleted=True)]) is None

    def _unused_id(self) -> str:
        key = self.core.schema.field(self.core.schema.key)
        return str(1 - 2**31 if key and key.type == "integer" else uuid4())


class _NewTextFields:
    """Finds the text fields that a schemaless core has not seen yet.

    Such a core types a new field by its first value. After the ISBN "0123456789" it would drop
    leading zeros, and refuse every ISBN that ends in X. So the writer sends it plain words first.
    """

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._seen: set[str] = set()

    def among(self, documents: Sequence[Document]) -> list[str]:
        names = []
        for root in (from_json(it.body) for it in documents if not it.deleted):
            for fields in with_descendants(root):
                for name in [name for name in fields if name not in self._seen]:
                    values = fields[name] if isinstance(fields[name], list) else [fields[name]]
                    if values := [value for value in values if value not in (None, "")]:
                        self._seen.add(name)
                        if self._schema.field(name) is None and any(map(_is_text, values)):
                            names.append(name)
        return names


def _is_text(value: object) -> bool:
    return isinstance(value, str) and not TIMESTAMP.fullmatch(value)


def _within_size_limit(documents: Sequence[Document]) -> Sequence[Document]:
    size = 0
    for count, document in enumerate(documents):
        size += len(document.body)
        if size > _MAX_REQUEST_BYTES and count:
            return documents[:count]
    return documents


def _position_named(failure: UpdateFailure, window: Sequence[Document]) -> int | None:
    """Return the position of the document that Solr's message names."""
    match = _NAMED.search(failure.message)
    name = match and (match[1] or match[2])
    return next((n for n, it in enumerate(window) if name and it.id == name), None)


def _cause(failure: UpdateFailure) -> str:
    if failure.status == 413:
        return "the document is larger than Solr or its proxy allows"
    field = _FIELD.search(failure.message)
    return f'Solr refused the field "{field[1]}"' if field else "Solr refused the document"


def _shorten(message: str) -> str:
    """Cut out a long message's middle. Solr quotes a bad value in full, before the reason."""
    half = _DETAIL_CHARACTERS // 2
    is_short = len(message) <= _DETAIL_CHARACTERS
    return message if is_short else f"{message[:half]} … {message[-half:]}"
