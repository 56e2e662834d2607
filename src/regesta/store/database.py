"""The `Store`: opening or creating one, its transactions and its locks."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import local
from types import TracebackType
from typing import Self

from sqlalchemy import Connection, func, inspect, literal, select
from sqlalchemy.exc import DBAPIError

from regesta.errors import ConfigError, RegestaError
from regesta.store.engines import StoreBusy, backend_for
from regesta.store.packing import Unpacker
from regesta.store.tables import REVISIONS, counters, metadata, revision, runs
from regesta.store.transaction import Transaction

# Helper locks. They are used while a main lock is taken, such as that of the run or the images.
_ACQUIRE = "acquire"  # held while a lock is being taken, and all along by a brief holder
_DRY_RUN = "dry-run"  # held by a dry run, which has the run's lock only until a run wants it
_RUN_WAITING = "run-waiting"  # held by a run that waits for a dry run to end

_LOCK_ATTEMPTS, _SECONDS_BETWEEN_ATTEMPTS = 3_000, 0.1


class StoreError(RegestaError):
    """The store itself failed, so no source or sink can go on."""


class StoreUnusable(StoreError):
    """The database has reported an error, such as a full disk or a lost connection."""

    def __init__(self, place: str, error: BaseException | None) -> None:
        self.cause = str(error).strip().partition("\n")[0]
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            self.cause += ". Check that the disk has room, and try again"
        elif name.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")):
            self.cause += ". Check that this user may write the file and its folder"
        super().__init__(f"the store at {place} cannot be used: {self.cause}")
        self.place = place


class NoStore(RegestaError):
    """There is no store, because the project has never run."""

    def __init__(self, place: str) -> None:
        super().__init__(f"there is no store at {place} yet. `regesta run` makes it.")
        self.place = place


class _ThreadState(local):
    def __init__(self) -> None:
        self.unpacker = Unpacker()
        self.dry_run: Transaction | None = None


class Store:
    """A SQLite file, given as a path, or a PostgreSQL database, given as a URL."""

    def __init__(self, location: Path | str, create: bool = False) -> None:
        self._backend = backend_for(location)
        self._thread = _ThreadState()
        self.place = self._backend.place
        try:
            self._bring_up_to_date(create)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def close(self) -> None:
        self._backend.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """A transaction that sees the store as of one moment, and holds up no writer."""
        with self._transaction(writes=False) as transaction:
            yield transaction

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """A transaction that commits at its end, unless there is an error."""
        with self._transaction(writes=True) as transaction:
            yield transaction
            if transaction is not self._thread.dry_run:
                transaction.connection.commit()

    @contextmanager
    def dry_run(self) -> Iterator[None]:
        """Run all of this thread's transactions as one, which is rolled back at the end."""
        with self._transaction(writes=True) as transaction:
            self._thread.dry_run = transaction
            try:
                yield
            finally:
                self._thread.dry_run = None

    @property
    def is_dry_run(self) -> bool:
        return self._thread.dry_run is not None

    @contextmanager
    def locked(self, purpose: str = "run", briefly: bool = False) -> Iterator[None]:
        """Keep out others with this purpose, or raise `StoreBusy`. Readers and curators go on.

        Others wait for a lock that is held only `briefly`, so no nightly run fails over a curator.
        """
        with self._translating_errors(), ExitStack() as held:
            with ExitStack() as acquiring:
                self._wait_for(_ACQUIRE, acquiring)
                if purpose == "run" and not briefly:
                    self._wait_for(_RUN_WAITING, acquiring)
                    self._wait_for(_DRY_RUN, acquiring)
                held.enter_context(self._backend.lock(purpose))
                if briefly:
                    held.push(acquiring.pop_all())
            yield

    @contextmanager
    def locked_until_run(self) -> Iterator[Callable[[], None]]:
        """Hold the run's lock for a dry run, which gives way when a real run wants it.

        Call the yielded function often. It raises once a run is waiting.
        """
        with self._translating_errors(), ExitStack() as held:
            with ExitStack() as acquiring:
                self._wait_for(_ACQUIRE, acquiring)
                held.enter_context(self._backend.lock(_DRY_RUN))
                held.enter_context(self._backend.lock("run"))
            yield self._raise_if_run_waits

    def _raise_if_run_waits(self) -> None:
        try:
            with self._backend.lock(_RUN_WAITING):
                pass
        except StoreBusy:
            raise RegestaError(
                "this has given way to a run. Try again when it has ended."
            ) from None

    def _wait_for(self, purpose: str, held: ExitStack) -> None:
        for _ in range(_LOCK_ATTEMPTS):
            with suppress(StoreBusy):
                return held.enter_context(self._backend.lock(purpose))
            time.sleep(_SECONDS_BETWEEN_ATTEMPTS)
        raise StoreBusy

    @contextmanager
    def _transaction(self, writes: bool) -> Iterator[Transaction]:
        if self._thread.dry_run:
            yield self._thread.dry_run
            return
        with self._translating_errors(), self._backend.engine.connect() as connection:
            self._backend.begin(connection, writes)
            yield Transaction(connection, self._thread.unpacker)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            raise StoreUnusable(self.place, error.orig) from None
        except self._backend.engine.dialect.loaded_dbapi.Error as error:
            raise StoreUnusable(self.place, error) from None

    def _bring_up_to_date(self, create: bool) -> None:
        found = None
        if self._backend.may_exist():
            with self.reading() as transaction:
                found = _revision(transaction.connection)
        if found == REVISIONS[-1]:
            return
        if found is None and not create:
            raise NoStore(self.place)
        if found is not None and found not in REVISIONS:
            raise ConfigError(
                f"the store at {self.place} was written by a newer release of regesta."
                " Upgrade regesta, or restore a backup."
            )
        self._backend.prepare()
        with self.writing() as transaction:
            self._backend.exclude_other_migrations(transaction.connection)
            self._create_or_migrate(transaction)

    def _create_or_migrate(self, transaction: Transaction) -> None:
        connection = transaction.connection
        if _revision(connection) is not None:
            from regesta.store.migrations import migrate

            migrate(connection)
            return
        if taken := sorted(set(inspect(connection).get_table_names()) & set(metadata.tables)):
            raise ConfigError(
                f'{self.place} is no store, and has a table "{taken[0]}" already.'
                " Give the project an empty database."
            )
        metadata.create_all(connection, checkfirst=False)
        transaction.insert(revision, [(REVISIONS[-1],)])
        transaction.insert(counters, [("change", 0)])


def foreign_tables(location: Path | str) -> list[str]:
    """The tables of a database that do not belong to a store. Nothing is created."""
    with _plain_connection(location) as connection:
        return sorted(set(inspect(connection).get_table_names()) - set(metadata.tables))


def is_outdated(file: Path) -> bool:
    """Whether opening this file as a store would migrate it."""
    with _plain_connection(file) as connection:
        return _revision(connection) in REVISIONS[:-1]


def find_damage(file: Path) -> str | None:
    """SQLite's first complaint about a file, of which it reads every page."""
    with _plain_connection(file) as connection:
        found = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar()
    return None if found == "ok" else f"it is damaged ({str(found).splitlines()[-1]})"


def summary_of(location: Path | str) -> tuple[set[str], int]:
    """The tables that have rows, and the number of the last run. Nothing is migrated."""
    with _plain_connection(location) as connection:
        names = set(inspect(connection).get_table_names()) & set(metadata.tables)
        any_row = select(literal(1)).limit(1)
        filled = {it for it in names if connection.scalar(any_row.select_from(metadata.tables[it]))}
        return filled, connection.scalar(select(func.max(runs.c.id))) if runs.name in filled else 0


@contextmanager
def _plain_connection(location: Path | str) -> Iterator[Connection]:
    backend = backend_for(location)
    try:
        with backend.engine.connect() as connection:
            yield connection
    except DBAPIError as error:
        raise StoreUnusable(backend.place, error.orig) from None
    finally:
        backend.engine.dispose()


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(revision.name):
        return None
    found: str | None = connection.scalar(select(revision.c.version_num))
    return found
