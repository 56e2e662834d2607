"""d:swarm's export formats: two kinds of XML, and JSON in several shapes.

The constants at the end are registered under their media types in `mapping.dialects`. The shapes of
JSON differ in how they write names, single values and the record's URI. GDM is d:swarm's graph data
model.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4
from xml.sax.saxutils import quoteattr

from regesta.errors import BadRecord
from regesta.mapping.dialects import Export
from regesta.model.document import Document, Fields, to_json
from regesta.model.output_model import ABOUT, CLASS, Attribute, OutputModel, split_uri
from regesta.sinks.writers import FileWriter, JsonArrayWriter, xml_text

_DECLARATION = b"<?xml version='1.0' encoding='UTF-8'?>\n"
_NAME = re.compile(r"[^\W\d][\w.-]*")

_JsonShape = Callable[[OutputModel, Fields], Any]


class _XmlEncoder:
    """Writes a document as an element. The namespace of its class is declared outside, as ns1."""

    def __init__(self, model: OutputModel) -> None:
        self._model = model
        self._own = split_uri(model.record_class)[0]

    def __call__(self, document: Fields) -> bytes:
        record_class = _as_list(document.get(CLASS, self._model.record_class))[0]
        start, end = _tags(record_class, self._own)
        return f"{start}{self._content(document, self._model.attributes)}{end}".encode()

    def _content(self, fields: Fields, attributes: dict[str, Attribute]) -> str:
        parts: list[str] = []
        own = self._own
        for name, values in fields.items():
            if name in (ABOUT, CLASS):
                continue
            attribute = attributes.get(name) or Attribute(own + name)
            start, end = _tags(attribute.uri, own)
            for value in values if type(values) is list else (values,):
                if type(value) is dict:
                    value = self._content(value, attribute.attributes)
                elif (
                    not (type(value) is str and value.isprintable())
                    or "&" in value
                    or "<" in value
                    or ">" in value
                ):
                    value = xml_text(value)
                parts += (start, value, end)
        return "".join(parts)


@lru_cache(maxsize=4096)
def _tags(uri: str, own: str) -> tuple[str, str]:
    namespace, name = split_uri(uri)
    if not _NAME.fullmatch(name):
        raise BadRecord(f'"{name}" cannot be the name of an XML element')
    if not namespace:
        return f"<{name}>", f"</{name}>"
    if namespace == own:
        return f"<ns1:{name}>", f"</ns1:{name}>"
    return f"<ns2:{name}{_declaration('ns2', namespace)}>", f"</ns2:{name}>"


def _declaration(prefix: str, namespace: str) -> str:
    return f" xmlns:{prefix}={quoteattr(namespace.removesuffix('#'))}" if namespace else ""


class _RecordXmlWriter(FileWriter):
    """Writes an element for each document.

    A single document is itself the root, so the first is written only when a second has come.
    """

    def __init__(self, path: Path | None, model: OutputModel) -> None:
        super().__init__(path)
        self.encode = _XmlEncoder(model)
        namespace = split_uri(model.record_class)[0]
        self._declaration = _declaration("ns1", namespace).encode()
        self._root = f"{'ns1:' if namespace else ''}{split_uri(model.record_class)[1]}s".encode()
        self.head = b"%b<%b%b>\n" % (_DECLARATION, self._root, self._declaration)
        self.tail = b"</%b>\n" % self._root
        self._pending: list[Document] = []

    def write(self, documents: Sequence[Document]) -> tuple[()]:
        self._pending += documents
        if self._is_started or len(self._pending) > 1:
            super().write(self._pending)
            self._pending = []
        return ()

    def commit(self) -> None:
        if self._pending:
            start, _, rest = self._pending[0].body.partition(b">")
            self.head, self.tail = _DECLARATION, b"%b%b>%b\n" % (start, self._declaration, rest)
        super().commit()


def _solr_doc(left_out: frozenset[str], document: Fields) -> bytes:
    return f"<doc>{''.join(_solr_fields(left_out, document))}</doc>".encode()


def _solr_fields(left_out: frozenset[str], document: Fields) -> Iterator[str]:
    for name, values in document.items():
        if name not in left_out:
            start = f'<field name="{xml_text(split_uri(name)[1])}">'
            for value in _as_list(values):
                if type(value) is dict:
                    raise BadRecord(f'Solr update XML cannot hold the nested field "{name}"')
                yield f"{start}{xml_text(value)}</field>"


class _SolrAddWriter(FileWriter):
    """Writes one <add> with every document, whether it has an id or not."""

    head = _DECLARATION + b"<add>\n"
    tail = b"</add>\n"

    def __init__(self, path: Path | None, model: OutputModel) -> None:
        super().__init__(path)
        self.encode = partial(_solr_doc, model.nested | {ABOUT, CLASS})


def _plain_json(model: OutputModel, document: Fields) -> Fields:
    return _by_local_name(document, model.attributes, by_schema=False)


def _schema_json(model: OutputModel, document: Fields) -> Fields:
    return _by_local_name(document, model.attributes, by_schema=True)


def _gdm_simple_short(model: OutputModel, document: Fields) -> Fields:
    return {_uri(document): _plain_json(model, document)}


def _gdm_simple(model: OutputModel, document: Fields) -> Fields:
    def node(fields: Fields, attributes: dict[str, Attribute]) -> Fields:
        return {
            each.uri: _unwrap_single(
                [node(v, each.attributes) if type(v) is dict else v for v in values]
            )
            for each, values in _members(model, fields, attributes)
        }

    return {_uri(document): node(_with_class(model, document), model.attributes)}


def _gdm_compact(model: OutputModel, document: Fields) -> Fields:
    def node(fields: Fields, attributes: dict[str, Attribute]) -> list[Fields]:
        return [
            {
                each.uri: _unwrap_single(
                    [node(v, each.attributes) if type(v) is dict else v for v in values]
                )
            }
            for each, values in _members(model, fields, attributes)
        ]

    return {_uri(document): node(_with_class(model, document), model.attributes)}


def _gdm_statements(model: OutputModel, document: Fields) -> Fields:
    node_ids = count(1)

    def about(
        subject: Fields, fields: Fields, attributes: dict[str, Attribute]
    ) -> Iterator[Fields]:
        for each, values in _members(model, fields, attributes):
            for order, value in enumerate(values, 1):
                is_node = type(value) is dict
                kind = "uri" if each.uri == CLASS else "v"
                target = {"id": next(node_ids)} if is_node else {kind: value}
                yield {"order": order, "s": subject, "p": each.uri, "o": target}
                if is_node:
                    yield from about(target, value, each.attributes)

    uri = _uri(document)
    return {uri: list(about({"uri": uri}, _with_class(model, document), model.attributes))}


def _by_local_name(fields: Fields, attributes: dict[str, Attribute], by_schema: bool) -> Fields:
    merged: Fields = {}
    for name, values in fields.items():
        if name not in (ABOUT, CLASS):
            inner = attributes[name].attributes if name in attributes else {}
            merged.setdefault(split_uri(name)[1], []).extend(
                _by_local_name(value, inner, by_schema) if type(value) is dict else value
                for value in _as_list(values)
            )
    lists = {name for name in merged if name in attributes and attributes[name].is_multiple}
    return {
        n: found if by_schema and n in lists else _unwrap_single(found)
        for n, found in merged.items()
    }


def _members(
    model: OutputModel, fields: Fields, attributes: dict[str, Attribute]
) -> Iterator[tuple[Attribute, list[Any]]]:
    namespace = split_uri(model.record_class)[0]
    for name, values in fields.items():
        if name != ABOUT:
            uri = name if name == CLASS else namespace + name
            yield attributes.get(name) or Attribute(uri), _as_list(values)


def _unwrap_single(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values


def _with_class(model: OutputModel, document: Fields) -> Fields:
    return {CLASS: model.record_class} | document


def _uri(document: Fields) -> str:
    return str(_as_list(document[ABOUT])[0]) if ABOUT in document else uuid4().urn


def _encode(shape: _JsonShape, model: OutputModel, document: Fields) -> bytes:
    return to_json(shape(model, document))


class _ShapedArrayWriter(JsonArrayWriter):
    def __init__(self, shape: _JsonShape, path: Path | None, model: OutputModel) -> None:
        super().__init__(path)
        self.encode = partial(_encode, shape, model)


class _ShapedLinesWriter(FileWriter):
    def __init__(self, shape: _JsonShape, path: Path | None, model: OutputModel) -> None:
        super().__init__(path)
        self.encode = partial(_encode, shape, model)


def _nested_field_warnings(model: OutputModel) -> set[str]:
    """Name each field that Solr update XML leaves out, as d:swarm's export did."""
    return {f'Solr update XML leaves out the nested field "{name}"' for name in model.nested}


def _as_list(values: Any) -> list[Any]:
    return values if type(values) is list else [values]


XML = Export(_RecordXmlWriter)
SOLR_XML = Export(_SolrAddWriter, _nested_field_warnings)
JSON = Export(partial(_ShapedArrayWriter, _plain_json))
SCHEMA_JSON = Export(partial(_ShapedArrayWriter, _schema_json))
SCHEMA_JSON_LINES = Export(partial(_ShapedLinesWriter, _schema_json))
GDM_SIMPLE_SHORT = Export(partial(_ShapedArrayWriter, _gdm_simple_short))
GDM_SIMPLE = Export(partial(_ShapedArrayWriter, _gdm_simple))
GDM_COMPACT = Export(partial(_ShapedArrayWriter, _gdm_compact))
GDM = Export(partial(_ShapedArrayWriter, _gdm_statements))
