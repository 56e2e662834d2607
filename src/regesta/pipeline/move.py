"""Moving a project's store from SQLite to PostgreSQL."""

import os
import re
from contextlib import ExitStack, closing
from pathlib import Path

import tomlkit
from msgspec import Struct

from regesta.errors import ConfigError, OutputError
from regesta.formats.text import to_text
from regesta.project.loading import STORE_VARIABLE
from regesta.project.project import Project
from regesta.sinks.atomic_file import AtomicFile
from regesta.store.copying import copy_tables, is_blank, tallies
from regesta.store.database import Store, foreign_tables
from regesta.store.engines import notice_of_move
from regesta.store.transaction import Transaction

_WORK_THAT_WRITES = ("run", "images", "enrichment")
_NO_REFERENCE = r"(?!\$\{\w+\}(?:[@&]|$))"
_PASSWORD_IN_LOGIN = re.compile(rf"^([\w+]+://[^:/]*):{_NO_REFERENCE}[^@]*@")
_PASSWORD_IN_QUERY = re.compile(rf"(?<=[?&])\w*password={_NO_REFERENCE}[^&]*&?")


class Moved(Struct, frozen=True):
    origin: Path  # the file, which stays
    setting: str  # `store`, as it now stands in the project file
    lacks_password: bool  # the URL had one, and the setting has not
    rows: dict[str, int]  # by table


def move(project: Project, url: str) -> Moved:
    """Copy the store to an empty PostgreSQL database, compare, and name it in the project file.

    `url` may hold "${NAME}", which goes into the file as it is. A password in plain does not.
    """
    origin, file = _movable(project)
    location, setting = project.secrets.fill_in(url), _without_password(url)
    with project.open_store() as source, ExitStack() as held:
        for purpose in _WORK_THAT_WRITES:
            held.enter_context(source.locked(purpose))
        draft = held.enter_context(closing(AtomicFile(file)))
        draft.write(_with_store(file, setting))
        target = held.enter_context(_open_target(location))
        held.enter_context(target.locked())
        with source.writing() as unchanging:  # so that no visitor saves a story meanwhile
            rows = _copy(unchanging, target)
            draft.commit()
            notice_of_move(origin).write_text(f"{target.place}\n", encoding="utf-8")
    return Moved(origin, setting, setting != url, rows)


def _movable(project: Project) -> tuple[Path, Path]:
    if os.environ.get(STORE_VARIABLE):
        raise ConfigError(f"{STORE_VARIABLE} overrules the project file. Unset it for the move.")
    if not isinstance(project.store, Path):
        raise ConfigError(
            "the store is in PostgreSQL already. To move it again, use `backup` and `restore`."
        )
    if project.file is None:
        raise ConfigError("only a project that has a regesta.toml can be moved.")
    return project.store, project.file


def _open_target(location: str) -> Store:
    if not location.startswith("postgres"):
        raise ConfigError('name the database by a URL like "postgresql://user@host/name".')
    if others := foreign_tables(location):
        raise ConfigError(
            f'the database is not empty: it has a table "{others[0]}". Make a new one for the move.'
        )
    return Store(location, create=True)


def _copy(source: Transaction, target: Store) -> dict[str, int]:
    """A target that has this very content is that of a move which was cut short at its end."""
    expected = tallies(source)
    with target.writing() as transaction:
        if was_blank := is_blank(transaction):
            copy_tables(source, transaction)
        found = tallies(transaction)
        differing = [name for name in expected if found[name] != expected[name]]
        if differing and was_blank:
            raise OutputError(
                f'the copy of the table "{differing[0]}" differs from the original, so nothing'
                " was moved. The database must have the encoding UTF8."
            )
        if differing:
            raise ConfigError(f"{target.place} holds data. Make a new database for the move.")
    return {name: tally.rows for name, tally in expected.items()}


def _without_password(url: str) -> str:
    return _PASSWORD_IN_QUERY.sub("", _PASSWORD_IN_LOGIN.sub(r"\1@", url)).rstrip("?&")


def _with_store(file: Path, setting: str) -> bytes:
    """Comments and layout stay."""
    document = tomlkit.parse(to_text(file.read_bytes()))
    if "store" not in document:
        return f"{tomlkit.dumps({'store': setting})}\n{document.as_string()}".encode()
    document["store"] = setting
    return document.as_string().encode()
