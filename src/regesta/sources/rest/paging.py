"""Paging through an API's list: reaching the next page, and checking that the list is whole."""

from collections.abc import Iterator
from typing import Protocol
from urllib.parse import urljoin

from msgspec import Struct

from regesta import net
from regesta.errors import ConfigError, InputError
from regesta.sources.remote import DuplicateFilter, IncompleteList
from regesta.sources.rest.page import PageReader, RestPage, text_at
from regesta.sources.rest.settings import RestSettings

_USUAL_LINKS = (
    "next.id",
    "next.@id",
    "next",
    "next_url",
    "nextLink",
    "@odata.nextLink",
    "links.next.href",
    "links.next",
    "_links.next.href",
    "info.next",
    "meta.next",
    "paging.next",
    "pagination.next",
    "pagination.next_url",
    "view.next",
    "hydra:view.hydra:next",
    "link[@rel='next']/@href",
)

_MAX_REPEATED_PAGES = 10
_CAPS, _SMALL_CAPS = 1_000, 50  # an API's limit on paging depth is a multiple of these


class _PageRequest(Struct):
    params: dict[str, str]
    url: str | None = None  # None is the source's own address


class RestPager:
    """Yields a list's pages. Raises `IncompleteList` if the list ends short."""

    def __init__(self, client: net.Client, settings: RestSettings, params: dict[str, str]) -> None:
        self.has_shrunk = False  # the total fell, so records moved to pages already read
        self._client = client
        self._settings = settings
        self._paging = _choose_paging(settings)
        self._reader = PageReader(settings)
        self._params = params
        self._duplicates = DuplicateFilter()
        self._pages = 0
        self._received = 0
        self._repeated_pages = 0
        self._totals: set[int] = set()
        self._lower_bound = 0
        self._longest = self._latest = 0  # the lengths of pages that had new records

    @property
    def _expected(self) -> int:
        return min(self._totals, default=self._lower_bound)

    @property
    def may_have_skipped(self) -> bool:
        """Whether the list may have changed while it was read, so that records were skipped.

        Links often hide offsets, so a total that changed on the way counts as well. With no total,
        an empty page in mid-list looks like the end.
        """
        has_moved = self._paging.by_position and self._received > self._latest
        is_unproven = not self._totals and self._repeated_pages > 0
        return len(self._totals) > 1 or has_moved or is_unproven

    @property
    def size(self) -> int:
        return self._received

    def looks_capped(self, earlier_size: int) -> bool:
        """Tell whether the list ended at a round number.

        A capped list loses records but keeps its size.
        """
        step = _SMALL_CAPS if self._received >= earlier_size else _CAPS
        return not self._totals and self._received > 0 and self._received % step == 0

    def check_not_capped(self, earlier_size: int) -> None:
        """Raise if the list looks capped.

        Records past a cap are absent, but must not be removed.
        """
        if self.looks_capped(earlier_size):
            raise IncompleteList(
                f"{self._client.address}: the list ended after exactly {self._received:,} records, "
                'as if its depth were capped. Name the API\'s "total", or narrow the query.'
            )

    def __iter__(self) -> Iterator[RestPage]:
        request: _PageRequest | None = self._paging.first(self._params)
        while request and (page := self._fetch(request)):
            self._count(page)
            yield page
            following = self._paging.after(request, page)
            request = None if self._is_past_end(page, following == request) else following
            self._check(page, is_last=request is None)
        if self._received < self._expected:
            raise IncompleteList(
                f"{self._client.address}: the list ended after {self._received:,} of "
                f"{self._expected:,} records. Check the paging settings; if the API caps its "
                'depth, narrow the query; if its total is wrong, set total = "".'
            )

    def _check(self, page: RestPage, is_last: bool) -> None:
        if key := page.partial_result_key():
            raise IncompleteList(
                f'{page.origin} lacks records, as its "{key}" says. Narrow the query.'
            )
        if (
            is_last
            and not self._has_all()
            and (key := page.next_page_key(not self._repeated_pages))
        ):
            raise IncompleteList(
                f'{page.origin} says by "{key}" that more follows, but leads to no next page. '
                'Check the paging settings, such as "cursor" and "cursor_param".'
            )

    def _fetch(self, request: _PageRequest) -> RestPage | None:
        """Fetch a page, or return None if the API refuses one that lies past the end."""
        try:
            reply = self._client.request(url=request.url, params=request.params)
            self._pages += 1
            return self._reader.read(reply, f"{self._client.address} page {self._pages}")
        except net.RetryLaterError:
            raise
        except (net.TransientError, net.TerminalError, InputError) as error:
            if not self._received:
                raise
            if self._paging.by_position and self._means_end(error):
                return None
            raise IncompleteList(f"after {self._received:,} records, {error}") from None

    def _means_end(self, error: Exception) -> bool:
        if isinstance(error, net.TransientError):
            # A total that was only guessed is too weak a proof.
            return self._has_all() and bool(self._settings.total)
        reply = error.reply if isinstance(error, net.TerminalError) else None
        return self._has_all() or (reply is not None and reply.status in (404, 416))

    def _count(self, page: RestPage) -> None:
        total = page.total(self._settings.total)
        if total is not None and page.total_is_lower_bound():
            self._lower_bound = total
        elif total is not None and (page.items or self._pages == 1):
            self.has_shrunk |= total < max(self._totals, default=0)
            self._totals.add(total)
        if self._settings.total and page.items and not (self._totals or self._lower_bound):
            raise ConfigError(f'{page.origin} has no number at total = "{self._settings.total}"')
        if any(self._duplicates.of(page.identities(self._settings.id))):
            self._repeated_pages, self._latest = 0, len(page.items)
            self._longest = max(self._longest, self._latest)
            self._received += self._latest
        else:
            self._repeated_pages += 1

    def _is_past_end(self, page: RestPage, is_same_request: bool) -> bool:
        """Detect the end of an API that repeats its last page or goes on with empty ones.

        An API with a cap does the same, so an end that cannot be confirmed raises.
        """
        if not self._repeated_pages:
            return False
        if self._has_all() or (is_same_request and not page.items):
            return True
        if self._repeated_pages < _MAX_REPEATED_PAGES:
            return False
        is_short = self._received < self._expected  # which is reported at the end
        if is_short or (page.items and self._latest < self._longest):
            return True
        raise IncompleteList(
            f"{self._client.address}: after {self._received:,} records the pages bring nothing "
            'new. Check the paging settings; if this is the end, name the API\'s "total".'
        )

    def _has_all(self) -> bool:
        """Tell whether the stated total was reached.

        One that was exceeded was not this list's size.
        """
        return bool(self._totals) and min(self._totals) <= self._received <= max(self._totals)


class _Paging(Protocol):
    """One way in which an API leads from a page to the next."""

    by_position: bool  # such a list has no marked end, and skips records when it changes

    def first(self, params: dict[str, str]) -> _PageRequest: ...

    def after(self, request: _PageRequest, page: RestPage) -> _PageRequest | None:
        """Return the request for the next page, or None at the end."""


class _LinkPaging(Struct):
    path: str | None
    by_position: bool = False

    def first(self, params: dict[str, str]) -> _PageRequest:
        return _PageRequest(params)

    def after(self, request: _PageRequest, page: RestPage) -> _PageRequest | None:
        link = page.text(self.path) if self.path else page.reply.links.get("next")
        if not self.path and not link:
            link = next(filter(None, map(page.text, _USUAL_LINKS)), None) or _listed_link(page)
        if not link or link == "false":
            return None
        if not set(link) & set("/?"):
            raise ConfigError(
                f"{page.origin} names its next page, but not by a link. "
                'Say how it is paged, with "cursor_param", "offset_param" or "page_param".'
            )
        return _PageRequest({}, urljoin(page.reply.url, link))


class _CursorPaging(Struct):
    param: str
    path: str
    by_position: bool = False

    def first(self, params: dict[str, str]) -> _PageRequest:
        return _PageRequest(params)

    def after(self, request: _PageRequest, page: RestPage) -> _PageRequest | None:
        cursor = page.text(self.path)
        if not cursor or cursor == "false":
            return None
        return _PageRequest(request.params | {self.param: cursor})


class _OffsetPaging(Struct):
    param: str
    start: int
    by_position: bool = True

    def first(self, params: dict[str, str]) -> _PageRequest:
        return _PageRequest(params | {self.param: str(self.start)})

    def after(self, request: _PageRequest, page: RestPage) -> _PageRequest | None:
        position = int(request.params[self.param]) + self._step(page)
        return _PageRequest(request.params | {self.param: str(position)}) if page.items else None

    def _step(self, page: RestPage) -> int:
        return len(page.items)  # not the size that was asked for, which servers overrule


class _PageNumberPaging(_OffsetPaging):
    def _step(self, page: RestPage) -> int:
        return 1


def _listed_link(page: RestPage) -> str | None:
    """Find the next page in a list of links with their relations, as OGC APIs have it."""
    listed = page.envelope.get("links") if isinstance(page.envelope, dict) else None
    links = listed if isinstance(listed, list) else ()
    return next((text_at(it, "href") for it in links if text_at(it, "rel") == "next"), None)


def _choose_paging(settings: RestSettings) -> _Paging:
    if settings.cursor_param and settings.cursor:
        return _CursorPaging(settings.cursor_param, settings.cursor)
    if settings.offset_param:
        return _OffsetPaging(settings.offset_param, settings.first or 0)
    if settings.page_param:
        return _PageNumberPaging(
            settings.page_param, 1 if settings.first is None else settings.first
        )
    return _LinkPaging(settings.next)
