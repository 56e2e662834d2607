import pytest

from support.projects import Library
from support.serving import Api, application

OBJECTS = [
    {
        "id": "jug",
        "record_id": "K 12",
        "source_id": "tin",
        "title": "Krug mit Reiher",
        "title_language": "de",
        "titles": {"de": ["Krug mit Reiher"], "en": ["Jug with a heron", "Heron jug"]},
        "description": "Ein Reiher im Schilf.\nMit Deckel.",
        "description_language": "de",
        "descriptions": {"de": ["Ein Reiher im Schilf.", "Mit Deckel."], "nl": ["Een", "reiger"]},
        "object_types": ["Krug"],
        "keywords": ["Vogel", "Fluss"],
        "materials": ["Ton", "Zinn"],
        "techniques": ["glasiert"],
        "places": [
            {"name": "Holland"},
            {"name": "Delft", "country": "Niederlande", "point": "POINT(4.36 52.01)"},
        ],
        "date": "um 1720",
        "years": {"earliest": 1715, "latest": 1725},
        "epoch": "Barock",
        "images": [
            {
                "url": "https://museum.example/jug.jpg?size=2",
                "caption": "Vorderseite",
                "rights": "https://rights.example/by",
                "creator": "Ole Brack",
            }
        ],
        "institution": "Stadtmuseum",
        "price": "zwölftausend",
    },
    {
        "id": "lamp",
        "title": "Öllampe",
        "keywords": ["Vogel"],
        "materials": ["Ton"],
        "places": [{"name": "Korinth", "country": "Griechenland", "point": "POINT(22.9 37.9)"}],
        "years": {"earliest": -44, "latest": 14},
        "epoch": "Antike",
    },
    {
        "id": "odd",
        "title": [1906],
        "materials": "Ton",
        "places": {"name": ["Wehrau"], "point": "somewhere"},
        "date": "unbestimmt",
        "images": [
            {"url": "/srv/scans/odd.tif"},
            {"url": "javascript:alert(1)"},
            {"caption": "lost"},
        ],
        "url": "javascript:alert(1)",
    },
    {"id": "bare"},
]
HIDDEN = {
    "id": "loan",
    "title": "Krug aus Privatbesitz",
    "materials": ["Gold"],
    "epoch": "Gotik",
    "places": [{"country": "Schweiz", "point": "POINT(8 47)"}],
    "images": [{"url": "https://museum.example/loan.jpg"}],
    "shown": False,
}


def _museum(folder):
    library = Library(folder)
    flag = {"shown": {"role": "visible"}}
    library.settings["schema"] = {"extends": "museum", "open": True, "fields": flag}
    library.write("data/objects.jsonl", [*(each | {"shown": True} for each in OBJECTS), HIDDEN])
    assert library.run().exit_status == 0
    return library


@pytest.fixture
def museum(tmp_path):
    """Four objects and a hidden one, for a test to change."""
    return _museum(tmp_path)


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    with application(_museum(tmp_path_factory.mktemp("museum")).project) as client:
        yield Api(client)
