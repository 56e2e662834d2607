"""Rules, compiled once into functions that push values from a walk to the output."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count

from regesta.compat.dswarm.collectors import COLLECTORS, Collector
from regesta.compat.dswarm.filters import FilterCondition, matched_parts
from regesta.compat.dswarm.functions import FUNCTIONS, Function, Parameters, make_function
from regesta.compat.dswarm.output import DocumentBuilder
from regesta.compat.dswarm.rules import Component, DswarmRule, Input, MappingOrigin, Producer
from regesta.compat.dswarm.tree import Names, Node
from regesta.compat.dswarm.walk import Receive, TreeWalk
from regesta.errors import suggest
from regesta.mapping.protocol import Remarks
from regesta.mapping.trace import ChainTrace, RuleTrace, StepTrace
from regesta.model.document import Fields

Tap = Callable[[DswarmRule, Producer], Receive]  # gives a receiver for all that a source passes on
Edge = tuple[Component | None, int]  # a component and which of its sources, or the output


class Evaluator:
    def __init__(
        self,
        fields: dict[DswarmRule, Names],
        is_table: bool,
        allowed_hosts: tuple[str, ...],
        remarks: Remarks,
        tap: Tap | None = None,
    ) -> None:
        self._allowed_hosts = allowed_hosts
        self._remarks = remarks
        self._tap = tap
        self._walk = TreeWalk()
        self._output = DocumentBuilder()
        self._orders = count()
        self._resets: list[Callable[[], None]] = [self._output.reset]
        first_of_object: dict[str, DswarmRule] = {}
        for rule, names in fields.items():
            if names:
                with rule.origin.locating_errors():
                    self._compile(rule, self._output.writer(names))
            if len(names) > 1:
                first_of_object.setdefault(names[0], rule)
        for name, rule in first_of_object.items():
            scope = () if is_table else rule.scope
            self._walk.watch(next(self._orders), scope, self._output.closer(name))

    def evaluate(self, root: Node) -> Fields:
        for reset in self._resets:
            reset()
        self._walk.run(root)
        for name in self._output.open_objects:
            lost = f'values for "{name}" came after its last object, and are left out as in d:swarm'
            self._remarks.warnings[lost] += 1
        return self._output.document

    def _compile(self, rule: DswarmRule, write: Receive) -> None:
        """Components are made last to first, since each needs those that it feeds."""
        edges, components = _edges(rule)
        orders = {source: next(self._orders) for source in (*rule.inputs, *components)}
        entrances: dict[Component | None, Callable[[int], Receive]] = {None: lambda _: write}

        def passing_on(source: Producer) -> Receive:
            receivers = [entrances[target](number) for target, number in edges[source]]
            return _to_all([self._tap(rule, source), *receivers] if self._tap else receivers)

        for component in reversed(components):
            emit = passing_on(component)
            entrances[component] = self._component(component, rule, emit, orders[component])
        for source in rule.inputs:
            if source in edges:
                receive = self._counting(source.ordinal, passing_on(source))
                watch_input(self._walk, orders[source], source, receive)

    def _component(
        self, component: Component, rule: DswarmRule, emit: Receive, order: int
    ) -> Callable[[int], Receive]:
        name = component.function
        if name not in FUNCTIONS and name not in COLLECTORS:
            raise ValueError(f'no function "{name}".{suggest(name, [*FUNCTIONS, *COLLECTORS])}')
        try:
            if name in COLLECTORS:
                return self._collector(COLLECTORS[name](component, rule, emit), order)
            source = component.sources[0].name
            given = Parameters(component.parameters, source, self._allowed_hosts, self._remarks)
            receive = _through(make_function(name, given), emit)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        return lambda _: receive

    def _collector(self, collector: Collector, order: int) -> Callable[[int], Receive]:
        self._resets.append(collector.reset)
        if collector.moment is not None:
            self._walk.watch(order, collector.moment, lambda _: collector.fire())
        return lambda number: partial(collector.receive, number)

    def _counting(self, ordinal: int, receive: Receive) -> Receive:
        if not ordinal:
            return receive
        seen: list[str] = []
        self._resets.append(seen.clear)

        def keep_one(value: str) -> None:
            seen.append(value)
            if len(seen) == ordinal:
                receive(value)

        return keep_one


class SkipFilter:
    """Despite its name, it keeps the records that meet its conditions."""

    def __init__(self, conditions: tuple[FilterCondition, ...]) -> None:
        self.input = Input("", conditions[-1].path, conditions)
        self.met_by: list[str] = []
        self._walk = TreeWalk()
        watch_input(self._walk, 0, self.input, self.met_by.append)

    def keeps(self, root: Node) -> bool:
        self.met_by.clear()
        self._walk.run(root)
        return bool(self.met_by)


def watch_input(walk: TreeWalk, order: int, source: Input, receive: Receive) -> None:
    for condition in reversed(source.on_value):
        gives_parts = source.is_held_back and condition.kind == "REGEXP"
        test = matched_parts(condition.expression) if gives_parts else _keeping(condition)
        receive = _through(test, receive)
    held_until = source.node if source.is_held_back else None
    walk.watch(order, source.path, receive, source.on_others, held_until)


def _edges(rule: DswarmRule) -> tuple[dict[Producer, list[Edge]], list[Component]]:
    """Where each source's values go, and the components with each after its own sources."""
    edges: dict[Producer, list[Edge]] = defaultdict(list)
    components: list[Component] = []

    def follow(source: Producer, edge: Edge) -> None:
        if isinstance(source, Component) and source not in edges:
            for number, inner in enumerate(source.sources):
                follow(inner, (source, number))
            components.append(source)
        edges[source].append(edge)

    for result in rule.results:
        follow(result, (None, 0))
    return dict(edges), components


def _keeping(condition: FilterCondition) -> Function:
    return lambda value: value if condition.holds(value) else None


def _through(function: Function, emit: Receive) -> Receive:
    def receive(value: str) -> None:
        result = function(value)
        if type(result) is str:
            emit(result)
        elif result:
            for each in result:
                emit(each)

    return receive


def _to_all(receivers: Sequence[Receive]) -> Receive:
    def receive(value: str) -> None:
        for each in receivers:
            each(value)

    return receivers[0] if len(receivers) == 1 else receive


class DswarmTracer:
    """An evaluator with a tap on every input and component."""

    def __init__(
        self, fields: dict[DswarmRule, Names], compile: Callable[[Tap], Evaluator]
    ) -> None:
        self._fields = fields
        self._passed_on: dict[tuple[DswarmRule, Producer], list[str]] = defaultdict(list)
        self._evaluator = compile(lambda rule, source: self._passed_on[rule, source].append)
        self._document: Fields = {}

    def evaluate(self, root: Node) -> Fields:
        for values in self._passed_on.values():
            values.clear()
        self._document = self._evaluator.evaluate(root)
        return self._document

    def rules(self) -> list[RuleTrace]:
        """Of the latest record."""
        traces: dict[str, RuleTrace] = {}
        for rule, names in self._fields.items():
            if name := ".".join(names):
                trace = traces.setdefault(name, RuleTrace(name))
                trace.chains += [self._chain(rule, result) for result in rule.results]
                trace.values = _values_at(self._document, names)
        return list(traces.values())

    def _chain(self, rule: DswarmRule, source: Producer) -> ChainTrace:
        values = self._passed_on[rule, source].copy()
        if isinstance(source, Input):
            return ChainTrace(
                rule.origin, [StepTrace(str(source), values)], ran=True, values=values
            )
        inner = [self._chain(rule, each) for each in source.sources]
        chain = inner[0] if len(inner) == 1 else ChainTrace(rule.origin, [*inner], ran=True)
        chain.steps.append(StepTrace(str(source), values))
        chain.values = values
        return chain


def trace_skip(origin: MappingOrigin, skip_filter: SkipFilter, root: Node) -> ChainTrace:
    values = [] if skip_filter.keeps(root) else [True]
    met_by = StepTrace(str(skip_filter.input), skip_filter.met_by.copy())
    return ChainTrace(origin, [met_by], [StepTrace("none", values)], [], True, values)


def _values_at(document: Fields, names: Sequence[str]) -> list[str]:
    found = document.get(names[0], [])
    values = found if isinstance(found, list) else [found]
    if len(names) == 1:
        return values
    return [v for each in values if isinstance(each, dict) for v in _values_at(each, names[1:])]
