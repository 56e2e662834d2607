"""EAD's `audience="internal"`, which marks an element and all below it as not for the public."""

from lxml import etree
from msgspec.structs import replace

from regesta.formats.xml.parser import Element, parse_xml
from regesta.formats.xml.tags import is_internal
from regesta.model.record import Record


def may_be_marked(record: Record) -> bool:
    """A quick test, without parsing."""
    context = record.context
    return context.format == "xml" and (context.internal or b"audience" in record.data)


def public_part(record: Record) -> Record | None:
    """The record without its internal elements, or None if all of it is internal."""
    body = parse_xml(record).body
    if body is None:
        return record
    if record.context.internal or any(map(_is_marked, (body, *body.iterancestors()))):
        return None
    marked = list(filter(_is_marked, body.iterdescendants()))
    if not marked:
        return record
    for element in marked:
        element.tag = "regesta-internal"
    etree.strip_elements(body, "regesta-internal", with_tail=False)
    whole = body.getroottree().getroot()[0]  # with its OAI envelope
    return replace(record, data=etree.tostring(whole, encoding="utf-8", with_tail=False))


def _is_marked(element: Element) -> bool:
    return is_internal(element.items())
