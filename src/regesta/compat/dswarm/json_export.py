"""d:swarm's JSON exports: one for each way of writing names, single values and the record's URI."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

from regesta.compat.dswarm.xml_export import listed
from regesta.model.document import Fields, to_json
from regesta.model.output_model import ABOUT, CLASS, Attribute, OutputModel, split_uri
from regesta.sinks.writers import FileWriter, JsonArrayWriter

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
