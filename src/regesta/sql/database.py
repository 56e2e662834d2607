"""A database by its URL: the driver, the connection, and failures in the user's words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, NoSuchModuleError, SQLAlchemyError

from regesta.errors import ConfigError, InputError, RegestaError, UnreachableError
from regesta.extras import install_command
from regesta.sql import tls

_DRIVERS = {
    "mysql": "mysql+pymysql",
    "mariadb": "mysql+pymysql",
    "postgresql": "postgresql+psycopg",
    "postgres": "postgresql+psycopg",
}
_CONNECT_SECONDS = 30
_BUSY_SECONDS = 120
_LONGEST_MESSAGE = 300
_LOGIN = re.compile(r"([\w+]+://[^:/]*:)(.*)(?=@[^@/?=&]*(?:/|$))", re.DOTALL)
SECRET_OPTION = re.compile("pass|pwd|secret|token|odbc_connect", re.IGNORECASE)


class Database:
    """Nothing is contacted until `connect`. A relative path in the URL starts at `folder`."""

    def __init__(self, url: str | URL, folder: Path = Path()) -> None:
        given = _parsed(url)
        self.scheme = given.drivername.lower()
        self.url = _in_folder(given.set(drivername=_DRIVERS.get(self.scheme, self.scheme)), folder)
        backend = self.url.get_backend_name()
        self.kind = "mysql" if backend == "mariadb" else backend
        place = (self.url.host, self.url.port, self.url.database)
        self.address = str(URL.create(backend, None, None, *place))  # without the login
        self.name = Path(self.url.database or backend).name
        self.engine = self._engine(folder)
        if self.engine.dialect.driver == "pymysql":
            event.listen(self.engine, "invalidate", _abandon_stream)

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """What was not committed is dropped. SQLite begins no transaction by itself."""
        if self.kind == "sqlite" and not Path(self.url.database or "").is_file():
            raise InputError(f"there is no database file {self.url.database}.")
        try:
            connection = self.engine.connect()
        except (SQLAlchemyError, OSError, RuntimeError) as error:
            raise UnreachableError(
                f"cannot connect to {self.address}: {self.words(error)}."
                " Check that it is running, and the address and login in its URL."
            ) from None
        except TypeError as error:
            raise ConfigError(f"the URL of {self.address} has a wrong option: {error}.") from None
        try:
            yield connection
        finally:
            connection.invalidate()  # a polite close would first read a stream to its end
            connection.close()

    @contextmanager
    def blaming(self, what: str, fault: type[RegestaError] = InputError) -> Iterator[None]:
        """Turn the driver's errors into `fault`, or `UnreachableError` if the server has gone."""
        try:
            yield
        except (SQLAlchemyError, self.engine.dialect.loaded_dbapi.Error) as error:
            if getattr(error, "connection_invalidated", False):
                lost = f"lost the connection to {self.address}: {self.words(error)}."
                raise UnreachableError(lost) from None
            raise fault(f"{what} failed on {self.address}: {self.words(error)}.") from None

    def words(self, error: BaseException) -> str:
        """The driver's own message, on one line and without secrets."""
        cause = getattr(error, "orig", None) or error
        is_numbered = len(cause.args) == 2 and isinstance(cause.args[0], int)
        text = str(cause.args[1] if is_numbered else cause).partition("\nLINE ")[0]
        options = [str(v) for name, v in self.url.query.items() if SECRET_OPTION.search(name)]
        for secret in filter(None, [self.url.password, *options]):
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
        return " ".join(text.split())[:_LONGEST_MESSAGE].rstrip(".") or type(cause).__name__

    def _engine(self, folder: Path) -> Engine:
        url, options = self.url, self._options()
        try:
            if url.get_driver_name() == "pymysql":
                options |= tls.mysql_arguments(url.query, folder)
                url = url.difference_update_query(tls.MYSQL_OPTIONS)
                if url.password:  # the driver would send it as Latin-1
                    options["password"] = url.password.encode()
            engine = create_engine(
                url, poolclass=NullPool, hide_parameters=True, connect_args=options
            )
            if engine.dialect.driver == "pymssql":
                tls.check_pymssql(url.query)
            return engine
        except NoSuchModuleError:
            raise ConfigError(
                f'no kind of database "{self.url.drivername}". Begin the URL with mysql://,'
                " mariadb://, postgresql:// or sqlite:///, or install its SQLAlchemy dialect."
            ) from None
        except ImportError as error:
            is_ours = self.url.drivername in _DRIVERS.values()
            cure = f"Run: {install_command('sql')}" if is_ours else f"Install {error.name}."
            raise ConfigError(f"the driver for {self.address} is missing. {cure}") from None
        except (ArgumentError, ValueError) as error:
            raise ConfigError(f"the database URL is wrong: {self.words(error)}.") from None

    def _options(self) -> dict[str, Any]:
        options: dict[str, Any] = {}
        if self.kind == "sqlite":
            options = {"isolation_level": None, "timeout": _BUSY_SECONDS}
        elif self.kind == "mysql":
            options = {"charset": "utf8mb4", "connect_timeout": _CONNECT_SECONDS}
        elif self.url.drivername == _DRIVERS["postgresql"]:
            options = {"client_encoding": "utf8", "connect_timeout": _CONNECT_SECONDS}
        return {name: value for name, value in options.items() if name not in self.url.query}


def _abandon_stream(connection: Any, *_: object) -> None:
    """Or PyMySQL, when it is collected, reads on from the closed socket and prints a traceback."""
    if result := getattr(connection, "_result", None):
        result.unbuffered_active = False


def _parsed(given: str | URL) -> URL:
    if isinstance(given, URL):
        return given
    if given.lower().startswith("jdbc:"):
        raise ConfigError('write the database URL without "jdbc:", as mysql://user@host/name.')
    if login := _LOGIN.match(given):  # a password comes as it is typed, with any @ in it
        given = login[1] + login[2].replace("@", "%40") + given[login.end() :]
    try:
        return make_url(given)
    except (ArgumentError, ValueError):
        raise ConfigError(
            "a database URL looks like mysql://user:password@host/name,"
            " postgresql://user:password@host/name or sqlite:///file.db."
        ) from None


def _in_folder(url: URL, folder: Path) -> URL:
    if url.get_backend_name() != "sqlite":
        return url
    if url.host or not url.database:
        raise ConfigError("write sqlite:///file.db, or sqlite:////folder/file.db from the root.")
    return url.set(database=str(folder / Path(url.database).expanduser()))
