import pytest

from regesta.errors import BadRecord
from regesta.formats.format import parse
from regesta.model.record import Context, Place, Record
from support.marc import LEADER, lines, read

HEAD = f'<leader>{LEADER}</leader><controlfield tag="001">x1</controlfield>'
TITLE = '<datafield tag="245" ind1="1" ind2="0"><subfield code="a">Weirs</subfield></datafield>'
SOUND = HEAD + TITLE


def collection(content):
    slim = "http://www.loc.gov/MARC21/slim"
    return f'<collection xmlns="{slim}"><record>{content}</record></collection>'.encode()


def oai(header_attributes, metadata):
    return f"""<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/"><ListRecords><record>
        <header {header_attributes}><identifier>oai:x:1</identifier></header>{metadata}
        </record></ListRecords></OAI-PMH>""".encode()


@pytest.mark.parametrize(
    ("content", "repair"),
    [
        (SOUND, None),
        (SOUND.replace("Weirs", "We<!-- sic --><i>ir</i><![CDATA[s]]>"), None),
        (SOUND.replace("datafield", "DATAFIELD").replace("code", "CODE"), None),
        (
            f'<leader>{LEADER}</leader><datafield tag="001" ind1="" ind2="">'
            f'<subfield code="_">x1</subfield></datafield>{TITLE}',
            "control field written as a data field",
        ),
        (
            SOUND.replace("<leader>", '<controlfield tag="LDR">').replace(
                "/leader", "/controlfield"
            ),
            "leader written as a control field",
        ),
        (f'{SOUND}<controlfield tag="LDR">{LEADER}</controlfield>', "second leader left out"),
        (SOUND.replace(LEADER, f"\n  {LEADER}\n"), "leader of the wrong length"),
        (SOUND.replace("Weirs", "|Weirs"), 'stray "|" before subfield values removed'),
        (SOUND.replace('"a"', '"A"'), "capital subfield codes read as small letters"),
        (SOUND.replace('"a"', '"$a"'), "subfield code trimmed"),
        (SOUND.replace('"001"', '"1"'), "tag brought to three characters"),
        (SOUND.replace('ind1="1"', 'ind1=" 1"'), "long indicator cut to one character"),
        (f"{HEAD}<fields>{TITLE}</fields>", "unknown element in a record"),
        (f"{HEAD}stray{TITLE}", "text outside any field left out"),
        (
            HEAD + '<datafield tag="245" ind1="1" ind2="0">Weirs</datafield>',
            "text outside any subfield read as $a",
        ),
    ],
)
def test_faults_are_repaired_and_named(content, repair):
    [parsed] = read(collection(content), "marcxml")
    assert (parsed.body.leader, lines(parsed)) == (LEADER, ["001x1", "24510$aWeirs"])
    assert parsed.repairs == ((repair,) if repair else ())


def test_absent_and_empty_indicators_are_blanks():
    [parsed] = read(collection(SOUND.replace('ind1="1" ind2="0"', 'ind2=""')), "marcxml")
    assert lines(parsed)[1] == "245  $aWeirs"
    assert parsed.repairs == ("missing indicators read as blanks",)


def test_a_missing_leader_claims_no_type_of_material():
    [parsed] = read(collection(TITLE), "marcxml")
    assert parsed.body.leader[5:8] == "n  "
    assert parsed.repairs == ("missing leader replaced by a blank one",)


def test_a_trimmed_leader_keeps_its_positions():
    [parsed] = read(collection(SOUND.replace(LEADER, "dam a22     2i 4500")), "marcxml")
    assert (parsed.body.leader, parsed.deleted) == ("     dam a22     2i 4500", True)


def test_local_tags_codes_and_fill_characters_stay():
    local = '<datafield tag="LOK" ind1="#" ind2=" "><subfield code="D">||a </subfield></datafield>'
    [parsed] = read(collection(SOUND + local), "marcxml")
    assert (lines(parsed)[2], parsed.repairs) == ("LOK# $D||a ", ())


def test_a_deleted_header_needs_no_record():
    [parsed] = read(oai('status="deleted"', ""), "marcxml")
    assert (parsed.body, parsed.header.id, parsed.deleted) == (None, "oai:x:1", True)


def test_a_collection_around_a_harvested_record_is_looked_through():
    [parsed] = read(oai("", f"<metadata>{collection(SOUND).decode()}</metadata>"), "marcxml")
    assert (lines(parsed), parsed.repairs) == (["001x1", "24510$aWeirs"], ())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"<leader>{LEADER}</leader>", "the record has no MARC fields"),
        (f"{SOUND}<record>{SOUND}</record>", "one MARCXML record holds another"),
        (f'{HEAD}<datafield tag="100">{TITLE}</datafield>', "one MARCXML field holds another"),
    ],
)
def test_a_reject_carries_the_oai_identifier(content, cause):
    header = "<header><identifier>oai:x:1</identifier></header>"
    data = f"<record>{header}<metadata><record>{content}</record></metadata></record>".encode()
    with pytest.raises(BadRecord) as caught:
        parse(Record(data, Context("marcxml", "oai"), Place("in")))
    assert (caught.value.cause, caught.value.key) == (cause, "oai:x:1")
