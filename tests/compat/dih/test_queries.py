"""Variables in SQL, and child queries that are batched, on each kind of database."""

from contextlib import contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regesta.compat.dih.jdbc import JdbcDataSource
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
