"""One query in place of many that differ only in a key, where that surely gives the same.

The database itself says which key each row belongs to, by its own rules of comparison, and how
the rows rank. A key whose rows have no certain order is left to the query as it was written.
"""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any, Self

from msgspec import Struct

from regesta.compat.dih.statement import NUMBER, Statement
from regesta.compat.dih.tokens import HOLE, Quoting, Token, positions
from regesta.compat.dih.variables import Scope
from regesta.sql.snapshot import Rows

# What looks at several rows at once, or may not give the same twice.
_UNSAFE = re.compile(
    r"distinct\w*|group|having|limit|top|offset|fetch|union|intersect|except|minus|over|window"
    r"|into|for|rownum|connect|sample|tablesample|sql_\w+|@|;"
)
_LOOSE = ("or", "xor", "|", "between", "case")  # they may bind less tightly than "and"
_CALLABLE = re.compile(
    r"\W+|select|from|join|on|using|where|and|or|not|in|exists|when|then|else|as|cast|convert"
    r"|char|varchar|decimal|concat|concat_ws|coalesce|ifnull|nullif|if|lower|upper|[lr]?trim"
    r"|substr|substring|left|right|replace|length|round|abs|year|date|date_format|to_char"
)
_IDENTIFIER = r"(?:[^\W\d][\w$]*|`[^`]+`|\"[^\"]+\")"
_COLUMN = re.compile(rf"{_IDENTIFIER}(?:\.{_IDENTIFIER})*")
_ORDER = re.compile(rf"({_COLUMN.pattern})(?: asc| desc)?(?: nulls \w+)?", re.IGNORECASE)
_ADDED = 3  # columns: the first key that fits, the last, and the rank


class Link(Struct):
    """A test, column = variable, that every row of a query passes."""

    test: slice
    column: str
    hole: Token


def links(tokens: list[Token], entities: Collection[str]) -> list[Link] | None:
    """The tests that tie a plain SELECT to rows of these entities. None if anything else does."""
    holes = [
        token
        for token in tokens
        if any(name.entity in entities for each in token.variables for name in each.names())
    ]
    if not holes or not _is_plain(tokens):
        return None
    start = positions(tokens, "where")[0]
    edges = [index for index in positions(tokens, "where", "and", "order") if index >= start]
    found = [
        Link(slice(before + 1, after), column, hole)
        for before, after in pairwise([*edges, len(tokens)])
        for hole in holes
        if (column := _tested_column(tokens[before + 1 : after], hole))
    ]
    return found if len(found) == len(holes) else None


class Batching:
    def __init__(self, tokens: list[Token], link: Link, quoting: Quoting) -> None:
        start, test = positions(tokens, "from")[0], link.test
        self._column = link.column
        self._key = Statement([Token("="), link.hole], quoting)
        self._pieces = [
            Statement(piece, quoting)
            for piece in (tokens[:start], tokens[start : test.start], tokens[test.stop :])
        ]
        self._rank = _rank(tokens)

    @classmethod
    def of(cls, tokens: list[Token], entities: Collection[str], quoting: Quoting) -> Self | None:
        found = links(tokens, entities)
        return cls(tokens, found[0], quoting) if found and len(found) == 1 else None

    def key(self, scope: Scope) -> str:
        """The key as SQL."""
        return self._key.fill(scope).lstrip("= ")

    def query(self, keys: Sequence[str], scope: Scope) -> str | None:
        """None for numbers mixed with text, which a database compares in another way."""
        if not (all(map(NUMBER.fullmatch, keys)) or all(key[0] == "'" for key in keys)):
            return None
        cases = [f"WHEN {key} THEN {number}" for number, key in enumerate(keys)]
        selected, tables, rest = (piece.fill(scope) for piece in self._pieces)
        return (
            f"{selected}, CASE {self._column} {' '.join(cases)} END AS regesta_first,"
            f" CASE {self._column} {' '.join(reversed(cases))} END AS regesta_last,"
            f" {self._rank} AS regesta_rank {tables} {self._column} IN ({', '.join(keys)}) {rest}"
        )

    def share_out(self, keys: Sequence[str], result: Rows) -> dict[str, Rows]:
        """The rows of those keys about which there is no doubt."""
        groups: list[list[Sequence[Any]]] = [[] for _ in keys]
        for row in result.rows:
            if row[-3] is None or row[-3] != row[-2]:
                return {}  # two keys are the same to the database, as "a" and "A" may be
            groups[int(row[-3])].append(row)
        columns = result.columns[:-_ADDED]
        return {
            key: Rows(columns, [row[:-_ADDED] for row in rows] if rows else rows)
            for key, rows in zip(keys, groups, strict=True)
            if len(rows) < 2 or all(a[-1] < b[-1] or a == b for a, b in pairwise(rows))
        }


def _is_plain(tokens: list[Token]) -> bool:
    wheres = positions(tokens, "where")
    return (
        tokens[0].word == "select"
        and len(wheres) == len(positions(tokens, "from")) == 1
        and not any(_UNSAFE.fullmatch(token.word) for token in tokens)
        and not any(index > wheres[0] for index in positions(tokens, *_LOOSE))
        and all(_CALLABLE.fullmatch(one.word) for one, two in pairwise(tokens) if two.text == "(")
    )


def _tested_column(tokens: list[Token], hole: Token) -> str | None:
    if len(tokens) < 3 or not (hole.text == HOLE or hole.text[0] == "'"):
        return None
    if tokens[0] is hole:
        tokens = [*tokens[2:], tokens[1], hole]
    column = _text(tokens[:-2])
    is_test = tokens[-1] is hole and tokens[-2].text == "=" and _COLUMN.fullmatch(column)
    return column if is_test else None


def _rank(tokens: list[Token]) -> str:
    """All rows tie, unless they are ordered by columns whose names mean the same in a window."""
    if not (orders := positions(tokens, "order")):
        return "0"
    order = _text(tokens[orders[0] + 2 :])
    selected = tokens[: positions(tokens, "from")[0] + 1]
    aliases = {
        name.word.strip("`\"'")
        for before, name, after in zip(selected, selected[1:], selected[2:], strict=False)
        if after.word in (",", "from") and before.word not in ("select", ",", ".")
    }
    items = [_ORDER.fullmatch(item.strip()) for item in order.split(",")]
    if all(item and item[1].lower().strip('`"') not in aliases for item in items):
        return f"DENSE_RANK() OVER (ORDER BY {order})"
    return "0"


def _text(tokens: Sequence[Token]) -> str:
    return "".join(token.space + token.text for token in tokens).strip()
