"""Opens a workbook, and chooses the sheets that hold its records."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import BinaryIO
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from regesta.errors import ConfigError, InputError, suggest
from regesta.formats import limits
from regesta.formats.table.cell_formats import CellFormats
from regesta.formats.table.sheet import Sheet
from regesta.formats.table.xlsx_parts import check_size

# What the workbook, zip and XML libraries raise for a damaged file.
_DAMAGE = (
    CalamineError,
    BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    KeyError,
    ParseError,
    struct.error,
)


@contextmanager
def opened(stream: BinaryIO, origin: str) -> Iterator["Book"]:
    content = stream.read(limits.WORKBOOK_BYTES + 1)
    if len(content) > limits.WORKBOOK_BYTES:
        raise InputError(f"{origin}: the limit is {limits.WORKBOOK_BYTES:,} bytes; save it as CSV")
    try:
        package = ZipFile(BytesIO(content)) if content.startswith(b"PK") else None
        if package:
            check_size(package, origin)
        with CalamineWorkbook.from_filelike(BytesIO(content)) as workbook:
            yield Book(workbook, CellFormats(content, package), origin)
    except PasswordError:
        raise InputError(f"{origin}: the workbook has a password; save it without") from None
    except _DAMAGE as error:
        raise InputError(
            f"{origin}: not a workbook, or a damaged one ({error}). If it is text, give --from csv."
        ) from None


class Book:
    def __init__(self, workbook: CalamineWorkbook, formats: CellFormats, origin: str) -> None:
        self._formats = formats
        self._workbook = workbook
        self._origin = origin
        entries = [it for it in workbook.sheets_metadata if it.typ == SheetTypeEnum.WorkSheet]
        self._names = [it.name for it in entries]
        self._hidden = {it.name for it in entries if it.visible != SheetVisibleEnum.Visible}

    def sheet(self, wanted: str) -> Sheet:
        """A sheet by its name in any letter case, or by its number."""
        by_key = {str(number): name for number, name in enumerate(self._names, 1)}
        by_key |= {name.strip().casefold(): name for name in self._names}
        name = by_key.get(wanted.strip().casefold())
        if name is None:
            raise ConfigError(f'{self._origin}: no sheet "{wanted}".{suggest(wanted, self._names)}')
        return self._load(name)

    def choose(self) -> tuple[list[Sheet], list[Sheet]]:
        """The first table and those that continue it, and the other sheets that have rows."""
        sheets = [sheet for sheet in map(self._load, self._names) if sheet.columns]
        shown = [sheet for sheet in sheets if sheet.name not in self._hidden] or sheets
        tables = [sheet for sheet in shown if len(sheet.columns) > 1] or shown
        if not tables:
            return [], []
        chosen = [sheet for sheet in tables if set(sheet.columns) == set(tables[0].columns)]
        if max(tables, key=lambda sheet: sheet.height) not in chosen:
            names = ", ".join(f'"{sheet.name}"' for sheet in tables)
            raise InputError(
                f"{self._origin}: several sheets could hold the records. "
                f"Choose one with --sheet: {names}."
            )
        return chosen, [sheet for sheet in sheets if sheet not in chosen]

    def _load(self, name: str) -> Sheet:
        cells = self._workbook.get_sheet_by_name(name, load_merged_cells=not self._formats.ods)
        return Sheet(cells, self._formats, self._origin)
