"""CSV and TSV that a spreadsheet can open safely."""

import csv
import io
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from regesta.errors import OutputError
from regesta.model.document import Document, Fields, to_json
from regesta.model.sink import Refusal
from regesta.sinks.file_writer import FileWriter

BETWEEN_VALUES = " | "

_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f]*+[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[-+]?[0-9]*+[.,]?[0-9]*+(?<=[0-9])(?:[eE][-+]?[0-9]++)?")
# Excel cuts a line at the separator of its own locale, which need not be ours.
_FORMULA_AFTER_SEPARATOR = re.compile(r'[;,\t\r\n](?="?(?:=[^\s=]|[-+@][\w+*]*[(|]))')
_SPOOLED_BYTES = 2**20  # read back at a time

_decode_row = msgspec.json.Decoder(dict[str, str]).decode


def encode_row(fields: Fields) -> bytes:
    """A document's cells by column name. They wait in this form until all columns are known."""
    return to_json({name: as_inert(_cell(value)) for name, value in fields.items()})


def as_inert(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    text = _FORMULA_AFTER_SEPARATOR.sub(lambda separator: separator[0] + "'", text)
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, list | tuple) and not any(isinstance(v, dict | list) for v in value):
        texts = [_cell(item) for item in value]
        if len(texts) == 1 or not any(BETWEEN_VALUES in f" {text} " for text in texts):
            return BETWEEN_VALUES.join(texts)
    written = to_json(value)
    return str(msgspec.json.decode(written)) if written[:1] == b'"' else written.decode()


class CsvWriter(FileWriter):
    encode = staticmethod(encode_row)
    separator = ","

    def __init__(self, path: Path | None) -> None:
        with _explaining():
            self._spool = tempfile.TemporaryFile()  # noqa: SIM115 (see `close`)
        self._columns: dict[str, str] = {}
        # Without the byte order mark, Excel takes a file for text in a Windows code page.
        self.head = b"\xef\xbb\xbf" if path else b""
        super().__init__(path)

    def write(self, documents: Sequence[Document]) -> Sequence[Refusal]:
        for document in documents:
            self._columns.update(_decode_row(document.body))
        with _explaining():
            self._spool.write(self._join(documents))
        return ()

    def commit(self) -> None:
        with _explaining():
            self._spool.seek(0)
        if self._columns:
            self._put_rows([map(as_inert, self._columns)])
        while lines := self._spool.readlines(_SPOOLED_BYTES):
            rows = map(_decode_row, lines)
            self._put_rows(map(row.get, self._columns) for row in rows)
        super().commit()

    def close(self) -> None:
        with suppress(OSError):
            self._spool.close()
        super().close()

    def _put_rows(self, rows: Iterable[Iterable[str | None]]) -> None:
        text = io.StringIO()
        csv.writer(text, delimiter=self.separator).writerows(rows)
        self._put(text.getvalue().encode())


class TsvWriter(CsvWriter):
    separator = "\t"


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"cannot keep the rows in a temporary file: {error.strerror}. "
            "Set TMPDIR to a folder with more room."
        ) from error
