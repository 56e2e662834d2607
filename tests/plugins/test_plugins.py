"""A package with one part of each kind, installed by pip and used through the command."""

import json
import os
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from regesta import plugin
from support import ROOT
from support.manual import blocks

PACKAGE, PROJECT = (Path(__file__).with_name(name) for name in ("regesta-example", "project"))
PAGE = ROOT / "docs/plugins.md"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    sources = shutil.copytree(PACKAGE, folder / "sources")
    pip = (sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation")
    subprocess.run([*pip, "--no-compile", "--target", folder / "site", sources], check=True)
    return folder / "site"


@pytest.fixture
def site(installed, tmp_path):
    return shutil.copytree(installed, tmp_path / "site")


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(PROJECT, tmp_path / "project")


@pytest.fixture
def regesta(regesta, site, project):
    return partial(regesta, cwd=project, env=os.environ | {"PYTHONPATH": str(site)})


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def cards(project):
    return {card.name: json.loads(card.read_text()) for card in (project / "cards").iterdir()}


def test_one_project_uses_every_part_and_follows_its_source(regesta, project):
    assert regesta("run").status == 0
    assert cards(project)["orm%2F1.json"] == {
        "id": "orm/1",
        "title": "The weirs of the Orm",
        "authors": ["Holm, A. M.", "Weir, T."],
        "filing": {"letter": "W", "made_by": "filing"},
    }
    assert '"Holm, A. M."' in regesta("why", "orm/1", "--field", "authors").stdout

    edit(project / "references.ris", "orm/2", "orm/3")
    (project / "cards/orm%2F1.json").unlink()
    assert regesta("run").status == 0
    assert sorted(cards(project)) == ["orm%2F1.json", "orm%2F3.json"]

    (project / "cards/orm%2F3.json").write_text("{}")
    assert regesta("verify").status != 0
    regesta("verify", "--repair")
    assert cards(project)["orm%2F3.json"]["filing"]["letter"] == "L"


def test_a_new_release_of_a_plugin_maps_the_stored_records_again(regesta, project, site):
    regesta("run")
    edit(site / "regesta_example/names.py", '= "."', '= ""')
    edit(site / "regesta_example-1.0.dist-info/METADATA", "Version: 1.0", "Version: 1.1")
    regesta("run")
    assert cards(project)["orm%2F1.json"]["authors"] == ["Holm, A M", "Weir, T"]


def test_a_plugins_format_is_told_by_its_content_and_its_rejects_are_counted(regesta, project):
    records = (project / "references.ris").read_bytes()
    (project / "export.txt").write_bytes(records + b"TY  - BOOK\nTI  - Cut")
    done = regesta("convert", "export.txt")
    assert [each["TI"] for each in done.documents] == [
        ["The weirs of the Orm"],
        ["Locks and their keepers"],
    ]
    assert done.status == 3
    assert "the record has no end" in done.stderr


def test_init_makes_a_project_of_a_plugins_format(regesta, project):
    for file in project.glob("*.toml"):
        file.unlink()
    assert [regesta(*each).status for each in (("init", "references.ris"), ("run",))] == [0, 0]
    assert regesta("search", "keepers").stderr == "1 hit.\n"


def test_a_plugin_that_cannot_be_imported_is_named(regesta, site):
    edit(site / "regesta_example/cards.py", "from msgspec", "from absent")
    done = regesta("run")
    assert done.status == 2
    assert 'sink "cards" of regesta-example 1.0 cannot be loaded' in done.stderr


def test_the_manual_shows_these_very_files():
    files = [*PACKAGE.glob("*.toml"), *PACKAGE.glob("*/[a-z]*.py"), *PROJECT.glob("*.toml")]
    on_page = [block for block in blocks("python", "toml") if block.page == PAGE]
    shown = [block.text for block in on_page if block.section != "A first plugin"]
    assert sorted(shown) == sorted(file.read_text() for file in files)


def test_the_package_needs_only_public_names_and_the_manual_has_them_all():
    code = "".join(file.read_text() for file in PACKAGE.glob("*/*.py"))
    assert set(re.findall(r"^(?:from|import) (regesta\S*)", code, re.M)) == {"regesta.plugin"}
    assert [name for name in plugin.__all__ if f"`{name}" not in PAGE.read_text()] == []
