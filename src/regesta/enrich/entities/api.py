"""Calls to Wikidata's API: one at a time, within its rate, and with little patience."""

import time
from datetime import UTC, datetime
from math import inf
from typing import Any

import msgspec

from regesta import net
from regesta.enrich.entities.settings import Settings
from regesta.errors import RegestaError, UnreachableError
from regesta.store.runs import now
from regesta.store.shelf import Shelf

_SHORTEST_WAIT = 5  # seconds, after an error that will pass
_PROMPT = 3  # seconds within which a healthy server answers
_LONGEST_SILENCE = 20
_REPLY_BYTES = 128 * 2**20  # fifty countries with all their statements
_LONGEST_ABSENCE = 86_400  # seconds; then a server that asked for more may say so again
_ABSENCES = "wikidata.absences"  # on the shelf: by address, the time until which it is to be left
_PASSING_ERRORS = ("ratelimited", "readonly", "internal_api_error", "cirrussearch-")


class Refusal(RegestaError):
    """The API's own error, which comes under HTTP 200."""

    def __init__(self, address: str, error: dict[str, Any]) -> None:
        self.code, self.id = str(error.get("code")), error.get("id")
        words = net.excerpt(f"{self.code}: {error.get('info')}".encode())
        super().__init__(f'{address} answered "{words}"')


class Api:
    """Waits and slow answers use up `patience`. Then it raises, and a later run goes on."""

    def __init__(self, settings: Settings, shelf: Shelf) -> None:
        self._settings, self._shelf = settings, shelf
        self._address = net.mask_url(settings.url)
        self._client: net.Client | None = None
        self._called_at = -inf
        self._left = settings.patience
        self._waited = 0.0

    def call(self, **parameters: str) -> dict[str, Any]:
        self._stay_away()
        try:
            # No maxlag: it counts the query service's lag, which lasts hours and is not our doing.
            return self._answer(parameters | {"format": "json"})
        except UnreachableError as error:
            self._left = self._settings.patience  # a cluster's worker outlives the run
            if isinstance(error, net.RetryLaterError):
                until = min(int(error.until.timestamp()), now() + _LONGEST_ABSENCE)
                self._shelf.put(_ABSENCES, {self._address: b"%d" % until})
            raise

    def _stay_away(self) -> None:
        for until in map(int, self._shelf.get(_ABSENCES, [self._address]).values()):
            if until > now():
                raise net.RetryLaterError(self._address, datetime.fromtimestamp(until, UTC))

    def _answer(self, parameters: dict[str, str]) -> dict[str, Any]:
        client = self._client = self._client or self._connect()
        while True:
            reply = self._request(client, parameters)
            try:
                body = msgspec.json.decode(reply.body, type=dict[str, Any])
            except msgspec.MsgspecError:
                words = net.excerpt(reply.body)
                raise UnreachableError(f'{client.address} sent no JSON but "{words}"') from None
            if not isinstance(error := body.get("error"), dict):
                return body
            refusal = Refusal(client.address, error)
            if not refusal.code.startswith(_PASSING_ERRORS):
                raise refusal
            self._wait(max(net.retry_after(reply) or 0, _SHORTEST_WAIT), str(refusal))

    def _request(self, client: net.Client, parameters: dict[str, str]) -> net.Reply:
        if self._left <= 0:
            raise self._giving_up(f"{client.address} answers slowly")
        time.sleep(max(self._called_at + 60 / self._settings.per_minute - time.monotonic(), 0))
        self._called_at = self._waited = time.monotonic()
        reply = client.request(params=parameters)
        self._charge()
        return reply

    def _charge(self) -> None:
        """Prompt answers win a little patience back, so that a long run survives a few lags."""
        late = time.monotonic() - self._waited - min(_PROMPT, self._settings.patience / 4)
        self._left = min(self._left - max(late, -0.1), self._settings.patience)

    def _wait(self, seconds: float, cause: str | None = None) -> None:
        self._charge()
        if seconds > self._left:
            raise self._giving_up(cause or f"{self._address} is busy, failing or slow")
        self._left -= seconds
        time.sleep(seconds)
        self._called_at = self._waited = time.monotonic()

    def _giving_up(self, cause: str) -> UnreachableError:
        return UnreachableError(f"{cause}. The next run goes on from here.")

    def _connect(self) -> net.Client:
        timeout = min(self._settings.patience, _LONGEST_SILENCE)
        return net.Client(
            self._settings.url,
            contact=self._settings.contact,
            retries=net.RetryPolicy(
                server_error=(1, 5), busy=(5, 20), no_answer=(1,), timeout=timeout
            ),
            sleep=self._wait,
            reply_bytes=_REPLY_BYTES,
        )
