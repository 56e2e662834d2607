"""What d:swarm's exports know of documents beyond their values: URIs and cardinalities."""

from msgspec import Struct

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
ABOUT = f"{RDF}about"  # the field with a record's own URI
CLASS = f"{RDF}type"  # the field with its class
DEFAULT_CLASS = "http://purl.org/ontology/bibo/Document"


class Attribute(Struct):
    uri: str
    is_multiple: bool = False
    attributes: dict[str, "Attribute"] = {}  # of its objects


class OutputModel(Struct):
    record_class: str = DEFAULT_CLASS
    attributes: dict[str, Attribute] = {}  # by the name of the field
    nested: frozenset[str] = frozenset()  # the fields that d:swarm mappings fill with objects


def split_uri(uri: str) -> tuple[str, str]:
    """The namespace, with its final # or /, and the local name."""
    cut = max(uri.rfind("#"), uri.rfind("/")) + 1
    return uri[:cut], uri[cut:]
