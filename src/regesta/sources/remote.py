"""The base of the sources on the web, OAI-PMH and REST: their settings, state and HTTP client."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Generic, TypeVar

import msgspec
from msgspec import Meta, Struct
from xxhash import xxh3_64_hexdigest

from regesta import net
from regesta.model.harvest import Answer, Event, Incomplete, State, next_event

PART = ""  # the one part of a remote source
CLOCK_PUT_BACK = "the server's clock was put back, so earlier changes were read again"
_DAY = 24 * 60 * 60

_SECRET_NAME = re.compile(r"(?i).*(key|token|secret|password|signature)|auth|authorization|sig")

_MAX_RECENT = 100_000


class RemoteSettings(Struct, kw_only=True):
    """The settings that every source on the web has."""

    headers: dict[str, str] = {}
    query: dict[str, str | int] = {}
    contact: str | None = None
    ca_file: str | None = None
    sweep_days: Annotated[float, Meta(ge=0)] = 7


class RemoteState(Struct, kw_only=True, omit_defaults=True):
    """The state that every source on the web keeps from one run to the next."""

    identity: str = ""  # a digest of the settings that decide what the list holds
    swept: float | None = None  # when the last full listing ended, by the local clock
    not_before: float = 0  # the server asked to be left alone until then

    def state(self) -> State:
        state: State = msgspec.to_builtins(self)
        return state


class IncompleteList(Exception):
    """A list could not be read to its end. The message says why."""


AnyState = TypeVar("AnyState", bound=RemoteState)


class RemoteSource(ABC, Generic[AnyState]):
    """A source on the web. It keeps secrets out of its state, and waits when the server asks it to.

    A subclass implements `_harvest`. Every `sweep_days` it should sweep: list all records, to find
    those that were deleted without notice.
    """

    state_type: type[AnyState]

    def __init__(
        self,
        url: str,
        settings: RemoteSettings,
        folder: Path,
        selection: object,
        sleep: Callable[[float], object],
    ) -> None:
        """`selection` is whatever, besides the address, decides which records come and how."""
        address = net.parse_url(url)
        query = {name: str(value) for name, value in settings.query.items()}
        query |= {name: text for name, text in address.params.items() if _is_secret(name)}
        for name, value in [*query.items(), *settings.headers.items()]:
            if _is_secret(name):
                net.register_secret(value.rpartition(" ")[2])  # without "Bearer"
                address = address.copy_remove_param(name)
        public = {name: value for name, value in query.items() if not _is_secret(name)}
        defining = [str(address.copy_with(username=None, password=None)), public, selection]
        self._identity = xxh3_64_hexdigest(msgspec.json.encode(defining, order="sorted"))
        self._sweep_days = settings.sweep_days
        self.connect: Callable[[], net.Client] = lambda: net.Client(
            str(address),
            headers=settings.headers,
            query=query,
            contact=settings.contact,
            ca_file=folder / settings.ca_file if settings.ca_file else None,
            sleep=sleep,
        )

    def harvest(self, state: State) -> Generator[Event, Answer | None, None]:
        progress = msgspec.convert(state, self.state_type)
        if progress.identity != self._identity:
            progress = self.state_type(identity=self._identity)
        state = progress.state()
        with self.connect() as client:
            try:
                if time.time() < progress.not_before:
                    until = datetime.fromtimestamp(progress.not_before, UTC)
                    raise net.RetryLaterError(client.address, until)
                events, answer = self._harvest(client, progress), None
                while event := next_event(events, answer):
                    state = event.state
                    answer = yield event
            except net.RetryLaterError as wait:  # `progress` may be past a page not yet yielded
                yield Incomplete(PART, str(wait), state | {"not_before": wait.until.timestamp()})
            except IncompleteList as stop:
                yield Incomplete(PART, net.redact(str(stop)), progress.state())

    def _sweep_is_due(self, progress: RemoteState) -> bool:
        if progress.swept is None:
            return True
        early = 0.1  # or a nightly job would miss its day by minutes
        return not 0 <= (time.time() - progress.swept) / _DAY < self._sweep_days * (1 - early)

    @abstractmethod
    def _harvest(self, client: net.Client, progress: AnyState) -> Iterator[Event]: ...


class DuplicateFilter:
    """Tells which records of a paged list are new, in memory that does not grow with the records.

    It remembers the latest records singly, and all earlier pages as wholes.
    """

    def __init__(self) -> None:
        self._pages: set[int] = set()
        self._recent: set[int] = set()
        self._older: set[int] = set()

    def of(self, page: Sequence[Hashable]) -> list[bool]:
        """Tell for each record of the page whether it is new, and remember the page."""
        hashes = tuple(map(hash, page))
        if hash(hashes) in self._pages:
            return [False] * len(hashes)
        self._pages.add(hash(hashes))
        new = [each not in self._recent and each not in self._older for each in hashes]
        if len(self._recent) > _MAX_RECENT:
            self._older, self._recent = self._recent, set()
        self._recent.update(hashes)
        return new


def _is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.fullmatch(name))
