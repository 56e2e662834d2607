import csv
import io
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regesta.errors import ConfigError, InputError
from regesta.formats import limits
from regesta.formats.table.delimited import looks_like
from support.reading import read_as

ROWS = [
    {"id": "a1", "title": "Rope, tar", "year": "1804"},
    {"id": "a2", "title": "Harbour dues"},
]
BODY = 'a1,"Rope, tar",1804\na2,Harbour dues,\n'
CLEAN = "id,title,year\n" + BODY
SEMICOLONS = "id;title;year\na1;Rope, tar;1804\na2;Harbour dues;\n"

TWINS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "tabs with quoting": 'id\ttitle\tyear\na1\t"Rope, tar"\t1804\na2\tHarbour dues\t\n',
    "pipes": SEMICOLONS.replace(";", "|"),
    "sep line": "\ufeffsep=;\r\n" + SEMICOLONS,
    "byte order mark": '\ufeff"id",title,year\n' + BODY,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "title": "Ship's papers\n" + CLEAN,
    "padded title": "Ship's papers,,\n,,\n" + CLEAN,
    "title with a comma": "Ship's papers, March\n\n" + CLEAN,
    "title with a comma and no gap": "Ship's papers, March\n" + CLEAN,
    "title with a comma over semicolons": "Papers, March\n" + SEMICOLONS,
    "comments": "# Exported: May 1, 2024\n# Source: port\n" + CLEAN,
    "labels": "Exported:,2024-05-01,\n" + CLEAN,
    "units": "id,title,year\n,,-\n" + BODY,
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n   \n") + ",,\n,,\n",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators below the header": "id,title,year\n" + BODY.replace("\n", ",\n"),
    "spaces after separators": 'id, title, year\na1, "Rope, tar", 1804\na2, Harbour dues, \n',
    "a space before quotes": 'id,title,year\na1, "Rope, tar" ,1804\na2,Harbour dues,\n',
    "spaces after names": "id ,title ,year \n" + BODY,
    "repeated header": CLEAN.replace("a2", "\ufeffid,title,year\na2"),
    "short row": CLEAN.replace("dues,", "dues"),
}


@pytest.mark.parametrize("text", TWINS.values(), ids=TWINS)
def test_a_table_reads_the_same_however_it_was_saved(text):
    reading = read_as("csv", text)
    assert (reading.bodies, reading.rejects) == (ROWS, [])


def test_a_row_has_the_same_bytes_wherever_it_stands():
    moved = read_as("csv", "id;title;year\r\na2;Harbour dues\r\na1;Rope, tar;1804").records
    assert [r.data for r in read_as("csv", CLEAN).records] == [r.data for r in moved[::-1]]


def test_text_is_kept_as_written():
    assert read_as("csv", "id,title\na, Cafe\u0301 \n").bodies[0]["title"] == " Cafe\u0301 "


def test_blank_and_repeated_names_lose_no_value():
    reading = read_as("csv", "id,note,,note,note_2\na,b,c,d,e\nf,g,h,i,j\n")
    assert reading.bodies[0] == {
        "id": "a",
        "note": "b",
        "column_3": "c",
        "note_3": "d",
        "note_2": "e",
    }


def test_an_unnamed_index_column_does_not_hide_the_header():
    assert read_as("csv", ",title\n0,Rope\n").bodies == [{"column_1": "0", "title": "Rope"}]


def test_a_single_column_keeps_its_commas():
    reading = read_as("csv", 'name\nBlake, William\n"Abbey, Edwin"\nMoore, Henry\n')
    assert [row["name"] for row in reading.bodies] == [
        "Blake, William",
        "Abbey, Edwin",
        "Moore, Henry",
    ]


def test_a_single_column_of_keywords_is_no_table_under_a_title():
    assert read_as("csv", "words\na, b, c, d\ne, f\n").bodies[0] == {"words": "a, b, c, d"}


@pytest.mark.parametrize("gap", ["", "\n"])
def test_an_overfull_first_row_is_not_taken_for_the_header(gap):
    reading = read_as("csv", f"id,title\n{gap}a,Rope,tar,canvas\nb,Map\n")
    assert (reading.ids, reading.causes) == (["b"], ["row with too many cells"])


def test_marc_tags_pass_for_column_names():
    assert read_as("csv", "001,245$a\n12345,Map\n").bodies == [{"001": "12345", "245$a": "Map"}]


def test_a_row_of_totals_is_read_and_named():
    reading = read_as("csv", CLEAN + "Total,,1804\n")
    assert reading.ids == ["a1", "a2", "Total"]
    assert reading.notices == ["read what may be a row of totals as a record"]


def test_a_table_without_a_header_names_the_option():
    with pytest.raises(InputError, match=r"row 1 looks like data.*--header-row 0"):
        read_as("csv", "a1,1804\na2,1811\n")
    assert read_as("csv", "a1,1804\n", header_row=0).bodies == [
        {"column_1": "a1", "column_2": "1804"}
    ]


def test_the_header_and_the_separator_can_be_named():
    text = "who^what\nid^title\na^b\n"
    assert read_as("csv", text, header_row=2, delimiter="^").bodies == [{"id": "a", "title": "b"}]
    with pytest.raises(InputError, match="row 9 has no column names"):
        read_as("csv", text, header_row=9)
    with pytest.raises(ConfigError, match="one character"):
        read_as("csv", text, delimiter="^^")


def test_rows_run_together_are_one_reject_with_its_text_and_line():
    reading = read_as("csv", 'id,title,year\na,"Two\nlines",1\nb,Led,c,Map,3\nd,Dues,4\n')
    (reject,) = reading.rejects
    assert reading.ids == ["a", "d"]
    assert (reject.cause, reject.data) == ("row with too many cells", b"b,Led,c,Map,3\n")
    assert (reject.place.line, reading.records[1].place.line) == (4, 5)


@pytest.mark.parametrize("title", ["Barges", '"Rope, tar"', '12"', '"Two\nlines"'])
def test_an_unclosed_quote_costs_only_its_row(title):
    reading = read_as("csv", f'id,title,year\na,"Never,1\nb,Map,2\nc,{title},3\nd,Dues,4\n')
    assert reading.ids == ["b", "c", "d"]
    assert [reject.data for reject in reading.rejects] == [b'a,"Never,1\n']


def test_a_file_cut_inside_a_quoted_cell_gives_one_reject():
    reading = read_as("csv", 'id,year,note\na,1,x\nb,2,"First line\nsecond, and\nthi')
    assert reading.ids == ["a"]
    assert [reject.data for reject in reading.rejects] == [b'b,2,"First line\nsecond, and\nthi']


def test_a_file_cut_inside_a_row_does_not_pass_it_off_as_short():
    reading = read_as("csv", "id,title,year\na,Map,1\nb,Harb")
    assert (reading.ids, reading.causes) == (["a"], ["file cut off"])


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('"Fair winds" and more', '"Fair winds" and more'),
        ('"He said "no" twice"', 'He said "no" twice'),
        ('"Songs on 12" discs, new"', 'Songs on 12" discs, new'),
        ('Songs on 12" discs', 'Songs on 12" discs'),
    ],
)
def test_stray_quotation_marks_stay_text(written, meant):
    assert read_as("csv", f"id,title,year\na,{written},1\n").bodies[0]["title"] == meant


def test_tabs_without_quoting_keep_their_quotation_marks_however_late_they_come():
    titles = ["Plain"] * 300 + ['"Fair" winds', '"Never closed', '"Whole"', 'Discs of 12"']
    text = "id\ttitle\n" + "".join(f"t\t{title}\n" for title in titles)
    assert [row["title"] for row in read_as("tsv", text).bodies] == titles


def test_tabs_with_quoting_may_hold_line_breaks():
    reading = read_as("tsv", 'id\ttitle\na\t"Two\nlines"\nb\t"Say ""no"""\n')
    assert [row["title"] for row in reading.bodies] == ["Two\nlines", 'Say "no"']


def test_a_note_below_the_table_is_no_record():
    reading = read_as("csv", CLEAN + "End of list\n")
    assert (reading.bodies, reading.causes) == (ROWS, ["line without separators"])


def test_a_huge_cell_is_read():
    cell = "a, b " * 100_000
    assert read_as("csv", f'id,text\na,"{cell}"\nb,"{cell}"\n').bodies[1]["text"] == cell


def test_a_row_past_the_limit_costs_only_itself(monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 100)
    reading = read_as("csv", f"id,text\na,b\nc,{'x' * 350}\nd,e\n")
    assert (reading.ids, reading.causes) == (["a", "d"], ["the record is too large"])


def test_another_encoding_is_named_and_never_guessed():
    data = "id,title\na,Map\nb,Münze\n".encode("cp1252")
    (reject,) = read_as("csv", data).rejects
    assert (reject.place.line, reject.data) == (3, b"b,M\xfcnze\n")
    assert "0xFC" in reject.detail
    assert "--encoding" in reject.detail
    assert read_as("csv", data, encoding="cp1252").bodies[1]["title"] == "Münze"
    with pytest.raises(ConfigError, match='no encoding "ansii"'):
        read_as("csv", data, encoding="ansii")


def test_utf_16_without_a_byte_order_mark_needs_its_name():
    with pytest.raises(InputError, match="--encoding"):
        read_as("csv", CLEAN.encode("utf-16-le"))
    assert read_as("csv", CLEAN.encode("utf-16-le"), encoding="utf-16").bodies == ROWS


@pytest.mark.parametrize("text", ["", "\n\n", "id,title\n"])
def test_a_table_may_have_no_rows(text):
    reading = read_as("csv", text)
    assert (reading.bodies, reading.rejects) == ([], [])


@pytest.mark.parametrize("text", TWINS.values(), ids=TWINS)
def test_a_table_is_recognised(text):
    assert looks_like(text.encode())


@pytest.mark.parametrize(
    "head",
    [
        b"",
        b"Dear all,\nhere is the export, as promised.\nRegards, Ann\n",
        b"This folder holds maps, plans and views.\nAsk us, or the port office, for more.\n",
        b'{"id": "a", "title": "b"}\n{"id": "c", "title": "d"}\n',
        b"<a>1,2</a>\n<a>3,4</a>\n",
        random.Random(1).randbytes(4000),
    ],
    ids=["empty", "letter", "prose", "json", "xml", "junk"],
)
def test_other_content_does_not_pass_for_a_table(head):
    assert not looks_like(head)


cells = st.text(st.sampled_from('ab1é ,;|\t"\n\r'), max_size=8)
tables = st.lists(st.lists(cells, min_size=2, max_size=2), min_size=1, max_size=6)


def written(rows, **style):
    text = io.StringIO()
    csv.writer(text, **style).writerows(rows)
    return text.getvalue()


@given(tables, st.sampled_from(",;\t|"), st.sampled_from([0, 1]), st.integers(1, 50))
def test_valid_tables_round_trip(values, separator, quoting, chunk):
    rows = [["id", "title", "note"], *([f"r{n}", *row] for n, row in enumerate(values))]
    reading = read_as("csv", written(rows, delimiter=separator, quoting=quoting), chunk)
    assert reading.bodies == [
        {k: v for k, v in zip(rows[0], row, strict=True) if v} for row in rows[1:]
    ]
    assert reading.rejects == []


@given(st.lists(st.text("ab ,", min_size=1, max_size=8), min_size=3, max_size=6), st.data())
def test_a_broken_row_never_costs_a_neighbour(titles, data):
    rows = [[f"r{n}", f"T{title}", "1900"] for n, title in enumerate(titles)]
    lines = [written([row]) for row in rows]
    broken = data.draw(st.integers(0, len(rows) - 1))
    at = data.draw(st.integers(1, len(lines[broken]) - 2))
    rest = data.draw(st.sampled_from(["\r\n", '"' + lines[broken][at:], "," + lines[broken][at:]]))
    lines[broken] = lines[broken][:at] + rest
    bodies = read_as("csv", "id,title,year\r\n" + "".join(lines)).bodies
    for row in rows[:broken] + rows[broken + 1 :]:
        assert dict(zip(["id", "title", "year"], row, strict=True)) in bodies


def test_a_table_that_may_lack_its_header_never_loses_a_row_in_silence():
    with pytest.raises(InputError, match="--header-row 0"):
        read_as("csv", "INV-9,Mill\nINV-10,Weir\n")
    (notice,) = read_as("csv", "Ann Visser,painter\nBo Lind,printer\n").notices
    assert "--header-row 0" in notice


def test_a_second_header_in_another_order_does_not_swap_the_values():
    with pytest.raises(InputError, match="line 3: a second header"):
        read_as("csv", "id,title\na,Mill\ntitle,id\nWeir,b\n")


def test_the_end_mark_of_a_dos_file_is_no_row():
    reading = read_as("csv", "id,title\r\na,Mill\r\n\x1a")
    assert (reading.ids, reading.rejects) == (["a"], [])


@pytest.mark.parametrize("plain_rows", [0, 300])
def test_backslashes_are_escapes_where_only_that_gives_full_rows(plain_rows):
    rows = [
        r'1,"Say \"no\", twice",\N',
        r'2,"C:\\maps\\","5\""',
        '3,"Two\\\nlines","\\\\N"',
        r"4,5\" disk,1804",
    ]
    reading = read_as("csv", "id,title,year\n" + '0,"Tar",1\n' * plain_rows + "\n".join(rows))
    assert reading.bodies[plain_rows:] == [
        {"id": "1", "title": 'Say "no", twice'},
        {"id": "2", "title": "C:\\maps\\", "year": '5"'},
        {"id": "3", "title": "Two\nlines", "year": "\\N"},
        {"id": "4", "title": '5" disk', "year": "1804"},
    ]
    assert (reading.causes, len(reading.notices)) == ([], 1)


ESCAPED = 'id,title,year\n1,"Say \\"no\\", twice",\\N\n'


@pytest.mark.parametrize(
    "title", ["x" * 200_000, "x\n" * 500 + "x", "x\r\n" * 500 + "x"], ids=["wide", "LF", "CRLF"]
)
def test_a_long_cell_keeps_the_meaning_of_its_escapes(title):
    written = title.replace("\n", "\\\n")
    reading = read_as("csv", f'{ESCAPED}2,"{written}",\\N\n3,"Tar",1\n', header_row=1)
    assert reading.bodies[1:] == [
        {"id": "2", "title": title},
        {"id": "3", "title": "Tar", "year": "1"},
    ]


def test_many_escaped_line_breaks_that_make_no_row_are_one_reject():
    text = ESCAPED + '2,"Tar",1\n' * 300 + "x\\\n" * 500 + 'x\n3,"Tar",1\n'
    reading = read_as("csv", text)
    assert reading.causes == ["escaped line breaks make no full row"]
    assert (reading.ids[-1], reading.records[-1].place.line) == ("3", 804)


def test_a_backslash_before_a_closing_mark_is_text():
    reading = read_as("csv", 'id,folder\n1,"\\\\nas\\"\n2,"\\\\nas\\new\\"\n')
    assert [body["folder"] for body in reading.bodies] == ["\\\\nas\\", "\\\\nas\\new\\"]
    assert reading.notices == []


def test_a_reject_names_backslashes_that_may_be_escapes():
    reading = read_as("csv", 'id,title\n1,C:\\maps\n2,"Say \\"no\\", twice"\n')
    assert reading.ids == ["1"]
    assert 'if \\" stands for a quotation mark' in reading.rejects[0].detail
