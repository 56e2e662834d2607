"""The TTL cache in Redis. It is imported only if `redis` is set."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import redis

from regesta.accounts.limiters import ConcurrencyLimiter
from regesta.errors import ConfigError, UnreachableError

_PREFIX = "regesta:"
_TIMEOUT_SECONDS = 3


class RedisCache:
    """A `TtlCache` in Redis. At most `max_waiting` threads wait for a reply."""

    def __init__(self, url: str, max_waiting: int) -> None:
        self._limiter = ConcurrencyLimiter("Redis", max_waiting)
        try:
            self._redis = redis.Redis.from_url(
                url,
                socket_timeout=_TIMEOUT_SECONDS,
                socket_connect_timeout=_TIMEOUT_SECONDS,
            )
        except ValueError:
            raise ConfigError('[web.accounts]: "redis" must look like "redis://host/0".') from None

    def get(self, key: str) -> bytes | None:
        with self._request():
            return cast(bytes | None, self._redis.get(_PREFIX + key))

    def put(self, key: str, value: bytes, seconds: int) -> None:
        with self._request():
            self._redis.set(_PREFIX + key, value, ex=seconds)

    def replace(self, key: str, value: bytes) -> None:
        with self._request():
            self._redis.set(_PREFIX + key, value, xx=True, keepttl=True)

    def delete(self, key: str) -> None:
        with self._request():
            self._redis.delete(_PREFIX + key)

    def add(self, key: str, amount: int, seconds: int) -> int:
        with self._request(), self._redis.pipeline(transaction=True) as pipeline:
            pipeline.set(_PREFIX + key, 0, ex=seconds, nx=True)
            pipeline.incrby(_PREFIX + key, amount)
            return int(pipeline.execute()[-1])

    def close(self) -> None:
        self._redis.close()

    @contextmanager
    def _request(self) -> Iterator[None]:
        try:
            with self._limiter.slot():
                yield
        except redis.RedisError as error:
            cause = f"Redis, which has the sessions, cannot be used: {error}"
            raise UnreachableError(cause) from None
