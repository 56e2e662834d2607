"""Translating d:swarm rules into native ones, where those give the same for every record.

Inputs become selectors, and functions become the steps of a verbatim chain.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from regesta.compat.dswarm.collectors import COLLECTORS, parse_occurrence
from regesta.compat.dswarm.filters import FilterCondition
from regesta.compat.dswarm.functions import DOTTED_I_LANGUAGES, FUNCTIONS, Parameters
from regesta.compat.dswarm.rules import Component, DswarmRule, Input, Producer
from regesta.compat.dswarm.tree import (
    TYPE,
    VALUE,
    AttributePath,
    Names,
    PathStep,
    names_of,
    shared_depth,
    uri_of,
)
from regesta.formats.xml.namespaces import PREFIXES
from regesta.mapping.java.regex import JavaPattern, translate
from regesta.mapping.native.syntax import quoted
from regesta.mapping.values import tidy_text
from regesta.model.output_model import split_uri

_OAI_ID = ("header", "identifier", VALUE)
_HEADER = {
    _OAI_ID: "id",
    ("header", "datestamp", VALUE): "datestamp",
    ("header", "setSpec", VALUE): "set",
}
_DEFAULT_NAMESPACE = "http://data.slub-dresden.de/"  # d:swarm's, for elements without one
_OFTEN_PREFIXED = ("lang", "href", "about", "resource", "schemaLocation")
_GROUPED = re.compile(r"(\^?)\((?:\?:)?([^()^$]*)\)(\$?)")
_LITERAL = re.compile(r"(\^?)([\w -]+)(\$?)")

_NOT_BLANK = 'is_not("")'

_PLAIN_TEXT = re.compile(r"(?:\\[^\w]|[^\\.^$*+?{}\[\]()|])+")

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


class Untranslatable(Exception):
    """The native dialect has no exact equivalent. The argument names what it lacks."""


class DraftChain(Struct, frozen=True):
    """A native chain that is being built, with what is known of its values.

    In d:swarm, empty strings pass from function to function. The chain may have more or fewer of
    them, which does no harm until a function counts them or makes something of them.
    """

    inputs: "str | tuple[DraftChain, ...]"
    steps: tuple[str, ...] = ()
    has_one_value: bool = False  # every record gives exactly one value
    blanks_differ: bool = False
    correction: str | None = None  # a step that would make the empty strings agree with d:swarm's

    def then(self, steps: Sequence[str]) -> "DraftChain":
        return replace(self, steps=(*self.steps, *steps))

    def with_exact_blanks(self) -> "DraftChain":
        if not self.blanks_differ:
            return self
        if self.correction is None:
            raise Untranslatable("a function that depends on empty values")
        return DraftChain(self.inputs, (*self.steps, self.correction), self.has_one_value)


class DataSelectors:
    """Translates inputs into selectors for tables and JSON."""

    def __init__(self) -> None:
        self.namespaces: dict[str, str] = {}
        self.always_present: tuple[Names, ...] = ()

    def select(self, producer: Input) -> str:
        if producer.on_others:
            raise Untranslatable("a filter on another column or key")
        if any(step.name in (TYPE, VALUE) for step in producer.path):
            raise Untranslatable("it reads rdf:type")
        return ".".join(
            name if name.isalnum() else quoted(name) for name in names_of(producer.path)
        )


class XmlSelectors:
    """Translates inputs into XPath.

    Native paths start at the content of an OAI record, whereas d:swarm's may start at its envelope.
    """

    def __init__(self, own_namespace: str, in_envelope: bool) -> None:
        self.namespaces: dict[str, str] = {}
        self._own = own_namespace
        self.always_present = ((TYPE,), _OAI_ID) if in_envelope else ((TYPE,),)
        self._start = 2 if in_envelope else 0

    def select(self, producer: Input) -> str:
        names = names_of(producer.path)
        if self._start and names in _HEADER and not producer.on_others:
            return f'meta("{_HEADER[names]}")'
        if self._start and (names[0] != "metadata" or len(producer.node) < self._start):
            raise Untranslatable("it reads the OAI envelope")
        tests: dict[int, str] = {}
        for condition in producer.on_others:
            depth = shared_depth(producer.path, condition.path)
            tests[depth] = f"{tests.get(depth, '')}[{self._test(condition, depth)}]"
        parts = [f"self::*{tests[self._start]}"] if self._start in tests else []
        steps = enumerate(self._steps(producer.path, self._start), self._start + 1)
        return "/".join(parts + [step + tests.get(depth, "") for depth, step in steps])

    def _steps(self, path: AttributePath, start: int) -> list[str]:
        last = path[-1].name
        if last == TYPE:
            raise Untranslatable("it reads rdf:type")
        attribute = f'@*[local-name()="{last}"]' if last in _OFTEN_PREFIXED else f"@{last}"
        return [*map(self._element, path[start:-1]), "text()" if last == VALUE else attribute]

    def _element(self, step: PathStep) -> str:
        if step.uri == uri_of(self._own, step.name) or step.uri.startswith(_DEFAULT_NAMESPACE):
            return step.name
        for prefix, namespace in (self.namespaces | PREFIXES).items():
            if step.uri == uri_of(namespace, step.name):
                return f"{prefix}:{step.name}"
        prefix = f"ns{len(self.namespaces) + 1}"
        self.namespaces[prefix] = split_uri(step.uri)[0].removesuffix("#")
        return f"{prefix}:{step.name}"

    def _test(self, condition: FilterCondition, depth: int) -> str:
        steps = self._steps(condition.path, depth)
        if len(steps) == 1 and steps[0].startswith("@"):
            return _comparison(condition, steps[0])
        if condition.kind == "NOTEQUALS" and steps[-1] == "text()":
            raise Untranslatable("a NOTEQUALS filter on text")
        return f"{'/'.join(steps)}[{_comparison(condition, '.')}]"


class RuleTranslator:
    """Translates the rules of one field at a time, and collects the lookup tables that they use."""

    def __init__(self, selectors: DataSelectors | XmlSelectors, is_table: bool) -> None:
        self.selectors = selectors
        self.tables: dict[str, dict[str, str]] = {}
        self._is_table = is_table

    def field(self, rules: Sequence[DswarmRule]) -> DraftChain:
        if any(len(rule.output) > 1 for rule in rules):
            raise Untranslatable("nested output")
        results = [(rule, result) for rule in rules for result in rule.results]
        chains = tuple(self._chain(result, rule) for rule, result in results)
        if len(chains) == 1:
            return chains[0]
        inputs = [each for rule in rules for each in rule.inputs]
        if (
            all(chain.has_one_value for chain in chains)
            and len({names_of(i.path) for i in inputs}) == 1
        ):
            return DraftChain(chains)
        if all(rule.is_copy for rule in rules) and not any(chain.steps for chain in chains):
            return _union(inputs, chains)
        raise Untranslatable("several mappings whose values come in the record's order")

    def _chain(self, producer: Producer, rule: DswarmRule) -> DraftChain:
        if isinstance(producer, Input):
            return self._input(producer)
        name, parameters = producer.function, Parameters(producer.parameters)
        if name == "constant" and self._is_always_present(producer.producers):
            text = parameters.get("value", "")
            if text and text == tidy_text(text):
                return DraftChain(_call("value", text), has_one_value=True)
        chains = [self._chain(each, rule) for each in producer.producers]
        if len(chains) == 1 and name in (*_STEPS, "lookup"):
            return self._step(producer, chains[0], rule)
        return _collector_chain(producer, chains, rule)

    def _input(self, producer: Input) -> DraftChain:
        chain = DraftChain(
            self.selectors.select(producer), has_one_value=self._is_always_present([producer])
        )
        if self._is_table:
            chain = replace(chain, blanks_differ=True, correction='default("")')
        for condition in producer.on_value:
            if condition.kind == "EQUALS" and condition.expression:
                steps = [_call("is", condition.expression)]
            elif condition.kind != "REGEXP":
                raise Untranslatable(f"a filter of the type {condition.kind} on the value itself")
            elif producer.is_buffered:
                steps = [*_match_all(condition.expression), _NOT_BLANK]
            elif re.search(pattern := _python_pattern(condition.expression), ""):
                raise Untranslatable("a pattern that may match nothing")
            else:
                steps = [_call("keep", pattern)]
            chain = DraftChain(chain.inputs, (*chain.steps, *steps))
        return chain.with_exact_blanks().then(_nth(producer.ordinal)) if producer.ordinal else chain

    def _is_always_present(self, producers: Sequence[Producer]) -> bool:
        (producer, *others) = producers
        if others or not isinstance(producer, Input) or producer.conditions or producer.ordinal:
            return False
        return self._is_table or names_of(producer.path) in self.selectors.always_present

    def _step(self, component: Component, chain: DraftChain, rule: DswarmRule) -> DraftChain:
        name, parameters = component.function, Parameters(component.parameters)
        steps = self._lookup(parameters, rule) if name == "lookup" else _STEPS[name](parameters)
        if name in COLLECTORS:
            return replace(chain.with_exact_blanks(), has_one_value=False).then(steps)
        if any(FUNCTIONS[name](parameters)("") or ()):
            chain = chain.with_exact_blanks()
        if name in _ONE_FOR_ONE:
            return replace(
                chain, correction=chain.correction if chain.has_one_value else None
            ).then(steps)
        may_add_blanks = name in ("substring", "split", "regexp") and not parameters.get("format")
        blanks_differ = chain.blanks_differ or may_add_blanks
        correction = None if _gives_blanks(component) else _NOT_BLANK
        return DraftChain(chain.inputs, (*chain.steps, *steps), False, blanks_differ, correction)

    def _lookup(self, parameters: Parameters, rule: DswarmRule) -> list[str]:
        table = parameters.table()
        if any(text != tidy_text(text) for entry in table.items() for text in entry):
            raise Untranslatable("a lookup table with spaces around its entries")
        field = rule.output[-1].name
        names = (f"{field}_{number}" if number > 1 else field for number in count(1))
        name = next(each for each in names if self.tables.setdefault(each, table) == table)
        default = f", default={quoted(parameters['default'])}" if "default" in parameters else ""
        return [f"lookup({quoted(name)}{default})"]


def _gives_blanks(component: Component) -> bool:
    """Tell whether the function can give an empty string in d:swarm."""
    name, given = component.function, component.parameters
    return not (name in ("substring", "regexp") or (name == "equals" and given.get("string")))


def _collector_chain(
    component: Component, chains: list[DraftChain], rule: DswarmRule
) -> DraftChain:
    """Translate a collector, which is possible where the order of arrival cannot matter."""
    name, parameters = component.function, Parameters(component.parameters)
    join, wrap = _call("join", parameters.get("delimiter", "")), _STEPS["compose"](parameters)
    fixed = _call("constant", parameters.get("value") or "true")
    is_by_producer = name == "multi-collect" or (name == "collect" and len(chains) == 1)
    if name in ("choose", "ifelse"):
        chains = [
            chain if chain.has_one_value else chain.with_exact_blanks().then(["last"])
            for chain in chains
        ]
        steps = []
    elif name == "concat" and all(chain.has_one_value for chain in chains):
        steps = [join, *wrap]
    elif is_by_producer and not rule.scope:
        steps = [join, _NOT_BLANK, *wrap]
    elif name in ("any", "none"):
        steps = ["none", fixed] if name == "none" else [fixed]
    else:
        raise Untranslatable(f"the function {name}")
    return DraftChain(
        tuple(chain.with_exact_blanks() for chain in chains), (*steps, *_nth(1)), name == "concat"
    )


def _union(inputs: Sequence[Input], chains: Sequence[DraftChain]) -> DraftChain:
    """Join several copying rules into one XPath union, which gives values in the record's order.

    That equals d:swarm's result only if no node meets the filters of two rules.
    """
    if len({(names_of(each.path), names_of(each.node)) for each in inputs}) == 1:
        depth = len(inputs[0].node)
        for key in (names_of(c.path) for c in inputs[0].on_others if len(c.path) == depth + 1):
            accepted = [_accepted(each, key) for each in inputs]
            if all(accepted) and sum(map(len, accepted)) == len(set[str]().union(*accepted)):
                return DraftChain("(" + "\n | ".join(str(chain.inputs) for chain in chains) + ")")
    raise Untranslatable("several mappings whose values come in the record's order")


def _accepted(producer: Input, key: tuple[str, ...]) -> set[str]:
    conditions = (each for each in producer.on_others if names_of(each.path) == key)
    return set(next(filter(None, map(_accepted_values, conditions)), ()))


def _accepted_values(condition: FilterCondition) -> list[str] | None:
    """Return all values that meet a condition, if they can be listed."""
    if condition.kind == "EQUALS":
        return [condition.expression]
    options = _alternatives(condition.expression) if condition.kind == "REGEXP" else []
    is_closed = options and all(start and end for start, _, end in options)
    return [text for _, text, _ in options] if is_closed else None


def _alternatives(pattern: str) -> list[tuple[str, ...]]:
    """Split a pattern of literal alternatives, each with its two anchors. Any other gives none."""
    if grouped := _GROUPED.fullmatch(pattern):
        pattern = "|".join(grouped[1] + each + grouped[3] for each in grouped[2].split("|"))
    found = [_LITERAL.fullmatch(each) for each in pattern.split("|")]
    return [each.groups() for each in found if each] if all(found) else []


def _comparison(condition: FilterCondition, subject: str) -> str:
    if '"' in condition.expression or not condition.expression:
        raise Untranslatable("a filter that XPath cannot spell")
    if condition.kind == "NOTEQUALS":
        return f'{subject}!="{condition.expression}" and {subject}!=""'
    if values := _accepted_values(condition):
        if len(values) > 3 and all(len(value) == 1 for value in values):
            return f'string-length({subject})=1 and contains("{"".join(values)}", {subject})'
        return _any_of(f'{subject}="{value}"' for value in values)
    options = _alternatives(condition.expression) if condition.kind == "REGEXP" else []
    if not options or any(end and not start for start, _, end in options):
        raise Untranslatable("a filter that XPath cannot spell")
    return _any_of(
        f'{subject}="{text}"'
        if end
        else f'{"starts-with" if start else "contains"}({subject}, "{text}")'
        for start, text, end in options
    )


def _any_of(tests: Iterable[str]) -> str:
    return " or ".join(tests)


def _call(name: str, *arguments: str) -> str:
    return f"{name}({', '.join(map(quoted, arguments))})"


def _python_pattern(java: str) -> str:
    translated = translate(java)
    try:
        compiled = re.compile(translated)
    except re.error:
        raise Untranslatable("a pattern that Python's re lacks") from None
    # After an empty match, Python tries the same place again for a longer one.
    if compiled.search("") and re.search(r"\||[*+?}]\?", java):
        raise Untranslatable("a pattern that may match nothing")
    return translated


def _match_all(java: str) -> list[str]:
    """Return a step for every whole match. As `match_all` gives group 1, that is the whole."""
    pattern = _python_pattern(java)
    if re.search(r"\\[1-9]", java):
        raise Untranslatable("a pattern with a back reference")
    return [_call("match_all", f"({pattern})" if re.compile(pattern).groups else pattern)]


def _nth(number: int) -> list[str]:
    return [f"rest({number - 1})"] * (number > 1) + [f"take({min(number, 1)})"]


def _case(parameters: Parameters) -> list[str]:
    if parameters.get("language") in DOTTED_I_LANGUAGES:
        raise Untranslatable("Turkish letter case")
    return ["upper" if parameters.get("to") == "upper" else "lower"]


def _compose(parameters: Parameters) -> list[str]:
    given = {"prefix": parameters.get("prefix"), "suffix": parameters.get("postfix")}
    return [_call(name, text) for name, text in given.items() if text]


def _substring(parameters: Parameters) -> list[str]:
    start, end = parameters.number("start"), parameters.number("end")
    if 0 < end <= start:
        raise Untranslatable("a substring that is always empty")
    return [f"substring({start}, {end})" if end else f"substring({start})"]


def _replace(parameters: Parameters) -> list[str]:
    parts = JavaPattern(parameters["pattern"]).parse_replacement(parameters.get("with", ""))
    escaped = (p.replace("\\", "\\\\") if isinstance(p, str) else rf"\g<{p}>" for p in parts)
    return [_call("replace", _python_pattern(parameters["pattern"]), "".join(escaped))]


def _regexp(parameters: Parameters) -> list[str]:
    text = parameters.get("format")
    if text and "${" in text:
        raise Untranslatable("regexp with groups in its format")
    return _match_all(parameters["match"]) + ([_call("constant", text)] if text else [])


def _htmlanchor(parameters: Parameters) -> list[str]:
    def escaped(name: str) -> str:
        return parameters.get(name, "").replace("\\", "\\\\")

    title = escaped("title") if "title" in parameters else r"\1"
    link = rf'<a href="{escaped("prefix")}\1{escaped("postfix")}">{title}</a>'
    return [_call("replace", "(?s)^(.*)", link)]


def _convert_value(parameters: Parameters) -> list[str]:
    if parameters.get("type", "").strip().upper() == "RESOURCE":
        raise Untranslatable("convert-value to a resource")
    return []


def _split(parameters: Parameters) -> list[str]:
    if not _PLAIN_TEXT.fullmatch(parameters["delimiter"]):
        raise Untranslatable("split at a pattern")
    return [_call("split", re.sub(r"\\(.)", r"\1", parameters["delimiter"], flags=re.DOTALL))]


def _occurrence(parameters: Parameters) -> list[str]:
    if parameters.flag("sameEntity"):
        raise Untranslatable("a count within each node")
    kind, number = parse_occurrence(parameters.get("only"))
    if kind == "less":
        return [f"take({max(0, number - 1)})"]
    return [f"rest({number})"] if kind else _nth(number)


def _unique(parameters: Parameters) -> list[str]:
    if parameters.get("in") == "entity":
        raise Untranslatable("unique within each node")
    return _nth(1) if parameters.get("part") == "name" else ["unique"]


_STEPS: dict[str, Callable[[Parameters], list[str]]] = {
    "trim": lambda _: ["trim"],
    "case": _case,
    "normalize-utf8": lambda _: ["nfc"],
    "constant": lambda given: [_call("constant", given.get("value", ""))],
    "compose": _compose,
    "htmlanchor": _htmlanchor,
    "convert-value": _convert_value,
    "substring": _substring,
    "replace": _replace,
    "regexp": _regexp,
    "split": _split,
    "equals": lambda given: [_call("is", given.get("string", ""))],
    "not-equals": lambda given: [_call("is_not", given.get("string", ""))],
    "whitelist": lambda given: [_call("is", *given.entries())],
    "blacklist": lambda given: [_call("is_not", *given.entries())],
    "occurrence": _occurrence,
    "unique": _unique,
    "head": lambda _: _nth(1),
    "tail": lambda _: ["rest"],
}
