"""A record as a tree, in which each node knows the selector that reads it."""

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


class SourceNode(Struct, omit_defaults=True):
    """Nodes come in reading order, and each belongs to the last one of a lesser depth."""

    depth: int
    label: str
    selector: str  # empty for a heading
    value: str = ""
    note: str = ""  # a MARC field's indicators


def nodes_of(record: Record) -> Iterator[SourceNode]:
    """Raises `BadRecord`."""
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


# MERGED Finding the nodes behind a selector's values, since a trace holds no places.
# MERGED
# MERGED In MARC, the selector is put to each field again. Elsewhere, of the nodes that have the value, those
# MERGED are taken whose path the selector spells best.
_PREDICATE = re.compile(r"\[[^\[\]]*\]")


class ValueRead(Struct):
    """A value as a selector gave it, and the places of its nodes."""

    value: str
    nodes: list[int]


class _NodeFinder:
    def __init__(self, nodes: Sequence[SourceNode], paths: dict[str, str]) -> None:
        self._nodes, self._paths = nodes, paths
        self._by_value = defaultdict(list)
        for at, node in enumerate(nodes):
            self._by_value[node.value].append(at)
        self._by_value.pop("", None)

    def reads(self, selector: str, each: str, values: Collection[str]) -> Iterator[ValueRead]:
        for value in values:
            places = self._by_value.get(value.strip(), [])
            if len(places) > 1:
                path = f"{each} {selector}"
                with suppress(ValueError):
                    path = expand(path, self._paths)
                fits = {at: _path_match(self._nodes[at].selector, path) for at in places}
                best = max(fits.values())
                places = [at for at in places if fits[at] == best]
            if places:
                yield ValueRead(value, places)


def _path_match(own_path: str, selector: str) -> tuple[bool, int]:
    """Whether the selector spells all of a node's path, and how many of its last steps."""
    steps, named = _step_names(own_path), _step_names(selector)
    spelt = len(list(takewhile(named.__contains__, reversed(steps))))
    return spelt == len(steps) and not re.search(r"//|\.\.\w", selector), spelt


@lru_cache(1024)
def _step_names(path: str) -> list[str]:
    while (bare := _PREDICATE.sub("", path)) != path:
        path = bare
    return re.findall(r"@?[\w-]+(?![\w:-])", path)


class _MarcNodeFinder(_NodeFinder):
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
        except ValueError:  # `meta`, or a d:swarm project's path
            yield from super().reads(selector, "", values)
            return
        for match in matches:
            for field, places in self._fields:
                if field.tag in match.tags and passes(field, match.tests):
                    given = (it for it in take(asked, field, self._marc) if it in values)
                    yield from (
                        ValueRead(it, self._giving(it, asked, field, places)) for it in given
                    )

    def _giving(self, value: str, asked: Selector, field: Field, places: range) -> list[int]:
        """The field's own node stands for what no node within it holds."""
        inner = [(at, self._nodes[at]) for at in places[1:]]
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
        return [at for at, _ in inner] or [places[0]]


def _marc_selectors(selector: str, each: str) -> tuple[Selector, list[Selector]]:
    """The selector, and those for the fields that it is put to."""
    with suppress(ValueError):
        if each:
            matches = [parse_selector(it) for group in parse_chain(each)[0] for it in group]
            return parse_selector(selector, within_field=True), matches
    return parse_selector(selector), [parse_selector(selector)]


_NOT_FROM_NODES = ("value(", "param(", "field(", "template(", "marcxml(", "raw(", "record(")


def nodes_read(
    rules: list[RuleTrace], record: Record, nodes: Sequence[SourceNode], paths: dict[str, str]
) -> dict[str, list[ValueRead]]:
    """By rule."""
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


def _each_around(name: str, rules: list[RuleTrace]) -> str:
    """For a rule such as "images.url", what its objects are made from."""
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
    """With the `each` that they stand within."""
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
