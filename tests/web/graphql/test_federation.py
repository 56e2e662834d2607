"""Apollo's own libraries, installed outside the tree, against a running server."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from support.npm import install_package
from support.serving import serving

QUIET = {"APOLLO_TELEMETRY_DISABLED": "true", "DO_NOT_TRACK": "1"}


@pytest.fixture
def apollo(tmp_path_factory):
    return install_package(Path(__file__).parent / "apollo", tmp_path_factory.mktemp("apollo"))


@pytest.mark.slow
@pytest.mark.npm
def test_apollo_composes_the_subgraph_and_its_gateway_resolves_objects(apollo, museum):
    query = """{
      highlights { title { content } images { file { name } project { id } } }
      museumObject(where: {id: "lamp"}) { dateRange { start } }
    }"""
    environment = {name: it for name, it in os.environ.items() if not name.startswith("APOLLO_")}
    with serving(museum.folder) as client:
        command = ["node", "gateway.js", str(client.base_url.join("/graphql")), query]
        done = subprocess.run(
            command,
            cwd=apollo,
            env=environment | QUIET,
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert done.returncode == 0, done.stderr
    image = {"file": {"name": "jug.jpg"}, "project": {"id": "collection"}}
    assert json.loads(done.stdout) == {
        "data": {
            "highlights": [
                {"title": {"content": "Öllampe"}, "images": []},
                {"title": {"content": "Krug mit Reiher"}, "images": [image]},
            ],
            "museumObject": {"dateRange": {"start": "-000044-01-01T00:00:00Z"}},
        }
    }
