import gc
import sys

import pytest

from regesta.errors import ConfigError, InputError, UnreachableError
from regesta.sql.database import Database
from regesta.sql.snapshot import snapshot
from support import ROOT


def test_a_password_may_hold_any_sign_and_is_never_shown(mariadb):
    password = "p@ss/w#rd?:x;ä&€=1"
    mariadb.run(f"CREATE USER ann@localhost IDENTIFIED BY '{password}'")
    mariadb.run(f"GRANT SELECT ON {mariadb.name}.* TO ann@localhost")
    database = Database(mariadb.url.replace("root", f"ann:{password}"))
    with snapshot(database) as moment, pytest.raises(InputError, match=r"column '\*\*\*'"):
        moment.fetch(f"SELECT `{password}`")
    wrong = Database(mariadb.url.replace("root", "ann:mis@taken"))
    with pytest.raises(UnreachableError, match="Access denied") as refusal, snapshot(wrong):
        pass
    assert "taken" not in str(refusal.value)


def test_a_snapshot_cannot_write(database):
    database.run("CREATE TABLE t (id INTEGER)")
    with (
        snapshot(Database(database.url)) as moment,
        pytest.raises(InputError, match=r"(?i)read.?only"),
    ):
        moment.fetch("INSERT INTO t VALUES (1)")


def test_a_missing_sqlite_file_is_named_and_not_made(tmp_path):
    database = Database("sqlite:///typo.db", tmp_path)
    with pytest.raises(InputError, match="no database file"), snapshot(database):
        pass
    assert list(tmp_path.iterdir()) == []


def test_a_missing_driver_is_installed_from_the_projects_own_path(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    with pytest.raises(ConfigError, match="pip install") as refusal:
        Database("mariadb://ann@127.0.0.1/archive")
    assert f"{ROOT}[sql]" in str(refusal.value)


def test_a_stream_that_breaks_off_ends_quietly(mariadb, monkeypatch):
    gc.collect()  # what other tests have left
    monkeypatch.setattr(sys, "unraisablehook", (noise := []).append)
    with snapshot(Database(mariadb.url)) as moment:
        (number,) = moment.fetch("SELECT connection_id()").rows[0]
        batches = moment.stream("SELECT seq, repeat('x', 1000) FROM seq_1_to_1000000")
        next(batches)
        mariadb.run(f"KILL {number}")
        with pytest.raises(UnreachableError, match="lost the connection"):
            list(batches)
    del moment, batches
    gc.collect()
    assert noise == []
