import pytest

import regesta
from regesta.model.schema_loader import load_schema
from support.mappings import document, load, record


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    mapping = load(tmp_path_factory.mktemp("preset"), 'extends = "lido-museum"')

    def run(described="", administered=""):
        text = f"""<lido xmlns="http://www.lido-schema.org" xmlns:gml="http://www.opengis.net/gml">
          <lidoRecID>1</lidoRecID>
          <descriptiveMetadata xml:lang="de">{described}</descriptiveMetadata>
          <administrativeMetadata>{administered}</administrativeMetadata></lido>"""
        return document(mapping, record(text, "lido"))

    return run


def within(path, content):
    for name in reversed(path.split("/")):
        content = f"<{name}>{content}</{name.split()[0]}>"
    return content


def events(**contents):
    each = (within("eventType/term", kind) + content for kind, content in contents.items())
    return within("eventWrap", "".join(within("eventSet/event", event) for event in each))


def actor(name, role):
    named = within("actor/nameActorSet/appellationValue", name)
    return within("eventActor/actorInRole", named + within("roleActor/term", role))


def resource(content):
    return within("resourceWrap/resourceSet", content)


LOCATION = within(
    "repositoryLocation",
    within("namePlaceSet/appellationValue", "Grimma")
    + within("gml/gml:Point/gml:pos", "51.2 12.7"),
)
REPOSITORY = "objectIdentificationWrap/repositoryWrap/repositorySet"


def test_a_museums_address_is_not_the_objects_place(mapped):
    name = within("repositoryName/legalBodyName/appellationValue", "Stadtmuseum")
    found = mapped(within(REPOSITORY, name + LOCATION))
    assert (found.get("places"), found["kept_at"]) == (None, "Grimma")


def test_a_monument_stands_at_its_location(mapped):
    site = {"name": "Grimma", "role": "site", "point": "POINT(12.7 51.2)"}
    assert mapped(within(REPOSITORY, LOCATION))["places"] == [site]


def test_an_untitled_object_goes_by_its_type(mapped):
    kind = within("objectClassificationWrap/objectWorkTypeWrap/objectWorkType/term", "Krug")
    empty = within("objectIdentificationWrap/titleWrap/titleSet/appellationValue", " ")
    assert mapped(kind + empty)["titles"] == {"de": ["Krug"]}


def test_the_description_is_the_paragraphs_in_the_records_language(mapped):
    notes = """<descriptiveNoteValue xml:lang="en">A jug.</descriptiveNoteValue>
      <descriptiveNoteValue>Ein
          Krug.</descriptiveNoteValue><descriptiveNoteValue>Mit Deckel.</descriptiveNoteValue>"""
    found = mapped(
        within("objectIdentificationWrap/objectDescriptionWrap/objectDescriptionSet", notes)
    )
    assert (found["description"], found["description_language"]) == ("Ein Krug.\nMit Deckel.", "de")
    assert found["descriptions"] == {"de": ["Ein Krug.", "Mit Deckel."], "en": ["A jug."]}


def test_only_makers_are_creators_and_donors_are_not_shown(mapped):
    made = actor("Ried", "Maler") + actor("Moss", "Kopie nach") + actor("unbekannt", "Rahmer")
    found = mapped(events(Herstellung=made, Erwerbung=actor("Weir", "Schenker")))
    assert found["people"] == [
        {"name": "Ried", "role": "Maler", "maker": True},
        {"name": "Moss", "role": "Kopie nach"},
    ]
    assert found["creators"] == ["Ried"]


@pytest.mark.parametrize(
    ("wording", "earliest", "latest", "years"),
    [
        ("augusteisch", "-0027", "0014-08-19", (-27, 14)),
        ("Vor 1959", "1", "1959", (1949, 1959)),
        ("1768 - 80", "1768", "80", (1768, 1780)),
        ("", "1", "100", (1, 100)),
        ("", "-9999", "1500", (1500, 1500)),
        ("", "19250301", "", (1925, 1925)),
        ("undatiert", "0", "0", ()),
        ("undatiert", "0", "1", ()),
    ],
)
def test_stated_years_count_unless_they_are_placeholders(mapped, wording, earliest, latest, years):
    ends = within("earliestDate", earliest) + within("latestDate", latest)
    dating = within("eventDate", within("displayDate", wording) + within("date", ends))
    assert tuple(mapped(events(Herstellung=dating)).get("years", {}).values()) == years


def test_an_image_is_its_larger_representation_with_its_rights(mapped):
    large = "https://i.example/7/full/max/0/default.jpg"
    content = (
        within('resourceRepresentation type="image_thumb"/linkResource', "https://i.example/s.jpg")
        + within("resourceRepresentation/linkResource", large)
        + within('resourceSource type="Fotograf"/legalBodyName/appellationValue', "Brack")
        + within("rightsResource/rightsType/term", "Urheberrecht")
        + within("rightsResource/rightsType/conceptID", "https://rights.example/by")
    )
    assert mapped(administered=resource(content))["images"] == [
        {
            "url": large,
            "iiif": "https://i.example/7",
            "preview": "https://i.example/s.jpg",
            "rights": "https://rights.example/by",
            "creator": "Brack",
        }
    ]


def test_a_recording_is_no_image(mapped):
    link = within("resourceRepresentation/linkResource", "https://i.example/7")
    assert "images" not in mapped(
        administered=resource(link + within("resourceType/term", "Audio"))
    )


@pytest.mark.parametrize(
    ("name", "objects", "with_images"),
    [
        ("lido/nationalmuseum-sweden.xml.gz", 5309, 5309),
        ("lido/romania-inp.xml.gz", 486, 486),
        ("lido/marburg-bamberg.xml.gz", 70, 16),
        ("lido/v1.1-fontana-del-moro.xml", 3, 3),
        ("oai/kenom-lido.xml.gz", 20, 20),
    ],
)
def test_real_exports_fit_the_schema_with_an_id_for_each_object(shared, name, objects, with_images):
    found = list(regesta.documents(shared / "data" / name, mapping="lido-museum"))
    for each in found:
        load_schema("museum").check(each)
    assert len({each["id"] for each in found if each["title"]}) == objects
    assert sum("images" in each for each in found) == with_images
