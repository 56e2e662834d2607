import shutil
import subprocess
import sys

import pytest

import regesta
from support import ROOT
from support.engines import ids
from support.images import picture

pytestmark = pytest.mark.ai


@pytest.fixture
def folder(tmp_path):
    ignored = shutil.ignore_patterns(".regesta", "*.jpg")
    return shutil.copytree(ROOT / "examples/pictures", tmp_path / "pictures", ignore=ignored)


def test_the_drawn_pictures_are_found_by_colour_and_topic(folder):
    subprocess.run([sys.executable, folder / "draw.py"], check=True)
    project = regesta.load_project(folder)
    assert regesta.run(project, jobs=1).exit_status == 0
    with regesta.Catalogue(project) as catalogue:
        purple = catalogue.by_colour("purple")
        assert sorted(it.fields["images"][0]["url"] for it in purple.items) == [
            "bowl-7.jpg",
            "jug-7.jpg",
            "vase-7.jpg",
        ]
        assert all(it.fields["colours"][0]["background"] for it in purple.items)
        (view,) = catalogue.search(regesta.Query('"river at dusk"')).items
        assert "background" not in view.fields["colours"][0]
    assert [it.objects for it in regesta.list_topics(project)] == [8, 8, 8]


def test_it_takes_other_pictures_with_a_table_as_people_save_it(folder):
    (folder / "pictures/box 3").mkdir()
    (folder / "pictures/box 3/Tür.png").write_bytes(picture(colour=(40, 80, 180)))
    (folder / "pictures/scan.tif").write_bytes(picture(suffix=".tif"))
    table = "File;Title\r\nbox 3\\Tür.png;Eine Tür\r\nscan.tif;\r\n"
    (folder / "pictures/titles.csv").write_bytes(table.encode("utf-8-sig"))
    project = regesta.load_project(folder)
    assert regesta.run(project, jobs=1).exit_status == 0
    with regesta.Catalogue(project) as catalogue:
        assert [it.fields["title"] for it in catalogue.by_colour("blue").items] == ["Eine Tür"]
        assert ids(catalogue.by_colour("red")) == ids(catalogue.search(regesta.Query("scan")))
        assert catalogue.by_colour("red").total == 1
