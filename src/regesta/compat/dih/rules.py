"""An entity's rules: how it transforms a row, and which fields its columns go to."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from regesta.compat.dih.config import (
    DataConfig,
    EntityConfig,
    FieldConfig,
    built_in_transformer,
    python_name,
)
from regesta.compat.dih.fields import TargetFields, field_names_for, in_hash_map_order
from regesta.compat.dih.transformers import TransformerStep, python_transformer, steps_of
from regesta.compat.dih.variables import VariableName, VariableScope, parse_template
from regesta.errors import BadRecord
from regesta.mapping.java.values import Row, Scalar, Value, is_true
from regesta.model.document import Fields

SKIP_DOCUMENT, SKIP_ROW, _STOP_TRANSFORM = "$skipDoc", "$skipRow", "$stopTransform"
DELETE_ID, DELETE_QUERY = "$deleteDocById", "$deleteDocByQuery"

StepObserver = Callable[[str, TransformerStep, Row], None]  # gets the transformer, step and result
_Transformer = list[TransformerStep] | Callable[[Row], list[Row]]
_Route = tuple[str, str, bool, Callable[[Scalar], Any]]  # column, field, is multiple, converter


class EntityRules:
    """The transformers and fields of one entity, ready to be applied to its rows."""

    def __init__(self, config: DataConfig, entity: EntityConfig, targets: TargetFields) -> None:
        self.entity, self._targets = entity, targets
        self.is_child_document = entity.is_set("child") and not (entity.is_root or entity.is_outer)
        self.on_error = entity.get("onError", "abort").strip().lower()
        self.transformers: list[tuple[str, _Transformer]] = []
        for name in entity.transformers:
            if known := built_in_transformer(name):
                self.transformers.append((known, list(steps_of(known, entity, targets))))
            else:
                function = config.python[python_name(name)]
                self.transformers.append((name, python_transformer(function, entity)))
        self._has_named_fields = any(parse_template(it.name).variables for it in entity.fields)
        self._fixed_routes = lru_cache(maxsize=64)(self._routes)

    @property
    def has_python(self) -> bool:
        return any(callable(transformer) for _, transformer in self.transformers)

    @property
    def written_columns(self) -> set[str]:
        steps = [step for _, it in self.transformers if isinstance(it, list) for step in it]
        return {column.strip() for step in steps for column in step.columns}

    def names(self) -> Iterator[VariableName]:
        """Yield the variables that its fields use."""
        for field in self.entity.fields:
            for value in field.attributes.values():
                yield from parse_template(value).names()

    def unknown_fields(self) -> Iterator[FieldConfig]:
        """Yield its fields that the core lacks, except columns that only serve to make others."""
        helpers = {name.column for name in self.names()}
        helpers |= {it.source for it in self.entity.fields if it.source != it.column}
        below = " ".join(
            text for it in self.entity.self_and_descendants() for text in it.attributes.values()
        )
        for field in self.entity.fields:
            is_helper = field.column in helpers or f"{self.entity.name}.{field.column}" in below
            is_meant = field.name != field.column or not (is_helper or field.get("groupNames"))
            if is_meant and "$" not in field.name and not self._targets.find(field.name):
                yield field

    def transform(
        self, row: Row, scope: VariableScope, observer: StepObserver | None = None
    ) -> list[Row]:
        """Run the transformers on `row`, in place.

        Raises `BadRecord`, unless onError says otherwise. A failure does not stop the later
        transformers, as one of them may make the id.
        """
        rows, failure = [row], None
        for name, transformer in self.transformers:
            before, rows = rows, []
            for each in before:
                if _STOP_TRANSFORM in each and is_true(each[_STOP_TRANSFORM]):
                    rows.append(each)
                    continue
                try:
                    rows += self._apply(name, transformer, each, scope, observer)
                except MemoryError:
                    raise  # no fault of the row, so not for onError to pass over
                except Exception as error:  # a user's function may raise anything
                    rows.append(each)
                    failure = failure or self._as_bad_record(name, error)
        if failure is None or self.on_error == "continue":
            return rows
        if self.on_error == "skip":
            return [row | {SKIP_DOCUMENT: True}]
        raise failure

    def _apply(
        self,
        name: str,
        transformer: _Transformer,
        row: Row,
        scope: VariableScope,
        observer: StepObserver | None,
    ) -> list[Row]:
        if callable(transformer):
            return transformer(row)
        inner = scope.within(self.entity.name, row)
        for step in transformer:
            step.change(row, inner)
            if observer:
                observer(name, step, row)
        return [row]

    def _as_bad_record(self, transformer: str, error: Exception) -> BadRecord:
        if isinstance(error, BadRecord):
            return error
        detail = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
        return BadRecord(f'{transformer} failed in the entity "{self.entity.name}"', detail)

    def routes(self, row: Row, scope: VariableScope) -> Sequence[_Route]:
        """Return the field that each column of the row goes to."""
        if self._has_named_fields:
            return self._routes(tuple(row), scope.within(self.entity.name, row))
        return self._fixed_routes(tuple(row))

    def place(self, row: Row, scope: VariableScope, document: Fields) -> None:
        """Add the row's values to `document`.

        NULL is left out; a single-valued field keeps its first.
        """
        for column, name, is_multiple, convert in self.routes(row, scope):
            value: Value = row[column]
            if value is None:
                continue
            if type(value) is list:
                items = [v if type(v) is str else convert(v) for v in value if v is not None]
                if items and is_multiple:
                    document.setdefault(name, []).extend(items)
                elif items:
                    document.setdefault(name, items[0])
            else:
                item = value if type(value) is str else convert(value)  # type: ignore[arg-type]
                if is_multiple:
                    document.setdefault(name, []).append(item)
                elif name not in document:
                    document[name] = item

    def _routes(self, columns: tuple[str, ...], scope: VariableScope | None = None) -> list[_Route]:
        routes = []
        for column in in_hash_map_order(columns):
            for name in () if column.startswith("$") else field_names_for(self.entity, column):
                if found := self._targets.find(parse_template(name).fill(scope) if scope else name):
                    target, field = found
                    convert = self._targets.converter(field.type)
                    routes.append((column, target, field.multiple, convert))
        return routes


def rules_by_path(config: DataConfig, targets: TargetFields) -> dict[str, EntityRules]:
    """Compile each entity's rules.

    A path such as "item/tag" tells apart entities that share a name.
    """
    found: dict[str, EntityRules] = {}

    def add(entities: Sequence[EntityConfig], prefix: str) -> None:
        for entity in entities:
            path = prefix + entity.name
            while path in found:
                path += "'"
            found[path] = EntityRules(config, entity, targets)
            add(entity.children, f"{path}/")

    add(config.entities, "")
    return found
