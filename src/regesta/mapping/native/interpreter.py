"""The interpreter, which runs a program on one record step by step and keeps a trace."""

from collections.abc import Iterable, Sequence
from typing import Any

from regesta.errors import BadRecord
from regesta.mapping.native import program as ir
from regesta.mapping.native.program import Values
from regesta.mapping.origin import Origin
from regesta.mapping.trace import ChainTrace, RuleTrace, StepTrace
from regesta.mapping.values import as_text, distinct, flatten, is_met
from regesta.model.document import Fields
from regesta.model.record import Header, Record


class Interpreter:
    """Has the same functions as `GeneratedCode`, and adds each rule's trace to `rules`."""

    def __init__(self, program: ir.Program) -> None:
        self.rules: list[RuleTrace] = []
        self._program = program
        self._values: dict[ir.ProgramField, Values] = {}

    def document(self, node: Any, record: Record, header: Header | None) -> Fields | str:
        self._record, self._header = record, header
        for skip in self._program.skips:
            self._fields(skip.needs, node)
            rule = RuleTrace(f"skip.{skip.name}")
            self.rules.append(rule)
            if self._met(skip.conditions, (), node, rule.chains):
                rule.values = [True]
                return skip.name
        return self._object(self._program.fields, node)

    def identity(self, node: Any, record: Record, header: Header | None) -> Fields:
        self._record, self._header = record, header
        return self._object(self._program.identity, node)

    def reject_for(self, error: BaseException) -> BadRecord:
        return ir.selector_failure(error)

    def _object(self, fields: Sequence[ir.ProgramField], node: Any) -> Fields:
        self._fields(fields, node)
        return {
            field.name: values[0] if field.single else values
            for field in fields
            if (values := self._values[field]) and not field.hidden
        }

    def _fields(self, fields: Iterable[ir.ProgramField], node: Any) -> None:
        for field in fields:
            if field not in self._values:
                self._fields(field.needs, node)
                self._values[field] = self._field(field, node)

    def _field(self, field: ir.ProgramField, node: Any) -> Values:
        rule = RuleTrace(field.path)
        self.rules.append(rule)
        for chain in field.chains:
            if not (field.single and rule.values):
                rule.values = rule.values + self._chain(chain, node, rule.chains)
        if field.single:
            rule.values = rule.values[:1]
        elif not field.repeats:
            rule.values = distinct(rule.values)
        if field.required and not rule.values:
            raise field.missing()
        return rule.values

    def _chain(self, chain: ir.Chain, node: Any, log: list[Any]) -> Values:
        trace = ChainTrace(chain.origin)
        log.append(trace)
        trace.ran = self._met(chain.when, chain.unless, node, trace.conditions)
        if trace.ran:
            values = [
                v for operand in chain.inputs for v in self._input(operand, node, trace.inputs)
            ]
            for step in chain.steps:
                values = _apply(step, values, chain.origin)
                trace.steps.append(StepTrace(step.text, values))
            trace.values = values
        return trace.values

    def _met(
        self, when: Iterable[ir.Chain], unless: Iterable[ir.Chain], node: Any, log: list[ChainTrace]
    ) -> bool:
        return all(is_met(self._chain(chain, node, log)) for chain in when) and not any(
            is_met(self._chain(chain, node, log)) for chain in unless
        )

    def _input(self, operand: ir.Input, node: Any, log: list[Any]) -> Values:
        match operand:
            case ir.Chain():
                return self._chain(operand, node, log)
            case ir.Either():
                found = (self._input(option, node, log) for option in operand.alternatives)
                return next(filter(None, found), [])
            case ir.Each():
                text = ", ".join(" else ".join(m.text for m in group) for group in operand.matches)
                objects = self._each(operand, node)
                log.append(StepTrace(text, objects, tuple(field.path for field in operand.fields)))
                return objects
            case _:
                parts = operand.parts if isinstance(operand, ir.Template) else (operand,)
                fields = tuple(it.field.path for it in parts if isinstance(it, ir.FieldValues))
                log.append(StepTrace(operand.text, values := self._select(operand, node), fields))
                return values

    def _select(
        self,
        operand: ir.Select | ir.RecordSelect | ir.Constant | ir.FieldValues | ir.Template,
        node: Any,
    ) -> Values:
        match operand:
            case ir.Select():
                return list(operand.read(node) or ())
            case ir.RecordSelect():
                return operand.read(self._record, self._header)
            case ir.Constant():
                return operand.values
            case ir.FieldValues():
                return self._values[operand.field]
            case ir.Template():
                parts = [self._select(part, node) for part in operand.parts]
                return flatten("".join(as_text(part[0]) for part in parts)) if all(parts) else []

    def _each(self, each: ir.Each, node: Any) -> Values:
        nodes = [] if each.matches else [node]
        for alternatives in each.matches:
            nodes += next(filter(None, (select.read(node) for select in alternatives)), [])
        objects = []
        for inner in nodes:
            for field in each.fields:
                self._values.pop(field, None)
            objects.append(self._object(each.fields, inner))
        return list(filter(None, objects))


def _apply(step: ir.Step, values: Values, origin: Origin) -> Values:
    if step.wants_text:
        values = [as_text(value) for value in values]
    try:
        if not step.traits.whole:
            return [r for value in values for r in flatten(step.function(value, *step.arguments))]
        return step.function(values, *step.arguments) if values or step.traits.on_empty else []
    except BadRecord:
        raise
    except (Exception, SystemExit) as error:
        raise ir.step_failure(step, origin, error) from error
