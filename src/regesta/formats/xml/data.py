"""An element as JSON-like data, for records that pass through unmapped."""

from typing import Any

from lxml import etree

Element = etree._Element

_XML = "{http://www.w3.org/XML/1998/namespace}"


def to_data(element: Element) -> dict[str, Any]:
    """Attributes as "@name", text as "#text", and a list for each name of child.

    A child with nothing but text is that text. Where text and elements are mixed,
    "#text" is all of the text in order, and the elements are listed as well.
    """
    data: dict[str, Any] = {
        f"@{_attribute_name(element, str(name))}": value for name, value in element.items()
    }
    if any(text and not text.isspace() for text in (element.text, *(c.tail for c in element))):
        data["#text"] = "".join(element.itertext())
    for child in element:
        is_plain = not len(child) and not child.attrib
        value = (child.text or "") if is_plain else to_data(child)
        data.setdefault(str(child.tag).rpartition("}")[2], []).append(value)
    return data


def _attribute_name(element: Element, name: str) -> str:
    """The local name, unless another attribute has it too, as with type and xlink:type."""
    namespace, brace, local = name.rpartition("}")
    if not brace:
        return name
    if name.startswith(_XML):
        return f"xml:{local}"
    if sum(str(other).rpartition("}")[2] == local for other in element.attrib) == 1:
        return local
    prefix = next(p for p, uri in element.nsmap.items() if p and uri == namespace[1:])
    return f"{prefix}:{local}"
