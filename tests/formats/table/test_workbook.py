import datetime
import io
import zipfile
from struct import pack

import openpyxl
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st

from regesta.errors import ConfigError, InputError
from regesta.formats.format import ReadOptions
from regesta.formats.inputs import read_stream
from regesta.formats.table.number_format import formatted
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


def ods(content):
    names = {name: name for name in ("office", "table", "text", "style")} | {"number": "datastyle"}
    namespaces = " ".join(
        f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for prefix, name in names.items()
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as package:
        package.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        package.writestr("META-INF/manifest.xml", "<manifest/>")
        root = "office:document-content"
        package.writestr("content.xml", f"<{root} {namespaces}>{content}</{root}>")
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
def test_a_cell_gives_the_record_of_its_csv_export(value, text):
    (record,) = read_as("xlsx", workbook(Data=[[], [None, "id", "v"], [None, "a", value]])).records
    assert record.data == read_as("csv", f"id,v\na,{text}\n").records[0].data
    assert (record.context.columns, record.place.line) == (("id", "v"), 3)


def test_a_number_too_large_for_its_time_format_names_the_row():
    content = workbook(Data=[["id", "v"], ["a", datetime.timedelta(hours=30)]])
    with pytest.raises(InputError, match='row 2 of the sheet "Data"'):
        read_as("xlsx", edited(content, b">1.25<", b">9783161484100<"))


@pytest.mark.parametrize("rows", [[], TABLE[:1]])
def test_a_workbook_without_records_is_an_error_like_its_csv_export(rows):
    with pytest.raises(InputError, match="has no records"):
        list(read_stream(io.BytesIO(workbook(Objects=rows)), "objects.xlsx", ReadOptions()))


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
    content = ods(f'<office:body><table:table table:name="Data">{rows}</table:table></office:body>')
    assert read_as("xlsx", content).ids == ["a", "b"]


def shown(value, code):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["B3"], book.active["C3"], book.active["B5"], book.active["C5"] = "id", "v", 7, value
    book.active["C5"].number_format = code
    book.save(file)
    [body] = read_as("xlsx", file.getvalue(), header_row=3).bodies
    assert body["id"] == "7"
    return body["v"]


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (42, "00000", "00042"),
        (123456, "00000", "123456"),
        (1998.01, "0.000", "1998.010"),
        (2.675, "0.00", "2.68"),
        (-0.001, "0.00", "0.00"),
        (-1.5, "0.0#", "-1.5"),
        (3, "0.##", "3"),
        (7, '"INV-"000', "INV-007"),
        (9783161484100, r"000\-0\-00\-000000\-0", "978-3-16-148410-0"),
        (12345, "000/000", "012/345"),
        (12.5, 'General" cm"', "12.5 cm"),
        (0.125, "0.0%", "12.5%"),
        (1234567.5, "#,##0.00 [$€-407]", "1,234,567.50 €"),
        (1234567, '0.0,," M"', "1.2 M"),
        (-5, "0;(0)", "(5)"),
        (-5, "0;[Red]0", "-5"),
        (-500, '0;0" BC"', "500 BC"),
        (0, '0;-0;"none"', "none"),
        (5551234, "[<=9999999]000-0000;(000) 000-0000", "555-1234"),
        (9783161484100, "0.00E+00", "9783161484100"),
        (1.5, "# ?/?", "1.5"),
        (5, ";;;", "5"),
        (5, "@", "5"),
        ("a", "00000", "a"),
        (True, "00000", "TRUE"),
        (datetime.date(1998, 1, 1), "yyyy", "1998"),
        (datetime.date(1850, 3, 1), "mmmm yyyy", "1850-03"),
        (datetime.date(1998, 3, 1), "dd.mm.yyyy", "1998-03-01"),
    ],
)
def test_a_cell_is_read_as_its_number_format_shows_it(value, code, text):
    assert shown(value, code) == text


@given(st.integers(0, 10**14), st.integers(1, 16), st.integers(0, 4))
def test_zeros_in_a_format_pad_the_number(number, before, after):
    code = ("0" * before + "." + "0" * after).rstrip(".")
    assert formatted(float(number), code) == f"{number:0{before}}.{'0' * after}".rstrip(".")


@given(st.floats(allow_nan=False), st.text('0#?.,;%"\\[]<=1$-_*/E+ @', max_size=12))
def test_no_format_code_loses_a_cell(number, code):
    assert formatted(number, code)


def test_number_formats_of_ods_are_applied():
    text = '<table:table-cell office:value-type="string" office:string-value="{}"/>'
    number = '<table:table-cell office:value-type="float" office:value="{}" {}/>'
    content = f"""<office:automatic-styles>
        <number:number-style style:name="N1"><number:text>A-</number:text>
          <number:number number:decimal-places="0" number:min-integer-digits="5"/>
        </number:number-style>
        <number:number-style style:name="N2">
          <number:number number:decimal-places="3" number:min-integer-digits="1"/>
        </number:number-style>
        <style:style style:name="ce1" style:data-style-name="N1"/>
        <style:style style:name="ce2" style:data-style-name="N2"/>
        </office:automatic-styles><office:body><office:spreadsheet><table:table table:name="Data">
        <table:table-column table:default-cell-style-name="ce1"/>
        <table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>
        <table:table-row>{text.format("id")}{text.format("a")}{text.format("b")}</table:table-row>
        <table:table-row>{number.format(42, "")}{number.format(1.5, "")}"""
    content += f"""{number.format(1998.01, 'table:style-name="ce2"')}</table:table-row>
        </table:table></office:spreadsheet></office:body>"""
    assert read_as("xlsx", ods(content)).bodies == [{"id": "A-00042", "a": "1.5", "b": "1998.010"}]


def test_number_formats_and_early_dates_of_xls_are_read():
    book, file = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Data")
    cells = [("id", 42, "00000"), ("v", 1.5, "0.00"), ("date", -18259, "dd.mm.yyyy")]
    for column, (name, value, code) in enumerate(cells, 1):
        sheet.write(2, column, name)
        sheet.write(3, column, value, xlwt.easyxf(num_format_str=code))
    book.save(file)
    [body] = read_as("xlsx", file.getvalue()).bodies
    assert body == {"id": "00042", "v": "1.50", "date": "1850-01-02"}


def test_number_formats_and_early_dates_of_xlsb_are_read():
    def records(*items):
        return b"".join(
            bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(it)]) + it
            for kind, it in items
        )

    def text(it):
        return pack("<I", len(it)) + it.encode("utf-16-le")

    parts = {
        "workbook.bin": records(
            (156, bytes(8) + text("r1") + text("Data")), (144, b""), (132, b"")
        ),
        "_rels/workbook.bin.rels": '<Relationships><Relationship Id="r1" '
        'Type="x/worksheet" Target="worksheets/1.bin"/></Relationships>',
        "styles.bin": records(
            *[(615, pack("<I", 1)), (44, pack("<H", 164) + text("00000")), (617, pack("<I", 4))],
            *[(47, pack("<HH12x", 0, format)) for format in (0, 164, 2, 14)],
        ),
        "worksheets/1.bin": records(
            *[(148, pack("<4I", 1, 2, 0, 2)), (145, b""), (0, pack("<I21x", 1))],
            *[(6, pack("<II", n, 0) + text(name)) for n, name in enumerate(["id", "v", "date"])],
            *[(0, pack("<I21x", 2)), (2, pack("<IIi", 0, 1, 42 << 2 | 2))],
            *[(5, pack("<IId", 1, 2, 1.5)), (2, pack("<II", 2, 3) + pack("<d", -18259)[4:])],
            *[(146, b""), (130, b"")],
        ),
    }
    with zipfile.ZipFile(file := io.BytesIO(), "w") as package:
        for name, part in parts.items():
            package.writestr(f"xl/{name}", part)
    [body] = read_as("xlsx", file.getvalue()).bodies
    assert body == {"id": "00042", "v": "1.50", "date": "1850-01-02"}


def test_a_merged_cell_gives_its_value_to_each_of_its_rows():
    rows = [["id", "box"], ["a", "Maps"], [], ["b"], ["c"], ["d", "Dues"]]
    merge = b'</sheetData><mergeCells><mergeCell ref="B2:B4"/></mergeCells>'
    bodies = read_as("xlsx", edited(workbook(Data=rows), b"</sheetData>", merge)).bodies
    assert [body.get("box") for body in bodies] == ["Maps", "Maps", None, "Dues"]


def test_a_merged_cell_of_ods_gives_its_value_to_each_of_its_rows():
    cell = '<table:table-cell office:value-type="string" office:string-value="{}" {}/>'.format
    rows = [
        cell("id", "") + cell("box", ""),
        cell("a", "") + cell("Maps", 'table:number-rows-spanned="2"'),
        cell("b", "") + "<table:covered-table-cell/>",
    ]
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    content = ods(
        f'<office:body><table:table table:name="Data">{table}</table:table></office:body>'
    )
    assert [body["box"] for body in read_as("xlsx", content).bodies] == ["Maps", "Maps"]


def test_an_error_in_a_cell_is_empty_and_named():
    reading = read_as("xlsx", workbook(Data=[*TABLE, ["c", "#N/A"]]))
    assert reading.bodies[-1] == {"id": "c"}
    assert reading.notices == ["read cells that show an error, such as #N/A, as empty"]
