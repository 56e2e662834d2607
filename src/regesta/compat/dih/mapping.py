"""The mapping dialect of a data-config.xml: from a tree of rows to a document.

A record of an import is a `RowTree`, stored as JSON.
"""

from pathlib import Path

import msgspec
from msgspec import Struct
from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from regesta.compat.dih.config import EntityConfig, FieldConfig, load_config
from regesta.compat.dih.fields import TargetFields
from regesta.compat.dih.rules import (
    SKIP_DOCUMENT,
    SKIP_ROW,
    EntityRules,
    StepObserver,
    rules_by_path,
)
from regesta.compat.dih.transformers import TransformerStep
from regesta.compat.dih.variables import VariableScope
from regesta.errors import BadRecord
from regesta.mapping.java.dates import find_zone
from regesta.mapping.java.values import Row, Value, as_text, is_true, items_of
from regesta.mapping.protocol import Mapping, MappingSpec, OutputField
from regesta.mapping.trace import ChainTrace, RuleTrace, StepTrace, Trace
from regesta.model.document import CHILDREN, DELETED, Fields, Mapped, to_json
from regesta.model.record import Context, Record
from regesta.model.schema import Schema, Type
from regesta.version import VERSION

CONTEXT = Context("json", envelope="dih")

write_tree = msgspec.json.Encoder().encode


class RowNode(Struct, omit_defaults=True, gc=False):
    """One row of an entity, with the rows of its sub-entities."""

    entity: str
    row: Row
    below: list["RowNode"] = []  # the rows of its sub-entities, in order
    transformed: bool = False  # the source has transformed it, as it needed the result
    failure: tuple[str, str] | None = None  # the cause and the detail, if transforming failed


class RowTree(Struct, omit_defaults=True, gc=False):
    """The record of an import: the rows that make one document, or an id to delete."""

    root: RowNode | None = None
    outer: list[RowNode] = []  # the rows of entities with rootEntity="false"
    values: dict[str, Value] = {}  # those variables of the import that fields use
    delete: str | None = None


read_tree = msgspec.json.Decoder(RowTree).decode


class _ColumnTracer:
    """Records the values that the columns of one record take on their way to the fields."""

    def __init__(self) -> None:
        self.rules: list[RuleTrace] = []
        self._by_field: dict[tuple[int, str], RuleTrace] = {}
        self._raw_row: Row | None = None  # the current row, before its transformers
        self._steps: dict[str, list[StepTrace]] = {}  # and what they did to each column

    def observer(self, row: Row) -> StepObserver:
        self._raw_row, self._steps = dict(row), {}

        def observe(transformer: str, step: TransformerStep, changed: Row) -> None:
            for column in step.columns:
                stage = StepTrace(transformer, _as_texts(changed.get(column)))
                self._steps.setdefault(column, []).append(stage)

        return observe

    def placed(self, rules: EntityRules, row: Row, scope: VariableScope, document: Fields) -> None:
        entity, read = rules.entity, row if self._raw_row is None else self._raw_row
        origins = {field.column: field.origin for field in entity.fields}
        for column, name, *_ in rules.routes(row, scope):
            if (id(document), name) not in self._by_field:
                self.rules.append(RuleTrace(name))
                self._by_field[id(document), name] = self.rules[-1]
            rule = self._by_field[id(document), name]
            given = StepTrace(f"{entity.name}.{column}", _as_texts(read.get(column)))
            origin, steps = origins.get(column, entity.origin), self._steps.get(column, [])
            rule.chains.append(ChainTrace(origin, [given], steps, [], True, _as_texts(row[column])))
            rule.values = [*items_of(document.get(name))]
        self._raw_row, self._steps = None, {}

    def skipped(self, entity: EntityConfig, mark: str) -> None:
        chain = ChainTrace(entity.origin, [StepTrace(f"{entity.name}.{mark}", [True])], ran=True)
        self.rules.append(RuleTrace(f"skip.{mark}", [chain], [True]))
        self._raw_row, self._steps = None, {}


class DihMapping(Mapping):
    """A data-config.xml as a mapping."""

    unique_ids = False  # of the rows with one key, the last wins

    def __init__(self, spec: MappingSpec) -> None:
        path = Path(spec.folder, spec.layers[0])
        self.config = load_config(path)
        self.targets = TargetFields(schema_of(spec), find_zone(str(spec.params["zone"])))
        self.rules = rules_by_path(self.config, self.targets)
        definition = [
            (name, it.entity.transformers, it.is_child_document, it.on_error, it.entity.fields)
            for name, it in self.rules.items()
        ]
        python = self.config.python_file.read_bytes() if self.config.python else b""
        self.fingerprint = xxh3_128_hexdigest(to_json([VERSION, spec.params, definition, python]))

    def output_fields(self) -> list[OutputField]:
        """List the fields that the file fills and the core lacks. The schema has the others."""
        unknown = (field for rules in self.rules.values() for field in rules.unknown_fields())
        return [OutputField(field.name, _type_of(field)) for field in unknown]

    def apply(self, record: Record) -> Mapped:
        return self._map(record, None)

    def trace(self, record: Record) -> Trace:
        """Map a record as `apply` does, and report each field's columns and transformers."""
        tracer = _ColumnTracer()
        try:
            return Trace(self._map(record, tracer), tracer.rules)
        except BadRecord as reject:
            return Trace(reject, tracer.rules)

    def _map(self, record: Record, tracer: _ColumnTracer | None) -> Mapped:
        if record.context != CONTEXT:
            raise BadRecord("the record does not come from a data-config.xml")
        tree = read_tree(record.data)
        if tree.root is None:
            return Mapped([{"id": tree.delete, DELETED: True}], tree.delete, deleted=True)
        document: Fields = {}
        try:
            self._fill(tree, tree.root, document, tracer)
        except _SkipDocument as skip:
            return Mapped([], skipped=str(skip))
        except BadRecord as reject:
            reject.key = self.targets.schema.id_of(document)
            raise
        if (key := self.targets.schema.id_of(document)) is None:
            # A reject without a key might be any document, and so would put off all cleaning.
            cause = f'the document has no "{self.targets.schema.key}"'
            raise BadRecord(cause, key=f"row {xxh3_64_hexdigest(record.data)}")
        document[self.targets.schema.key] = key
        return Mapped([document], key)

    def _fill(
        self, tree: RowTree, root: RowNode, document: Fields, tracer: _ColumnTracer | None
    ) -> None:
        scope = VariableScope(tree.values, self.config.python)
        outer = [(self._rules_of(node), node) for node in tree.outer]
        for rules, node in outer:
            scope = scope.within(rules.entity.name, node.row)
        for rules, node in reversed(outer):
            self._place(rules, node, scope, document, tracer)
        if not self._add(root, scope, document, tracer):
            raise _SkipDocument(SKIP_ROW)

    def _add(
        self, node: RowNode, scope: VariableScope, document: Fields, tracer: _ColumnTracer | None
    ) -> bool:
        """Add a row and its sub-entities' rows to `document`.

        Return False if the row is skipped.
        """
        rules, row = self._rules_of(node), node.row
        try:
            if node.failure:
                raise BadRecord(*node.failure)
            if rules.transformers and not node.transformed:
                observe = tracer.observer(row) if tracer else None
                row = node.row = rules.transform(row, scope, observe)[0]
        except BadRecord:
            if rules.entity.is_root:  # its id keeps the last good version in the index
                self._place(rules, node, scope, document, None)
            raise
        for mark in (SKIP_DOCUMENT, SKIP_ROW) if SKIP_DOCUMENT in row or SKIP_ROW in row else ():
            if is_true(row.get(mark)):
                if tracer:
                    tracer.skipped(rules.entity, mark)
                if mark == SKIP_ROW:
                    return False
                raise _SkipDocument(mark)
        target: Fields = {} if rules.is_child_document else document
        self._place(rules, node, scope, target, tracer)
        if node.below:
            inner = scope.within(rules.entity.name, row)
            for each in node.below:
                self._add(each, inner, target, tracer)
        if rules.is_child_document:
            document.setdefault(CHILDREN, []).append(target)
        return True

    def _place(
        self,
        rules: EntityRules,
        node: RowNode,
        scope: VariableScope,
        document: Fields,
        tracer: _ColumnTracer | None,
    ) -> None:
        try:
            rules.place(node.row, scope, document)
        except Exception as error:  # in an evaluator
            cause = f'a field of the entity "{rules.entity.name}" cannot be named'
            raise BadRecord(cause, str(error)) from None
        if tracer:
            tracer.placed(rules, node.row, scope, document)

    def _rules_of(self, node: RowNode) -> EntityRules:
        if (rules := self.rules.get(node.entity)) is None:
            raise BadRecord(f'the entity "{node.entity}" is gone; a full import will replace this')
        return rules


def spec_for(path: Path, schema: Schema, zone: str) -> MappingSpec:
    """Describe the mapping of a file.

    The core's schema is part of it, as it decides where columns go.
    """
    params = {"schema": to_json(schema).decode(), "zone": zone}
    return MappingSpec((path.name,), {**params}, str(path.absolute().parent))


def schema_of(spec: MappingSpec) -> Schema:
    return msgspec.json.decode(str(spec.params["schema"]), type=Schema)


class _SkipDocument(Exception):
    """A row asks that its document be skipped."""


def _as_texts(value: Value) -> list[object]:
    return [as_text(item) for item in items_of(value)]


def _type_of(field: FieldConfig) -> Type:
    if field.get("template").lstrip().upper().startswith("POINT"):
        return "point"
    if field.get("dateTimeFormat"):
        return "date"
    if style := field.get("formatStyle"):
        return "integer" if style == "integer" else "number"
    return "text"
