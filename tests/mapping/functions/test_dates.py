import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regesta.errors import BadRecord
from regesta.mapping.functions.date_parser import WORDS
from regesta.mapping.functions.dates import solr_range, year_range


def span(text, **arguments):
    found = year_range(text, **arguments)
    return found and (found["earliest"], found["latest"])


@pytest.mark.parametrize(
    ("text", "earliest", "latest"),
    [
        ("1644", 1644, 1644),
        ("um 800", 800, 800),
        ("[19]98", 1998, 1998),
        ("[199-?]", 1990, 1999),
        ("18--", 1800, 1899),
        ("1731–4", 1731, 1734),
        ("1731-45", 1731, 1745),
        ("1899/00", 1899, 1900),
        ("1899/1900", 1899, 1900),
        ("1914/15/16", 1914, 1916),
        ("1731-04", 1731, 1731),
        ("1731-04-09T12:00:00Z", 1731, 1731),
        ("1731-04-09/1733-01-01", 1731, 1733),
        ("17310409", 1731, 1731),
        ("9.4.1731 - 1.2.1733", 1731, 1733),
        ("9.4.-1.6.1731", 1731, 1731),
        ("9.-12.4.1731", 1731, 1731),
        ("04/29/1731", 1731, 1731),
        ("1731.04", 1731, 1731),
        ("made 950-1050", 950, 1050),
        ("4.1731", 1731, 1731),
        ("April 9th, 1731", 1731, 1731),
        ("9 mei - 3 juni 1731", 1731, 1731),
        ("1731 May - June", 1731, 1731),
        ("1731 May - 1733 June", 1731, 1733),
        ("Dezember 1731 bis Januar 1732", 1731, 1732),
        ("zwischen 1731 und 1740", 1731, 1740),
        ("van 1731 t/m 1740", 1731, 1740),
        ("designed 1731, cast 1802", 1731, 1802),
        ("vor 1731", 1721, 1731),
        ("bis 1731", 1721, 1731),
        ("not before 1731", 1731, 1741),
        ("1731 or later", 1731, 1741),
        ("1731-", 1731, 1741),
        ("nach 1731, vor 1735", 1731, 1735),
        ("after Rubens, 1731", 1731, 1731),
        ("1730s", 1730, 1739),
        ("late 1730's", 1736, 1739),
        ("1700s", 1700, 1799),
        ("1900er Jahre", 1900, 1909),
        ("1920er/30er Jahre", 1920, 1939),
        ("jaren 1930", 1930, 1939),
        ("20er Jahre des 19. Jahrhunderts", 1820, 1829),
        ("16. Jh.", 1501, 1600),
        ("XVI. Jahrhundert", 1501, 1600),
        ("16./17. Jh.", 1501, 1700),
        ("16th c.", 1500, 1599),
        ("sixteenth-century", 1500, 1599),
        ("mid-16th century", 1533, 1565),
        ("late 16th - early 17th century", 1566, 1632),
        ("Ende 16./Anfang 17. Jh.", 1567, 1633),
        ("first third of the 16th century", 1500, 1532),
        ("letztes Viertel des 16. Jahrhunderts", 1576, 1600),
        ("2. H. 16. Jh.", 1551, 1600),
        ("16. Jh., 1. Hälfte", 1501, 1550),
        ("2.-3. Viertel 16. Jh.", 1526, 1575),
        ("tweede helft zestiende eeuw", 1550, 1599),
        ("3de kwart 16de eeuw", 1550, 1574),
        ("1st century AD", 1, 99),
        ("44 BC", -44, -44),
        ("15 March 44 B.C.", -44, -44),
        ("480-450 v. Chr.", -480, -450),
        ("27 v. Chr. - 14 n. Chr.", -27, 14),
        ("27 BC - AD 14", -27, 14),
        ("AD 69-79", 69, 79),
        ("AD 117-38", 117, 138),
        ("um 2.500 v. u. Z.", -2500, -2500),
        ("-350", -350, -350),
        ("-0350/-0300", -350, -300),
        ("5th-4th century BCE", -500, -301),
        ("1. Hälfte 5. Jh. v. Chr.", -500, -451),
        ("3. Jt. v. Chr.", -3000, -2001),
        ("MDCCLXXXIV", 1784, 1784),
        ("Anno M. DC. XL.", 1640, 1640),
        ("MCMXX-MCMXXV", 1920, 1925),
        ("XIXe siècle", 1801, 1900),
        ("XIXème s.", 1801, 1900),
        ("XIXe", 1801, 1900),
        ("19e siècle", 1801, 1900),
        ("dix-huitième siècle", 1701, 1800),
        ("XVIIe-XVIIIe siècles", 1601, 1800),
        ("fin du XIXe - début du XXe siècle", 1867, 1933),
        ("1ère moitié du XVIe siècle", 1501, 1550),
        ("3e quart 18e siècle", 1751, 1775),
        ("Ier siècle av. J.-C.", -100, -1),
        ("Ve siècle avant J.-C.", -500, -401),
        ("IIe siècle apr. J.-C.", 101, 200),
        ("de 350 à 300 av. J.-C.", -350, -300),
        ("1er février 1731", 1731, 1731),
        ("années 1930", 1930, 1939),
        ("avant 1731", 1721, 1731),
        ("sec. XVIII", 1701, 1800),
        ("secc. XVIII-XIX", 1701, 1900),
        ("XVIII-XIX secolo", 1701, 1900),
        ("fine XVIII - inizio XIX secolo", 1767, 1833),
        ("sec. XVIII, seconda metà", 1751, 1800),
        ("II metà XVIII sec.", 1751, 1800),
        ("metà del XVIII secolo", 1734, 1766),
        ("ultimo quarto del sec. XVI", 1576, 1600),
        ("IV sec. a.C.", -400, -301),
        ("I sec. a.C. - I sec. d.C.", -100, 100),
        ("prima metà del Settecento", 1700, 1749),
        ("prima del 1731", 1721, 1731),
        ("siglo XVI", 1501, 1600),
        ("S. XVI", 1501, 1600),
        ("siglos XVI y XVII", 1501, 1700),
        ("1ª mitad del s. XX", 1901, 1950),
        ("finales del siglo XIX", 1867, 1900),
        ("siglo II a. de C.", -200, -101),
        ("9 de abril de 1731", 1731, 1731),
        ("secolul al XVII-lea", 1601, 1700),
        ("a doua jumătate a secolului al XIX-lea", 1851, 1900),
        ("sf. sec. XIX - înc. sec. XX", 1867, 1933),
        ("1/4 sec. XX", 1901, 1925),
        ("sec. II î.Hr.", -200, -101),
        ("după 1960", 1960, 1970),
    ],
)
def test_a_date_gives_its_years(text, earliest, latest):
    assert span(text) == (earliest, latest)


@pytest.mark.parametrize(
    "text",
    [
        "o. J.",
        "Barock",
        "0001-01-01T00:00:00Z",
        "Louis XVI",
        "an XII",
        "4/4 sec.",
        "mix",
        "12 mm",
        "s. d.",
        "S. 19",
        "9999",
        "0000",
        "12",
        "jaren '60",
        "9.4.31",
        "1900-1850",
        "17311",
        "-1200",
        "1290 AH",
        "1290 هـ",
        "vor 2000 Jahren",
        "1200 x 1500 mm",
        "Nr. 1731",
        "Lot 350",
        "1897, after 130 summers",
        "5. Viertel 16. Jh.",
        "45. Jahrhundert",
        "1731 " * 100,
    ],
)
def test_a_doubtful_text_gives_nothing(text):
    assert span(text) is None


def test_circa_widens_only_approximate_years():
    assert span("ca. 1731", circa=5) == (1726, 1736)
    assert span("1731", circa=5) == (1731, 1731)
    assert span("ca. 18th century", circa=5) == (1700, 1799)


def test_a_text_is_not_taken_for_a_range():
    with pytest.raises(BadRecord, match="put year_range before"):
        solr_range("um 1731")


PIECES = [*WORDS, *"-–/,.?(", "1", "2.", "19.", "17th", "44", "350", "1731", "1850s", "20er", "xiv"]


@given(st.lists(st.sampled_from(PIECES[-18:]) | st.sampled_from(PIECES), max_size=8))
def test_any_words_give_an_ordered_range_or_nothing(pieces):
    for text in (" ".join(pieces), "".join(pieces)):
        found = span(text)
        assert found is None or found[0] <= found[1] < 2200


def test_real_dates_overlap_what_their_cataloguers_state(shared):
    with (shared / "data/dates.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    rows = [row for row in rows if row["check"] == "inside" and row["lang"] in ("de", "en", "nl")]
    pairs = [(span(row["text"]), (int(row["earliest"]), int(row["latest"]))) for row in rows]
    read = [(ours, theirs) for ours, theirs in pairs if ours]
    overlap = sum(ours[0] <= theirs[1] and theirs[0] <= ours[1] for ours, theirs in read)
    exact = sum(ours == theirs for ours, theirs in read)
    print(f"{len(rows)} dates: {overlap} overlap, {len(read) - overlap} wrong, {exact} exact")
    assert len(rows) > 200
    assert overlap >= 0.9 * len(rows)
    assert len(read) - overlap <= 0.02 * len(rows)
