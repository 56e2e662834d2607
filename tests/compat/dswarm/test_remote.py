import pytest
from sqlalchemy import make_url

from regesta.errors import BadRecord, ConfigError
from support.dswarm import function as f
from support.dswarm import load, mapping, project, source, through
from support.mappings import record
from support.web import Answer, WebServer

LOOPBACK = ("127.0.0.1",)
FETCH = f("http-api-request", errorString="?")


def test_an_address_gives_its_body_or_the_error_string(tmp_path):
    answers = {"/a": Answer('{"n": 1}'), "/blank": Answer(" "), "/gone": Answer("no", 404)}
    with WebServer(lambda request: answers[request.path]) as server:
        values = [server.url + path for path in answers] + ["no address"]
        assert through(tmp_path, values, FETCH, hosts=LOOPBACK) == ['{"n": 1}', "?", "?", "?"]
    assert server.requests[0].headers["Accept"] == "application/json"


def test_nothing_is_fetched_from_a_host_that_is_not_allowed(tmp_path):
    with WebServer(lambda _: Answer("x")) as server:
        with pytest.raises(ConfigError, match="--allow-host"):
            through(tmp_path, [server.url], FETCH)
        with pytest.raises(BadRecord, match=r"--allow-host.*: 127\.0\.0\.1"):
            through(tmp_path, [server.url], FETCH, hosts=("localhost",))
    assert server.requests == []


def test_a_rejected_record_leaves_no_values_to_the_next(tmp_path):
    waiting, fetching = mapping(source("t", {"n": "."}), "t"), mapping("link", "page", FETCH)
    loaded = load(tmp_path, project(waiting, fetching), hosts=("localhost",))
    with WebServer(lambda _: Answer("x")) as server, pytest.raises(BadRecord):
        loaded.apply(record({"n": "1", "t": "Weirs", "link": server.url}))
    assert loaded.apply(record({"n": "2", "t": "Locks"})).documents == [{"t": ["Locks"]}]


def test_a_redirect_cannot_leave_the_allowed_hosts(tmp_path):
    with WebServer(lambda _: Answer("x")) as other:
        away = Answer(status=302, headers={"Location": other.url.replace("127.0.0.1", "localhost")})
        with WebServer(lambda _: away) as server:
            assert through(tmp_path, [server.url], FETCH, hosts=LOOPBACK) == ["?"]
    assert other.requests == []


def test_a_failing_server_rejects_the_record_if_there_is_no_error_string(tmp_path):
    with WebServer(lambda _: Answer(status=500)) as server, pytest.raises(BadRecord, match="500"):
        through(tmp_path, [server.url], f("http-api-request"), hosts=LOOPBACK)


@pytest.fixture
def query(mariadb):
    mariadb.run(
        "create table places (code text, name text);"
        "insert into places values ('dd', 'Dresden'), ('dd', 'Drježdźany'), ('l', null)"
    )
    url = make_url(mariadb.url)
    login = {"host": url.host, "port": url.port, "login": url.username, "password": url.password}
    return lambda name, sql: f(name, query=sql, database=url.database, **login)


def test_sqlmap_gives_the_first_row_and_a_request_gives_all(tmp_path, query):
    sql = "select name from places where code = ? and name not like '%?:x' order by name"
    values = ["dd", "l", "x"]
    assert through(tmp_path, values, query("sqlmap", sql), hosts=LOOPBACK) == ["Dresden"]
    everything = through(tmp_path, values, query("sql-db-request", sql), hosts=LOOPBACK)
    assert everything == ["Dresden", "Drježdźany"]


def test_a_value_is_bound_and_stays_text(tmp_path, query):
    values = ["l' or 'a'='a", "a\\", "100% :value ?"]
    assert through(tmp_path, values, query("sqlmap", "select ?"), hosts=LOOPBACK) == values


def test_a_query_needs_its_host_allowed_and_rejects_the_record_if_it_fails(tmp_path, query):
    wrong = query("sqlmap", "select name from nowhere where code = ?")
    with pytest.raises(ConfigError, match=r'on "127\.0\.0\.1". Allow that host with --allow-host'):
        through(tmp_path, ["dd"], wrong)
    with pytest.raises(BadRecord, match="nowhere"):
        through(tmp_path, ["dd"], wrong, hosts=LOOPBACK)


def test_postgresql_is_queried_too(tmp_path, postgres):
    url = make_url(postgres.new_database())
    login = {"host": url.host, "port": url.port, "login": url.username, "database": url.database}
    upper = f("sqlmap", databaseType="postgresql", query="select upper(?::text)", **login)
    assert through(tmp_path, ["o'k"], upper, hosts=(url.host,)) == ["O'K"]
