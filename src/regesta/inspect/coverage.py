"""Coverage of a mapping: which source fields it reads, and which of its rules give values.

A rule has "fired" once it has given a value for some record, and is "silent" until then.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, cast

from msgspec import Struct, field

from regesta.errors import BadRecord
from regesta.formats.format import FORMATS, parse
from regesta.formats.marc.selection import MarcSelection
from regesta.formats.marc.selector import Selector
from regesta.inspect.source_fields import (
    XmlLeaf,
    child_selector,
    content_of,
    data_fields,
    local_name,
    marc_content,
    xml_leaves,
)
from regesta.inspect.stats import MAX_FIELDS
from regesta.mapping.native import program as ir
from regesta.mapping.native.interpreter import Interpreter
from regesta.mapping.native.mapping import NativeMapping
from regesta.mapping.native.selectors.data import DataReader
from regesta.mapping.native.selectors.marc import MarcReader
from regesta.mapping.native.selectors.reader import ReadResult, expand
from regesta.mapping.native.selectors.xml import XmlReader
from regesta.mapping.native.syntax import parse_call
from regesta.mapping.origin import Origin
from regesta.mapping.protocol import Mapping
from regesta.mapping.trace import ChainTrace, RuleTrace, StepTrace
from regesta.model.document import DELETED, Mapped, to_json
from regesta.model.record import Context, Record, Reject
from regesta.pipeline.batch import MappingJob
from regesta.pipeline.report import Report


class RulePlace(Struct, frozen=True, order=True):
    """A rule, identified by its file, its line and its name."""

    file: str
    line: int
    name: str  # of the field, or "skip.NAME"
    origin: str  # the file and line, in the dialect's words

    @classmethod
    def of(cls, name: str, origin: Origin) -> "RulePlace":
        return cls(origin.file, origin.line, name, str(origin))


class Coverage(Struct):
    """What a mapping read and made in some records. The coverages of batches can be added up."""

    report: Report = field(default_factory=Report)
    targets: Counter[str] = field(default_factory=Counter)  # documents that have each field
    documents: int = 0
    read: set[str] = set()
    rules: set[RulePlace] = set()
    fired: set[RulePlace] = set()

    def add(self, other: "Coverage") -> None:
        self.report += other.report
        for misses in self.report.misses.values():
            misses.trim()
        self.documents += other.documents
        if len(self.targets) < MAX_FIELDS:
            self.targets.update(other.targets)
        if len(self.read) < 2 * MAX_FIELDS:
            self.read |= other.read
        self.rules |= other.rules
        self.fired |= other.fired

    def silent_rules(self) -> list[RulePlace]:
        """Return the rules that never fired.

        A field that never has a value is listed once, without the rules within it.
        """
        live = {rule.name for rule in self.fired}
        silent: dict[object, RulePlace] = {}
        for rule in sorted(self.rules - self.fired):
            outer = rule.name.rpartition(".")[0]
            if outer in live or not any(each.name == outer for each in self.rules):
                silent.setdefault(rule if rule.name in live else rule.name, rule)
        return list(silent.values())


def batch_coverage(
    job: MappingJob, records: Sequence[Record], fired: Iterable[RulePlace]
) -> Coverage:
    """Map a batch and return its coverage. The rules in `fired` need no tracing any more."""
    mapping, coverage = job.load(), Coverage(fired=set(fired))
    results = [_map_and_count(mapping, record, coverage) for record in records]
    coverage.report.add_remarks(mapping.take_remarks())
    for record, mapped in zip(records, results, strict=True):
        if mapped and mapped.deleted:
            continue
        rules = mapping.for_format(record.context.format)
        with suppress(BadRecord if mapped else Exception):  # a reject has been counted
            if rules and rules.is_native:
                _native_coverage(cast(NativeMapping, rules)).add_record(record, coverage)
            else:
                _add_traced(mapping, record, coverage)
    mapping.take_remarks()
    return coverage


def _map_and_count(mapping: Mapping, record: Record, coverage: Coverage) -> Mapped | None:
    report = coverage.report
    try:
        mapped = mapping.apply(record)
    except BadRecord as bad:
        report.add_reject(Reject(bad.cause, bad.detail, record.place, b""))
        return None
    if mapped.deleted:
        report.deleted += 1
    elif mapped.skipped:
        report.add_skip(mapped.skipped)
    else:
        report.written += 1
        for document in (each for each in mapped.documents if DELETED not in each):
            coverage.documents += 1
            coverage.targets.update(document.keys())
    return mapped


class _NativeCoverage:
    """Measures a native mapping's coverage. For speed, it traces only fields with a silent rule."""

    def __init__(self, mapping: NativeMapping) -> None:
        self._program, reader = mapping.program, mapping.reader
        self._fields_read = _field_finder(mapping)
        self._read: Callable[[Record], ReadResult] = reader.read_plainly
        if isinstance(reader, MarcReader):  # the same answers, from the scanner
            self._read = MarcSelection(reader.selectors, reader.hidden).read
        self._places = {it: set(_rule_places(it.path, it.chains)) for it in self._program.fields}
        skips = self._program.skips
        self._rules = {RulePlace.of(f"skip.{it.name}", it.conditions[0].origin) for it in skips}
        self._rules.update(*self._places.values())

    def add_record(self, record: Record, coverage: Coverage) -> None:
        coverage.rules |= self._rules
        coverage.read.update(self._fields_read(record))
        unfired = tuple(it for it, places in self._places.items() if not places <= coverage.fired)
        tracer = Interpreter(ir.Program(unfired, self._program.skips))
        reading = self._read(record)
        try:
            tracer.document(reading.values, record, reading.header)
        finally:
            coverage.fired.update(place for place, fired in _outcomes(tracer.rules) if fired)


_native_coverage = lru_cache(maxsize=8)(_NativeCoverage)


def _add_traced(mapping: Mapping, record: Record, coverage: Coverage) -> None:
    """Add a record's coverage under another dialect, from its trace.

    That dialect's selectors differ from the source fields' names, so a field counts as read if the
    trace shows one of its values.
    """
    rules = mapping.trace(record).rules
    for place, has_fired in _outcomes(rules):
        coverage.rules.add(place)
        if has_fired:
            coverage.fired.add(place)
    taken = {
        str(value).strip()
        for rule in rules
        for chain in _all_chains(rule.chains, conditions=True)
        for stage in chain.inputs
        if isinstance(stage, StepTrace)
        for value in stage.values
    }
    fields = content.fields if (content := content_of(record)) else {}
    coverage.read.update(
        name for name, values in fields.items() if not rules or not taken.isdisjoint(values)
    )


def _rule_places(name: str, inputs: Iterable[ir.Input]) -> Iterator[RulePlace]:
    for source in inputs:
        if isinstance(source, ir.Chain):
            yield RulePlace.of(name, source.origin)
            yield from _rule_places(name, source.inputs)
        elif isinstance(source, ir.Each):
            for inner in source.fields:
                yield from _rule_places(inner.path, inner.chains)


def _outcomes(rules: Iterable[RuleTrace]) -> Iterator[tuple[RulePlace, bool]]:
    """Yield each traced rule, and whether it fired."""
    for rule in rules:
        is_skip = rule.name.startswith("skip.")
        for chain in rule.chains[:1] if is_skip else _all_chains(rule.chains):
            place = RulePlace.of(rule.name, chain.origin)
            yield place, bool(rule.values if is_skip else chain.values)


def _all_chains(
    inputs: Iterable[StepTrace | ChainTrace], conditions: bool = False
) -> Iterator[ChainTrace]:
    for chain in inputs:
        if isinstance(chain, ChainTrace):
            yield chain
            yield from _all_chains(
                [*chain.inputs, *(chain.conditions if conditions else ())], conditions
            )


# Which of a record's source fields the selectors of a native mapping read


_FieldFinder = Callable[[Record], Iterable[str]]


class _Scope(Struct):
    """The selectors that start at one kind of node, and the scopes of their `each` rules."""

    selects: dict[str, ir.Select] = {}
    inner: list[tuple[ir.Select, "_Scope"]] = []


def _field_finder(mapping: NativeMapping) -> _FieldFinder:
    """Return a function that lists the source fields that the mapping reads in a record.

    Selectors for the whole record, such as `marcxml()` and `raw()`, do not count.
    """
    reader = mapping.reader
    if isinstance(reader, MarcReader):
        return _marc_field_finder(reader)
    scope = _Scope()
    _add_fields(mapping.program.fields, scope)
    for skip in mapping.program.skips:
        _add_inputs(skip.conditions, scope)
    scope.selects.pop(".", None)
    if isinstance(reader, XmlReader):
        return _XmlFieldFinder(reader, scope, mapping.rules.paths)
    assert isinstance(reader, DataReader)
    return lambda record: _data_fields_read(reader, scope, record)


def _add_fields(fields: Iterable[ir.ProgramField], scope: _Scope) -> None:
    _add_inputs((chain for field in fields for chain in field.chains), scope)


def _add_inputs(inputs: Iterable[ir.Input], scope: _Scope) -> None:
    for source in inputs:
        match source:
            case ir.Select():
                scope.selects[source.text] = source
            case ir.Chain():
                _add_inputs((*source.inputs, *source.when, *source.unless), scope)
            case ir.Either():
                _add_inputs(source.alternatives, scope)
            case ir.Each():
                inner = _Scope() if source.matches else scope
                _add_fields(source.fields, inner)
                scope.inner += [(match, inner) for group in source.matches for match in group]


def _marc_field_finder(reader: MarcReader) -> _FieldFinder:
    @cache
    def is_read(name: str) -> bool:
        return any(name[:3] in each.tags and _selects(each, name[3:]) for each in reader.selectors)

    def fields_read(record: Record) -> Iterable[str]:
        is_marc = FORMATS[record.context.format].family == "marc"
        content = marc_content(record, tuple(reader.hidden)) if is_marc else None
        return filter(is_read, content.fields if content else ())

    return fields_read


def _selects(selector: Selector, part: str) -> bool:
    """Return whether a selector reads `part`: a subfield ("$a"), a span ("/35-37") or all ("")."""
    if part.startswith("/") and selector.take == "span":
        first, _, last = part[1:].partition("-")
        return selector.start <= int(last or first) and int(first) < selector.end
    if any(part == ("$6" if test.subject == "for" else test.subject) for test in selector.tests):
        return True
    if selector.take == "parts":
        return any(_selects(each, part) for each in selector.parts)
    if selector.codes:
        return part.startswith("$") and part[1:] in selector.codes
    return selector.take == "joined" or (selector.take == "span" and not part)


def _data_fields_read(reader: DataReader, scope: _Scope, record: Record) -> Iterator[str]:
    """Yield the fields of a JSON object or a row that the selectors read.

    It replaces each value with a unique number, runs the selectors, and sees which numbers they
    return.
    """
    names: list[str] = []

    def numbered(value: Any, selector: str) -> Any:
        if value and isinstance(value, dict):
            return {
                key: numbered(each, child_selector(selector, key)) for key, each in value.items()
            }
        if value and isinstance(value, list):
            return [numbered(each, selector) for each in value]
        names.append(selector)
        return len(names) - 1

    def selected(scope: _Scope, node: Any) -> Iterator[Any]:
        yield from (select.read(node) for select in scope.selects.values())
        for match, inner in scope.inner:
            yield from (values for each in match.read(node) for values in selected(inner, each))

    if FORMATS[record.context.format].family != "data":
        return iter(())
    numbered_json = to_json(numbered(parse(record).body, ""))
    context = Context("json", columns=record.context.columns)
    node = reader.body(Record(numbered_json, context, record.place))
    found = data_fields({"got": list(selected(scope, node))})
    return (names[int(number)] for numbers in found.values() for number in numbers)


class _XmlFieldFinder:
    """Lists the fields of an XML record that the selectors read.

    An attribute counts as read if a selector names it and passes through its element.
    """

    def __init__(self, reader: XmlReader, scope: _Scope, short_names: dict[str, str]) -> None:
        self._reader = reader
        self._scope = scope
        self._short_names = short_names
        self._paths = cache(self._paths_in)

    def __call__(self, record: Record) -> Iterator[str]:
        if FORMATS[record.context.format].family != "xml":
            return
        root = self._reader.read_plainly(record).values
        leaves = list(xml_leaves(root, record.context.format))
        reached: set[tuple[Any, str]] = set()
        self._visit(self._scope, root, leaves, reached)
        yield from (leaf.selector for leaf in leaves if (leaf.element, leaf.attribute) in reached)

    def _visit(
        self, scope: _Scope, node: Any, leaves: list[XmlLeaf], reached: set[tuple[Any, str]]
    ) -> None:
        for text in scope.selects:
            for element in self._locate(text, node, leaves, reached):
                reached.update((each, "") for each in element.iter())
        for match, inner in scope.inner:
            for element in self._locate(match.text, node, leaves, reached):
                self._visit(inner, element, leaves, reached)

    def _locate(
        self, text: str, node: Any, leaves: list[XmlLeaf], reached: set[tuple[Any, str]]
    ) -> Iterator[Any]:
        for locate, names, attributes in self._paths(text):
            for found in locate(node):
                if isinstance(found, str):  # XPath does not tell where a text came from
                    reached.update(_leaves_with_text(found, names, attributes, leaves))
                    continue
                for element in (found, *found.iterancestors()) if attributes else ():
                    reached.update((element, name) for name in attributes)
                yield found

    def _paths_in(self, text: str) -> list[tuple[Callable[[Any], list[Any]], set[str], set[str]]]:
        """Each path of a selector, with the names of the elements and attributes in it."""
        call = parse_call(text) if text.startswith("pair(") else None
        paths = [path for key, path in call.keywords if key != "separator"] if call else [text]
        return [
            (
                self._reader.locator(path),
                set(re.findall(r"[\w.-]+", whole := expand(path, self._short_names))),
                set(re.findall(r'@(?:\w+:|\*\[local-name\(\)=")?([\w.-]+)', whole)),
            )
            for path in paths
        ]


def _leaves_with_text(
    text: str, names: set[str], attributes: set[str], leaves: list[XmlLeaf]
) -> Iterator[tuple[Any, str]]:
    """Yield the elements and attributes from which a path's text result may have come."""
    squished = " ".join(text.split())
    for _, element, attribute, own in leaves:
        is_named = attribute in attributes if attribute else local_name(str(element.tag)) in names
        if is_named and own and squished and (own in text or squished in " ".join(own.split())):
            yield element, attribute
