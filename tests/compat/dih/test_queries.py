"""Variables in SQL, and child queries that are batched, on each kind of database."""

from contextlib import contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regesta.compat.dih.jdbc import JdbcDataSource, read_jdbc_url
from regesta.compat.dih.lookups import QueryLookup
from regesta.compat.dih.queries import QuerySession, QueryTemplate, restrict_to_key, tokenise
from regesta.compat.dih.request import ImportProgress
from regesta.compat.dih.variables import VariableScope
from regesta.errors import InputError
from regesta.sql.database import Database
from regesta.sql.lexer import Quoting
from regesta.sql.snapshot import snapshot

MYSQL = Quoting("mysql", has_escapes=True)


def scope(value, entity="p"):
    return VariableScope({}, {}).within(entity, {"v": value})


def filled(query, value):
    return QueryTemplate(tokenise(query, MYSQL), MYSQL).fill(scope(value))


@contextmanager
def session_on(url):
    database, progress = Database(url), ImportProgress()
    with snapshot(database) as moment:
        yield QuerySession(JdbcDataSource(database), moment, progress), progress


@pytest.mark.parametrize(
    ("query", "value", "expected"),
    [
        ("a = '${p.v}'", "O'Neil\\", "a = 'O''Neil\\\\'"),
        ("a = '${dih.functions.escapeSql(p.v)}';", "O'Neil", "a = 'O''Neil'"),
        ("a like '%${p.v}%'", None, "a like '%%'"),
        ('a = "${p.v}"', 'x"y', 'a = "x""y"'),
        ("a = ${p.v}", None, "a = NULL"),
        ("a = ${p.v}", "1 or 1=1", "a = '1 or 1=1'"),
        ("a = ${p.v}", "1, (select 2)", "a = '1, (select 2)'"),
        ("a = 1-${p.v}", -1, "a = 1- -1"),
        ("a in (${p.v})", "1,2, 'x''y'", "a in (1, 2, 'x''y')"),
        ("a in (${p.v})", ["x", 2], "a in ('x', 2)"),
        ("where ${p.v} = a", "x", "where 'x' = a"),
        ("a between 1 and ${p.v}", None, "a between 1 and NULL"),
        ("from log_${p.v}", 2015, "from log_2015"),
        ("a /* it's ${p.v} */ = 1 -- ${p.v}", "*/\nor", "a = 1"),
    ],
)
def test_a_value_stays_a_value(query, value, expected):
    assert filled(query, value) == expected


@pytest.mark.parametrize("place", ["${p.v}", "where a and ${p.v}", "where (${dih.request.v})"])
def test_a_variable_cannot_bring_sql_of_its_own(place):
    statement = QueryTemplate(tokenise(f"select * from item {place}", MYSQL), MYSQL)
    with pytest.raises(InputError, match="would be run as SQL"):
        statement.fill(VariableScope({"dih.request.v": "1 = 1"}, {}).within("p", {"v": "1 = 1"}))


def test_a_forgotten_parameter_does_not_pass_for_an_empty_table():
    statement = QueryTemplate(
        tokenise("select * from item where id > ${dih.request.v}", MYSQL), MYSQL
    )
    with pytest.raises(InputError, match="it is not set"):
        statement.fill(VariableScope({}, {}))


@pytest.mark.parametrize("mode", ["", "NO_BACKSLASH_ESCAPES"])
def test_any_text_comes_back_as_it_was_from_mariadb(mariadb, mode):
    assert_text_comes_back(f"{mariadb.url}?init_command=SET sql_mode='{mode}'")


def test_any_text_comes_back_as_it_was(database):
    assert_text_comes_back(database.url)


def assert_text_comes_back(url):
    with session_on(url) as (session, _):
        lookup = QueryLookup(session, tokenise("select '${p.v}' as v", session.quoting), "it")

        @settings(max_examples=40)
        @given(st.text("'\"\\`%:;-/*$a \n石"))
        def check(text):
            assert lookup.rows([scope(text)]) == [[{"v": text}]]

        check()


TAGS = """
CREATE TABLE tag (item INT, code VARCHAR(9), seq INT, word VARCHAR(9));
INSERT INTO tag VALUES (1, 'a', 2, 'weir'), (2, 'A', 1, 'lock'), (1, 'a', 1, 'mill'),
  (3, 'b', 1, 'quay'), (3, 'b', 1, 'dock'), (4, 'c', 1, 'pier');
"""


def test_a_batch_gives_what_each_query_would(database):
    database.run(TAGS)
    numbers, codes = [1, 2, 3, 4, 5, None, 1], ["a", "b", "c", "z'"]
    cases = [  # with the number of queries that each needs
        ("select word from tag where item = ${p.v} order by seq desc, word", numbers, 1),
        ("select * from tag t where seq < 9 and ${p.v} = t.item order by t.seq", numbers, 2),
        ("select word from tag where item = ${p.v} and seq = 2", numbers, 1),
        ("select word from tag where item = '${p.v}' order by word", numbers, 1),
        ("select word from tag where item = ${p.v}", numbers, 3),
        ("select word as seq from tag where item = ${p.v} order by seq", numbers, 3),
        ("select word from tag where code = '${p.v}' order by word", codes, 1),
        ("select word from tag where code = '${p.v}' order by word", ["a", "A"], None),
        ("select word from tag where item = ${p.v} order by word limit 1", numbers, 7),
        ("select count(*) as n from tag where item = ${p.v}", numbers, 7),
        ("select word from tag where seq = 2 or seq = 3 and item = ${p.v}", numbers, 7),
        ("select word from tag where not item = ${p.v} order by word", numbers, 7),
    ]
    with session_on(database.url) as (session, progress):
        for query, keys, needed in cases:
            lookup = QueryLookup(session, tokenise(query, session.quoting), "it")
            scopes = [scope(key) for key in keys]
            alone = [session.rows(session.fetch(lookup.statement.fill(it), "")) for it in scopes]
            progress.queries = 0
            assert lookup.rows(scopes) == alone, query
            assert needed in (None, progress.queries), query


def test_a_query_without_its_own_for_deltas_is_narrowed_to_the_key():
    tokens = tokenise("select * from item i where a or b order by c", MYSQL)
    narrowed = QueryTemplate(restrict_to_key(tokens, [("i.id", "v")], MYSQL), MYSQL)
    assert (
        narrowed.fill(scope(7, "dih.delta"))
        == "select * from item i where ( a or b ) and i.id = '7' order by c"
    )


@pytest.mark.parametrize(
    ("jdbc", "expected"),
    [
        ("jdbc:mysql://db:3307/jda?useUnicode=true&user=dih", "mysql://dih@db:3307/jda"),
        ("jdbc:mariadb:sequential://one,two/jda", "mysql://u@one/jda"),
        ("jdbc:mysql:///jda", "mysql://u@localhost/jda"),
        ("jdbc:postgresql:jda", "postgresql://u@localhost/jda"),
        ("jdbc:postgresql://[::1]/jda?sslmode=require", "postgresql://u@[::1]/jda?sslmode=require"),
        ("jdbc:sqlite:data/jda.db", "sqlite:///data/jda.db"),
        ("jdbc:sqlserver://db:1433;databaseName=jda", "mssql+pymssql://u@db:1433/jda"),
        ("jdbc:oracle:thin:@db:1521:jda", "oracle+oracledb://u@db:1521/jda"),
    ],
)
def test_jdbc_urls_are_read(jdbc, expected):
    assert str(read_jdbc_url({"url": jdbc, "user": "u"})) == expected


@pytest.mark.parametrize(
    ("jdbc", "password"),
    [
        ("jdbc:mysql://db/jda?password=a;b=c&useUnicode=true", "a;b=c"),
        ("jdbc:mysql://db/jda?user=u;password=a%26b", "a&b"),
        ("jdbc:mysql://u:a;b&c@d@db/jda", "a;b&c@d"),
        ("jdbc:postgresql://db/jda?password=a;b&ssl", "a;b"),
        ("jdbc:sqlserver://db;password={a;b}}c};databaseName=jda", "a;b}c"),
        ("jdbc:sqlserver://db;password=a&b%20c;databaseName=jda;", "a&b%20c"),
    ],
)
def test_a_password_in_a_jdbc_url_is_not_cut(jdbc, password):
    url = read_jdbc_url({"url": jdbc})
    assert (url.password, url.host, url.database) == (password, "db", "jda")


@pytest.mark.parametrize(
    ("jdbc", "host", "port"),
    [
        ("jdbc:sqlserver://;serverName=db;portNumber=1444", "db", 1444),
        ("jdbc:sqlserver://db;instanceName=ARCHIVE", "db\\ARCHIVE", None),
        ("jdbc:sqlserver://db\\ARCHIVE;integratedSecurity=false", "db\\ARCHIVE", None),
        ("jdbc:sqlserver://db\\ARCHIVE:1444", "db", 1444),
        ("jdbc:jtds:sqlserver://db/jda;instance=ARCHIVE", "db\\ARCHIVE", None),
    ],
)
def test_sql_servers_instance_and_port_are_kept(jdbc, host, port):
    url = read_jdbc_url({"url": jdbc})
    assert (url.host, url.port) == (host, port)


@pytest.mark.parametrize(
    ("jdbc", "query"),
    [
        ("sqlserver://db;encrypt=true;trustServerCertificate=true", {"encryption": "require"}),
        ("sqlserver://db;encrypt=false", {}),
        ("jtds:sqlserver://db/jda;ssl=require", {"encryption": "require"}),
        ("mysql://db/jda?useSSL=TRUE&enabledTLSProtocols=TLSv1.2", {"ssl": "true"}),
        ("mysql://db/jda?useSSL=false&allowPublicKeyRetrieval=true", {"ssl_disabled": "true"}),
        ("mysql://db/jda?useCursorFetch=true&socketTimeout=5&passwordCharacterEncoding=utf8", {}),
        ("mysql://db/jda?sessionVariables=a=1;b=2", {"init_command": "SET a=1,b=2"}),
        ("mysql://db/jda?useUnicode=true;sslMode=VERIFY_CA", {"ssl_verify_cert": "true"}),
        (
            "mysql://db/jda?sslMode=REQUIRED&serverSslCert=ca.pem",
            {"ssl_verify_cert": "true", "ssl_ca": "ca.pem"},
        ),
        ("mariadb://db/jda?useSsl=true", {"ssl_verify_identity": "true"}),
        (
            "postgresql://db/jda?ssl=true&sslcert=a.pem&channelBinding=require",
            {"sslmode": "verify-full", "sslcert": "a.pem", "channel_binding": "require"},
        ),
    ],
)
def test_jdbc_options_of_security_reach_the_driver(jdbc, query):
    assert read_jdbc_url({"url": f"jdbc:{jdbc}"}).query == query


@pytest.mark.parametrize(
    ("jdbc", "words"),
    [
        ("sqlserver://db;encrypt=true", "verifies no certificate"),
        ("sqlserver://db;encrypt=strict;trustServerCertificate=true", "verifies no certificate"),
        ("jtds:sqlserver://db/jda;ssl=authenticate", "verifies no certificate"),
        ("sqlserver://db;integratedSecurity=true", "integratedsecurity"),
        ("sqlserver://db;password=a;hush", "in braces"),
        ("mysql://db/jda?password=a&hush", "%26"),
        ("mysql://db/jda?password=hush;sslMode=VERIFY_IDENTITY", "%3B"),
        ("mariadb://db/jda?localSocket=other.sock", "localsocket"),
        ("postgresql://db/jda?port=5433", "port"),
        ("mysql://db/jda?sslMode=VERIFY_EVERYTHING", "sslMode"),
        ("mysql://db/jda?trustCertificateKeyStoreUrl=file:hush.jks", "keystoreurl"),
        ("mysql://db/jda?socksProxyHost=gate", "socksproxyhost"),
        ("mysql://(host=db,sslMode=VERIFY_CA,password=hush)/jda", "cannot be read"),
        ("mariadb://db/jda?serverSslCert=classpath:ca.pem", "give its path"),
        ("postgresql://db/jda?sslfactory=org.example.Own", "sslfactory"),
    ],
)
def test_a_jdbc_url_that_cannot_be_honoured_is_refused_without_its_secrets(jdbc, words):
    with pytest.raises(ValueError, match=words) as refusal:
        read_jdbc_url({"url": f"jdbc:{jdbc}"})
    assert "hush" not in str(refusal.value)


def test_an_unknown_jdbc_url_names_the_cure():
    with pytest.raises(ValueError, match=r"a jdbc:h2 URL .* --database URL"):
        read_jdbc_url({"url": "jdbc:h2:mem:secret"})
