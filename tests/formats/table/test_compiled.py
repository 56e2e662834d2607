"""The compiled steps for a table's rows give what the Python ones give."""

from unittest.mock import patch

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from regesta.errors import InputError
from regesta.formats.table import delimited
from regesta.mapping import passthrough
from regesta.mapping.passthrough import pass_through
from regesta.mapping.protocol import Remarks
from regesta.model.document import Document, Outcome, to_json
from regesta.model.record import Context, Place, Record
from support import unavailable
from support.reading import read_as

TEXTS = st.lists(st.sampled_from([*'ab ,;\t"\\\n\r\0\x7fé\u0301\xa0語', "id", '","']), max_size=4)
CELLS = TEXTS.map("".join)
WRITTEN = CELLS | CELLS.map(lambda cell: '"' + cell.replace('"', '""') + '"')
NAMES = st.permutations(["id", 'si"ze', "Größe"]).map(tuple)


@pytest.fixture(scope="module", autouse=True)
def _compiled():
    if delimited.line_as_cells is None:
        unavailable("the package was installed without a C compiler")


def read(text, separator):
    try:
        return read_as("csv", text, delimiter=separator, header_row=1)
    except InputError as error:
        return str(error)


@given(
    st.lists(st.lists(WRITTEN, min_size=2, max_size=4), max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_compiled_rows_are_those_that_python_reads(rows, separator, ending):
    rows = [["id", "title", "year"], ["a1", '"Rope, tar"', ""], *rows]
    text = ending.join(map(separator.join, rows))
    compiled = read(text, separator)
    with patch.object(delimited, "line_as_cells", None):
        assert compiled == read(text, separator)


def test_a_regular_row_is_not_declined():
    found = delimited.line_as_cells('a1,"Rope, tar",\r\n', ord(","), 3, True, {""})
    assert found == b'["a1","Rope, tar",""]'


@given(NAMES, st.lists(CELLS, min_size=3, max_size=3).filter(any))
@example(("id", "a", "b"), [" ", "\u0958" * 500, 'a:1:{s:3:"e\u0301"}'])
def test_a_copied_row_is_the_document_that_passes_through(names, cells):
    record = Record(to_json(cells), Context("csv", columns=names), Place("input"))
    mapped = pass_through(record, Remarks())
    document = Document(mapped.key, to_json(mapped.documents[0]))
    assert passthrough.pass_rows_through([record]) == [Outcome([document], mapped.key)]


@pytest.mark.parametrize(
    "data",
    [b"", b'["a"]', b'["a","b","c"]', b'["a","b\\', b'["a","\xff"]', b'["a","b"]]', b"[1,2]"],
)
def test_what_is_no_full_row_is_not_copied(data):
    record = Record(data, Context("csv", columns=("id", "title")), Place("input"))
    assert passthrough.pass_rows_through([record]) is None


def test_rows_of_two_tables_are_not_copied_under_one_header():
    records = [Record(b'["a"]', Context("csv", columns=(name,)), Place("in")) for name in "xy"]
    assert passthrough.pass_rows_through(records) is None
