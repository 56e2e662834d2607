"""The SQL lexer: it tells the code of a user's query from its strings, quoted names and comments.

It knows the quotes and comments of MySQL, PostgreSQL and standard SQL, and no grammar.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple, Self, cast

from msgspec import Struct

TokenKind = Literal["space", "comment", "hint", "quoted", "word", "symbol"]


class Quoting(Struct, frozen=True):
    """The rules by which one database connection reads quoted text."""

    kind: str  # of the database, as in `Database.kind`
    has_escapes: bool  # a backslash in a string escapes the next character

    @classmethod
    def default(cls, kind: str) -> Self:
        """Return the rules of a server of this kind with its default settings."""
        return cls(kind, has_escapes=kind == "mysql")


class SqlToken(NamedTuple):
    """A piece of SQL text.

    A "quoted" token is a string or a quoted name, and a "hint" is a comment for the optimizer:
    `/*+ … */`. A "word" is a keyword, a name or a number.
    """

    kind: TokenKind
    text: str


def lex(sql: str, quoting: Quoting) -> Iterator[SqlToken]:
    """Split `sql` into tokens whose texts add up to it.

    A quote or comment that is never closed yields symbols, and is left for the database to refuse.
    NUL counts as a letter, so that a caller can mark places in the text with it.
    """
    for found in _pattern(quoting).finditer(sql):
        yield SqlToken(cast(TokenKind, found.lastgroup), found[0])


@cache
def _pattern(quoting: Quoting) -> re.Pattern[str]:
    is_mysql = quoting.kind == "mysql"
    quoted = [
        _in_quotes("'", quoting.has_escapes),
        _in_quotes('"', quoting.has_escapes and is_mysql),
        _in_quotes("`", has_escapes=False),
    ]
    if quoting.kind == "postgresql":
        quoted += ["[eE]" + _in_quotes("'", has_escapes=True), r"\$(?P<tag>\w*)\$.*?\$(?P=tag)\$"]
    patterns: dict[TokenKind, str] = {
        "space": r"\s+",
        "hint": r"/\*\+.*?\*/",
        # MySQL reads 1--1 as a subtraction, and runs what stands in /*! … */.
        "comment": r"(?:--(?!\S)|#)[^\n]*|/\*(?!!).*?\*/" if is_mysql else r"--[^\n]*|/\*.*?\*/",
        "quoted": "|".join(quoted),
        "word": r"[\w$\0]+",
        "symbol": r"[<>!=]+|.",
    }
    return re.compile("|".join(f"(?P<{kind}>{it})" for kind, it in patterns.items()), re.DOTALL)


def _in_quotes(quote: str, has_escapes: bool) -> str:
    escape = r"\\.|" if has_escapes else ""
    return f"{quote}(?:{escape}{quote}{quote}|[^{quote}])*+{quote}"
