import datetime
import io
import zipfile

import openpyxl
import pytest

from regesta.errors import ConfigError, InputError
from support.reading import read_as

TABLE = [["id", "title"], ["a", "Map"], ["b", "Dues"]]
NOTES = [["Exported from the port"], ["Ask Ann"]]


def workbook(hidden=(), **sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def edited(content, old, new, **added):
    file = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as source,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as copy,
    ):
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new))
        for name, part in added.items():
            copy.writestr(f"xl/{name}.xml", part)
    return file.getvalue()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1804, "1804"),
        (-12.5, "-12.5"),
        (0.1 + 0.2, "0.3"),
        (1e-7, "0.0000001"),
        (9783161484100, "9783161484100"),
        (True, "TRUE"),
        (datetime.date(2020, 1, 2), "2020-01-02"),
        (datetime.date(1850, 1, 2), "1850-01-02"),
        (datetime.datetime(2020, 1, 2, 3, 4, 5), "2020-01-02T03:04:05"),
        (datetime.time(3, 4), "03:04:00"),
        (datetime.timedelta(hours=30), "30:00:00"),
        (" Map ", " Map "),
    ],
)
def test_a_cell_gives_the_record_of_its_csv_twin(value, text):
    (record,) = read_as("xlsx", workbook(Data=[[], [None, "id", "v"], [None, "a", value]])).records
    assert record.data == read_as("csv", f"id,v\na,{text}\n").records[0].data
    assert (record.context.columns, record.place.line) == (("id", "v"), 3)


def test_a_number_too_large_for_its_time_format_names_the_row():
    content = workbook(Data=[["id", "v"], ["a", datetime.timedelta(hours=30)]])
    with pytest.raises(InputError, match='row 2 of the sheet "Data"'):
        read_as("xlsx", edited(content, b">1.25<", b">9783161484100<"))


def test_titles_and_empty_rows_are_passed_over():
    content = workbook(Data=[["Port papers"], [], *TABLE[:2], [], TABLE[0], TABLE[2]])
    assert read_as("xlsx", content).bodies == [
        {"id": "a", "title": "Map"},
        {"id": "b", "title": "Dues"},
    ]
    assert read_as("xlsx", content, header_row=6).ids == ["b"]


def test_the_first_table_is_read_and_other_sheets_are_named():
    content = workbook(
        ["Old"], Empty=[], Notes=NOTES, Old=TABLE, Data=TABLE, Terms=[["term", "uri"], ["x", "y"]]
    )
    reading = read_as("xlsx", content)
    assert reading.ids == ["a", "b"]
    assert [notice.split('"')[1] for notice in reading.notices] == ["Notes", "Old", "Terms"]


def test_sheets_with_the_same_columns_are_all_read():
    reading = read_as("xlsx", workbook(May=TABLE, June=[["title", "id"], ["Plan", "c"]]))
    assert reading.ids == ["a", "b", "c"]
    assert reading.records[2].place.origin == "input!June"


def test_a_larger_table_on_a_later_sheet_is_ambiguous():
    content = workbook(Cover=[["From", "Port"], ["By", "Ann"]], Data=TABLE)
    with pytest.raises(InputError, match='--sheet: "Cover", "Data"'):
        read_as("xlsx", content)
    assert (
        read_as("xlsx", content, sheet="data").ids
        == read_as("xlsx", content, sheet="2").ids
        == ["a", "b"]
    )
    with pytest.raises(ConfigError, match='Did you mean "Data"'):
        read_as("xlsx", content, sheet="Date")


def test_a_vast_range_that_is_only_declared_or_styled_is_harmless():
    styled = b'<row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData>'
    content = edited(
        edited(workbook(Data=TABLE), b"A1:B3", b"A1:XFD1048576"), b"</sheetData>", styled
    )
    assert read_as("xlsx", content).ids == ["a", "b"]


def test_a_stray_cell_far_out_is_refused_before_the_grid_is_built():
    stray = b'<row r="900000"><c r="CV900000"><v>1</v></c></row></sheetData>'
    with pytest.raises(InputError, match="column CV and row 900000"):
        read_as("xlsx", edited(workbook(Data=TABLE), b"</sheetData>", stray))


def test_a_small_file_that_expands_hugely_is_refused():
    with pytest.raises(InputError, match="expands past the limit"):
        read_as("xlsx", edited(workbook(Data=TABLE), b"<sheetData>", b"<sheetData>" + b" " * 2**26))


def test_one_long_text_in_many_cells_counts_as_expansion():
    rows = b'<row><c t="s"><v>0</v></c></row>' * 10_000 + b"</sheetData>"
    texts = b"<sst><si><t>" + b"x" * 30_000 + b"</t></si></sst>"
    with pytest.raises(InputError, match="expands past the limit"):
        read_as("xlsx", edited(workbook(Data=TABLE), b"</sheetData>", rows, sharedStrings=texts))


@pytest.mark.parametrize(
    "content", [b"", b"id,title\na,Map\n", workbook(Data=TABLE)[:900]], ids=["empty", "text", "cut"]
)
def test_what_is_no_workbook_is_refused(content):
    with pytest.raises(InputError, match="not a workbook"):
        read_as("xlsx", content)


def test_an_open_document_spreadsheet_is_read():
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in TABLE
    )
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as package:
        package.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        package.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        package.writestr(
            "content.xml",
            f'<office:body><table:table table:name="Data">{rows}</table:table></office:body>',
        )
    assert read_as("xlsx", file.getvalue()).ids == ["a", "b"]
