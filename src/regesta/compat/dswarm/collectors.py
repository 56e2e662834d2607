"""The functions that remember: they count, wait for other sources, or wait for a node to end."""

import re
from collections.abc import Callable
from typing import Literal

from regesta.compat.dswarm.functions import Parameters, template
from regesta.compat.dswarm.rules import Component, DswarmRule
from regesta.compat.dswarm.tree import AttributePath, names_of

_OCCURRENCE = re.compile(r"\s*(?:(less|more)Th[ae]n)?\s*([0-9]+)\s*")


class Collector:
    """`receive` gets each value with the number of its source. `fire` is called at `moment`."""

    def __init__(
        self, component: Component, rule: DswarmRule, emit: Callable[[str], object]
    ) -> None:
        self.emit = emit
        self.parameters = Parameters(component.parameters)
        self.names = [source.name for source in component.sources]
        self.moment: AttributePath | None = None
        self.prepare(rule)
        self.reset()

    def prepare(self, rule: DswarmRule) -> None:
        pass

    def reset(self) -> None:
        self.values: list[list[str]] = [[] for _ in self.names]

    def receive(self, source: int, value: str) -> None:
        self.values[source].append(value)

    def fire(self) -> None:
        self.reset()

    def _wrapped(self, text: str) -> str:
        return self.parameters.get("prefix", "") + text + self.parameters.get("postfix", "")

    def _joined(self, values: list[str]) -> str:
        return self.parameters.get("delimiter", "").join(values)

    def _latest(self) -> dict[str, str]:
        return {name: v[-1] for name, v in zip(self.names, self.values, strict=True) if v}


class Count(Collector):
    def reset(self) -> None:
        self.count = 0

    def receive(self, source: int, value: str) -> None:
        self.count += 1
        self.emit(str(self.count))


def parse_occurrence(only: str | None) -> tuple[Literal["less", "more", ""], int]:
    if not (found := _OCCURRENCE.fullmatch(only or "moreThan 0")):
        raise ValueError(f'"only" must be N, "lessThan N" or "moreThan N", not "{only}".')
    return found[1] or "", int(found[2])  # type: ignore[return-value]


class Occurrence(Count):
    def prepare(self, rule: DswarmRule) -> None:
        kind, number = parse_occurrence(self.parameters.get("only"))
        self._is_wanted = {"less": number.__gt__, "more": number.__lt__, "": number.__eq__}[kind]
        if self.parameters.flag("sameEntity"):
            self.moment = rule.inputs[0].node

    def receive(self, source: int, value: str) -> None:
        self.count += 1
        if self._is_wanted(self.count):
            self.emit(value)


class Unique(Collector):
    def prepare(self, rule: DswarmRule) -> None:
        self._by_name = self.parameters.get("part") == "name"
        if self.parameters.get("in") == "entity":
            self.moment = rule.inputs[0].node

    def reset(self) -> None:
        self._seen: set[str] = set()

    def receive(self, source: int, value: str) -> None:
        key = "" if self._by_name else value
        if key not in self._seen:
            self._seen.add(key)
            self.emit(value)


class Head(Collector):
    part = slice(1)

    def prepare(self, rule: DswarmRule) -> None:
        self.moment = ()

    def receive(self, source: int, value: str) -> None:
        self.values[0].append(value)

    def fire(self) -> None:
        for value in self.values[0][self.part]:
            self.emit(value)


class Tail(Head):
    part = slice(1, None)


class Concat(Collector):
    def receive(self, source: int, value: str) -> None:
        self.values[source] = [value]
        if all(self.values):
            text = self._wrapped(self._joined([values[0] for values in self.values]))
            self.reset()
            self.emit(text)


class Combine(Collector):
    def prepare(self, rule: DswarmRule) -> None:
        self._fill = template(self.parameters["value"])

    def receive(self, source: int, value: str) -> None:
        self.values[source] = [value]
        if all(self.values):
            self.emit(self._fill(self._latest().get))


class MultiCollect(Collector):
    def prepare(self, rule: DswarmRule) -> None:
        self.moment = rule.scope

    def fire(self) -> None:
        if any(self.values):
            text = self._joined([value for values in self.values for value in values])
            self.reset()
            if text:
                self.emit(self._wrapped(text))


class Collect(MultiCollect):
    def receive(self, source: int, value: str) -> None:
        self.values[0].append(value)


class Choose(Collector):
    def prepare(self, rule: DswarmRule) -> None:
        self.moment = ()

    def fire(self) -> None:
        if first := next(filter(None, self.values), None):
            self.emit(first[-1])


class Any(Count):
    def receive(self, source: int, value: str) -> None:
        self.count += 1
        if self.count == 1:
            self.emit(self.parameters.get("value") or "true")


class NoneOf(Choose):
    def fire(self) -> None:
        if not any(self.values):
            self.emit(self.parameters.get("value") or "true")


class AllAcrossFields(Collector):
    def prepare(self, rule: DswarmRule) -> None:
        self._fill = template(self.parameters.get("value") or "true")
        self.moment = ()

    def fire(self) -> None:
        if all(self.values):
            for position in range(max(map(len, self.values))):
                row = (values[min(position, len(values) - 1)] for values in self.values)
                self.emit(self._fill(dict(zip(self.names, row, strict=True)).get))
        elif any(self.values):
            self.emit(self._fill(self._latest().get))


class AllWithinField(Collector):
    """Odd as this is, projects depend on it. It fires at each value of one of the input paths."""

    def prepare(self, rule: DswarmRule) -> None:
        self._fill = template(self.parameters.get("value") or "true")
        listed = [names_of(each.attribute_path.steps) for each in rule.schema.attribute_paths]
        places = {names: place for place, names in enumerate(listed)}
        paths = [each.path for each in reversed(rule.inputs)]
        self.moment = max(paths, key=lambda path: places.get(names_of(path), -1))

    def reset(self) -> None:
        super().reset()
        self._missing = set(range(len(self.names)))
        self._deliveries: list[int] = []
        self._spent: set[int] = set()

    def receive(self, source: int, value: str) -> None:
        self.values[source] = [value]
        self._missing.discard(source)
        self._deliveries.append(source)

    def fire(self) -> None:
        if not any(self.values):
            return
        if not self._missing:
            self.emit(self._fill(self._latest().get))
        if self._deliveries:
            self._spent.add(self._deliveries.pop())
            self._missing |= self._spent
        else:
            self._missing = set(range(len(self.names)))


def _all(component: Component, rule: DswarmRule, emit: Callable[[str], object]) -> Collector:
    keys = [names_of(each.steps) for each in rule.schema.content_schema.key_attribute_paths]
    tag = min(keys, key=len, default=None)
    tags = {
        condition.expression
        for source in filter(rule.reads_content, rule.inputs)
        for condition in source.conditions
        if names_of(condition.path) == tag
    }
    return (AllAcrossFields if len(tags) > 1 else AllWithinField)(component, rule, emit)


COLLECTORS: dict[str, Callable[[Component, DswarmRule, Callable[[str], object]], Collector]] = {
    "count": Count,
    "occurrence": Occurrence,
    "unique": Unique,
    "head": Head,
    "tail": Tail,
    "concat": Concat,
    "combine": Combine,
    "collect": Collect,
    "multi-collect": MultiCollect,
    "choose": Choose,
    "ifelse": Choose,
    "any": Any,
    "none": NoneOf,
    "all": _all,
}
