import re

import pytest

from regesta.errors import ConfigError
from regesta.web.portal.layout import Layout
from support.portal import portal_of

LOGO = '<svg xmlns="http://www.w3.org/2000/svg"/>'


@pytest.fixture
def books(plain_library):
    plain_library.settings["schema"] = "finc"
    book = {"title": "Weirs", "format": "Book", "language": "Dutch", "rvk_facet": "ZI 1"}
    plain_library.write("data/books.jsonl", [book | {"id": "b1"}, {"id": "b2"}])
    return plain_library


def test_title_logo_and_languages_are_the_institutions(books):
    books.write("logo.svg", LOGO)
    title = {"de": "Bücherei <Orm>", "nl": "Boekerij"}
    with portal_of(books, title=title, logo="logo.svg", languages=["de", "nl"]) as portal:
        page = portal.open("/?lang=en", accept_language="en")

        assert page.texts("//head/title") == ["Bücherei <Orm>"]
        assert page.texts('//nav[@class="languages"]/a') == ["de", "nl"]
        assert page.follow("nl").texts("//head/title") == ["Boekerij"]
        assert portal.client.get(page.texts("//header//img/@src")[0]).text == LOGO


def test_notices_are_markdown_files_or_links(books):
    books.write("imprint.md", "\ufeff# Imprint\n\n**Orm** <script>1</script> [x](javascript:1)")
    books.write("impressum.md", "Stadt Orm")
    imprint = {"en": "imprint.md", "de": "impressum.md"}
    with portal_of(books, imprint=imprint, privacy="https://orm.example/privacy") as portal:
        front = portal.open("/")
        page = front.follow("Imprint")

        assert front.texts("//footer//a/@href") == ["/imprint", "https://orm.example/privacy"]
        assert page.heading == "Imprint"
        assert page.texts("//main//p") == ["Orm <script>1</script> [x](javascript:1)"]
        assert page.follow("de").texts("//main//p") == ["Stadt Orm"]


def test_facets_and_labels_can_be_chosen(books):
    labels = {"rvk_facet": {"en": "Shelf"}}
    with portal_of(books, facets=["rvk_facet", "format"], labels=labels) as portal:
        assert portal.open("/").facets == {"Shelf": ["ZI 1 1"], "Type": ["Book 1"]}
        assert portal.open("/object/b1").rows["Shelf"] == ["ZI 1"]


def test_only_configured_hosts_join_the_policy(books):
    books.settings["images"] = {"hosts": ["images.orm.example"]}
    with portal_of(books, tiles="https://{s}.tiles.example/{z}/{x}/{y}.png?key=1") as portal:
        policy = portal.open("/").reply.headers["content-security-policy"]

    assert "img-src 'self' data: images.orm.example https://*.tiles.example;" in policy


def test_pale_colours_stay_legible(tmp_path):
    frame = Layout({"header_colour": "#FFE600", "accent_colour": "#FFE600"}, tmp_path)

    assert re.findall("#\\w+", frame.stylesheet) == ["#ffe600", "#000000", "#776c00"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"titel": "x"}, 'no setting "titel". Did you mean "title"?'),
        ({"header_colour": "red;}"}, '"header_colour" must be a colour of six digits'),
        ({"tiles": "https://a.example; script-src */{z}"}, '"tiles" must look like'),
        ({"languages": []}, '"languages" needs at least one'),
        ({"languages": ["fr"]}, "languages"),
        ({"logo": "regesta.toml"}, '"logo" must name an SVG, PNG, JPEG or WebP file'),
        ({"privacy": "privacy.md"}, "privacy.md: No such file or directory."),
    ],
)
def test_a_wrong_setting_is_named_at_the_start(tmp_path, settings, message):
    with pytest.raises(ConfigError, match=r"^\[web.portal\]: .*" + re.escape(message)):
        Layout(settings, tmp_path)


def test_a_misspelt_facet_is_named_at_the_start(books):
    with (
        pytest.raises(ConfigError, match='Did you mean "format"'),
        portal_of(books, facets=["fromat"]),
    ):
        pass
