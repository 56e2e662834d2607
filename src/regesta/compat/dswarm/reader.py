"""d:swarm's reader configuration as options for the shared readers, and records as trees."""

from collections.abc import Mapping
from typing import Any

import msgspec

from regesta.compat.dswarm.functions.parameters import Parameters
from regesta.compat.dswarm.tree import Row
from regesta.errors import BadRecord, ConfigError
from regesta.formats.format import FORMATS, Exact, ReadOptions
from regesta.mapping.values import as_text
from regesta.model.record import Parsed, Record

_CHARACTERS = {"\\t": "\t", "\\n": "\n", "\\r": "\r", "\\\\": "\\"}

_decode_cells = msgspec.json.Decoder(list[str]).decode
_decode_exactly = msgspec.json.Decoder(dict[str, Any], float_hook=str).decode


def read_options(given: Mapping[str, Any], origin: str) -> ReadOptions:
    """Every storage type but csv and json is a kind of XML."""
    parameters = Parameters({key: as_text(value) for key, value in given.items()})
    storage_type, tag = parameters.get("storage_type", "").lower(), parameters.get("record_tag")
    try:
        if storage_type == "csv" or (not storage_type and "column_delimiter" in parameters):
            return _table_options(parameters)
    except ValueError as error:
        raise ConfigError(f"{origin}: {error}") from None
    if storage_type == "json":
        return ReadOptions("json", f"**.{tag}" if tag else None)
    return ReadOptions(record=tag, exact=Exact()) if tag else ReadOptions()


def _table_options(parameters: Parameters) -> ReadOptions:
    def character(name: str, default: str) -> str:
        written = parameters.get(name) or default
        if len(found := _CHARACTERS.get(written, written)) != 1:
            raise ValueError(f'"{name}" must be one character, not "{written}".')
        return found

    exact = Exact(
        quote=character("quote_character", '"'),
        escape=character("escape_character", "\\"),
        ignore_lines=parameters.number("ignore_lines"),
        discard_rows=parameters.number("discard_rows"),
        at_most_rows=parameters.number("at_most_rows") or None,
    )
    return ReadOptions(
        "csv",
        encoding=parameters.get("encoding") or None,
        delimiter=character("column_delimiter", ";"),
        header_row=None if parameters.flag("first_row_is_headings", default=True) else 0,
        exact=exact,
    )


def parse_tree(record: Record, with_envelope: bool) -> Parsed:
    """The body is the root node, or None for a deletion of which only the header is left."""
    name = record.context.format
    if record.data.startswith(b"<"):
        from regesta.formats.xml import parse

        return parse.parse_whole(record) if with_envelope else parse.parse_xml(record)
    if FORMATS[name].family != "data":
        raise BadRecord(f'a d:swarm project reads XML, tables and JSON, but the record is "{name}"')
    try:
        if name == "json":
            return Parsed(_decode_exactly(record.data))
        return Parsed(Row(record.context.columns, _decode_cells(record.data)))
    except (ValueError, RecursionError):
        return FORMATS[name].parse(record)  # which repairs it, or says what is wrong
