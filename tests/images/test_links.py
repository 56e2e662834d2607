import pytest
from hypothesis import given
from hypothesis import strategies as st

from regesta.errors import ConfigError
from regesta.images import urls
from regesta.images.links import LinkFinder
from regesta.images.rights import SizeLimits
from regesta.images.settings import image_settings
from regesta.model.document import to_json
from regesta.model.schema import Field, Schema
from regesta.model.schema_loader import load_schema

MUSEUM = load_schema("museum")
IN_COPYRIGHT = "http://rightsstatements.org/vocab/InC/1.0/"


def links(document, schema=MUSEUM, **settings):
    finder = LinkFinder(schema, image_settings(settings))
    body = to_json(document)
    found = finder.take("a", document)
    assert finder.may_be_in(body) or not found
    return found


def schema_of(*fields, public=True):
    return Schema((Field(fields[0], public=public, roles=("image",)), *fields[1:]), open=True)


@pytest.mark.parametrize(
    ("path", "document"),
    [
        ("bild", {"bild": ["a.jpg", " b.jpg ", "a.jpg", "", 3]}),
        ("*_größe", {"x_größe": "a.jpg", "y_größe": "b.jpg", "z": "c.jpg"}),
        ("views.file", {"views": [{"file": "a.jpg", "width": "7"}, {"file": "b.jpg"}]}),
        ("views", {"views": [{"caption": "Front", "url": "a.jpg"}, {"file": "b.jpg"}]}),
        ("bild", {"bild": "a.jpg", "_childDocuments_": [{"bild": "b.jpg"}]}),
    ],
)
def test_links_are_found_by_the_role_whatever_the_shape(path, document):
    assert [link.text for link in links(document, schema_of(path))] == ["a.jpg", "b.jpg"]


def test_a_private_field_and_a_hidden_document_have_no_links():
    assert links({"bild": "a.jpg"}, schema_of("bild", public=False)) == []
    flagged = schema_of("bild", Field("shown", roles=("visible",)))
    assert links({"bild": "a.jpg", "shown": False}, flagged) == []


def test_a_private_statement_limits_without_being_told():
    document = {"bild": "a.jpg", "licence": "Loan 17"}
    (link,) = links(document, schema_of("bild"), limits={"loan*": 300})
    assert (link.limit.side, link.rights_label) == (300, None)


def test_the_statement_beside_a_link_counts_before_the_records():
    images = [{"url": "a.jpg", "rights_label": "CC0"}, {"url": "b.jpg"}]
    found = links({"images": images, "rights": "Loan"}, limits={"Loan": "withheld"})
    assert [link.way for link in found] == ["file", "withheld"]


def test_the_addresses_of_a_limited_image_leave_the_document():
    closed = {"url": "https://a.example/1", "iiif": "https://a.example/i", "rights": IN_COPYRIGHT}
    document = {"images": [closed, {"url": "https://a.example/1"}, {"url": "b.jpg"}]}
    links(document, limits={"rightsstatements.org/vocab/InC": 600})
    assert document == {"images": [{"rights": IN_COPYRIGHT}, {}, {"url": "b.jpg"}]}


def test_they_also_leave_the_other_fields_that_repeat_them():
    closed = {"url": "https://a.example/1", "iiif": "https://a.example/i", "rights": IN_COPYRIGHT}
    document = {
        "images": [closed, {"url": "b.jpg", "rights": IN_COPYRIGHT}],
        "url": "https://a.example/1",
        "sizes": [{"large": "https://a.example/i/full/max/0/default.jpg", "width": 900}],
        "links": ["https://a.example/1?download", "https://a.example/12"],
        "title": "b.jpg",
    }
    links(document, limits={"rightsstatements.org/vocab/InC": "withheld"})

    del document["images"]
    assert document == {
        "sizes": [{"width": 900}],
        "links": ["https://a.example/12"],
        "title": "b.jpg",
    }


@pytest.mark.parametrize(
    ("image", "way"),
    [
        ({"url": "https://IMG.museum.example/a.jpg"}, "remote"),
        ({"url": "https://img.museum.example/a/full/!400,400/0/default.jpg"}, "iiif"),
        ({"url": "https://img.museum.example/a/info.json"}, "iiif"),
        ({"url": "https://b.example/a.jpg", "iiif": "https://img.museum.example/a/"}, "iiif"),
        ({"url": "https://img.museum.example/a.jpg", "rights": IN_COPYRIGHT}, "download"),
        ({"url": "https://img.museum.example:8443/a.jpg"}, "download"),
        ({"url": "https://img.museum.example@b.example/a.jpg"}, "download"),
        ({"url": "https://b.example\\@img.museum.example/a.jpg"}, "file"),
        ({"url": "javascript:alert(1)//img.museum.example"}, "file"),
    ],
)
def test_only_an_uncapped_image_on_a_named_host_stays_there(image, way):
    (link,) = links({"images": [image]}, hosts="*.museum.example", limits={IN_COPYRIGHT: 600})
    assert link.way == way


@pytest.mark.parametrize(
    ("statements", "side"),
    [
        ([IN_COPYRIGHT], 600),
        (["https://rightsstatements.org/page/InC/1.0/?language=de"], 600),
        (["http://rightsstatements.org/vocab/InC-EDU/1.0/"], 0),
        (["cc  by"], None),
        (["CC BY-NC"], 0),
        (["https://creativecommons.org/licenses/by/4.0/", "Namensnennung"], None),
        (["https://creativecommons.org/licenses/by-nd/4.0/"], 1200),
        (["CC BY", IN_COPYRIGHT], 600),
        ([], 0),
    ],
)
def test_the_closest_rule_of_each_statement_counts_and_then_the_strictest(statements, side):
    table = {"rightsstatements.org/vocab/InC": 600, "CC BY": "free", "*": "withheld"}
    table |= {"creativecommons.org": 1200, "http://creativecommons.org/licenses/by/": "free"}
    assert SizeLimits(table).of(statements).side == side


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"hosts": ["a.example; script-src *"]}, '"hosts" takes names'),
        ({"hosts": ["*"]}, '"hosts" takes names'),
        ({"limits": {"InC": "hidden"}}, 'the limit of "InC" must be'),
        ({"limits": {"InC": -1}}, 'the limit of "InC" must be'),
        ({"folder": "scans"}, 'Did you mean "folders"'),
    ],
)
def test_a_wrong_setting_is_refused(table, message):
    with pytest.raises(ConfigError, match=message):
        image_settings(table)


@given(st.sampled_from(["", "http://", "https://a.example/"]), st.text(), st.none() | st.text())
def test_a_service_is_always_a_web_address(start, rest, declared):
    service = urls.service_of(start + rest, declared)
    assert service is None or urls.host_of(service)


@pytest.mark.parametrize(
    "statement",
    [
        IN_COPYRIGHT,
        "https://rightsstatements.org/page/InC-EDU/1.0/?language=de",
        "http://www.europeana.eu/rights/rr-f/",
        "https://www.deutsche-digitale-bibliothek.de/content/lizenzen/rv-fz",
        "InC",
        "In Copyright - Educational Use Permitted",
        "in_copyright",
        "All rights reserved.",
        "Urheberrechtsschutz",
        "Urheberrechtlich geschu\u0308tzt",
        "Rechte vorbehalten – Freier Zugang",
        "Alle rechten voorbehouden",
        "© VG Bild-Kunst, Bonn",
        "Copyright The Moss Estate",
    ],
)
def test_an_image_in_copyright_is_capped_by_default(statement):
    for name in ("rights", "Bildrechte", "thumbnailCopyright"):
        (link,) = links({"bild": "a.jpg", name: statement}, schema_of("bild"))
        assert link.limit.side == 600


@pytest.mark.parametrize(
    "statements",
    [
        [],
        ["Not in copyright"],
        ["Kein Urheberrechtsschutz", "nicht mehr urheberrechtlich geschützt"],
        ["No Known Copyright", "Copyright Not Evaluated", "Copyright Undetermined"],
        ["http://rightsstatements.org/vocab/NoC-US/1.0/"],
        ["© Orm Museum", "CC BY 4.0, some rights reserved"],
        ["Orm Museum, Inc"],
    ],
)
def test_other_statements_set_no_cap(statements):
    assert SizeLimits({}).of(statements).side is None


@pytest.mark.parametrize(
    ("table", "side"),
    [
        ({"In Copyright": "free"}, None),
        ({"in copyright": 900, "*": "withheld"}, 900),
        ({"rightsstatements.org/vocab/InC": 1200}, 1200),
        ({"*": "withheld"}, 0),
        ({"*": 2000, "creativecommons.org": "free"}, 600),
    ],
)
def test_a_rule_takes_the_place_of_the_default_cap(table, side):
    assert SizeLimits(table).of([IN_COPYRIGHT, "Alle Rechte vorbehalten"]).side == side


@pytest.mark.parametrize(
    ("fields", "side"),
    [
        ({"rights": {"id": IN_COPYRIGHT}}, 600),
        ({"legal": [{"rights": [{"label": "In Copyright"}]}]}, 600),
        ({"Urheberrecht": "VG Bild-Kunst"}, 600),
        ({"accessCondition": "Protegido por derechos de autor"}, 600),
        ({"inCopyright": True}, 600),
        ({"copyright": "no", "rights_cleared": "yes"}, None),
        ({"maker": {"name": "Copyright Agency"}}, None),
    ],
)
def test_a_statement_is_found_in_any_shape(fields, side):
    (link,) = links({"bild": "a.jpg", **fields}, schema_of("bild"))
    assert link.limit.side == side


def test_a_works_copyright_limits_only_the_images_without_a_statement():
    images = [{"url": "a.jpg"}, {"url": "b.jpg", "rights_label": "CC BY"}]
    found = links({"images": images, "work_rights": [IN_COPYRIGHT]})
    assert [link.limit.side for link in found] == [600, None]


def test_a_capped_images_address_is_taken_out_of_sentences():
    text = "See https://a.example/1?size=big or https://a.example/12 and https://a.example/1."
    document = {"images": [{"url": "https://a.example/1", "rights": IN_COPYRIGHT}], "date": text}
    links(document)
    assert document["date"] == "See  or https://a.example/12 and ."
