"""d:swarm's exports, by their media types."""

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


class XmlEncoder:
    """A record as an element. The namespace of the record class is declared around it, as ns1."""

    def __init__(self, model: OutputModel) -> None:
        self._model = model
        self._own = split_uri(model.record_class)[0]

    def __call__(self, document: Fields) -> bytes:
        record_class = listed(document.get(CLASS, self._model.record_class))[0]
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


def listed(values: Any) -> list[Any]:
    return values if type(values) is list else [values]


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


class DswarmXmlWriter(FileWriter):
    """A single record is the root itself, so the first one waits for a second."""

    def __init__(self, path: Path | None, model: OutputModel) -> None:
        super().__init__(path)
        self.encode = XmlEncoder(model)
        namespace = split_uri(model.record_class)[0]
        self._declaration = _declaration("ns1", namespace).encode()
        self._root = f"{'ns1:' if namespace else ''}{split_uri(model.record_class)[1]}s".encode()
        self.head = b"%b<%b%b>\n" % (_DECLARATION, self._root, self._declaration)
        self.tail = b"</%b>\n" % self._root
        self._waiting: list[Document] = []

    def write(self, documents: Sequence[Document]) -> tuple[()]:
        self._waiting += documents
        if self._is_started or len(self._waiting) > 1:
            super().write(self._waiting)
            self._waiting = []
        return ()

    def commit(self) -> None:
        if self._waiting:
            start, _, rest = self._waiting[0].body.partition(b">")
            self.head, self.tail = _DECLARATION, b"%b%b>%b\n" % (start, self._declaration, rest)
        super().commit()


def _solr_doc(left_out: frozenset[str], document: Fields) -> bytes:
    return f"<doc>{''.join(_solr_fields(left_out, document))}</doc>".encode()


def _solr_fields(left_out: frozenset[str], document: Fields) -> Iterator[str]:
    for name, values in document.items():
        if name not in left_out:
            start = f'<field name="{xml_text(split_uri(name)[1])}">'
            for value in listed(values):
                if type(value) is dict:
                    raise BadRecord(f'Solr update XML cannot hold the nested field "{name}"')
                yield f"{start}{xml_text(value)}</field>"


class SolrAddWriter(FileWriter):
    """One <add> with every record, whether it has an id or not."""

    head = _DECLARATION + b"<add>\n"
    tail = b"</add>\n"

    def __init__(self, path: Path | None, model: OutputModel) -> None:
        super().__init__(path)
        self.encode = partial(_solr_doc, model.nested | {ABOUT, CLASS})


Shape = Callable[[OutputModel, Fields], Any]


def plain(model: OutputModel, document: Fields) -> Fields:
    return _by_local_name(document, model.attributes, by_schema=False)


def by_schema(model: OutputModel, document: Fields) -> Fields:
    return _by_local_name(document, model.attributes, by_schema=True)


def simple_short(model: OutputModel, document: Fields) -> Fields:
    return {_uri(document): plain(model, document)}


def simple(model: OutputModel, document: Fields) -> Fields:
    def node(fields: Fields, attributes: dict[str, Attribute]) -> Fields:
        return {
            each.uri: _lone([node(v, each.attributes) if type(v) is dict else v for v in values])
            for each, values in _members(model, fields, attributes)
        }

    return {_uri(document): node(_typed(model, document), model.attributes)}


def compact(model: OutputModel, document: Fields) -> Fields:
    def node(fields: Fields, attributes: dict[str, Attribute]) -> list[Fields]:
        return [
            {each.uri: _lone([node(v, each.attributes) if type(v) is dict else v for v in values])}
            for each, values in _members(model, fields, attributes)
        ]

    return {_uri(document): node(_typed(model, document), model.attributes)}


def statements(model: OutputModel, document: Fields) -> Fields:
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
    return {uri: list(about({"uri": uri}, _typed(model, document), model.attributes))}


def _by_local_name(fields: Fields, attributes: dict[str, Attribute], by_schema: bool) -> Fields:
    merged: Fields = {}
    for name, values in fields.items():
        if name not in (ABOUT, CLASS):
            inner = attributes[name].attributes if name in attributes else {}
            merged.setdefault(split_uri(name)[1], []).extend(
                _by_local_name(value, inner, by_schema) if type(value) is dict else value
                for value in listed(values)
            )
    lists = {name for name in merged if name in attributes and attributes[name].is_multiple}
    return {n: found if by_schema and n in lists else _lone(found) for n, found in merged.items()}


def _members(
    model: OutputModel, fields: Fields, attributes: dict[str, Attribute]
) -> Iterator[tuple[Attribute, list[Any]]]:
    namespace = split_uri(model.record_class)[0]
    for name, values in fields.items():
        if name != ABOUT:
            uri = name if name == CLASS else namespace + name
            yield attributes.get(name) or Attribute(uri), listed(values)


def _lone(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values


def _typed(model: OutputModel, document: Fields) -> Fields:
    return {CLASS: model.record_class} | document


def _uri(document: Fields) -> str:
    return str(listed(document[ABOUT])[0]) if ABOUT in document else uuid4().urn


def _encode(shape: Shape, model: OutputModel, document: Fields) -> bytes:
    return to_json(shape(model, document))


class ArrayWriter(JsonArrayWriter):
    def __init__(self, shape: Shape, path: Path | None, model: OutputModel) -> None:
        super().__init__(path)
        self.encode = partial(_encode, shape, model)


class LinesWriter(FileWriter):
    def __init__(self, shape: Shape, path: Path | None, model: OutputModel) -> None:
        super().__init__(path)
        self.encode = partial(_encode, shape, model)


def _nested_field_warnings(model: OutputModel) -> set[str]:
    """Name each field that Solr update XML leaves out, as d:swarm's export did."""
    return {f'Solr update XML leaves out the nested field "{name}"' for name in model.nested}


XML = Export(DswarmXmlWriter)
SOLR_XML = Export(SolrAddWriter, _nested_field_warnings)
JSON = Export(partial(ArrayWriter, plain))
SCHEMA_JSON = Export(partial(ArrayWriter, by_schema))
SCHEMA_JSON_LINES = Export(partial(LinesWriter, by_schema))
GDM_SIMPLE_SHORT = Export(partial(ArrayWriter, simple_short))
GDM_SIMPLE = Export(partial(ArrayWriter, simple))
GDM_COMPACT = Export(partial(ArrayWriter, compact))
GDM = Export(partial(ArrayWriter, statements))
