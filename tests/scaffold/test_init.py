import json
import shutil
import tomllib

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import regesta as api
from regesta.errors import ConfigError, InputError
from regesta.inspect.source_fields import data_fields
from support.oai_server import OaiServer

MARC = "=001  b1\n=245  10$aWeirs\n"
LIDO = """<lido xmlns="http://www.lido-schema.org"><lidoRecID>o1</lidoRecID><descriptiveMetadata>
<objectIdentificationWrap><titleWrap><titleSet><appellationValue>Jug</appellationValue></titleSet>
</titleWrap></objectIdentificationWrap></descriptiveMetadata></lido>"""


class Workspace:
    """The test's folder as the current one."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, name, content):
        if isinstance(content, list):
            content = "".join(f"{json.dumps(each)}\n" for each in content)
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(content)

    def init(self, name, content):
        self.write(name, content)
        (source,) = api.init(name).sources
        return source

    def sources(self):
        return tomllib.loads((self.folder / "regesta.toml").read_text())["sources"]

    def run(self):
        project = api.load_project(self.folder)
        assert api.run(project, jobs=1).exit_status == 0
        return list(api.published(project))

    def converted(self, name):
        """In the order of the file."""
        (source,) = self.sources().values()
        return list(api.documents(name, mapping=source["mapping"]))

    def is_public(self, name):
        field = api.load_project(self.folder).schema.listed(name)
        return bool(field and field.public)


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Workspace(tmp_path)


def test_a_mixed_folder_is_split_by_format_and_by_columns(workspace):
    workspace.write("data/books-1.mrk", MARC)
    workspace.write("data/books-2.mrk", MARC.replace("b1", "b2"))
    workspace.write("data/objects.csv", "id,title,maker\n1,Jug,Moss\n")
    workspace.write("data/people.csv", "id,name,born\n1,Moss,1901\n")
    workspace.write("data/README.txt", "Exported on Monday.")
    workspace.write("data/notes.bin", "\0\1\2")
    setup = api.init("data")
    workspace.write("data/books-3.mrk", MARC.replace("b1", "b3"))

    assert {name: table["files"] for name, table in workspace.sources().items()} == {
        "books": "data/*.mrk",
        "objects": "data/objects.csv",
        "people": "data/people.csv",
    }
    assert [cause.partition(":")[0] for cause in setup.left_out] == ["data/notes.bin"]
    assert [each["id"] for each in workspace.run()] == [
        *("finc-books-b1", "finc-books-b2", "finc-books-b3", "objects-1", "people-1")
    ]


def test_inputs_of_one_name_get_distinct_prefixes(workspace):
    workspace.write("gbv/export.mrk", MARC)
    workspace.write("swb/export.mrk", MARC)
    workspace.write("finc.csv", "id,title\nexport-b1,Jug\n")
    api.init(["gbv/export.mrk", "swb/export.mrk", "finc.csv"])

    assert [each["id"] for each in workspace.run()] == [
        "finc-export-b1",
        "finc-export_2-b1",
        "finc_2-export-b1",
    ]


@pytest.mark.parametrize(
    ("inputs", "files"),
    [
        (["in"], "in"),
        (["in/*.mrk"], "in/*.mrk"),
        (["in/part-01.mrk", "in/part-02.mrk"], "in/part-*.mrk"),
        (["."], "in"),
    ],
)
def test_files_are_named_so_that_later_ones_are_found(workspace, inputs, files):
    workspace.write("in/part-01.mrk", MARC)
    workspace.write("in/part-02.mrk", MARC)
    api.init(inputs)

    assert [table["files"] for table in workspace.sources().values()] == [files]


@pytest.mark.parametrize("given", [".", "*", "**/*"])
def test_a_project_among_its_records_does_not_read_its_own_files(workspace, given):
    workspace.write("a.csv", "id,title\n1,Jug\n")
    workspace.write("b.csv", "id,title\n2,Cup\n")
    api.init(given)

    assert len(workspace.run()) == len(workspace.run()) == 2


def test_the_project_may_lie_elsewhere_and_move_with_its_data(workspace):
    workspace.write("old/${data} [1]/a.mrk", MARC)
    api.init("old/${data} [1]", "old/project")
    shutil.move("old", "new")

    assert len(Workspace(workspace.folder / "new/project").run()) == 1


def test_nothing_is_overwritten(workspace):
    workspace.write("mappings/a.toml", "# mine")
    source = workspace.init("a.csv", "id,title\n1,Jug\n")
    before = (workspace.folder / "regesta.toml").read_text()
    with pytest.raises(ConfigError, match="overwrites nothing"):
        api.init("a.csv")

    assert source.settings["mapping"] == "mappings/a_2.toml"
    assert (workspace.folder / "mappings/a.toml").read_text() == "# mine"
    assert (workspace.folder / "regesta.toml").read_text() == before


def test_an_input_without_records_writes_nothing(workspace):
    workspace.write("data/README.md", "Nothing yet.")
    with pytest.raises(InputError, match="no records in data"):
        api.init("data")

    assert [path.name for path in workspace.folder.iterdir()] == ["data"]


def test_lido_gets_the_museum_preset_unless_it_joins_a_librarys_records(workspace):
    workspace.write("a.mrk", MARC)
    workspace.write("o.xml", LIDO)
    (alone,) = api.init("o.xml", "one").sources
    _, joined = api.init(["a.mrk", "o.xml"], "two").sources

    assert (alone.settings["mapping"], joined.settings["mapping"]) == ("lido-museum", "lido-finc")
    assert "facet" in api.load_project("one").schema.roles_of("object_types")


def test_reading_options_go_into_the_project(workspace):
    (workspace.folder / "a.csv").write_bytes("id;name\n1;Küfer\n1;Böttcher\n".encode("cp1252"))
    api.init("a.csv", reading=api.ReadOptions(encoding="cp1252", group_by="id"))

    assert workspace.run() == [{"id": "a-1", "record_id": "1", "name": ["Küfer", "Böttcher"]}]


def test_a_repository_is_a_source_and_its_secrets_stay_out(workspace, monkeypatch):
    with OaiServer() as server:
        server.fill(3)
        address = server.url.replace("://", "://ann:sesame@") + "?verb=Identify&page=oai&apikey=k3y"
        (source,) = api.init(address).sources
        monkeypatch.setenv("REPOSITORY_PASSWORD", "sesame")
        monkeypatch.setenv("REPOSITORY_APIKEY", "k3y")
        documents = workspace.run()

    expected = server.url.replace("://", "://ann:${REPOSITORY_PASSWORD}@")
    assert source.settings["oai"] == expected + "?page=oai&apikey=${REPOSITORY_APIKEY}"
    assert (source.settings["mapping"], source.records, len(documents)) == ("dc-finc", 3, 3)


@pytest.mark.parametrize(
    ("table", "key"),
    [
        ("title,id\nJug,1\nCup,2", "id"),
        ("id,Inv.-Nr.,title\n1,A 1,Jug\n1,A 2,Cup", '"Inv.-Nr."'),
        ("title,page\nJug,https://m.example/1\nCup,https://m.example/2", "page"),
        ("title,maker\nJug,Moss\nCup,Reed", None),
        ("row,No.,title\n1,1,Jug\n2,2,Cup", None),
        ("donor_id,title\n17,Jug\n18,Cup", None),
        ("id,title\n1,Jug\n1,Jug\n2,Cup", "id"),
        ("id,title\n1,Jug\n,Bowl\n2,Cup\n,Mug", "id"),
    ],
)
def test_the_key_is_unique_and_stable(workspace, table, key):
    assert workspace.init("a.csv", table + "\n").key == key
    ids = {each["title"]: each["id"] for each in workspace.converted("a.csv")}
    header, *rows = table.splitlines()
    workspace.write("a.csv", "\n".join([header, *reversed(rows), ""]))

    assert len(set(ids.values())) == len(set(rows))
    assert {each["title"]: each["id"] for each in workspace.converted("a.csv")} == ids


def test_a_key_that_repeats_only_in_the_last_row_of_another_file_is_no_key(workspace):
    workspace.write("data/1.csv", "id,title\n" + "".join(f"{n},Jug {n}\n" for n in range(3000)))
    workspace.write("data/2.csv", "id,title\n3001,Cup\n 0 ,Bowl\n")
    (source,) = api.init("data", jobs=2).sources

    assert (source.key, source.notes[0]) == (
        None,
        "id is no key: it tells 3,001 of 3,002 records apart.",
    )


AWKWARD = 'id;ID;record_id;fullrecord;years;_deleted;_version_;a.b;*;.;名前;it\'s;say "x"'
ODD_NAMES = st.sampled_from(AWKWARD.split(";")) | st.text("aé _-.|,[]$#'\"\\\n\x1b", max_size=4)
VALUES = st.recursive(
    st.sampled_from(["x", "y", 0, 1.5, False, "", None]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(ODD_NAMES, inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=60)
@example([{"id": "x"}, {"id": "x", ".": ""}])
@example([{"id": "x"}, {"id": {"id": "x"}}])
@given(st.lists(st.dictionaries(ODD_NAMES, VALUES, max_size=5), min_size=1, max_size=3))
def test_no_record_and_no_value_is_lost(tmp_path_factory, records):
    workspace = Workspace(tmp_path_factory.mktemp("init"))
    records = [each | {"title": f"Jug {n}"} for n, each in enumerate(records)]
    workspace.write("a.jsonl", records)
    reading = api.ReadOptions(record=".")
    api.init(workspace.folder / "a.jsonl", workspace.folder, reading=reading, jobs=1)
    api.load_project(workspace.folder)
    mapping = workspace.folder / "mappings/a.toml"
    documents = list(api.documents(workspace.folder / "a.jsonl", mapping=mapping, reading=reading))

    assert len({each["id"] for each in documents}) == len(records)
    for record, document in zip(records, documents, strict=True):
        kept = [value for values in data_fields(document).values() for value in values]
        for values in data_fields(record).values():
            for value in values:
                kept.remove(value)


def test_other_xml_keeps_every_element_and_attribute(workspace):
    objects = """<all xmlns:x="urn:x">
      <obj id="1"><title>Jug</title><by role="potter">Moss</by><by role="potter">Reed</by></obj>
      <obj id="2"><title>Cup</title><x:glaze>Tin</x:glaze><p>A <b>blue</b> cup</p></obj></all>"""
    workspace.init("a.xml", objects)
    jug, cup = workspace.run()

    assert (jug["id"], jug["by"], jug["by_role"]) == ("a-1", ["Moss", "Reed"], ["potter", "potter"])
    assert (cup["title"], cup["glaze"], cup["p"]) == (["Cup"], ["Tin"], ["A blue cup"])


def test_fields_beyond_counting_stay_in_the_whole_record(workspace, monkeypatch):
    monkeypatch.setattr("regesta.inspect.stats.MAX_FIELDS", 3)
    workspace.init("a.jsonl", [{"id": n, f"k{n}": "x"} for n in range(5)])

    assert workspace.converted("a.jsonl")[-1]["fullrecord"] == [{"id": 4, "k4": "x"}]


def test_roles_are_proposed(workspace):
    table = """\
Inventarnummer;Titel;Material;Datierung;Breitengrad;Längengrad;Bild;Veröffentlicht;Erwerbungsjahr
A1;Krug;Ton;um 1750;51,05;13,74;a1.jpg;ja;1990
A2;Tasse;Porzellan;19. Jh.;51,1;13,5;a2.jpg;nein;1991
A3;StoryClient;Ton;;;;;;1992
"""
    assert workspace.init("a.csv", table).roles == {
        "title": ["Titel"],
        "facet": ["Material"],
        "image": ["Bild"],
        "years": ["Datierung"],
        "point": ["Breitengrad", "Längengrad"],
        "visible": ["Veröffentlicht"],
    }
    jug, cup, plate = workspace.converted("a.csv")
    assert (jug["years"], jug["point"]) == (
        {"earliest": 1750, "latest": 1750},
        ["POINT(13.74 51.05)"],
    )
    assert [each["visible"] for each in (jug, cup, plate)] == [True, False, False]


@pytest.mark.parametrize(
    ("place", "points"),
    [
        ({"lat": 50, "lng": 12}, ["POINT(12 50)"]),
        ({"box": {"min_lat": 50, "max_lat": 52, "min_lon": 2, "max_lon": 4}}, "POINT(3 51)"),
        ({"sites": [{"lat": 1, "lon": 2}, {"lat": 3, "lon": 4}]}, ["POINT(2 1)", "POINT(4 3)"]),
        ({"geometry": {"type": "Point", "coordinates": [12, 50]}}, ["POINT(12 50)"]),
        ({"coordinates": "50.5, 12"}, ["POINT(12 50.5)"]),
    ],
)
def test_coordinates_become_a_point_and_bad_ones_cost_no_record(workspace, place, points):
    broken = json.loads(json.dumps(place).replace("50", "950"))
    workspace.init("a.jsonl", [{"id": n, **(place if n else broken)} for n in range(10)])
    documents = workspace.converted("a.jsonl")

    assert (documents[0]["id"], documents[1]["point"]) == ("a-0", points)


@pytest.mark.parametrize(
    ("column", "values", "visible"),
    [
        ("is_published", ["1", "0", ""], [True, False, False]),
        ("Hidden", ["no", "yes", "", "until 2030"], [True, False, True, False]),
        ("status", ["Published", "draft", "in review"], [True, False, False]),
        ("audience", ["external", "internal", ""], [True, False, True]),
        ("Is Public Domain", ["true", "false"], [None, None]),
    ],
)
def test_a_published_flag_hides_what_is_in_doubt(workspace, column, values, visible):
    workspace.init(
        "a.csv", f"id,{column}\n" + "".join(f"{n},{it}\n" for n, it in enumerate(values))
    )

    assert [each.get("visible") for each in workspace.converted("a.csv")] == visible


@pytest.mark.parametrize(("name", "content"), [("jug.xml", LIDO), ("jug.mrk", MARC)])
def test_one_sources_flag_hides_no_record_of_another(workspace, name, content):
    workspace.write(f"data/{name}", content)
    workspace.write("data/letters.csv", "id,title,published\n1,Letter,yes\n2,Diary,no\n")
    workspace.write("data/maps.csv", "number,title,scale\n1,Chart,1:500\n")
    api.init("data")
    assert len(workspace.run()) == 4
    with api.Catalogue(api.load_project(workspace.folder)) as catalogue:
        shown = catalogue.search(api.Query()).items
    assert len(shown) == 3
    assert "letters-2" not in [item.id for item in shown]


def test_what_looks_private_or_is_unknown_is_not_public(workspace):
    private = {
        "E-Mail": "x",
        "purchasePrice": "12",
        "Versicherungswert": "900",
        "donor_name": "Moss",
        "Internal notes": "Fake?",
        "Standort": "Depot 2",
        "lahjoittaja": "Reed",
        "dimensions": "€ 1.200",
        "owner": {"name": "Moss", "place": "Orm", "lat": 50, "lon": 12, "photo": "moss.jpg"},
    }
    records = [{"id": n, "title": "Jug", "description": "Blue", **private} for n in range(400)]
    records[-1]["description"] = "Ask ann@museum.example"
    records[0]["maker"] = {"name": "Weir", "phone": "1"}
    source = workspace.init("a.jsonl", records)
    schema = api.load_project(workspace.folder).schema

    assert source.public == ["title", "maker.name"]
    assert [field.name for field in schema.fields if field.public] == ["title", "maker.name"]
    assert source.private["Versicherungswert"] == "a price or a value"


def test_one_sources_public_field_does_not_expose_anothers(workspace):
    workspace.write("a.mrk", MARC)
    workspace.write("b.csv", "id,title,author,maker\n1,Jug,ann@museum.example,Moss\n")
    workspace.write("c.csv", "id,maker\n1,bo@museum.example\n")
    api.init(["a.mrk", "b.csv", "c.csv"])
    exposed = [
        v for each in workspace.run() for name, v in each.items() if workspace.is_public(name)
    ]

    assert "Moss" in exposed
    assert "@" not in json.dumps(exposed)


def test_a_column_may_be_named_like_a_pattern_of_the_base_schema(workspace):
    workspace.write("a.mrk", MARC)
    workspace.write("b.csv", "id,price_str\n1,12\n")
    api.init(["a.mrk", "b.csv"])

    assert workspace.run()[0] == {"id": "b-1", "record_id": "1", "own_price_str_1": "12"}


def test_the_command_prints_its_guesses(workspace, regesta):
    workspace.write("jugs.csv", "id,title,price\n1,Jug,12\n")

    assert regesta("init", "jugs.csv").stdout.splitlines()[:7] == [
        "source jugs: 1 CSV record",
        "  files        jugs.csv",
        "  mapping      mappings/jugs.toml",
        "  key          id",
        "  title        title",
        "  public       title",
        "  private      price (looks like a price or a value)",
    ]
    assert regesta("init", "jugs.csv").status == 2
