"""Solr's query syntax: ways to put names and values into a query so that they stay text."""

import re
from collections.abc import Collection, Iterable
from typing import Any

TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")
NOTHING = "(*:* -*:*)"


class SolrParams:
    """A request's extra parameters. A value in a parameter of its own cannot be read as syntax."""

    def __init__(self) -> None:
        self.params: dict[str, Any] = {}

    def refer(self, value: str) -> str:
        """Put a value in a new parameter, and return the reference to it."""
        name = f"regesta_{len(self.params)}"
        self.params[name] = value
        return f"${name}"

    def among(self, field: str, values: Collection[str], is_indexed: bool = True) -> str:
        """Match any of these exact values. A text field that is not indexed needs doc values."""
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
