"""Removes what EAD marks with `audience="internal"`: an element and all that is below it."""

from lxml import etree
from msgspec.structs import replace

from regesta.formats.xml.parser import Element, parse_xml
from regesta.formats.xml.tags import is_internal
from regesta.model.record import Record


def may_be_marked(record: Record) -> bool:
    """Whether the record may have internal parts. This is a quick test, without parsing."""
    context = record.context
    return context.format == "xml" and (context.internal or b"audience" in record.data)


def public_part(record: Record) -> Record | None:
    """Return the record without its internal elements, or None if all of it is internal."""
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
