import json

import png
import pytest

import regesta as api
from regesta import Box, ConfigError
from regesta.model.geography import points_in
from support.engines import ENGINES, cells, indexed, new_sink
from support.solr import schema_xml

FIELDS = {"title": {"role": "title"}, "spot": {"role": "point"}}
RECORDS = [
    *({"id": f"s{n}", "title": "Tsunami", "spot": "POINT(141.3 38.4)"} for n in range(3)),
    {"id": "t", "title": "Shelter", "spot": "POINT(139.7 35.7)"},
    {"id": "u", "title": "Tsunami"},
]


@pytest.mark.parametrize("engine", ENGINES)
def test_the_command_writes_geojson(request, regesta, tmp_path, engine):
    indexed(tmp_path, new_sink(request, engine), FIELDS, RECORDS)
    done = regesta(
        "heatmap", "tsunami", "--bbox", "139,35,143,40", "--cells", 32, "-o", "h.geojson"
    )
    assert "4 by 8 cells over 137.812,34.4531,143.438,40.0781; 1 with hits" in done.stderr
    [feature] = json.loads((tmp_path / "h.geojson").read_text())["features"]
    assert feature["properties"] == {"count": 3}
    assert feature["geometry"]["coordinates"][0][::2] == [
        [140.625, 37.96875],
        [142.03125, 38.671875],
        [140.625, 37.96875],
    ]


def test_a_picture_zooms_in_on_the_hits_and_is_darker_where_there_are_more(tmp_path):
    project = indexed(tmp_path, {"index": "index"}, FIELDS, RECORDS).project
    api.heatmap(project, output=tmp_path / "h.png")
    _, _, rows, _ = png.Reader(bytes=(tmp_path / "h.png").read_bytes()).asRGB8()
    north, *_, south = rows
    north_east, south_west, north_west = sum(north[-3:]), sum(south[:3]), sum(north[:3])
    assert north_east < south_west < north_west


@pytest.mark.parametrize("tree", ["geohash", "quad"])
def test_the_counts_are_solrs_own(tmp_path, solr_core, tree):
    rpt = f'class="solr.SpatialRecursivePrefixTreeFieldType" prefixTree="{tree}" maxDistErr="5"'
    fields = f'<fieldType name="rpt" {rpt}/><field name="spot" type="rpt"/>'
    core = solr_core(schema_xml(fields + '<field name="title" type="text"/>'))
    project = indexed(tmp_path, {"solr": core.url}, {}, RECORDS, apply=False).project
    heatmap = api.heatmap(project, box=Box(139, 35, 143, 40), cells=1_000)
    level = {"geohash": 4, "quad": 10}[tree]
    params = {
        "heatmap": "spot",
        "heatmap.geom": '["139 35" TO "143 40"]',
        "heatmap.gridLevel": level,
    }
    reply = core.select(facet="true", **{f"facet.{name}": it for name, it in params.items()})
    theirs = reply["facet_counts"]["facet_heatmaps"]["spot"]
    assert heatmap.grid.box == Box(*(theirs[it] for it in ("minX", "minY", "maxX", "maxY")))
    assert {(it.column, it.row): it.documents for it in heatmap.cells} == {
        (column, row): count
        for row, counts in enumerate(theirs["counts_ints2D"])
        for column, count in enumerate(counts or ())
        if count
    }
    assert sorted(cells(api.heatmap(project, "tsunami")).values()) == [
        3
    ]  # as close as the tree goes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "h.gif"], "must end in .png or .geojson"),
        (["--bbox", "1,2,3", "-o", "h.png"], "four numbers"),
        (["--bbox", "35,139,40,143", "-o", "h.png"], "west, south, east, north"),
        (["-o", "h.png"], "no field holds points"),
    ],
)
def test_a_mistake_is_named(regesta, tmp_path, arguments, message):
    indexed(tmp_path, {"index": "index"}, {}, RECORDS)
    done = regesta("heatmap", *arguments)
    assert (done.status, message in done.stderr, list(tmp_path.glob("h.*"))) == (2, True, [])


def test_a_panned_map_is_brought_back():
    assert Box.parse("170, -10, 190, 10") == Box(170, -10, -170, 10)
    assert Box.parse("-300 0 300 10") == Box(-180, 0, 180, 10)
    with pytest.raises(ConfigError):
        Box.parse("nan,0,1,1")


@pytest.mark.parametrize(
    "value",
    [
        "POINT(8.5 49)",
        "8.5 49",
        "49, 8.5",
        [8.5, 49],
        {"lat": "49", "lon": 8.5},
        {"latitude": 49, "longitude": 8.5},
        {"type": "Point", "coordinates": [8.5, 49]},
        ["POINT( )", "POINT(8.5 49)", "POINT(8 91)", {"lat": None}, 7, None],
    ],
)
def test_points_are_read_as_people_write_them(value):
    assert list(points_in(value)) == [(8.5, 49)]
