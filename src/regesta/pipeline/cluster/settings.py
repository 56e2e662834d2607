"""The `[cluster]` table. Every run reads it, so nothing heavy is imported here."""

import os
import re
from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import SplitResult, quote, unquote, urlsplit

from msgspec import Meta, Struct

from regesta.errors import ConfigError
from regesta.extras import require
from regesta.model.settings import read_settings
from regesta.project.project import Project

BROKER_VARIABLE = "REGESTA_BROKER"
MAPPING = "mapping"  # the queue for mapping; each other queue has its enricher's name
LONGEST_BATCH = 25 * 60  # seconds; RabbitMQ takes a delivery back after 30 minutes

_PORTS = {"amqp": 5672, "amqps": 5671}


class _ClusterTable(Struct):
    broker: str | None = None
    name: str | None = None
    in_flight: Annotated[int, Meta(ge=1)] = 32
    wait: Annotated[float, Meta(ge=0)] = 600


@dataclass(frozen=True)
class ClusterSettings:
    """The checked `[cluster]` table, with the URL of the store that the workers share."""

    broker: str = field(repr=False)
    store: str = field(repr=False)
    name: str | None
    in_flight: int
    wait: float

    @property
    def place(self) -> str:
        """The broker's URL without its login, for messages."""
        parts = urlsplit(self.broker)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def cluster_settings(project: Project) -> ClusterSettings | None:
    """Read the settings. Return None without a broker, or without a project file for workers."""
    if project.file is None:
        return None
    given = dict(project.cluster)
    if BROKER_VARIABLE in os.environ:
        given.pop("broker", None)
    try:
        table = read_settings(project.secrets.fill_in(given), _ClusterTable)
        if not (broker := os.environ.get(BROKER_VARIABLE, table.broker)):
            return None
        url = _plain_url(broker.strip())
        if table.name and not re.fullmatch(r"[\w.-]{1,60}", table.name, re.ASCII):
            raise ConfigError('"name" may hold only letters, digits, _, . and -, and 60 of them.')
        if not isinstance(project.store, str):
            raise ConfigError(
                'workers cannot share a SQLite file. Set "store", or REGESTA_STORE,'
                " to the URL of a PostgreSQL database."
            )
    except ConfigError as error:
        raise ConfigError(project.secrets.hide(f"{project.file}, [cluster]: {error}")) from None
    require("cluster", "a broker", "celery", "psycopg")
    return ClusterSettings(url, project.store, table.name, table.in_flight, table.wait)


def _plain_url(address: str) -> str:
    """Check and escape the broker's URL.

    Celery would take a ; in the password for the start of another URL, and log the rest.
    """
    try:
        parts = urlsplit(address)
        port = parts.port or _PORTS[parts.scheme]
    except (ValueError, KeyError):
        raise _malformed() from None
    if parts.scheme not in _PORTS or not parts.hostname or _has_stray_text(parts):
        raise _malformed()
    login = ":".join(_escaped(it) for it in (parts.username, parts.password) if it is not None)
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    return f"{parts.scheme}://{login and f'{login}@'}{host}:{port}/{_escaped(parts.path[1:])}"


def _has_stray_text(parts: SplitResult) -> bool:
    return bool(parts.query or parts.fragment or "@" in parts.path)


def _escaped(text: str) -> str:
    return quote(unquote(text), safe="")


def _malformed() -> ConfigError:
    return ConfigError(
        'the broker must be one URL like "amqp://user:password@host/vhost", or amqps for TLS.'
        " In a password, write / as %2F, ? as %3F and # as %23."
    )
