"""A repository's reply, split into records."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from io import BytesIO

from regesta import net
from regesta.errors import BadRecord, InputError
from regesta.formats.format import ReadOptions
from regesta.formats.inputs import read_stream
from regesta.formats.xml.envelope import open_envelope
from regesta.formats.xml.oai import read_reply
from regesta.formats.xml.parse import parse_xml, read_header
from regesta.model.record import Header, Notice, Piece, Place, Record, Reject
from regesta.sources.oai.dates import read_date


class Answer:
    def __init__(self, reply: net.Reply, origin: str) -> None:
        envelope = read_reply(reply.body)
        size = envelope.token_attributes.get("completeListSize", "").strip()
        self.reply = reply
        self.origin = origin
        self.is_oai = envelope.is_oai
        self.verb = envelope.verb
        self.whole = envelope.whole
        self.token = envelope.token
        self.size = int(size) if size.isdecimal() and len(size) < 16 else 0
        self.date: datetime | None = read_date(envelope.response_date) or net.http_date(
            reply.headers.get("date", "")
        )
        # Beside a real complaint, noRecordsMatch says nothing.
        errors = sorted(envelope.errors, key=lambda error: error[0] == "noRecordsMatch")
        code, self.complaint = errors[0] if errors else ("", "")
        self.error = code or ("an error" if errors else "")

        self.pieces: list[Piece] = []
        self.headers: list[tuple[Header, bool]] = []  # and whether the record is deleted
        self.deletions: dict[Place, str] = {}
        self.nameless = 0  # records whose identifier cannot be read
        if envelope.has_records:
            for piece in self._split(ReadOptions()):
                self._take(piece)

    def elements(self, path: str) -> Iterator[dict[str, str]]:
        """The texts within each such element, by name: for replies that hold no records."""
        with suppress(InputError):
            for piece in self._split(ReadOptions(format="xml", record=path)):
                with suppress(BadRecord):
                    if isinstance(piece, Record):
                        yield {
                            child.tag.rpartition("}")[2]: (child.text or "").strip()
                            for child in parse_xml(piece).body.iterchildren("*")
                        }

    def _split(self, options: ReadOptions) -> Iterator[Piece]:
        try:
            yield from read_stream(BytesIO(self.reply.body), self.origin, options)
        except InputError:
            if self.whole:
                raise

    def _take(self, piece: Piece) -> None:
        if isinstance(piece, Reject) and not self.whole:
            return  # the page is asked for again, and the harvest counts as incomplete
        self.pieces.append(piece)
        if isinstance(piece, Notice):
            return
        header, is_deleted = _header(piece)
        if not header.id:
            self.nameless += 1
            return
        self.headers.append((header, is_deleted))
        if is_deleted:
            self.deletions[piece.place] = header.id


def _header(piece: Record | Reject) -> tuple[Header, bool]:
    if isinstance(piece, Reject):
        return Header(piece.key or ""), False
    if live := open_envelope(piece.data):
        return live[0], False
    try:
        return read_header(piece)
    except BadRecord as fault:
        return Header(fault.key or ""), False
