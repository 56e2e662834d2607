import pytest

from support.images import Museum, opened, picture
from support.serving import application

ORIGIN = "https://museum.example"
ID = "K 12/ä?"
ADDRESS = "/iiif/objects/K%2012%2F%C3%A4%3F/manifest.json"


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manifests")
    museum = Museum(folder, hosts=["img.museum.example"], limits={"Loan": "withheld"})
    museum.settings["web"] = {"url": ORIGIN}
    museum.write("data/jug.png", picture())
    deed = "https://creativecommons.org/licenses/by/4.0/deed.de"
    jug = {
        "title": "<b>Krug</b>",
        "title_language": "de",
        "description": "<img src=x onerror=alert(1)>",
        "materials": ["Ton"],
        "url": "javascript:alert(1)",
        "price": "zwölftausend",
        "images": [
            {"url": "jug.png", "caption": "Vorn", "rights": deed, "creator": "Ole Brack"},
            {"url": "https://img.museum.example/back side.jpg", "rights": "https://a.example/r"},
            {"url": "https://elsewhere.example/third.jpg"},
            {"url": "https://img.museum.example/loan.jpg", "rights_label": "Loan"},
            {"url": "lost.png"},
        ],
    }
    museum.hold(**{ID: jug}, bare={})
    museum.run()
    with application(museum.project) as client:
        yield client


def test_a_manifest_is_valid(client):
    from iiif_prezi3 import Manifest

    reply = client.get(ADDRESS)
    assert reply.headers["content-type"] == (
        'application/ld+json;profile="http://iiif.io/api/presentation/3/context.json"'
    )
    assert reply.headers["access-control-allow-origin"] == "*"
    assert str(Manifest(**reply.json()).id) == ORIGIN + ADDRESS


def test_there_is_a_canvas_for_each_picture_that_is_shown(client):
    ours, theirs = client.get(ADDRESS).json()["items"]
    assert (ours["label"], ours["width"], ours["height"]) == ({"none": ["Vorn"]}, 80, 60)
    assert ours["rights"] == "http://creativecommons.org/licenses/by/4.0/"
    assert ours["requiredStatement"]["value"]["none"][0] == "Ole Brack"
    (painting,) = ours["items"][0]["items"]
    assert painting["target"] == ours["id"]
    assert opened(client.get(painting["body"]["id"].removeprefix(ORIGIN))).size == (80, 60)
    assert "rights" not in theirs
    assert theirs["items"][0]["items"][0]["body"] == {
        "id": "https://img.museum.example/back%20side.jpg",
        "type": "Image",
    }


def test_a_records_text_stays_text_and_what_is_private_stays_out(client):
    reply = client.get(ADDRESS)
    manifest = reply.json()
    assert manifest["label"] == {"de": ["<b>Krug</b>"]}  # a label is never read as HTML
    assert manifest["summary"] == {"none": ["<span>&lt;img src=x onerror=alert(1)&gt;</span>"]}
    assert manifest["metadata"] == [{"label": {"none": ["Materials"]}, "value": {"none": ["Ton"]}}]
    assert [it for it in ("javascript", "zwölf", "loan", "elsewhere") if it in reply.text] == []


@pytest.mark.parametrize("id", ["bare", "unknown", "%00"])
def test_without_a_picture_there_is_no_manifest(client, id):
    assert client.get(f"/iiif/objects/{id}/manifest.json").status_code == 404
