"""The SQL queries of a data-config.xml: filling in their variables, and running them.

Each variable is written in the form that its place in the query needs, so no value can end its
quotes or add SQL of its own.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from msgspec import Struct
from sqlalchemy import Executable

from regesta.compat.dih.jdbc import JdbcDataSource
from regesta.compat.dih.request import ImportAborted, ImportProgress
from regesta.compat.dih.variables import (
    DELTA,
    VARIABLE,
    EvaluatorCall,
    Variable,
    VariableScope,
    parse_variable,
)
from regesta.errors import InputError
from regesta.mapping.java.values import (
    JSON_TYPES,
    Row,
    Typed,
    Value,
    as_text,
    from_python,
    to_python,
)
from regesta.sql.lexer import Quoting, lex
from regesta.sql.snapshot import Rows, Snapshot

PLACEHOLDER = "\0"  # stands for a variable in a token's text; XML cannot hold this character

NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:E-?[0-9]+)?")

_ITEM = re.compile(rf"{NUMBER.pattern}|'(?:''|[^'])*'")
_LIST = re.compile(rf"\s*(?:{_ITEM.pattern})(?:\s*,\s*(?:{_ITEM.pattern}))*\s*")
_NAME = re.compile(r"[\w$]*(?:\.[\w$]+)*")
_COMPARISON = re.compile(r"[<>!=]+|r?like|ilike|regexp|between|in|is")
_BEFORE_VALUE = re.compile(rf"{_COMPARISON.pattern}|limit|offset|interval")
_BEFORE_OPERAND = re.compile(r"[-+*/%|(,]|when|then|else|select")
_AFTER_CONDITION = ("group", "having", "window", "order", "limit")

_Write = Callable[[Value], str]


class QueryToken(Struct):
    """A token of a query, with the variables that stand in it."""

    text: str
    space: str = " "  # empty if nothing separates it from the token before
    depth: int = 0  # the number of brackets around it
    variables: tuple[Variable, ...] = ()

    @property
    def word(self) -> str:
        return self.text.lower()


class QueryTemplate:
    """A query whose variables can be filled in safely."""

    def __init__(self, tokens: Sequence[QueryToken], quoting: Quoting) -> None:
        self._parts: list[str | tuple[Variable, _Write]] = []
        for index, token in enumerate(tokens):
            if quoting.kind == "postgresql" and _is_quoted_column(tokens, index):
                self._add(token.space)
                self._parts.append((_unescaped(token.variables[0]), partial(_or_null, quoting)))
                continue
            first, *others = token.text.split(PLACEHOLDER)
            self._add(token.space + first)
            for variable, text in zip(token.variables, others, strict=True):
                self._parts.append((_unescaped(variable), _choose_writer(tokens, index, quoting)))
                self._add(text)

    def fill(self, scope: VariableScope) -> str:
        parts = [part if isinstance(part, str) else _fill(*part, scope) for part in self._parts]
        return "".join(parts).strip()

    def _add(self, text: str) -> None:
        if self._parts and isinstance(self._parts[-1], str):
            self._parts[-1] += text
        elif text:
            self._parts.append(text)


class QuerySession:
    """The connection to one data source during one import.

    It counts the queries, and raises `ImportAborted` once an abort has been asked for.
    """

    def __init__(
        self, source: JdbcDataSource, snapshot: Snapshot, progress: ImportProgress
    ) -> None:
        self._source, self._snapshot, self._progress = source, snapshot, progress
        self.database, self.clock = source.database, snapshot.clock
        self.max_rows = source.max_rows
        self.quoting = Quoting(source.database.kind, self._has_escapes())

    def stream(self, query: str, what: str) -> Iterator[Rows]:
        self._begin()
        left = self.max_rows
        for batch in self._snapshot.stream(query, what):
            if self._progress.must_abort:
                raise ImportAborted
            if left is not None:
                batch.rows, left = batch.rows[:left], max(0, left - len(batch.rows))
            yield batch

    def fetch(self, query: str | Executable, what: str) -> Rows:
        self._begin()
        return self._snapshot.fetch(query, what)

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Let further queries run after one has failed in this block, even in PostgreSQL."""
        if self.quoting.kind != "postgresql":
            yield
            return
        self._command("SAVEPOINT attempt")
        try:
            yield
        except InputError:
            self._command("ROLLBACK TO attempt")
            raise
        self._command("RELEASE attempt")

    def rows(self, result: Rows) -> list[Row]:
        """Convert a result to rows. Of two columns with one name, the first counts."""
        if not result.rows:
            return []
        columns: dict[str, Iterable[Any]] = {}
        for name, values in zip(result.columns, zip(*result.rows, strict=True), strict=True):
            columns.setdefault(name, self._converted(values))
        names = tuple(columns)
        rows = zip(*columns.values(), strict=True)
        return [dict(zip(names, row, strict=False)) for row in rows]

    def _converted(self, values: tuple[Any, ...]) -> Iterable[Any]:
        kinds = set(map(type, values))
        if bool in kinds and not self._source.has_booleans:
            return [value if value is None else int(value) for value in values]
        return values if kinds <= JSON_TYPES else map(from_python, values)

    def _begin(self) -> None:
        if self._progress.must_abort:
            raise ImportAborted
        self._progress.queries += 1

    def _command(self, command: str) -> None:
        with self.database.translating_errors(command):
            self._snapshot.connection.exec_driver_sql(command).close()

    def _has_escapes(self) -> bool:
        if self.database.kind == "mysql":
            mode = self._snapshot.fetch("SELECT @@sql_mode").rows[0][0]
            return "NO_BACKSLASH_ESCAPES" not in mode
        if self.database.kind == "postgresql":
            return bool(self._snapshot.fetch("SHOW standard_conforming_strings").rows[0][0] != "on")
        return False


def tokenise(query: str, quoting: Quoting) -> list[QueryToken]:
    """Split a query into tokens.

    Comments, final semicolons and JDBC's braces around a call are dropped.
    """
    variables = map(parse_variable, VARIABLE.findall(query))
    tokens, depth, space = [], 0, ""
    for kind, text in lex(VARIABLE.sub(PLACEHOLDER, query), quoting):
        own = tuple(next(variables) for _ in range(text.count(PLACEHOLDER)))
        if kind in ("space", "comment"):
            space = " "
            continue
        depth -= text == ")"
        tokens.append(QueryToken(text, space, depth, own))
        depth += text == "("
        space = ""
    while tokens and tokens[-1].text == ";":
        tokens.pop()
    is_call = [token.word for token in (*tokens[:2], *tokens[-1:])] == ["{", "call", "}"]
    return tokens[1:-1] if is_call else tokens


def keyword_positions(tokens: list[QueryToken], *words: str) -> list[int]:
    """Return the positions at which these keywords stand outside all brackets."""
    return [
        index
        for index, token in enumerate(tokens)
        if not token.depth and token.word in words and not (index and tokens[index - 1].text == ".")
    ]


def restrict_to_key(
    tokens: list[QueryToken], key: Sequence[tuple[str, str]], quoting: Quoting
) -> list[QueryToken]:
    """Restrict a query to one changed key.

    `key` pairs each SQL expression with a column of that key.
    """
    tests = " and ".join(f"{expression} = '${{{DELTA}.{column}}}'" for expression, column in key)
    end = next(iter(keyword_positions(tokens, *_AFTER_CONDITION)), len(tokens))
    if not (wheres := keyword_positions(tokens, "where")):
        return [*tokens[:end], *tokenise(f" where {tests}", quoting), *tokens[end:]]
    start = wheres[-1] + 1
    inner = [QueryToken(it.text, it.space, it.depth + 1, it.variables) for it in tokens[start:end]]
    added = tokenise(f" and {tests}", quoting)
    return [*tokens[:start], QueryToken("("), *inner, QueryToken(")"), *added, *tokens[end:]]


def _fill(variable: Variable, write: _Write, scope: VariableScope) -> str:
    try:
        return write(variable.value(scope))
    except Exception as error:  # a user's evaluator may raise anything
        names = ", ".join(name.full for name in variable.names())
        raise InputError(f"${{{names}}} cannot be put into its query: {error}") from None


def _unescaped(variable: Variable) -> Variable:
    """Strip escapeSql from a variable: all values are escaped here, in the database's own way."""
    if isinstance(variable, EvaluatorCall) and variable.function == "escapeSql":
        inner = variable.arguments[0]
        return variable if isinstance(inner, str) else _unescaped(inner)
    return variable


def _choose_writer(tokens: Sequence[QueryToken], index: int, quoting: Quoting) -> _Write:
    """Choose how to write a variable at `index`: in quotes, as a value or as a name."""
    text = tokens[index].text
    if text[-1] in "'\"`":
        is_text = text[-1] == "'" or (text[-1] == '"' and quoting.kind == "mysql")
        has_escapes = (is_text and quoting.has_escapes) or text[0] in "eE"
        return partial(_escape_quotes, text[-1], has_escapes)
    before = ["", "", "", *(token.word for token in tokens[:index])][-3:]
    after = tokens[index + 1].word if index + 1 < len(tokens) else ""
    if text != PLACEHOLDER or after == "." or before[-1] in (".", "from", "join"):
        return _identifier
    is_list = before[-2:] == ["in", "("]
    is_value = is_list or before[::2] == ["between", "and"] or _BEFORE_VALUE.fullmatch(before[-1])
    if not is_value and _is_row_variable(tokens[index]):
        is_value = _BEFORE_OPERAND.fullmatch(before[-1]) or _COMPARISON.fullmatch(after)
    if not is_value:
        return partial(_value_or_name, quoting)
    write = _literal if _is_row_variable(tokens[index]) else _required_literal
    return partial(write, quoting, is_list)


def _required_literal(quoting: Quoting, may_be_list: bool, value: Value) -> str:
    """Write a request's parameter, and refuse one that is not set.

    As NULL, a forgotten parameter would find no rows, and cleaning would delete their documents.
    """
    if value is None:
        raise ValueError("it is not set. Send it with the request, or with --param NAME=VALUE.")
    return _literal(quoting, may_be_list, value)


def _escape_quotes(quote: str, has_escapes: bool, value: Value) -> str:
    text = as_text(value).replace(quote, quote * 2)
    return text.replace("\\", "\\\\") if has_escapes else text


def _literal(quoting: Quoting, may_be_list: bool, value: Value) -> str:
    if isinstance(value, list):
        return ", ".join(_literal(quoting, False, item) for item in value) or "NULL"
    if isinstance(value, Typed) and value.type == "binary":
        digits = to_python(value).hex()
        return f"decode('{digits}', 'hex')" if quoting.kind == "postgresql" else f"x'{digits}'"
    text = as_text(value)
    if not text:
        return "NULL"
    if NUMBER.fullmatch(text) or text in ("true", "false"):
        return f" {text}" if text[0] == "-" else text  # two minus signs would begin a comment
    if _LIST.fullmatch(text) and (may_be_list or _ITEM.fullmatch(text)):
        return ", ".join(_requoted(quoting, item) for item in _ITEM.findall(text))
    return _quoted(quoting, text)


def _requoted(quoting: Quoting, item: str) -> str:
    return _quoted(quoting, item[1:-1].replace("''", "'")) if item[0] == "'" else item


def _quoted(quoting: Quoting, text: str) -> str:
    return "'" + _escape_quotes("'", quoting.has_escapes, text) + "'"


def _is_quoted_column(tokens: Sequence[QueryToken], index: int) -> bool:
    """Detect id = '${item.id}'.

    There a NULL would give '', which PostgreSQL refuses as a number.
    """
    token = tokens[index]
    return (
        token.text == f"'{PLACEHOLDER}'"
        and tokens[index - 1].text == "="
        and _is_row_variable(token)
    )


def _is_row_variable(token: QueryToken) -> bool:
    return any(name.entity != "dih" for name in token.variables[0].names())


def _value_or_name(quoting: Quoting, value: Value) -> str:
    """Write a value or a name, and refuse other text.

    A quoted condition would silently be false.
    """
    is_literal = _ITEM.fullmatch(as_text(value))
    return _literal(quoting, False, value) if is_literal else _identifier(value)


def _or_null(quoting: Quoting, value: Value) -> str:
    return "NULL" if value is None else _quoted(quoting, as_text(value))


def _identifier(value: Value) -> str:
    if not _NAME.fullmatch(text := as_text(value)) or "$$" in text:
        raise ValueError(
            f"{text[:60]!r} would be run as SQL. Outside quotes, a variable can only be a value,"
            " a list of values or a name: write the SQL into the query itself."
        )
    return text
