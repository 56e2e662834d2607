"""Passing through: a record whose format has no preset becomes a document as it is."""

from collections.abc import Sequence
from operator import attrgetter

from msgspec.json import Decoder

from regesta.formats.format import FORMATS
from regesta.mapping.protocol import Remarks
from regesta.mapping.values import as_text, tidy_deep, tidy_text
from regesta.model.document import (
    DELETED,
    Document,
    Fields,
    Mapped,
    Outcome,
    OutcomeOrReject,
    to_json,
)
from regesta.model.record import Parsed, Record

try:
    from regesta.formats.table.compiled import cells_as_object
except ImportError:  # installed without a C compiler
    cells_as_object = None  # type: ignore[assignment]

PARENT = "_parent"  # the id of the record that this one was nested in

_TABLES = ("csv", "xlsx")
_CONTEXT = attrgetter("context")
_decode_text = Decoder(str).decode


def pass_through(record: Record, remarks: Remarks) -> Mapped:
    """Make one document of a record's content, with its text tidied."""
    record_format = FORMATS[record.context.format]
    parsed = record_format.parse(record)
    if parsed.repairs:
        remarks.repairs.update(parsed.repairs)
    document = _xml_content(parsed) if record_format.family == "xml" else parsed.body
    if parsed.repairs or not _is_tidy_json(record):
        document = tidy_deep(document)
    if record.context.parent:
        document[PARENT] = record.context.parent
    header = parsed.header
    key = document.setdefault("id", header.id) if header else document.get("id")
    if isinstance(key, int | float):
        key = document["id"] = as_text(key)
    deleted = document.get(DELETED) is True
    key = header.id if header else key
    return Mapped([document], key if key and isinstance(key, str) else None, deleted)


def begins_with_row(records: Sequence[Record]) -> bool:
    """Tell whether `pass_rows_through` is worth trying on these records."""
    return cells_as_object is not None and bool(records) and records[0].context.format in _TABLES


def pass_rows_through(records: Sequence[Record]) -> list[OutcomeOrReject] | None:
    """Write rows straight to JSON without parsing them, with the result of `pass_through`.

    Return None unless all records are full rows of the same table.
    """
    context = records[0].context
    names = context.columns
    if len({*names}) < len(names) or [*map(_CONTEXT, records)].count(context) < len(records):
        return None
    keys = tuple(b",%s:" % to_json(name) for name in names)
    id_column = names.index("id") if "id" in names else -1
    results: list[OutcomeOrReject] = []
    for record in records:
        if not (written := cells_as_object(record.data, keys, id_column, _tidy_cell)):
            return None
        key = _decode_text(written[1]) or None
        results.append(Outcome([Document(key, written[0])], key))
    return results


def _is_tidy_json(record: Record) -> bool:
    """Tell whether the bytes show that no text needs trimming or normalising."""
    data = record.data
    is_plain = record.context.format == "json" and data.isascii() and b"\\" not in data
    return is_plain and b'" ' not in data and b' "' not in data


def _xml_content(parsed: Parsed) -> Fields:
    from regesta.formats.xml.parser import to_data

    content = {DELETED: True} if parsed.deleted else to_data(parsed.body)
    if parsed.header is None:
        return content
    if "id" in content:  # the envelope's id takes that name
        content["metadata_id"] = content.pop("id")
    return {"id": parsed.header.id, **content}


def _tidy_cell(cell: bytes) -> bytes:
    return to_json(tidy_text(_decode_text(cell)))
