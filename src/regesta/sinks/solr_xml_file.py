"""Solr's update XML, for a core's /update handler."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from regesta.errors import BadRecord
from regesta.model.document import CHILDREN, DELETED, Document, Fields, to_json
from regesta.sinks.file_writer import FileWriter

_SPECIAL = re.compile('[&<>"\r\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]')
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;"}
# XML has no way to write the other characters. VuFind reads these three back in `fullrecord`.
_MARC_SEPARATORS = {"\x1d": "#29;", "\x1e": "#30;", "\x1f": "#31;"}
_WRITTEN_AS = _ESCAPES | _MARC_SEPARATORS | {"\x0b": " ", "\x0c": " "}


def to_solr_xml(document: Fields) -> bytes:
    if DELETED not in document:
        return _doc(document).encode()
    if "id" not in document:
        raise BadRecord("a deletion without an id cannot be written as Solr XML")
    return f"<id>{xml_text(document['id'])}</id>".encode()


def _doc(document: Fields) -> str:
    lines = ["<doc>"]
    for name, values in document.items():
        start = f'  <field name="{xml_text(name)}">'
        for value in values if isinstance(values, list) else (values,):
            if name == CHILDREN and isinstance(value, dict):
                lines.append(_doc(value))
            elif value is not None:
                lines.append(f"{start}{xml_text(value)}</field>")
    lines.append("</doc>")
    return "\n".join(lines)


def xml_text(value: Any) -> str:
    if not isinstance(value, str):
        value = to_json(value).decode().strip('"')
    return _SPECIAL.sub(_escape, value)


def _escape(match: re.Match[str]) -> str:
    return _WRITTEN_AS.get(match[0], "\ufffd")


class SolrXmlWriter(FileWriter):
    encode = staticmethod(to_solr_xml)
    needs_ids = True
    head = b'<?xml version="1.0" encoding="UTF-8"?>\n<update>\n'
    tail = b"</update>\n"

    def _join(self, documents: Sequence[Document]) -> bytes:
        lines = []
        for deleted, run in groupby(documents, lambda document: document.deleted):
            tag = b"delete" if deleted else b"add"
            lines += [b"<%s>" % tag, *(document.body for document in run), b"</%s>" % tag]
        return b"\n".join([*lines, b""])
