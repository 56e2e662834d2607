"""A record as a tree of nodes with their selectors, and the nodes that each rule has read."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from typing import Any

from msgspec import Struct

from regesta.formats.format import FORMATS, parse
from regesta.formats.marc.record import LEADER_TAG, ControlField, Field, MarcRecord
from regesta.formats.marc.selector import Selector, passes, take
from regesta.inspect import source_fields
from regesta.inspect.lineage import LineageInput, inputs_by_rule
from regesta.inspect.source_fields import SPANS, child_selector, local_name
from regesta.mapping.native.selectors.marc import parse_selector
from regesta.mapping.native.selectors.reader import expand
from regesta.mapping.native.syntax import parse_chain
from regesta.mapping.trace import ChainTrace, RuleTrace, StepTrace
from regesta.mapping.values import as_text, tidy_text
from regesta.model.record import Header, Record

MOST_NODES = 3_000  # more than a person reads, and few enough for a browser to draw at once

_PREDICATE = re.compile(r"\[[^\[\]]*\]")

_NOT_FROM_NODES = ("value(", "param(", "field(", "template(", "marcxml(", "raw(", "record(")


class SourceNode(Struct, omit_defaults=True):
    """A line of the tree. Nodes are in reading order, each below the last one of lesser depth."""

    depth: int
    label: str
    selector: str  # empty for a heading
    value: str = ""
    note: str = ""  # a MARC field's indicators


class ValueRead(Struct):
    """A value that a selector gave, with the indexes of the nodes that it came from."""

    value: str
    nodes: list[int]


def nodes_of(record: Record) -> Iterator[SourceNode]:
    """Yield a record's nodes, or raise `BadRecord` if it cannot be parsed."""
    parsed, record_format = parse(record), record.context.format
    if parsed.header:
        yield from _header_nodes(parsed.header)
    if parsed.body is None:
        return
    match FORMATS[record_format].family:
        case "marc":
            yield from _marc_nodes(parsed.body)
        case "data":
            blanks = dict.fromkeys(record.context.columns)
            yield from _members(blanks | parsed.body, "", 0)
        case "xml":
            own = source_fields.own_namespace(parsed.body, record_format)
            yield from _xml_nodes(parsed.body, "", 0, own, record_format == "lido")


def nodes_read(
    rules: list[RuleTrace], record: Record, nodes: Sequence[SourceNode], paths: dict[str, str]
) -> dict[str, list[ValueRead]]:
    """Find the nodes behind each rule's values. A trace has the values, but not their positions."""
    is_marc = FORMATS[record.context.format].family == "marc"
    finder = _MarcNodeFinder(nodes, parse(record).body) if is_marc else _NodeFinder(nodes, paths)
    found: dict[str, list[ValueRead]] = {}
    for name, inputs in inputs_by_rule(rules).items():
        found[name] = [
            read
            for source, each in _selections(inputs, _each_around(name, rules))
            for read in finder.reads(source.selector, each, dict.fromkeys(_texts(source.values)))
        ]
    return found


def _header_nodes(header: Header) -> Iterator[SourceNode]:
    yield SourceNode(0, "header", "")
    facts = [("id", header.id), ("local_id", header.id.rpartition(":")[2])]
    facts += [("datestamp", header.datestamp), *(("set", name) for name in header.sets)]
    yield from (SourceNode(1, name, f'meta("{name}")', value) for name, value in facts if value)


def _marc_nodes(record: MarcRecord) -> Iterator[SourceNode]:
    for field in (ControlField(LEADER_TAG, record.leader), *record.fields):
        if isinstance(field, ControlField):
            yield SourceNode(0, field.tag, field.tag, tidy_text(field.text))
            for span, characters in SPANS.get(field.tag, ()):
                yield SourceNode(1, span[3:], span, field.text[characters].strip())
        else:
            yield SourceNode(
                0, field.tag, field.tag, note=(field.ind1 + field.ind2).replace(" ", "_")
            )
            for code, text in field.subfields:
                yield SourceNode(1, f"${code}", f"{field.tag}${code}", tidy_text(text))


def _members(content: dict[str, Any], selector: str, depth: int) -> Iterator[SourceNode]:
    for key, member in content.items():
        yield from _member(key, member, child_selector(selector, key), depth)


def _member(key: str, value: Any, selector: str, depth: int) -> Iterator[SourceNode]:
    if value and isinstance(value, list):
        for item in value:
            yield from _member(key, item, selector, depth)
    elif value and isinstance(value, dict):
        yield SourceNode(depth, key, selector)
        yield from _members(value, selector, depth + 1)
    else:
        yield SourceNode(
            depth, key, selector, "" if value in (None, [], {}) else tidy_text(as_text(value))
        )


def _xml_nodes(
    element: Any, path: str, depth: int, own: str, is_lido: bool
) -> Iterator[SourceNode]:
    for name, text in element.items():
        step = source_fields.attribute_step(name, own if is_lido else "")
        yield SourceNode(depth, _label(step, f"@{local_name(name)}"), path + step, tidy_text(text))
    for child in element.iterchildren("{*}*"):
        step = source_fields.element_step(child.tag, own)
        has_text = not len(child) or source_fields.is_mixed(child)
        text = tidy_text("".join(child.itertext())) if has_text else ""
        yield SourceNode(depth, _label(step, local_name(child.tag)), path + step, text)
        yield from _xml_nodes(child, f"{path}{step}/", depth + 1, own, is_lido)


def _label(step: str, name: str) -> str:
    return name if "local-name()" in step else step


def _each_around(name: str, rules: list[RuleTrace]) -> str:
    """Return the `each` selector that makes the objects of a rule such as "images.url"."""
    if "." not in name:
        return ""
    outer = name.rpartition(".")[0]
    chains = (chain for rule in rules if rule.name == outer for chain in rule.chains)
    return ", ".join(_each_selectors(name, chains))


def _each_selectors(name: str, runs: Iterable[ChainTrace | StepTrace]) -> Iterator[str]:
    for run in runs:
        if isinstance(run, ChainTrace):
            yield from _each_selectors(name, run.inputs)
        elif name in run.fields and run.text:
            yield run.text


def _selections(inputs: Iterable[LineageInput], each: str) -> Iterator[tuple[LineageInput, str]]:
    """Yield the inputs that read from the record, each with the `each` that it is within."""
    for source in inputs:
        is_general = source.selector.startswith(_NOT_FROM_NODES)
        if source.inputs:
            yield from _selections(source.inputs, each if is_general else source.selector)
        elif not is_general:
            yield source, each


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
    else:
        yield as_text(value)


class _NodeFinder:
    """Finds a value's nodes: of all that hold it, those whose path best matches the selector."""

    def __init__(self, nodes: Sequence[SourceNode], paths: dict[str, str]) -> None:
        self._nodes, self._paths = nodes, paths
        self._by_value = defaultdict(list)
        for at, node in enumerate(nodes):
            self._by_value[node.value].append(at)
        self._by_value.pop("", None)

    def reads(self, selector: str, each: str, values: Collection[str]) -> Iterator[ValueRead]:
        for value in values:
            indexes = self._by_value.get(value.strip(), [])
            if len(indexes) > 1:
                path = f"{each} {selector}"
                with suppress(ValueError):
                    path = expand(path, self._paths)
                fits = {at: _path_match(self._nodes[at].selector, path) for at in indexes}
                best = max(fits.values())
                indexes = [at for at in indexes if fits[at] == best]
            if indexes:
                yield ValueRead(value, indexes)


def _path_match(own_path: str, selector: str) -> tuple[bool, int]:
    """Return whether the selector names all of a node's path, and how many of its last steps."""
    steps, named = _step_names(own_path), _step_names(selector)
    matched = len(list(takewhile(named.__contains__, reversed(steps))))
    return matched == len(steps) and not re.search(r"//|\.\.\w", selector), matched


@lru_cache(1024)
def _step_names(path: str) -> list[str]:
    while (bare := _PREDICATE.sub("", path)) != path:
        path = bare
    return re.findall(r"@?[\w-]+(?![\w:-])", path)


class _MarcNodeFinder(_NodeFinder):
    """Finds a value's nodes in a MARC record, by applying the selector to each field again."""

    def __init__(self, nodes: Sequence[SourceNode], marc: MarcRecord | None) -> None:
        super().__init__(nodes, {})
        self._marc = marc or MarcRecord("", [])
        heads = [at for at, node in enumerate(nodes) if node.selector and not node.depth]
        fields = (ControlField(LEADER_TAG, self._marc.leader), *self._marc.fields)
        ends = [*heads[1:], len(nodes)]
        self._fields = list(zip(fields, map(range, heads, ends), strict=False))

    def reads(self, selector: str, each: str, values: Collection[str]) -> Iterator[ValueRead]:
        try:
            asked, matches = _marc_selectors(selector, each)
        except ValueError:  # `meta`, or a path in another dialect
            yield from super().reads(selector, "", values)
            return
        for match in matches:
            for field, indexes in self._fields:
                if field.tag in match.tags and passes(field, match.tests):
                    given = (it for it in take(asked, field, self._marc) if it in values)
                    yield from (
                        ValueRead(it, self._nodes_of_value(it, asked, field, indexes))
                        for it in given
                    )

    def _nodes_of_value(
        self, value: str, asked: Selector, field: Field, indexes: range
    ) -> list[int]:
        """Return the nodes within a field that gave the value, or else the field's own node."""
        inner = [(at, self._nodes[at]) for at in indexes[1:]]
        if isinstance(field, ControlField):
            inner = [(at, it) for at, it in inner if asked.take == "span" and it.value == value]
            inner = [(at, it) for at, it in inner if it.label[1:].split("-")[0] == str(asked.start)]
        elif asked.take == "subfields":
            inner = [(at, it) for at, it in inner if it.label[1:] == asked.codes]
            inner = [(at, it) for at, it in inner if it.value == value] or inner
        elif asked.take != "joined":
            inner = []
        elif asked.codes:
            inner = [(at, it) for at, it in inner if it.label[1:] in asked.codes]
        return [at for at, _ in inner] or [indexes[0]]


def _marc_selectors(selector: str, each: str) -> tuple[Selector, list[Selector]]:
    """Parse a selector, and return it with the selectors of the fields that it applies to."""
    with suppress(ValueError):
        if each:
            matches = [parse_selector(it) for group in parse_chain(each)[0] for it in group]
            return parse_selector(selector, within_field=True), matches
    return parse_selector(selector), [parse_selector(selector)]
