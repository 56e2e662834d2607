"""The SQL lexer, and the statements that are built on it."""

import sqlite3
from contextlib import closing
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regesta.errors import ConfigError
from regesta.sql.lexer import Quoting, lex
from regesta.sql.statement import SelectStatement

MYSQL, POSTGRESQL, SQLITE = map(Quoting.default, ("mysql", "postgresql", "sqlite"))
QUOTINGS = st.builds(Quoting, st.sampled_from(["mysql", "postgresql", "sqlite"]), st.booleans())
TEXTS = st.lists(
    st.sampled_from([*"'\"`\\#?;$ \n*/ae石", "--", "/*", "*/", "/*+", "/*!", "$$", ":a"]),
    max_size=12,
).map("".join)
seeded = settings(derandomize=True, max_examples=150)


@pytest.mark.parametrize(
    ("quoting", "kind", "text"),
    [
        (MYSQL, "quoted", r"'it\'s -- here'"),
        (MYSQL, "quoted", r'"a \" b"'),
        (MYSQL, "quoted", "`a``b\\`"),
        (MYSQL, "comment", "# it's"),
        (MYSQL, "comment", "-- it's"),
        (MYSQL, "hint", "/*+ NO_ICP(t) */"),
        (Quoting("mysql", has_escapes=False), "quoted", "'a\\'"),
        (POSTGRESQL, "quoted", "'a\\'"),
        (POSTGRESQL, "quoted", r"E'it\'s'"),
        (POSTGRESQL, "quoted", "$x$ it's $$ $x$"),
        (POSTGRESQL, "word", "a$x$b$x$"),
        (SQLITE, "quoted", "'it''s'"),
        (SQLITE, "comment", "--it's"),
        (SQLITE, "comment", "/*! it's\n*/"),
        (SQLITE, "symbol", "<>"),
    ],
)
def test_each_database_has_its_own_quotes_and_comments(quoting, kind, text):
    tokens = [token for token in lex(f"a {text}\n'b'", quoting) if token.kind != "space"]
    assert tokens == [("word", "a"), (kind, text), ("quoted", "'b'")]


@pytest.mark.parametrize(
    ("quoting", "sql", "texts"),
    [
        (MYSQL, "1--1", ["1", "-", "-", "1"]),
        (MYSQL, "/*!a*/", ["/", "*", "!", "a", "*", "/"]),
        (POSTGRESQL, "a#b", ["a", "#", "b"]),
        (SQLITE, "'a", ["'", "a"]),
    ],
)
def test_what_only_looks_like_a_comment_or_a_string_is_code(quoting, sql, texts):
    assert [token.text for token in lex(sql, quoting)] == texts


@seeded
@given(TEXTS, QUOTINGS)
def test_the_tokens_add_up_to_any_text(sql, quoting):
    assert "".join(token.text for token in lex(sql, quoting)) == sql


@seeded
@given(TEXTS, QUOTINGS)
def test_any_text_that_is_escaped_and_quoted_is_one_token(text, quoting):
    escaped = text.replace("\\", "\\\\") if quoting.has_escapes else text
    string = "'" + escaped.replace("'", "''") + "'"
    assert [token.text for token in lex(f"a={string},'b'", quoting)] == [
        "a",
        "=",
        string,
        ",",
        "'b'",
    ]


@seeded
@given(TEXTS)
def test_a_statement_ends_where_sqlite_says(text):
    sql = f"select {text};"
    tokens = list(lex(sql, SQLITE))
    is_unclosed = any(it.kind == "symbol" and it.text in "'\"`" for it in tokens) or any(
        (one.text, two.text) == ("/", "*") for one, two in pairwise(tokens)
    )
    code = [it.text for it in tokens if it.kind not in ("space", "comment", "hint")]
    assert sqlite3.complete_statement(sql) == (code[-1] == ";" and not is_unclosed)


def test_a_statement_binds_only_the_parameters_in_its_code():
    sql = "/*+ hint */ select ':a;' as \":b\", :c -- :d\n;"
    compiled = SelectStatement(sql, "sqlite", "it", {"c"}).bound({"c": 7}).compile()
    with closing(sqlite3.connect("")) as connection:
        assert connection.execute(str(compiled), compiled.params).fetchall() == [(":a;", 7)]


def test_a_second_statement_is_refused():
    with pytest.raises(ConfigError, match="must be one statement"):
        SelectStatement("select 'a\\'; select 1 -- '", "postgresql", "it", set())
