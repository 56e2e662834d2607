import csv

import pytest

from regesta.model.document import Document
from regesta.sinks.writers import open_file_writer


def write(path, *batches, commit=True):
    writer = open_file_writer(path)
    for batch in batches:
        writer.write([Document(None, writer.encode(fields)) for fields in batch])
    if commit:
        writer.commit()
    writer.close()


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_columns_are_all_fields_in_order_of_first_appearance(tmp_path):
    path = tmp_path / "out.csv"
    write(
        path,
        [{"id": "a", "title": "Rope, tar"}],
        [],
        [{"year": 1804, "id": "b"}, {"id": "c", "_deleted": True}],
    )
    assert (
        path.read_bytes()
        == b'\xef\xbb\xbfid,title,year,_deleted\r\na,"Rope, tar",,\r\nb,,1804,\r\nc,,,true\r\n'
    )


def test_tsv_has_tabs(tmp_path):
    write(tmp_path / "out.tsv", [{"id": "a", "title": "Rope, tar"}])
    assert (tmp_path / "out.tsv").read_text("utf-8-sig") == "id\ttitle\na\tRope, tar\n"


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        (["Ann", "", 3], "Ann |  | 3"),
        (["a | b", "c"], '["a | b","c"]'),
        ({"de": "Münze"}, '{"de":"Münze"}'),
        ([{"n": 1}], '[{"n":1}]'),
        (None, ""),
        ('Two\n"lines"', 'Two\n"lines"'),
        (-12.5, "-12.5"),
        ("-12.5", "-12.5"),
        ("+1e-7", "+1e-7"),
        ("=1+1", "'=1+1"),
        (" =1+1", "' =1+1"),
        ("-1+A1", "'-1+A1"),
        ("+49 351 1234", "'+49 351 1234"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("\tx", "'\tx"),
        ("＝1+1", "'＝1+1"),
        (["=A1", "b"], "'=A1 | b"),
        ("a;=1+1", "a;'=1+1"),
        ("a = b; -12", "a = b; -12"),
    ],
)
def test_a_value_becomes_a_cell_that_is_no_formula(tmp_path, value, cell):
    write(tmp_path / "out.csv", [{"id": "a", "v": value}])
    assert rows_of(tmp_path / "out.csv")[1] == ["a", cell]


def test_a_column_name_is_no_formula(tmp_path):
    write(tmp_path / "out.csv", [{"=A1": "x", "@id": "y"}])
    assert rows_of(tmp_path / "out.csv") == [["'=A1", "'@id"], ["x", "y"]]


def test_without_a_commit_the_earlier_file_stays(tmp_path):
    write(tmp_path / "out.csv", [{"id": "a"}])
    write(tmp_path / "out.csv", [{"id": "b"}], commit=False)
    assert rows_of(tmp_path / "out.csv") == [["id"], ["a"]]
