"""Selectors for rows and JSON: a column, or a path such as `creators[*].name`."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from regesta.errors import suggest
from regesta.formats.format import FORMATS
from regesta.mapping.native.program import Select
from regesta.mapping.native.rules import Rules
from regesta.mapping.native.selectors.reader import (
    PlainReadResult,
    ReadResult,
    expand,
    parse_foreign,
)
from regesta.mapping.native.syntax import parse_literal
from regesta.mapping.values import flatten, tidy_text
from regesta.model.document import DELETED
from regesta.model.record import Record

_PART = re.compile(r'(?P<dots>\.{0,2})(?P<name>"(?:[^"]|"")*"|[^."\[\]]+)|\[(?P<index>\*|-?\d+)\]')

_ONE_NAME = re.compile(r'[^."\[\]$*]+')

_SCALARS = (int, float, bool)

_Follow = Callable[[Any], list[Any]]


class DataReader:
    """The reader for tables, JSON and SQL rows."""

    example_format = "json"

    def __init__(self, rules: Rules, warnings: Counter[str]) -> None:
        assert rules.format
        self.root = _PathSelectors(rules.paths)
        self._format = rules.format.text
        self._warnings = warnings
        self._header: tuple[str, ...] = ()
        self._aliases: dict[str, str] = {}

    def prepare(self) -> None:
        pass

    def read(self, record: Record) -> ReadResult:
        record_format = FORMATS[record.context.format]
        is_data = record_format.family == "data"
        parsed = record_format.parse(record) if is_data else parse_foreign(record, self._format)
        body = parsed.body or {}
        if record.context.columns != self._header:
            self._match_columns(record.context.columns)
        if self._aliases:
            body = body | {ours: body.get(theirs) for ours, theirs in self._aliases.items()}
        deleted = parsed.deleted or body.get(DELETED) is True
        return PlainReadResult(body, parsed.header, deleted, parsed.repairs)

    read_plainly = read

    def body(self, record: Record) -> Any:
        return self.read(record).values

    def raw(self) -> Callable[[Record], str]:
        return lambda record: record.data.decode()

    def _match_columns(self, header: tuple[str, ...]) -> None:
        """Find the mapping's columns in a header, ignoring case and spacing, which people vary."""
        self._header, self._aliases = header, {}
        by_comparable = {_comparable(column): column for column in reversed(header)}
        for names in self.root.columns if header else ():
            if not set(names).isdisjoint(header):
                continue
            if name := next((name for name in names if _comparable(name) in by_comparable), None):
                self._aliases[name] = by_comparable[_comparable(name)]
            else:
                self._warnings[f'no column "{names[0]}".{suggest(names[0], header)}'] += 1


class _PathSelectors:
    """Makes the selectors for one kind of node, and notes the columns that they name."""

    def __init__(self, short_names: dict[str, str]) -> None:
        self._short_names = short_names
        self.columns: list[list[str]] = []

    def select(self, text: str, languages: bool) -> Select:
        walk = self._walk(text)

        def read_column(node: Any) -> list[Any]:
            """Most selectors name one plain cell, and most of a mapping's time is spent here."""
            if type(node) is not dict:
                return flatten(walk(node))
            value = node.get(text)
            if type(value) is str:
                value = value.strip() if value.isascii() else tidy_text(value)
                return [value] if value else []
            return [] if value is None else [value] if type(value) in _SCALARS else flatten(value)

        read = read_column if _ONE_NAME.fullmatch(text) else lambda node: flatten(walk(node))
        return Select(text, read, is_text=False)

    def cells(self, text: str) -> _Follow:
        walk = self._walk(text)
        return lambda node: [cell for reached in walk(node) for cell in _items(reached)]

    def inner(self) -> "_PathSelectors":
        return _PathSelectors(self._short_names)

    def matches(self, text: str, inner: "_PathSelectors") -> Select:
        cells = self.cells(text)
        return Select(text, lambda node: [c for c in cells(node) if c is not None], is_text=False)

    def _walk(self, text: str) -> _Follow:
        walk, columns = _compile(expand(text, self._short_names))
        if columns:
            self.columns.append(columns)
        return walk


def _compile(text: str) -> tuple[_Follow, list[str]]:
    """Return a function that follows a path from a node, and the columns that the path may mean."""
    if text == ".":
        return lambda node: [node], []
    parts: list[_Follow] = []
    names: list[str] = []
    position = 0
    while position < len(text):
        part = _PART.match(text, position)
        if not part or (position and part["name"] and not part["dots"]):
            raise ValueError(
                f"{text} is not a path. Write it like creators[*].name, "
                'and put a name with odd characters in "quotation marks".'
            )
        position = part.end()
        if part["index"]:
            parts.append(_items if part["index"] == "*" else _item(int(part["index"])))
        elif part["name"] == "*":
            parts.append(_members)
        else:
            name = str(parse_literal(part["name"])) if part["name"][0] == '"' else part["name"]
            names.append(name)
            parts.append(_descendants(name) if part["dots"] == ".." else _member(name))
    if len(parts) == 1 and names:
        return parts[0], names

    def walk(node: Any) -> list[Any]:
        if isinstance(node, dict) and text in node:  # a column with a dot in its name
            return [node[text]]
        nodes = [node]
        for follow in parts:
            nodes = [reached for node in nodes for reached in follow(node)]
        return nodes

    return walk, [text, *names[:1]]


def _items(node: Any) -> list[Any]:
    return node if isinstance(node, list) else [node]


def _item(index: int) -> _Follow:
    return lambda node: _items(node)[index:][:1] if index >= -len(_items(node)) else []


def _members(node: Any) -> list[Any]:
    return [value for item in _items(node) if isinstance(item, dict) for value in item.values()]


def _member(name: str) -> _Follow:
    def follow(node: Any) -> list[Any]:
        if isinstance(node, dict):
            return [node.get(name)]
        return [value for item in node for value in follow(item)] if isinstance(node, list) else []

    return follow


def _descendants(name: str) -> _Follow:
    def search(node: Any) -> Iterator[Any]:
        for key, value in node.items() if isinstance(node, dict) else enumerate(node):
            if key == name:
                yield value
            if isinstance(value, dict | list):
                yield from search(value)

    return lambda node: list(search(node)) if isinstance(node, dict | list) else []


def _comparable(name: str) -> str:
    return re.sub(r"[\s_-]+", "", tidy_text(name).casefold())
