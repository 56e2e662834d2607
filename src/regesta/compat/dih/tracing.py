"""Keeps the values that the columns of one record have on their way to the fields."""

from regesta.compat.dih.config import Entity
from regesta.compat.dih.rules import Rules, Watch
from regesta.compat.dih.transformers import Step
from regesta.compat.dih.values import Row, Value, as_text, items_of
from regesta.compat.dih.variables import Scope
from regesta.mapping.native.trace import ChainTrace, RuleTrace, Stage
from regesta.model.document import Fields


class Tracer:
    def __init__(self) -> None:
        self.rules: list[RuleTrace] = []
        self._by_field: dict[tuple[int, str], RuleTrace] = {}
        self._read: Row | None = None  # the current row, before its transformers
        self._steps: dict[str, list[Stage]] = {}  # and what they did to each column

    def watcher(self, row: Row) -> Watch:
        self._read, self._steps = dict(row), {}

        def watch(transformer: str, step: Step, changed: Row) -> None:
            for column in step.columns:
                stage = Stage(transformer, _shown(changed.get(column)))
                self._steps.setdefault(column, []).append(stage)

        return watch

    def placed(self, rules: Rules, row: Row, scope: Scope, document: Fields) -> None:
        entity, read = rules.entity, row if self._read is None else self._read
        origins = {field.column: field.origin for field in entity.fields}
        for column, name, *_ in rules.routes(row, scope):
            if (id(document), name) not in self._by_field:
                self.rules.append(RuleTrace(name))
                self._by_field[id(document), name] = self.rules[-1]
            rule = self._by_field[id(document), name]
            given = Stage(f"{entity.name}.{column}", _shown(read.get(column)))
            origin, steps = origins.get(column, entity.origin), self._steps.get(column, [])
            rule.chains.append(ChainTrace(origin, [given], steps, [], True, _shown(row[column])))
            rule.values = [*items_of(document.get(name))]
        self._read, self._steps = None, {}

    def skipped(self, entity: Entity, mark: str) -> None:
        chain = ChainTrace(entity.origin, [Stage(f"{entity.name}.{mark}", [True])], ran=True)
        self.rules.append(RuleTrace(f"skip.{mark}", [chain], [True]))
        self._read, self._steps = None, {}


def _shown(value: Value) -> list[object]:
    return [as_text(item) for item in items_of(value)]
