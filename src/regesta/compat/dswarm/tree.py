"""A record as d:swarm sees it: nodes whose members are values and further nodes."""

from collections.abc import Iterable, Iterator
from typing import Any

from regesta.compat.dswarm.paths import TYPE, VALUE, Path, Step, base_of, uri_of
from regesta.mapping.values import as_text, one_line
from regesta.model.output_model import split_uri

Node = Any  # an lxml element, or a dict for a JSON object


class Row(dict[str, list[str]]):
    """A table's row, in which an empty cell is a value too, and two columns may share a name."""

    def __init__(self, columns: Iterable[str], cells: Iterable[str]) -> None:
        for column, cell in zip(columns, cells, strict=False):
            self.setdefault(column, []).append(cell)


def members(node: Node) -> Iterator[tuple[str, str | Node]]:
    """Each member with its name, which for an element includes the namespace."""
    if type(node) is Row:
        yield TYPE, "RecordType"
        yield from ((column, cell) for column, cells in node.items() for cell in cells)
    elif isinstance(node, dict):
        yield from ((key, item) for key, value in node.items() for item in _items(value))
    else:
        yield from ((name, item) for name, items in _grouped(node).items() for item in items)


def local_name(name: str) -> str:
    return name.rpartition("}")[2] if name.startswith("{") else name


def is_namesake(step: Step, name: str) -> bool:
    """Whether a member with the step's local name stands in another namespace than the step."""
    namespace = name[1:].rpartition("}")[0] if name.startswith("{") else ""
    return bool(namespace) and base_of(namespace) != split_uri(step.uri)[0]


def leads_to(step: Step, name: str, member: str | Node) -> bool:
    """dcterms:title is no dc:title. The local name will do only if the record does not declare the
    step's namespace, which holds for all that d:swarm made up.
    """
    if local_name(name) != step.name:
        return False
    if not is_namesake(step, name):
        return True
    return split_uri(step.uri)[0] not in map(base_of, getattr(member, "nsmap", {}).values())


def values_at(node: Node, path: Path) -> Iterator[str]:
    for name, member in members(node):
        if not leads_to(path[0], name, member):
            continue
        if len(path) == 1:
            yield member if type(member) is str else ""
        elif type(member) is not str:
            yield from values_at(member, path[1:])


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
