import json
from pathlib import Path

import pytest

from regesta.errors import BadRecord
from regesta.mapping.loading import load_mapping
from regesta.mapping.protocol import MappingSpec
from regesta.model.record import Context, Place, Record


@pytest.fixture(scope="module")
def preset():
    return load_mapping(MappingSpec(("marc-finc",), params={"source_id": "9"}))


@pytest.fixture
def convert(preset):
    def apply(*lines, kind="am", number="b1"):
        text = "\n".join([f"=LDR  00000n{kind} a2200000 i 4500", f"=001  {number}", *lines])
        return preset.apply(Record(text.encode(), Context("marctext"), Place("test"))).documents[0]

    return apply


def fixed(position, code):
    return "=008  " + ("|" * position + code).ljust(40, "|")


@pytest.mark.parametrize(
    ("kind", "lines", "formats"),
    [
        ("am", [], ["Book"]),
        ("am", [fixed(23, "o")], ["eBook"]),
        ("am", ["=007  he"], ["Book", "Microfiche"]),
        ("am", [r"=502  \\$aDiss."], ["Thesis"]),
        ("am", [r"=502  \\$aDiss.", "=007  cr"], ["ElectronicThesis"]),
        ("as", [fixed(21, "n")], ["Newspaper"]),
        ("as", [fixed(21, "p")], ["Journal"]),
        ("as", [fixed(21, "m")], ["Serial"]),
        ("aa", [], ["Article"]),
        ("cm", [], ["MusicalScore"]),
        ("em", [], ["Map"]),
        ("em", [fixed(25, "d")], ["Globe"]),
        ("em", [fixed(29, "o")], ["ElectronicMap"]),
        ("gm", [fixed(33, "v"), "=007  vd"], ["Video", "VideoDisc"]),
        ("gm", [fixed(33, "m")], ["MotionPicture"]),
        ("jm", ["=007  sd"], ["MusicRecording", "SoundDisc"]),
        ("km", ["=007  kh"], ["Image", "Photo"]),
        ("tm", [], ["Manuscript"]),
        ("zm", [], ["Unknown"]),
    ],
)
def test_the_format_follows_the_leader_and_the_fixed_fields(convert, kind, lines, formats):
    assert convert(*lines, kind=kind)["format"] == formats


@pytest.mark.parametrize("tag", ["541", "542", "561", "583"])
def test_a_private_note_reaches_no_field(convert, tag):
    document = convert(
        rf"={tag}  0\$aSecret seller",
        rf"=880  0\$6{tag}-01$aSecret in another script",
        rf"={tag}  1\$aPublic gift",
    )
    assert "Secret" not in json.dumps(document)
    assert "Public gift" in document["allfields"]
    assert "Public gift" in document["fullrecord"]


def test_roles_stay_parallel_to_their_names(convert):
    document = convert(
        r"=100  1\$aMoss, Ada",
        r"=700  1\$aReed, Tom,$eeditor.",
        r"=700  1\$aRied, Jan$4ill$4aut",
        r"=700  1\$aMoss, Ada$tWeirs",
        r"=700  1\$aFen, Eva",
        r"=700  1\$aBach, Udo$4http://id.loc.gov/vocabulary/relators/edt",
    )
    assert document["author"] == ["Moss, Ada", "Ried, Jan"]
    assert document["author_role"] == ["", "ill"]
    assert document["author2"] == ["Reed, Tom", "Fen, Eva", "Bach, Udo"]
    assert document["author2_role"] == ["edt", "", "edt"]


def test_a_link_leads_to_the_id_that_its_target_gets(convert):
    whole = convert("=003  DE-9", "=245  00$aRivers", kind="as", number="s/1")
    part = convert(
        "=003  DE-9",
        "=773  08$tElsewhere$w(OCoLC)17",
        r"=830  \0$aRivers ;$v4.$w(DE-600)5-1$w(DE-9)s/1",
    )
    assert whole["is_hierarchy_id"] == whole["id"] == "finc-9-cy8x"
    assert part["hierarchy_parent_id"] == part["hierarchy_top_id"] == ["finc-9-cy8x"]
    assert part["hierarchy_parent_title"] == ["Rivers"]
    assert part["hierarchy_sequence"] == ["4"]


def test_the_original_script_has_its_own_fields(convert):
    document = convert("=880  10$6245-01$a堰 :$b歴史 /$c川田.", r"=880  1\$6100-02$a川田.")
    assert document["title_orig"] == "堰 : 歴史"
    assert document["author_orig"] == ["川田"]


def test_a_printer_or_a_placeholder_is_no_publisher(convert):
    document = convert(
        r"=264  \1$a[Place of publication not identified] :$b[publisher not identified]",
        r"=264  \3$aGrimma :$bMill Press",
        fixed(7, "1901"),
    )
    assert not {"publisher", "publishPlace"} & set(document)
    assert document["publishDate"] == ["1901"]


def test_the_language_survives_a_squeezed_008(convert):
    assert convert("=008  990101s1998 gw 000 0 ger d")["language"] == ["German"]


def test_a_link_that_would_run_a_script_is_left_out(convert):
    document = convert("=856  40$ujavascript:print()$uwww.example.org/1")
    assert document["url"] == ["http://www.example.org/1"]


def test_a_record_without_a_number_is_rejected(convert):
    with pytest.raises(BadRecord, match='"id"'):
        convert("=245  00$aWeirs", number="")


def test_the_layer_in_the_manual_changes_the_preset(tmp_path):
    page = (Path(__file__).parents[3] / "docs/presets.md").read_text(encoding="utf-8")
    (tmp_path / "own.toml").write_text(page.split("```toml")[1].split("```")[0])
    mapping = load_mapping(MappingSpec((str(tmp_path / "own.toml"),)))
    text = "=001  b1\n=690  00$aWeirs.\n=700  1 $aMoss, Ada$ebook designer."
    [document] = mapping.apply(Record(text.encode(), Context("marctext"), Place("test"))).documents
    assert (document["topic"], document["author2_role"]) == (["Weirs"], ["bkd"])
    assert "fullrecord" not in document
