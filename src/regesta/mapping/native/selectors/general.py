"""Selectors that mean the same in every format."""

import re
from collections.abc import Callable
from itertools import zip_longest
from typing import Any

from regesta.errors import suggest
from regesta.mapping.native.program import About, Select, Step
from regesta.mapping.native.selectors.reader import Nodes, Reader
from regesta.mapping.native.syntax import Call
from regesta.mapping.step import Traits
from regesta.mapping.values import spread
from regesta.model.record import Header, Record

AS_TEXT = Step("as text", list, (), Traits(whole=True, inline="{}"), wants_text=True, gives="texts")

_META: dict[str, Callable[[Record, Header | None], Any]] = {
    "id": lambda _, header: header and header.id,
    "local_id": lambda _, header: header and header.id.rpartition(":")[2],
    "datestamp": lambda record, own: (
        (header := own or record.context.shared_header) and header.datestamp
    ),
    "set": lambda record, own: (header := own or record.context.shared_header) and header.sets,
    "parent": lambda record, _: record.context.parent,
    "file": lambda record, _: re.split(r"[/\\!]", record.place.origin)[-1],
}


def meta(text: str, name: str) -> About:
    if name not in _META:
        raise ValueError(f'meta has no "{name}".{suggest(name, _META)}')
    read = _META[name]
    return About(text, lambda record, header: spread(read(record, header)))


def whole_record(call: Call, reader: Reader) -> About:
    """`record()` for a Python step, or `raw()` as text."""
    if call.arguments or call.keywords:
        raise ValueError(f"{call.name}() takes no argument.")
    if call.name == "record":
        return About(call.text, lambda record, _: [reader.body(record)], is_text=False)
    text_of = reader.raw()
    return About(call.text, lambda record, _: spread(text_of(record)))


def pair(call: Call, nodes: Nodes, value_of: Callable[[str], Any]) -> Select:
    """`pair(name=creator, role=creator.role)`: one object for each position in parallel lists."""
    selectors = dict(call.keywords)
    separator = str(value_of(selectors.pop("separator", '""')))
    if call.arguments or len(selectors) < 2:
        raise ValueError("pair needs named selectors, such as pair(name=creator, role=role).")
    columns = [nodes.cells(text) for text in selectors.values()]

    def divide(cell: Any) -> list[Any]:
        return cell.split(separator) if separator and isinstance(cell, str) else [cell]

    def read(node: Any) -> list[Any]:
        lists = [[part for cell in column(node) for part in divide(cell)] for column in columns]
        rows = (zip(selectors, map(spread, row), strict=True) for row in zip_longest(*lists))
        objects = ({name: values[0] for name, values in row if values} for row in rows)
        return list(filter(None, objects))

    return Select(call.text, read, is_text=False)
