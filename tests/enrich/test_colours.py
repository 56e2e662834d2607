import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter

import regesta
from regesta.enrich.colours.names import SWATCHES, name_of, parse_colour
from regesta.enrich.colours.oklab import to_polar
from regesta.enrich.colours.palette import colours_of, parts_of, sample
from regesta.errors import ConfigError
from regesta.images.copies import Copies
from regesta.images.pyramid import Preparer
from support.engines import ENGINES, counts, ids, new_sink
from support.images import Museum, is_near

RED, BLUE, YELLOW = "#c82828", "#2850b4", "#f0d23c"


def png(image):
    image.save(buffer := io.BytesIO(), "png")
    return buffer.getvalue()


def stripes(*shares, size=(400, 300)):
    """Pairs of a colour and its percentage, from left to right."""
    image, left = Image.new("RGB", size), 0
    for colour, percent in shares:
        image.paste(colour, (left, 0, left := left + size[0] * percent // 100, size[1]))
    return image


def on(backdrop, thing, mode="RGB"):
    image = Image.new(mode, (thing.width + 200, thing.height + 200), backdrop)
    image.paste(thing, (100, 100))
    return image


def ratios(colours):
    assert len({it.name for it in colours}) == len(colours), colours
    return {it.name: pytest.approx(it.ratio, abs=1.5) for it in colours}


@pytest.fixture
def prepared(tmp_path):
    def prepare(original):
        copies = Copies(tmp_path)
        given = png(original) if isinstance(original, Image.Image) else original
        facts = Preparer(copies, 100).prepare(given)
        return copies.path_of(facts.digest), facts.transparency

    return prepare


@pytest.fixture
def colours(prepared):
    return lambda original: colours_of(*prepared(original), 7)


@pytest.mark.parametrize("size", [(100, 80), (400, 300), (3000, 700)])
def test_known_colours_get_their_ratios_and_no_backdrop(colours, size):
    found = colours(stripes((RED, 50), (BLUE, 30), (YELLOW, 20), size=size))
    assert ratios(found.palette) == {"red": 50, "blue": 30, "yellow": 20}
    assert is_near(parse_colour(found.palette[0].hex), (200, 40, 40))
    assert found.background == []


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        ([(RED, 100)], {"red": 100}),
        ([("white", 100)], {"white": 100}),
        ([("white", 50), ("black", 50)], {"white": 50, "black": 50}),
        ([(BLUE, 90), (YELLOW, 10)], {"blue": 90, "yellow": 10}),
        ([("white", 40), (RED, 20), ("white", 40)], {"white": 80, "red": 20}),
    ],
)
def test_a_plain_area_is_no_backdrop_unless_it_surrounds_something(colours, shares, expected):
    found = colours(stripes(*shares))
    assert (ratios(found.palette), found.background) == (expected, [])


@pytest.mark.parametrize("size", [(8, 8), (2, 900), (900, 3)])
def test_the_thinnest_pictures_have_a_palette(colours, size):
    assert ratios(colours(Image.new("RGB", size, BLUE)).palette) == {"blue": 100}


@pytest.mark.parametrize("backdrop", ["white", "grey", "black", "green"])
def test_ratios_are_of_the_object_alone(colours, backdrop):
    found = colours(on(SWATCHES[backdrop], stripes((RED, 75), (BLUE, 25))))
    assert ratios(found.palette) == {"red": 75, "blue": 25}
    assert ratios(found.background) == {backdrop: 100}


def test_a_graded_grainy_backdrop_takes_the_shadow_and_the_gap_in_a_handle(colours):
    grey = np.linspace(130, 215, 400)[:, None] + np.random.default_rng(1).normal(0, 1.5, (400, 400))
    image, shadow = (
        Image.fromarray(grey.astype(np.uint8)).convert("RGB"),
        Image.new("L", (400, 400)),
    )
    ImageDraw.Draw(shadow).ellipse((150, 280, 370, 330), 110)
    image.paste("black", mask=shadow.filter(ImageFilter.GaussianBlur(12)))
    ImageDraw.Draw(image).ellipse((90, 90, 310, 310), outline=RED, width=60)
    found = colours(image)
    assert sum(it.ratio for it in found.palette if it.name == "red") > 95
    assert {it.name for it in found.background} == {"grey"}


def test_a_black_object_that_touches_the_frame_is_no_part_of_a_white_backdrop(colours):
    image = Image.new("RGB", (400, 400), "white")
    ImageDraw.Draw(image).ellipse((100, 100, 300, 460), "#141414")
    found = colours(image)
    assert (found.palette[0].name, ratios(found.background)) == ("black", {"white": 100})


def test_what_is_transparent_counts_for_nothing(colours):
    found = colours(on((255, 0, 255, 0), stripes((RED, 75), (BLUE, 25)), "RGBA"))
    assert (ratios(found.palette), found.background) == ({"red": 75, "blue": 25}, [])


@pytest.mark.parametrize("size", [(400, 300), (1500, 240)])
def test_a_cut_outs_own_white_counts(colours, size):
    thing = stripes((BLUE, 25), ("white", 50), (BLUE, 25), size=size)
    found = colours(on((0, 0, 0, 0), thing, "RGBA"))
    assert 30 < {it.name: it.ratio for it in found.palette}["white"] < 55


def test_an_alpha_channel_that_hides_nothing_leaves_a_white_backdrop(colours):
    assert ratios(colours(on("white", stripes((RED, 100)), "RGBA")).background) == {"white": 100}


def test_shiny_colours_are_the_saturated_ones_in_that_order(colours):
    found = colours(stripes(("#909090", 40), ("#7f9fd0", 30), ("#0a0502", 20), ("#f01010", 10)))
    assert [it.name for it in found.shiny] == ["red", "blue"]


def test_every_vase_stands_on_a_backdrop_that_is_not_in_its_palette(prepared, shared):
    vases = sorted((shared / "data/images/jpg").glob("lma-*"))
    assert vases
    for path in vases:
        pixels = sample(prepared(path)[0])
        shown, backdrop = parts_of(pixels, False)
        assert backdrop[-1, 0], path.name
        assert 0.05 < shown.mean() < 0.85, path.name
        is_like_paper = np.ptp(pixels, axis=2) < 12
        assert (is_like_paper & (pixels.min(axis=2) > 150))[shown].mean() < 0.1, path.name


@pytest.mark.parametrize(
    "name",
    ["exif-orientation-6.jpg", "alpha-hidden-magenta.png", "rgb-16bit.tif", "palette.gif"],
)
def test_an_awkward_file_has_the_colours_of_the_plain_one(colours, shared, name):
    def mean(palette):
        return sum(np.array(parse_colour(it.hex)) * it.ratio / 100 for it in palette)

    plain = colours(shared / "data/images/jpg/met-436535.jpg")
    found = colours(shared / "data/images/awkward" / name)
    assert plain.background == found.background == []
    assert is_near(mean(found.palette), mean(plain.palette))
    assert {"pink", "purple"}.isdisjoint(it.name for it in found.palette)


@pytest.mark.parametrize(
    ("name", "examples"),
    {
        "red": "#ff0000 #ff0015 #800000 #dc143c",
        "orange": "#ffa500 #ff7f00 #d9853f",
        "yellow": "#ffff00 #ffd700 #f0e68c",
        "green": "#00ff00 #008000 #808000 #556b2f",
        "turquoise": "#40e0d0 #00ffff #008080",
        "blue": "#0000ff #000080 #87ceeb #4682b4",
        "purple": "#800080 #8a2be2 #4b0082",
        "pink": "#ff69b4 #ffc0cb #ff00ff",
        "brown": "#8b4513 #a0522d #d2b48c #43301e",
        "grey": "#808080 #c0c0c0 #404040",
        "white": "#fffff0 #f5f5f5",
        "black": "#000000 #1c1812",
    }.items(),
)
def test_colours_get_the_names_that_people_give_them(name, examples):
    named = {it: name_of(*to_polar(parse_colour(it))) for it in [name, *examples.split()]}
    assert named == dict.fromkeys(named, name)


@settings(max_examples=30)
@given(st.tuples(*[st.integers(0, 255)] * 3))
def test_a_colour_is_read_however_it_is_written(rgb):
    digits = bytes(rgb).hex()
    assert {parse_colour(it) for it in (digits, f" #{digits.upper()}", f"RGB{rgb}")} == {rgb}


@pytest.mark.parametrize("text", ["", "#12", "rgb(256, 0, 0)", "mauve"])
def test_what_is_no_colour_is_refused_with_an_example(text):
    with pytest.raises(ConfigError, match="#cc3333"):
        parse_colour(text)


def museum_of(folder, **settings):
    museum = Museum(folder)
    museum.settings |= {"enrich": {"colours": {}}, **settings}
    pictures = {
        "all": stripes((RED, 100)),
        "half": stripes((RED, 50), (YELLOW, 50)),
        "touch": stripes((RED, 5), (BLUE, 95)),
        "darker": stripes(("#a82420", 50), (YELLOW, 50)),
        "backed": on(RED, stripes((BLUE, 100))),
    }
    for name, image in pictures.items():
        museum.write(f"data/{name}.png", png(image))
    objects = {
        name: {"images": [{"url": f"{name}.png"}], "materials": ["silk" if "l" in name else "clay"]}
        for name in pictures
    }
    objects["backed"]["images"].append({"url": "all.png"})
    museum.hold(**objects, secret=objects["all"] | {"shown": False}, bare={})
    return museum


@pytest.mark.parametrize("engine", ENGINES)
def test_objects_are_found_by_closeness_and_share_under_the_filters(request, tmp_path, engine):
    museum = museum_of(tmp_path, sinks={"search": new_sink(request, engine)})
    if engine == "solr":
        regesta.solr_schema(museum.project, apply=True)
    museum.run()
    with regesta.Catalogue(museum.project) as catalogue:
        red = catalogue.by_colour(RED, regesta.Query(facets=["colours.names"]))
        assert (red.total, ids(red)) == (5, ["all", "backed", "half", "darker", "touch"])
        assert red.items[1].view == red.items[1].links[1].key
        assert counts(red) == {"colours.names": [("red", 3), ("blue", 2), ("yellow", 2)]}
        clay = regesta.Query(filters={"materials": ["clay"]}, offset=1)
        assert ids(catalogue.by_colour("rgb(200, 40, 40)", clay)) == ["darker", "touch"]
        assert ids(catalogue.by_colour("#00f")) == ["backed", "touch"]
        assert ids(catalogue.by_colour("green")) == []
        blue = catalogue.search(regesta.Query(filters={"colours.names": ["blue"]}, sort="title"))
        assert ids(blue) == ["backed", "touch"]


def test_each_view_has_its_colours_and_the_search_follows_a_changed_picture(tmp_path):
    museum = museum_of(tmp_path)
    museum.run()
    with regesta.Catalogue(museum.project) as catalogue:
        main, other = catalogue.get(["backed"])[0].fields["colours"]
        assert [main["image"], other["image"]] == [
            it.key for it in catalogue.get(["backed"])[0].links
        ]
        assert (main["names"], main["made_by"]) == (["blue"], "regesta colours 1")
        assert main["background"][0]["name"] == other["palette"][0]["name"] == "red"
        assert ids(catalogue.by_colour("green")) == []
        museum.write("data/half.png", png(stripes(("green", 100))))
        museum.run()
        assert ids(catalogue.by_colour("green")) == ["half"]
    assert regesta.update_enrichments(museum.project).computed == {"colours": 0}


def test_a_withheld_image_and_private_colours_match_nothing_before_any_run(tmp_path):
    museum = museum_of(tmp_path)
    museum.hold(**{it: {"images": [{"url": f"{it}.png"}], "rights": it} for it in ("all", "half")})
    museum.run()
    museum.images["limits"] = {"all": "withheld"}
    with regesta.Catalogue(museum.project) as catalogue:
        assert ids(catalogue.by_colour(RED)) == ["half"]

    museum.fields["colours"] = {"type": "object", "public": False}
    museum.run()
    with regesta.Catalogue(museum.project) as catalogue:
        assert ids(catalogue.by_colour(RED)) == []
