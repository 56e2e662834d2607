import pytest

from support.images import Museum, picture
from support.portal import HOSTILE, Reading
from support.serving import application, serving

JUG = {
    "title": "Krug mit Reiher",
    "title_language": "de",
    "titles": {"de": ["Krug mit Reiher"], "en": ["Jug with a heron"]},
    "description": "Ein Reiher im Schilf.\nMit Deckel.",
    "description_language": "de",
    "descriptions": {"de": ["Ein Reiher im Schilf.", "Mit Deckel."], "nl": ["Een reiger."]},
    "creators": ["Ada Weir"],
    "people": [{"name": "Ada Weir", "role": "potter", "maker": True}, {"name": "Ole Brack"}],
    "materials": ["Clay", "Tin"],
    "places": [{"name": "Delft", "point": "POINT(4.36 52.01)"}],
    "years": {"earliest": 1715, "latest": 1725},
    "epoch": "Barock",
    "url": "https://museum.example/jug",
    "images": [
        {
            "url": "jug.jpg",
            "rights": "https://creativecommons.org/licenses/by/4.0/",
            "credit": "Town Museum",
        },
        {"url": "lid.png", "caption": "The lid"},
    ],
    "price": "twelve thousand",
}
LAMP = {
    "title": "Oil lamp",
    "materials": ["Clay"],
    "places": [{"name": "Corinth", "point": "POINT(22.9 37.9)"}],
    "years": {"earliest": -44, "latest": 14},
    "images": [{"url": "https://elsewhere.example/lamp.jpg"}, {"url": "lid.png", "rights": "Loan"}],
}
ODD = {
    **dict.fromkeys(["title", "description", "date", "institution"], HOSTILE),
    **{name: [HOSTILE] for name in ("creators", "materials")},
    "title_language": '"x',
    "url": "javascript:alert(1)",
    "images": [
        {"url": "lid.png", "caption": HOSTILE, "rights": "javascript:alert(2)", "credit": HOSTILE},
        {"url": "javascript:alert(3)"},
    ],
}
LOAN = {"title": "Krug aus Privatbesitz", "materials": ["Gold"], "shown": False}
TILES = {
    f"tile-{n:02}": {"title": f"Tile {n}", "materials": [f"Glaze {n % 9}"], "years": 1900 + n}
    for n in range(27)
}


@pytest.fixture(scope="session")
def town_museum(tmp_path_factory):
    """Thirty objects and a hidden one. Tests leave it as it is."""
    museum = Museum(tmp_path_factory.mktemp("portal"), limits={"Loan": "withheld"})
    museum.write("data/jug.jpg", picture(3000, 2000, suffix=".jpg"))
    museum.write("data/lid.png", picture(300, 200))
    museum.hold(jug=JUG, lamp=LAMP, loan=LOAN, **{'odd/"<b>?#': ODD}, **TILES)
    museum.run()
    return museum


@pytest.fixture(scope="session")
def portal(town_museum):
    with application(town_museum.project) as client:
        yield Reading(client)


@pytest.fixture(scope="module")
def address(town_museum):
    with serving(town_museum.folder) as client:
        yield client.base_url
