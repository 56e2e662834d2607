"""Batches on their way to a cluster's workers, and the answers on their way back.

The table is scratch space in PostgreSQL, and no part of the store's format: it is made when it is
needed, is in no backup, and is empty after a crash. A coordinator holds an advisory lock on its
number and a worker on its batch's. A lock ends with its process, so any crash is noticed.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from secrets import randbits
from typing import Any, NamedTuple, cast

import psycopg

from regesta.store.database import StoreUnusable
from regesta.store.engines import PostgreSQL

_CREATE = """
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('regesta batches'), 0);
  IF to_regclass('cluster_batches') IS NULL THEN
    CREATE UNLOGGED TABLE cluster_batches (
      id bigint PRIMARY KEY, owner bigint NOT NULL, kind text NOT NULL, task bytea NOT NULL,
      worker text, outcome text, answer bytea);
    ALTER TABLE cluster_batches ALTER task SET STORAGE EXTERNAL, ALTER answer SET STORAGE EXTERNAL;
  END IF;
END $$"""
_IDENTITY = """
SELECT current_database(), left(md5(system_identifier || ' ' || current_schema()), 8)
FROM pg_control_system()"""
_IS_ABANDONED = "pg_try_advisory_xact_lock_shared(owner)"


class BatchStatus(StrEnum):
    """How a worker's attempt at a batch ended."""

    DONE = "done"
    FAILED = "failed"  # with an error that a local run would have met too
    REFUSED = "refused"
    CRASHED = "crashed"  # the worker saw the process die that had the batch
    INTERRUPTED = "interrupted"  # the whole worker vanished, or lost the store


class BatchReply(NamedTuple):
    """A worker's answer to a batch."""

    batch: int
    worker: str
    outcome: BatchStatus
    answer: bytes


class _Session:
    """A connection of its own, since locks and notifications belong to one connection."""

    def __init__(self, address: str) -> None:
        self._backend = PostgreSQL(address)
        with self._translating_errors():
            self._proxy = self._backend.engine.raw_connection()
            self._connection = cast(Any, self._proxy.driver_connection)
            self._connection.autocommit = True

    def close(self) -> None:
        self._proxy.invalidate()
        self._backend.engine.dispose()

    def _rows(self, sql: str, *values: object) -> list[Any]:
        with self._translating_errors():
            cursor = self._connection.execute(sql, values or None, binary=bool(values))
            return list(cursor) if cursor.description else []

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise StoreUnusable(self._backend.place, error) from None

    def identity(self) -> str:
        """A name for the store that is unique, and the same by whatever address it is reached."""
        [(database, server)] = self._rows(_IDENTITY)
        return f"{database}-{server}"


class Outbox(_Session):
    """The coordinator's side. Opening it clears away what killed coordinators have left."""

    def __init__(self, address: str) -> None:
        super().__init__(address)
        self._owner = randbits(63)
        self._rows(_CREATE)
        self._rows(f"DELETE FROM cluster_batches WHERE {_IS_ABANDONED}")
        self._rows("SELECT pg_advisory_lock(%s)", self._owner)
        self._rows(f"LISTEN regesta_{self._owner}")

    def post(self, kind: str, task: bytes) -> int:
        batch = randbits(63)
        sql = "INSERT INTO cluster_batches (id, owner, kind, task) VALUES (%s, %s, %s, %b)"
        self._rows(sql, batch, self._owner, kind, task)
        return batch

    def collect(self, batches: Collection[int], seconds: float) -> list[BatchReply]:
        """Remove and return the answers to these batches, waiting up to `seconds` for the first."""
        with self._translating_errors():
            list(self._connection.notifies(timeout=seconds, stop_after=1))
        sql = (
            "DELETE FROM cluster_batches WHERE id = ANY(%s) AND outcome IS NOT NULL"
            " RETURNING id, coalesce(worker, ''), outcome, answer"
        )
        rows = self._rows(sql, list(batches))
        return [
            BatchReply(id, worker, BatchStatus(outcome), answer)
            for id, worker, outcome, answer in rows
        ]

    def in_hand(self, batches: Collection[int]) -> dict[int, str]:
        """The batches that a living worker has taken, or that are answered, with their workers."""
        sql = (
            "SELECT id, worker FROM cluster_batches WHERE id = ANY(%s) AND CASE"
            " WHEN worker IS NULL THEN false WHEN outcome IS NOT NULL THEN true"
            " ELSE NOT pg_try_advisory_xact_lock_shared(id) END"
        )
        return dict(self._rows(sql, list(batches)))

    def withdraw(self, batches: Sequence[int]) -> None:
        self._rows("DELETE FROM cluster_batches WHERE id = ANY(%s)", batches)


class Inbox(_Session):
    """A worker's side. A batch is begun only once, and keeps its first answer."""

    def __init__(self, address: str, worker: str) -> None:
        super().__init__(address)
        self._worker = worker
        self._rows(_CREATE)

    @contextmanager
    def taking(self, batch: int) -> Iterator[tuple[str, bytes] | None]:
        """Lock a batch and yield its kind and task. None if it was begun before or nobody waits."""
        if not self._rows("SELECT pg_try_advisory_lock(%s)", batch)[0][0]:
            yield None
            return
        try:
            yield self._begin(batch)
        finally:
            self._rows("SELECT pg_advisory_unlock(%s)", batch)

    def _begin(self, batch: int) -> tuple[str, bytes] | None:
        self._rows(f"DELETE FROM cluster_batches WHERE id = %s AND {_IS_ABANDONED}", batch)
        sql = (
            "UPDATE cluster_batches SET worker = %s WHERE id = %s AND worker IS NULL"
            " RETURNING kind, task"
        )
        for kind, task in self._rows(sql, self._worker, batch):
            return kind, task
        self._settle(batch, BatchStatus.INTERRUPTED, b"", worker=None)
        return None

    def answer(self, batch: int, outcome: BatchStatus, answer: bytes) -> None:
        self._settle(batch, outcome, answer, self._worker)

    def _settle(self, batch: int, outcome: BatchStatus, answer: bytes, worker: str | None) -> None:
        sql = (
            "WITH answered AS (UPDATE cluster_batches SET outcome = %s, answer = %b"
            " WHERE id = %s AND worker = coalesce(%s, worker) AND outcome IS NULL RETURNING owner)"
            " SELECT pg_notify('regesta_' || owner, '') FROM answered"
        )
        self._rows(sql, outcome.value, answer, batch, worker)
