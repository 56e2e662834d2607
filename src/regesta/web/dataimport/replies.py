"""Replies as Solr writes them, in JSON or XML."""

import json
import re
from collections.abc import Mapping
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from starlette.responses import Response

FORMATS = ("json", "xml")

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class NamedList(dict[str, Any]):
    """Solr writes it in JSON as one flat array of names and values."""


def reply(content: Mapping[str, Any], form: str, status: int = 200) -> Response:
    whole = {"responseHeader": {"status": 0 if status == 200 else status, "QTime": 0}, **content}
    headers = {"Cache-Control": "no-store"}
    if status == 401:
        headers["WWW-Authenticate"] = 'Basic realm="dataimport"'
    if form == "xml":
        root = Element("response")
        _add_elements(root, whole)
        text = f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'
        return Response(_NOT_XML.sub("", text), status, headers, "application/xml")
    text = json.dumps(_flat(whole), indent=2, separators=(",", ":"), ensure_ascii=False)
    return Response(f"{text}\n", status, headers, "application/json")


def refusal(status: int, message: str, form: str) -> Response:
    return reply({"error": {"msg": message, "code": status}}, form, status)


def _flat(value: Any) -> Any:
    if isinstance(value, NamedList):
        return [part for name, item in value.items() for part in (name, _flat(item))]
    return {name: _flat(item) for name, item in value.items()} if isinstance(value, dict) else value


def _add_elements(parent: Element, content: Mapping[str, Any]) -> None:
    for name, value in content.items():
        if isinstance(value, dict):
            _add_elements(SubElement(parent, "lst", name=name), value)
        else:
            element = SubElement(parent, "int" if isinstance(value, int) else "str", name=name)
            element.text = str(value)
