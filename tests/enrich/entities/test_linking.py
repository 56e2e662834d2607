import pytest

from regesta.enrich.entities.authority import Candidate, WikidataItem
from regesta.enrich.entities.label_table import LabelTable
from regesta.enrich.entities.linking import LinkQuery, choose, link
from regesta.errors import ConfigError

CITY, TOWN = (
    WikidataItem("Q1", type="LOC", sitelinks=300),
    WikidataItem("Q2", type="LOC", sitelinks=100),
)
VILLAGE, TROJAN = (
    WikidataItem("Q3", type="LOC", sitelinks=8),
    WikidataItem("Q4", type="PER", sitelinks=60),
)
JUG, NOBODY = (
    WikidataItem("Q5", type="MISC", is_class=True, sitelinks=40),
    WikidataItem("Q6", type="PER", sitelinks=1),
)


@pytest.mark.parametrize(
    ("asked", "items", "chosen"),
    [
        ({"type": "LOC"}, [VILLAGE, CITY], CITY),
        ({"type": "LOC"}, [TOWN, CITY], None),
        ({"type": "LOC"}, [TROJAN, CITY], None),
        ({"type": "LOC", "is_typed": True}, [TROJAN, CITY], CITY),
        ({"type": "LOC"}, [WikidataItem("Q7"), CITY], None),
        (
            {"type": "LOC"},
            [WikidataItem("Q7"), WikidataItem("Q8", sitelinks=9)],
            WikidataItem("Q8", sitelinks=9),
        ),
        ({"type": "PER"}, [TROJAN, CITY], None),
        ({"type": "LOC", "is_typed": True}, [JUG, VILLAGE], None),
        ({"type": "LOC"}, [VILLAGE], VILLAGE),
        ({"type": "LOC", "is_sure": False}, [VILLAGE], None),
        ({"type": "PER", "is_sure": False}, [TROJAN], TROJAN),
        ({"type": "PER", "is_sure": False}, [WikidataItem("Q7")], None),
        ({"type": "PER"}, [NOBODY], None),
        ({"type": "MISC"}, [JUG], None),
        ({"type": None, "is_sure": False}, [TROJAN], TROJAN),
        ({"type": None, "is_sure": False}, [TROJAN, CITY], None),
    ],
)
def test_only_a_clear_favourite_of_the_right_type_is_linked(asked, items, chosen):
    candidates = [Candidate(it, it.sitelinks or 1) for it in items]
    assert choose(LinkQuery("Name", "de", **asked), candidates) == chosen


def linked(tmp_path, name, *contents):
    tables = []
    for number, content in enumerate(contents):
        (tmp_path / f"{number}.csv").write_text(content)
        tables.append(LabelTable(tmp_path / f"{number}.csv"))
    links = link([LinkQuery(name, "de", "LOC", is_typed=True)], tables)
    return [(it.item.id, it.item.point) for it in links.values()]


@pytest.mark.parametrize(
    "content",
    [
        "qid\tlang\ttext\tlat\tlon\nQ11\tde\tBad Aue\t47.5\t9.7\n",
        "\ufeffID;Name;Latitude;Longitude\r\n\r\nq11;BAD  AUE;47,5;9,7\r\n",
        "qid,name_en,name_de,lat,lon\nhttp://www.wikidata.org/entity/Q11,Spa,Bad Aue,47.5,9.7\n",
    ],
)
def test_a_table_is_read_as_people_save_it(tmp_path, content):
    assert linked(tmp_path, "Bad Aue", content) == [("Q11", "POINT(9.7 47.5)")]


def test_the_first_table_that_knows_a_name_decides_and_all_add_facts(tmp_path):
    own, general = "qid,text\nQ2,Aue\n", "qid,text,lat,lon\nQ1,Aue,1,1\nQ2,Aue,2,3\n"
    assert linked(tmp_path, "Aue", own, general) == [("Q2", "POINT(3 2)")]
    assert linked(tmp_path, "Aue", general, own) == []


def test_a_label_outweighs_an_alias_and_another_language(tmp_path):
    table = "qid,lang,text,role\nQ1,de,Aue,alias\nQ2,de,Aue,label\nQ3,en,Aue,label\n"
    assert linked(tmp_path, "Aue", table) == [("Q2", None)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("qid,text\nQ1,Aue\nAue,Q1\n", 'line 3: the column "qid"'),
        ("qid,text,lat,lon\nQ1,Aue,95,1\n", "from -90 to 90"),
        ("qid,text,lat,lon\nQ1,Aue,north,1\n", '"lat" must hold a number'),
        ("qid,wording\nQ1,Aue\n", 'needs the columns "qid" and "text"'),
    ],
)
def test_a_fault_in_a_table_is_named(tmp_path, content, message):
    with pytest.raises(ConfigError, match=message):
        linked(tmp_path, "Aue", content)
