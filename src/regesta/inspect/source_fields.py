"""Source fields: a record of any format as a flat list of named values.

Each field is named by the selector that a rule would use to read it, such as `245$a`, `maker.name`
or `title/@lang`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from html import unescape
from typing import Any, NamedTuple

from regesta.formats.format import FORMATS
from regesta.formats.marc.record import LEADER_TAG
from regesta.formats.marc.selection import MarcSelection
from regesta.formats.marc.selector import Selector
from regesta.formats.marc.text import tidy
from regesta.formats.xml.namespaces import PREFIXES, usual_prefix
from regesta.mapping.values import as_text, tidy_text
from regesta.model.document import DELETED
from regesta.model.record import Parsed, Record

SourceFields = dict[str, list[str]]  # a field that is there but blank has no values

DUBLIN_CORE = ("dc", "ese", "edm")

_XML_NAMESPACE = "http://www.w3.org/XML/1998/namespace"
_BARE_KEY = re.compile(r"[\w-]+")
_KEY = re.compile(r'"((?:[^"]|"")*)"|([^."]+)')
_MARC_ELEMENT = re.compile(
    r'<(subfield|datafield|controlfield|leader)(?: \w+="([^"]*)")?[^>]*>([^<]*)'
)
# Character positions that count as fields: the record's type, its level and its language.
SPANS = {
    LEADER_TAG: (("LDR/6", slice(6, 7)), ("LDR/7", slice(7, 8))),
    "008": (("008/35-37", slice(35, 38)),),
}


class RecordContent(NamedTuple):
    """The source fields of one record."""

    fields: SourceFields
    is_enveloped: bool  # the record came with an OAI-PMH header
    lists: Sequence[str] = ()  # the outermost keys that hold a list


class XmlLeaf(NamedTuple):
    """An attribute or the text of an element, with its selector."""

    selector: str
    element: Any
    attribute: str  # its local name; empty for the element's text
    text: str


def kind_of(record_format: str) -> str:
    """Return the name that a mapping uses for a format. All kinds of MARC are "marc"."""
    return "marc" if FORMATS[record_format].family == "marc" else record_format


def is_deletion(parsed: Parsed) -> bool:
    body = parsed.body
    return parsed.deleted or body is None or (type(body) is dict and body.get(DELETED) is True)


def content_of(record: Record) -> RecordContent | None:
    """Return a record's source fields, or None for a deletion. Raises `BadRecord`."""
    record_format = FORMATS[record.context.format]
    if record_format.family == "marc":
        return marc_content(record)
    if is_deletion(parsed := record_format.parse(record)):
        return None
    if record_format.family == "data":
        lists = [key for key, value in parsed.body.items() if type(value) is list]
        return RecordContent(data_fields(parsed.body), parsed.header is not None, lists)
    fields: SourceFields = defaultdict(list)
    for selector, _, _, text in xml_leaves(parsed.body, record.context.format):
        fields[selector] += [text] if text else []
    return RecordContent(fields, parsed.header is not None)


def marc_content(record: Record, hidden: tuple[Selector, ...] = ()) -> RecordContent | None:
    """Return a MARC record's source fields, with those in `SPANS`, or None for a deletion.

    They are read from the scanner's canonical MARCXML, which is far quicker than parsing the
    record.
    """
    selected = _marcxml_selection(hidden).read(record)
    if selected.deleted or not selected.values[0]:
        return None
    fields: SourceFields = defaultdict(list)
    tag = ""
    for element, name, text in _MARC_ELEMENT.findall(selected.values[0][0]):
        if "&" in text or "&" in name:
            name, text = unescape(name), unescape(text)
        if element == "datafield":
            tag = name
            continue
        values = fields[f"{tag}${name}" if element == "subfield" else name or LEADER_TAG]
        values += [value] if (value := tidy(text)) else []
        for span, characters in SPANS.get(name or LEADER_TAG, ()) if element != "subfield" else ():
            fields[span] += [value] if (value := text[characters].strip()) else []
    del fields[LEADER_TAG]
    return RecordContent(fields, selected.header is not None)


@lru_cache(maxsize=8)
def _marcxml_selection(hidden: tuple[Selector, ...]) -> MarcSelection:
    return MarcSelection([Selector("marcxml")], hidden)


def data_fields(body: Any) -> SourceFields:
    """Return the source fields of a JSON object or of a table's row."""
    fields: SourceFields = defaultdict(list)
    _add_data(body, "", fields)
    return fields


def _add_data(value: Any, selector: str, fields: SourceFields) -> None:
    if value and isinstance(value, dict):
        for key, member in value.items():
            _add_data(member, child_selector(selector, key), fields)
    elif value and isinstance(value, list):
        for item in value:
            _add_data(item, selector, fields)
    elif selector:
        values = fields[selector]
        if value not in (None, [], {}) and (text := tidy_text(as_text(value))):
            values.append(text)


@lru_cache(maxsize=10_000)
def child_selector(selector: str, key: str) -> str:
    """Return the selector for `key` in the objects at `selector`, which is empty for the record."""
    name = key if _BARE_KEY.fullmatch(key) else '"{}"'.format(key.replace('"', '""'))
    return f"{selector}.{name}" if selector else name


def keys_of(selector: str) -> list[str]:
    """Split a selector that `child_selector` made into its keys."""
    return [bare or quoted.replace('""', '"') for quoted, bare in _KEY.findall(selector)]


def xml_leaves(root: Any, record_format: str) -> Iterator[XmlLeaf]:
    """Yield all attributes and texts in document order. Mixed content counts as one text."""
    own = own_namespace(root, record_format)
    stack = [(root, "", False)]
    while stack:
        element, path, is_in_text = stack.pop()
        for name, text in element.items():
            selector = path + attribute_step(name, own if record_format == "lido" else "")
            yield XmlLeaf(selector, element, local_name(name), tidy_text(text))
        children = [child for child in element if isinstance(child.tag, str)]
        if not is_in_text and (not children or is_mixed(element)):
            text = "".join(element.itertext()) if children else element.text or ""
            yield XmlLeaf(path[:-1] or ".", element, "", tidy_text(text))
            is_in_text = True
        stack += [
            (child, f"{path}{element_step(child.tag, own)}/", is_in_text)
            for child in reversed(children)
        ]


def own_namespace(root: Any, record_format: str) -> str:
    """Return the namespace whose names need no prefix in a selector."""
    return PREFIXES["dc"] if record_format in DUBLIN_CORE else str(root.tag[1:].rpartition("}")[0])


def local_name(name: str) -> str:
    """Return the name of an element or attribute without its namespace."""
    return name.rpartition("}")[2]


def is_mixed(element: Any) -> bool:
    """Return whether an element has text of its own, between or around any child elements."""
    texts = (element.text, *(child.tail for child in element))
    return any(text and not text.isspace() for text in texts)


@lru_cache(maxsize=10_000)
def element_step(tag: str, own: str) -> str:
    """Return the step of a path that selects an element. `own` is the unprefixed namespace."""
    namespace, _, name = tag.removeprefix("{").rpartition("}")
    prefix = usual_prefix(namespace)
    if namespace == own or (prefix == "dc" and own == PREFIXES["dc"]):
        return name
    return f"{prefix}:{name}" if prefix else f'*[local-name()="{name}"]'


@lru_cache(maxsize=10_000)
def attribute_step(attribute: str, own: str) -> str:
    """Return the step of a path that selects an attribute. `own` is the unprefixed namespace."""
    namespace, _, name = attribute.removeprefix("{").rpartition("}")
    if namespace in ("", own):
        return f"@{name}"
    prefix = "xml" if namespace == _XML_NAMESPACE else usual_prefix(namespace)
    is_declared = prefix == "xml" or PREFIXES.get(prefix or "") == namespace
    return f"@{prefix}:{name}" if is_declared else f'@*[local-name()="{name}"]'
