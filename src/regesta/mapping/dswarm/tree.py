"""A record as d:swarm sees it: nodes whose members are values and further nodes."""

from collections.abc import Iterator
from typing import Any

from regesta.mapping.dswarm.paths import TYPE, VALUE, Names, uri_of
from regesta.mapping.values import as_text, one_line

Node = Any  # an lxml element, or a dict for a JSON object


class Row(dict[str, str]):
    """A table's row, in which an empty cell is a value too."""


def members(node: Node) -> Iterator[tuple[str, str | Node]]:
    """Each member with its name, which for an element includes the namespace."""
    if type(node) is Row:
        yield TYPE, "RecordType"
        yield from node.items()
    elif isinstance(node, dict):
        yield from ((key, item) for key, value in node.items() for item in _items(value))
    else:
        yield from ((name, item) for name, items in _grouped(node).items() for item in items)


def local_name(name: str) -> str:
    return name.rpartition("}")[2] if name.startswith("{") else name


def values_at(node: Node, names: Names) -> Iterator[str]:
    for name, member in members(node):
        if local_name(name) != names[0]:
            continue
        if len(names) == 1:
            yield member if type(member) is str else ""
        elif type(member) is not str:
            yield from values_at(member, names[1:])


def _items(value: Any) -> Iterator[str | Node]:
    if isinstance(value, list):
        for item in value:
            yield from _items(item)
    elif value is not None and value != "":
        yield value if isinstance(value, dict) else as_text(value)


def _grouped(element: Node) -> dict[str, list[str | Node]]:
    """Members of one name come together, where the first of them stands."""
    namespace, _, name = element.tag.lstrip("{").rpartition("}")
    groups: dict[str, list[Any]] = {TYPE: [f"{uri_of(namespace, name) if namespace else name}Type"]}
    for attribute, value in element.items():
        if value:
            groups.setdefault(local_name(attribute), []).append(value)
    if text := one_line(element.text):
        groups[VALUE] = [text]
    for child in element:
        groups.setdefault(child.tag, []).append(child)
        if text := one_line(child.tail):
            groups.setdefault(VALUE, []).append(text)
    return groups
