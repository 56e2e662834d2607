"""The format `xlsx`, which also reads XLS, XLSB and ODS."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

from regesta.formats.format import Format, ReadOptions
from regesta.formats.table.rows import InputTable, open_table, parse, table_pieces
from regesta.model.record import Notice, Piece

if TYPE_CHECKING:
    from regesta.formats.table.sheets import Worksheet


def split(stream: BinaryIO, origin: str, options: ReadOptions) -> Iterator[Piece]:
    from regesta.formats.table.sheets import open_workbook  # `parse` needs no workbook library

    with open_workbook(stream, origin) as book:
        chosen, others = ([book.sheet(options.sheet)], []) if options.sheet else book.choose()
        for sheet in others:
            yield Notice(f'did not read the sheet "{sheet.name}"; --sheet chooses it', origin)
        tables = []
        for sheet in chosen:
            place = f"{origin}!{sheet.name}" if len(chosen) > 1 else origin
            rows = sheet.sample(options.header_row)
            if table := open_table(
                "xlsx", place, rows, range(1, len(rows) + 2), options.header_row
            ):
                tables.append((sheet, table))
        if len(tables) > 1:
            yield Notice("read several sheets with the same columns; --sheet chooses one", origin)
        if tables:
            pieces = (piece for sheet, table in tables for piece in _pieces(sheet, table))
            yield from table_pieces(tables[0][1], pieces, options)


def _pieces(sheet: "Worksheet", table: InputTable) -> Iterator[Piece]:
    for line, cells in sheet.body(table.first_line):
        yield from table.pieces(cells, line, "\t".join(cells))
    if sheet.has_errors:
        yield Notice("read cells that show an error, such as #N/A, as empty", table.origin)


FORMAT = Format("data", split, parse)
