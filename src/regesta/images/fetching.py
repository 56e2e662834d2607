"""Asking one host for images, one at a time."""

import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from regesta.errors import ConfigError
from regesta.images import urls
from regesta.images.facts import BadImage, Facts
from regesta.images.guard import Allowance, GuardedTransport
from regesta.images.settings import ImageSettings
from regesta.net import Client, RetryLaterError, RetryPolicy, TerminalError, TransientError

_RETRIES = RetryPolicy(
    server_error=(2,), busy=(10,), no_answer=(), unreachable=(1,), retry_after_tries=2, timeout=30
)
_FAILURES_IN_A_ROW = 3
_LEVEL = re.compile(r"level([012])")


class Fetcher:
    """Raises `BadImage`. Once `is_tired`, the host is best left alone until the next run."""

    def __init__(
        self, host: str, settings: ImageSettings, folder: Path, sleep: Callable[[float], object]
    ) -> None:
        self._pause = settings.pause
        self._sleep = sleep
        self._next_request = 0.0
        self._failures = 0
        self._host = host
        self._open = partial(
            Client,
            contact=settings.contact,
            ca_file=folder / settings.ca_file if settings.ca_file else None,
            retries=_RETRIES,
            sleep=sleep,
            reply_bytes=settings.download_megabytes * 10**6,
            transport=partial(GuardedTransport, Allowance(settings.allow_private)),
        )
        self._client: Client | None = None

    @property
    def is_tired(self) -> bool:
        return self._failures >= _FAILURES_IN_A_ROW

    def close(self) -> None:
        if self._client:
            self._client.close()

    def image(self, url: str) -> bytes:
        try:
            return self._get(url)
        except BadImage as fault:
            if fault.is_passing or not url.endswith(urls.WHOLE_IMAGE):
                raise
        # Version 2.0 of the Image API has another word for it.
        return self._get(url.removesuffix(urls.WHOLE_IMAGE) + "/full/full/0/default.jpg")

    def description(self, url: str) -> Facts:
        """From a IIIF service's info.json."""
        try:
            info = msgspec.json.decode(self._get(url), type=dict[str, Any])
            width, height = int(info["width"]), int(info["height"])
            if not 0 < min(width, height) <= max(width, height) < 2**31:
                raise ValueError
        except (ValueError, KeyError, TypeError, RecursionError, msgspec.DecodeError):
            raise BadImage("its info.json gives no size") from None
        version = 3 if "/image/3/" in str(info.get("@context")) else 2
        level = _LEVEL.search(str(info.get("profile")))
        return Facts(width, height, version=version, level=int(level[1]) if level else 1)

    def _get(self, url: str) -> bytes:
        self._sleep(max(0, self._next_request - time.monotonic()))
        try:
            self._client = self._client or self._open(f"{url.partition(':')[0]}://{self._host}")
            body = self._client.request(url=url).body
        except TransientError as error:
            self._failures += _FAILURES_IN_A_ROW if isinstance(error, RetryLaterError) else 1
            raise BadImage("its server failed; the next run asks again", str(error), True) from None
        except TerminalError as error:
            self._failures = 0
            status = error.reply and error.reply.status
            cause = f"its server answered {status}" if status else "it cannot be fetched"
            raise BadImage(cause, "" if status else str(error)) from None
        except (ConfigError, ValueError, OverflowError) as error:  # such as the port 99999
            raise BadImage("it cannot be fetched", str(error)) from None
        finally:
            self._next_request = time.monotonic() + self._pause
        self._failures = 0
        return body
