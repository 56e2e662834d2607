"""XML selectors: XPath 1.0 from the record's root."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from lxml import etree

from regesta.formats.format import FORMATS, parse
from regesta.formats.xml.namespaces import ALIASES, PREFIXES
from regesta.formats.xml.parser import parse_xml
from regesta.mapping.native.program import Select
from regesta.mapping.native.rules import Rules
from regesta.mapping.native.selectors.reader import (
    PlainReadResult,
    ReadResult,
    expand,
    parse_foreign,
)
from regesta.mapping.native.selectors.xpath import (
    CompiledQueries,
    CompiledXPath,
    LxmlQuery,
    XPathQuery,
    compile_xpath,
    tagged,
    text_of,
    xml_of,
)
from regesta.model.record import Parsed, Record

_DUBLIN_CORE = ("dc", "ese", "edm")
_BUILT_IN = (*_DUBLIN_CORE, "lido", "xml", "marcxml")  # a plugin's format has a parser of its own

_WRONG_NAMESPACE = "Dublin Core fields in the namespace of their wrapper"
_UNPREFIXED_TITLE = re.compile(rb"<(?:oai_dc:|srw_dc:)?title[\s>]")
_WRAPPER_NAMESPACES = (None, PREFIXES["oai"], PREFIXES["oai_dc"], PREFIXES["srw_dc"])


class XmlReader:
    """The reader for XML. It makes its selectors itself, as they work alike on every element."""

    def __init__(self, rules: Rules, warnings: Counter[str]) -> None:
        assert rules.format
        self.root = self
        self.example_format = self._format = rules.format.text
        self._short_names = rules.paths
        self._prefixes = PREFIXES | rules.namespaces
        self._declared = rules.namespaces
        self.paths: list[str] = []
        # An unprefixed name depends on the record's namespace, so each has its own compilation.
        self._plain: dict[str, Sequence[XPathQuery]] = {}
        self._current: Sequence[
            XPathQuery
        ] = []  # each path's query, for the record that was read last
        self._texts: list[Callable[[Any], list[str]]] = []  # their method `texts`
        self._as_written: Any = None  # the latest record, unless its namespaces were renamed

    def select(self, text: str, languages: bool) -> Select:
        slot = self._add(text)

        def read(node: Any) -> list[str]:
            return self._current[slot].texts(node)

        def read_tagged(node: Any) -> list[str]:
            items = self._current[slot].items(node)
            return list(filter(None, (tagged(item, node) for item in items)))

        if languages:
            return Select(text, read_tagged)
        return Select(text, read, read_by=(self._texts, slot))

    def cells(self, text: str) -> Callable[[Any], list[Any]]:
        slot = self._add(text)
        return lambda node: list(map(text_of, self._current[slot].items(node)))

    def inner(self) -> "XmlReader":
        return self

    def matches(self, text: str, inner: "XmlReader") -> Select:
        if re.search(r"(@[\w:.*-]+|text\(\))$", text):
            raise ValueError(f'"each" needs elements, and {text} gives text.')
        return Select(text, self.locator(text), is_text=False)

    def locator(self, text: str) -> Callable[[Any], list[Any]]:
        """Return a function that gives the elements that a path leads to, or else its texts."""
        slot = self._add(text)
        return lambda node: self._current[slot].items(node)

    def prepare(self) -> None:
        used = [p for p in ALIASES if p not in self._declared and self._uses(p)]
        self._aliases = {alias: PREFIXES[prefix] for prefix in used for alias in ALIASES[prefix]}
        self._alias_tags = [f"{{{alias}}}*" for alias in self._aliases]
        self._compiled = CompiledQueries(self._aliases, self._compile_all)

    def read(self, record: Record) -> ReadResult:
        name = record.context.format
        is_usual = (
            name in _BUILT_IN and self._can_read(name) and not self._may_lack_prefixes(record)
        )
        found = self._compiled.read(record) if is_usual else None
        if found is None:
            return self.read_plainly(record)
        parsed, queries = found
        self._use_queries(queries)
        self._as_written = parsed.body
        return PlainReadResult(parsed.body, parsed.header, False, ())

    def read_plainly(self, record: Record) -> ReadResult:
        readable = self._can_read(record.context.format)
        parsed = _parse(record) if readable else parse_foreign(record, self._format)
        root: Any = etree.Element("deleted") if parsed.body is None else parsed.body
        self._as_written = parsed.body
        if self._aliases:
            for element in list(root.iter(*self._alias_tags)):
                self._as_written = None
                alias, _, name = element.tag[1:].partition("}")
                element.tag = f"{{{self._aliases[alias]}}}{name}"
        repairs = parsed.repairs
        if self._may_lack_prefixes(record) and _move_to_dublin_core(root):
            self._as_written, repairs = None, (*repairs, _WRONG_NAMESPACE)
        namespace = root.tag[1:].rpartition("}")[0]
        if namespace not in self._plain:
            self._plain[namespace] = [LxmlQuery(path) for path in self._compile_all(namespace)]
        self._use_queries(self._plain[namespace])
        return PlainReadResult(root, parsed.header, parsed.deleted, repairs)

    def body(self, record: Record) -> Any:
        return _parse(record).body

    def raw(self) -> Callable[[Record], str]:
        def serialize(record: Record) -> str:
            """The record without its envelope, with the namespaces that it needs."""
            root = self.body(record) if self._as_written is None else self._as_written
            return xml_of(root)

        return serialize

    def _may_lack_prefixes(self, record: Record) -> bool:
        return self._format in _DUBLIN_CORE and bool(_UNPREFIXED_TITLE.search(record.data))

    def _use_queries(self, queries: Sequence[XPathQuery]) -> None:
        if queries is not self._current:
            self._current, self._texts[:] = queries, [query.texts for query in queries]

    def _add(self, text: str) -> int:
        path = expand(text, self._short_names)
        if path.startswith("/"):
            raise ValueError(f"a path starts at the record's root: write .{path}, not {path}.")
        if path not in self.paths:
            self._compile(path, "urn:any")
            self.paths.append(path)
        return self.paths.index(path)

    def _compile_all(self, namespace: str) -> list[CompiledXPath]:
        return [self._compile(path, namespace) for path in self.paths]

    def _compile(self, path: str, namespace: str) -> CompiledXPath:
        if self._format in _DUBLIN_CORE:
            return compile_xpath(path, self._prefixes, PREFIXES["dc"], loose_attributes=False)
        is_lido = self._format == "lido"
        prefixes = self._prefixes | {"lido": namespace} if is_lido else self._prefixes
        return compile_xpath(path, prefixes, namespace, loose_attributes=is_lido)

    def _uses(self, prefix: str) -> bool:
        is_own = prefix == "dc" and self._format in _DUBLIN_CORE
        return is_own or any(f"{prefix}:" in path for path in self.paths)

    def _can_read(self, record_format: str) -> bool:
        if self._format == "xml":
            return record_format == "marcxml" or FORMATS[record_format].family == "xml"
        related = _DUBLIN_CORE if self._format in _DUBLIN_CORE else (self._format,)
        return record_format == "xml" or record_format in related


def _move_to_dublin_core(root: Any) -> bool:
    """Put the fields of <dc> that only inherit a wrapper's namespace into Dublin Core's."""
    if etree.QName(root).localname != "dc":
        return False
    fields = [it for it in root if etree.QName(it).namespace in _WRAPPER_NAMESPACES]
    for field in fields:
        field.tag = etree.QName(PREFIXES["dc"], etree.QName(field).localname)
    return bool(fields)


def _parse(record: Record) -> Parsed:
    return parse_xml(record) if record.context.format in _BUILT_IN else parse(record)
