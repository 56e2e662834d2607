import pytest

from regesta.errors import BadRecord
from regesta.formats.xml.namespaces import PREFIXES
from support.mappings import document, load, record

NAMESPACES = tuple(PREFIXES.items())


@pytest.fixture(scope="module")
def mapping(tmp_path_factory):
    return load(tmp_path_factory.mktemp("preset"), 'extends = "dc-finc"')


def dublin_core(title="Weirs", **fields):
    """A field's value is a text or a list of texts."""
    content = "".join(
        f"<dc:{name}>{text}</dc:{name}>"
        for name, value in {"title": title, **fields}.items()
        for text in ([value] if isinstance(value, str) else value)
    )
    text = f"<oai_dc:dc>{content}<dc:identifier>7</dc:identifier></oai_dc:dc>"
    return record(text, "dc", namespaces=NAMESPACES)


@pytest.fixture(scope="module")
def mapped(mapping):
    return lambda **fields: document(mapping, dublin_core(**fields))


def test_one_element_may_hold_several_values(mapped):
    found = mapped(
        creator="Moss, Ada; Reed, Tom (Fotograf);",
        contributor="Weir Trust (Leeds; York)||Ried, Jan",
        type="Image; StillImage;",
        publisher=["Eel Press; Pike Books", "Leipzig ; Berlin : Wehr"],
    )
    assert (found["author"], found["author_role"]) == (["Moss, Ada", "Reed, Tom"], ["", "pht"])
    assert found["author2"] == ["Weir Trust (Leeds; York)", "Ried, Jan"]
    assert found["format"] == ["ElectronicVisualMedia"]
    assert found["publisher"] == ["Eel Press", "Pike Books", "Leipzig ; Berlin : Wehr"]


@pytest.mark.parametrize(
    ("written", "title"),
    [
        ("On &lt;i&gt;Esox&lt;/i&gt; &amp;amp; CO&lt;sub&gt;2&lt;/sub&gt;", "On Esox & CO2"),
        ("On &amp;lt;i&amp;gt;Esox&amp;lt;/i&amp;gt;", "On Esox"),
        ("On <i>Esox</i>", "On Esox"),
        ("Halle &lt;Saale&gt;", "Halle <Saale>"),
        ("The weir in winter The weir in winter", "The weir in winter"),
        ("New York New York", "New York New York"),
        (
            "<rdf:Description><rdf:value>Weirs</rdf:value><dc:x/><cc:x>W</cc:x></rdf:Description>",
            "Weirs",
        ),
    ],
)
def test_a_title_is_plain_text(mapped, written, title):
    assert mapped(title=written)["title"] == title


@pytest.mark.parametrize(
    ("dates", "years"),
    [
        (["2011-03-04T09:12:47Z", "1998"], ["1998"]),
        (["2011-03-04T09:12:47Z"], None),
        (["1998-01-01T08:00:00Z"], ["1998"]),
        (["1998-05-02", "info:eu-repo/date/embargoEnd/2031-01-01"], ["1998"]),
        (["0001-01-01"], None),
        (["MDCCXL"], ["1740"]),
        (["1377 [1998]"], ["1998"]),
    ],
)
def test_the_year_is_that_of_publication(mapped, dates, years):
    assert mapped(date=dates).get("publishDate") == years


def test_a_date_without_years_is_counted_and_can_be_explained(tmp_path):
    mapping = load(tmp_path, 'extends = "dc-finc"\ntables.dates_without_years.Barock = "1600-1750"')
    assert mapping.apply(dublin_core(date="Barock")).documents[0]["publishDate"] == ["1600"]
    assert "publishDate" not in mapping.apply(dublin_core(date="long ago")).documents[0]
    assert mapping.take_remarks().misses == {("dates_without_years", "long ago"): 1}


def test_class_numbers_are_searchable_but_no_topics(mapped):
    words = ["Weirs", "1914-1918", "1968", "CO2", "3D", "Moss, Ada, Lady, 1871-1940"]
    numbers = ["83.82", "ddc:620", "627", "HB 143.7", "5001-6182", "M;L 2;85 A", "QA76.9.D3"]
    found = mapped(subject=numbers + words)
    assert found["topic"] == words
    assert "83.82" in found["allfields"]


@pytest.mark.parametrize(
    ("rights", "access"),
    [
        (["info:eu-repo/semantics/openAccess"], "Open"),
        (["CC BY 4.0", "info:eu-repo/semantics/embargoedAccess"], "Embargoed"),
        (["http://purl.org/coar/access_right/c_16ec"], "Restricted"),
        (["Open access", "closed access"], "Closed"),
        (["Unrestricted use"], None),
    ],
)
def test_rights_are_kept_and_say_who_has_access(mapped, rights, access):
    found = mapped(rights=rights)
    assert (found["rights_str_mv"], found.get("access_rights_str")) == (rights, access)


@pytest.mark.parametrize(
    ("source", "container"),
    [
        ("Weir Studies, 7(2), 15-31, (2020-01-30)", ("Weir Studies", "7", "2", "15")),
        ("Weir Studies; Vol. 7 No. 2 (2020); 15-31", ("Weir Studies", "7", "2", "15")),
        ("Weir Studies; Vol 7, No 2 (2020): Eels; 15-31", ("Weir Studies", "7", "2", "15")),
        ("In: Wehr und Fluss 7 (2020) 2, S. 15-31", ("Wehr und Fluss", "7", "2", "15")),
        ("Wehr und Fluss, Bd. 7, H. 2, S. 15", ("Wehr und Fluss", "7", "2", "15")),
        ("Weir Studies, 15-31, (2020)", ("Weir Studies", None, None, "15")),
        ("Weir Studies", ("Weir Studies", None, None, None)),
    ],
)
def test_an_articles_source_is_its_container(mapped, source, container):
    found = mapped(type="article", source=["2049-3630", source])
    parts = ("title", "volume", "issue", "start_page")
    assert tuple(found.get(f"container_{part}") for part in parts) == container
    assert found["issn"] == ["2049-3630"]


@pytest.mark.parametrize(
    ("fields", "container"),
    [
        ({"source": "Weir Studies, 15-31, (2020-01)"}, "Weir Studies"),
        (
            {"identifier": "Moss, A. (2020). Eels? A count. Weir Studies, 7(2), 15-31."},
            "Weir Studies",
        ),
        (
            {
                "type": "Book chapter",
                "identifier": "Moss, A. (2020). Eels. In Reed, T. (Ed.), Weirs (pp. 15-31). Leeds.",
            },
            "Weirs",
        ),
    ],
)
def test_pages_or_the_records_own_citation_give_a_container(mapped, fields, container):
    found = mapped(**fields)
    assert (found["container_title"], found["container_start_page"]) == (container, "15")


def test_a_span_of_days_is_readable(mapped):
    assert mapped(date="19630124-19641114")["dateSpan"] == ["1963-01-24 – 1964-11-14"]


def test_an_anonym_is_no_author(mapped):
    assert "author" not in mapped(creator="Anonymous")


def test_a_shelf_is_no_container(mapped):
    assert "container_title" not in mapped(source="Town library, maps, 8-YE-2446")


def test_a_numbered_relation_is_a_series(mapped):
    found = mapped(relation=["Weir notes;17", "Eel papers, no. 4", "https://example.org/a;1"])
    assert found["series"] == ["Weir notes", "Eel papers"]
    assert found["series2"] == ["Weir notes ; 17", "Eel papers ; no. 4"]


@pytest.mark.parametrize(
    "written", ["10.1234/w.7", "doi:10.1234/w.7", "https://doi.org/10.1234/w.7"]
)
def test_the_doi_is_the_records_own(mapped, written):
    found = mapped(identifier=written, relation="https://doi.org/10.1234/other")
    assert found["doi_str_mv"] == ["10.1234/w.7"]
    assert found["url"] == ["https://doi.org/10.1234/w.7"]


def test_a_book_has_an_isbn_however_it_is_hyphenated(mapped):
    assert mapped(type="Book", identifier="3-16148410-X")["isbn"] == ["316148410X"]


def test_what_a_text_covers_is_not_where_it_was_published(mapped):
    found = mapped(type="Thesis", coverage="Kenya; 1950-1960")
    assert (found["geographic"], found["era"]) == (["Kenya"], ["1950-1960"])
    assert "publishPlace" not in found


def test_edm_dates_and_types_may_be_references(mapping):
    text = """<rdf:RDF><edm:ProvidedCHO rdf:about="7"><dc:title>Weir</dc:title>
      <dc:date rdf:resource="#t"/><dc:type rdf:resource="#c"/></edm:ProvidedCHO>
      <edm:TimeSpan rdf:about="#t"><edm:begin>1850-01-01</edm:begin></edm:TimeSpan>
      <skos:Concept rdf:about="#c"><skos:prefLabel>etching</skos:prefLabel></skos:Concept>
      </rdf:RDF>"""
    found = document(mapping, record(text, "edm", namespaces=NAMESPACES))
    assert (found["publishDate"], found["genre"]) == (["1850"], ["etching"])


def test_fields_may_inherit_the_wrappers_namespace(mapping):
    text = f'<dc xmlns="{PREFIXES["oai_dc"]}"><title>Weirs</title><identifier>7</identifier></dc>'
    found = document(mapping, record(text, "dc"))
    assert (found["id"], found["title"], found["fullrecord"]) == ("7", "Weirs", text)


@pytest.mark.parametrize(
    "text",
    [
        '<dim xmlns="urn:dim"><field mdschema="dc" element="title">Weirs</field></dim>',
        "<mods:mods><mods:titleInfo><mods:title>Weirs</mods:title></mods:titleInfo></mods:mods>",
        "<resource><datacite:title>Weirs</datacite:title><dc:language>en</dc:language></resource>",
        "<oai_dc:dc><dc:title> </dc:title></oai_dc:dc>",
    ],
)
def test_another_format_is_rejected_with_the_cause(mapping, text):
    with pytest.raises(BadRecord, match="no Dublin Core description"):
        mapping.apply(record(text, "xml", namespaces=NAMESPACES))
