import json
from pathlib import Path

import pytest

from regesta.errors import BadRecord
from regesta.mapping.loader import load_mapping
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
        ("jm", [r"=300  \\$a1 sound disc"], ["MusicRecording", "SoundDisc"]),
        ("am", ["=008  990101s1998 gw ab 000 0b ger d"], ["Book"]),
        ("tm", [], ["Manuscript"]),
        ("bm", [], ["Unknown"]),
        ("am", [r"=338  \\$aonline resource$2rdacarrier"], ["eBook"]),
        ("am", ["=007  ta", r"=300  \\$a1 online resource"], ["eBook"]),
        ("am", [fixed(23, "s")], ["eBook"]),
        ("am", [fixed(23, "q"), "=007  co"], ["ElectronicResourceDataCarrier", "CDROM"]),
        ("am", [fixed(23, "s"), r"=300  \\$a1 CD-ROM"], ["ElectronicResourceDataCarrier"]),
        ("am", ["=007  co"], ["Book", "CDROM"]),
        ("am", ["=007  cr", r"=530  \\$aAlso online.", "=856  41$uhttp://a.example/"], ["Book"]),
        ("am", ["=007  cr", r"=530  \\$aAlso in print.", "=856  40$uhttp://a.example/"], ["eBook"]),
        ("im", [fixed(23, "q"), "=007  co", r"=338  \\$bsd"], ["SoundRecording", "SoundDisc"]),
        ("ai", [fixed(23, "o")], ["ElectronicIntegratingResource"]),
        ("ai", [fixed(21, "l")], ["Book"]),
        ("am", [fixed(23, "b")], ["Book", "Microfiche"]),
        ("em", [fixed(29, "a")], ["Map", "Microfilm"]),
        ("am", [r"=338  \\$amicrofilm reel"], ["Book", "Microfilm"]),
        ("am", ["=245  00$aWeirs$h[microform]"], ["Book", "Microform"]),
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
    assert part["hierarchy_sequence"] == ["000004"]


def test_a_link_by_another_kind_of_number_than_001_gives_no_parent(convert):
    link = r"=830  \0$aRivers$w(DE-9)HT5"
    assert "hierarchy_parent_id" not in convert("=003  DE-9", r"=035  \\$a(DE-9)HT4", link)
    assert convert("=003  DE-9", r"=035  \\$a(DE-9)b1", link)["hierarchy_parent_id"] == [
        "finc-9-HT5"
    ]


@pytest.mark.parametrize(
    ("line", "field", "value"),
    [
        (
            "=245  00$aWehre$hMikroform$bein Bericht",
            "title_full",
            "Wehre [Mikroform] : ein Bericht",
        ),
        ("=780  00$aSachsen$tFlussbericht", "title_old", ["Sachsen. Flussbericht"]),
        ("=700  12$aMoss, Ada.$tSonatas,$mviola,$nno. 2.", "title_alt", ["Sonatas, viola, no. 2"]),
        (r"=010  \\$a85-2", "lccn", "85000002"),
        (r"=830  \0$aRivers,$x2049-3630", "issn", ["2049-3630"]),
        ("=773  08$tIn: Fluss und Ufer", "container_title", "Fluss und Ufer"),
        ("=008  990101s1998 nyu 00 eng ", "language", ["English"]),
        ("=008  990101s1998 nyu u000 0 eng ", "language", ["English"]),
        ("=008  990101n nyuuuu eng ", "language", ["English"]),
        ("=008  990101s1998||||||| s|||||||||||eng|d    ", "language", ["English"]),
        ("=245  00$aWeirs : :$ba history", "title", "Weirs : a history"),
        ("=245  00$aWeirs : =$bWehre", "title", "Weirs = Wehre"),
        ("=245  00$aWeirs : /$cAda Moss", "title_full", "Weirs / Ada Moss"),
        (r"=650  \0$aWeirs--Design-- History.", "topic", ["Weirs -- Design -- History"]),
        (r"=650  \0$aWeirs--Design -- History.", "topic_facet", ["Weirs", "Design", "History"]),
        ("=024  8\\$ahttps://doi.org/10.5555/weirs", "doi_str_mv", ["10.5555/weirs"]),
        (r"=300  \\$a64 p. :$bmusic", "illustrated", "Illustrated"),
        (r"=534  \\$pReproduction of:$e3 Bd. : Ill.", "illustrated", "Illustrated"),
        (r"=650  \4$aWeirs$aLocks$zSaxony", "topic", ["Weirs", "Locks -- Saxony"]),
        (r"=650  \4$aWeirs$aLocks$zSaxony", "topic_facet", ["Weirs", "Locks"]),
        (r"=647  \7$aElbe Flood$d(2002)", "topic_facet", ["Elbe Flood (2002)"]),
        ("=689  00$Dg$aSachsen$bKreis Grimma", "geographic_facet", ["Sachsen. Kreis Grimma"]),
        (r"=362  0\$aHeft 1 (2016) -", "dateSpan", ["Heft 1 (2016)-"]),
        (r"=260  \\$aLeipzig ;Grimma", "publishPlace", ["Leipzig", "Grimma"]),
        (r"=260  \\$aAmberg, Opf. :", "publishPlace", ["Amberg, Opf."]),
        (r"=260  \\$bRiver Office; for sale by Reed,", "publisher", ["River Office"]),
        (r'=260  \\$b"Reka,"', "publisher", ['"Reka"']),
        (r"=099  \\$aWB$a17", "callnumber-raw", ["WB 17"]),
        (r"=210  1\$aRiver Res.", "title_alt", ["River Res."]),
        ("=245  00$aWeirs .$ba history", "title", "Weirs : a history"),
        ("=245  00$aBericht ...$cFlussamt", "title_full", "Bericht ... / Flussamt"),
        ("=245  00$aWeirs$b- a history", "title", "Weirs : a history"),
        ("=245  00$aWeirs$b- a history", "title_sub", "a history"),
        (r"=250  \\$aNachdr. /$bvon Ada Moss", "edition", "Nachdr."),
        (r"=880  1\$6700-01$a山田　花子．", "author2_orig", ["山田　花子"]),
        (r"=260  \\$bRiver Press ;$bSold and distributed by Reed", "publisher", ["River Press"]),
        (r"=260  \\$bRiver Press ;$bReed, sole distributor", "publisher", ["River Press"]),
        (r"=260  \\$bFor sale by Reed, publisher", "publisher", ["For sale by Reed, publisher"]),
    ],
)
def test_a_value_is_whole_and_in_its_usual_form(convert, line, field, value):
    assert convert(line)[field] == value


@pytest.mark.parametrize(
    ("reference", "parts"),
    [
        ("5. Jahrgang, Nr. 3 (2022), Seite 6-13", ("5", "3", "6")),
        ("43(1997), 3, Seite [357]-373", ("43", "3", "357")),
        ("N.F.15(2008), 3, Seite 206 - 210", ("15", "3", "206")),
        ("vol. LXXXI, nos. 5-6: p. [269]-284", ("LXXXI", "5-6", "269")),
        ("20:3, 85-103", ("20", "3", "85")),
        ("20, 1985-1986", ("20", None, None)),
        ("(1985), Seite 185-205", (None, None, "185")),
    ],
)
def test_the_place_of_an_article_in_its_host_is_taken_apart(convert, reference, parts):
    document = convert(f"=773  08$tFluss und Ufer$g{reference}")

    names = ("container_volume", "container_issue", "container_start_page")
    assert tuple(map(document.get, names)) == parts


def test_an_event_has_one_spelling_in_the_facet(convert):
    document = convert(r"=650  \0$aElbe Flood, 2002.", r"=647  \7$aElbe Flood$d(2002)")

    assert document["topic"] == ["Elbe Flood (2002)", "Elbe Flood, 2002"]
    assert document["topic_facet"] == ["Elbe Flood, 2002"]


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
    with pytest.raises(BadRecord, match="the record has no usable 001, OAI identifier, 999"):
        convert("=245  00$aWeirs", r"=999  \\$aTC978$c1$i3900", number="")


@pytest.mark.parametrize(
    ("line", "number"),
    [
        (r"=999  \\$c17$d17", "17"),
        ("=999  ff$i5b1e-77$s90aa", "5b1e-77"),
        (r"=907  \\$a.b1000017x", "b1000017x"),
        (r"=901  \\$c17$tbiblio", "17"),
        ("=SYS  000000017", "000000017"),
    ],
)
def test_the_number_of_the_library_system_stands_in_for_001(convert, line, number):
    assert convert("=245  00$aWeirs", line, number="")["record_id"] == number


def test_records_that_are_no_titles_are_counted_and_leave_the_titles_alone(regesta, tmp_path):
    records = [
        f"=LDR  00000{status}{kind}  a2200000 i 4500\n=001  7\n=245  00$aWeirs\n"
        for status, kind in ("na", "nx", "dy", "nz", "nw")
    ]
    (tmp_path / "in.mrk").write_text("\n".join(records))
    done = regesta("convert", "in.mrk", "--report", "report.json")
    assert [it for it in done.documents if it["id"] == "7"] == done.documents[:1]
    assert [it["title"] for it in done.documents if "_deleted" not in it] == ["Weirs"]
    assert json.loads((tmp_path / "report.json").read_text())["skips"] == {
        "holdings record": 1,
        "authority record": 1,
        "classification or community record": 1,
    }


@pytest.mark.parametrize(
    "line", [r"=200  1\$aLe chiuse", r"=100  \\$a20150312d2014    ||||0itay50"]
)
def test_unimarc_is_rejected_with_the_cause(convert, line):
    with pytest.raises(BadRecord, match="is UNIMARC, not MARC 21"):
        convert(line)


def test_mab2_is_rejected_with_the_cause(preset):
    text = "=LDR  00130nM2.01200024      h\n=001  17\n=331  \\\\$aWehre"
    with pytest.raises(BadRecord, match="is MAB2, not MARC 21"):
        preset.apply(Record(text.encode(), Context("marctext"), Place("test")))


@pytest.mark.parametrize(
    ("subfields", "title"),
    [
        ("$aRiver law.$n7,$pWeirs /$cA. Moss.", "River law. 7, Weirs"),
        ("$aFlussrecht$n7$pWehre$bein Kommentar", "Flussrecht. 7, Wehre : ein Kommentar"),
        ("$aFlussrecht$bein Kommentar$n[...]$pWehre", "Flussrecht : ein Kommentar. Wehre"),
        ("$aWehre$b = Weirs", "Wehre = Weirs"),
        ("$aWeirs :$b: a history", "Weirs : a history"),
        ("$aWeirs.$bA history.", "Weirs : A history"),
        ("$aWeirs$h[microform] :$ba history", "Weirs : a history"),
        ("$aWeirs /$cA. Moss.$nPart 2.", "Weirs. Part 2"),
        ("$kLetters,$f1901.", "Letters"),
    ],
)
def test_the_title_has_its_parts_with_one_mark_between_them(convert, subfields, title):
    assert convert(f"=245  00{subfields}")["title"] == title


def test_marks_of_direction_do_not_double_the_punctuation(convert):
    document = convert("=880  10$6245-01$a\u200fשירים :\u200f$b\u200fמבחר.")
    assert document["title_orig"] == "שירים : מבחר"


@pytest.mark.parametrize(
    "subfields", ["$a96 S.$bIll.$c21 cm$e1 Kt.", "$a96 S. :$bIll. ;$c21 cm +$e1 Kt."]
)
def test_the_parts_of_the_extent_are_kept_apart(convert, subfields):
    assert convert(rf"=300  \\{subfields}")["physical"] == ["96 S. : Ill. ; 21 cm + 1 Kt."]


def test_several_people_in_one_field_are_several_names(convert):
    document = convert(r"=700  1\$aMoss, Ada$aReed, Tom$4edt")
    assert document["author2"] == ["Moss, Ada", "Reed, Tom"]
    assert document["author2_role"] == ["edt", "edt"]


def test_the_year_and_town_of_a_conference_are_no_subjects(convert):
    document = convert(r"=655  \7$aKonferenzschrift$y2009$zGrimma")
    assert not {"era_facet", "geographic_facet"} & set(document)


def test_a_record_without_punctuation_gets_it(convert):
    document = convert(
        "=245  00$aRiver law$n7$pWeirs$ba commentary$cAda Moss",
        r"=650  \7$aWehr$gMotiv$xGeschichte",
    )
    assert document["title_full"] == "River law. 7, Weirs : a commentary / Ada Moss"
    assert document["topic"] == ["Wehr (Motiv) -- Geschichte"]


def test_a_former_title_is_an_old_title(convert):
    document = convert("=247  10$aWeir news :$ba bulletin$f1990-1995")
    assert document["title_old"] == ["Weir news : a bulletin"]


def test_an_880_stands_in_for_a_field_that_the_record_lacks(convert):
    document = convert(
        r"=880  1\$6100-00$aМох, Ада.",
        "=880  10$6245-00$aПлотины :$bистория.",
        r"=880  \\$6250-00$aИзд. второе.",
        r"=880  \1$6264-00$aТверь :$bРека,$c2011.",
        r"=880  \\$6520-00$aО плотинах.",
        r"=880  \4$6650-00$aПлотины$xИстория.",
    )
    assert document["author"] == ["Мох, Ада"]
    assert (document["title"], document["title_short"]) == ("Плотины : история", "Плотины")
    assert (document["title_sub"], document["title_sort"]) == ("история", "плотины история")
    assert (document["edition"], document["imprint"]) == ("Изд. второе", "Тверь : Река, 2011")
    assert (document["description"], document["topic"]) == ("О плотинах.", ["Плотины -- История"])


@pytest.mark.parametrize(
    ("coded", "lines", "years"),
    [
        ("1986", [r"=260  \\$c1365-   [1986-      ]"], ["1986"]),
        ("1998", [r"=264  \1$c1377"], ["1998"]),
        ("||||", [r"=264  \1$c1422 H. = 2001"], ["2001"]),
        ("1976", [r"=264  \1$csaṃ. 2033"], ["1976"]),
        ("||||", [r"=260  \\$c1923 [2001]"], ["2001"]),
        ("1880", [r"=260  \\$c1880-1958."], ["1880", "1958"]),
        ("1485", [r"=260  \\$c1485."], ["1485"]),
        ("1904", [r"=260  \\$c[c1892] 1904."], ["1904"]),
        ("2019", [r"=264  \4$c©2011", r"=264  \1$c2019."], ["2019"]),
        ("2019", [r"=264  \4$c©2011"], ["2019"]),
        ("||||", [r"=264  \4$c©2011"], ["2011"]),
        ("||||", [r"=260  \\$cc1983."], ["1983"]),
        ("1935", [r"=260  \\$cc1935-[1938]"], ["1935", "1938"]),
        ("1997", [r"=260  \\$c-2006."], ["1997", "2006"]),
        ("2088", [r"=264  \1$c2008"], ["2008"]),
    ],
)
def test_the_year_is_that_of_publication_in_the_common_era(convert, coded, lines, years):
    document = convert(fixed(7, coded), *lines)
    assert (document["publishDate"], document["publishDateSort"]) == (years, years[0])


@pytest.mark.parametrize(
    ("line", "languages"),
    [
        (r"=041  1\$aeng$hger", ["English"]),
        (r"=041  1\$aengger", ["English"]),
        (r"=041  1\$aengger$hger", ["English", "German"]),
        (r"=041  0\$aengger", ["English", "German"]),
    ],
)
def test_the_language_of_an_original_is_not_that_of_its_translation(convert, line, languages):
    assert convert(line)["language"] == languages


@pytest.mark.parametrize(
    ("extent", "expected"),
    [("32 S. : zahlr. Ill.", "Illustrated"), ("1 portfolio", "Not Illustrated")],
)
def test_illustrations_may_be_named_in_the_extent(convert, extent, expected):
    assert convert(rf"=300  \\$a{extent}")["illustrated"] == expected


@pytest.mark.parametrize(
    ("tag", "plain", "punctuated", "name"),
    [
        ("100", "$aMoss, Ada B.$d1921-", "$aMoss, Ada B.,$d1921-", "Moss, Ada B., 1921-"),
        ("100", "$aOtto$bII.$cGraf$d-1190", "$aOtto$bII.,$cGraf,$d-1190.", "Otto II., Graf, -1190"),
        ("110", "$aSachsen$bWasseramt", "$aSachsen.$bWasseramt.", "Sachsen. Wasseramt"),
    ],
)
def test_a_name_is_the_same_with_and_without_punctuation(convert, tag, plain, punctuated, name):
    for subfields in (plain, punctuated):
        document = convert(rf"={tag}  1\{subfields}", f"=6{tag[1:]}  10{subfields}")
        assert (document["author_sort"], document["topic_facet"]) == (name, [name])


def test_a_subject_keeps_its_subdivisions_apart(convert):
    document = convert(
        "=600  10$aMoss, Ada,$d1921-2004$xFriends.",
        r"=650  \0$aWomen$xViolence against$zAtlanta, Ga.$y20th century.",
        r"=650  \7$gMotiv$aWehr$2gnd",
        r"=653  \\$a(VLB-WN)1789: Hardcover",
    )
    assert document["topic"] == [
        "Moss, Ada, 1921-2004 -- Friends",
        "Women -- Violence against -- Atlanta, Ga. -- 20th century",
        "Wehr (Motiv)",
    ]
    assert document["topic_facet"] == [
        *("Moss, Ada, 1921-2004", "Women", "Wehr (Motiv)", "Friends", "Violence against")
    ]
    assert document["geographic_facet"] == ["Atlanta, Ga."]
    assert document["era_facet"] == ["20th century"]


def test_links_to_contents_and_blurbs_are_kept_apart_from_the_resource(convert):
    document = convert(
        "=856  40$uhttps://example.org/text$3Volltext",
        "=856  42$uhttps://example.org/blurb$3Klappentext",
        "=856  41$3Table of contents only$uhttps://example.org/toc",
        "=856  42$uhttps://doi.org/10.1000/review",
    )
    assert document["url"] == ["https://example.org/text"]
    assert document["related_url_str_mv"] == [
        *("https://example.org/blurb", "https://example.org/toc", "https://doi.org/10.1000/review")
    ]
    assert document["related_url_label_str_mv"] == [
        *("Klappentext", "Table of contents only", "Related resource")
    ]
    assert "doi_str_mv" not in document


def test_dois_call_numbers_and_other_isbns_can_be_searched(convert):
    document = convert(
        r"=020  \\$z9780000000019$a9780000000002",
        r"=024  7\$a10.1000/182$2doi",
        "=050  00$aTC555$b.M67 1998$aZ663",
        "=082  04$a627/.883$aB$222",
        r"=086  0\$aI 19.3:17",
        r"=090  \\$aTC556$b.M6",
        r"=090  \\$ab",
        "=776  08$z9780000000026",
        "=856  40$uhttps://doi.org/10.1000/183",
    )
    assert document["isbn"] == ["9780000000002", "9780000000019", "9780000000026"]
    assert document["doi_str_mv"] == ["10.1000/182", "10.1000/183"]
    assert document["callnumber-raw"] == ["TC556 .M6", "TC555 .M67 1998", "I 19.3:17", "627.883"]
    assert (document["dewey-raw"], document["dewey-full"]) == (["627/.883"], ["627.883"])


def test_the_parts_of_a_whole_sort_by_their_numbers(convert):
    parts = ["9(1999), 4, Seite 98-99", "9(1999), 4, Seite 100-104", "10(2000), 1, Seite 3"]
    assert [convert(f"=773  08$g{part}$wz2")["hierarchy_sequence"] for part in parts] == [
        ["000009.001999.000004.000098.000099"],
        ["000009.001999.000004.000100.000104"],
        ["000010.002000.000001.000003"],
    ]


def test_a_parent_gets_the_title_of_its_part_only_if_that_names_the_set(preset, convert):
    assert convert("=245  00$aWeirs", "=773  08$wz2")["hierarchy_parent_title"] == [""]
    text = "=LDR  00000nam a2200000 cc4500\n=001  b1\n=245  00$aRivers$n2$pWeirs\n=773  08$wz2"
    [volume] = preset.apply(Record(text.encode(), Context("marctext"), Place("test"))).documents
    assert (volume["title"], volume["hierarchy_parent_title"]) == ("Rivers. 2, Weirs", ["Rivers"])


def test_the_layer_in_the_manual_changes_the_preset(tmp_path):
    page = (Path(__file__).parents[3] / "docs/presets.md").read_text(encoding="utf-8")
    (tmp_path / "own.toml").write_text(page.split("```toml")[1].split("```")[0])
    mapping = load_mapping(MappingSpec((str(tmp_path / "own.toml"),)))
    text = "=001  b1\n=690  00$aWeirs.\n=700  1 $aMoss, Ada$ebook designer."
    [document] = mapping.apply(Record(text.encode(), Context("marctext"), Place("test"))).documents
    assert (document["topic"], document["author2_role"]) == (["Weirs"], ["bkd"])
    assert "fullrecord" not in document
