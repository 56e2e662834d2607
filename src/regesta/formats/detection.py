"""Detects a file's format from its first bytes, and from its name where those do not decide."""

import re
from pkgutil import resolve_name

from regesta.errors import InputError
from regesta.formats.format import FORMATS, EmptyInputError, ReadOptions
from regesta.formats.text import as_bytes, is_marc8, to_text

_XML = re.compile(rb"[\x00-\x20]*<[?!A-Za-z_\x80-\xff]")
# Servers print warnings before the page. After a quote or a delimiter, it is a table's cell.
_XML_AFTER_TEXT = re.compile(rb"(?<![\"',;\t|])<(?:\?xml\s+version|OAI-PMH[\s>])")
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x19]")
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_NOT_RECORDS = {
    b"%PDF-": "a PDF document. Ask for an export of the records.",
    b"\x89PNG": "an image. Name the file that has the records.",
    b"\xff\xd8\xff": "an image. Name the file that has the records.",
    b"7z\xbc\xaf": "a 7-Zip archive. Unpack it, or pack it as zip or tar.",
    b"Rar!\x1a": "a RAR archive. Unpack it, or pack it as zip or tar.",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard. Pipe it in: zstd -dc FILE | regesta convert -",
}
# Readers with a `looks_like` function, in the order tried. Each is imported only then.
_READERS = {
    "marc": "regesta.formats.marc.iso2709",
    "marcjson": "regesta.formats.marc.marcjson",
    "json": "regesta.formats.json.splitter",
    "marctext": "regesta.formats.marc.marctext",
}
_TABLES = "regesta.formats.table.delimited"
_SUFFIXES = {"csv": "csv", "tsv": "tsv", "tab": "tsv", "json": "json", "jsonl": "json"}
_PACKED_SUFFIX = re.compile(r"\.(gz|bz2|xz)$")


def detect(head: bytes, origin: str, options: ReadOptions) -> str:
    """Return the format's name. All XML is "xml" here: its splitter detects each record's own."""
    text = as_bytes(to_text(head, None if is_marc8(options.encoding) else options.encoding))
    if not text.strip():
        raise EmptyInputError(f"{origin}: is empty. Check the export or download that made it.")
    if options.format:
        return options.format
    for signature, description in _NOT_RECORDS.items():
        if head.startswith(signature):
            raise InputError(f"{origin}: is {description}")
    if head.startswith(_OLD_WORKBOOK):
        return "xlsx"
    if (
        found := _by_content(text)
        or _by_plugin(head, origin)
        or _by_name_or_layout(text, origin, options)
    ):
        return found
    if not options.encoding and b"\0" in text:
        cure = "If it is UTF-16 without a byte order mark, give --encoding utf-16le or utf-16be."
    else:
        cure = "If it is one of these, name the format with --from."
    raise InputError(
        f"{origin}: no records recognised: it is not MARC, XML, JSON or a table. {cure}"
    )


def _by_content(head: bytes) -> str | None:
    if _XML.match(head):
        return "xml"
    for name, module in _READERS.items():
        if _looks_like(module, head):
            return name
    return "xml" if _XML_AFTER_TEXT.search(head, 0, 4096) else None


def _by_plugin(head: bytes, origin: str) -> str | None:
    """Ask the plugins, unless the name shows a table or JSON: finding them takes time."""
    for name in () if _suffix(origin) in _SUFFIXES else FORMATS.plugins():
        if (looks_like := FORMATS[name].looks_like) and looks_like(head):
            return name
    return None


def _by_name_or_layout(head: bytes, origin: str, options: ReadOptions) -> str | None:
    """Recognise a table, or JSON with a damaged start.

    A table of one column looks like any text, so the file's name or an option decides first.
    """
    if len(_BINARY.findall(head)) > max(2, len(head) // 50):
        return None
    if (suffix := _suffix(origin)) in _SUFFIXES:
        return _SUFFIXES[suffix]
    return "csv" if options.delimiter or options.header_row or _looks_like(_TABLES, head) else None


def _suffix(origin: str) -> str:
    return _PACKED_SUFFIX.sub("", origin.lower()).rpartition(".")[2]


def _looks_like(module: str, head: bytes) -> bool:
    return bool(resolve_name(f"{module}:looks_like")(head))
