"""The TLS options of a database URL, where the driver would ignore or weaken them."""

import re
import ssl
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sqlalchemy.util import asbool

MYSQL_OPTIONS = (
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


def mysql_arguments(query: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """PyMySQL's arguments for the `MYSQL_OPTIONS` in a URL's query. Raises ValueError.

    Left to themselves, SQLAlchemy and PyMySQL drop `ssl_ca` beside `ssl_verify_cert`, check no
    host name without `ssl_ca`, and take the text "false" for true.
    """
    given = {name: query[name] for name in MYSQL_OPTIONS if name in query}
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
    return {"ssl": _context(given, folder)} if given else {}


def _context(given: Mapping[str, str], folder: Path) -> ssl.SSLContext:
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


def check_pymssql(query: Mapping[str, Any]) -> None:
    """Raises ValueError for a pymssql that accepts `encryption=require` and ignores it."""
    installed = tuple(map(int, re.findall(r"\d+", version("pymssql"))))
    if query.get("encryption") == "require" and installed < _FIRST_ENCRYPTING_PYMSSQL:
        needed = ".".join(map(str, _FIRST_ENCRYPTING_PYMSSQL))
        raise ValueError(f"it asks for encryption, which needs pymssql {needed} or later")
