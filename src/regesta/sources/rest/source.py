"""A paged REST API as a source."""

import time
from collections.abc import Callable, Generator, Iterator, Mapping
from datetime import datetime, timedelta
from itertools import compress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from regesta import net
from regesta.model.document import DELETED
from regesta.model.harvest import Closed, Closing, Event, Opened, Page, clock_lead, clock_setback
from regesta.model.record import Notice, Piece, Record
from regesta.model.settings import read_settings
from regesta.sources.novelty import Novelty
from regesta.sources.remote import CLOCK_PUT_BACK, PART, Progress, RemoteSource, Stopped
from regesta.sources.rest.details import Details
from regesta.sources.rest.page import RestPage, body_of
from regesta.sources.rest.settings import RestSettings
from regesta.sources.rest.values import text_at
from regesta.sources.rest.walk import Walk

_DETAILS_AT_ONCE = 100
_NO = ("", "false", "0", "no")


class RestProgress(Progress, kw_only=True, omit_defaults=True):
    """It holds no place in the list: by the next run, an offset or cursor would be out of date."""

    since: datetime | None = None  # when the last complete list began, by the server's clock
    lead: int | None = None  # of that clock over ours, in seconds
    size: int = 0  # of the last full listing


class RestSource(RemoteSource[RestProgress]):
    progress_type = RestProgress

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

    def _harvest(self, client: net.Client, progress: RestProgress) -> Iterator[Event]:
        settings = self._settings
        if settings.since_param and progress.since and not self._sweep_is_due(progress):
            changes = _Listing(client, settings, progress)
            yield from changes.read({settings.since_param: self._spelt(progress.since)})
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
        walk = yield from listing.read({})
        if walk.may_have_skipped or walk.looks_capped(progress.size):
            closing = Closing(PART, progress.state())
            yield closing
            if closing.absent:
                walk = yield from listing.read({})
                walk.refuse_a_likely_cap(progress.size)
        progress.size = walk.size
        progress.since, progress.lead, progress.swept = listing.started, listing.lead, time.time()
        yield Closed(PART, progress.state())

    def _spelt(self, since: datetime) -> str:
        moment = since - timedelta(hours=self._settings.overlap_hours)
        if self._settings.since_format == "unix":
            return str(int(moment.timestamp()))
        return moment.strftime(self._settings.since_format or "%Y-%m-%dT%H:%M:%SZ")


class _Listing:
    """Delivers each record of a list once, however often the list is read."""

    def __init__(self, client: net.Client, settings: RestSettings, progress: RestProgress) -> None:
        self.started: datetime | None = None
        self.lead: int | None = None
        self.needs_sweep = False  # a record is gone, which only a full listing can tell the store
        self._client = client
        self._settings = settings
        self._state = progress.state()
        self._delivered = Novelty()

    def read(self, params: dict[str, str]) -> Generator[Event, None, Walk]:
        walk = Walk(self._client, self._settings, params)
        yield from self._deliver(walk)
        if walk.has_shrunk:
            yield from self._deliver(Walk(self._client, self._settings, params))
        return walk

    def _deliver(self, walk: Walk) -> Iterator[Event]:
        settings = self._settings
        details = settings.detail and Details(self._client, settings.detail, settings.detail_record)
        for page in walk:
            if not self.started:
                self.started = net.http_date(page.reply.headers.get("date", ""))
                self.lead = clock_lead(self.started)
            for pieces in self._fetched(page, details) if details else [self._new(page.pieces)]:
                yield Page(PART, [self._marked(piece) for piece in pieces], self._state)
        if details and details.problem:
            raise Stopped(details.problem)

    def _new(self, pieces: list[Piece]) -> list[Piece]:
        contents = [piece if isinstance(piece, Notice) else piece.data for piece in pieces]
        return list(compress(pieces, self._delivered.of(contents)))

    def _fetched(self, page: RestPage, details: Details) -> Iterator[list[Piece]]:
        listed = list(dict.fromkeys(page.ids(self._settings.id)))
        pieces: list[Piece] = []
        try:
            for identifier in compress(listed, self._delivered.of(listed)):
                fetched = details.fetch(identifier)
                pieces += (
                    [self._gone("a listed record was not found")] if fetched is None else fetched
                )
                if len(pieces) >= _DETAILS_AT_ONCE:
                    yield pieces
                    pieces = []
        except (Stopped, net.RetryLaterError):
            yield pieces
            raise
        yield pieces

    def _marked(self, piece: Piece) -> Piece:
        path, wanted = self._settings.deleted, self._settings.deleted_value
        if not path or not isinstance(piece, Record) or (body := body_of(piece)) is None:
            return piece
        marker = text_at(body, path).lower()
        if not (marker == wanted.lower() if wanted else marker not in _NO):
            return piece
        if not isinstance(body, dict):
            return self._gone("a record marked as deleted was left out")
        return replace(piece, data=msgspec.json.encode(body | {DELETED: True}))

    def _gone(self, text: str) -> Notice:
        self.needs_sweep = True
        return Notice(text, self._client.address)
