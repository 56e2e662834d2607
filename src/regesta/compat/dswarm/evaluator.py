"""The evaluator: rules compiled into functions that push a record's values to its document."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count

from regesta.compat.dswarm.collectors import COLLECTORS, Collector
from regesta.compat.dswarm.filters import FilterCondition, matched_parts
from regesta.compat.dswarm.functions import FUNCTIONS, Function, Parameters
from regesta.compat.dswarm.output import DocumentBuilder
from regesta.compat.dswarm.rules import Component, DswarmRule, Input, MappingOrigin, Producer
from regesta.compat.dswarm.tree import Names, Node
from regesta.compat.dswarm.walk import Receive, TreeWalk
from regesta.errors import suggest
from regesta.mapping.protocol import Remarks
from regesta.mapping.trace import ChainTrace, RuleTrace, StepTrace
from regesta.model.document import Fields

# Gives a receiver for all values that an input or a component passes on.
Observer = Callable[[DswarmRule, Producer], Receive]
# Where values go: a component and the number of its producer, or None for the output.
_Edge = tuple[Component | None, int]


class Evaluator:
    """Maps one record's tree at a time. `fields` has each rule with its output's field names."""

    def __init__(
        self,
        fields: dict[DswarmRule, Names],
        is_table: bool,
        allowed_hosts: tuple[str, ...],
        remarks: Remarks,
        observer: Observer | None = None,
    ) -> None:
        self._allowed_hosts = allowed_hosts
        self._remarks = remarks
        self._observer = observer
        self._walk = TreeWalk()
        self._output = DocumentBuilder()
        self._orders = count()
        self._resets: list[Callable[[], None]] = [self._output.reset]
        first_of_object: dict[str, DswarmRule] = {}
        for rule, names in fields.items():
            if names:
                with rule.origin.locating_errors():
                    self._compile(rule, self._output.field_writer(names))
            if len(names) > 1:
                first_of_object.setdefault(names[0], rule)
        for name, rule in first_of_object.items():
            scope = () if is_table else rule.scope
            self._walk.watch(next(self._orders), scope, self._output.object_closer(name))

    def evaluate(self, root: Node) -> Fields:
        for reset in self._resets:
            reset()
        self._walk.run(root)
        for name in self._output.open_objects:
            lost = f'values for "{name}" came after its last object, and are left out as in d:swarm'
            self._remarks.warnings[lost] += 1
        return self._output.document

    def _compile(self, rule: DswarmRule, write: Receive) -> None:
        """Compile a rule's components from last to first, since each needs those that it feeds."""
        edges, components = _edges(rule)
        orders = {producer: next(self._orders) for producer in (*rule.inputs, *components)}
        receiver_makers: dict[Component | None, Callable[[int], Receive]] = {None: lambda _: write}

        def receiver_for(producer: Producer) -> Receive:
            receivers = [receiver_makers[target](number) for target, number in edges[producer]]
            return _broadcast(
                [self._observer(rule, producer), *receivers] if self._observer else receivers
            )

        for component in reversed(components):
            emit = receiver_for(component)
            receiver_makers[component] = self._component(component, rule, emit, orders[component])
        for producer in rule.inputs:
            if producer in edges:
                receive = self._only_nth(producer.ordinal, receiver_for(producer))
                _watch_input(self._walk, orders[producer], producer, receive)

    def _component(
        self, component: Component, rule: DswarmRule, emit: Receive, order: int
    ) -> Callable[[int], Receive]:
        name = component.function
        make = None if name in COLLECTORS else _find_function(name)
        try:
            if make is None:
                return self._collector(COLLECTORS[name](component, rule, emit), order)
            variable = component.producers[0].name
            given = Parameters(component.parameters, variable, self._allowed_hosts, self._remarks)
            receive = _pipe(make(given), emit)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        return lambda _: receive

    def _collector(self, collector: Collector, order: int) -> Callable[[int], Receive]:
        self._resets.append(collector.reset)
        if collector.flush_at is not None:
            self._walk.watch(order, collector.flush_at, lambda _: collector.flush())
        return lambda number: partial(collector.receive, number)

    def _only_nth(self, ordinal: int, receive: Receive) -> Receive:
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
    """d:swarm's skip filter. Despite its name, it keeps the records that meet its conditions."""

    def __init__(self, conditions: tuple[FilterCondition, ...]) -> None:
        self.input = Input("", conditions[-1].path, conditions)
        self.met_by: list[str] = []
        self._walk = TreeWalk()
        _watch_input(self._walk, 0, self.input, self.met_by.append)

    def keeps(self, root: Node) -> bool:
        self.met_by.clear()
        self._walk.run(root)
        return bool(self.met_by)


class DswarmTracer:
    """An evaluator that notes what each input and component passes on, for a trace."""

    def __init__(
        self, fields: dict[DswarmRule, Names], compile: Callable[[Observer], Evaluator]
    ) -> None:
        self._fields = fields
        self._values: dict[tuple[DswarmRule, Producer], list[str]] = defaultdict(list)
        self._evaluator = compile(lambda rule, producer: self._values[rule, producer].append)
        self._document: Fields = {}

    def evaluate(self, root: Node) -> Fields:
        for values in self._values.values():
            values.clear()
        self._document = self._evaluator.evaluate(root)
        return self._document

    def rules(self) -> list[RuleTrace]:
        """Return the trace of the record that was evaluated last."""
        traces: dict[str, RuleTrace] = {}
        for rule, names in self._fields.items():
            if name := ".".join(names):
                trace = traces.setdefault(name, RuleTrace(name))
                trace.chains += [self._chain(rule, result) for result in rule.results]
                trace.values = _values_at(self._document, names)
        return list(traces.values())

    def _chain(self, rule: DswarmRule, producer: Producer) -> ChainTrace:
        values = self._values[rule, producer].copy()
        if isinstance(producer, Input):
            return ChainTrace(
                rule.origin, [StepTrace(str(producer), values)], ran=True, values=values
            )
        inner = [self._chain(rule, each) for each in producer.producers]
        chain = inner[0] if len(inner) == 1 else ChainTrace(rule.origin, [*inner], ran=True)
        chain.steps.append(StepTrace(str(producer), values))
        chain.values = values
        return chain


def trace_skip(origin: MappingOrigin, skip_filter: SkipFilter, root: Node) -> ChainTrace:
    values = [] if skip_filter.keeps(root) else [True]
    met_by = StepTrace(str(skip_filter.input), skip_filter.met_by.copy())
    return ChainTrace(origin, [met_by], [StepTrace("none", values)], [], True, values)


def _find_function(name: str) -> Callable[[Parameters], Function]:
    if name in FUNCTIONS:
        return FUNCTIONS[name]
    from regesta.compat.dswarm.remote import REMOTE_FUNCTIONS  # loads the SQL and HTTP libraries

    if name not in REMOTE_FUNCTIONS:
        known = [*FUNCTIONS, *REMOTE_FUNCTIONS, *COLLECTORS]
        raise ValueError(f'no function "{name}".{suggest(name, known)}')
    return REMOTE_FUNCTIONS[name]


def _watch_input(walk: TreeWalk, order: int, producer: Input, receive: Receive) -> None:
    for condition in reversed(producer.on_value):
        gives_parts = producer.is_buffered and condition.kind == "REGEXP"
        test = matched_parts(condition.expression) if gives_parts else _value_filter(condition)
        receive = _pipe(test, receive)
    buffered_until = producer.node if producer.is_buffered else None
    walk.watch(order, producer.path, receive, producer.on_others, buffered_until)


def _edges(rule: DswarmRule) -> tuple[dict[Producer, list[_Edge]], list[Component]]:
    """Return where each producer's values go, and the components, each after its producers."""
    edges: dict[Producer, list[_Edge]] = defaultdict(list)
    components: list[Component] = []

    def follow(producer: Producer, edge: _Edge) -> None:
        if isinstance(producer, Component) and producer not in edges:
            for number, inner in enumerate(producer.producers):
                follow(inner, (producer, number))
            components.append(producer)
        edges[producer].append(edge)

    for result in rule.results:
        follow(result, (None, 0))
    return dict(edges), components


def _value_filter(condition: FilterCondition) -> Function:
    return lambda value: value if condition.holds(value) else None


def _pipe(function: Function, emit: Receive) -> Receive:
    def receive(value: str) -> None:
        result = function(value)
        if type(result) is str:
            emit(result)
        elif result:
            for each in result:
                emit(each)

    return receive


def _broadcast(receivers: Sequence[Receive]) -> Receive:
    def receive(value: str) -> None:
        for each in receivers:
            each(value)

    return receivers[0] if len(receivers) == 1 else receive


def _values_at(document: Fields, names: Sequence[str]) -> list[str]:
    found = document.get(names[0], [])
    values = found if isinstance(found, list) else [found]
    if len(names) == 1:
        return values
    return [v for each in values if isinstance(each, dict) for v in _values_at(each, names[1:])]
