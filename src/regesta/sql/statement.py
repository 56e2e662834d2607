"""A user's SQL, understood just enough to bind its values and to put it inside another query."""

import re
from collections.abc import Mapping
from typing import Any

from sqlalchemy import TextClause, text

from regesta.errors import ConfigError, suggest
from regesta.sql.values import untyped

_COMMENT = r"(?P<comment>--[^\n]*|/\*.*?\*/"
_INERT = {
    "mysql": r"(?P<comment>(?:--(?=\s)|\#)[^\n]*|/\*(?!!).*?\*/)"
    r"""|'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|`[^`]*`""",
    "postgresql": rf"""{_COMMENT})|\b[eE]'(?:[^'\\]|\\.)*+'|'[^']*'|"[^"]*"|(\$\w*\$).*?\2""",
    "": rf"""{_COMMENT})|'[^']*'|"[^"]*"|`[^`]*`""",
}
_PLACEHOLDER = re.compile(r"(?<![:\w$\\]):([\w$]+)")
_PLAIN_TERM = re.compile(r"""\s*[`"]?([^\W\d]\w*)[`"]?(?:\s+(?:asc|desc))?\s*""", re.IGNORECASE)


class SelectStatement:
    """`what` names it in messages. `names` are those that may follow a colon."""

    def __init__(self, sql: str, kind: str, what: str, names: set[str]) -> None:
        self.what = what
        inert = re.compile(_INERT.get(kind, _INERT[""]), re.DOTALL)
        self._sql = inert.sub(lambda m: " " if m["comment"] else m[0], sql).strip("; \t\r\n")
        self._code = inert.sub(lambda m: "?" * len(m[0]), self._sql)  # with the same positions
        if not re.match(r"[(\s]*(select|with|values|table)\b", self._code, re.IGNORECASE):
            raise ConfigError(f"{what} must be a SELECT.")
        if ";" in self._code:
            raise ConfigError(f"{what} must be one statement.")
        self._used = set(re.findall(r"(?<![:\w$\\]):([^\W\d]\w*)", self._code))
        for name in sorted(self._used - names):
            cure = 'It is for "changed" and "deleted".' if name == "since" else ""
            cure = cure or f'Set it: values = {{ {name} = "…" }}.{suggest(name, names)}'
            raise ConfigError(f"{what} has no value for :{name}. {cure}")

    @property
    def order(self) -> str:
        """What follows its closing ORDER BY."""
        for found in re.finditer(r"\border\s+by\b", self._code, re.IGNORECASE):
            before = self._code[: found.start()]
            if before.count("(") == before.count(")"):
                return self._sql[found.end() :]
        return ""

    def is_ordered_by(self, columns: tuple[str, ...]) -> bool:
        """Whether its order, if it has one, needs no more than the columns that it gives."""
        known = {column.lower() for column in columns}
        terms = map(_PLAIN_TERM.fullmatch, self.order.split(",") if self.order else ())
        return all(term and term[1].lower() in known for term in terms)

    def bound(self, values: Mapping[str, Any]) -> TextClause:
        names = set()

        def mark(found: re.Match[str]) -> str:
            if self._code[found.start()] == ":" and found[1] in self._used:
                names.add(found[1])
                return f"{found[0]} "  # so that a cast with :: can follow
            is_safe = self._sql.startswith(":", found.end())
            return found[0] if is_safe else f"\\{found[0]}"

        sql = _PLACEHOLDER.sub(mark, self._sql)
        return text(sql).bindparams(*(untyped(name, values[name]) for name in names))
