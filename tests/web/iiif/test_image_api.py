import json
import random

import pytest
import pyvips
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageChops, ImageStat

from regesta.images.copies import Copies
from regesta.images.pyramid import ImageView
from regesta.web.app import create_app
from regesta.web.iiif import image_api
from regesta.web.iiif.image_api import IiifError, read_view
from support.images import Museum, faults, is_near, opened, picture
from support.serving import Api, application, serving

WHOLE = "full/max/0/default.png"


def stripes(width, height):
    """Black and white by turns, each two pixels wide."""
    columns = pyvips.Image.xyz(width, height)[0]
    return (columns % 4 < 2).copy(interpretation="b-w").write_to_buffer(".png")


@pytest.fixture(scope="module")
def museum(tmp_path_factory):
    from iiif_validator.validator import ValidationInfo

    museum = Museum(tmp_path_factory.mktemp("iiif"), largest_side=1024, limits={"InC": 256})
    squares = Image.new("RGB", (1000, 1000))
    for x, column in enumerate(ValidationInfo().colorInfo):
        for y, colour in enumerate(column):
            squares.paste(colour, (x * 100, y * 100, x * 100 + 100, y * 100 + 100))
    squares.save(museum.write("data/squares.png", b""))
    museum.write("data/stripes.png", stripes(2049, 1027))
    capped = [{"url": "stripes.png", "rights_label": "InC"}]
    museum.hold(squares="squares.png", stripes="stripes.png", capped=capped)
    museum.run()
    museum.services = {id: museum.pictures(id)[0].service for id in museum.documents()}
    return museum


@pytest.fixture(scope="module")
def client(museum):
    with serving(museum.folder) as client:
        yield client


@pytest.mark.parametrize(("version", "checks"), [("2.0", 30), ("3.0", 32)])
def test_the_iiif_validator_passes_at_level_2(museum, client, version, checks, monkeypatch):
    from iiif_validator import validator

    monkeypatch.setenv("no_proxy", "*")
    random.seed(2)
    suite = validator.TestSuite(validator.ValidationInfo())
    names = [name for name, it in suite.list_tests(version).items() if it["level"] <= 2]
    # It wants 400 for a large "!w,h", against the specification. Its other sizes are tested below.
    names = [name for name in names if name != "size_noup"]
    key, server = museum.services["squares"].rpartition("/")[2], client.base_url.netloc.decode()
    failures = {}
    for name in names:
        result = validator.ImageAPI(key, server, f"iiif/{version[0]}", version=version, debug=False)
        suite.run_test(name, result)
        failures |= {name: str(result.exception)} if result.exception else {}
    assert (len(names), failures) == (checks, {})


def test_every_tile_and_size_that_is_offered_can_be_had(museum, client):
    service = museum.services["stripes"]
    info = client.get(f"{service}/info.json").json()
    assert info["tiles"] == [{"width": 512, "height": 512, "scaleFactors": [1, 2, 4, 8]}]
    asked = [("full", it["width"], it["height"]) for it in info["sizes"]]
    for factor in (1, 2, 4):
        span = 512 * factor
        for x, y in ((x, y) for x in range(0, 2049, span) for y in range(0, 1027, span)):
            w, h = min(span, 2049 - x), min(span, 1027 - y)
            asked.append((f"{x},{y},{w},{h}", -(-w // factor), -(-h // factor)))
    for region, w, h in asked:
        assert opened(client.get(f"{service}/{region}/{w},{h}/0/default.jpg")).size == (w, h)


@pytest.mark.parametrize(
    ("version", "parameters", "answer"),
    [
        (3, "full/max/0/default.jpg", (1024, 513)),
        (3, "square/^max/!90/gray.webp", (1024, 1024)),
        (3, "2000,1000,500,500/max/270/bitonal.png", (27, 49)),
        (3, "full/1025,/0/default.jpg", 400),
        (2, "full/full/0/default.jpg", 404),
        (2, "0,0,50,20/!360,360/0/default.jpg", (50, 20)),
        (3, "0,0,50,20/!360,360/0/default.jpg", (50, 20)),
        (3, "full/!5000,5000/0/default.jpg", (1024, 513)),
        (3, "0,0,50,20/^!360,360/0/default.jpg", 501),
        (3, "0,0,50,20/100,40/0/default.jpg", 400),
        (3, "0,0,50,20/,40/0/default.jpg", 400),
        (3, "0,0,50,20/pct:200/0/default.jpg", 400),
        (3, "0,0,50,20/^100,/0/default.jpg", 501),
        (3, "2049,0,5,5/max/0/default.jpg", 400),
        (3, "full/0,/0/default.jpg", 400),
        (3, "full/max/45/default.jpg", 400),
    ],
)
def test_a_request_is_answered_or_refused_as_specified(museum, client, version, parameters, answer):
    service = museum.services["stripes"].replace("/3/", f"/{version}/")
    reply = client.get(f"{service}/{parameters}")
    assert (opened(reply).size if reply.is_success else reply.status_code) == answer
    assert reply.headers["access-control-allow-origin"] == "*"


def test_no_tile_of_a_capped_image_shows_more_than_the_cap(museum, client):
    free, capped = museum.services["stripes"], museum.services["capped"]

    def contrast(service, region):
        tile = opened(client.get(f"{service}/{region}/max/0/default.png"))
        darkest, lightest = tile.convert("L").getextrema()
        return lightest - darkest

    assert contrast(free, "100,100,8,8") > 200
    assert contrast(capped, "100,100,8,8") < 20
    assert contrast(capped, "pct:40,40,2,2") < 20
    info = client.get(f"{capped}/info.json").json()
    assert (info["width"], info["height"]) == opened(client.get(f"{capped}/{WHOLE}")).size
    assert (info["width"], info["height"]) == (256, 128)
    assert client.get(f"{capped}/0,0,8,8/64,/0/default.png").status_code == 400


def test_addresses_are_those_that_the_proxy_was_asked_for(museum, client):
    service = museum.services["squares"]
    headers = {"Host": "localhost", "X-Forwarded-Proto": "https"}
    info = client.get(f"{service}/info.json", headers=headers).json()
    assert info["id"] == f"https://localhost{service}"


def test_a_browser_need_not_load_a_tile_twice(museum, client):
    address = f"{museum.services['squares']}/full/10,/0/default.jpg"
    first = client.get(address)
    assert first.headers["cache-control"].startswith("private")
    assert client.get(address, headers={"If-None-Match": first.headers["etag"]}).status_code == 304
    assert client.options(address).headers["access-control-allow-headers"] == "*"


def test_the_cache_keeps_the_latest_views_within_its_bound(museum, monkeypatch):
    made = []
    monkeypatch.setattr(image_api, "render", lambda *given: made.append(given[2]) or bytes(200_000))
    cache, facts = image_api.TileCache(megabytes=1), museum.pictures("squares")[0].facts
    for side in (1, 1, 2, 3, 4, 5, 5, 1):
        cache.get(Copies(museum.folder), facts, ImageView((9, 9), (0, 0, 9, 9), (side, side)))
    assert [view.size[0] for view in made] == [1, 2, 3, 4, 5, 1]


def _hide(museum):
    museum.hold(jug={"images": [{"url": "jug.png"}], "shown": False}, other={})


def _delete(museum):
    museum.hold(other={})


def _unlink(museum):
    museum.hold(jug={}, other={})


def _make_private(museum):
    museum.fields["images.url"] = {"role": "image", "public": False}


def _withhold(museum):
    museum.images["limits"] = {"*": "withheld"}


@pytest.mark.parametrize("change", [_hide, _delete, _unlink, _make_private, _withhold])
def test_an_image_is_gone_at_once_though_it_is_cached(tmp_path, monkeypatch, change):
    museum = Museum(tmp_path)
    museum.write("data/jug.png", picture())
    museum.hold(jug="jug.png", other={})
    museum.run()
    service = museum.pictures("jug")[0].service
    addresses = [f"{service}/{WHOLE}", f"{service}/info.json", "/iiif/objects/jug/manifest.json"]
    with application(museum.project) as client:
        replies = [client.get(each) for each in addresses]
        assert [reply.status_code for reply in replies] == [200] * 3
        change(museum)
        monkeypatch.setattr("regesta.pipeline.run.image_step", lambda *_: None)  # not its merit
        museum.run()
        known = {"If-None-Match": replies[0].headers["etag"]}
        assert [client.get(each, headers=known).status_code for each in addresses] == [404] * 3


def test_graphql_tells_what_the_file_holds_and_nothing_of_a_limited_images_address(tmp_path):
    museum = Museum(tmp_path, limits={"InC": "withheld"})
    museum.settings["web"] = {"url": "https://museum.example/"}
    size = len(museum.write("data/jug.png", picture(60, 80, (0, 0, 0))).read_bytes())
    museum.hold(jug=[{"url": "jug.png"}, {"url": "https://a.example/loan", "rights_label": "InC"}])
    museum.run()
    service = f"https://museum.example{museum.pictures('jug')[0].service}"
    query = """{ museumObject(where: {id: "jug"}) { images {
      previewUrl externalIds { identifier } file { name sizeInBytes }
      metadata { width height orientation primaryColor colorSpace } } } }"""
    with application(museum.project) as client:
        shown, withheld = Api(client).data(query)["images"]
        found = Api(client).data('{ search { edges { node { fields(names: ["images"]) } } } }')
    assert shown == {
        "previewUrl": f"{service}/full/60,80/0/default.jpg",
        "externalIds": [{"identifier": f"{service}{it}"} for it in ("/full/max/0/default.jpg", "")],
        "file": {"name": "jug.png", "sizeInBytes": size},
        "metadata": {
            "width": 60,
            "height": 80,
            "orientation": "PORTRAIT",
            "primaryColor": "#000000",
            "colorSpace": "RGB",
        },
    }
    assert withheld["previewUrl"] is None
    assert "jug.png" in json.dumps(found)
    assert "loan" not in json.dumps([withheld, found])


def test_every_awkward_file_behaves_as_its_readme_says(tmp_path, shared):
    folder = shared / "data/images"
    museum = Museum(tmp_path, folders=[str(folder / "awkward")])
    names = sorted(path.name for path in (folder / "awkward").iterdir())
    museum.hold(all=[{"url": name} for name in names])
    assert faults(museum.run()) == {
        "it is not JPEG, PNG, TIFF, WebP or GIF": 1,
        "the image is damaged or cut short": 1,
    }
    with application(museum.project) as client:
        shown = {
            each.link.text: opened(client.get(f"{each.service}/{WHOLE}"))
            for each in museum.pictures("all")
            if each.is_shown
        }
    assert set(names) - set(shown) == {"truncated.jpg", "html-not-an-image.jpg"}
    truth = Image.open(folder / "jpg/met-436535.jpg")

    def error(image, expected=truth):
        assert image.size == expected.size
        return max(ImageStat.Stat(ImageChops.difference(image, expected.convert("RGB"))).mean)

    for name in ("exif-orientation-6.jpg", "exif-orientation-2.jpg", "rgb-16bit.tif"):
        assert error(shown.pop(name)) < 6, name
    assert error(shown.pop("palette.gif")) < 10
    assert error(shown.pop("cmyk-no-profile.jpg")) < 30
    assert error(shown.pop("grey-16bit.tif"), truth.convert("L")) < 8
    assert error(shown.pop("png-named-as.jpg"), truth.resize((128, 101))) < 10
    pyramid = shown.pop("pyramid-tiled.tif")
    assert pyramid.size == (1500, 2000)
    assert error(pyramid, Image.open(folder / "awkward/pyramid-tiled.tif")) < 6
    framed = shown.pop("alpha-hidden-magenta.png")
    assert error(framed.crop((50, 50, 562, 455))) < 6
    assert all(is_near(framed.getpixel(at), (255, 255, 255)) for at in [(5, 5), (600, 250)])
    assert shown == {}


_NUMBER = st.integers(0, 300).map(str) | st.sampled_from(["", "9" * 10, "0.001", "1e3", "-1"])


def _part(count, *starts):
    numbers = st.lists(_NUMBER, min_size=count, max_size=count).map(",".join)
    return st.builds(str.__add__, st.sampled_from(starts), numbers)


@given(
    st.sampled_from([2, 3]),
    st.sampled_from(["full", "square"]) | _part(4, "", "pct:"),
    st.sampled_from(["max", "full"]) | _part(2, "", "!", "^", "^!") | _part(1, "pct:"),
)
def test_a_view_never_leaves_the_image_or_the_limit(version, region, size):
    try:
        view = read_view(version, f"{region}/{size}/0/default.jpg", (200, 130), 150)
    except IiifError:
        return
    x, y, w, h = view.region
    assert (x + w <= 200, y + h <= 130) == (True, True)
    assert 1 <= view.size[0] <= min(w, 150)
    assert 1 <= view.size[1] <= min(h, 150)


def test_a_large_image_waits_on_disk_for_a_client_that_does_not_read(tmp_path):
    museum = Museum(tmp_path)
    noise = Image.frombytes("RGB", (1200, 1200), random.Random(1).randbytes(1200 * 1200 * 3))
    noise.save(museum.write("data/noise.png", b""))
    museum.hold(noise="noise.png")
    museum.run()
    path = f"{museum.pictures('noise')[0].service}/{WHOLE}"
    blocks = []

    def recording(app):
        async def record(scope, receive, send):
            async def keep(message):
                blocks.append(len(message.get("body", b"")))
                await send(message)

            await app(scope, receive, keep)

        return record

    with TestClient(recording(create_app(museum.project))) as client:
        assert opened(client.get(path)).size == (1200, 1200)
    assert sum(blocks) > 2_000_000
    assert max(blocks) < 300_000
