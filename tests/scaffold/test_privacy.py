"""What a project made by init keeps from visitors."""

import json
import re

import pytest
from click.testing import CliRunner

import regesta as api
from regesta.cli import group
from support.mappings import document, load, record


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def unit(name, mark="", inside=""):
    return f'<c id="{name}" {mark}><did><unittitle>{name}</unittitle></did>{inside}</c>'


def note(text, mark=""):
    return f"<scopecontent {mark}><p>{text}</p></scopecontent>"


def finding_aid(*units, mark=""):
    return f"<ead><archdesc {mark}><dsc>{''.join(units)}</dsc></archdesc></ead>"


def visitors_get(folder, words=""):
    project = api.load_project(folder)
    assert api.run(project, jobs=1).exit_status == 0
    with api.Catalogue(project) as catalogue:
        return {it.id: it.fields for it in catalogue.search(api.Query(words, 100)).items}


INTERNAL = 'audience="internal"'
FIRST = finding_aid(unit("mills", "", note("Plans") + unit("weirs")), unit("locks"), unit("fords"))
LATER = finding_aid(
    unit("mills", "", note("Plans") + note("Forged", INTERNAL) + unit("weirs")),
    unit("locks", INTERNAL, unit("staff", 'audience="external"', unit("wages"))),
    unit("fords", "", unit("trial", "audience = 'Internal'")),
)


@pytest.mark.parametrize("first", [FIRST, LATER], ids=["unmarked", "marked"])
def test_the_internal_mark_holds_for_all_below_it_in_any_delivery(tmp_path, first):
    (tmp_path / "aid.xml").write_text(first)
    api.init("aid.xml")
    visitors_get(tmp_path)
    (tmp_path / "aid.xml").write_text(LATER)

    shown = visitors_get(tmp_path)
    assert sorted(shown) == ["aid-fords", "aid-mills", "aid-weirs"]
    assert "Plans" in str(shown)
    assert "Forged" not in str(shown)
    assert visitors_get(tmp_path, "Forged") == {}
    kept = {it["id"]: it for it in api.published(api.load_project(tmp_path))}
    assert (len(kept), kept["aid-mills"]["internal_notes"]) == (7, ["Forged"])


@pytest.mark.parametrize("mark", [INTERNAL, 'audience="intern"', f'xmlns:e="urn:e" e:{INTERNAL}'])
def test_an_internal_collection_hides_all_its_components(tmp_path, mark):
    (tmp_path / "aid.xml").write_text(finding_aid(unit("mills"), unit("weirs"), mark=mark))
    api.init("aid.xml")
    assert visitors_get(tmp_path) == {}
    assert len(list(api.published(api.load_project(tmp_path)))) == 2


def units(mark="", inner_mark=""):
    inner_mark = f" {inner_mark}".rstrip()
    link = f'<dao href="https://a.example/Forged.jpg"{inner_mark}/>'
    parts = [f"<scopecontent{inner_mark}><p>Forged</p></scopecontent>", link]
    return finding_aid(*(unit(f"u{n}", mark, parts[n % 2]) for n in range(24)))


@pytest.mark.parametrize("cut", [r' id="u\d+"', "^"], ids=["by content", "by id"])
def test_no_hold_keeps_internal_values_public(tmp_path, cut):
    (tmp_path / "aid.xml").write_text(re.sub(cut, "", units()))
    api.init("aid.xml")
    assert str(visitors_get(tmp_path)).count("Forged") == 24
    (tmp_path / "aid.xml").write_text(re.sub(cut, "", units(inner_mark=INTERNAL)))
    shown = visitors_get(tmp_path)
    assert (len(shown), "Forged" in str(shown)) == (24, False)


PLAIN = """format = "xml"
[fields]
id = 'did/unitid | first'
text = '. | squish'
"""


def test_a_mapping_that_knows_no_mark_skips_internal_records(tmp_path):
    (tmp_path / "aid.xml").write_text(LATER)
    (tmp_path / "m.toml").write_text(PLAIN.replace("did/unitid", "@id"))
    (tmp_path / "regesta.toml").write_text(
        'sources.aid = { files = "aid.xml", record = "c", mapping = "m.toml" }\n'
        "schema.fields.text.public = true"
    )
    assert {id: it["text"] for id, it in visitors_get(tmp_path).items()} == {
        "mills": ["millsPlans"],
        "weirs": ["weirs"],
        "fords": ["fords"],
    }


def test_no_hold_keeps_skipped_internal_records_public(tmp_path):
    (tmp_path / "m.toml").write_text(PLAIN.replace("did/unitid", "@id"))
    (tmp_path / "regesta.toml").write_text(
        'sources.aid = { files = "aid.xml", record = "c", mapping = "m.toml" }'
    )
    for mark, count in (("", 24), (INTERNAL, 0)):
        (tmp_path / "aid.xml").write_text(units(mark))
        assert len(visitors_get(tmp_path)) == count


def test_an_internal_element_changes_no_id_and_a_setting_shows_it(tmp_path):
    ids = f"<unitid {INTERNAL}>7</unitid> or <unitid>B</unitid>"
    marked = record(f"<c><did>{ids}</did></c>", "xml")

    assert document(load(tmp_path, PLAIN), marked) == {"id": "7", "text": ["or B"]}
    assert document(load(tmp_path, f"read_internal = true\n{PLAIN}"), marked)["text"] == ["7 or B"]


@pytest.mark.parametrize(
    "place",
    [
        {"Fundort": "Acker", "Fundort_lat": 51.25, "Fundort_lon": 12.75},
        {"Fundstelle": "Acker", "lat": 51.25, "lon": 12.75},
        {"findSpot": {"name": "Acker", "coordinates": "51.25, 12.75"}},
        {"Fundort": "Acker", "Breite": 51.25, "Länge": 12.75},
        {"findplace": "Acker", "findplace_lat": 51.25, "findplace_lon": 12.75},
        {"luogo di ritrovamento": "Acker", "lat": 51.25, "lon": 12.75},
        {"site_lat": 51.25, "site_lon": 12.75},
        {"find_place": "Acker", "geometry": {"coordinates": [12.75, 51.25]}},
        {"places": [{"type": "Fundort", "name": "Acker", "lat": 51.25, "lng": 12.75}]},
        {"event_type": "Excavation", "place": "Acker", "latitude": 51.25, "longitude": 12.75},
    ],
)
def test_a_find_spot_is_private_until_the_schema_says_otherwise(tmp_path, place):
    lines = (json.dumps({"id": n, "title": f"Axe {n}", **place}) for n in range(3))
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    (source,) = api.init("a.jsonl").sources

    assert visitors_get(tmp_path)["a-1"] == {"id": "a-1", "title": "Axe 1"}
    assert "set public = true for find_spot" in " ".join(source.notes)
    file = tmp_path / "regesta.toml"
    file.write_text(file.read_text().replace('"point" }', '"point", public = true }'))
    assert visitors_get(tmp_path)["a-1"]["find_spot"] == ["POINT(12.75 51.25)"]


def test_init_lists_every_public_field(tmp_path):
    names = [f"title_{number}" for number in range(60)]
    (tmp_path / "a.jsonl").write_text(json.dumps({"id": 1} | dict.fromkeys(names, "Axe")))
    output = CliRunner().invoke(group, ["init", "a.jsonl"]).output
    assert set(names) <= set(output.replace(",", " ").split())


def test_a_point_goes_private_with_its_coordinates(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id": 1, "title": "Axe", "at": {"lat": 51, "lon": 12}}')
    api.init("a.jsonl")
    assert "point" in visitors_get(tmp_path)["a-1"]
    file = tmp_path / "regesta.toml"
    file.write_text(file.read_text().replace('lat" = { public = true', 'lat" = { public = false'))
    assert "point" not in visitors_get(tmp_path)["a-1"]


def test_a_public_export_holds_what_visitors_get(tmp_path):
    (tmp_path / "a.csv").write_text(
        "id,title,price,published,image,rights\n"
        "1,Axe,90,yes,https://a.example/1.jpg,CC0\n"
        "2,Jug,80,no,https://a.example/2.jpg,CC0\n"
        "3,Poster,70,yes,https://a.example/3.jpg,In Copyright\n"
    )
    api.init("a.csv")
    shown = visitors_get(tmp_path)
    assert CliRunner().invoke(group, ["export", "--public", "-o", "out.jsonl"]).exit_code == 0

    exported = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert exported == [
        {"id": "a-1", "title": "Axe", "image": "https://a.example/1.jpg", "rights": "CC0"},
        {"id": "a-3", "title": "Poster", "rights": "In Copyright"},
    ]
    assert exported == [shown["a-1"], shown["a-3"]]


@pytest.mark.parametrize(
    ("column", "first", "later"),
    [("audience", "external", "internal"), ("status", "draft", "Private"), ("online", "", "no")],
)
def test_a_flag_heeds_a_word_that_the_first_delivery_lacked(tmp_path, column, first, later):
    text = f"id,title,{column}\n1,Axe,\n2,Jug,{first}\n"
    (tmp_path / "a.csv").write_text(text)
    api.init("a.csv")
    (tmp_path / "a.csv").write_text(f"{text}3,Urn,{later}\n")
    assert visitors_get(tmp_path).keys() & {"a-1", "a-3"} == {"a-1"}
