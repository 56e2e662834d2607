"""The REST source: its state, and one harvest of the changed records or of all of them."""

import time
from collections.abc import Callable, Generator, Iterator, Mapping
from datetime import datetime, timedelta
from io import BytesIO
from itertools import compress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from regesta import net
from regesta.errors import ConfigError, InputError
from regesta.formats.format import ReadOptions
from regesta.formats.inputs import read_stream
from regesta.formats.text import as_bytes, to_text
from regesta.formats.xml.tags import TAG, as_text
from regesta.model.document import DELETED
from regesta.model.harvest import (
    AskAbsentKeys,
    Closed,
    Event,
    Opened,
    Page,
    ask,
    clock_lead,
    clock_setback,
)
from regesta.model.record import Notice, Piece, Record
from regesta.model.settings import read_settings
from regesta.sources.remote import (
    CLOCK_PUT_BACK,
    PART,
    DuplicateFilter,
    IncompleteList,
    RemoteSource,
    RemoteState,
)
from regesta.sources.rest.page import RestPage, body_of, text_at
from regesta.sources.rest.paging import RestPager
from regesta.sources.rest.settings import RestSettings

_MAX_FAILURES_IN_A_ROW = 3

_DETAILS_PER_PAGE = 100
_FALSE_VALUES = ("", "false", "0", "no")


class RestState(RemoteState, kw_only=True, omit_defaults=True):
    """The state that a REST source keeps from one run to the next.

    It holds no position in the list: by the next run, an offset or cursor would be out of date.
    """

    since: datetime | None = None  # when the last complete list began, by the server's clock
    lead: int | None = None  # of that clock over ours, in seconds
    size: int = 0  # of the last full listing


class RestSource(RemoteSource[RestState]):
    """A source that harvests a paged REST API."""

    state_type = RestState

    def __init__(
        self,
        table: Mapping[str, Any],
        folder: Path,
        sleep: Callable[[float], object] = time.sleep,
    ) -> None:
        self._settings = settings = read_settings(table, RestSettings)
        settings.check()
        selection = [settings.record, settings.id, settings.since_param, settings.since_format]
        selection += [net.mask_url(settings.detail or ""), settings.detail_record]
        selection += [settings.deleted, settings.deleted_value]
        super().__init__(settings.rest, settings, folder, selection, sleep)

    def _harvest(self, client: net.Client, progress: RestState) -> Iterator[Event]:
        settings = self._settings
        if settings.since_param and progress.since and not self._sweep_is_due(progress):
            changes = _Listing(client, settings, progress)
            yield from changes.read({settings.since_param: self._format_since(progress.since)})
            setback = clock_setback(progress.since, progress.lead, changes.started, changes.lead)
            if setback > timedelta(hours=settings.overlap_hours):
                yield Page(PART, [Notice(CLOCK_PUT_BACK, client.address)], progress.state())
            elif not changes.needs_sweep:
                if changes.started:
                    progress.since, progress.lead = changes.started, changes.lead
                yield Page(PART, [], progress.state())
                return
        listing = _Listing(client, settings, progress)
        yield Opened(PART, progress.state())
        pager = yield from listing.read({})
        if pager.may_have_skipped or pager.looks_capped(progress.size):
            absent = yield from ask(AskAbsentKeys(PART, progress.state()))
            if absent:
                pager = yield from listing.read({})
                pager.check_not_capped(progress.size)
        progress.size = pager.size
        progress.since, progress.lead, progress.swept = listing.started, listing.lead, time.time()
        yield Closed(PART, progress.state())

    def _format_since(self, since: datetime) -> str:
        moment = since - timedelta(hours=self._settings.overlap_hours)
        if self._settings.since_format == "unix":
            return str(int(moment.timestamp()))
        return moment.strftime(self._settings.since_format or "%Y-%m-%dT%H:%M:%SZ")


class _DetailFetcher:
    """Fetches each record with a request of its own, for an API whose list holds only ids."""

    def __init__(self, client: net.Client, template: str, record: str | None) -> None:
        self.problem: str | None = None  # why some record could not be fetched
        self._client = client
        self._template = template
        self._record = record
        self._failures = 0

    def fetch(self, identifier: str) -> list[Piece] | None:
        """Fetch a record, or return None if it is gone. Any other failure sets `problem`."""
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
            if self._failures >= _MAX_FAILURES_IN_A_ROW:
                raise IncompleteList(self.problem) from None
            return []
        self._failures = 0
        return pieces

    def _split(self, reply: net.Reply, identifier: str) -> list[Piece]:
        origin = f"{self._client.address} id {net.mask_url(identifier)}"
        record = self._record or _root_path(reply.body)
        if record.lower() == "html":
            raise InputError(f'the reply is a web page ("{net.excerpt(reply.body)}")')
        pieces = list(read_stream(BytesIO(reply.body), origin, ReadOptions(record=record)))
        if not pieces:
            raise InputError("the reply is empty")
        return pieces


class _Listing:
    """Delivers each record of a list once, however often the list is read."""

    def __init__(self, client: net.Client, settings: RestSettings, progress: RestState) -> None:
        self.started: datetime | None = None
        self.lead: int | None = None
        self.needs_sweep = False  # a record is gone, which only a full listing can tell the store
        self._client = client
        self._settings = settings
        self._state = progress.state()
        self._delivered = DuplicateFilter()

    def read(self, params: dict[str, str]) -> Generator[Event, None, RestPager]:
        pager = RestPager(self._client, self._settings, params)
        yield from self._deliver(pager)
        if pager.has_shrunk:
            yield from self._deliver(RestPager(self._client, self._settings, params))
        return pager

    def _deliver(self, pager: RestPager) -> Iterator[Event]:
        settings = self._settings
        details = settings.detail and _DetailFetcher(
            self._client, settings.detail, settings.detail_record
        )
        for page in pager:
            if not self.started:
                self.started = net.http_date(page.reply.headers.get("date", ""))
                self.lead = clock_lead(self.started)
            for pieces in self._fetched(page, details) if details else [self._new(page.pieces)]:
                yield Page(
                    PART, [self._apply_deletion_mark(piece) for piece in pieces], self._state
                )
        if details and details.problem:
            raise IncompleteList(details.problem)

    def _new(self, pieces: list[Piece]) -> list[Piece]:
        contents = [piece if isinstance(piece, Notice) else piece.data for piece in pieces]
        return list(compress(pieces, self._delivered.of(contents)))

    def _fetched(self, page: RestPage, details: _DetailFetcher) -> Iterator[list[Piece]]:
        listed = list(dict.fromkeys(page.ids(self._settings.id)))
        pieces: list[Piece] = []
        try:
            for identifier in compress(listed, self._delivered.of(listed)):
                fetched = details.fetch(identifier)
                pieces += (
                    [self._gone("a listed record was not found")] if fetched is None else fetched
                )
                if len(pieces) >= _DETAILS_PER_PAGE:
                    yield pieces
                    pieces = []
        except (IncompleteList, net.RetryLaterError):
            yield pieces
            raise
        yield pieces

    def _apply_deletion_mark(self, piece: Piece) -> Piece:
        path, wanted = self._settings.deleted, self._settings.deleted_value
        if not path or not isinstance(piece, Record) or (body := body_of(piece)) is None:
            return piece
        marker = text_at(body, path).lower()
        if not (marker == wanted.lower() if wanted else marker not in _FALSE_VALUES):
            return piece
        if not isinstance(body, dict):
            return self._gone("a record marked as deleted was left out")
        return replace(piece, data=msgspec.json.encode(body | {DELETED: True}))

    def _gone(self, text: str) -> Notice:
        self.needs_sweep = True
        return Notice(text, self._client.address)


def _root_path(body: bytes) -> str:
    """Return the path that makes the whole reply one record."""
    text = as_bytes(to_text(body))
    root = TAG.search(text) if text.lstrip().startswith(b"<") else None
    return as_text(root[3]) if root else "."
