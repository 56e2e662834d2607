"""What each d:swarm mapping read and passed on for one record, in the form of a native trace."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from regesta.compat.dswarm.evaluator import Evaluator, SkipFilter, Tap
from regesta.compat.dswarm.paths import Names
from regesta.compat.dswarm.rules import Input, MappingOrigin, Rule, Source
from regesta.compat.dswarm.tree import Node
from regesta.mapping.native.trace import ChainTrace, RuleTrace, Stage
from regesta.model.document import Fields


class Tracer:
    """An evaluator with a tap on every input and component."""

    def __init__(self, fields: dict[Rule, Names], compile: Callable[[Tap], Evaluator]) -> None:
        self._fields = fields
        self._passed_on: dict[tuple[Rule, Source], list[str]] = defaultdict(list)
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

    def _chain(self, rule: Rule, source: Source) -> ChainTrace:
        values = self._passed_on[rule, source].copy()
        if isinstance(source, Input):
            return ChainTrace(rule.origin, [Stage(str(source), values)], ran=True, values=values)
        inner = [self._chain(rule, each) for each in source.sources]
        chain = inner[0] if len(inner) == 1 else ChainTrace(rule.origin, [*inner], ran=True)
        chain.steps.append(Stage(str(source), values))
        chain.values = values
        return chain


def trace_skip(origin: MappingOrigin, skip_filter: SkipFilter, root: Node) -> ChainTrace:
    values = [] if skip_filter.keeps(root) else [True]
    met_by = Stage(str(skip_filter.input), skip_filter.met_by.copy())
    return ChainTrace(origin, [met_by], [Stage("none", values)], [], True, values)


def _values_at(document: Fields, names: Sequence[str]) -> list[str]:
    found = document.get(names[0], [])
    values = found if isinstance(found, list) else [found]
    if len(names) == 1:
        return values
    return [v for each in values if isinstance(each, dict) for v in _values_at(each, names[1:])]
