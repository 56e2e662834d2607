"""The handler's queries as the native source takes them: once for all rows, with bound values."""

import re
from collections.abc import Sequence

from msgspec import Struct

from regesta.compat.dih.batching import Link, links
from regesta.compat.dih.entities import Reader
from regesta.compat.dih.statement import Statement
from regesta.compat.dih.tokens import HOLE, Token, positions
from regesta.compat.dih.values import as_text
from regesta.compat.dih.variables import NOW, Call, Name, Scope
from regesta.sources.sql.statement import Statement as NativeStatement
from regesta.sql.snapshot import Rows

_CLEAN = "dih.request.clean"


class NoEqual(Exception):
    """The native project has nothing that does the same."""


class Tie(Struct):
    """A column of a query, and the column of a parent's row that it must equal."""

    column: str
    name: Name


class Queries:
    """`values` collects the parameters that the queries come to name."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.values: dict[str, str] = {}

    def whole(self, reader: Reader, tokens: list[Token]) -> str:
        """As a first full import runs it."""
        if tokens[0].word not in ("select", "with", "values", "table", "("):
            raise NoEqual("its query is no SELECT")
        return self._text(reader, _without_test_of_clean(tokens), self._scope, binds_time=False)

    def since(self, reader: Reader, tokens: list[Token]) -> str:
        """As a partial import runs it."""
        scope = Scope({**self._scope.values, _CLEAN: "false"}, self._scope.functions)
        return self._text(reader, tokens, scope, binds_time=True)

    def fetch(self, reader: Reader, query: str, most: int) -> Rows:
        """The first rows of a query that has been translated."""
        session, values = reader.session, self.values | {"since": "1970-01-01 00:00:00"}
        some = f"{project(['*'], query)} limit {most}"
        native = NativeStatement(some, session.quoting.kind, reader.what("query"), set(values))
        return session.fetch(native.bound(values), native.what)

    def _text(self, reader: Reader, tokens: Sequence[Token], scope: Scope, binds_time: bool) -> str:
        bound = [self._bound(token, binds_time) for token in tokens]
        return Statement(bound, reader.session.quoting).fill(scope)

    def _bound(self, token: Token, binds_time: bool) -> Token:
        for name in (name for each in token.variables for name in each.names()):
            is_time = name.full.endswith(".last_index_time")
            is_whole = token.text == f"'{HOLE}'" and _is_bare(token)
            if is_time and binds_time and is_whole:
                return Token(":since", token.space, token.depth)
            if name.full.startswith("dih.request.") and name.full != _CLEAN and is_whole:
                if (word := name.full.removeprefix("dih.request.")).isidentifier():
                    self.values[word] = as_text(name.value(self._scope))
                    return Token(f":{word}", token.space, token.depth)
            elif (is_time and binds_time) or name.full in (NOW, "dih.index_start_time"):
                raise NoEqual("a query formats a time, or uses the time of the import")
            elif name.full not in self._scope.values and not name.full.startswith("dih.request."):
                raise NoEqual(f"${{{name.full}}} cannot be turned into a join")
        return token


def untied(tokens: list[Token], entity: str) -> tuple[list[Token], list[Tie]]:
    """Without its tests on the rows of `entity`, and with their columns selected."""
    found = _links(tokens, entity)
    for link in reversed(found):
        tokens = _without(tokens, link.test)
    return selecting(tokens, found)


def among(tokens: list[Token], entity: str, rows: str) -> tuple[list[Token], Link]:
    """With its test on a row of `entity` widened to all the rows of another query."""
    link, *others = _links(tokens, entity)
    if others:
        raise NoEqual(f'a query is tied to "{entity}" by several columns')
    test = Token(f"{link.column} in ({project([_tie(link).name.column], rows)})")
    return [*tokens[: link.test.start], test, *tokens[link.test.stop :]], link


def selecting(tokens: list[Token], found: Sequence[Link]) -> tuple[list[Token], list[Tie]]:
    added = [Token(f", {link.column} as {_tie(link).column}", "") for link in found]
    start = positions(tokens, "from")[0]
    return [*tokens[:start], *added, *tokens[start:]], list(map(_tie, found))


def project(columns: Sequence[str], query: str) -> str:
    return f"select {', '.join(columns)} from ({query}) found"


def name_in(token: Token) -> Name:
    return next(token.variables[0].names())


def _links(tokens: list[Token], entity: str) -> list[Link]:
    if not (found := links(tokens, {entity})):
        raise NoEqual(
            f'a query must be tied to "{entity}" by tests such as item_id = ${{{entity}.id}},'
            " with no GROUP BY, LIMIT, OR or unusual function. A view can hold those"
        )
    return found


def _tie(link: Link) -> Tie:
    if link.hole.text not in (HOLE, f"'{HOLE}'") or not _is_bare(link.hole):
        raise NoEqual(f"{link.column} is compared with more than a parent's column")
    name = name_in(link.hole)
    return Tie(re.sub(r"\W", "_", name.full).lower() + "_link", name)


def _is_bare(token: Token) -> bool:
    variable = token.variables[0]
    return not isinstance(variable, Call) or variable.function == "escapeSql"


def _without(tokens: list[Token], test: slice) -> list[Token]:
    """A test goes with the "and" after it, or else with the word before it."""
    if test.stop < len(tokens) and tokens[test.stop].word == "and":
        return [*tokens[: test.start], *tokens[test.stop + 1 :]]
    return [*tokens[: test.start - 1], *tokens[test.stop :]]


def _without_test_of_clean(tokens: list[Token]) -> list[Token]:
    """In a full import, WHERE '${…clean}' != 'false' OR … lets every row pass."""
    for start in positions(tokens, "where"):
        test = tokens[start + 1 : start + 5]
        words = [token.word.replace("<>", "!=") for token in test]
        if words == [f"'{HOLE}'", "!=", "'false'", "or"] and name_in(test[0]).full == _CLEAN:
            ends = positions(tokens, "group", "having", "order", "limit", "union")
            return [
                *tokens[:start],
                *tokens[next((it for it in ends if it > start), len(tokens)) :],
            ]
    return tokens
