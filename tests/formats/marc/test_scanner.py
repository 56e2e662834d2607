"""The compiled scanner against the conforming reader: it answers the same, or not at all."""

import random
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regesta.formats.marc.selection import FAST, MarcSelection
from regesta.formats.marc.selector import Member, Selector
from regesta.model.record import Context, Place, Record
from support import unavailable
from support.marc import LEADER, iso2709, real_records, select
from support.marc_samples import BINARY, DECLARATIONS, TAGS, XML, damaged, some_binary, some_xml

EVERY_TAG = " ".join([*(f"{number:03}" for number in range(1000)), "LDR", "LOK", "ITM", "SYS"])
EVERYTHING = (
    select("marcxml"),
    select("joined", EVERY_TAG),
    select("text", EVERY_TAG),
    select("text", "100 245 880", "ab", ("ind1", ("0",), True), filing=True),
    select("joined", EVERY_TAG, "abt", trim_end=" .r0<>"),
    select("subfields", EVERY_TAG, "a", trim_end="]1|'"),
    select("span", "LDR 008", start=6, end=38),
    select("joined", "100 130 245 730 830 880", "abnp", filing=True),
    select("parts", "264 700 880", parts=(select("subfields", "", "a4"), select("ind2"))),
    select("tag", "245 880", "", ("for", ("245", "880")), ("ind1", ("0",), True)),
)
MEMBERS = (
    Member("none", (select("joined", "999"),)),
    Member("all", (select("subfields", EVERY_TAG, "abt"), select("joined", "100 245")) * 6),
    Member('"first"', (select("joined", "730 245"), select("text", EVERY_TAG)), single=True),
    Member("whole", (select("marcxml"), select("tag", EVERY_TAG)), repeats=True),
    Member("steps", (select("joined", EVERY_TAG, then=(str.upper, lambda text: text[1:])),)),
)
EVERYTHING += (Selector("members", members=MEMBERS),)
PRIVATE = (select("joined", "541 561 583 950", "", ("ind1", ("0",))),)


@pytest.fixture(scope="module")
def compare():
    """Check one record, and tell whether the scanner took it."""
    if not FAST:
        unavailable("the MARC scanner is not compiled")
    from regesta.formats.marc.compiled.scanner import Scanner

    def prepare(selectors=EVERYTHING, hidden=PRIVATE):
        scanner, selection = Scanner(selectors, hidden), MarcSelection(selectors, hidden)

        def check(record):
            scanned = scanner.read(record)
            assert scanned is None or scanned == selection.read_slowly(record), record.data
            return scanned is not None

        return check

    return prepare


field_tests = st.tuples(
    st.sampled_from(["ind1", "ind2", "for", "$a", "$6", "$A", "$é"]),
    st.lists(st.sampled_from([" ", "0", "4", "245", "730", "weir", "e\u0301"]), max_size=3).map(
        tuple
    ),
    st.booleans(),
)


@st.composite
def selectors(draw, depth=0):
    takes = ["subfields", "joined", "span", "ind1", "ind2", "tag", "marcxml", "parts"]
    take = draw(st.sampled_from(takes[: 8 - depth // 2]))
    return select(
        take,
        " ".join(draw(st.sets(st.sampled_from(TAGS), min_size=3))),
        draw(st.text("abt6A", max_size=3)),
        *draw(st.lists(field_tests, max_size=1 if depth else 2)),
        start=draw(st.integers(0, 8)),
        end=draw(st.integers(0, 30)),
        filing=draw(st.booleans()),
        parts=tuple(draw(st.lists(selectors(depth + 1), max_size=3))) if take == "parts" else (),
    )


@settings(max_examples=80)
@given(
    st.lists(selectors(), min_size=4, max_size=8), st.lists(selectors(), max_size=1), st.integers()
)
def test_generated_selectors_get_the_same_answers(compare, chosen, hidden, seed):
    check, rng = compare(chosen, hidden), random.Random(seed)
    taken = [check(make(rng)) for make in [some_binary, some_xml] * 10]
    assert sum(taken) >= 12


@pytest.mark.parametrize("make", [some_binary, some_xml])
def test_damaged_records_get_the_same_answers_or_are_declined(compare, make):
    check, rng = compare(), random.Random(1)
    taken = [check(damaged(make(rng), rng)) for _ in range(12_000)]
    assert 100 < sum(taken) < 6000


def test_every_character_is_tidied_alike(compare):
    check = compare([select("subfields", "500", "a"), select("marcxml")])
    characters = [*map(chr, (*range(0x25, 0x7F), *range(0x80, 0xD800), *range(0xE000, 0xFFFE)))]
    for start in range(0, len(characters), 500):
        fields = [f"500  $a{c}e{c}".encode() for c in characters[start : start + 500]]
        assert check(Record(iso2709(*fields), BINARY, Place("in")))


@pytest.mark.parametrize("before", ["", " ", "e", "=", ">", "ạ", "ω", "и", "한", "\u1100", "\n"])
def test_accents_are_composed_alike(compare, before):
    check = compare([select("subfields", "500", "a")])
    accents = map(chr, (*range(0x300, 0x371), *range(0xFE20, 0xFE31)))
    texts = [f"{before}{it}$a{before}{it}\u0323{before}$a{before}{it * 9} " for it in accents]
    assert check(Record(iso2709(*(f"500  $a{it}".encode() for it in texts)), BINARY, Place("in")))


@pytest.mark.parametrize(
    "root", ["<x:record>", '<record a="1" a="2">', '<record x:a="1">', "<record/>", "<record a=1>"]
)
def test_a_faulty_start_tag_is_declined(compare, root):
    prefix = "x:" if root.startswith("<x:") else ""
    content = f'<~leader>{LEADER}</~leader><~controlfield tag="001">1</~controlfield></~record>'
    assert not compare()(Record((root + content.replace("~", prefix)).encode(), XML, Place("in")))


@pytest.mark.parametrize(
    ("prefix", "declaration", "is_taken"),
    [
        ("", "".join(DECLARATIONS), True),
        ("", "".join(reversed(DECLARATIONS)), True),
        ("", DECLARATIONS[0] * 2, False),
        ("", ' xmlns="%zz"', False),
        ("", ' xmlns:xsi="a#b#c"', False),
        ("oai:", "", False),
    ],
)
def test_an_envelope_with_faulty_namespaces_is_declined(compare, prefix, declaration, is_taken):
    marc = f'<record><leader>{LEADER}</leader><controlfield tag="001">1</controlfield></record>'
    header = "<~header><~identifier>i</~identifier></~header>"
    text = f"<~record{declaration}>{header}<~metadata>{marc}</~metadata></~record>"
    record = Record(text.replace("~", prefix).encode(), Context("marcxml", "oai"), Place("in"))
    assert compare()(record) == is_taken


@pytest.mark.parametrize("field", [b"24510$aWe%birs", b"003We%birs"])
@pytest.mark.parametrize(
    ("stray", "repairs"),
    [(control, ("control characters removed",)) for control in (b"\0", b"\x0b", b"\x7f")]
    + [("\x98\x9c".encode(), ())],
)
def test_control_characters_are_counted_as_a_repair(field, stray, repairs):
    record = Record(iso2709(b"001r1", field % stray), BINARY, Place("in"))
    selected = MarcSelection([select("joined", "003 245")]).read(record)
    assert (selected.values, selected.repairs) == ([["Weirs"]], repairs)


def test_threads_can_share_a_selection():
    rng, selection = random.Random(2), MarcSelection(EVERYTHING)
    records = [some_binary(rng) for _ in range(3000)]
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(selection.read, records))
    assert found == list(map(selection.read, records))


def test_real_records_get_the_same_answers_and_few_are_declined(compare, shared):
    check, declined = compare(), {}
    harvested = ["alma-marcxml.xml.gz", "ebl-marcxml.xml", "degruyter-marcxml.xml"]
    for path in [*shared.glob("data/marc/*"), *(shared / "data/oai" / name for name in harvested)]:
        if count := [check(record) for record in islice(real_records(path), 1000)].count(False):
            declined[path.name] = count
    assert declined == {
        "degruyter-marcxml.xml": 10,  # repaired
        "gpo-covid-marc8.mrc": 23,  # MARC-8 beyond ASCII
        "nist-monograph-marc8.mrc.gz": 4,
        "nist-monograph-utf8.mrc.gz": 4,
        "marc-in-json-array.json": 2,
        "nonlatin-880.jsonl": 30,
    }


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "marc-8"])
@pytest.mark.parametrize("leader", [LEADER, LEADER.replace(" a22", "  22")])
@pytest.mark.parametrize("text", ["Weir", "Mühle", "&#x2019;"])
def test_a_named_encoding_counts_on_both_paths(compare, encoding, leader, text):
    data = iso2709(f"24510$a{text}".encode(), leader=leader)
    is_scanned = compare()(Record(data, Context("marc", encoding=encoding), Place("in")))
    assert is_scanned == (encoding == "utf-8" and (leader == LEADER or "&" not in text))
