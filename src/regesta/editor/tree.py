"""A record as a tree, in which each node knows the selector that reads it."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from regesta.formats.format import FORMATS, parse
from regesta.formats.marc.record import LEADER_TAG, ControlField, MarcRecord
from regesta.inspect import source_fields
from regesta.inspect.source_fields import SPANS, child_selector, local_name
from regesta.mapping.values import as_text, tidy_text
from regesta.model.record import Header, Record

MOST_NODES = 3_000  # more than a person reads, and few enough for a browser to draw at once


class Node(Struct, omit_defaults=True):
    """Nodes come in reading order, and each belongs to the last one of a lesser depth."""

    depth: int
    label: str
    selector: str  # empty for a heading
    value: str = ""
    note: str = ""  # a MARC field's indicators


def nodes_of(record: Record) -> Iterator[Node]:
    """Raises `BadRecord`."""
    parsed, record_format = parse(record), record.context.format
    if parsed.header:
        yield from _header(parsed.header)
    if parsed.body is None:
        return
    match FORMATS[record_format].family:
        case "marc":
            yield from _marc(parsed.body)
        case "data":
            blanks = dict.fromkeys(record.context.columns)
            yield from _members(blanks | parsed.body, "", 0)
        case "xml":
            own = source_fields.own_namespace(parsed.body, record_format)
            yield from _within(parsed.body, "", 0, own, record_format == "lido")


def _header(header: Header) -> Iterator[Node]:
    yield Node(0, "header", "")
    facts = [("id", header.id), ("local_id", header.id.rpartition(":")[2])]
    facts += [("datestamp", header.datestamp), *(("set", name) for name in header.sets)]
    yield from (Node(1, name, f'meta("{name}")', value) for name, value in facts if value)


def _marc(record: MarcRecord) -> Iterator[Node]:
    for field in (ControlField(LEADER_TAG, record.leader), *record.fields):
        if isinstance(field, ControlField):
            yield Node(0, field.tag, field.tag, tidy_text(field.text))
            for span, characters in SPANS.get(field.tag, ()):
                yield Node(1, span[3:], span, field.text[characters].strip())
        else:
            yield Node(0, field.tag, field.tag, note=(field.ind1 + field.ind2).replace(" ", "_"))
            for code, text in field.subfields:
                yield Node(1, f"${code}", f"{field.tag}${code}", tidy_text(text))


def _members(content: dict[str, Any], selector: str, depth: int) -> Iterator[Node]:
    for key, member in content.items():
        yield from _member(key, member, child_selector(selector, key), depth)


def _member(key: str, value: Any, selector: str, depth: int) -> Iterator[Node]:
    if value and isinstance(value, list):
        for item in value:
            yield from _member(key, item, selector, depth)
    elif value and isinstance(value, dict):
        yield Node(depth, key, selector)
        yield from _members(value, selector, depth + 1)
    else:
        yield Node(
            depth, key, selector, "" if value in (None, [], {}) else tidy_text(as_text(value))
        )


def _within(element: Any, path: str, depth: int, own: str, is_lido: bool) -> Iterator[Node]:
    for name, text in element.items():
        step = source_fields.attribute_step(name, own if is_lido else "")
        yield Node(depth, _label(step, f"@{local_name(name)}"), path + step, tidy_text(text))
    for child in element.iterchildren("{*}*"):
        step = source_fields.element_step(child.tag, own)
        has_text = not len(child) or source_fields.is_mixed(child)
        text = tidy_text("".join(child.itertext())) if has_text else ""
        yield Node(depth, _label(step, local_name(child.tag)), path + step, text)
        yield from _within(child, f"{path}{step}/", depth + 1, own, is_lido)


def _label(step: str, name: str) -> str:
    return name if "local-name()" in step else step
