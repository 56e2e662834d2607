"""The mappings of one field as a native rule, where one gives the same for every record."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from regesta.compat.dswarm.collectors import COLLECTORS, parse_occurrence
from regesta.compat.dswarm.filters import FilterCondition
from regesta.compat.dswarm.functions import DOTTED_I_LANGUAGES, Parameters, make_function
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
_MADE_UP = "http://data.slub-dresden.de/"
_OFTEN_PREFIXED = ("lang", "href", "about", "resource", "schemaLocation")
_GROUPED = re.compile(r"(\^?)\((?:\?:)?([^()^$]*)\)(\$?)")
_LITERAL = re.compile(r"(\^?)([\w -]+)(\$?)")


class Untranslatable(Exception):
    """The native dialect cannot say the same. The argument tells why."""


class DataSelectors:
    def __init__(self) -> None:
        self.namespaces: dict[str, str] = {}
        self.always_there: tuple[Names, ...] = ()

    def select(self, source: Input) -> str:
        if source.on_others:
            raise Untranslatable("a filter on another column or key")
        if any(step.name in (TYPE, VALUE) for step in source.path):
            raise Untranslatable("it reads rdf:type")
        return ".".join(name if name.isalnum() else quoted(name) for name in names_of(source.path))


class XmlSelectors:
    """Native paths start at the content of an OAI record, where d:swarm's start at the record."""

    def __init__(self, own_namespace: str, in_envelope: bool) -> None:
        self.namespaces: dict[str, str] = {}
        self._own = own_namespace
        self.always_there = ((TYPE,), _OAI_ID) if in_envelope else ((TYPE,),)
        self._start = 2 if in_envelope else 0

    def select(self, source: Input) -> str:
        names = names_of(source.path)
        if self._start and names in _HEADER and not source.on_others:
            return f'meta("{_HEADER[names]}")'
        if self._start and (names[0] != "metadata" or len(source.node) < self._start):
            raise Untranslatable("it reads the OAI envelope")
        tests: dict[int, str] = {}
        for condition in source.on_others:
            depth = shared_depth(source.path, condition.path)
            tests[depth] = f"{tests.get(depth, '')}[{self._test(condition, depth)}]"
        parts = [f"self::*{tests[self._start]}"] if self._start in tests else []
        steps = enumerate(self._steps(source.path, self._start), self._start + 1)
        return "/".join(parts + [step + tests.get(depth, "") for depth, step in steps])

    def _steps(self, path: AttributePath, start: int) -> list[str]:
        last = path[-1].name
        if last == TYPE:
            raise Untranslatable("it reads rdf:type")
        attribute = f'@*[local-name()="{last}"]' if last in _OFTEN_PREFIXED else f"@{last}"
        return [*map(self._element, path[start:-1]), "text()" if last == VALUE else attribute]

    def _element(self, step: PathStep) -> str:
        if step.uri == uri_of(self._own, step.name) or step.uri.startswith(_MADE_UP):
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


def accepted_values(condition: FilterCondition) -> list[str] | None:
    """All values that meet a condition, if they can be listed."""
    if condition.kind == "EQUALS":
        return [condition.expression]
    options = _alternatives(condition.expression) if condition.kind == "REGEXP" else []
    is_closed = options and all(start and end for start, _, end in options)
    return [text for _, text, _ in options] if is_closed else None


def _alternatives(pattern: str) -> list[tuple[str, ...]]:
    """A pattern of plain alternatives, each with its two anchors. Of any other, nothing."""
    if grouped := _GROUPED.fullmatch(pattern):
        pattern = "|".join(grouped[1] + each + grouped[3] for each in grouped[2].split("|"))
    found = [_LITERAL.fullmatch(each) for each in pattern.split("|")]
    return [each.groups() for each in found if each] if all(found) else []


def _comparison(condition: FilterCondition, subject: str) -> str:
    if '"' in condition.expression or not condition.expression:
        raise Untranslatable("a filter that XPath cannot spell")
    if condition.kind == "NOTEQUALS":
        return f'{subject}!="{condition.expression}" and {subject}!=""'
    if values := accepted_values(condition):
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


NOT_BLANK = 'is_not("")'

_PLAIN_TEXT = re.compile(r"(?:\\[^\w]|[^\\.^$*+?{}\[\]()|])+")


def call(name: str, *arguments: str) -> str:
    return f"{name}({', '.join(map(quoted, arguments))})"


def python_pattern(source: str) -> str:
    translated = translate(source)
    try:
        compiled = re.compile(translated)
    except re.error:
        raise Untranslatable("a pattern that Python's re lacks") from None
    # After an empty match, Python tries the same place again for a longer one.
    if compiled.search("") and re.search(r"\||[*+?}]\?", source):
        raise Untranslatable("a pattern that may match nothing")
    return translated


def matches(source: str) -> list[str]:
    """Every whole match. `match_all` gives the first group, so that must span the pattern."""
    pattern = python_pattern(source)
    if re.search(r"\\[1-9]", source):
        raise Untranslatable("a pattern with a back reference")
    return [call("match_all", f"({pattern})" if re.compile(pattern).groups else pattern)]


def nth(number: int) -> list[str]:
    return [f"rest({number - 1})"] * (number > 1) + [f"take({min(number, 1)})"]


def _case(parameters: Parameters) -> list[str]:
    if parameters.get("language") in DOTTED_I_LANGUAGES:
        raise Untranslatable("Turkish letter case")
    return ["upper" if parameters.get("to") == "upper" else "lower"]


def _compose(parameters: Parameters) -> list[str]:
    given = {"prefix": parameters.get("prefix"), "suffix": parameters.get("postfix")}
    return [call(name, text) for name, text in given.items() if text]


def _substring(parameters: Parameters) -> list[str]:
    start, end = parameters.number("start"), parameters.number("end")
    if 0 < end <= start:
        raise Untranslatable("a substring that is always empty")
    return [f"substring({start}, {end})" if end else f"substring({start})"]


def _replace(parameters: Parameters) -> list[str]:
    parts = JavaPattern(parameters["pattern"]).parse_replacement(parameters.get("with", ""))
    spelt = (p.replace("\\", "\\\\") if isinstance(p, str) else rf"\g<{p}>" for p in parts)
    return [call("replace", python_pattern(parameters["pattern"]), "".join(spelt))]


def _regexp(parameters: Parameters) -> list[str]:
    text = parameters.get("format")
    if text and "${" in text:
        raise Untranslatable("regexp with groups in its format")
    return matches(parameters["match"]) + ([call("constant", text)] if text else [])


def _htmlanchor(parameters: Parameters) -> list[str]:
    def spelt(name: str) -> str:
        return parameters.get(name, "").replace("\\", "\\\\")

    title = spelt("title") if "title" in parameters else r"\1"
    link = rf'<a href="{spelt("prefix")}\1{spelt("postfix")}">{title}</a>'
    return [call("replace", "(?s)^(.*)", link)]


def _convert_value(parameters: Parameters) -> list[str]:
    if parameters.get("type", "").strip().upper() == "RESOURCE":
        raise Untranslatable("convert-value to a resource")
    return []


def _split(parameters: Parameters) -> list[str]:
    if not _PLAIN_TEXT.fullmatch(parameters["delimiter"]):
        raise Untranslatable("split at a pattern")
    return [call("split", re.sub(r"\\(.)", r"\1", parameters["delimiter"], flags=re.DOTALL))]


def _occurrence(parameters: Parameters) -> list[str]:
    if parameters.flag("sameEntity"):
        raise Untranslatable("a count within each node")
    kind, number = parse_occurrence(parameters.get("only"))
    if kind == "less":
        return [f"take({max(0, number - 1)})"]
    return [f"rest({number})"] if kind else nth(number)


def _unique(parameters: Parameters) -> list[str]:
    if parameters.get("in") == "entity":
        raise Untranslatable("unique within each node")
    return nth(1) if parameters.get("part") == "name" else ["unique"]


STEPS: dict[str, Callable[[Parameters], list[str]]] = {
    "trim": lambda _: ["trim"],
    "case": _case,
    "normalize-utf8": lambda _: ["nfc"],
    "constant": lambda given: [call("constant", given.get("value", ""))],
    "compose": _compose,
    "htmlanchor": _htmlanchor,
    "convert-value": _convert_value,
    "substring": _substring,
    "replace": _replace,
    "regexp": _regexp,
    "split": _split,
    "equals": lambda given: [call("is", given.get("string", ""))],
    "not-equals": lambda given: [call("is_not", given.get("string", ""))],
    "whitelist": lambda given: [call("is", *given.entries())],
    "blacklist": lambda given: [call("is_not", *given.entries())],
    "occurrence": _occurrence,
    "unique": _unique,
    "head": lambda _: nth(1),
    "tail": lambda _: ["rest"],
}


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


class DraftChain(Struct, frozen=True):
    """A native chain, with what is known of its values.

    In d:swarm empty strings travel between functions. A chain may have more or fewer of them,
    which does no harm until a function counts them or makes something of them.
    """

    sources: "str | tuple[DraftChain, ...]"
    steps: tuple[str, ...] = ()
    is_one: bool = False  # every record gives exactly one value
    blanks_differ: bool = False
    remedy: str | None = None  # a step that would put them right

    def then(self, steps: Sequence[str]) -> "DraftChain":
        return replace(self, steps=(*self.steps, *steps))

    def exact(self) -> "DraftChain":
        if not self.blanks_differ:
            return self
        if self.remedy is None:
            raise Untranslatable("a function that depends on empty values")
        return DraftChain(self.sources, (*self.steps, self.remedy), self.is_one)


class RuleTranslator:
    def __init__(self, selectors: DataSelectors | XmlSelectors, is_table: bool) -> None:
        self.selectors = selectors
        self.tables: dict[str, dict[str, str]] = {}
        self._is_table = is_table

    def field(self, rules: Sequence[DswarmRule]) -> DraftChain:
        if any(len(rule.output) > 1 for rule in rules):
            raise Untranslatable("nested output")
        results = [(rule, result) for rule in rules for result in rule.results]
        flows = tuple(self._flow(result, rule) for rule, result in results)
        if len(flows) == 1:
            return flows[0]
        inputs = [each for rule in rules for each in rule.inputs]
        if all(flow.is_one for flow in flows) and len({names_of(i.path) for i in inputs}) == 1:
            return DraftChain(flows)
        if all(rule.is_copy for rule in rules) and not any(flow.steps for flow in flows):
            return _union(inputs, flows)
        raise Untranslatable("several mappings whose values come in the record's order")

    def _flow(self, source: Producer, rule: DswarmRule) -> DraftChain:
        if isinstance(source, Input):
            return self._input(source)
        name, parameters = source.function, Parameters(source.parameters)
        if name == "constant" and self._is_always_there(source.sources):
            text = parameters.get("value", "")
            if text and text == tidy_text(text):
                return DraftChain(call("value", text), is_one=True)
        flows = [self._flow(each, rule) for each in source.sources]
        if len(flows) == 1 and name in (*STEPS, "lookup"):
            return self._step(source, flows[0], rule)
        return _gathered(source, flows, rule)

    def _input(self, source: Input) -> DraftChain:
        flow = DraftChain(self.selectors.select(source), is_one=self._is_always_there([source]))
        if self._is_table:
            flow = replace(flow, blanks_differ=True, remedy='default("")')
        for condition in source.on_value:
            if condition.kind == "EQUALS" and condition.expression:
                steps = [call("is", condition.expression)]
            elif condition.kind != "REGEXP":
                raise Untranslatable(f"a filter of the type {condition.kind} on the value itself")
            elif source.is_held_back:
                steps = [*matches(condition.expression), NOT_BLANK]
            elif re.search(pattern := python_pattern(condition.expression), ""):
                raise Untranslatable("a pattern that may match nothing")
            else:
                steps = [call("keep", pattern)]
            flow = DraftChain(flow.sources, (*flow.steps, *steps))
        return flow.exact().then(nth(source.ordinal)) if source.ordinal else flow

    def _is_always_there(self, sources: Sequence[Producer]) -> bool:
        (source, *others) = sources
        if others or not isinstance(source, Input) or source.conditions or source.ordinal:
            return False
        return self._is_table or names_of(source.path) in self.selectors.always_there

    def _step(self, component: Component, flow: DraftChain, rule: DswarmRule) -> DraftChain:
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
        return DraftChain(flow.sources, (*flow.steps, *steps), False, blanks_differ, remedy)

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
    """Whether the function can give an empty string in d:swarm."""
    name, given = component.function, component.parameters
    return not (name in ("substring", "regexp") or (name == "equals" and given.get("string")))


def _gathered(component: Component, flows: list[DraftChain], rule: DswarmRule) -> DraftChain:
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
        raise Untranslatable(f"the function {name}")
    return DraftChain(tuple(flow.exact() for flow in flows), (*steps, *nth(1)), name == "concat")


def _union(inputs: Sequence[Input], flows: Sequence[DraftChain]) -> DraftChain:
    """Values come in the record's order, unless one node serves two of the mappings."""
    if len({(names_of(each.path), names_of(each.node)) for each in inputs}) == 1:
        depth = len(inputs[0].node)
        for key in (names_of(c.path) for c in inputs[0].on_others if len(c.path) == depth + 1):
            accepted = [_accepted(each, key) for each in inputs]
            if all(accepted) and sum(map(len, accepted)) == len(set[str]().union(*accepted)):
                return DraftChain("(" + "\n | ".join(str(flow.sources) for flow in flows) + ")")
    raise Untranslatable("several mappings whose values come in the record's order")


def _accepted(source: Input, key: tuple[str, ...]) -> set[str]:
    conditions = (each for each in source.on_others if names_of(each.path) == key)
    return set(next(filter(None, map(accepted_values, conditions)), ()))
