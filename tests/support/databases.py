"""A user's database of each kind, and a project that reads it."""

import sqlite3
from contextlib import closing, contextmanager

import pytest

from support.projects import Library


class UserDatabase:
    """`run` takes any number of statements, in which TIMESTAMP is a time without a zone."""

    def __init__(self, kind, url, connect):
        self.kind, self.url, self._connect = kind, url, connect
        self.serial = {
            "mysql": "INTEGER PRIMARY KEY AUTO_INCREMENT",
            "postgresql": "SERIAL PRIMARY KEY",
            "sqlite": "INTEGER PRIMARY KEY",
        }[kind]

    def run(self, script):
        with closing(self._connect()) as connection:
            return self._run(connection, script)

    @contextmanager
    def uncommitted(self, script):
        with closing(self._connect()) as connection:
            self._run(connection, f"BEGIN; {script}")
            yield
            self._run(connection, "COMMIT")

    def _run(self, connection, script):
        if self.kind == "mysql":
            script = script.replace(" TIMESTAMP", " DATETIME")
        cursor = connection.cursor()
        for statement in _statements(script) if self.kind == "sqlite" else [script]:
            cursor.execute(statement)
        while self.kind != "sqlite" and cursor.nextset():
            pass
        return list(map(tuple, cursor.fetchall())) if cursor.description else []


def _statements(script):
    pending = ""
    for piece in script.split(";"):
        if sqlite3.complete_statement(pending := f"{pending}{piece};"):
            yield pending
            pending = ""


def user_database(kind, request, folder):
    if kind == "mysql":
        made = request.getfixturevalue("mariadb")
        return UserDatabase(kind, made.url, lambda: made.server.connect(made.name))
    if kind == "postgresql":
        import psycopg

        url = request.getfixturevalue("postgres").new_database()
        return UserDatabase(kind, url, lambda: psycopg.connect(url, autocommit=True))
    path = folder / "archive.db"
    made = UserDatabase(
        kind, f"sqlite:///{path}", lambda: sqlite3.connect(path, isolation_level=None)
    )
    made.run("PRAGMA journal_mode = WAL")
    return made


@pytest.fixture(params=["sqlite", "mysql", "postgresql"])
def database(request, tmp_path):
    """An empty one. A test that asks for it runs on SQLite, MariaDB and PostgreSQL."""
    return user_database(request.param, request, tmp_path)


def only_on(*kinds):
    return pytest.mark.parametrize("database", kinds, indirect=True)


def sql_project(database, folder, **settings):
    """A project whose one source, "main", is this database, and whose sink is out.jsonl."""
    library = Library(folder)
    library.sources["main"] = {"sql": database.url, **settings}
    library.settings["sinks"] = {"out": {"file": "out.jsonl"}}
    return library
