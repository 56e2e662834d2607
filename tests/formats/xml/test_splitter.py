from html import escape

import pytest

from regesta.errors import InputError
from regesta.formats import limits
from regesta.formats.xml import causes, parser
from support.xml_pages import DC, MARC, OAI, collection, dc, deleted, live, marc, page, read, reply

LIDO = "http://www.lido-schema.org"
ESE = "http://www.europeana.eu/schemas/ese/"


def sru(*payloads, after=""):
    records = "".join(
        f"<record><recordSchema>x</recordSchema><recordData>{payload}</recordData></record>"
        for payload in payloads
    )
    return (
        '<searchRetrieveResponse xmlns="http://www.loc.gov/zing/srw/"><version>1.1</version>'
        f"<records>{records}</records>{after}</searchRetrieveResponse>"
    )


@pytest.mark.parametrize(
    ("format", "document"),
    [
        ("marcxml", collection("a")),
        ("marcxml", marc("a")),
        ("marcxml", f"<export><batch>{marc('a')}</batch></export>"),
        ("marcxml", f'<m:record xmlns:m="{MARC}"><m:leader>a</m:leader></m:record>'),
        ("marcxml", marc("a", ' xmlns="info:lc/xmlns/marcxchange-v2"')),
        ("xml", marc("a", ' xmlns="http://www.ddb.de/professionell/mabxml/mabxml-1.xsd"')),
        (
            "lido",
            f'<lidoWrap xmlns:l="{LIDO}"><l:lido><l:lidoRecID>a</l:lidoRecID></l:lido></lidoWrap>',
        ),
        ("lido", "<lido><lidoRecID>a</lidoRecID></lido>"),
        ("dc", f'<list xmlns:dc="{DC}">{dc("a")}</list>'),
        (
            "dc",
            '<list xmlns:t="http://purl.org/dc/terms/"><item><t:title>a</t:title></item></list>',
        ),
        ("dc", f'<list xmlns:d="{DC}"><item><n>1</n><d:title>a</d:title></item></list>'),
        ("ese", f'<metadata xmlns="{ESE}"><record><type>a</type></record></metadata>'),
        ("xml", "<modsCollection><mods><note>a</note></mods></modsCollection>"),
        ("xml", "<adlibXML><recordList><record><n>a</n></record></recordList></adlibXML>"),
        ("dc", page(live("a"))),
        ("dc", page(live("a", "<dc:type>x</dc:type><dc:title>a</dc:title>"))),
        ("marcxml", page(live("x", marc("a")))),
        ("marcxml", page(live("x", collection("a")))),
        ("lido", page(live("x", "<lidoWrap><lido><lidoRecID>a</lidoRecID></lido></lidoWrap>"))),
        ("xml", page(live("x", "<mets><note>a</note></mets>"))),
        ("marcxml", f"<metadata>{live('x', marc('a'))}</metadata>"),
        ("marcxml", sru(marc("a"))),
        ("marcxml", sru(escape(f'<?xml version="1.0"?>{marc("a")}'))),
        ("marcxml", sru(f"<![CDATA[{marc('a')}]]>")),
        ("xml", sru("<pica><field>a</field></pica>")),
    ],
)
def test_a_record_is_found_and_its_format_told(format, document):
    outcome = read(document)
    assert (outcome.formats, outcome.texts) == ([format], ["a"])
    assert outcome.rejects == outcome.notices == []


def test_an_envelope_may_carry_a_prefix():
    outcome = read(
        f'<o:OAI-PMH xmlns:o="{OAI}"><o:ListRecords><o:record><o:header><o:identifier>x'
        f"</o:identifier></o:header><o:metadata>{marc('a')}</o:metadata></o:record>"
        "</o:ListRecords></o:OAI-PMH>"
    )
    assert (outcome.parsed[0].header.id, outcome.texts) == ("x", ["a"])


def test_a_record_has_its_bytes_number_and_offset():
    second = read(collection("a", "b")).records[1]
    assert (second.data.decode(), second.place.number, second.place.offset) == (marc("b"), 2, 151)


def test_look_alike_tags_in_comments_and_cdata_are_no_tags():
    hidden = "<!-- </record> --><?x <record>?><![CDATA[</record><record>]]>"
    document = f"<collection><!-- {marc('x')} -->{marc(hidden)}{marc('b')}</collection>"
    assert read(document).texts == ["</record><record>", "b"]


def test_the_format_that_the_user_names_counts():
    assert read(collection("a"), format="xml").formats == ["xml"]


@pytest.mark.parametrize(
    ("document", "formats"),
    [
        (page(deleted("x"), live("y", marc("a")), deleted("z")), ["marcxml"] * 3),
        (page(deleted("x"), request='metadataPrefix="MARC21-xml"'), ["marcxml"]),
        (page(deleted("x")), ["dc"]),
    ],
)
def test_a_deletion_takes_the_format_of_its_file(document, formats):
    assert read(document).formats == formats


def test_listed_identifiers_are_deletions_or_lack_their_metadata():
    headers = (
        '<header status="deleted"><identifier>x</identifier></header>'
        "<header><identifier>y</identifier></header>"
    )
    outcome = read(reply(f"<ListIdentifiers>{headers}</ListIdentifiers>"))
    assert [parsed.header.id for parsed in outcome.parsed] == ["x"]
    assert [(reject.cause, reject.key) for reject in outcome.rejects] == [(parser.NO_METADATA, "y")]


@pytest.mark.parametrize("wrap", [sru, lambda payload: page(live("x", payload))])
def test_each_record_of_a_collection_in_an_envelope_is_read(wrap):
    assert read(wrap(collection("a", "b"))).texts == ["a", "b"]


def test_pages_may_follow_one_another():
    outcome = read(page(live("a")) + page(live("b")) + collection("c"))
    assert (outcome.texts, outcome.rejects, outcome.notices) == (["a", "b", "c"], [], [])


@pytest.mark.parametrize("chatter", ["Warning: no key\n", "<br />\n<b>Warning</b>: x<br>\n"])
@pytest.mark.parametrize("layout", ["{0}{1}", "{1}{0}"])
def test_a_servers_warning_text_is_passed_over_with_a_notice(chatter, layout):
    outcome = read(layout.format(chatter, page(live("a"))))
    assert (outcome.texts, outcome.rejects, outcome.notices) == (["a"], [], [causes.TEXT_OUTSIDE])


def test_an_element_among_the_records_is_named():
    outcome = read("<list><item>a</item><map>x</map></list>", record="item")
    assert outcome.notices == [causes.element_outside("map")]


def test_a_list_with_a_title_of_its_own_is_no_record():
    items = "".join(f"<item><d:title>{title}</d:title></item>" for title in "ab")
    assert read(f'<list xmlns:d="{DC}"><d:title>All</d:title>{items}</list>').texts == ["a", "b"]


def test_a_first_record_that_cannot_be_told_is_a_reject():
    items = "<item><n>1</n></item><item><d:title>b</d:title></item>"
    outcome = read(f'<list xmlns:d="{DC}">{items}</list>')
    assert (outcome.texts, [r.data for r in outcome.rejects]) == (["b"], [b"<item><n>1</n></item>"])


DIAGNOSTICS = "<diagnostics><diagnostic><message>Bad query</message></diagnostic></diagnostics>"
BAD_TOKEN = reply('<error code="badResumptionToken">Expired.</error>')


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (BAD_TOKEN, r"error reply \(badResumptionToken: Expired\)"),
        (reply(f"<ListSets><set>{dc('x')}</set></ListSets>"), "ListSets reply"),
        (sru(after=DIAGNOSTICS), r"SRU error reply \(Bad query\)"),
        (page(), "no records in its <OAI-PMH>"),
        (collection(), "no records in its <collection>"),
        (collection("a")[:54], "ends before its first record"),
        ("<!doctype html><html><body><p>Log in<br></body></html>", "HTML page"),
        ("<a>" * 300, "nested more than 256"),
        ('<?xml version="1.0" encoding="klingon"?><a/>', '"klingon", which is unknown'),
    ],
)
def test_a_file_without_records_says_why(document, message):
    with pytest.raises(InputError, match=message):
        read(document)


@pytest.mark.parametrize(
    "document",
    [page(live("a")) + BAD_TOKEN, BAD_TOKEN + page(live("a")), sru(marc("a"), DIAGNOSTICS)],
)
def test_an_error_among_good_pages_is_a_reject(document):
    outcome = read(document)
    assert (outcome.texts, outcome.causes) == (["a"], [causes.SERVER_ERROR])


def test_a_page_that_breaks_off_before_the_next_is_a_reject():
    outcome = read(page(live("a")).partition("</ListRecords>")[0] + page(live("b")))
    assert (outcome.texts, outcome.causes) == (["a", "b"], [causes.ENDS_EARLY])


def test_an_oai_record_without_its_end_tag_keeps_its_key():
    outcome = read(page(live("a").removesuffix("</record>"), live("b")))
    assert [(reject.cause, reject.key) for reject in outcome.rejects] == [(causes.NO_END_TAG, "a")]


def test_a_comment_that_is_never_closed_costs_one_record():
    outcome = read(collection("a", "<!-- b", "c"))
    assert (outcome.texts, outcome.causes) == (["a", "c"], [parser.ILL_FORMED])


@pytest.mark.parametrize("damaged", ['<row n="2/>', 'row n="2"/>'])
def test_a_damaged_empty_element_is_a_reject(damaged):
    outcome = read(f'<rows><row n="1"/>{damaged}<row n="3"/></rows>', record="row")
    assert [parsed.body.get("n") for parsed in outcome.parsed] == ["1", "3"]
    assert [reject.data.decode() for reject in outcome.rejects] == [damaged]


@pytest.mark.parametrize("options", [{}, {"record": "record", "format": "xml"}])
def test_a_record_past_the_limit_costs_only_itself(monkeypatch, options):
    monkeypatch.setattr(limits, "RECORD_BYTES", 2**20)
    outcome = read(collection("a", "x" * 5 * 2**20, "c"), **options)
    assert (outcome.texts, outcome.causes) == (["a", "c"], ["the record is too large"])


@pytest.mark.parametrize(
    ("declared", "written"),
    [("ISO-8859-1", "latin-1"), ("UTF-16", "utf-16"), ("UTF-8", "utf-8-sig")],
)
def test_other_encodings_become_utf8(declared, written):
    document = f'<?xml version="1.0" encoding="{declared}"?>{collection("Fähre")}'
    assert read(document.encode(written)).texts == ["Fähre"]


@pytest.mark.parametrize("declared", ["UTF-8", "windows-1252"])
def test_an_invalid_byte_costs_one_record(declared):
    document = f'<?xml version="1.0" encoding="{declared}"?>{collection("a", "#", "c")}'
    outcome = read(document.encode().replace(b"#", b"\x81"))
    assert (outcome.texts, outcome.causes) == (["a", "c"], [parser.WRONG_ENCODING])


def test_the_user_can_correct_a_false_declaration():
    assert read(collection("Fähre").encode("cp1252"), encoding="cp1252").texts == ["Fähre"]


@pytest.mark.parametrize("section", ["<![CDATA[%s]]>", "<!--%s-->", "<?x %s?>"])
@pytest.mark.parametrize(
    "wrap", [collection, lambda *texts: page(*(live("x", dc(t)) for t in texts))]
)
def test_a_section_that_a_later_record_closes_costs_only_its_own_record(section, wrap):
    outcome = read(wrap("a", "b" + section.partition("%")[0], "c", "d" + section % "", "e"))
    assert (outcome.texts, outcome.causes) == (["a", "c", "d", "e"], [parser.ILL_FORMED])


def test_an_unclosed_section_in_a_nested_record_costs_only_that_record():
    inner = "<c><t><![CDATA[b</t></c><c><t>c</t></c><c><t><![CDATA[d]]></t></c>"
    outcome = read(f"<ead><c><t>a</t>{inner}</c></ead>", record="c")
    assert (outcome.texts, outcome.causes) == (["a", "c", "d"], [parser.ILL_FORMED])


def test_an_unclosed_comment_between_records_hides_none():
    outcome = read(f"<collection>{marc('a')}<!-- x {marc('b')}<!-- y -->{marc('c')}</collection>")
    assert outcome.texts == ["a", "b", "c"]
    assert causes.MARKUP_OUTSIDE in outcome.notices


def test_files_joined_inside_a_wrapper_may_keep_their_declarations():
    declaration = '<?xml version="1.0"?>\n'
    outcome = read(f"<collection>{declaration}{marc('a')}{declaration}{marc('b')}</collection>")
    assert (outcome.texts, outcome.causes) == (["a", "b"], [])
    assert outcome.notices == [causes.INNER_DECLARATION]
    outcome = read(page(live("a", declaration + dc("a"))))
    assert (outcome.texts, outcome.notices) == (["a"], [parser.INNER_DECLARATION])


def test_a_declared_encoding_that_cannot_be_true_is_not_replaced_by_a_guess():
    document = f'<?xml version="1.0" encoding="UTF-16"?>{collection("Fähre")}'
    with pytest.raises(InputError, match="--encoding"):
        read(document)
    assert read(document, encoding="utf-8").texts == ["Fähre"]


def test_a_deleted_header_counts_for_a_payload_of_several_records():
    withdrawn = live("x", collection("a", "b")).replace("<header>", '<header status="deleted">')
    assert [parsed.deleted for parsed in read(page(withdrawn)).parsed] == [True]


def test_joined_documents_in_different_encodings_are_not_garbled():
    first = f'<?xml version="1.0" encoding="ISO-8859-1"?>{collection("Fähre")}'.encode("latin-1")
    assert read(first + first).texts == ["Fähre", "Fähre"]
    with pytest.raises(InputError, match="separate files"):
        read(first + f'<?xml version="1.0"?>{collection("Fähre")}'.encode())
