"""XPath for selectors: compiling a path, and evaluating it with lxml or on the compiled tree.

A mapping may leave out the prefix of its format's own namespace, which XPath 1.0 does not allow, so
each path is rewritten first. The compiled tree is faster, and gives the same results as lxml for
the paths and records that it accepts.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, Protocol
from unicodedata import normalize

from lxml import etree
from msgspec import Struct

from regesta.errors import suggest
from regesta.formats.xml.compiled.xpath import parse_xpath
from regesta.mapping.step import Tagged
from regesta.mapping.values import as_text, tidy_text
from regesta.model.record import Parsed, Record

try:
    from regesta.formats.xml.compiled.tree import TreeReader
except ImportError:  # installed without a C compiler
    FAST = False
else:
    FAST = True

_NAME = r"[^\W\d][\w.\-]*"
_TOKEN = re.compile(
    rf""""[^"]*"|'[^']*'|::|(?:(?P<prefix>{_NAME}):(?!:))?(?P<name>{_NAME}|\*)"""
    r"(?P<call>\s*(?:\(|(?=::)))?|\d[\d.]*|\S"
)
_BEFORE_A_NAME = {"", "@", "::", "(", "[", ",", "/", "|", "+", "-", "=", "<", ">"}
_FUNCTIONS = (
    *("boolean", "ceiling", "comment", "concat", "contains", "count", "false", "floor"),
    *("id", "lang", "last", "local-name", "name", "namespace-uri", "node"),
    *("normalize-space", "not", "number", "position", "processing-instruction", "round"),
    *("starts-with", "string", "string-length", "substring", "substring-after"),
    *("substring-before", "sum", "text", "translate", "true"),
)
_OWN = "_own"

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


class CompiledXPath(Struct, frozen=True):
    """A path in strict XPath, with the prefixes that it uses."""

    xpath: etree.XPath
    prefixes: dict[str, str]


def compile_xpath(
    path: str, prefixes: dict[str, str], own: str | None, loose_attributes: bool
) -> CompiledXPath:
    """Rewrite a mapping's path as strict XPath, and compile it.

    `own` is the namespace of names without a prefix, and a prefix that is bound to "" is dropped.
    With `loose_attributes`, `@type` also matches that name in a namespace, as LIDO writes it.
    """
    previous = ""
    on_attribute = False

    def rewrite(token: re.Match[str]) -> str:
        nonlocal previous, on_attribute
        text, prefix, name = token[0], token["prefix"], token["name"]
        is_name = name is not None and previous in _BEFORE_A_NAME
        is_attribute = on_attribute
        on_attribute = text in ("@", "attribute") or (on_attribute and text == "::")
        if name and not is_name:  # an operator, such as "and"
            previous = ""
            return text
        previous = "(" if token["call"] else text
        if token["call"] and name not in _FUNCTIONS:
            raise ValueError(f'XPath has no function "{name}".{suggest(name, _FUNCTIONS)}')
        if not is_name or token["call"] is not None or prefix == "xml":
            return text
        if prefix and prefix not in prefixes:
            cure = suggest(prefix, prefixes) or " Declare it under [namespaces]."
            raise ValueError(f'no namespace has the prefix "{prefix}".{cure}')
        if (prefix and prefixes[prefix]) or text == "*":
            return text
        if is_attribute:
            return f'*[local-name()="{name}"]' if loose_attributes else name
        return f"{_OWN}:{name}" if own and not prefix else name

    rewritten = _TOKEN.sub(rewrite, path)
    bound = {p: uri for p, uri in (prefixes | {_OWN: own}).items() if uri and f"{p}:" in rewritten}
    try:
        xpath = etree.XPath(rewritten, namespaces=bound, regexp=False, smart_strings=False)
        xpath(etree.Element("probe"))
    except etree.XPathError as error:
        raise ValueError(f"{path} is not valid XPath: {str(error).lower()}.") from None
    return CompiledXPath(xpath, bound)


class XPathQuery(Protocol):
    """One path, ready to be evaluated on elements."""

    def items(self, element: Any, /) -> list[Any]:
        """Return the elements that are found, and the text of anything else that is found."""

    def texts(self, element: Any, /) -> list[str]:
        """Return the text of all that is found: trimmed, in NFC and without blanks."""


class LxmlQuery:
    """An `XPathQuery` on lxml's elements."""

    def __init__(self, path: CompiledXPath) -> None:
        self._xpath = path.xpath

    def items(self, element: Any) -> list[Any]:
        found: Any = self._xpath(element)
        if type(found) is list:
            return found
        if isinstance(found, float):
            return [] if found != found else [as_text(int(found) if found.is_integer() else found)]
        return ["true"] if found is True else [found] if found else []

    def texts(self, element: Any) -> list[str]:
        items = self.items(element)
        return items and [text for it in items if (text := normalize("NFC", text_of(it)).strip())]


class CompiledQueries:
    """Reads records into the compiled tree, with a query on that tree for each of a mapping's
    paths.

    `paths_for` gives those paths for the records of one namespace.
    """

    def __init__(
        self, aliases: dict[str, str], paths_for: Callable[[str], list[CompiledXPath]]
    ) -> None:
        self._reader = TreeReader(aliases) if FAST else None
        self._paths_for = paths_for
        self._queries: dict[str, Sequence[XPathQuery]] = {}

    def read(self, record: Record) -> tuple[Parsed, Sequence[XPathQuery]] | None:
        """Parse a record. Return None if the record or one of the paths needs lxml."""
        parsed = self._reader.read(record) if self._reader else None
        if parsed is None:
            return None
        namespace = parsed.body.namespace
        if namespace not in self._queries:
            self._compile(namespace)
        return (parsed, self._queries[namespace]) if self._reader else None

    def _compile(self, namespace: str) -> None:
        assert self._reader
        terms = [parse_xpath(it.xpath.path, it.prefixes) for it in self._paths_for(namespace)]
        self._queries[namespace] = [self._reader.query(term) for term in terms if term]
        if None in terms:
            self._reader = None


def text_of(item: Any) -> str:
    if type(item) is str:
        return item
    if not isinstance(item, etree._Element):
        return str(item.all_text)
    return "".join(item.itertext()) if len(item) else item.text or ""


def tagged(item: Any, context: Any) -> Tagged:
    """Return an item's text with its xml:lang. Text that is no element has that of `context`."""
    text = Tagged(tidy_text(text_of(item)))
    text.language = _language_of(context if isinstance(item, str) else item).strip()
    return text


def _language_of(element: Any) -> str:
    if not isinstance(element, etree._Element):
        return str(element.language)
    while element is not None and element.get(_XML_LANG) is None:
        element = element.getparent()
    return "" if element is None else element.get(_XML_LANG)


def xml_of(element: Any) -> str:
    if not isinstance(element, etree._Element):
        return str(element.to_xml())
    return etree.tostring(element, encoding="unicode", with_tail=False)
