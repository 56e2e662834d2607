"""A MariaDB in Berlin, whose certificate names "localhost" and comes from a private authority."""

import sys
import types

import pytest
import trustme

from regesta.compat.dih.jdbc import read_jdbc_url
from regesta.errors import ConfigError, UnreachableError
from regesta.sql import database
from regesta.sql.database import Database
from regesta.sql.snapshot import snapshot
from support.databases import sql_project
from support.mariadb import MariaServer


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("certificates"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other.pem")
    own = authority.issue_cert("localhost")
    own.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    own.cert_chain_pems[0].write_to_path(folder / "pinned.pem")
    return folder


@pytest.fixture(scope="module")
def server(certificates):
    options = [f"--ssl-{it}={certificates}/server.pem" for it in ("cert", "key")]
    with MariaServer(*options, zone="Europe/Berlin") as started:
        yield started


@pytest.fixture
def berlin(server):
    return server.new_database()


def is_encrypted(url, port, folder):
    url = url.replace("PORT", str(port))
    given = read_jdbc_url({"url": url, "user": "root"}) if url.startswith("jdbc:") else url
    with snapshot(Database(given, folder)) as moment:
        return bool(moment.fetch("SHOW STATUS LIKE 'Ssl_cipher'").rows[0][1])


@pytest.mark.parametrize(
    "url",
    [
        "jdbc:mysql://localhost:PORT/?sslMode=VERIFY_IDENTITY&serverSslCert=ca.pem",
        "jdbc:mariadb://localhost:PORT/?useSsl=true&serverSslCert=pinned.pem",
        "jdbc:mysql://127.0.0.1:PORT/?sslMode=VERIFY_CA&serverSslCert=ca.pem",
        "jdbc:mysql://127.0.0.1:PORT/?sslMode=REQUIRED",
        "mysql://root@localhost:PORT/?ssl_ca=ca.pem&ssl_verify_identity=true",
        "mysql://root@127.0.0.1:PORT/?ssl_disabled=false",
    ],
)
def test_a_server_that_meets_the_urls_demands_is_read_over_tls(server, certificates, url):
    assert is_encrypted(url, server.port, certificates)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("jdbc:mysql://127.0.0.1:PORT/?sslMode=VERIFY_IDENTITY", "mismatch"),
        ("jdbc:mysql://localhost:PORT/?sslMode=VERIFY_CA&serverSslCert=other.pem", "verify failed"),
        ("mysql://root@127.0.0.1:PORT/?ssl_verify_identity=true", "mismatch"),
        ("mysql://root@localhost:PORT/?ssl_ca=other.pem&ssl_verify_cert=true", "verify failed"),
    ],
)
def test_another_host_or_authority_is_refused(server, certificates, monkeypatch, url, cause):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates / "ca.pem"))  # the system trusts it
    with pytest.raises(UnreachableError, match=cause):
        is_encrypted(url, server.port, certificates)


def test_a_server_without_tls_is_refused_if_tls_is_asked_for(mariadb, tmp_path):
    with pytest.raises(UnreachableError, match="SSL is required"):
        is_encrypted("jdbc:mysql://127.0.0.1:PORT/?useSSL=true", mariadb.server.port, tmp_path)


def test_a_missing_certificate_file_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"typo\.pem"):
        Database("mysql://ann@localhost/archive?ssl_ca=typo.pem", tmp_path)


def test_a_pymssql_that_would_not_encrypt_is_refused(monkeypatch):
    driver = types.SimpleNamespace(__version__="2.3.1", paramstyle="pyformat")
    monkeypatch.setitem(sys.modules, "pymssql", driver)
    monkeypatch.setattr(database, "version", lambda _: driver.__version__)
    with pytest.raises(ConfigError, match=r"needs pymssql 2\.4\.4"):
        Database("mssql+pymssql://ann@localhost/archive?encryption=require")


def test_a_timestamp_is_read_in_utc_in_summer_and_in_winter(berlin, tmp_path):
    times = ["1975-07-01T12:00:00", "2021-03-28T00:59:59", "2021-03-28T01:00:00"]
    times += ["2021-10-31T00:59:59", "2021-10-31T02:00:00", "2037-07-01T23:30:00"]
    rows = ", ".join(f"({id}, '{time}')" for id, time in enumerate(times))
    berlin.run(f"""CREATE TABLE t (id INT, title TIMESTAMP);
        SET time_zone = '+00:00'; INSERT INTO t VALUES {rows}""")
    library = sql_project(berlin, tmp_path, table="t")
    library.run()
    assert list(library.titles().values()) == [f"{time}Z" for time in times]


@pytest.mark.parametrize(("zone", "wall"), [("UTC", "14:00"), ("Asia/Tokyo", "05:00")])
def test_time_zone_holds_for_datetime_and_not_for_timestamp(mariadb, tmp_path, zone, wall):
    mariadb.run("""CREATE TABLE t (id INT, stamp TIMESTAMP, wall DATETIME);
        SET time_zone = '+02:00';
        INSERT INTO t VALUES (1, '2020-06-01 14:00', '2020-06-01 14:00')""")
    url = f"{mariadb.url}?init_command=SET+time_zone%3D'%2B02:00'"
    library = sql_project(mariadb, tmp_path, sql=url, table="t", time_zone=zone)
    library.run()
    assert library.documents()["1"] == {
        "id": "1",
        "stamp": "2020-06-01T12:00:00Z",
        "wall": f"2020-06-01T{wall}:00Z",
    }


@pytest.mark.parametrize("type", ["TIMESTAMP", "DATETIME"])
@pytest.mark.parametrize("changed", ["at", "SELECT id FROM t WHERE at >= :since"])
def test_changes_are_found_by_the_servers_local_time(berlin, tmp_path, type, changed):
    berlin.run(f"""CREATE TABLE t (id INT, title TEXT, at {type});
        INSERT INTO t VALUES (1, 'Weir', '2020-01-01'), (2, 'Lock', '2020-01-01')""")
    library = sql_project(berlin, tmp_path, table="t", changed=changed, overlap_hours=0)
    library.run()
    berlin.run("""UPDATE t SET title = 'Quay', at = NOW() WHERE id = 1;
        UPDATE t SET title = 'Too old', at = NOW() - INTERVAL 30 MINUTE WHERE id = 2""")
    library.run()
    assert library.titles() == {"1": "Quay", "2": "Lock"}


def test_children_are_linked_across_types_as_the_server_links_them(berlin, tmp_path):
    berlin.run("""CREATE TABLE t (id INT, at TIMESTAMP, code VARBINARY(9));
        CREATE TABLE note (at DATETIME, code VARCHAR(9), word TEXT);
        INSERT INTO t VALUES (1, '2020-06-01 14:00', 'k1');
        INSERT INTO note VALUES ('2020-06-01 14:00', 'k1', 'oak')""")
    children = {"note": {"table": "note", "on": {"at": "at", "code": "code"}}}
    library = sql_project(berlin, tmp_path, table="t", children=children)
    library.run()
    assert [it["word"] for it in library.documents()["1"]["note"]] == ["oak"]


def test_load_writes_a_timestamp_as_the_same_instant(berlin, tmp_path, regesta):
    berlin.run("CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP)")
    (tmp_path / "in.csv").write_text("id,at\n1,1990-01-01T00:00:00Z\n2,1990-07-01T00:00:00Z\n")
    assert regesta("load", "in.csv", "--into", berlin.url, "--table", "t").status == 0
    assert berlin.run("SELECT UNIX_TIMESTAMP(at) FROM t") == [(631152000,), (646790400,)]
