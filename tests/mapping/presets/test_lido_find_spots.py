import pytest

from regesta.model.schema_loader import load_schema
from regesta.model.visibility import VisibilityFilter
from support.mappings import document, load, record

PLACE = """<displayPlace>Heidenacker</displayPlace><place>
  <namePlaceSet><appellationValue>Heidenacker</appellationValue></namePlaceSet>
  <gml><gml:Point><gml:pos>51.234567 12.765432</gml:pos></gml:Point></gml>
  <partOfPlace politicalEntity="country">
    <namePlaceSet><appellationValue>Sachsen</appellationValue></namePlaceSet></partOfPlace>
  <placeClassification><term addedSearchTerm="yes">Heidenacker</term></placeClassification>
</place>"""


def event(kind, attribute=""):
    content = f"<eventType>{kind}</eventType><eventPlace {attribute}>{PLACE}</eventPlace>"
    return f"<eventWrap><eventSet><event>{content}</event></eventSet></eventWrap>"


FINDS = [
    event("<term>Fund</term>"),
    event("<term>Gefunden</term>"),
    event("<term> Finding </term>"),
    event("<term>Ausgrabung</term>"),
    event("Excavation"),
    event("<term>Ritrovamento</term>"),
    event("<conceptID>http://terminology.lido-schema.org/lido00002</conceptID>"),
    event("<conceptID>http://terminology.lido-schema.org/lido00010</conceptID>"),
    event("<conceptID>https://event-types.museum-digital.org/2</conceptID>"),
    event('<skos:Concept rdf:about="http://terminology.lido-schema.org/eventType/finding"/>'),
    event("<term>Herstellung</term>", 'type="Fundort"'),
    "<objectRelationWrap><subjectWrap><subjectSet><subject>"
    f'<subjectPlace type="find spot">{PLACE}</subjectPlace>'
    "</subject></subjectSet></subjectWrap></objectRelationWrap>",
]


def lido(described):
    text = f"""<lido xmlns="http://www.lido-schema.org" xmlns:gml="http://www.opengis.net/gml">
      <lidoRecID>1</lidoRecID><descriptiveMetadata>{described}</descriptiveMetadata></lido>"""
    return record(text, "lido")


@pytest.mark.parametrize("schema", ["museum", "finc"])
def test_nothing_public_tells_of_a_find_spot(tmp_path, schema):
    mapping = load(tmp_path, f'extends = "lido-{schema}"')
    for find in FINDS:
        fields = document(mapping, lido(find))
        shown = str(VisibilityFilter(load_schema(schema)).public_part(fields))
        shown += fields.get("allfields", "")  # other programs search it
        assert [it for it in ("Heidenacker", "Sachsen", "51.23") if it in shown] == [], find


def test_the_museum_keeps_its_find_spots(tmp_path):
    fields = document(load(tmp_path, 'extends = "lido-museum"'), lido(FINDS[0]))
    assert [it["point"] for it in fields["find_spots"]] == ["POINT(12.765432 51.234567)"]


def test_other_events_keep_their_places(tmp_path):
    mapping = load(tmp_path, 'extends = "lido-finc"')
    for kind in ("Herstellung", "Erfindung", "Gebrauch", ""):
        fields = document(mapping, lido(event(f"<term>{kind}</term>")))
        assert fields["long_lat"] == ["POINT(12.765432 51.234567)"]


def test_a_parameter_publishes_find_spots(tmp_path):
    def mapped(preset):
        text = f'extends = "{preset}"\nparams.public_find_spots = true'
        return document(load(tmp_path, text), lido(FINDS[0]))

    point = "POINT(12.765432 51.234567)"
    assert mapped("lido-finc")["long_lat"] == [point]
    assert mapped("lido-museum")["places"] == [
        {"name": "Heidenacker", "role": "Fund", "country": "Sachsen", "point": point}
    ]
