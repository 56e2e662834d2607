import pytest

from regesta.errors import BadRecord
from support.mappings import document, load, record

LIDO = "http://terminology.lido-schema.org/lido"
MADE = """<eventActor><displayActorInRole>Ried, Jan</displayActorInRole></eventActor>
  <eventDate><displayDate>sec. XVIII</displayDate></eventDate>
  <eventPlace><displayPlace>Grimma</displayPlace></eventPlace>"""


@pytest.fixture(scope="module")
def presets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("presets")
    return [load(folder, f'extends = "lido-{name}"') for name in ("finc", "museum")]


@pytest.fixture(scope="module")
def mapped(presets):
    return lambda described: [document(preset, lido(described)) for preset in presets]


def lido(described):
    text = f"""<lido xmlns="http://www.lido-schema.org" xmlns:gml="http://www.opengis.net/gml">
      <lidoRecID>1</lidoRecID><descriptiveMetadata xml:lang="de">{described}</descriptiveMetadata>
      </lido>"""
    return record(text, "lido")


def event(uri, term, content=MADE):
    kind = f"<eventType><conceptID>{uri}</conceptID><term>{term}</term></eventType>"
    return f"<eventWrap><eventSet><event>{kind}{content}</event></eventSet></eventWrap>"


def identification(content):
    return f"<objectIdentificationWrap>{content}</objectIdentificationWrap>"


@pytest.mark.parametrize(
    ("uri", "term"),
    [
        ("https://event-types.museum-digital.org/9", "Festve"),
        (f"{LIDO}01127", ""),
        (f"{LIDO}00007", "Erwerbung"),
        (f"{LIDO}00003", "Gemalt"),
        ("http://erlangen-crm.org/current/E12_Production", ""),
        ("https://example.org/own/4", "GEZEICHNET"),
        ("", ""),
    ],
)
def test_the_making_is_known_by_its_uri_and_else_by_its_term(mapped, uri, term):
    finc, museum = mapped(event(uri, term))
    assert (finc["author"], finc["imprint"]) == (["Ried, Jan"], "Grimma, sec. XVIII")
    assert (museum["creators"], museum["places"][0]["name"]) == (["Ried, Jan"], "Grimma")
    assert (finc["publishDate"], museum["years"]) == (["1701"], {"earliest": 1701, "latest": 1800})


@pytest.mark.parametrize(
    ("uri", "term"), [(f"{LIDO}00001", "Herstellung"), ("", "Gekauft"), ("", "Taufe")]
)
def test_other_events_give_no_maker_date_or_place(mapped, uri, term):
    for found in mapped(event(uri, term)):
        found.pop("fullrecord", None)
        assert [it for it in ("Ried", "1701", "Grimma") if it in str(found)] == []


def test_unknown_types_and_dates_without_years_are_counted_once(presets):
    undated = "<eventDate><displayDate>Barock</displayDate></eventDate>"
    events = event("https://example.org/4", "Taufe") + event(f"{LIDO}00007", "Guss", undated)
    for preset in presets:
        preset.take_remarks()
        preset.apply(lido(events))
        counted = {("event_types", "taufe"): 1, ("dates_without_years", "Barock"): 1}
        assert preset.take_remarks().misses == counted


def test_a_layer_adds_event_types(tmp_path):
    layer = 'extends = "lido-museum"\ntables.event_types = { guss = "making", bergung = "find" }'
    mapping = load(tmp_path, layer)
    assert document(mapping, lido(event("", "Guss")))["creators"] == ["Ried, Jan"]
    found = document(mapping, lido(event("", "Bergung")))
    assert (found.get("places"), found["find_spots"][0]["name"]) == (None, "Grimma")


def test_a_publisher_is_no_maker(mapped):
    finc, museum = mapped(event(f"{LIDO}00228", ""))
    assert (finc.get("author"), finc["publisher"]) == (None, ["Ried, Jan"])
    assert (museum.get("creators"), museum["people"]) == (None, [{"name": "Ried, Jan"}])


def test_an_unspecified_event_gives_its_materials_but_colours_are_none(mapped):
    terms = f"""<termMaterialsTech><term>Ton</term></termMaterialsTech>
      <termMaterialsTech type="{LIDO}00479"><term>Rot</term></termMaterialsTech>
      <termMaterialsTech type="Farbe"><term>Blau</term></termMaterialsTech>"""
    content = f"<eventMaterialsTech><materialsTech>{terms}</materialsTech></eventMaterialsTech>"
    finc, museum = mapped(event(f"{LIDO}00003", "Event (non-specified)", content))
    assert finc["physical"] == museum["materials"] == ["Ton"]
    assert museum["search_terms"] == ["Rot", "Blau"]


def test_each_line_is_a_measurement_and_parts_stand_in_for_a_wording(mapped):
    sets = """<objectMeasurementsWrap><objectMeasurementsSet><displayObjectMeasurements>
      H: 27 cm &lt;br/&gt;D: 9 cm&lt;br/&gt;B: cm</displayObjectMeasurements>
      </objectMeasurementsSet>
      <objectMeasurementsSet><objectMeasurements><measurementsSet>
        <measurementType>Gewicht</measurementType><measurementUnit>g</measurementUnit>
        <measurementValue>80</measurementValue>
      </measurementsSet></objectMeasurements></objectMeasurementsSet></objectMeasurementsWrap>"""
    finc, museum = mapped(identification(sets))
    assert finc["physical"] == museum["measurements"] == ["H: 27 cm", "D: 9 cm", "Gewicht: 80 g"]


def test_the_museums_town_is_not_on_the_finc_map(mapped):
    keeper = """<repositoryName><legalBodyName><appellationValue>Stadtmuseum</appellationValue>
      </legalBodyName></repositoryName>"""
    town = """<repositoryLocation><namePlaceSet><appellationValue>Grimma</appellationValue>
      </namePlaceSet><gml><gml:Point><gml:pos>51.2 12.7</gml:pos></gml:Point></gml>
      </repositoryLocation>"""
    kept, standing = (
        mapped(
            identification(f"<repositoryWrap><repositorySet>{it}</repositorySet></repositoryWrap>")
        )[0]
        for it in (keeper + town, town)
    )
    assert (kept.get("long_lat"), kept.get("geographic")) == (None, None)
    assert (standing["long_lat"], standing["geographic"]) == (["POINT(12.7 51.2)"], ["Grimma"])


def test_a_subject_is_its_preferred_term_in_the_records_language(mapped):
    subjects = """<objectRelationWrap><subjectWrap><subjectSet><subject><subjectConcept>
      <term pref="preferred">Wehr</term><term pref="alternate">Stauwerk</term>
      <term xml:lang="en">Weir</term><term>41 A 67 11</term><term>61 B (Ried) 11</term>
      </subjectConcept></subject></subjectSet>
      <subjectSet><displaySubject>Eis; Winter</displaySubject></subjectSet>
      </subjectWrap></objectRelationWrap>"""
    finc, museum = mapped(subjects)
    assert finc["topic"] == museum["keywords"] == ["Wehr", "Eis", "Winter"]
    assert "Stauwerk Weir" in finc["allfields"]


@pytest.mark.parametrize(("name", "qualifier"), [("Ried, Jan", "Umkreis"), ("Anonim", "")])
def test_an_imitated_artist_or_an_anonym_is_no_maker(mapped, name, qualifier):
    actor = f"""<eventActor><displayActorInRole>{name}</displayActorInRole><actorInRole>
      <attributionQualifierActor>{qualifier}</attributionQualifierActor></actorInRole>
      </eventActor>"""
    finc, museum = mapped(event("", "Herstellung", actor))
    assert (finc.get("author"), museum.get("creators")) == (None, None)


def test_a_producer_manufactures_and_an_editor_does_not(mapped):
    actors = "".join(
        f"""<eventActor><displayActorInRole>{name}</displayActorInRole><actorInRole>
          <roleActor><term>{role}</term></roleActor></actorInRole></eventActor>"""
        for name, role in [("Ried", "editor"), ("Ried", "producer"), ("Moss", "Herausgeber/in")]
    )
    finc, museum = mapped(event("", "Herstellung", actors))
    assert (finc["author"], finc["author_role"], finc["author2"]) == (["Ried"], ["mfr"], ["Moss"])
    assert museum["creators"] == ["Ried"]


def test_a_sentence_after_a_material_is_no_material(mapped):
    text = "Öl auf Holz. Der Dargestellte steht vor einem Wehr, nach links"
    made = f"""<eventMaterialsTech><displayMaterialsTech>{text}</displayMaterialsTech>
      </eventMaterialsTech>"""
    finc, museum = mapped(event("", "Herstellung", made))
    assert (finc["physical"], museum["materials"]) == ([text], ["Öl auf Holz"])


def test_a_collection_is_no_subject(mapped):
    finc, museum = mapped("""<objectClassificationWrap><classificationWrap>
      <classification type="Sammlung"><term>Nachlass Ried</term></classification>
      <classification><term>Wandmalerei ( )</term><term>Malerei</term></classification>
      </classificationWrap></objectClassificationWrap>""")
    assert finc["topic"] == museum["keywords"] == ["Wandmalerei", "Malerei"]
    assert finc["collection"] == museum["search_terms"] == ["Nachlass Ried"]
    assert finc["format"] == ["Painting"]


def test_notes_inscriptions_and_measurements_say_something_of_the_object(mapped):
    note = "<descriptiveNoteValue>{}</descriptiveNoteValue>".format
    sizes = "".join(
        f"<displayObjectMeasurements>{size}</displayObjectMeasurements>"
        for size in ("H: 54 cm", "54\n  cm", "54")
    )
    finc, museum = mapped(
        identification(f"""<inscriptionsWrap>
          <inscriptions><inscriptionDescription>{note("signiert")}</inscriptionDescription>
          </inscriptions><inscriptions><inscriptionTranscription>J. R.</inscriptionTranscription>
          <inscriptionDescription>{note("in Rot")}</inscriptionDescription></inscriptions>
          </inscriptionsWrap><objectDescriptionWrap>
          <objectDescriptionSet type="Quelle">{note("Ada Moss")}</objectDescriptionSet>
          <objectDescriptionSet>{note("Ein Krug")}</objectDescriptionSet></objectDescriptionWrap>
          <objectMeasurementsWrap><objectMeasurementsSet>{sizes}</objectMeasurementsSet>
          </objectMeasurementsWrap>""")
    )
    assert finc["contents"] == ["Ein Krug"]
    assert museum["inscriptions"] == ["signiert", "J. R."]
    assert finc["physical"] == museum["measurements"] == ["H: 54 cm"]


def test_the_whole_may_be_named_as_lido_1_1_does(mapped):
    finc, museum = mapped("""<objectRelationWrap><relatedWorksWrap><relatedWorkSet>
      <displayRelatedWork>ist Teil von: Wehr</displayRelatedWork>
      <relatedWorkRelType><term>ist Teil von</term></relatedWorkRelType>
      </relatedWorkSet></relatedWorksWrap></objectRelationWrap>""")
    assert finc["container_title"] == museum["part_of"] == "Wehr"


def test_a_language_may_lack_its_prefix(presets):
    text = """<lido><lidoRecID>1</lidoRecID><descriptiveMetadata lang="fi">
      <objectIdentificationWrap>
      <titleWrap><titleSet><appellationValue>Pato</appellationValue></titleSet></titleWrap>
      </objectIdentificationWrap></descriptiveMetadata></lido>"""
    finc, museum = (document(preset, record(text, "lido")) for preset in presets)
    assert (finc["language"], museum["title_language"]) == (["Finnish"], "fi")


def test_another_format_is_rejected_with_the_cause(presets):
    for preset in presets:
        with pytest.raises(BadRecord, match="the record is not LIDO"):
            preset.apply(record("<mods><title>Weirs</title></mods>", "xml"))
