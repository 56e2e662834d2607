import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import regesta
from regesta.formats.format import ReadOptions, StrictOptions
from regesta.formats.table.strict_csv import split
from regesta.model.document import to_json
from support.dswarm import function as f
from support.dswarm import mapping, project, save

BRACKETS = f("compose", prefix="[", postfix="]")
OAI = """<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/"><ListRecords>
<record><header><identifier>a</identifier></header>
  <metadata><record xmlns="urn:x"><t>Weirs</t></record></metadata></record>
<record><header status="deleted"><identifier>b</identifier></header></record>
</ListRecords></OAI-PMH>"""


def read(folder, content, reader, *mappings):
    (folder / "in").write_bytes(content if isinstance(content, bytes) else content.encode())
    saved = save(folder / "project.json", project(*mappings, reader=reader))
    results = regesta.documents(folder / "in", mapping=saved)
    return [each.cause if isinstance(each, regesta.Reject) else each for each in results]


def cells(folder, content, column="b", **parameters):
    reader = {"storage_type": "csv"} | parameters
    rows = read(folder, content, reader, mapping(column, "n", BRACKETS))
    return [row["n"][0] if isinstance(row, dict) else row for row in rows]


def test_a_table_is_read_as_declared(tmp_path):
    rows = ["\ufeffa;b", "1; x ", "", ";", '2; " y;\\"z""\r\n" ', r"3;C:\dir\;\t", "a;b"]
    expected = ["[x]", "[]", '[ y;"z"\r\n]', "[C:\\dir;\t]", "[b]"]
    assert cells(tmp_path, "\r\n".join(rows)) == expected


def test_lines_and_rows_can_be_passed_over(tmp_path):
    text = "A title\na\tb\n1\tcm\n2\tx\n3\ty\n4\tz\n"
    settings = {"ignore_lines": 1, "discard_rows": "1", "at_most_rows": 2}
    assert cells(tmp_path, text, column_delimiter="\\t", **settings) == ["[x]", "[y]"]


def test_a_table_without_headings_has_numbered_columns(tmp_path):
    settings = {"first_row_is_headings": False, "quote_character": "'", "encoding": "Windows-1252"}
    assert cells(tmp_path, b"1;'\xf6;'\n", "column2", **settings) == ["[ö;]"]


def test_two_columns_of_one_name_both_give_values(tmp_path):
    found = read(tmp_path, "a;b;a\n1;2;3\n", {"storage_type": "csv"}, mapping("a", "a"))
    assert found == [{"a": ["1", "3"]}]


def test_a_bad_row_costs_only_itself(tmp_path):
    assert cells(tmp_path, b'a;b\n1\n2;"x\n3;\xff\n4;y\n') == [
        "row of the wrong width",
        "row with a stray quotation mark",
        "text in another encoding",
        "[y]",
    ]


@given(st.lists(st.lists(st.text('a ;"\r\nö'), min_size=2, max_size=2), max_size=4))
def test_quoted_cells_come_back_as_they_were_written(rows):
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=";", quoting=csv.QUOTE_ALL).writerows([["a", "b"], *rows])
    stream = io.BytesIO(text.getvalue().encode())
    found = split(stream, "in", ReadOptions(delimiter=";"), StrictOptions())
    assert [record.data for record in found] == [to_json(row) for row in rows]


def test_json_records_stand_under_their_key_at_any_depth(tmp_path):
    text = '{"n": 0, "pages": [{"book": [{"n": 1}, {"n": 2}]}, {"more": {"book": {"n": 3}}}]}'
    found = read(tmp_path, text, {"storage_type": "json", "record_tag": "book"}, mapping("n", "n"))
    assert found == [{"n": ["1"]}, {"n": ["2"]}, {"n": ["3"]}]


def test_an_oai_record_is_the_root_and_a_deleted_one_is_mapped_too(tmp_path):
    rules = (
        mapping("header/identifier/rdf:value", "id"),
        mapping("metadata/record/t/rdf:value", "t"),
    )
    found = read(tmp_path, OAI, {"record_tag": "record"}, *rules)
    assert found == [{"id": "a", "t": ["Weirs"]}, {"id": "b"}]


def test_a_record_with_a_header_needs_no_identifier(tmp_path):
    xml = "<list><record><header><n>1</n></header><metadata>Weirs</metadata></record></list>"
    found = read(tmp_path, xml, {"record_tag": "record"}, mapping("metadata/rdf:value", "t"))
    assert found == [{"t": ["Weirs"]}]


def test_a_project_for_bare_records_reads_the_content_of_oai_records(tmp_path):
    found = read(tmp_path, OAI, {"record_tag": "record"}, mapping("t/rdf:value", "t"))
    assert found == [{"t": ["Weirs"]}]


def test_the_record_tag_may_name_an_element_inside_oai_records(tmp_path):
    found = read(tmp_path, OAI, {"record_tag": "metadata"}, mapping("record/t/rdf:value", "t"))
    assert found == [{"t": ["Weirs"]}]


@pytest.mark.parametrize("root", ["list", "searchRetrieveResponse"])
def test_the_outermost_element_of_the_name_is_the_record(tmp_path, root):
    one = '<record><recordData><record xmlns="urn:x"><t>{}</t></record></recordData></record>'
    xml = f"<{root}><records>{one.format(1)}{one.format(2)}</records></{root}>"
    found = read(
        tmp_path, xml, {"record_tag": "record"}, mapping("recordData/record/t/rdf:value", "t")
    )
    assert found == [{"t": ["1"]}, {"t": ["2"]}]


def test_records_need_no_id_and_ids_may_repeat(tmp_path, regesta):
    (tmp_path / "in.csv").write_text("n,id\n1,a\n2,a\n3,\n")
    save(tmp_path / "project.json", project(mapping("id", "id"), mapping("n", "n")))
    save(tmp_path / "csv.json", {"parameters": {"storage_type": "csv", "column_delimiter": ","}})
    done = regesta("convert", "in.csv", "-m", "project.json", "--reader", "csv.json")
    assert done.documents == [{"n": ["1"], "id": "a"}, {"n": ["2"], "id": "a"}, {"n": ["3"]}]
    assert done.status == 0
    refused = regesta("convert", "in.csv", "--reader", "csv.json")
    assert (refused.status, "needs a d:swarm project" in refused.stderr) == (2, True)
