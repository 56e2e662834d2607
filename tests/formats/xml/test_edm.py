from regesta.formats import limits
from regesta.formats.xml import causes
from regesta.formats.xml.namespaces import PREFIXES
from support.xml_pages import read

ABOUT = f"{{{PREFIXES['rdf']}}}about"
DECLARATIONS = " ".join(f'xmlns:{p}="{PREFIXES[p]}"' for p in ("rdf", "edm", "ore", "dc"))


def rdf(*resources):
    return f"<rdf:RDF {DECLARATIONS}>{''.join(resources)}</rdf:RDF>"


def thing(id):
    return f'<edm:ProvidedCHO rdf:about="{id}"><dc:creator rdf:resource="maker"/></edm:ProvidedCHO>'


def aggregation(id):
    return (
        f'<ore:Aggregation rdf:about="of-{id}"><edm:aggregatedCHO rdf:resource="{id}"/>'
        f'<edm:isShownBy rdf:resource="{id}.jpg"/></ore:Aggregation>'
    )


def resources_of(outcome):
    return [[child.get(ABOUT) for child in parsed.body] for parsed in outcome.parsed]


def test_one_object_keeps_its_whole_document():
    outcome = read(rdf(thing("a"), '<edm:Place rdf:about="unlinked"/>'))
    assert (outcome.formats, resources_of(outcome)) == (["edm"], [["a", "unlinked"]])


def test_each_of_many_objects_gets_what_belongs_to_it():
    extras = '<edm:Agent rdf:about="maker"/><edm:WebResource rdf:about="b.jpg"/><edm:Place/>'
    outcome = read(rdf(thing("a"), thing("b"), aggregation("b"), aggregation("a"), extras))
    assert resources_of(outcome) == [["a", "of-a", "maker"], ["b", "of-b", "maker", "b.jpg"]]
    assert outcome.notices == [causes.UNUSED_RESOURCES]


def test_a_cut_document_gives_the_objects_that_have_their_aggregation():
    outcome = read(rdf(thing("a"), aggregation("a"), thing("b"), aggregation("b"))[:-40])
    assert (resources_of(outcome), outcome.causes) == ([["a", "of-a"]], [causes.ENDS_EARLY])


def test_an_object_with_a_damaged_start_tag_is_a_reject():
    outcome = read(rdf(thing("a"), thing("b")[1:], thing("c")))
    assert (resources_of(outcome), outcome.causes) == ([["a"], ["c"]], [causes.DAMAGED_TAGS])


def test_a_dump_may_be_larger_than_a_record(monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 2**18)
    ids = [str(number) for number in range(4000)]
    outcome = read(rdf(*map(thing, ids), *map(aggregation, ids), '<edm:Agent rdf:about="maker"/>'))
    assert resources_of(outcome) == [[id, f"of-{id}", "maker"] for id in ids]
    assert outcome.rejects == outcome.notices == []


def test_a_document_without_its_end_tag_leaves_the_next_alone():
    first = rdf(thing("a"), aggregation("a"), thing("b")).removesuffix("</rdf:RDF>")
    outcome = read(f"<all>{first}{rdf(thing('c'))}</all>")
    assert (resources_of(outcome), outcome.causes) == ([["a", "of-a"], ["c"]], [causes.NO_END_TAG])
