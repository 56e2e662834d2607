import subprocess
import sys

import pytest

from regesta.formats.marc.selection import MarcSelection
from support.marc import iso2709, pieces, select

BOOK = (
    "001 b17 ",
    "008240115s1998    xx            000 0 ger d",
    "24514$6880-01$aThe weirs :$b $bof the Mulde /$cby Ada Oak.",
    "264 1$bLock Press",
    "264 4$bThe owner",
    "5410 $aA private donor",
    "5411 $aA public donor",
    "7001 $aOak, Ada$4aut",
    "7001 $aElm, Bo$4ill$4 trl",
    "88012$6245-01/(3/r$aالسدود",
    "LOK  $aShelf 3$Ap",
)


@pytest.fixture(params=["read", "read_slowly"])
def ask(request):
    def answer(selector, *fields, hidden=()):
        [record] = pieces(iso2709(*(field.encode() for field in fields or BOOK)), "marc")
        return getattr(MarcSelection([selector], hidden), request.param)(record).values[0]

    return answer


@pytest.mark.parametrize(
    ("selector", "values"),
    [
        (select("joined", "001"), ["b17"]),
        (select("joined", "245", "ba"), ["The weirs : of the Mulde /"]),
        (select("joined", "700 001"), ["b17", "Oak, Ada aut", "Elm, Bo ill trl"]),
        (select("joined", "001 LOK", "a"), ["Shelf 3"]),
        (select("subfields", "700", "4"), ["aut", "ill", "trl"]),
        (select("subfields", "LOK", "A"), ["p"]),
        (select("subfields", "100", "a"), ()),
        (select("span", "008", start=35, end=38), ["ger"]),
        (select("span", "001", start=0, end=2), ["b"]),
        (select("span", "008", start=11, end=15), ()),
        (select("span", "008", start=50, end=52), ()),
        (select("span", "LDR", start=6, end=8), ["am"]),
        (select("ind1", "245 264"), ["1"]),
        (select("ind2", "245 264"), ["4", "1", "4"]),
        (select("tag", "LOK 264"), ["264", "264", "LOK"]),
        (select("subfields", "264", "b", ("ind2", ("1", "2"))), ["Lock Press"]),
        (select("subfields", "264", "b", ("ind2", ("1",), True)), ["The owner"]),
        (select("tag", "245 264", "", ("ind1", (" ",))), ["264", "264"]),
        (select("subfields", "700", "a", ("$4", ("trl",))), ["Elm, Bo"]),
        (select("tag", "245 700", "", ("$4", (), True)), ["245"]),
        (select("subfields", "880", "a", ("for", ("245",))), ["السدود"]),
        (select("subfields", "880", "a", ("for", ("100",))), ()),
        (select("joined", "245 880", "a", filing=True), ["weirs :", "سدود"]),
        (
            select("parts", "700", parts=(select("subfields", "", "4"), select("ind2"))),
            [[["aut"], []], [["ill", "trl"], []]],
        ),
    ],
)
def test_selectors(ask, selector, values):
    assert ask(selector) == values


@pytest.mark.parametrize(
    ("written", "tidy"),
    [
        (" \u00a0E\u0301tudes, 10 m² ", "Études, 10 m²"),
        ("\x98Die\x9c Brücke", "Die Brücke"),
        ("<<Der>> Fluss <Orla> >> Saale", "Der Fluss <Orla> >> Saale"),
        ("one \r\n\t two  three", "one two  three"),
        ("be\x07ll\x7f\ufeff", "bell"),
    ],
)
def test_values_are_tidy(ask, written, tidy):
    assert ask(select("subfields", "245", "a"), "24500$a" + written) == [tidy]


@pytest.mark.parametrize(
    ("field", "filed"),
    [
        ("24504$aThe weirs$bThe locks", "weirs The locks"),
        ("24502$aL'été", "été"),
        ("24503$aL'été", "été"),
        ("24504$aHē kainē", "kainē"),
        ("24504$a\x98Die \x9cAlte Mühle", "Alte Mühle"),
        ("24504$a<<Die>> Alte Mühle", "Alte Mühle"),
        ("24504$aHousehold", "Household"),
        ("24509$aThe", "The"),
        ("73040$iBased on:$aThe mill", "Based on: mill"),
        ("24644$aThe mill", "The mill"),
        ("1001 $aOak, Ada <<von>>", "Oak, Ada"),
    ],
)
def test_the_filing_form_drops_the_article_once(ask, field, filed):
    assert ask(select("joined", field[:3], filing=True), field) == [filed]


def test_hidden_fields_reach_no_selector(ask):
    private = [select("joined", "541 561", "", ("ind1", ("0",)))]
    assert ask(select("joined", "541"), hidden=private) == ["A public donor"]
    [marcxml] = ask(select("marcxml"), hidden=private)
    assert "public donor" in marcxml
    assert "private" not in marcxml


def test_the_whole_record_is_legal_marcxml(ask):
    assert ask(select("marcxml"), "001b1", "2451 $a<<Le>> cafe\u0301\x07 & co $b") == [
        '<record xmlns="http://www.loc.gov/MARC21/slim"><leader>00000nam a2200000 i 4500</leader>'
        '<controlfield tag="001">b1</controlfield><datafield tag="245" ind1="1" ind2=" ">'
        '<subfield code="a">&lt;&lt;Le&gt;&gt; café &amp; co </subfield>'
        '<subfield code="b"></subfield></datafield></record>'
    ]


@pytest.mark.parametrize(
    ("field", "length"), [("006m", 18), ("008" + "x" * 38, 40), ("008" + "x" * 32, 32)]
)
def test_trimmed_fixed_fields_get_their_length_back(ask, field, length):
    assert f">{field[3:].ljust(length)}<" in ask(select("marcxml"), field)[0]


def test_a_deletion_without_a_record_answers_nothing():
    page = b"""<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/"><ListRecords><record>
        <header status="deleted"><identifier>oai:x:1</identifier></header>
        </record></ListRecords></OAI-PMH>"""
    [record] = pieces(page, "marcxml")
    selected = MarcSelection([select("joined", "001"), select("marcxml")]).read(record)
    assert (selected.values, selected.header.id, selected.deleted) == ([(), ()], "oai:x:1", True)


def test_the_readers_import_no_heavy_library():
    script = """if True:
        import sys
        from regesta.formats.marc import iso2709, marcjson, marctext, marcxml, selection
        print({"lxml", "pymarc"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
