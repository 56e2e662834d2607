"""The OAI-PMH source: its settings, its state, and one harvest.

A harvest lists the new and changed records. When a sweep is due it also lists all identifiers, to
find the records that were deleted without notice.
"""

import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from msgspec import Struct, field

from regesta import net
from regesta.model.harvest import (
    MAX_ABSENT,
    AskAbsentKeys,
    Closed,
    Event,
    Opened,
    Page,
    Seen,
    State,
    ask,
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

OAI_ARGUMENTS = ("verb", "metadataPrefix", "set", "identifier", "resumptionToken", "from", "until")

_MAX_FAILED_LOOKUPS = 3  # after so many in a row, GetRecord is taken to be broken


class OaiSettings(RemoteSettings, kw_only=True):
    """The settings of an OAI-PMH source in the project file."""

    oai: str
    metadata_prefix: str | None = None
    set: str | list[str] = ""
    check_size: bool = True


class SetState(Struct, omit_defaults=True):
    """The state of one set.

    Each has its own dates, so that a broken set does not delay the others.
    """

    harvested: bool = False
    since: datetime | None = None  # when the last complete list began, by the server's clock
    lead: int | None = None  # of that clock over ours, in seconds
    settled: datetime | None = None  # what `since` was when the last full listing ended
    records: OaiCursor | None = None  # an unfinished ListRecords
    identifiers: OaiCursor | None = None  # the ListIdentifiers of an unfinished sweep

    def finish(self, cursor: OaiCursor) -> bool:
        """Move `since` on after a list.

        If the server's clock was put back, move it back and return False.
        """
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
    """The state that an OAI-PMH source keeps from one run to the next."""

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


class OaiSource(RemoteSource[OaiState]):
    """A source that harvests an OAI-PMH repository."""

    state_type = OaiState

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


class _OaiHarvest:
    """One run against a repository: its new and changed records, then a sweep if one is due."""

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
        yield from self._read_all([self._records(*each, sweep_is_due) for each in sets])
        if progress.listing:  # one that spanned runs may have gaps, so the next run sweeps
            yield from self._close(counts_as_sweep=not is_resumed)
        elif sweep_is_due or any(each.identifiers for each in progress.sets):
            yield from self._open_sweep()
            yield from self._read_all([self._identifiers(*each) for each in sets])
            yield from self._close(counts_as_sweep=True)

    def _read_all(self, lists: list[Iterator[Event]]) -> Iterator[Event]:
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

    def _records(self, spec: str | None, set_state: SetState, looks_back: bool) -> Iterator[Event]:
        if set_state.records:  # finish what an earlier run began, then catch up on the time since
            yield from self._list_records(spec, set_state, set_state.records)
        window = changes_since(set_state.since, self._repository.by_day)
        if looks_back and set_state.settled:
            window = with_late_changes(window, set_state.settled, self._repository.earliest)
        set_state.records = OaiCursor([window])
        if not (yield from self._list_records(spec, set_state, set_state.records)):
            set_state.records = OaiCursor([changes_since(set_state.since, self._repository.by_day)])
            yield from self._list_records(spec, set_state, set_state.records)

    def _list_records(
        self, spec: str | None, set_state: SetState, cursor: OaiCursor
    ) -> Generator[Event, None, bool]:
        """Yield one list.

        Return False if it missed changes because the server's clock was put back.
        """
        is_whole_list = cursor.windows == [DateRange()] and not cursor.token
        for page in (pager := OaiPager(self._repository, "ListRecords", spec, cursor)):
            self._is_short |= pager.is_short and self._progress.listing
            self._pages += 1
            if (
                is_whole_list
                and page.whole
                and not (page.headers or page.token or set_state.harvested)
            ):
                self._repository.check_settings(spec)
            is_whole_list = False
            if len(self._specs) > 1:
                page.pieces = self._without_false_deletions(page, not set_state.harvested)
            yield Page(PART, page.pieces, self._progress.state())
        is_complete = set_state.finish(cursor)
        notices = [] if is_complete else [self._notice(CLOCK_PUT_BACK)]
        yield Page(PART, notices, self._progress.state())
        return is_complete

    def _without_false_deletions(self, page: OaiResponse, is_first_harvest: bool) -> list[Piece]:
        """Check each deletion.

        One set may report as deleted a record that only moved to another.
        """
        pieces: list[Piece] = []
        for piece in page.pieces:
            key = page.deletions.get(piece.place) if isinstance(piece, Record) else None
            if key is None:
                pieces.append(piece)
            elif is_first_harvest:  # closing the listing removes whatever no set has
                pieces.append(self._notice("a deletion from before the first harvest was left out"))
            else:
                pieces += self._get_record(key) or [piece]
        return pieces

    def _open_sweep(self) -> Iterator[Event]:
        if not any(set_state.identifiers for set_state in self._progress.sets):
            for set_state in self._progress.sets:
                set_state.identifiers = OaiCursor([DateRange()])
            yield Opened(PART, self._progress.state())

    def _identifiers(self, spec: str | None, set_state: SetState) -> Iterator[Event]:
        assert set_state.identifiers
        before = self._progress.state()
        for page in (
            pager := OaiPager(self._repository, "ListIdentifiers", spec, set_state.identifiers)
        ):
            self._is_short |= pager.is_short
            if page.without_id:
                set_state.identifiers = OaiCursor([DateRange()])
                raise IncompleteList(
                    f"{self._repository.address}: a listed identifier cannot be read"
                )
            keys = [header.id for header, gone in page.headers if not gone]
            unknown = yield from ask(Seen(PART, keys, before))
            pieces: list[Piece] = [each for each in page.pieces if isinstance(each, Notice)]
            for key in unknown:
                pieces += self._get_record(key) or [
                    self._notice("a listed record cannot be fetched")
                ]
            yield Page(PART, pieces, before := self._progress.state())

    def _close(self, counts_as_sweep: bool) -> Iterator[Event]:
        progress = self._progress
        closing = AskAbsentKeys(PART, progress.state())
        absent = yield from ask(closing)
        if absent:
            self._refuse_vanished_sets()
        is_confirmed = len(absent) < MAX_ABSENT
        if is_confirmed:  # a list that shifts skips a few, not thousands
            for key in absent:
                if pieces := self._get_record(key):
                    notice = self._notice("a record was not listed but still exists, and is kept")
                    yield Page(PART, [*pieces, notice], closing.state)
                is_confirmed = is_confirmed and not self._failed_lookups
        if self._is_short and not is_confirmed:
            self._give_up_listing(
                "listed fewer records than it announced, and the missing ones could not be looked"
                " up, so nothing is removed. If it always overstates, set check_size = false."
            )
        progress.listing, progress.swept = False, time.time() if counts_as_sweep else None
        for set_state in progress.sets:
            set_state.identifiers, set_state.settled = None, set_state.since
        yield Closed(PART, progress.state())

    def _refuse_vanished_sets(self) -> None:
        """Stop if a set was renamed or withdrawn.

        It looks empty, though its records may all exist.
        """
        for spec in filter(None, self._specs):
            if problem := self._repository.set_problem(spec):
                cure = 'Nothing is removed until the set is back, or the setting "set" is changed.'
                self._give_up_listing(f"{problem} {cure}")

    def _give_up_listing(self, problem: str) -> NoReturn:
        """End the listing without removing anything. The next run sweeps afresh."""
        for set_state in self._progress.sets:
            set_state.identifiers = None
        self._progress.listing, self._progress.swept = False, None
        raise IncompleteList(f"{self._repository.address} {problem}")

    def _get_record(self, key: str) -> list[Piece]:
        """Fetch a record, if the server will give it and it belongs to this source."""
        if self._failed_lookups >= _MAX_FAILED_LOOKUPS:
            return []
        try:
            response = self._repository.record(key)
        except net.RetryLaterError:
            raise
        except net.TransientError:
            self._failed_lookups += 1
            return []
        self._failed_lookups = 0
        return response.pieces if response and self._is_wanted(response) else []

    def _is_wanted(self, response: OaiResponse) -> bool:
        return any(not gone and self._is_in_sets(header) for header, gone in response.headers)

    def _is_in_sets(self, header: Header) -> bool:
        return None in self._specs or any(
            f"{name}:".startswith(f"{spec}:") for name in header.sets for spec in self._specs
        )

    def _notice(self, text: str) -> Notice:
        return Notice(text, self._repository.address)


class Description(Struct):
    """A repository's description of itself, with a sample of its records."""

    identity: dict[str, str]  # the elements of Identify, such as repositoryName
    prefixes: list[str]
    sets: dict[str, str]  # names by spec; of very many sets, only the first
    sample: list[Piece]  # the first page of records
    size: int | None  # of the whole list, if the server says


def describe(url: str, metadata_prefix: str | None = None) -> Description:
    """Describe a repository, for `regesta init`."""
    source = OaiSource({"oai": url, "metadata_prefix": metadata_prefix}, Path())
    with source.connect() as client:
        repository = source.repository(client)
        identity = repository.identify()
        page = repository.first_page("ListRecords", next(iter(source.sets), None), DateRange())
        size = (page.size or None) if page.token else len(page.headers)
        return Description(identity, repository.prefixes(), repository.sets()[0], page.pieces, size)
