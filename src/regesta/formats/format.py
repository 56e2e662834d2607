"""The interface of an input format, the options for reading, and the registry of formats."""

from collections.abc import Callable, Iterator
from typing import BinaryIO, Literal

from msgspec import Struct

from regesta.errors import InputError
from regesta.model.record import Parsed, Piece, Record
from regesta.registry import Registry

Family = Literal["marc", "xml", "data"]


class EmptyInputError(InputError):
    """The file has no content at all."""


class UnknownRecordElementError(InputError):
    """The XML is of no known format. `suggestion` is a guess at `ReadOptions.record`."""

    def __init__(self, message: str, suggestion: str = "") -> None:
        super().__init__(message)
        self.suggestion = suggestion


class NoRecordsError(InputError):
    """The file is complete and well-formed, and its list of records is empty."""


class StrictOptions(Struct, frozen=True):
    """Switches off the guesses about an input's structure.

    XML is split at the named element only, with no regard for envelopes or nested records. A table
    is read with these settings, and no row is repaired.
    """

    quote: str = '"'
    escape: str = "\\"
    ignore_lines: int = 0  # before the header
    discard_rows: int = 0  # after it
    at_most_rows: int | None = None


class ReadOptions(Struct, frozen=True, omit_defaults=True):
    """The user's options for reading an input. What is left out is detected from the content."""

    format: str | None = None
    record: str | None = None  # the record element in XML, or the path to the records in JSON
    encoding: str | None = None  # of tables and JSON, or of XML that declares the wrong one
    delimiter: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    group_by: str | None = None  # rows that share this column's value become one record
    strict: StrictOptions | None = None


class Format(Struct, frozen=True):
    """An input format: how to split a stream into records, and how to parse one record."""

    family: Family  # decides which kind of selectors a mapping uses
    split: Callable[[BinaryIO, str, ReadOptions], Iterator[Piece]]  # stream, origin, options
    parse: Callable[[Record], Parsed]  # raises BadRecord
    preset: str | None = None  # the mapping that applies when the user names none
    looks_like: Callable[[bytes], bool] | None = None  # detects a plugin's files by their start


FORMATS: Registry[Format] = Registry(
    "format",
    "regesta.formats",
    {
        "marc": "regesta.formats.marc.iso2709:FORMAT",
        "marcxml": "regesta.formats.marc.marcxml:FORMAT",
        "marcjson": "regesta.formats.marc.marcjson:FORMAT",
        "marctext": "regesta.formats.marc.marctext:FORMAT",
        "dc": "regesta.formats.xml.splitter:DC",
        "ese": "regesta.formats.xml.splitter:ESE",
        "edm": "regesta.formats.xml.splitter:EDM",
        "lido": "regesta.formats.xml.splitter:LIDO",
        "xml": "regesta.formats.xml.splitter:OTHER",
        "csv": "regesta.formats.table.delimited:CSV",
        "tsv": "regesta.formats.table.delimited:TSV",
        "xlsx": "regesta.formats.table.workbook:FORMAT",
        "json": "regesta.formats.json.splitter:FORMAT",
        "sql": "regesta.formats.sql:FORMAT",
    },
)


def parse(record: Record) -> Parsed:
    """Parse a record in whatever format it has. Raises BadRecord."""
    return FORMATS[record.context.format].parse(record)
