"""Lineage: the source fields, rules and steps from which each value of a document came.

It is worked out from a trace of the mapping when needed, and never stored.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from regesta.mapping.trace import ChainTrace, RuleTrace, StepTrace
from regesta.mapping.values import is_met
from regesta.model.document import DELETED, Fields


class LineageInput(Struct, omit_defaults=True):
    """One input of a field: a selector, the values that it gave, and the steps applied to them."""

    selector: str
    values: list[Any]
    origin: str  # the rule's file and line, in its dialect's words
    file: str
    line: int
    steps: list[str] = []
    conditions: list["LineageInput"] = []  # the rule's conditions that were met
    inputs: list["LineageInput"] = []  # of the hidden or nested fields that the selector stands for


class FieldLineage(Struct):
    """A document's field, with its value and the inputs that it was made from."""

    field: str
    value: Any
    inputs: list[LineageInput]  # none where the record passes through as it is


def field_lineages(document: Fields, rules: Iterable[RuleTrace]) -> list[FieldLineage]:
    """Return the lineage of each field of a document."""
    lineage = _LineageBuilder(rules, shown=set(document))
    fields = (name for name in document if name != DELETED)
    return [FieldLineage(name, document[name], lineage.of(name)) for name in fields]


def inputs_by_rule(rules: list[RuleTrace]) -> dict[str, list[LineageInput]]:
    """Return each rule's inputs, followed through all the fields that it uses to the record."""
    lineage = _LineageBuilder(rules, shown=set())
    return {name: lineage.of(name) for name in dict.fromkeys(rule.name for rule in rules)}


def skip_conditions(rules: list[RuleTrace]) -> list[LineageInput]:
    """Return the conditions of the skip rule that applied, if any did."""
    for rule in rules:
        if rule.name.startswith("skip.") and rule.values:
            return _LineageBuilder(rules, shown=set()).of(rule.name)
    return []


class _LineageBuilder:
    """Turns the traces of rules into inputs, and expands each field that is not in `shown`."""

    def __init__(self, rules: Iterable[RuleTrace], shown: set[str]) -> None:
        self._shown = shown  # fields that have an entry of their own
        self._chains: dict[str, list[ChainTrace]] = defaultdict(list)
        for rule in rules:
            self._chains[rule.name] += rule.chains

    def of(self, field: str) -> list[LineageInput]:
        with_values = (chain for chain in self._chains[field] if chain.values)
        return _merge_repeated(each for chain in with_values for each in self._inputs(chain))

    def _inputs(
        self, chain: ChainTrace, steps: Iterable[str] = (), conditions: Iterable[LineageInput] = ()
    ) -> Iterator[LineageInput]:
        """Yield a chain's inputs. `steps` and `conditions` are those of the enclosing chains."""
        steps = [*(step.text for step in chain.steps if step.text != "as text"), *steps]
        met = (condition for condition in chain.conditions if is_met(condition.values))
        all_conditions = [
            *conditions,
            *(each for condition in met for each in self._inputs(condition)),
        ]
        with_values = [source for source in chain.inputs if source.values]
        for source in (
            with_values or chain.inputs[:1] or [StepTrace("", [])]
        ):  # `default` needs no value
            if isinstance(source, StepTrace):
                hidden = [name for name in source.fields if name not in self._shown]
                inputs = [each for name in hidden for each in self.of(name)]
                place = str(chain.origin), chain.origin.file, chain.origin.line
                yield LineageInput(
                    source.text, list(source.values), *place, steps, all_conditions, inputs
                )
            else:
                yield from self._inputs(source, steps, all_conditions)


def _merge_repeated(inputs: Iterable[LineageInput]) -> list[LineageInput]:
    """Merge the inputs of a rule within `each`, which runs once for every match, into one."""
    by_rule: dict[tuple[Any, ...], LineageInput] = {}
    for each in inputs:
        first = by_rule.setdefault((each.selector, each.file, each.line, *each.steps), each)
        if first is not each:
            first.values += each.values
    return list(by_rule.values())
