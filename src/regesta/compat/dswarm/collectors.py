"""Collectors: d:swarm's functions that keep state, to count values or to combine several."""

import re
from collections.abc import Callable
from typing import Literal

from regesta.compat.dswarm.functions import Parameters, compile_template
from regesta.compat.dswarm.rules import Component, DswarmRule
from regesta.compat.dswarm.tree import AttributePath, names_of

_OCCURRENCE = re.compile(r"\s*(?:(less|more)Th[ae]n)?\s*([0-9]+)\s*")


class Collector:
    """A function that keeps state during one record.

    `receive` gets each value with the number of the input or component that produced it. `flush` is
    called when the node at the path `flush_at` ends. Results are passed to `emit`.
    """

    def __init__(
        self, component: Component, rule: DswarmRule, emit: Callable[[str], object]
    ) -> None:
        self.emit = emit
        self.parameters = Parameters(component.parameters)
        self.names = [producer.name for producer in component.producers]
        self.flush_at: AttributePath | None = None  # the empty path is the record
        self.prepare(rule)
        self.reset()

    def prepare(self, rule: DswarmRule) -> None:
        """Read the parameters and set `flush_at`. This is called once, before any record."""

    def reset(self) -> None:
        self.values: list[list[str]] = [[] for _ in self.names]

    def receive(self, producer: int, value: str) -> None:
        self.values[producer].append(value)

    def flush(self) -> None:
        self.reset()

    def _wrapped(self, text: str) -> str:
        return self.parameters.get("prefix", "") + text + self.parameters.get("postfix", "")

    def _joined(self, values: list[str]) -> str:
        return self.parameters.get("delimiter", "").join(values)

    def _latest(self) -> dict[str, str]:
        return {name: v[-1] for name, v in zip(self.names, self.values, strict=True) if v}


def parse_occurrence(only: str | None) -> tuple[Literal["less", "more", ""], int]:
    """Read the parameter `only` of `occurrence` as a comparison and a number."""
    if not (found := _OCCURRENCE.fullmatch(only or "moreThan 0")):
        raise ValueError(f'"only" must be N, "lessThan N" or "moreThan N", not "{only}".')
    return found[1] or "", int(found[2])  # type: ignore[return-value]


class _Count(Collector):
    def reset(self) -> None:
        self.count = 0

    def receive(self, producer: int, value: str) -> None:
        self.count += 1
        self.emit(str(self.count))


class _Occurrence(_Count):
    def prepare(self, rule: DswarmRule) -> None:
        kind, number = parse_occurrence(self.parameters.get("only"))
        self._is_wanted = {"less": number.__gt__, "more": number.__lt__, "": number.__eq__}[kind]
        if self.parameters.flag("sameEntity"):
            self.flush_at = rule.inputs[0].node

    def receive(self, producer: int, value: str) -> None:
        self.count += 1
        if self._is_wanted(self.count):
            self.emit(value)


class _Unique(Collector):
    def prepare(self, rule: DswarmRule) -> None:
        self._by_name = self.parameters.get("part") == "name"
        if self.parameters.get("in") == "entity":
            self.flush_at = rule.inputs[0].node

    def reset(self) -> None:
        self._seen: set[str] = set()

    def receive(self, producer: int, value: str) -> None:
        key = "" if self._by_name else value
        if key not in self._seen:
            self._seen.add(key)
            self.emit(value)


class _Head(Collector):
    part = slice(1)

    def prepare(self, rule: DswarmRule) -> None:
        self.flush_at = ()

    def receive(self, producer: int, value: str) -> None:
        self.values[0].append(value)

    def flush(self) -> None:
        for value in self.values[0][self.part]:
            self.emit(value)


class _Tail(_Head):
    part = slice(1, None)


class _Concat(Collector):
    def receive(self, producer: int, value: str) -> None:
        self.values[producer] = [value]
        if all(self.values):
            text = self._wrapped(self._joined([values[0] for values in self.values]))
            self.reset()
            self.emit(text)


class _Combine(Collector):
    def prepare(self, rule: DswarmRule) -> None:
        self._fill = compile_template(self.parameters["value"])

    def receive(self, producer: int, value: str) -> None:
        self.values[producer] = [value]
        if all(self.values):
            self.emit(self._fill(self._latest().get))


class _MultiCollect(Collector):
    def prepare(self, rule: DswarmRule) -> None:
        self.flush_at = rule.scope

    def flush(self) -> None:
        if any(self.values):
            text = self._joined([value for values in self.values for value in values])
            self.reset()
            if text:
                self.emit(self._wrapped(text))


class _Collect(_MultiCollect):
    def receive(self, producer: int, value: str) -> None:
        self.values[0].append(value)


class _Choose(Collector):
    def prepare(self, rule: DswarmRule) -> None:
        self.flush_at = ()

    def flush(self) -> None:
        if first := next(filter(None, self.values), None):
            self.emit(first[-1])


class _AnyOf(_Count):
    def receive(self, producer: int, value: str) -> None:
        self.count += 1
        if self.count == 1:
            self.emit(self.parameters.get("value") or "true")


class _NoneOf(_Choose):
    def flush(self) -> None:
        if not any(self.values):
            self.emit(self.parameters.get("value") or "true")


class _AllAcrossFields(Collector):
    """The function `all`, where its inputs are filtered for different tags."""

    def prepare(self, rule: DswarmRule) -> None:
        self._fill = compile_template(self.parameters.get("value") or "true")
        self.flush_at = ()

    def flush(self) -> None:
        if all(self.values):
            for position in range(max(map(len, self.values))):
                row = (values[min(position, len(values) - 1)] for values in self.values)
                self.emit(self._fill(dict(zip(self.names, row, strict=True)).get))
        elif any(self.values):
            self.emit(self._fill(self._latest().get))


class _AllWithinField(Collector):
    """The function `all` otherwise. It flushes at each value of one of the input paths.

    That is odd, but it is what d:swarm did, and projects depend on it.
    """

    def prepare(self, rule: DswarmRule) -> None:
        self._fill = compile_template(self.parameters.get("value") or "true")
        listed = [names_of(each.attribute_path.steps) for each in rule.schema.attribute_paths]
        places = {names: place for place, names in enumerate(listed)}
        paths = [each.path for each in reversed(rule.inputs)]
        self.flush_at = max(paths, key=lambda path: places.get(names_of(path), -1))

    def reset(self) -> None:
        super().reset()
        self._missing = set(range(len(self.names)))
        self._arrivals: list[int] = []
        self._used: set[int] = set()

    def receive(self, producer: int, value: str) -> None:
        self.values[producer] = [value]
        self._missing.discard(producer)
        self._arrivals.append(producer)

    def flush(self) -> None:
        if not any(self.values):
            return
        if not self._missing:
            self.emit(self._fill(self._latest().get))
        if self._arrivals:
            self._used.add(self._arrivals.pop())
            self._missing |= self._used
        else:
            self._missing = set(range(len(self.names)))


def _make_all(component: Component, rule: DswarmRule, emit: Callable[[str], object]) -> Collector:
    keys = [names_of(each.steps) for each in rule.schema.content_schema.key_attribute_paths]
    tag = min(keys, key=len, default=None)
    tags = {
        condition.expression
        for producer in filter(rule.reads_content, rule.inputs)
        for condition in producer.conditions
        if names_of(condition.path) == tag
    }
    return (_AllAcrossFields if len(tags) > 1 else _AllWithinField)(component, rule, emit)


COLLECTORS: dict[str, Callable[[Component, DswarmRule, Callable[[str], object]], Collector]] = {
    "count": _Count,
    "occurrence": _Occurrence,
    "unique": _Unique,
    "head": _Head,
    "tail": _Tail,
    "concat": _Concat,
    "combine": _Combine,
    "collect": _Collect,
    "multi-collect": _MultiCollect,
    "choose": _Choose,
    "ifelse": _Choose,
    "any": _AnyOf,
    "none": _NoneOf,
    "all": _make_all,
}
