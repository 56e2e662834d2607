"""examples/archive, by the commands in its README."""

import json
import math
import os
import re
import shlex
import shutil
from collections import Counter

from support import ROOT
from support.databases import only_on

EXAMPLE = ROOT / "examples/archive"
POINTS = """SELECT media_geo_longitude, media_geo_latitude FROM item
    WHERE media_geo_longitude IS NOT NULL AND media_geo_latitude BETWEEN -90 AND 90"""


def readme_commands():
    text = (EXAMPLE / "README.md").read_text().replace("\\\n", "")
    return [shlex.split(line) for line in re.findall(r"^regesta (.*)", text, re.M)]


def assert_heatmap_counts(core, points):
    box = '["139 36" TO "143 41"]'
    request = {
        "facet.heatmap": "point_rpt",
        "facet.heatmap.geom": box,
        "facet.heatmap.distErr": 20,
    }
    grid = core.select(facet="true", **request)["facet_counts"]["facet_heatmaps"]["point_rpt"]
    width = (grid["maxX"] - grid["minX"]) / grid["columns"]
    height = (grid["maxY"] - grid["minY"]) / grid["rows"]
    worked_out = Counter(
        (math.floor((grid["maxY"] - y) / height), math.floor((x - grid["minX"]) / width))
        for x, y in points
    )
    assert len(worked_out) > 5
    assert worked_out == {
        (row, column): count
        for row, counts in enumerate(grid["counts_ints2D"])
        for column, count in enumerate(counts or ())
        if count
    }


@only_on("mysql", "postgresql")
def test_files_are_loaded_indexed_and_drawn(database, managed_core, regesta, tmp_path):
    folder, core = shutil.copytree(EXAMPLE, tmp_path / "archive"), managed_core
    dialect = "mariadb" if database.kind == "mysql" else "postgresql"
    database.run((folder / f"tables.{dialect}.sql").read_text())
    variables = os.environ | {"REGESTA_DATABASE": database.url, "SOLR_CORE": core.url}

    def run(*arguments):
        return regesta(*arguments, cwd=folder, env=variables)

    load, schema, import_, heatmap = readme_commands()
    finished = [run(*command) for command in (load, schema, import_, heatmap)]
    assert [each.status for each in finished] == [0, 0, 3, 0], [each.stderr for each in finished]
    assert "rejected, 1: impossible coordinates" in finished[2].stderr
    assert (folder / "heatmap.png").read_bytes().startswith(b"\x89PNG")
    assert (len(core.ids()), len(database.run(POINTS))) == (33, 31)
    assert_heatmap_counts(core, database.run(POINTS))
    (without_point,) = core.documents('uri:"https://archive.example/media/43"')
    (collection,) = core.documents("media_type:Collection")
    assert "point_rpt" not in without_point
    assert without_point["parent_item"] == [collection["id"]]
    assert json.loads(without_point["attributes"]) == {"roll": 4, "colour": True}

    database.run("UPDATE zuser SET display_name = '浜の記録係'; DELETE FROM item WHERE id = 1")
    database.run("""UPDATE item SET media_geo_latitude = 38.5, media_geo_longitude = 141.2,
        date_updated = CURRENT_TIMESTAMP WHERE media_geo_latitude > 90""")
    mapping = folder / "mappings/index.toml"
    mapping.write_text(mapping.read_text().replace("[fields]", "[fields]\nlocation = 'location'"))
    with (folder / "regesta.toml").open("a") as project:
        project.write('location = { role = "facet" }\n')
    assert [run(*command).status for command in (schema, import_)] == [0, 0]
    assert [each["contributor"] for each in core.documents()] == ["浜の記録係"] * 33
    assert len(core.ids("location:*")) == 32
    assert_heatmap_counts(core, database.run(POINTS))
