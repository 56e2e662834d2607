import json

import pytest

from regesta.formats.marc.marcjson import looks_like
from support.marc import LEADER, lines, read

TITLE = {"ind1": "1", "ind2": "0", "subfields": [{"a": "Weirs"}, {"b": "Flüsse"}]}
RECORD = {"leader": LEADER, "fields": [{"001": "j1"}, {"245": TITLE}]}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps([RECORD, RECORD], indent=2),
        f"{json.dumps(RECORD)}\r\n\r\n{json.dumps(RECORD)}\r\n",
        json.dumps(RECORD, indent=1) * 2,
    ],
)
def test_records_come_as_an_array_by_line_or_in_a_row(text):
    assert looks_like(text.encode())
    found = read(text.encode(), "marcjson")
    assert [lines(parsed) for parsed in found] == [["001j1", "24510$aWeirs$bFlüsse"]] * 2


def test_a_lone_record_is_not_taken_for_a_list_of_fields():
    [parsed] = read(json.dumps(RECORD).encode(), "marcjson")
    assert lines(parsed) == ["001j1", "24510$aWeirs$bFlüsse"]


def test_numbers_and_nulls_are_text():
    fields = [{"001": 17}, {"260": {"ind1": 1, "subfields": [{"b": None}, {"c": 1998}]}}]
    [parsed] = read(json.dumps({"leader": LEADER, "fields": fields}).encode(), "marcjson")
    assert lines(parsed) == ["00117", "2601 $b$c1998"]


@pytest.mark.parametrize("other", [{"id": 1}, {"fields": [{"245": {"a": "Weirs"}}]}])
def test_another_shape_is_rejected(other):
    data = "\n".join(map(json.dumps, [RECORD, other, RECORD])).encode()
    first, second, third = read(data, "marcjson")
    assert (second, lines(first)) == ("not a MARC-in-JSON record", lines(third))


def test_a_comment_does_not_hide_the_format():
    assert looks_like(f"# exported at noon\n{json.dumps(RECORD)}".encode())


def test_other_json_is_not_recognised():
    assert not looks_like(b'{"leader": "Ada", "fields": [{"name": "maths"}]}')
