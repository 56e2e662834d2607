"""The format `marcjson`: `{"leader": …, "fields": [{"001": …}, {"245": {"subfields": […]}}]}`."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import msgspec

from regesta.errors import BadRecord
from regesta.formats.format import Format, ReadOptions
from regesta.formats.marc.record import ControlField, DataField, Field, Subfield, build_record
from regesta.model.record import Context, Parsed, Piece, Record

_Text = str | int | None  # writers turn digits into numbers, and empty text into null


class _DataField(msgspec.Struct, forbid_unknown_fields=True):
    ind1: _Text = None
    ind2: _Text = None
    subfields: list[dict[str, _Text]] = []


class _Record(msgspec.Struct):
    fields: list[dict[str, _Text | _DataField]]
    leader: str | None = None


_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*+(?:#|//|```).*+)*+\s*+[\[{]")  # after any comments
_FIELDS = re.compile(rb'"fields"\s*:\s*\[\s*\{\s*"(?:\d{3}|[A-Z]{3})"\s*:')


def looks_like(head: bytes) -> bool:
    return bool(_START.match(head) and _FIELDS.search(head))


def split(stream: BinaryIO, origin: str, options: ReadOptions) -> Iterator[Piece]:
    from regesta.formats.json.splitter import split_values

    return split_values(stream, origin, options, Context("marcjson"))


def parse(record: Record) -> Parsed:
    from regesta.formats.json.parser import parse as parse_json

    parsed = parse_json(record)
    try:
        found = msgspec.convert(parsed.body, _Record)
    except msgspec.ValidationError as error:
        raise BadRecord("not a MARC-in-JSON record", str(error)) from None
    fields = [_field(tag, content) for field in found.fields for tag, content in field.items()]
    return build_record(found.leader, fields, set(parsed.repairs))


def _field(tag: str, content: _Text | _DataField) -> Field:
    if not isinstance(content, _DataField):
        return ControlField(tag, _text(content))
    subfields = [
        Subfield(code, _text(text)) for part in content.subfields for code, text in part.items()
    ]
    return DataField(tag, _text(content.ind1), _text(content.ind2), subfields)


def _text(value: _Text) -> str:
    return "" if value is None else str(value)


FORMAT = Format("marc", split, parse, preset="marc-finc")
