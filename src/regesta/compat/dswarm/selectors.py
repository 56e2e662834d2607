"""A d:swarm input's path and conditions as a native selector."""

import re
from collections.abc import Iterable

from regesta.compat.dswarm.filters import Condition
from regesta.compat.dswarm.paths import (
    TYPE,
    VALUE,
    Names,
    Path,
    Step,
    names_of,
    shared_depth,
    uri_of,
)
from regesta.compat.dswarm.rules import Input
from regesta.formats.xml.namespaces import PREFIXES
from regesta.mapping.native.syntax import quoted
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


class NoEqual(Exception):
    """The native dialect cannot say the same. The argument tells why."""


class DataSelectors:
    def __init__(self) -> None:
        self.namespaces: dict[str, str] = {}
        self.always_there: tuple[Names, ...] = ()

    def select(self, source: Input) -> str:
        if source.on_others:
            raise NoEqual("a filter on another column or key")
        if any(step.name in (TYPE, VALUE) for step in source.path):
            raise NoEqual("it reads rdf:type")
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
            raise NoEqual("it reads the OAI envelope")
        tests: dict[int, str] = {}
        for condition in source.on_others:
            depth = shared_depth(source.path, condition.path)
            tests[depth] = f"{tests.get(depth, '')}[{self._test(condition, depth)}]"
        parts = [f"self::*{tests[self._start]}"] if self._start in tests else []
        steps = enumerate(self._steps(source.path, self._start), self._start + 1)
        return "/".join(parts + [step + tests.get(depth, "") for depth, step in steps])

    def _steps(self, path: Path, start: int) -> list[str]:
        last = path[-1].name
        if last == TYPE:
            raise NoEqual("it reads rdf:type")
        attribute = f'@*[local-name()="{last}"]' if last in _OFTEN_PREFIXED else f"@{last}"
        return [*map(self._element, path[start:-1]), "text()" if last == VALUE else attribute]

    def _element(self, step: Step) -> str:
        if step.uri == uri_of(self._own, step.name) or step.uri.startswith(_MADE_UP):
            return step.name
        for prefix, namespace in (self.namespaces | PREFIXES).items():
            if step.uri == uri_of(namespace, step.name):
                return f"{prefix}:{step.name}"
        prefix = f"ns{len(self.namespaces) + 1}"
        self.namespaces[prefix] = split_uri(step.uri)[0].removesuffix("#")
        return f"{prefix}:{step.name}"

    def _test(self, condition: Condition, depth: int) -> str:
        steps = self._steps(condition.path, depth)
        if len(steps) == 1 and steps[0].startswith("@"):
            return _comparison(condition, steps[0])
        if condition.kind == "NOTEQUALS" and steps[-1] == "text()":
            raise NoEqual("a NOTEQUALS filter on text")
        return f"{'/'.join(steps)}[{_comparison(condition, '.')}]"


def accepted_values(condition: Condition) -> list[str] | None:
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


def _comparison(condition: Condition, subject: str) -> str:
    if '"' in condition.expression or not condition.expression:
        raise NoEqual("a filter that XPath cannot spell")
    if condition.kind == "NOTEQUALS":
        return f'{subject}!="{condition.expression}" and {subject}!=""'
    if values := accepted_values(condition):
        if len(values) > 3 and all(len(value) == 1 for value in values):
            return f'string-length({subject})=1 and contains("{"".join(values)}", {subject})'
        return _any_of(f'{subject}="{value}"' for value in values)
    options = _alternatives(condition.expression) if condition.kind == "REGEXP" else []
    if not options or any(end and not start for start, _, end in options):
        raise NoEqual("a filter that XPath cannot spell")
    return _any_of(
        f'{subject}="{text}"'
        if end
        else f'{"starts-with" if start else "contains"}({subject}, "{text}")'
        for start, text, end in options
    )


def _any_of(tests: Iterable[str]) -> str:
    return " or ".join(tests)
