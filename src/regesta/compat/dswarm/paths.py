"""Attribute paths: the way from a record to its values, as a list of URIs."""

import re
from collections.abc import Iterable
from urllib.parse import unquote_plus

from msgspec import Struct

from regesta.mapping.java.urls import encode_url
from regesta.model.output_model import RDF, split_uri

# No element, column or key can have these names.
VALUE = "\0value"
TYPE = "\0type"

_SPECIAL = {f"{RDF}value": VALUE, f"{RDF}type": TYPE}
_SEPARATOR = re.compile("\x1e|&#30;")


class Step(Struct, frozen=True):
    uri: str
    name: str  # as the record spells it


Path = tuple[Step, ...]
Names = tuple[str, ...]


def path_of(uris: Iterable[str]) -> Path:
    return tuple(Step(uri, _SPECIAL.get(uri) or unquote_plus(split_uri(uri)[1])) for uri in uris)


def parse_path(text: str) -> Path:
    return path_of(_SEPARATOR.split(text))


def names_of(path: Path) -> Names:
    return tuple(step.name for step in path)


def describe(path: Path) -> str:
    return "/".join(step.name.replace("\0", "rdf:") for step in path)


def shared_depth(*paths: Path) -> int:
    """The length of the longest prefix that all paths share, and that is shorter than each."""
    for depth, steps in enumerate(zip(*(path[:-1] for path in paths), strict=False)):
        if len({step.name for step in steps}) > 1:
            return depth
    return max(0, min(map(len, paths)) - 1)


def base_of(namespace: str) -> str:
    return namespace if namespace.endswith(("/", "#")) else f"{namespace}#"


def uri_of(namespace: str, name: str) -> str:
    return base_of(namespace) + encode_url(name)
