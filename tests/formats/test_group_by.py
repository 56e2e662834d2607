import pytest

from regesta.errors import ConfigError
from regesta.formats import limits
from support.reading import read_as

TABLE = "id,name,role\nb,Ann,\na,Bo,printer\n,Cy,binder\nb ,Di,author\n"


def test_rows_that_share_a_key_become_one_record_with_aligned_columns():
    reading = read_as("csv", TABLE, group_by="ID")
    assert reading.bodies == [
        {"id": "b", "name": ["Ann", "Di"], "role": ["", "author"]},
        {"id": "a", "name": ["Bo"], "role": ["printer"]},
    ]
    assert [record.place.line for record in reading.records] == [2, 3]


def test_each_row_without_a_key_is_a_reject():
    reading = read_as("csv", TABLE + ",Ed,\n", group_by="id")
    assert [(r.cause, r.place.line) for r in reading.rejects] == [
        ("row without a key", 4),
        ("row without a key", 6),
    ]


def test_flat_json_objects_are_grouped_too():
    text = '[{"uri": "u", "by": null, "begin": 1650}, {"uri": "v"}, {"uri": "u", "by": "Jan"}]'
    assert read_as("json", text, group_by="uri").bodies == [
        {"uri": "u", "begin": [1650, ""], "by": ["", "Jan"]},
        {"uri": "v"},
    ]


@pytest.mark.parametrize(("format", "text"), [("csv", TABLE), ("json", '{"name": "Ann"}')])
def test_an_unknown_column_gets_a_suggestion(format, text):
    with pytest.raises(ConfigError, match=r'no column "nmae" to group by. Did you mean "name"'):
        read_as(format, text, group_by="nmae")


def test_a_group_past_the_limit_costs_only_itself(monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 200)
    reading = read_as("csv", "id,name\n" + "a,Ann\n" * 50 + "b,Bo\n", group_by="id")
    assert (reading.ids, reading.causes) == (["b"], ["the record is too large"])
