"""Finding a value by its path, in JSON (`head.total`) or in XML (`head/total`, `head/@total`)."""

import re
from typing import Any

from lxml import etree

from regesta.errors import ConfigError


def find_in_json(data: Any, path: str) -> list[Any]:
    """All values at `path`. Lists on the way are passed through, and keys may hold dots."""
    if not path:
        return [data]
    if isinstance(data, list):
        return [found for each in data for found in find_in_json(each, path)]
    if not isinstance(data, dict):
        return []
    return [
        found
        for key, value in data.items()
        if path == key or path.startswith(f"{key}.")
        for found in find_in_json(value, path[len(key) + 1 :])
    ]


def plain_path(path: str) -> str:
    """`$.a.b[*]` and `/a/b` as `a.b`."""
    path = path.replace("/", ".") if path.startswith("/") else path
    return re.sub(r"^\$(?!\w)|\[\*?\]", "", path).strip(".")


def text_at(body: Any, path: str) -> str:
    """The first plain value at `path`, as text; "" if there is none."""
    if isinstance(body, etree._Element):
        return _text_in_xml(body, path).strip()
    for value in find_in_json(body, plain_path(path)):
        if isinstance(value, str | int | float):
            return str(value).lower() if isinstance(value, bool) else str(value).strip()
    return ""


def _text_in_xml(element: etree._Element, path: str) -> str:
    """The path may start at the element or within it. Prefixes do not count."""
    named = re.fullmatch(r"(.*?)/?(?:@([\w.:-]+))?", path.strip("/"))
    assert named
    steps = [re.sub(r"^[\w.-]+:", "", step) for step in named[1].split("/") if step.strip(".")]
    try:
        found = element.find("/".join([".", *(f"{{*}}{step}" for step in steps)]))
        if found is None and steps[0] == etree.QName(element).localname:
            found = element.find("/".join([".", *(f"{{*}}{step}" for step in steps[1:])]))
    except (SyntaxError, TypeError):
        raise ConfigError(f'"{path}" is no path into XML, such as "head/total"') from None
    if found is None:
        return ""
    if not named[2]:
        return found.text or ""
    name = named[2].rpartition(":")[2]
    return next((text for key, text in found.items() if key.rpartition("}")[2] == name), "")
