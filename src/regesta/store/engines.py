"""The database backends, SQLite and PostgreSQL: how each connects, begins and locks."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Protocol

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError

from regesta.errors import ConfigError, OutputError, RegestaError
from regesta.permissions import PRIVATE_FILE


class StoreBusy(RegestaError):
    """Another process holds the lock."""

    def __init__(self) -> None:
        super().__init__(
            "another run is at work on this project, or an `undo` or `restore`. Wait for it to end;"
            " `regesta status` shows when the last run began."
        )


class Backend(Protocol):
    """What a `Store` needs of its database."""

    engine: Engine
    place: str  # without secrets

    def may_exist(self) -> bool: ...

    def prepare(self) -> None:
        """Create what must exist before a new store's tables can be made."""

    def begin(self, connection: Connection, writes: bool) -> None:
        """Begin a transaction. A reader sees the store as of one moment throughout."""

    def exclude_other_migrations(self, connection: Connection) -> None: ...

    def lock(self, purpose: str) -> AbstractContextManager[None]:
        """Take a lock or raise `StoreBusy`. The lock ends with the process, however that ends."""


def backend_for(location: Path | str) -> Backend:
    return SQLite(location) if isinstance(location, Path) else PostgreSQL(location)


def notice_of_move(path: Path) -> Path:
    """The file that marks a store as moved to PostgreSQL.

    While it exists, a server that was not restarted cannot save stories to the old file.
    """
    return path.with_name(f"{path.name}.moved")


class SQLite:
    """A store in a file. Each lock is a file beside it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.place = str(path)
        self.engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"isolation_level": None, "timeout": 120},
            hide_parameters=True,
        )
        event.listen(self.engine, "connect", self._configure)

    @staticmethod
    def _configure(connection: Any, _: object) -> None:
        # A power cut may cost the last commits, never the file. Sinks then show as ahead.
        for setting in (
            "page_size = 8192",
            "synchronous = NORMAL",
            "cache_size = -8000",
            "wal_autocheckpoint = 8000",
            "journal_size_limit = 134217728",
        ):
            connection.execute(f"PRAGMA {setting}").close()

    def may_exist(self) -> bool:
        return self._path.is_file()

    def prepare(self) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            if not self._path.exists():  # SQLite gives its -wal and -shm files the same mode
                self._path.touch(PRIVATE_FILE)
        except OSError as error:
            raise OutputError(f"cannot make {self._path}: {error.strerror}.") from error

    def begin(self, connection: Connection, writes: bool) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
        if writes and (notice := notice_of_move(self._path)).exists():
            raise OutputError(
                f"the store at {self._path} has moved to PostgreSQL. Restart with the new project"
                f" file. To use this one again, delete {notice}."
            )

    def exclude_other_migrations(self, connection: Connection) -> None:
        """Nothing to do, since every writer has the file to itself."""

    @contextmanager
    def lock(self, purpose: str) -> Iterator[None]:
        from filelock import FileLock, Timeout

        lock = FileLock(f"{self._path}.{purpose}.lock", timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise StoreBusy from None
        except OSError as error:
            raise OutputError(f"cannot lock {self._path}: {error.strerror}.") from error
        try:
            with self.engine.connect() as connection:  # only now, so that a backup is a plain file
                connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()
            yield
        finally:
            lock.release()


class PostgreSQL:
    """A store in a PostgreSQL database. Its locks are advisory locks."""

    _LOCK = "hashtext('regesta ' || :purpose), hashtext(coalesce(current_schema(), ''))"

    def __init__(self, address: str) -> None:
        url = _postgresql_url(address)
        self.place = str(URL.create("postgresql", None, None, url.host, url.port, url.database))
        options = {"connect_timeout": 30, "client_encoding": "utf8"}
        try:
            self.engine = create_engine(
                url, hide_parameters=True, pool_pre_ping=True, connect_args=options
            )
        except ImportError:
            from regesta.extras import install_command

            cure = install_command("sql")
            raise ConfigError(f"a PostgreSQL store needs its driver. Run: {cure}") from None
        event.listen(self.engine, "connect", self._configure)

    @staticmethod
    def _configure(connection: Any, _: object) -> None:
        # Every query goes by an index. Tables grow faster than their statistics, with which the
        # planner would scan a whole table for each batch.
        for plan in ("seqscan", "hashjoin", "mergejoin", "sort"):
            connection.execute(f"SET enable_{plan} = off")
        connection.execute("SET jit = off; SET plan_cache_mode = force_custom_plan")
        # A machine that loses power would keep its locks for two hours, and a firewall would drop
        # the silent connection that has them.
        connection.execute(
            "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10;"
            " SET tcp_keepalives_count = 3"
        )
        connection.commit()

    def may_exist(self) -> bool:
        return True

    def prepare(self) -> None:
        """Nothing to do, since the operator creates the database."""

    def begin(self, connection: Connection, writes: bool) -> None:
        connection.begin()  # a COPY goes past SQLAlchemy, which would then see nothing to commit
        if not writes:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    def exclude_other_migrations(self, connection: Connection) -> None:
        lock = text(f"SELECT pg_advisory_xact_lock({self._LOCK})")
        connection.execute(lock, {"purpose": "migration"})

    @contextmanager
    def lock(self, purpose: str) -> Iterator[None]:
        values = {"purpose": purpose}
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            if not connection.scalar(text(f"SELECT pg_try_advisory_lock({self._LOCK})"), values):
                raise StoreBusy
            try:
                yield
            finally:
                connection.execute(text(f"SELECT pg_advisory_unlock({self._LOCK})"), values)


def _postgresql_url(address: str) -> URL:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise ConfigError('"store" must be a path, or a URL like "postgresql://user@host/name".')
    if "@" in (url.host or ""):
        raise ConfigError('in the URL of "store", write an @ in the password as %40.')
    return url.set(drivername="postgresql+psycopg")
