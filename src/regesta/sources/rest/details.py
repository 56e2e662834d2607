"""For an API whose list holds only ids: one request for each record."""

from io import BytesIO
from urllib.parse import quote

from regesta import net
from regesta.errors import ConfigError, InputError
from regesta.formats.format import ReadOptions
from regesta.formats.inputs import read_stream
from regesta.formats.text import as_bytes, to_text
from regesta.formats.xml.tags import TAG, as_text
from regesta.model.record import Piece
from regesta.sources.remote import Stopped

_FAILURES_IN_A_ROW = 3


class Details:
    def __init__(self, client: net.Client, template: str, record: str | None) -> None:
        self.problem: str | None = None  # why some record could not be fetched
        self._client = client
        self._template = template
        self._record = record
        self._failures = 0

    def fetch(self, identifier: str) -> list[Piece] | None:
        """None if the record is gone. One that fails otherwise sets `problem`."""
        if not identifier:
            raise ConfigError(f'{self._client.address} lists an item without an id; check "id"')
        is_address = self._template == "{id}"
        url = self._template.replace(
            "{id}", identifier if is_address else quote(identifier, safe="")
        )
        try:
            pieces = self._split(self._client.request(url=url), identifier)
        except net.RetryLaterError:
            raise
        except (net.TransientError, net.TerminalError, InputError) as error:
            if (
                isinstance(error, net.TerminalError)
                and error.reply
                and error.reply.status in (404, 410)
            ):
                return None
            self.problem = f"the record {net.mask_url(identifier)} cannot be fetched: {error}"
            self._failures += 1
            if self._failures >= _FAILURES_IN_A_ROW:
                raise Stopped(self.problem) from None
            return []
        self._failures = 0
        return pieces

    def _split(self, reply: net.Reply, identifier: str) -> list[Piece]:
        origin = f"{self._client.address} id {net.mask_url(identifier)}"
        record = self._record or _whole(reply.body)
        if record.lower() == "html":
            raise InputError(f'the reply is a web page ("{net.excerpt(reply.body)}")')
        pieces = list(read_stream(BytesIO(reply.body), origin, ReadOptions(record=record)))
        if not pieces:
            raise InputError("the reply is empty")
        return pieces


def _whole(body: bytes) -> str:
    """The path that makes the whole reply one record."""
    text = as_bytes(to_text(body))
    root = TAG.search(text) if text.lstrip().startswith(b"<") else None
    return as_text(root[3]) if root else "."
