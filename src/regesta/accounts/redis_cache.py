"""Sessions and counts in Redis."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import redis

from regesta.accounts.limiters import ConcurrencyLimiter
from regesta.errors import ConfigError, UnreachableError

_PREFIX = "regesta:"
_SECONDS_OF_PATIENCE = 3


class RedisCache:
    def __init__(self, url: str, seats: int) -> None:
        self._seats = ConcurrencyLimiter("Redis", seats)
        try:
            self._redis = redis.Redis.from_url(
                url,
                socket_timeout=_SECONDS_OF_PATIENCE,
                socket_connect_timeout=_SECONDS_OF_PATIENCE,
            )
        except ValueError:
            raise ConfigError('[web.accounts]: "redis" must look like "redis://host/0".') from None

    def get(self, key: str) -> bytes | None:
        with self._asking():
            return cast(bytes | None, self._redis.get(_PREFIX + key))

    def put(self, key: str, value: bytes, seconds: int) -> None:
        with self._asking():
            self._redis.set(_PREFIX + key, value, ex=seconds)

    def replace(self, key: str, value: bytes) -> None:
        with self._asking():
            self._redis.set(_PREFIX + key, value, xx=True, keepttl=True)

    def delete(self, key: str) -> None:
        with self._asking():
            self._redis.delete(_PREFIX + key)

    def add(self, key: str, amount: int, seconds: int) -> int:
        with self._asking(), self._redis.pipeline(transaction=True) as steps:
            steps.set(_PREFIX + key, 0, ex=seconds, nx=True)
            steps.incrby(_PREFIX + key, amount)
            return int(steps.execute()[-1])

    def close(self) -> None:
        self._redis.close()

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            with self._seats.taken():
                yield
        except redis.RedisError as error:
            cause = f"Redis, which has the sessions, cannot be used: {error}"
            raise UnreachableError(cause) from None
