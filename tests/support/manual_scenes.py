"""What the manual's Python examples take for granted: a project that has run."""

import shutil

import pytest

from support import ROOT, entities
from support.dih import data_config
from support.images import Museum, picture
from support.manual_projects import FILES
from support.pictured import BLUE, Pictured
from support.solr import schema_xml

_CATALOGUE = ROOT / "examples/library/data/catalogue.xml"
_VASE = {"title": "Vase", "materials": ["clay"], "years": {"earliest": -500, "latest": -450}}


def marks(block):
    """Say what a block's scene needs. It asks for its fixtures only when the test runs."""
    if "DataImport" in block.text:
        return [pytest.mark.solr, pytest.mark.mariadb]
    return [pytest.mark.ai] if block.page.name in ("entities.md", "image-search.md") else []


def stage(block, folder, request):
    """Set the scene for a block of Python. Gives its code, and the names that it expects."""
    if "DataImport" in block.text:
        return _with_own_core(block.text, folder, request), {}
    if scene := _SCENES.get(block.page.name):
        museum = scene(folder, request)
        assert museum.run().exit_status == 0
        return block.text, {"project": museum.project}
    return block.text, {}


def _with_own_core(code, folder, request):
    core = request.getfixturevalue("solr_core")(schema_xml(""))
    url = request.getfixturevalue("mariadb").url
    entity = '<entity name="item" query="select 1 as id" deltaQuery="select 1 as id"/>'
    (folder / "data-config.xml").write_text(data_config(entity))
    address = '"http://localhost:8983/solr/items"'
    assert address in code
    return code.replace(address, f"{core.url!r}, [{url!r}]")


def _vases(folder, request):
    museum = Museum(folder)
    museum.hold(vase=_VASE)
    (folder / "dump").mkdir()
    shutil.copy(_CATALOGUE, folder / "dump")
    museum.write("objects.csv", "number,title\n1,Vase\n")
    return museum


def _coloured_vases(folder, request):
    museum = Museum(folder)
    museum.settings["enrich"] = {"colours": {}}
    museum.write("data/vase.png", picture(colour=BLUE))
    museum.hold(vase="vase.png")
    return museum


def _embedded_vases(folder, request):
    museum = Pictured(folder, request.getfixturevalue("tiny_siglip"))
    museum.hold(**{f"vase-{n}": museum.thing("Vase", BLUE, materials=["clay"]) for n in (17, 18)})
    return museum


def _views_of_berlin(folder, request):
    museum = entities.Museum(folder)
    entities.make_model(folder / "rules", {"Berlin": "LOC"})
    museum.link_by_table(FILES["our-names.csv"])
    museum.write("data/views.jsonl", [{"id": "view", "description": "Der Hafen in Berlin."}])
    return museum


_SCENES = {
    "colours.md": _coloured_vases,
    "entities.md": _views_of_berlin,
    "image-search.md": _embedded_vases,
    "python.md": _vases,
    "search.md": _vases,
}
