import pytest

from regesta.errors import BadRecord
from regesta.mapping.functions.types import from_json, number


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1,234.5", 1234.5),
        ("1.234.567", 1234567),
        ("1 234,5", 1234.5),
        ("1.234", 1.234),
        ("1,234", 1234),
        ("0,234", 0.234),
        ("−4", -4),
        ("1e3", 1000.0),
        ("1e999", None),
        ("nan", None),
        ("1_000", None),
        ("12 cm", None),
    ],
)
def test_numbers_are_read_as_people_write_them(text, value):
    assert number(text) == value


def test_broken_json_rejects_the_record():
    with pytest.raises(BadRecord, match="not JSON"):
        from_json("{oak")
