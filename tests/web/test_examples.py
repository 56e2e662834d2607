"""The example projects for xCurator's three sources, from their files to the API."""

import json
import shutil
import subprocess
import sys

import pytest

import regesta
from support import ROOT
from support.projects import counts
from support.serving import Api, application


def copy(name, folder):
    shutil.copytree(ROOT / "examples" / name, folder, dirs_exist_ok=True)


def run(folder):
    report = regesta.run(regesta.load_project(folder), jobs=1)
    assert report.exit_status == 0
    return counts(report)


def documents(folder):
    return {each["record_id"]: each for each in regesta.published(regesta.load_project(folder))}


@pytest.fixture
def expodb(tmp_path, monkeypatch):
    copy("expodb", tmp_path)
    command = [sys.executable, tmp_path / "stand_in.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        monkeypatch.setenv("EXPODB_URL", server.stdout.readline().strip().partition("=")[2])
        yield tmp_path
        server.terminate()


def test_expo_db_gives_all_its_pages(expodb):
    assert run(expodb) == {"written": 3}
    jug, lamp, axe = documents(expodb).values()
    assert jug["description"] == "Ein Reiher steht im Schilf.\nDer Deckel ist älter als der Krug."
    assert [it["iiif"] for it in jug["images"]] == ["https://iiif.museum.example/iiif/2/A100_000"]
    assert (lamp["title"], lamp.get("places"), lamp["epoch"]) == ("Öllampe", None, "Antike")
    assert axe["years"] == {"earliest": -4200, "latest": -3500}


def test_a_later_run_fetches_only_the_real_record_that_was_added(expodb, shared):
    run(expodb)
    coin = json.loads((shared / "data/xcurator/expodb-record.json").read_text())
    file = expodb / "data/objects.json"
    file.write_text(json.dumps([*json.loads(file.read_text()), coin | {"geaendert": "2999-01-01"}]))
    assert run(expodb) == {"written": 1}
    query = """{ museumObjects(where: {materials: ["Bronze"]}) { edges { node {
      title { content } location { name } dateRange { start } images { ownerShip { copyRight } }
    } } } }"""
    with application(regesta.load_project(expodb)) as client:
        (edge,) = Api(client).data(query)["edges"]
    rights = {"copyRight": "https://creativecommons.org/publicdomain/zero/1.0/deed.de"}
    assert edge["node"] == {
        "title": {"content": "As des Augustus"},
        "location": {"name": "Lyon"},
        "dateRange": {"start": "-000010-01-01T00:00:00Z"},
        "images": [{"ownerShip": rights}] * 2,
    }


def test_in_adlib_the_photographer_made_the_image_and_not_the_model(tmp_path):
    copy("tin", tmp_path)
    assert run(tmp_path) == {"written": 2}
    model = documents(tmp_path)["1"]
    assert model["creators"] == ["Sluis, Femke van der"]
    assert (model["images"][0]["creator"], model["date"]) == ("Riet, Joost", "1931–1932")


def test_the_real_tin_export_runs(tmp_path, shared):
    copy("tin", tmp_path)
    shutil.copyfile(shared / "data/xcurator/tin-adlib.xml", tmp_path / "data/models.xml")
    assert run(tmp_path) == {"written": 329}
    models = documents(tmp_path)
    assert sum(len(each.get("images", ())) for each in models.values()) == 343
    assert models["41745"]["people"] == [{"name": "Roelofs, Charles", "role": "ontwerp"}]
    assert models["41745"]["epoch"] == "Moderne"


def test_the_rows_of_a_beeldbank_object_become_one_document(tmp_path):
    copy("beeldbank", tmp_path)
    assert run(tmp_path) == {"written": 2}
    view = documents(tmp_path)["https://beeldbank.example/id/17"]
    assert view["creators"] == ["Kade, Wim", "Veer, Anna van 't"]
    assert [image["iiif"][-3:] for image in view["images"]] == ["17a", "17b"]
    assert (view["materials"], view["date"]) == (["papier", "inkt"], "1780–1790")
