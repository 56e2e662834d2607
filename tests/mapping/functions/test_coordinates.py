import pytest
from hypothesis import given
from hypothesis import strategies as st

from regesta.errors import BadRecord
from regesta.mapping.functions.coordinates import wkt_point


@pytest.mark.parametrize(
    "values",
    [
        ["51.5 -3.25"],
        ["51.5\n  -3.25 120"],
        ["51.5,-3.25"],
        ["(51.5, -3.25)"],
        ["51,5 -3,25"],
        ["51,5; −3,25"],
        ["51,5, -3,25"],
        ["51°30′N 3°15′W"],
        ["51° 30' 0'' N, 3° 15' 0'' W"],
        ["W 3°15' N 51°30'"],
        ["51 30 N 3 15 W"],
        ["51.5N3.25W"],
        ["POINT (-3.25 51.5)"],
        ["W0031500", "N0513000"],
        [51.5, -3.25],
        ["51,5", "-3,25"],
    ],
)
def test_every_spelling_gives_the_same_point(values):
    assert wkt_point(values) == ["POINT(-3.25 51.5)"]


def test_two_pairs_give_two_points():
    assert wkt_point(["1 2", "3 4"]) == ["POINT(2 1)", "POINT(4 3)"]


def test_blank_coordinates_give_nothing():
    assert wkt_point(["", " , "]) == []


@pytest.mark.parametrize("text", ["91 3", "51 181", "51,5", "51N 3S", "51°70'N 3°W", "nan nan"])
def test_impossible_coordinates_reject_the_record_unless_told_otherwise(text):
    with pytest.raises(BadRecord, match="impossible coordinates"):
        wkt_point([text])
    assert wkt_point([text], invalid="drop") == []


@given(st.floats(-90, 90), st.floats(-180, 180))
def test_any_place_on_earth_survives(latitude, longitude):
    [point] = wkt_point([latitude, longitude])
    found = [float(part) for part in point[6:-1].split()]
    assert found == pytest.approx([longitude, latitude], abs=1e-7)


@given(st.lists(st.text("0159 .,-°'\"NEW", max_size=20), max_size=3))
def test_any_text_gives_points_or_nothing(values):
    assert all(point.startswith("POINT(") for point in wkt_point(values, invalid="drop"))
