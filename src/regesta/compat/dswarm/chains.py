"""The mappings of one field as a native rule, where one gives the same for every record."""

import re
from collections.abc import Sequence
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from regesta.compat.dswarm.collectors import COLLECTORS
from regesta.compat.dswarm.functions import make_function
from regesta.compat.dswarm.functions.parameters import Parameters
from regesta.compat.dswarm.paths import names_of
from regesta.compat.dswarm.rules import Component, Input, Rule, Source
from regesta.compat.dswarm.selectors import (
    DataSelectors,
    NoEqual,
    XmlSelectors,
    accepted_values,
)
from regesta.compat.dswarm.steps import NOT_BLANK, STEPS, call, matches, nth, python_pattern
from regesta.mapping.native.syntax import quoted
from regesta.mapping.values import tidy_text

_ONE_FOR_ONE = (
    "trim",
    "case",
    "normalize-utf8",
    "constant",
    "compose",
    "replace",
    "htmlanchor",
    "convert-value",
)


class Flow(Struct, frozen=True):
    """A native chain, with what is known of its values.

    In d:swarm empty strings travel between functions. A chain may have more or fewer of them,
    which does no harm until a function counts them or makes something of them.
    """

    sources: "str | tuple[Flow, ...]"
    steps: tuple[str, ...] = ()
    is_one: bool = False  # every record gives exactly one value
    blanks_differ: bool = False
    remedy: str | None = None  # a step that would put them right

    def then(self, steps: Sequence[str]) -> "Flow":
        return replace(self, steps=(*self.steps, *steps))

    def exact(self) -> "Flow":
        if not self.blanks_differ:
            return self
        if self.remedy is None:
            raise NoEqual("a function that depends on empty values")
        return Flow(self.sources, (*self.steps, self.remedy), self.is_one)


class Translator:
    def __init__(self, selectors: DataSelectors | XmlSelectors, is_table: bool) -> None:
        self.selectors = selectors
        self.tables: dict[str, dict[str, str]] = {}
        self._is_table = is_table

    def field(self, rules: Sequence[Rule]) -> Flow:
        if any(len(rule.output) > 1 for rule in rules):
            raise NoEqual("nested output")
        results = [(rule, result) for rule in rules for result in rule.results]
        flows = tuple(self._flow(result, rule) for rule, result in results)
        if len(flows) == 1:
            return flows[0]
        inputs = [each for rule in rules for each in rule.inputs]
        if all(flow.is_one for flow in flows) and len({names_of(i.path) for i in inputs}) == 1:
            return Flow(flows)
        if all(rule.is_copy for rule in rules) and not any(flow.steps for flow in flows):
            return _union(inputs, flows)
        raise NoEqual("several mappings whose values come in the record's order")

    def _flow(self, source: Source, rule: Rule) -> Flow:
        if isinstance(source, Input):
            return self._input(source)
        name, parameters = source.function, Parameters(source.parameters)
        if name == "constant" and self._is_always_there(source.sources):
            text = parameters.get("value", "")
            if text and text == tidy_text(text):
                return Flow(call("value", text), is_one=True)
        flows = [self._flow(each, rule) for each in source.sources]
        if len(flows) == 1 and name in (*STEPS, "lookup"):
            return self._step(source, flows[0], rule)
        return _gathered(source, flows, rule)

    def _input(self, source: Input) -> Flow:
        flow = Flow(self.selectors.select(source), is_one=self._is_always_there([source]))
        if self._is_table:
            flow = replace(flow, blanks_differ=True, remedy='default("")')
        for condition in source.on_value:
            if condition.kind == "EQUALS" and condition.expression:
                steps = [call("is", condition.expression)]
            elif condition.kind != "REGEXP":
                raise NoEqual(f"a filter of the type {condition.kind} on the value itself")
            elif source.is_held_back:
                steps = [*matches(condition.expression), NOT_BLANK]
            elif re.search(pattern := python_pattern(condition.expression), ""):
                raise NoEqual("a pattern that may match nothing")
            else:
                steps = [call("keep", pattern)]
            flow = Flow(flow.sources, (*flow.steps, *steps))
        return flow.exact().then(nth(source.ordinal)) if source.ordinal else flow

    def _is_always_there(self, sources: Sequence[Source]) -> bool:
        (source, *others) = sources
        if others or not isinstance(source, Input) or source.conditions or source.ordinal:
            return False
        return self._is_table or names_of(source.path) in self.selectors.always_there

    def _step(self, component: Component, flow: Flow, rule: Rule) -> Flow:
        name, parameters = component.function, Parameters(component.parameters)
        steps = self._lookup(parameters, rule) if name == "lookup" else STEPS[name](parameters)
        if name in COLLECTORS:
            return replace(flow.exact(), is_one=False).then(steps)
        if any(make_function(name, parameters)("") or ()):
            flow = flow.exact()
        if name in _ONE_FOR_ONE:
            return replace(flow, remedy=flow.remedy if flow.is_one else None).then(steps)
        may_add_blanks = name in ("substring", "split", "regexp") and not parameters.get("format")
        blanks_differ = flow.blanks_differ or may_add_blanks
        remedy = None if _gives_blanks(component) else NOT_BLANK
        return Flow(flow.sources, (*flow.steps, *steps), False, blanks_differ, remedy)

    def _lookup(self, parameters: Parameters, rule: Rule) -> list[str]:
        table = parameters.table()
        if any(text != tidy_text(text) for entry in table.items() for text in entry):
            raise NoEqual("a lookup table with spaces around its entries")
        field = rule.output[-1].name
        names = (f"{field}_{number}" if number > 1 else field for number in count(1))
        name = next(each for each in names if self.tables.setdefault(each, table) == table)
        default = f", default={quoted(parameters['default'])}" if "default" in parameters else ""
        return [f"lookup({quoted(name)}{default})"]


def _gives_blanks(component: Component) -> bool:
    """Whether the function can give an empty string in d:swarm."""
    name, given = component.function, component.parameters
    return not (name in ("substring", "regexp") or (name == "equals" and given.get("string")))


def _gathered(component: Component, flows: list[Flow], rule: Rule) -> Flow:
    """A function of several sources has an equal where the order of arrival cannot matter."""
    name, parameters = component.function, Parameters(component.parameters)
    join, wrap = call("join", parameters.get("delimiter", "")), STEPS["compose"](parameters)
    fixed = call("constant", parameters.get("value") or "true")
    is_by_source = name == "multi-collect" or (name == "collect" and len(flows) == 1)
    if name in ("choose", "ifelse"):
        flows = [flow if flow.is_one else flow.exact().then(["last"]) for flow in flows]
        steps = []
    elif name == "concat" and all(flow.is_one for flow in flows):
        steps = [join, *wrap]
    elif is_by_source and not rule.scope:
        steps = [join, NOT_BLANK, *wrap]
    elif name in ("any", "none"):
        steps = ["none", fixed] if name == "none" else [fixed]
    else:
        raise NoEqual(f"the function {name}")
    return Flow(tuple(flow.exact() for flow in flows), (*steps, *nth(1)), name == "concat")


def _union(inputs: Sequence[Input], flows: Sequence[Flow]) -> Flow:
    """Values come in the record's order, unless one node serves two of the mappings."""
    if len({(names_of(each.path), names_of(each.node)) for each in inputs}) == 1:
        depth = len(inputs[0].node)
        for key in (names_of(c.path) for c in inputs[0].on_others if len(c.path) == depth + 1):
            accepted = [_accepted(each, key) for each in inputs]
            if all(accepted) and sum(map(len, accepted)) == len(set[str]().union(*accepted)):
                return Flow("(" + "\n | ".join(str(flow.sources) for flow in flows) + ")")
    raise NoEqual("several mappings whose values come in the record's order")


def _accepted(source: Input, key: tuple[str, ...]) -> set[str]:
    conditions = (each for each in source.on_others if names_of(each.path) == key)
    return set(next(filter(None, map(accepted_values, conditions)), ()))
