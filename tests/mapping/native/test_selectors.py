import pytest
from lxml import etree
from msgspec.structs import replace

from regesta.errors import BadRecord
from regesta.formats.format import FORMATS
from regesta.model.record import Parsed
from support.mappings import document, load, marc, record

BOOK = marc(
    "=LDR  00000nam a2200000 i 4500",
    "=001  b1",
    "=008  240115s1998    xx            000 0 ger d",
    "=100  1\\$aWeir, Ann$4aut",
    "=245  14$6880-01$aThe weirs :$ba history /$cby A. Weir.",
    "=264  \\4$bCopyright Ltd",
    "=264  \\1$bTowpath$bUfer",
    "=583  0\\$aSecret",
    "=583  1\\$aRebound",
    "=651  \\0$aOrm$xHistory",
    "=650  \\0$aLocks$xDesign",
    "=700  1\\$aLens, Ida$4ill$4pht",
    "=700  1\\$aSluice, M.$tOn gates",
    "=880  10$6245-01$a堰",
    "=LOK  \\\\$aShelf 3",
)


def chain(tmp_path, record_format, text, source, more=""):
    mapping = load(
        tmp_path,
        f"format = '{record_format}'\n{more}\nfields.n = 'value(1)'\nfields.x = '''{text} '''",
    )
    return document(mapping, source).get("x")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("264$b", ["Copyright Ltd", "Towpath", "Ufer"]),
        ("245$ba", ["The weirs : a history /"]),
        ("245$a-z", ["The weirs : a history / by A. Weir."]),
        ("245[filing]$a", ["weirs :"]),
        ("6..$x", ["History", "Design"]),
        ("650$x, 651$x", ["Design", "History"]),
        ("600-699", ["Orm History", "Locks Design"]),
        ('264[ind2="1","2"]$b', ["Towpath", "Ufer"]),
        ('264[ind1=" "][ind2!="1"]$b', ["Copyright Ltd"]),
        ('700[$4="pht"]$a', ["Lens, Ida"]),
        ("700[!$t]$a", ["Lens, Ida"]),
        ("700[$t]$a", ["Sluice, M."]),
        ('880[for="245"]$a', ["堰"]),
        ("008/35-37, LDR/6", ["ger", "a"]),
        ("LOK$a", ["Shelf 3"]),
        ("110$a else 100$a else 700$a, 001", ["Weir, Ann", "b1"]),
        ("999$a", None),
    ],
)
def test_marc_selectors(tmp_path, text, expected):
    assert chain(tmp_path, "marc", text, BOOK) == expected


def test_a_hidden_field_reaches_no_selector(tmp_path):
    hide = """hide = ['583[ind1="0"]']"""
    assert chain(tmp_path, "marc", "583$a", BOOK, hide) == ["Rebound"]
    whole = chain(tmp_path, "marc", "marcxml() | first", BOOK, hide)
    assert "Rebound" in whole
    assert "Secret" not in whole


def test_each_keeps_the_subfields_of_one_marc_field_together(tmp_path):
    mapping = load(
        tmp_path,
        """format = "marc"
        [fields.people]
        each = '100, 700'
        fields.name = '$a | first'
        fields.role = '$4'
        fields.main.from = 'value(true) | first'
        fields.main.when = 'tag | is("100")'
        """,
    )
    assert document(mapping, BOOK)["people"] == [
        {"name": "Weir, Ann", "role": ["aut"], "main": True},
        {"name": "Lens, Ida", "role": ["ill", "pht"]},
        {"name": "Sluice, M."},
    ]


LIDO = """<l:lido xmlns:l="http://www.lido-schema.org"><l:about xml:lang="de">
  <l:name l:pref="alternate"> Kanne </l:name>
  <l:name l:pref="preferred" xml:lang="en">Jug with <l:b>blue</l:b> band<!-- ? --></l:name>
  <l:name/><l:or>Cafe\u0301</l:or></l:about></l:lido>"""


@pytest.mark.parametrize("namespaced", [True, False])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("about/name", ["Kanne", "Jug with blue band"]),
        ("lido:about/lido:name/@lido:pref", ["alternate", "preferred"]),
        ('about/name[@pref="x" or contains(@pref, "alt")]', ["Kanne"]),
        ("about/name[@pref='alternate' and not(b)]", ["Kanne"]),
        ("(.//or | .//b)", ["blue", "Café"]),
        ("about/*[position() = 2 * 2]", ["Café"]),
        ("descendant::b/parent::name/attribute::pref", ["preferred"]),
        ("count(about/name)", ["3"]),
        (
            "about/name | upper | by_language | first",
            {"de": ["KANNE"], "en": ["JUG WITH BLUE BAND"]},
        ),
        ('about/name | in_language("de")', ["Kanne"]),
    ],
)
def test_xpath_needs_no_prefix_for_the_formats_own_names(tmp_path, namespaced, text, expected):
    plain = LIDO.replace(' xmlns:l="http://www.lido-schema.org"', "")
    plain = plain.replace("<l:", "<").replace("</l:", "</").replace(" l:", " ")
    assert chain(tmp_path, "lido", text, record(LIDO if namespaced else plain, "lido")) == expected


def oai(payload, header="<header>"):
    about = "<identifier>oai:x:7</identifier><datestamp>2020-01-02</datestamp><setSpec>s</setSpec>"
    return record(f"<record>{header}{about}</header>{payload}</record>", "dc", envelope="oai")


PHOTO = oai(
    '<metadata><dc xmlns:d="http://purl.org/dc/elements/1.1/" xmlns:e="http://europeana.eu/terms">'
    "<d:title>Flood</d:title><e:type>IMAGE</e:type></dc></metadata>"
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("title, dc:title, europeana:type", ["Flood", "IMAGE"]),
        ('meta("id"), meta("local_id"), meta("set")', ["oai:x:7", "7", "s"]),
        ('meta("datestamp"), meta("file")', ["2020-01-02", "in.dat"]),
    ],
)
def test_dublin_core_and_its_envelope(tmp_path, text, expected):
    assert chain(tmp_path, "dc", text, PHOTO) == expected


@pytest.mark.parametrize(
    ("title", "rule"), [("Weir", "title"), ("We<?pi?>ir", "title"), ("Weir", "*[name() != 'x']")]
)
def test_rare_markup_and_rare_xpath_give_what_the_usual_ones_do(tmp_path, title, rule):
    mapping = load(tmp_path, f'format = "xml"\n[fields]\ntitle = "{rule}"\nxml = "raw()"')
    found = document(mapping, record(f"<a><title>{title}</title></a>", "xml"))
    assert found == {"title": ["Weir"], "xml": ["<a><title>Weir</title></a>"]}


def test_a_header_only_deletion_suits_a_mapping_of_any_format(tmp_path):
    mapping = load(tmp_path, """format = "marc"\nfields.id = '001 else meta("local_id")'""")
    mapped = mapping.apply(oai("", '<header status="deleted">'))
    assert (mapped.key, mapped.deleted) == ("oai:x:7", True)
    assert mapped.documents == [{"id": "7", "_deleted": True}]


def test_a_record_of_another_format_is_rejected(tmp_path):
    mapping = load(tmp_path, """format = "lido"\nfields.id = 'meta("id")'""")
    with pytest.raises(BadRecord, match='reads "lido", but the record is "dc"'):
        mapping.apply(PHOTO)


OBJECT = {
    "year": 1804,
    "Height (cm)": " 12 ",
    "maker.role": "smith",
    "makers": [{"name": "Ann"}, {"name": None}, {"name": "Bo", "kin": [{"name": "Cy"}]}],
    "titles": {"de": "Krug", "en": ["Jug", ""]},
    "who": ["Ann", "", "Cy"],
    "what": "cast; ; gilt; sold",
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("year", [1804]),
        ('year | prefix("c. ")', ["c. 1804"]),
        ('"Height (cm)"', ["12"]),
        ("maker.role", ["smith"]),
        ("makers[*].name", ["Ann", "Bo"]),
        ("makers.name", ["Ann", "Bo"]),
        ("makers[-1].name, makers[0].name, makers[7].name, makers[-7].name", ["Bo", "Ann"]),
        ("makers..name", ["Ann", "Bo", "Cy"]),
        ("titles.*", ["Krug", "Jug"]),
        ("year.deeper", None),
        (
            'pair(name=who, role=what, separator=";")',
            [{"name": "Ann", "role": "cast"}, {"name": "Cy", "role": "gilt"}, {"role": "sold"}],
        ),
    ],
)
def test_json_paths(tmp_path, text, expected):
    assert chain(tmp_path, "json", text, record(OBJECT)) == expected


def test_a_retyped_header_is_matched_and_a_missing_column_is_named(tmp_path, regesta):
    (tmp_path / "in.csv").write_text("OBJECT_NUMBER,Titel\n7,Jug\n8,Pan\n")
    load(tmp_path, """format = "csv"\nfields.id = '"Object Number"'\nfields.title = 'title'""")
    done = regesta("convert", "in.csv", "-m", "1.toml")
    assert done.documents == [{"id": "7"}, {"id": "8"}]
    assert 'no column "title". Did you mean "Titel"?' in done.stderr


@pytest.mark.parametrize("data", ["<P>Weirs", "<record><p>Weirs</p></record>"])
def test_a_plugins_xml_is_read_by_its_own_parser(tmp_path, monkeypatch, data):
    html = replace(FORMATS["xml"], parse=lambda it: Parsed(etree.HTML(it.data)))
    monkeypatch.setitem(FORMATS._loaded, "html", html)
    assert chain(tmp_path, "xml", "body//p", record(data, "html")) == ["Weirs"]
