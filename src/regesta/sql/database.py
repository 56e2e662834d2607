"""Connecting to a database by its URL: the driver, TLS, and error messages without secrets."""

import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, NoSuchModuleError, SQLAlchemyError
from sqlalchemy.util import asbool

from regesta.errors import ConfigError, InputError, RegestaError, UnreachableError
from regesta.extras import install_command

SECRET_OPTION = re.compile("pass|pwd|secret|token|odbc_connect", re.IGNORECASE)

_MYSQL_TLS_OPTIONS = (
    "ssl",
    "ssl_ca",
    "ssl_capath",
    "ssl_cert",
    "ssl_check_hostname",
    "ssl_cipher",
    "ssl_disabled",
    "ssl_key",
    "ssl_key_password",
    "ssl_verify_cert",
    "ssl_verify_identity",
)
_FIRST_ENCRYPTING_PYMSSQL = (2, 4, 4)

_DRIVERS = {
    "mysql": "mysql+pymysql",
    "mariadb": "mysql+pymysql",
    "postgresql": "postgresql+psycopg",
    "postgres": "postgresql+psycopg",
}
_CONNECT_SECONDS = 30
_BUSY_SECONDS = 120
_MAX_MESSAGE_LENGTH = 300
_LOGIN = re.compile(r"([\w+]+://[^:/]*:)(.*)(?=@[^@/?=&]*(?:/|$))", re.DOTALL)


class Database:
    """A user's database. Nothing is contacted until `connect`.

    A relative path in the URL starts at `folder`.
    """

    def __init__(self, url: str | URL, folder: Path = Path()) -> None:
        given = _parse_url(url)
        self.scheme = given.drivername.lower()
        self.url = _resolve_sqlite_path(
            given.set(drivername=_DRIVERS.get(self.scheme, self.scheme)), folder
        )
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
        """Open a connection, and drop at its end what was not committed.

        SQLite begins no transaction by itself.
        """
        if self.kind == "sqlite" and not Path(self.url.database or "").is_file():
            raise InputError(f"there is no database file {self.url.database}.")
        try:
            connection = self.engine.connect()
        except (SQLAlchemyError, OSError, RuntimeError) as error:
            raise UnreachableError(
                f"cannot connect to {self.address}: {self.error_message(error)}."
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
    def translating_errors(
        self, what: str, error_type: type[RegestaError] = InputError
    ) -> Iterator[None]:
        """Turn the driver's errors into `error_type`.

        A lost connection becomes `UnreachableError`.
        """
        try:
            yield
        except (SQLAlchemyError, self.engine.dialect.loaded_dbapi.Error) as error:
            if getattr(error, "connection_invalidated", False):
                lost = f"lost the connection to {self.address}: {self.error_message(error)}."
                raise UnreachableError(lost) from None
            raise error_type(
                f"{what} failed on {self.address}: {self.error_message(error)}."
            ) from None

    def error_message(self, error: BaseException) -> str:
        """Return the driver's own message, on one line and without secrets."""
        cause = getattr(error, "orig", None) or error
        is_numbered = len(cause.args) == 2 and isinstance(cause.args[0], int)
        text = str(cause.args[1] if is_numbered else cause).partition("\nLINE ")[0]
        options = [str(v) for name, v in self.url.query.items() if SECRET_OPTION.search(name)]
        for secret in filter(None, [self.url.password, *options]):
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
        return " ".join(text.split())[:_MAX_MESSAGE_LENGTH].rstrip(".") or type(cause).__name__

    def _engine(self, folder: Path) -> Engine:
        url, options = self.url, self._options()
        try:
            if url.get_driver_name() == "pymysql":
                options |= _mysql_tls_arguments(url.query, folder)
                url = url.difference_update_query(_MYSQL_TLS_OPTIONS)
                if url.password:  # the driver would send it as Latin-1
                    options["password"] = url.password.encode()
            engine = create_engine(
                url, poolclass=NullPool, hide_parameters=True, connect_args=options
            )
            if engine.dialect.driver == "pymssql":
                _check_pymssql(url.query)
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
            raise ConfigError(f"the database URL is wrong: {self.error_message(error)}.") from None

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
    """Mark PyMySQL's stream as ended.

    Otherwise, when it is collected, it reads on from the closed socket and prints a traceback.
    """
    if result := getattr(connection, "_result", None):
        result.unbuffered_active = False


def _parse_url(given: str | URL) -> URL:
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


def _resolve_sqlite_path(url: URL, folder: Path) -> URL:
    if url.get_backend_name() != "sqlite":
        return url
    if url.host or not url.database:
        raise ConfigError("write sqlite:///file.db, or sqlite:////folder/file.db from the root.")
    return url.set(database=str(folder / Path(url.database).expanduser()))


def _mysql_tls_arguments(query: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Return PyMySQL's arguments for the TLS options in a URL's query. Raises ValueError.

    Left to themselves, SQLAlchemy and PyMySQL drop `ssl_ca` beside `ssl_verify_cert`, check no host
    name without `ssl_ca`, and take the text "false" for true.
    """
    given = {name: query[name] for name in _MYSQL_TLS_OPTIONS if name in query}
    if repeated := [name for name, value in given.items() if not isinstance(value, str)]:
        raise ValueError(f"{repeated[0]} is given twice")
    is_disabled = asbool(given.pop("ssl_disabled", False))
    if not asbool(given.get("ssl", True)):
        is_disabled = True
        del given["ssl"]
    if is_disabled and given:
        raise ValueError(f"TLS is switched off, but {next(iter(given))} needs it")
    if is_disabled:
        return {"ssl_disabled": True}
    return {"ssl": _ssl_context(given, folder)} if given else {}


def _ssl_context(given: Mapping[str, str], folder: Path) -> ssl.SSLContext:
    def path(name: str) -> Path | None:
        return folder / Path(given[name]).expanduser() if name in given else None

    has_authority = "ssl_ca" in given or "ssl_capath" in given
    named = [
        asbool(given[it]) for it in ("ssl_verify_identity", "ssl_check_hostname") if it in given
    ]
    checks_host = any(named) if named else has_authority and "ssl_verify_cert" not in given
    try:
        context = ssl.create_default_context(cafile=path("ssl_ca"), capath=path("ssl_capath"))
        if certificate := path("ssl_cert"):
            context.load_cert_chain(certificate, path("ssl_key"), given.get("ssl_key_password", ""))
        if "ssl_cipher" in given:
            context.set_ciphers(given["ssl_cipher"])
    except OSError as error:
        files = [str(it) for it in map(path, ("ssl_ca", "ssl_cert", "ssl_key")) if it]
        raise ValueError(f"TLS cannot use {', '.join(files) or 'its options'}: {error}") from None
    # Python 3.13's strict check refuses the certificates that MySQL makes for itself.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # the file may hold the server's own
    context.check_hostname = checks_host
    if not (checks_host or asbool(given.get("ssl_verify_cert", has_authority))):
        context.verify_mode = ssl.CERT_NONE
    return context


def _check_pymssql(query: Mapping[str, Any]) -> None:
    """Raise ValueError for a pymssql that accepts `encryption=require` and ignores it."""
    installed = tuple(map(int, re.findall(r"\d+", version("pymssql"))))
    if query.get("encryption") == "require" and installed < _FIRST_ENCRYPTING_PYMSSQL:
        needed = ".".join(map(str, _FIRST_ENCRYPTING_PYMSSQL))
        raise ValueError(f"it asks for encryption, which needs pymssql {needed} or later")
