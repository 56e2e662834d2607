"""A query cut into tokens, so that it is known where each of its variables stands."""

import re
from functools import cache

from msgspec import Struct

from regesta.compat.dih.variables import VARIABLE, Variable, parse_variable

HOLE = "\0"  # stands for a variable; XML cannot hold it


class Quoting(Struct, frozen=True):
    """How one connection reads quoted text."""

    kind: str
    has_escapes: bool  # a backslash in quotes escapes the next character


class Token(Struct):
    text: str
    space: str = " "  # what stood before it
    depth: int = 0  # in brackets
    variables: tuple[Variable, ...] = ()

    @property
    def word(self) -> str:
        return self.text.lower()


@cache
def _pattern(quoting: Quoting) -> re.Pattern[str]:
    is_mysql = quoting.kind == "mysql"
    escape = r"\\.|" if quoting.has_escapes else ""
    comment = r"--(?=\s|\Z)[^\n]*|\#[^\n]*|/\*(?![!+])" if is_mysql else r"--[^\n]*|/\*(?!\+)"
    special = r"[eE]'(?:\\.|''|[^'])*'|\$(?P<tag>\w*)\$.*?\$(?P=tag)\$|"
    return re.compile(
        rf"""(?P<space>\s*)(?:(?P<comment>{comment}.*?\*/)|(?P<token>
        {special if quoting.kind == "postgresql" else ""}
        '(?:{escape}''|[^'])*' | "(?:{escape if is_mysql else ""}""|[^"])*" | `(?:``|[^`])*`
        | [\w$\0]+ | [<>!=]+ | \S))""",
        re.DOTALL | re.VERBOSE,
    )


def tokenise(query: str, quoting: Quoting) -> list[Token]:
    """Without comments, the semicolon at the end, and JDBC's braces around a call."""
    variables = map(parse_variable, VARIABLE.findall(query))
    tokens, depth, after_comment = [], 0, False
    for found in _pattern(quoting).finditer(VARIABLE.sub(HOLE, query).rstrip()):
        own = tuple(next(variables) for _ in range(found[0].count(HOLE)))
        if text := found["token"]:
            depth -= text == ")"
            tokens.append(Token(text, " " if found["space"] or after_comment else "", depth, own))
            depth += text == "("
        after_comment = not text
    while tokens and tokens[-1].text == ";":
        tokens.pop()
    is_call = [token.word for token in (*tokens[:2], *tokens[-1:])] == ["{", "call", "}"]
    return tokens[1:-1] if is_call else tokens


def positions(tokens: list[Token], *words: str) -> list[int]:
    """Where these keywords stand outside all brackets."""
    return [
        index
        for index, token in enumerate(tokens)
        if not token.depth and token.word in words and not (index and tokens[index - 1].text == ".")
    ]
