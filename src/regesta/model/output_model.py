"""Output models: what an export must know of documents besides their values.

That is the URI of their class and of each field, and whether a field is always a list.
"""

from msgspec import Struct

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
ABOUT = f"{RDF}about"  # the field with a record's own URI
CLASS = f"{RDF}type"  # the field with its class
DEFAULT_CLASS = "http://purl.org/ontology/bibo/Document"


class Attribute(Struct):
    """One field in an output model."""

    uri: str
    is_multiple: bool = False
    attributes: dict[str, "Attribute"] = {}  # of its objects


class OutputModel(Struct):
    """The class of a mapping's documents, and the attribute behind each of their fields."""

    record_class: str = DEFAULT_CLASS
    attributes: dict[str, Attribute] = {}  # by the name of the field
    nested: frozenset[str] = frozenset()  # the fields that the mapping fills with objects


def split_uri(uri: str) -> tuple[str, str]:
    """Split a URI into its namespace, with the final # or /, and its local name."""
    cut = max(uri.rfind("#"), uri.rfind("/")) + 1
    return uri[:cut], uri[cut:]
