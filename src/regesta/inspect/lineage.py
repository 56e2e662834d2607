"""Where each value of a document came from. It is worked out anew, and never stored."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from regesta.errors import BadRecord
from regesta.mapping.loader import PresetByFormat
from regesta.mapping.protocol import Mapping
from regesta.mapping.trace import ChainTrace, RuleTrace, StepTrace, Trace
from regesta.mapping.values import is_met
from regesta.model.document import DELETED, Fields
from regesta.model.record import Record


class LineageInput(Struct, omit_defaults=True):
    """A selector that gave values, and what its rule did with them."""

    selector: str
    values: list[Any]
    origin: str  # the rule's file and line, in its dialect's words
    file: str
    line: int
    steps: list[str] = []
    conditions: list["LineageInput"] = []  # those that the rule asked for, and that held
    inputs: list["LineageInput"] = []  # of the hidden or nested fields that the selector stands for


class FieldLineage(Struct):
    field: str
    value: Any
    inputs: list[LineageInput]  # none where the record passes through as it is


def rules_for(mapping: Mapping, record: Record) -> Mapping | None:
    """The mapping that really applies; None if the record passes through."""
    if isinstance(mapping, PresetByFormat):
        return mapping.for_format(record.context.format)
    return mapping


def trace(mapping: Mapping, record: Record) -> Trace:
    """A mapping that cannot trace gives its result alone."""
    if tracing := getattr(rules_for(mapping, record), "trace", None):
        traced: Trace = tracing(record)
        return traced
    try:
        return Trace(mapping.apply(record), [])
    except BadRecord as bad:
        return Trace(bad, [])


def field_lineages(document: Fields, rules: Iterable[RuleTrace]) -> list[FieldLineage]:
    lineage = _LineageBuilder(rules, shown=set(document))
    fields = (name for name in document if name != DELETED)
    return [FieldLineage(name, document[name], lineage.of(name)) for name in fields]


def inputs_by_rule(rules: list[RuleTrace]) -> dict[str, list[LineageInput]]:
    """Followed through every field that a rule uses, down to the record."""
    lineage = _LineageBuilder(rules, shown=set())
    return {name: lineage.of(name) for name in dict.fromkeys(rule.name for rule in rules)}


def skip_conditions(rules: list[RuleTrace]) -> list[LineageInput]:
    for rule in rules:
        if rule.name.startswith("skip.") and rule.values:
            return _LineageBuilder(rules, shown=set()).of(rule.name)
    return []


class _LineageBuilder:
    def __init__(self, rules: Iterable[RuleTrace], shown: set[str]) -> None:
        self._shown = shown  # fields that have an entry of their own
        self._chains: dict[str, list[ChainTrace]] = defaultdict(list)
        for rule in rules:
            self._chains[rule.name] += rule.chains

    def of(self, field: str) -> list[LineageInput]:
        giving = (chain for chain in self._chains[field] if chain.values)
        return _merged(each for chain in giving for each in self._inputs(chain))

    def _inputs(
        self, chain: ChainTrace, steps: Iterable[str] = (), conditions: Iterable[LineageInput] = ()
    ) -> Iterator[LineageInput]:
        """`steps` and `conditions` are those of the chains around this one."""
        steps = [*(step.text for step in chain.steps if step.text != "as text"), *steps]
        met = (condition for condition in chain.conditions if is_met(condition.values))
        held = [*conditions, *(each for condition in met for each in self._inputs(condition))]
        giving = [source for source in chain.inputs if source.values]
        for source in giving or chain.inputs[:1] or [StepTrace("", [])]:  # `default` needs no value
            if isinstance(source, StepTrace):
                behind = [name for name in source.fields if name not in self._shown]
                inputs = [each for name in behind for each in self.of(name)]
                place = str(chain.origin), chain.origin.file, chain.origin.line
                yield LineageInput(source.text, list(source.values), *place, steps, held, inputs)
            else:
                yield from self._inputs(source, steps, held)


def _merged(inputs: Iterable[LineageInput]) -> list[LineageInput]:
    """A rule within `each` runs once for each match, and is told once."""
    by_rule: dict[tuple[Any, ...], LineageInput] = {}
    for each in inputs:
        first = by_rule.setdefault((each.selector, each.file, each.line, *each.steps), each)
        if first is not each:
            first.values += each.values
    return list(by_rule.values())
