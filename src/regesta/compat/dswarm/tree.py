"""A record as d:swarm sees it: nodes whose members are values and further nodes."""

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

# No element, column or key can have these names.
VALUE = "\0value"
TYPE = "\0type"

_SPECIAL = {f"{RDF}value": VALUE, f"{RDF}type": TYPE}
_SEPARATOR = re.compile("\x1e|&#30;")


class PathStep(Struct, frozen=True):
    uri: str
    name: str  # as the record spells it


AttributePath = tuple[PathStep, ...]
Names = tuple[str, ...]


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
    """The length of the longest prefix that all paths share, and that is shorter than each."""
    for depth, steps in enumerate(zip(*(path[:-1] for path in paths), strict=False)):
        if len({step.name for step in steps}) > 1:
            return depth
    return max(0, min(map(len, paths)) - 1)


def base_of(namespace: str) -> str:
    return namespace if namespace.endswith(("/", "#")) else f"{namespace}#"


def uri_of(namespace: str, name: str) -> str:
    return base_of(namespace) + encode_url(name)


Node = Any  # an lxml element, or a dict for a JSON object


class TableNode(dict[str, list[str]]):
    """A table's row, in which an empty cell is a value too, and two columns may share a name."""

    def __init__(self, columns: Iterable[str], cells: Iterable[str]) -> None:
        for column, cell in zip(columns, cells, strict=False):
            self.setdefault(column, []).append(cell)


def members(node: Node) -> Iterator[tuple[str, str | Node]]:
    """Each member with its name, which for an element includes the namespace."""
    if type(node) is TableNode:
        yield TYPE, "RecordType"
        yield from ((column, cell) for column, cells in node.items() for cell in cells)
    elif isinstance(node, dict):
        yield from ((key, item) for key, value in node.items() for item in _items(value))
    else:
        yield from ((name, item) for name, items in _grouped(node).items() for item in items)


def local_name(name: str) -> str:
    return name.rpartition("}")[2] if name.startswith("{") else name


def is_in_other_namespace(step: PathStep, name: str) -> bool:
    """Whether a member with the step's local name stands in another namespace than the step."""
    namespace = name[1:].rpartition("}")[0] if name.startswith("{") else ""
    return bool(namespace) and base_of(namespace) != split_uri(step.uri)[0]


def leads_to(step: PathStep, name: str, member: str | Node) -> bool:
    """dcterms:title is no dc:title. The local name will do only if the record does not declare the
    step's namespace, which holds for all that d:swarm made up.
    """
    if local_name(name) != step.name:
        return False
    if not is_in_other_namespace(step, name):
        return True
    return split_uri(step.uri)[0] not in map(base_of, getattr(member, "nsmap", {}).values())


def values_at(node: Node, path: AttributePath) -> Iterator[str]:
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


_decode_cells = msgspec.json.Decoder(list[str]).decode


_decode_exactly = msgspec.json.Decoder(dict[str, Any], float_hook=str).decode


def parse_tree(record: Record, with_envelope: bool) -> Parsed:
    """The body is the root node, or None for a deletion of which only the header is left."""
    name = record.context.format
    if record.data.startswith(b"<"):
        from regesta.formats.xml import parser

        return parser.parse_whole(record) if with_envelope else parser.parse_xml(record)
    if FORMATS[name].family != "data":
        raise BadRecord(f'a d:swarm project reads XML, tables and JSON, but the record is "{name}"')
    try:
        if name == "json":
            return Parsed(_decode_exactly(record.data))
        return Parsed(TableNode(record.context.columns, _decode_cells(record.data)))
    except (ValueError, RecursionError):
        return FORMATS[name].parse(record)  # which repairs it, or says what is wrong
