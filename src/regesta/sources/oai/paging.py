"""Paging through an OAI-PMH list, and recovering from expired tokens and endless or short lists."""

from collections.abc import Iterator
from datetime import UTC, datetime

from msgspec import Struct

from regesta import net
from regesta.errors import InputError
from regesta.model.harvest import clock_lead
from regesta.model.record import Notice
from regesta.sources.oai.repository import DateRange, OaiResponse, Repository
from regesta.sources.remote import DuplicateFilter, IncompleteList

_MAX_REPEATED_PAGES = 10
_SIZE_TOLERANCE = 0.05  # of completeListSize, which is only a hint


class OaiCursor(Struct, omit_defaults=True):
    """A position in one list. It is stored, so that the next run can resume there."""

    windows: list[DateRange]  # still to be read; the first is under way
    started: datetime | None = None  # by the server's clock
    lead: int | None = None  # of that clock over ours, in seconds
    token: str = ""
    received: int = 0
    expected: int = 0

    def rewind(self) -> None:
        self.token, self.received, self.expected = "", 0, 0


class OaiPager:
    """Yields a list's pages, moving `cursor` past each.

    Raises `IncompleteList` if it ends short.
    """

    def __init__(
        self, repository: Repository, verb: str, set_spec: str | None, cursor: OaiCursor
    ) -> None:
        self.is_short = False  # the list was shorter than announced, within the tolerance
        self._repository = repository
        self._verb = verb
        self._set = set_spec
        self._cursor = cursor
        self._token_is_old = bool(cursor.token)
        self._has_restarted = False
        self._duplicates = DuplicateFilter()
        self._repeated_pages = 0

    def __iter__(self) -> Iterator[OaiResponse]:
        while self._cursor.windows:
            if (page := self._next_page()) is None:
                continue
            problem = self._advance(page) if page.whole else "a page keeps breaking off"
            yield page
            if problem:
                raise IncompleteList(f"{self._repository.address}: {problem}")

    def _next_page(self) -> OaiResponse | None:
        """Fetch the next page, or return None if the list had to be started again."""
        if not self._cursor.token:
            return self._repository.first_page(self._verb, self._set, self._cursor.windows[0])
        if self._token_is_old:
            return self._resume()
        page = self._repository.page_after(self._verb, self._cursor.token)
        if page.error in ("badResumptionToken", "badArgument"):
            self._recover_from_expiry()
            return None
        self._repository.check(page)
        return page

    def _resume(self) -> OaiResponse | None:
        """Try the token of an earlier run, and rewind if it fails.

        Servers answer an outdated token in every way: with errors, failures or empty lists.
        """
        self._token_is_old = False
        try:
            page = self._repository.page_after(self._verb, self._cursor.token)
            if page.headers and not page.error:
                return page
        except net.RetryLaterError:
            raise
        except (net.TransientError, net.TerminalError, InputError):
            pass
        self._rewind()
        return None

    def _recover_from_expiry(self) -> None:
        cursor, repository = self._cursor, self._repository
        self._rewind()
        if not self._has_restarted:
            self._has_restarted = True
            return
        now = repository.now or datetime.now(UTC)
        smaller = cursor.windows[0].split(repository.earliest, now, repository.by_day)
        if not smaller:
            raise IncompleteList(
                f"{repository.address}: its tokens expire, even in the shortest list"
            )
        cursor.windows[:1] = smaller

    def _advance(self, page: OaiResponse) -> str | None:
        """Move the cursor past `page`. Return the reason if the list cannot be used."""
        cursor = self._cursor
        new = sum(self._duplicates.of([header.id for header, _ in page.headers]))
        self._repeated_pages = 0 if new else self._repeated_pages + 1
        if not cursor.token and not cursor.started:
            cursor.started, cursor.lead = page.date, clock_lead(page.date)
        cursor.expected = cursor.expected or page.size
        cursor.received += new + page.without_id
        cursor.token = page.token
        if not page.token:
            return self._finish_window(page)
        if self._repeated_pages >= _MAX_REPEATED_PAGES:
            self._rewind()
            return f"the list does not end, and {_MAX_REPEATED_PAGES} pages brought nothing new"
        return None

    def _finish_window(self, page: OaiResponse) -> str | None:
        received, expected = self._cursor.received, self._cursor.expected
        self._rewind()
        if not self._repository.checks_size:
            expected = received
        if expected - received > max(1, expected * _SIZE_TOLERANCE):
            return (
                f"the list ended after {received:,} of {expected:,} records. "
                "If this server always overstates its size, set check_size = false."
            )
        if received < expected:
            self.is_short = True
            text = "a list was a little shorter than the server had announced"
            page.pieces.append(Notice(text, self._repository.address))
        del self._cursor.windows[0]
        return None

    def _rewind(self) -> None:
        self._cursor.rewind()
        self._duplicates, self._repeated_pages = DuplicateFilter(), 0
