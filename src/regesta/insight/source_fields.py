"""A record as a flat list of source fields, each named by the selector that a rule would use."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from regesta.formats.format import FORMATS
from regesta.formats.marc.record import ControlField, MarcRecord
from regesta.formats.marc.text import tidy
from regesta.formats.xml.namespaces import PREFIXES, usual_prefix
from regesta.mapping.values import as_text, tidy_text
from regesta.model.document import DELETED
from regesta.model.record import Parsed

SourceFields = dict[str, list[str]]  # a field that is there but blank has no values

DUBLIN_CORE = ("dc", "ese", "edm")

_XML = "http://www.w3.org/XML/1998/namespace"
_BARE_KEY = re.compile(r"[\w-]+")
_KEY = re.compile(r'"((?:[^"]|"")*)"|([^."]+)')


class XmlLeaf(NamedTuple):
    selector: str
    element: Any
    attribute: str  # its local name; empty for the element's text
    text: str


def kind_of(record_format: str) -> str:
    """What a mapping calls the format."""
    return "marc" if FORMATS[record_format].family == "marc" else record_format


def is_deletion(parsed: Parsed) -> bool:
    body = parsed.body
    return parsed.deleted or body is None or (type(body) is dict and body.get(DELETED) is True)


def source_fields(body: Any, record_format: str) -> SourceFields:
    fields: SourceFields = defaultdict(list)
    family = FORMATS[record_format].family
    if family == "marc":
        _add_marc(body, fields)
    elif family == "xml":
        for selector, _, _, text in xml_leaves(body, record_format):
            fields[selector] += [text] if text else []
    else:
        _add_data(body, "", fields)
    return fields


def _add_marc(marc: MarcRecord, fields: SourceFields) -> None:
    """The type, the level and the language have no field of their own, and are much asked for."""
    found = [("LDR/6", marc.leader[6:7]), ("LDR/7", marc.leader[7:8])]
    for field in marc.fields:
        if isinstance(field, ControlField):
            found.append((field.tag, field.text))
            if field.tag == "008":
                found.append(("008/35-37", field.text[35:38]))
        else:
            found += [(f"{field.tag}${code}", text) for code, text in field.subfields]
    for selector, text in found:
        values = fields[selector]
        if text := tidy(text):
            values.append(text)


def _add_data(value: Any, selector: str, fields: SourceFields) -> None:
    if value and isinstance(value, dict):
        for key, member in value.items():
            _add_data(member, below(selector, key), fields)
    elif value and isinstance(value, list):
        for item in value:
            _add_data(item, selector, fields)
    elif selector:
        values = fields[selector]
        if value not in (None, [], {}) and (text := tidy_text(as_text(value))):
            values.append(text)


@lru_cache(maxsize=10_000)
def below(selector: str, key: str) -> str:
    """The selector for a key of the objects at `selector`, which is empty for the record."""
    name = key if _BARE_KEY.fullmatch(key) else '"{}"'.format(key.replace('"', '""'))
    return f"{selector}.{name}" if selector else name


def keys_of(selector: str) -> list[str]:
    """The keys that `below` has strung together."""
    return [bare or quoted.replace('""', '"') for quoted, bare in _KEY.findall(selector)]


def xml_leaves(root: Any, record_format: str) -> Iterator[XmlLeaf]:
    """In document order. Where text and elements are mixed, the text is taken as a whole."""
    own = PREFIXES["dc"] if record_format in DUBLIN_CORE else root.tag[1:].rpartition("}")[0]
    waiting = [(root, "", False)]
    while waiting:
        element, path, is_in_text = waiting.pop()
        for name, text in element.items():
            selector = path + _attribute_step(name, own if record_format == "lido" else "")
            yield XmlLeaf(selector, element, name.rpartition("}")[2], tidy_text(text))
        children = [child for child in element if isinstance(child.tag, str)]
        if not is_in_text and (not children or _is_mixed(element)):
            text = "".join(element.itertext()) if children else element.text or ""
            yield XmlLeaf(path[:-1] or ".", element, "", tidy_text(text))
            is_in_text = True
        waiting += [
            (child, f"{path}{_element_step(child.tag, own)}/", is_in_text)
            for child in reversed(children)
        ]


def _is_mixed(element: Any) -> bool:
    texts = (element.text, *(child.tail for child in element))
    return any(text and not text.isspace() for text in texts)


@lru_cache(maxsize=10_000)
def _element_step(tag: str, own: str) -> str:
    namespace, _, name = tag.removeprefix("{").rpartition("}")
    prefix = usual_prefix(namespace)
    if namespace == own or (prefix == "dc" and own == PREFIXES["dc"]):
        return name
    return f"{prefix}:{name}" if prefix else f'*[local-name()="{name}"]'


@lru_cache(maxsize=10_000)
def _attribute_step(attribute: str, own: str) -> str:
    namespace, _, name = attribute.removeprefix("{").rpartition("}")
    if namespace in ("", own):
        return f"@{name}"
    prefix = "xml" if namespace == _XML else usual_prefix(namespace)
    is_declared = prefix == "xml" or PREFIXES.get(prefix or "") == namespace
    return f"@{prefix}:{name}" if is_declared else f'@*[local-name()="{name}"]'
