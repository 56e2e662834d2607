"""Solr's query syntax, into which no value gets unquoted."""

import re
from collections.abc import Collection, Iterable
from typing import Any

TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")
NOTHING = "(*:* -*:*)"


class SolrParams:
    """Parameters. A value that has one to itself cannot be read as syntax."""

    def __init__(self) -> None:
        self.params: dict[str, Any] = {}

    def refer(self, value: str) -> str:
        name = f"regesta_{len(self.params)}"
        self.params[name] = value
        return f"${name}"

    def among(self, field: str, values: Collection[str], is_indexed: bool = True) -> str:
        """A clause for any of these exact values. Text that is not indexed needs doc values."""
        if not values:
            return NOTHING
        used = set("".join(values))
        mark = next(mark for mark in map(chr, range(0xE000, 0x110000)) if mark not in used)
        field, separator, listed = map(self.refer, (field, mark, mark.join(values)))
        method = "" if is_indexed else " method=docValuesTermsFilter"
        return f"({{!terms f={field}{method} separator={separator} v={listed}}})"


def any_of(clauses: Iterable[str]) -> str:
    return f"({' OR '.join(clauses) or NOTHING})"


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def escaped(name: str) -> str:
    return re.sub(r"\W", r"\\\g<0>", name)
