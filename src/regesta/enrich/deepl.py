"""A client for DeepL's API, version 2."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Struct

from regesta.errors import RegestaError
from regesta.model.document import to_json
from regesta.net import Client, RetryPolicy, TerminalError, register_secret

_MAX_REQUEST_BYTES = 128 * 1024 - 200  # for the texts; the rest of a request needs some room
_MAX_TEXTS = 50
_QUOTA_SPENT = 456
_VARIANTS = {"en": "EN-GB", "pt": "PT-PT"}  # DeepL has deprecated the plain codes as targets
_BACKOFF = (1, 2, 4, 8)
# A request that timed out may have been billed, so it is left to the next run.
_RETRIES = RetryPolicy(
    server_error=_BACKOFF,
    busy=_BACKOFF,
    no_answer=(),
    retry_after_tries=4,
    max_retry_after=60,
    timeout=60,
)


class DeepLTranslation(Struct, frozen=True):
    """DeepL's answer for one text. It is stored as JSON, under these names."""

    text: str
    detected_source_language: str = ""


class _DeepLReply(Struct):
    """The body of a reply to a request for translations."""

    translations: list[DeepLTranslation]


def fits(text: str) -> bool:
    """Tell whether a text is small enough for a request."""
    return _size(text) <= _MAX_REQUEST_BYTES


def in_requests(texts: Sequence[str]) -> Iterator[list[str]]:
    """Group texts into requests that keep to DeepL's limits on number and size."""
    request: list[str] = []
    size = 0
    for text in texts:
        if len(request) == _MAX_TEXTS or (request and size + _size(text) > _MAX_REQUEST_BYTES):
            yield request
            request, size = [], 0
        request.append(text)
        size += _size(text)
    if request:
        yield request


def _size(text: str) -> int:
    return len(to_json(text)) + 1


class DeepL:
    """Sends texts to DeepL, on the free or the paid host as the key implies."""

    def __init__(self, key: str, url: str | None) -> None:
        register_secret(key)
        host = "api-free" if key.endswith(":fx") else "api"
        address = f"{(url or f'https://{host}.deepl.com').rstrip('/')}/v2/translate"
        headers = {"Authorization": f"DeepL-Auth-Key {key}", "Content-Type": "application/json"}
        self._client = Client(address, headers=headers, retries=_RETRIES)

    def close(self) -> None:
        self._client.close()

    def translate(
        self, texts: Sequence[str], source: str | None, target: str
    ) -> list[DeepLTranslation]:
        request = {"text": texts, "target_lang": _VARIANTS.get(target, target.upper())}
        if source:
            request["source_lang"] = source.upper()
        try:
            reply = self._client.request("POST", content=to_json(request))
        except TerminalError as error:
            status = error.reply and error.reply.status
            if status == _QUOTA_SPENT:
                raise RegestaError("the quota of this DeepL key is spent.") from None
            if status == 400 and source:  # a catalogue knows more languages than DeepL
                return self.translate(texts, None, target)
            raise
        try:
            answers = msgspec.json.decode(reply.body, type=_DeepLReply).translations
        except msgspec.DecodeError:
            answers = []
        if len(answers) != len(texts):
            raise RegestaError(f"{self._client.address} does not answer as DeepL does.")
        return answers
