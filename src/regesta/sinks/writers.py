"""File writers: JSON lines, a JSON array, Solr's update XML, CSV and TSV, and their registry."""

import csv
import io
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec

from regesta.errors import BadRecord, ConfigError, OutputError
from regesta.model.document import CHILDREN, DELETED, Document, Fields, to_json
from regesta.model.schema import Schema
from regesta.model.sink import Refusal, Writer
from regesta.registry import Registry
from regesta.sinks.atomic_file import AtomicFile

FILE_WRITERS: Registry[Callable[[Path | None], Writer]] = Registry(
    "output format",
    "regesta.writers",
    {
        "jsonl": "regesta.sinks.writers:JsonLinesWriter",
        "json": "regesta.sinks.writers:JsonArrayWriter",
        "solr-xml": "regesta.sinks.writers:SolrXmlWriter",
        "csv": "regesta.sinks.writers:CsvWriter",
        "tsv": "regesta.sinks.writers:TsvWriter",
    },
)

_BY_EXTENSION = {".json": "json", ".xml": "solr-xml", ".csv": "csv", ".tsv": "tsv", ".tab": "tsv"}
_UNSUPPORTED_EXTENSIONS = {
    "MARC": ".mrc .marc .marc21 .mrc8 .iso .iso2709 .mrk .mrk8 .seq .marcxml .mrcx .mrx .mij",
    "this metadata format": ".mab .mab2 .pica .pp .mods .mets .lido .edm .ese .ead .dc .tei .onix",
    "citations": ".ris .bib .bibtex .enw",
    "RDF": ".rdf .rdfxml .owl .ttl .turtle .nt .nq .n3 .trig .jsonld .hdt",
    "workbooks": ".xlsx .xlsm .xlsb .xls .ods .fods .numbers",
    "database files": ".sql .sqlite .sqlite3 .db .duckdb .mdb .accdb .dbf",
    "this data format": ".parquet .arrow .feather .avro .orc .yaml .yml .toml .geojson .kml .bson",
    "documents": ".html .htm .xhtml .pdf .doc .docx .odt .rtf .md",
    "this kind of archive": ".zip .tar .tgz .bz2 .xz .zst .lz4 .7z .rar",
}

_XML_SPECIAL = re.compile('[&<>"\r\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]')
_XML_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;"}
# XML has no way to write the other characters. VuFind reads these three back in `fullrecord`.
_MARC_SEPARATORS = {"\x1d": "#29;", "\x1e": "#30;", "\x1f": "#31;"}
_XML_REPLACEMENTS = _XML_ESCAPES | _MARC_SEPARATORS | {"\x0b": " ", "\x0c": " "}

_VALUE_SEPARATOR = " | "

_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f]*+[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[-+]?[0-9]*+[.,]?[0-9]*+(?<=[0-9])(?:[eE][-+]?[0-9]++)?")
# Excel cuts a line at the separator of its own locale, which need not be ours.
_FORMULA_AFTER_SEPARATOR = re.compile(r'[;,\t\r\n](?="?(?:=[^\s=]|[-+@][\w+*]*[(|]))')
_SPOOLED_BYTES = 2**20  # read back at a time

_decode_row = msgspec.json.Decoder(dict[str, str]).decode


def format_of(path: Path | None) -> str:
    """Return the format that a file's extension stands for, or else JSON lines."""
    name = path.name.lower().removesuffix(".gz") if path else ""
    suffix = Path(name).suffix
    for kind, suffixes in _UNSUPPORTED_EXTENSIONS.items():
        if suffix in suffixes.split():
            raise ConfigError(
                f"cannot write {suffix} files: regesta does not write {kind}. "
                "Name a .jsonl, .json, .csv, .tsv or .xml (Solr) file, which may end in .gz."
            )
    return _BY_EXTENSION.get(suffix, "jsonl")


def open_file_writer(path: Path | None, format: str | None = None) -> Writer:
    """Open a writer to `path`, or to standard output if there is none."""
    return FILE_WRITERS[format or format_of(path)](path)


class FileWriter:
    """The base of the writers: it writes encoded documents between a `head` and a `tail`."""

    needs_ids = False
    head = b""
    tail = b""

    def __init__(self, path: Path | None) -> None:
        self._file = AtomicFile(path)
        self._is_started = False

    def schema(self) -> Schema | None:
        return None

    def write(self, documents: Sequence[Document]) -> Sequence[Refusal]:
        if documents:
            self._write_bytes(self._join(documents))
        return ()

    def commit(self) -> None:
        self._write_bytes(self.tail)
        self._file.commit()

    def close(self) -> None:
        self._file.close()

    def _join(self, documents: Sequence[Document]) -> bytes:
        return b"\n".join([*[document.body for document in documents], b""])

    def _write_bytes(self, data: bytes) -> None:
        self._file.write(data if self._is_started else self.head + data)
        self._is_started = True


class JsonLinesWriter(FileWriter):
    """Writes one JSON document a line."""

    encode = staticmethod(to_json)


class JsonArrayWriter(FileWriter):
    """Writes one JSON array of documents."""

    encode = staticmethod(to_json)
    head = b"["
    tail = b"\n]\n"

    def _join(self, documents: Sequence[Document]) -> bytes:
        before = b",\n" if self._is_started else b"\n"
        return before + b",\n".join([document.body for document in documents])


def to_solr_xml(document: Fields) -> bytes:
    """Encode a document as a <doc>, or a deletion as an <id>."""
    if DELETED not in document:
        return _solr_doc(document).encode()
    if "id" not in document:
        raise BadRecord("a deletion without an id cannot be written as Solr XML")
    return f"<id>{xml_text(document['id'])}</id>".encode()


def xml_text(value: Any) -> str:
    """Write a value as XML text, replacing the characters that XML cannot hold."""
    if not isinstance(value, str):
        value = to_json(value).decode().strip('"')
    return _XML_SPECIAL.sub(_escape_xml, value)


def _solr_doc(document: Fields) -> str:
    lines = ["<doc>"]
    for name, values in document.items():
        start = f'  <field name="{xml_text(name)}">'
        for value in values if isinstance(values, list) else (values,):
            if name == CHILDREN and isinstance(value, dict):
                lines.append(_solr_doc(value))
            elif value is not None:
                lines.append(f"{start}{xml_text(value)}</field>")
    lines.append("</doc>")
    return "\n".join(lines)


def _escape_xml(match: re.Match[str]) -> str:
    return _XML_REPLACEMENTS.get(match[0], "\ufffd")


class SolrXmlWriter(FileWriter):
    """Writes Solr's update XML, for a core's /update handler."""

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


def _encode_row(fields: Fields) -> bytes:
    """Encode a document's cells as JSON, by column name."""
    return to_json({name: _escape_formula(_cell_text(value)) for name, value in fields.items()})


class CsvWriter(FileWriter):
    """Writes CSV that a spreadsheet can open safely.

    The rows wait in a temporary file until all columns are known.
    """

    encode = staticmethod(_encode_row)
    separator = ","

    def __init__(self, path: Path | None) -> None:
        with _temporary_file_errors():
            self._spool = tempfile.TemporaryFile()  # noqa: SIM115 (see `close`)
        self._columns: dict[str, str] = {}
        # Without the byte order mark, Excel takes a file for text in a Windows code page.
        self.head = b"\xef\xbb\xbf" if path else b""
        super().__init__(path)

    def write(self, documents: Sequence[Document]) -> Sequence[Refusal]:
        for document in documents:
            self._columns.update(_decode_row(document.body))
        with _temporary_file_errors():
            self._spool.write(self._join(documents))
        return ()

    def commit(self) -> None:
        with _temporary_file_errors():
            self._spool.seek(0)
        if self._columns:
            self._write_rows([map(_escape_formula, self._columns)])
        while lines := self._spool.readlines(_SPOOLED_BYTES):
            rows = map(_decode_row, lines)
            self._write_rows(map(row.get, self._columns) for row in rows)
        super().commit()

    def close(self) -> None:
        with suppress(OSError):
            self._spool.close()
        super().close()

    def _write_rows(self, rows: Iterable[Iterable[str | None]]) -> None:
        text = io.StringIO()
        csv.writer(text, delimiter=self.separator).writerows(rows)
        self._write_bytes(text.getvalue().encode())


class TsvWriter(CsvWriter):
    """Writes as `CsvWriter` does, with tabs between the cells."""

    separator = "\t"


def _escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    text = _FORMULA_AFTER_SEPARATOR.sub(lambda separator: separator[0] + "'", text)
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, list | tuple) and not any(isinstance(v, dict | list) for v in value):
        texts = [_cell_text(item) for item in value]
        if len(texts) == 1 or not any(_VALUE_SEPARATOR in f" {text} " for text in texts):
            return _VALUE_SEPARATOR.join(texts)
    written = to_json(value)
    return str(msgspec.json.decode(written)) if written[:1] == b'"' else written.decode()


@contextmanager
def _temporary_file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"cannot keep the rows in a temporary file: {error.strerror}. "
            "Set TMPDIR to a folder with more room."
        ) from error
