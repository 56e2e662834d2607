"""A user's SELECT, parsed just enough to bind its values and to put it inside another query."""

import re
from collections.abc import Mapping
from typing import Any

from sqlalchemy import TextClause, text

from regesta.errors import ConfigError, suggest
from regesta.sql.lexer import Quoting, lex
from regesta.sql.values import untyped

_PLACEHOLDER = re.compile(r"(?<![:\w$\\]):([\w$]+)")  # what SQLAlchemy takes for a parameter
_PARAMETER = re.compile(r"(?<![:\w$\\]):([^\W\d]\w*)")
_PADDING = "; \t\r\n"
_PLAIN_TERM = re.compile(r"""\s*[`"]?([^\W\d]\w*)[`"]?(?:\s+(?:asc|desc))?\s*""", re.IGNORECASE)


class SelectStatement:
    """One SELECT with parameters such as :since.

    `what` names it in messages, and `names` are the parameters that it may use.
    """

    def __init__(self, sql: str, kind: str, what: str, names: set[str]) -> None:
        self.what = what
        self._sql, self._code = _without_comments(sql, Quoting.default(kind))
        if not re.match(r"[(\s]*(select|with|values|table)\b", self._code, re.IGNORECASE):
            raise ConfigError(f"{what} must be a SELECT.")
        if ";" in self._code:
            raise ConfigError(f"{what} must be one statement.")
        self._used = set(_PARAMETER.findall(self._code))
        for name in sorted(self._used - names):
            cure = 'It is for "changed" and "deleted".' if name == "since" else ""
            cure = cure or f'Set it: values = {{ {name} = "…" }}.{suggest(name, names)}'
            raise ConfigError(f"{what} has no value for :{name}. {cure}")

    @property
    def order(self) -> str:
        """The text after its outermost ORDER BY, if it has one."""
        for found in re.finditer(r"\border\s+by\b", self._code, re.IGNORECASE):
            before = self._code[: found.start()]
            if before.count("(") == before.count(")"):
                return self._sql[found.end() :]
        return ""

    def is_ordered_by(self, columns: tuple[str, ...]) -> bool:
        """Tell whether its ORDER BY, if it has one, needs no more than these columns."""
        known = {column.lower() for column in columns}
        terms = map(_PLAIN_TERM.fullmatch, self.order.split(",") if self.order else ())
        return all(term and term[1].lower() in known for term in terms)

    def bound(self, values: Mapping[str, Any]) -> TextClause:
        """Bind its parameters, and escape every other colon that SQLAlchemy would take for one."""
        names = set()

        def mark(found: re.Match[str]) -> str:
            if self._code[found.start()] == ":" and found[1] in self._used:
                names.add(found[1])
                return f"{found[0]} "  # so that a cast with :: can follow
            is_safe = self._sql.startswith(":", found.end())
            return found[0] if is_safe else f"\\{found[0]}"

        sql = _PLACEHOLDER.sub(mark, self._sql)
        return text(sql).bindparams(*(untyped(name, values[name]) for name in names))


def _without_comments(sql: str, quoting: Quoting) -> tuple[str, str]:
    """Return `sql` without comments, and a copy of equal length in which quoted text is masked."""
    parts, masked = [], []
    for token in lex(sql, quoting):
        parts.append(" " if token.kind in ("comment", "hint") else token.text)
        masked.append("?" * len(token.text) if token.kind == "quoted" else parts[-1])
    return "".join(parts).strip(_PADDING), "".join(masked).strip(_PADDING)
