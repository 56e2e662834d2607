"""A record as d:swarm sees it: a tree of nodes and values, and the attribute paths through it.

An attribute path is a list of URIs, one for each element, attribute, column or key on the way.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote_plus

import msgspec
from msgspec import Struct

from regesta.errors import BadRecord
from regesta.formats.format import FORMATS
from regesta.mapping.java.text import encode_url
from regesta.mapping.values import as_text, one_line
from regesta.model.output_model import RDF, split_uri
from regesta.model.record import Parsed, Record

# The names of a node's text and of its class. No element, column or key can be called so.
VALUE = "\0value"
TYPE = "\0type"

_SPECIAL = {f"{RDF}value": VALUE, f"{RDF}type": TYPE}
_SEPARATOR = re.compile("\x1e|&#30;")


_decode_cells = msgspec.json.Decoder(list[str]).decode


_decode_json = msgspec.json.Decoder(dict[str, Any], float_hook=str).decode  # keeps 1.50 as written


class PathStep(Struct, frozen=True):
    """One attribute in an attribute path."""

    uri: str
    name: str  # as the record spells it


AttributePath = tuple[PathStep, ...]
Names = tuple[str, ...]

Node = Any  # an lxml element, or a dict for a JSON object


class TableNode(dict[str, list[str]]):
    """A table's row, in which an empty cell is a value too, and two columns may share a name."""

    def __init__(self, columns: Iterable[str], cells: Iterable[str]) -> None:
        for column, cell in zip(columns, cells, strict=False):
            self.setdefault(column, []).append(cell)


def path_of(uris: Iterable[str]) -> AttributePath:
    return tuple(
        PathStep(uri, _SPECIAL.get(uri) or unquote_plus(split_uri(uri)[1])) for uri in uris
    )


def parse_path(text: str) -> AttributePath:
    return path_of(_SEPARATOR.split(text))


def names_of(path: AttributePath) -> Names:
    return tuple(step.name for step in path)


def describe(path: AttributePath) -> str:
    return "/".join(step.name.replace("\0", "rdf:") for step in path)


def shared_depth(*paths: AttributePath) -> int:
    """Return the length of the paths' longest common prefix that is shorter than each of them."""
    for depth, steps in enumerate(zip(*(path[:-1] for path in paths), strict=False)):
        if len({step.name for step in steps}) > 1:
            return depth
    return max(0, min(map(len, paths)) - 1)


def uri_of(namespace: str, name: str) -> str:
    return _base_of(namespace) + encode_url(name)


def parse_tree(record: Record, with_envelope: bool) -> Parsed:
    """Parse a record. The body is the root node, or None for a deletion that has only a header."""
    name = record.context.format
    if record.data.startswith(b"<"):
        from regesta.formats.xml import parser

        return parser.parse_whole(record) if with_envelope else parser.parse_xml(record)
    if FORMATS[name].family != "data":
        raise BadRecord(f'a d:swarm project reads XML, tables and JSON, but the record is "{name}"')
    try:
        if name == "json":
            return Parsed(_decode_json(record.data))
        return Parsed(TableNode(record.context.columns, _decode_cells(record.data)))
    except (ValueError, RecursionError):
        return FORMATS[name].parse(record)  # which repairs it, or says what is wrong


def members(node: Node) -> Iterator[tuple[str, str | Node]]:
    """Yield a node's values and child nodes with their names. An element's has its namespace."""
    if type(node) is TableNode:
        yield TYPE, "RecordType"
        yield from ((column, cell) for column, cells in node.items() for cell in cells)
    elif isinstance(node, dict):
        yield from ((key, item) for key, value in node.items() for item in _items(value))
    else:
        yield from ((name, item) for name, items in _grouped(node).items() for item in items)


def values_at(node: Node, path: AttributePath) -> Iterator[str]:
    """Yield the values at a path below a node. A node at its end counts as ""."""
    for name, member in members(node):
        if not leads_to(path[0], name, member):
            continue
        if len(path) == 1:
            yield member if type(member) is str else ""
        elif type(member) is not str:
            yield from values_at(member, path[1:])


def leads_to(step: PathStep, name: str, member: str | Node) -> bool:
    """Tell whether a step of a path means this member, so that dc:title does not match
    dcterms:title.

    The local name is enough only if the record does not declare the step's namespace, which is so
    for all namespaces that d:swarm invented.
    """
    if local_name(name) != step.name:
        return False
    if not is_in_other_namespace(step, name):
        return True
    return split_uri(step.uri)[0] not in map(_base_of, getattr(member, "nsmap", {}).values())


def is_in_other_namespace(step: PathStep, name: str) -> bool:
    """Tell whether a member with the step's local name has another namespace than the step."""
    namespace = name[1:].rpartition("}")[0] if name.startswith("{") else ""
    return bool(namespace) and _base_of(namespace) != split_uri(step.uri)[0]


def local_name(name: str) -> str:
    return name.rpartition("}")[2] if name.startswith("{") else name


def _base_of(namespace: str) -> str:
    return namespace if namespace.endswith(("/", "#")) else f"{namespace}#"


def _items(value: Any) -> Iterator[str | Node]:
    if isinstance(value, list):
        for item in value:
            yield from _items(item)
    elif value is not None and value != "":
        yield value if isinstance(value, dict) else as_text(value)


def _grouped(element: Node) -> dict[str, list[str | Node]]:
    """Group an element's members by name, in the order of each name's first member."""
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
