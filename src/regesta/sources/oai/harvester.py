"""One run against a repository: its new and changed records, then a sweep if one is due."""

import time
from collections.abc import Generator, Iterator, Sequence
from typing import NoReturn

from regesta import net
from regesta.model.harvest import MAX_ABSENT, Closed, Closing, Event, Opened, Page, Seen
from regesta.model.record import Header, Notice, Piece, Record
from regesta.sources.oai.answer import Answer
from regesta.sources.oai.dates import Window, changes_since, with_latecomers
from regesta.sources.oai.progress import OaiProgress, SetProgress
from regesta.sources.oai.repository import Repository
from regesta.sources.oai.walk import Cursor, Walk
from regesta.sources.remote import CLOCK_PUT_BACK, PART, Stopped

_FAILED_LOOKUPS = 3  # in a row, after which GetRecord is taken to be broken


class Harvester:
    def __init__(self, repository: Repository, sets: Sequence[str], progress: OaiProgress) -> None:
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
            progress.sets = [SetProgress() for _ in self._specs]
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
            except (net.TransientError, Stopped) as failure:
                failures.append(failure)
        if failures:
            raise Stopped(str(failures[0])) if self._pages else failures[0]

    def _records(self, spec: str | None, own: SetProgress, looks_back: bool) -> Iterator[Event]:
        if own.records:  # finish what an earlier run began, then catch up on the time since
            yield from self._list_records(spec, own, own.records)
        window = changes_since(own.since, self._repository.by_day)
        if looks_back and own.settled:
            window = with_latecomers(window, own.settled, self._repository.earliest)
        own.records = Cursor([window])
        if not (yield from self._list_records(spec, own, own.records)):
            own.records = Cursor([changes_since(own.since, self._repository.by_day)])
            yield from self._list_records(spec, own, own.records)

    def _list_records(
        self, spec: str | None, own: SetProgress, cursor: Cursor
    ) -> Generator[Event, None, bool]:
        """False if the list has missed changes, because the server's clock was put back."""
        is_whole_list = cursor.windows == [Window()] and not cursor.token
        for page in (walk := Walk(self._repository, "ListRecords", spec, cursor)):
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

    def _without_false_deletions(self, page: Answer, is_first_harvest: bool) -> list[Piece]:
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
                own.identifiers = Cursor([Window()])
            yield Opened(PART, self._progress.state())

    def _identifiers(self, spec: str | None, own: SetProgress) -> Iterator[Event]:
        assert own.identifiers
        before = self._progress.state()
        for page in (walk := Walk(self._repository, "ListIdentifiers", spec, own.identifiers)):
            self._is_short |= walk.is_short
            if page.nameless:
                own.identifiers = Cursor([Window()])
                raise Stopped(f"{self._repository.address}: a listed identifier cannot be read")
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
        raise Stopped(f"{self._repository.address} {problem}")

    def _look_up(self, key: str) -> list[Piece]:
        """The record, if the server will give it and it belongs to this source."""
        if self._failed_lookups >= _FAILED_LOOKUPS:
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

    def _is_wanted(self, answer: Answer) -> bool:
        return any(not gone and self._is_in_sets(header) for header, gone in answer.headers)

    def _is_in_sets(self, header: Header) -> bool:
        return None in self._specs or any(
            f"{own}:".startswith(f"{spec}:") for own in header.sets for spec in self._specs
        )

    def _notice(self, text: str) -> Notice:
        return Notice(text, self._repository.address)
