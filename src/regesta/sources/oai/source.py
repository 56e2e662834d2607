"""An OAI-PMH repository as a source."""

import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from msgspec import Struct, field

from regesta import net
from regesta.model.harvest import (
    MAX_ABSENT,
    Closed,
    Closing,
    Event,
    Opened,
    Page,
    Seen,
    State,
    clock_setback,
)
from regesta.model.record import Header, Notice, Piece, Record
from regesta.model.settings import read_settings
from regesta.sources.oai.paging import OaiCursor, OaiPager
from regesta.sources.oai.repository import (
    DateRange,
    OaiResponse,
    Repository,
    changes_since,
    with_late_changes,
)
from regesta.sources.remote import (
    CLOCK_PUT_BACK,
    PART,
    IncompleteList,
    RemoteSettings,
    RemoteSource,
    RemoteState,
)


class SetState(Struct, omit_defaults=True):
    """Each set has dates of its own, so that a broken one does not hold the others back."""

    harvested: bool = False
    since: datetime | None = None  # when the last complete list began, by the server's clock
    lead: int | None = None  # of that clock over ours, in seconds
    settled: datetime | None = None  # what `since` was when the last full listing ended
    records: OaiCursor | None = None  # an unfinished ListRecords
    identifiers: OaiCursor | None = None  # the ListIdentifiers of an unfinished sweep

    def finish(self, cursor: OaiCursor) -> bool:
        """Move the date on. If the server's clock was put back, move it back and give False."""
        since, started = self.since, cursor.started
        setback = clock_setback(since, self.lead, started, cursor.lead)
        self.harvested, self.records = True, None
        if started:
            self.since, self.lead = started, cursor.lead
        if since and started and setback:
            # A date that still lies ahead says nothing about when the last list really began.
            self.since = since - setback if since <= started else None
            self.settled = self.settled and min(self.settled, self.since or started)
        return not setback


class OaiState(RemoteState, kw_only=True, omit_defaults=True):
    sets: list[SetState] = field(default_factory=list)  # in the order of their names
    listing: bool = False  # the first harvest is a full listing, and is yet to be closed

    def state(self) -> State:
        state = super().state()
        for each in state.get("sets", ()):
            for cursor in (each.get("records", {}), each.get("identifiers", {})):
                token = cursor.get("token", "")
                if net.redact(token) != token:  # better to start again than to store a key
                    cursor.update(token="", received=0)
        return state


_MAX_FAILED_LOOKUPS = 3  # in a row, after which GetRecord is taken to be broken


class _OaiHarvest:
    def __init__(self, repository: Repository, sets: Sequence[str], progress: OaiState) -> None:
        self._repository = repository
        self._specs: Sequence[str | None] = sets or [None]
        self._progress = progress
        self._pages = 0
        self._failed_lookups = 0
        self._is_short = False  # a list of this run had fewer records than it announced

    def run(self, sweep_is_due: bool) -> Iterator[Event]:
        progress = self._progress
        self._repository.identify()
        is_resumed = bool(progress.sets)
        if not is_resumed:
            progress.sets = [SetState() for _ in self._specs]
            progress.listing = True
            yield Opened(PART, progress.state())
        sets = list(zip(self._specs, progress.sets, strict=True))
        yield from self._each([self._records(*each, sweep_is_due) for each in sets])
        if progress.listing:  # one that spanned runs may have gaps, so the next run sweeps
            yield from self._close(counts_as_sweep=not is_resumed)
        elif sweep_is_due or any(each.identifiers for each in progress.sets):
            yield from self._open_sweep()
            yield from self._each([self._identifiers(*each) for each in sets])
            yield from self._close(counts_as_sweep=True)

    def _each(self, lists: list[Iterator[Event]]) -> Iterator[Event]:
        """Read every list, even if one of them fails."""
        failures: list[Exception] = []
        for events in lists:
            try:
                yield from events
            except net.RetryLaterError:
                raise
            except (net.TransientError, IncompleteList) as failure:
                failures.append(failure)
        if failures:
            raise IncompleteList(str(failures[0])) if self._pages else failures[0]

    def _records(self, spec: str | None, own: SetState, looks_back: bool) -> Iterator[Event]:
        if own.records:  # finish what an earlier run began, then catch up on the time since
            yield from self._list_records(spec, own, own.records)
        window = changes_since(own.since, self._repository.by_day)
        if looks_back and own.settled:
            window = with_late_changes(window, own.settled, self._repository.earliest)
        own.records = OaiCursor([window])
        if not (yield from self._list_records(spec, own, own.records)):
            own.records = OaiCursor([changes_since(own.since, self._repository.by_day)])
            yield from self._list_records(spec, own, own.records)

    def _list_records(
        self, spec: str | None, own: SetState, cursor: OaiCursor
    ) -> Generator[Event, None, bool]:
        """False if the list has missed changes, because the server's clock was put back."""
        is_whole_list = cursor.windows == [DateRange()] and not cursor.token
        for page in (walk := OaiPager(self._repository, "ListRecords", spec, cursor)):
            self._is_short |= walk.is_short and self._progress.listing
            self._pages += 1
            if is_whole_list and page.whole and not (page.headers or page.token or own.harvested):
                self._repository.find_wrong_setting(spec)
            is_whole_list = False
            if len(self._specs) > 1:
                page.pieces = self._without_false_deletions(page, not own.harvested)
            yield Page(PART, page.pieces, self._progress.state())
        is_level = own.finish(cursor)
        notices = [] if is_level else [self._notice(CLOCK_PUT_BACK)]
        yield Page(PART, notices, self._progress.state())
        return is_level

    def _without_false_deletions(self, page: OaiResponse, is_first_harvest: bool) -> list[Piece]:
        """One set may report as deleted what has only left it, and is still in another."""
        pieces: list[Piece] = []
        for piece in page.pieces:
            key = page.deletions.get(piece.place) if isinstance(piece, Record) else None
            if key is None:
                pieces.append(piece)
            elif is_first_harvest:  # closing the listing removes whatever no set has
                pieces.append(self._notice("a deletion from before the first harvest was left out"))
            else:
                pieces += self._look_up(key) or [piece]
        return pieces

    def _open_sweep(self) -> Iterator[Event]:
        if not any(own.identifiers for own in self._progress.sets):
            for own in self._progress.sets:
                own.identifiers = OaiCursor([DateRange()])
            yield Opened(PART, self._progress.state())

    def _identifiers(self, spec: str | None, own: SetState) -> Iterator[Event]:
        assert own.identifiers
        before = self._progress.state()
        for page in (walk := OaiPager(self._repository, "ListIdentifiers", spec, own.identifiers)):
            self._is_short |= walk.is_short
            if page.nameless:
                own.identifiers = OaiCursor([DateRange()])
                raise IncompleteList(
                    f"{self._repository.address}: a listed identifier cannot be read"
                )
            seen = Seen(PART, [header.id for header, gone in page.headers if not gone], before)
            yield seen
            pieces: list[Piece] = [each for each in page.pieces if isinstance(each, Notice)]
            for key in seen.unknown:
                pieces += self._look_up(key) or [self._notice("a listed record cannot be fetched")]
            yield Page(PART, pieces, before := self._progress.state())

    def _close(self, counts_as_sweep: bool) -> Iterator[Event]:
        progress = self._progress
        closing = Closing(PART, progress.state())
        yield closing
        if closing.absent:
            self._refuse_vanished_sets()
        is_confirmed = len(closing.absent) < MAX_ABSENT
        if is_confirmed:  # a list that shifts skips a few, not thousands
            for key in closing.absent:
                if pieces := self._look_up(key):
                    notice = self._notice("a record was not listed but still exists, and is kept")
                    yield Page(PART, [*pieces, notice], closing.state)
                is_confirmed = is_confirmed and not self._failed_lookups
        if self._is_short and not is_confirmed:
            self._give_up_listing(
                "listed fewer records than it announced, and the missing ones could not be looked"
                " up, so nothing is removed. If it always overstates, set check_size = false."
            )
        progress.listing, progress.swept = False, time.time() if counts_as_sweep else None
        for own in progress.sets:
            own.identifiers, own.settled = None, own.since
        yield Closed(PART, progress.state())

    def _refuse_vanished_sets(self) -> None:
        """A set that was renamed or withdrawn looks empty, though its records may all exist."""
        for spec in filter(None, self._specs):
            if problem := self._repository.doubt_about_set(spec):
                cure = 'Nothing is removed until the set is back, or the setting "set" is changed.'
                self._give_up_listing(f"{problem} {cure}")

    def _give_up_listing(self, problem: str) -> NoReturn:
        """The next run sweeps afresh."""
        for own in self._progress.sets:
            own.identifiers = None
        self._progress.listing, self._progress.swept = False, None
        raise IncompleteList(f"{self._repository.address} {problem}")

    def _look_up(self, key: str) -> list[Piece]:
        """The record, if the server will give it and it belongs to this source."""
        if self._failed_lookups >= _MAX_FAILED_LOOKUPS:
            return []
        try:
            answer = self._repository.record(key)
        except net.RetryLaterError:
            raise
        except net.TransientError:
            self._failed_lookups += 1
            return []
        self._failed_lookups = 0
        return answer.pieces if answer and self._is_wanted(answer) else []

    def _is_wanted(self, answer: OaiResponse) -> bool:
        return any(not gone and self._is_in_sets(header) for header, gone in answer.headers)

    def _is_in_sets(self, header: Header) -> bool:
        return None in self._specs or any(
            f"{own}:".startswith(f"{spec}:") for own in header.sets for spec in self._specs
        )

    def _notice(self, text: str) -> Notice:
        return Notice(text, self._repository.address)


OAI_ARGUMENTS = ("verb", "metadataPrefix", "set", "identifier", "resumptionToken", "from", "until")


class OaiSettings(RemoteSettings, kw_only=True):
    oai: str
    metadata_prefix: str | None = None
    set: str | list[str] = ""
    check_size: bool = True


class OaiSource(RemoteSource[OaiState]):
    progress_type = OaiState

    def __init__(
        self,
        table: Mapping[str, Any],
        folder: Path,
        sleep: Callable[[float], object] = time.sleep,
    ) -> None:
        settings = read_settings(table, OaiSettings)
        url = net.parse_url(settings.oai)  # often pasted from a browser, with a request in it
        self._prefix = settings.metadata_prefix or url.params.get("metadataPrefix") or "oai_dc"
        sets = settings.set or url.params.get("set") or []
        self.sets = sorted({spec for spec in ([sets] if isinstance(sets, str) else sets) if spec})
        for name in OAI_ARGUMENTS:
            url = url.copy_remove_param(name)
        self._check_size = settings.check_size
        self._sleep = sleep
        super().__init__(str(url), settings, folder, [self._prefix, self.sets], sleep)

    def repository(self, client: net.Client) -> Repository:
        return Repository(client, self._prefix, self._check_size, self._sleep)

    def _harvest(self, client: net.Client, progress: OaiState) -> Iterator[Event]:
        harvester = _OaiHarvest(self.repository(client), self.sets, progress)
        return harvester.run(self._sweep_is_due(progress))


class Description(Struct):
    identity: dict[str, str]  # the elements of Identify, such as repositoryName
    prefixes: list[str]
    sets: dict[str, str]  # names by spec; of very many sets, only the first
    sample: list[Piece]  # the first page of records
    size: int | None  # of the whole list, if the server says


def describe(url: str, metadata_prefix: str | None = None) -> Description:
    source = OaiSource({"oai": url, "metadata_prefix": metadata_prefix}, Path())
    with source.connect() as client:
        repository = source.repository(client)
        identity = repository.identify()
        page = repository.first_page("ListRecords", next(iter(source.sets), None), DateRange())
        size = (page.size or None) if page.token else len(page.headers)
        return Description(identity, repository.prefixes(), repository.sets()[0], page.pieces, size)
