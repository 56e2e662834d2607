"""Translating the entities' fields and transformers into the rules of a native mapping."""

import re
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct

from regesta.compat.dih.config import JDA_TRANSFORMER, TRANSFORMER_ATTRIBUTES, FieldConfig
from regesta.compat.dih.fields import TargetFields, field_names_for, in_hash_map_order
from regesta.compat.dih.migration.source import EntitySelection, NotMigratable, errors_about
from regesta.compat.dih.rules import SKIP_DOCUMENT, SKIP_ROW
from regesta.compat.dih.transformers import JDA_LISTS, JDA_OBJECT, fields_for
from regesta.compat.dih.variables import (
    EvaluatorCall,
    TextTemplate,
    Variable,
    VariableName,
    VariableScope,
    parse_template,
)
from regesta.mapping.java.regex import JavaPattern
from regesta.mapping.java.text import encode_url
from regesta.mapping.java.values import Typed, Value, as_text
from regesta.mapping.native.program import NAMED_BY_DATA
from regesta.mapping.native.syntax import quoted
from regesta.model.document import CHILDREN
from regesta.model.schema import Field

_SAMPLE_TIME = Typed("time", "", parsed=True)

_IS_TRUE = 'lower | is("true")'


class _ColumnChain(Struct, frozen=True):
    """A native chain that gives a column's values: a selector and its steps."""

    selector: str
    steps: tuple[str, ...] = ()
    sample: Value = None  # shows the type of its values

    def __str__(self) -> str:
        return " | ".join((self.selector, *self.steps))

    def then(self, step: str, sample: Value = None) -> "_ColumnChain":
        return _ColumnChain(self.selector, (*self.steps, step), sample)


class MigrationContext(Struct):
    """The target fields, variables and time zone that the translated rules depend on."""

    targets: TargetFields
    scope: VariableScope
    zone: str

    def step_with_zone(self, step: str, *arguments: str) -> str:
        zone = [] if self.zone == "UTC" else [f"zone={quoted(self.zone)}"]
        return f"{step}({', '.join((*arguments, *zone))})".removesuffix("()")

    def as_text(self, chain: _ColumnChain) -> _ColumnChain:
        """Add the step that writes values as Java does, where the native text differs."""
        sample = chain.sample
        if isinstance(sample, Typed) and sample.type == "time":
            return chain.then(self.step_with_zone("java_time", *["parsed=true"] * sample.parsed))
        if isinstance(sample, Typed) and sample.type == "decimal":
            return chain.then(f"java_text(decimals={len(sample.text.partition('.')[2])})")
        if isinstance(sample, Typed) and sample.type == "binary":
            return chain.then("from_base64")
        return chain.then("java_text") if isinstance(sample, float) else chain


class _RuleTable:
    """The hidden rules of a document, or of the objects that one `each` makes."""

    def __init__(self, taken: set[str]) -> None:
        self.hidden: dict[str, Any] = {}
        self._taken = taken

    def hide(self, name: str, rule: dict[str, Any]) -> str:
        """Add a hidden rule for other rules to use, and return its selector."""
        for known, other in self.hidden.items():
            if other == rule | {"hidden": True}:
                return f"field({quoted(known)})"
        name = "_" + re.sub(r"\W+", "_", name)
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        self.hidden[name] = rule | {"hidden": True}
        return f"field({quoted(name)})"

    def inner(self) -> "_RuleTable":
        return _RuleTable(self._taken)

    def selector(self, name: str, chain: _ColumnChain) -> str:
        """Return a single selector for the chain's values, by way of a hidden rule if need be."""
        is_one = not chain.steps and not re.search(r",|\selse\s", chain.selector)
        return chain.selector if is_one else self.hide(name, {"from": str(chain)})


class _EntityColumns:
    """An entity's columns after its transformers, each as a chain.

    `above` holds the columns of the enclosing entities, by their names.
    """

    def __init__(
        self,
        selection: EntitySelection,
        path: str,
        table: _RuleTable,
        context: MigrationContext,
        above: Mapping[str, "_EntityColumns"],
    ) -> None:
        self._entity, self.table, self._context = selection.reader.entity, table, context
        self.visible = {**above, self._entity.name: self}
        self.chains = {
            column: _ColumnChain(path + _path_name(column), (), sample)
            for column, sample in selection.samples.items()
        }
        for transformer, _ in selection.reader.rules.transformers:
            self._transform(transformer)

    def text(self, name: str, text: TextTemplate, blanks_count: bool) -> _ColumnChain:
        """Translate an attribute with variables.

        Unless `blanks_count`, a NULL in it gives no value.
        """
        parts = [part if isinstance(part, str) else self._variable(part) for part in text.parts]
        chains = [self._context.as_text(part) for part in parts if isinstance(part, _ColumnChain)]
        template = "".join(part if isinstance(part, str) else "{}" for part in parts)
        if not chains:
            return _ColumnChain(f"value({quoted(template)})")
        if blanks_count:
            chains = [chain.then('default("")') for chain in chains]
        if len(parts) == 1:
            return chains[0] if blanks_count or isinstance(parts[0], str) else parts[0]
        if len(chains) > 1:
            named = [(f"{name}_{number}", chain) for number, chain in enumerate(chains, 1)]
            chains = [_ColumnChain(", ".join(self.table.selector(*each) for each in named))]
        return chains[0].then(f"fill_in({quoted(template)})")

    def _variable(self, variable: Variable) -> _ColumnChain | str:
        if isinstance(variable, EvaluatorCall):
            if variable.function != "encodeUrl" or isinstance(variable.arguments[0], str):
                raise NotMigratable(f"a field uses the evaluator {variable.function}")
            inner = self._variable(variable.arguments[0])
            return inner.then("java_url") if isinstance(inner, _ColumnChain) else encode_url(inner)
        return self._named(variable)

    def _named(self, name: VariableName) -> _ColumnChain | str:
        for entity, columns in reversed(self.visible.items()):
            if name.entity in (entity, "") and (chain := columns.chains.get(name.column)):
                if columns.table is self.table:
                    return chain
                return _ColumnChain(
                    columns.table.hide(name.full, {"from": str(chain)}), (), chain.sample
                )
        if name.entity == "dih" and not name.column.startswith("request."):
            raise NotMigratable(f"a field uses ${{{name.full}}}")
        return as_text(name.value(self._context.scope))

    def _transform(self, transformer: str) -> None:
        if transformer == JDA_TRANSFORMER:
            for column in self.chains.keys() & {*JDA_LISTS, JDA_OBJECT}:
                step = "from_php(values=true, " if column in JDA_LISTS else "php_to_json("
                self.chains[column] = self.chains[column].then(f'{step}invalid="keep")')
        for field in fields_for(transformer, self._entity):
            if transformer == "TemplateTransformer":
                self._template(field)
            elif any(
                parse_template(field.get(it)).variables
                for it in TRANSFORMER_ATTRIBUTES[transformer]
            ):
                raise NotMigratable(f"a setting of the {transformer} holds a variable")
            else:
                _TRANSFORMERS[transformer](self, field)

    def _template(self, field: FieldConfig) -> None:
        column, text = field.column, parse_template(field.get("template"))
        made = self.text(column, text, self._context.targets.takes_any_text(self._entity, column))
        if before := self.chains.get(column):
            both = (self.table.selector(column, chain) for chain in (before, made))
            made = _ColumnChain(", ".join(both))
        self.chains[column] = made

    def _regex(self, field: FieldConfig) -> None:
        pattern, names = quoted(field.get("regex")), field.get("groupNames").split(",")
        if "splitBy" in field.attributes:
            self._derive(field, f"java_split({quoted(field.get('splitBy'))})")
        elif "replaceWith" in field.attributes:
            self._derive(field, f"java_replace({pattern}, {quoted(field.get('replaceWith'))})")
        elif any(names) and (groups := JavaPattern(field.get("regex")).groups) > 1:
            named = {name.strip(): group for group, name in enumerate(names[:groups], 1) if name}
            for name in sorted(named, key=lambda name: name == field.source):
                self._derive(field, f"java_find({pattern}, group={named[name]})", name, True)
        else:
            self._derive(field, f"java_find({pattern})", may_miss=True)

    def _date(self, field: FieldConfig) -> None:
        step = self._context.step_with_zone("java_date", *_arguments(field, "dateTimeFormat"))
        self._derive(field, step, sample=_SAMPLE_TIME)

    def _number(self, field: FieldConfig) -> None:
        self._derive(field, f"java_number({', '.join(_arguments(field, 'formatStyle'))})")

    def _html(self, field: FieldConfig) -> None:
        if field.get("stripHTML") == "true" and field.column in self.chains:
            self.chains[field.column] = self.chains[field.column].then("strip_tags")

    def _clob(self, field: FieldConfig) -> None:
        if field.get("clob") == "true" and field.source in self.chains:
            self.chains[field.column] = self.chains[field.source]

    def _derive(
        self,
        field: FieldConfig,
        step: str,
        column: str = "",
        may_miss: bool = False,
        sample: Value = None,
    ) -> None:
        """Fill a column with the result of a step.

        Where that gives nothing, the old value stays.
        """
        if (source := self.chains.get(field.source)) is None:
            return
        column, made = column or field.column, self._context.as_text(source).then(step, sample)
        if (before := self.chains.get(column)) and (may_miss or column != field.source):
            either = (self.table.selector(column, chain) for chain in (made, before))
            made = _ColumnChain(" else ".join(either), (), sample)
        self.chains[column] = made


_TRANSFORMERS: dict[str, Callable[[_EntityColumns, FieldConfig], None]] = {
    "RegexTransformer": _EntityColumns._regex,
    "DateFormatTransformer": _EntityColumns._date,
    "NumberFormatTransformer": _EntityColumns._number,
    "HTMLStripTransformer": _EntityColumns._html,
    "ClobTransformer": _EntityColumns._clob,
}


_ChainsByField = dict[str, list[_ColumnChain]]  # the chains that fill each field, in order


class MappingWriter:
    """Builds the content of the native mapping file for one root entity."""

    def __init__(self, context: MigrationContext) -> None:
        self._context, self._targets = context, context.targets
        self._name_patterns: list[str] = []

    def mapping(self, root: EntitySelection) -> dict[str, Any]:
        table, given, above = _RuleTable(set()), _ChainsByField(), dict[str, _EntityColumns]()
        if outer := root.outer:
            above = self._add(outer, f"{_path_name(outer.name)}.", table, given, {}).visible
        self._add(root, "", table, given, above)
        skips = {
            mark.lstrip("$"): f"{self._combined(table, mark, chains)} | {_IS_TRUE}"
            for mark in (SKIP_DOCUMENT, SKIP_ROW)
            if (chains := given.pop(mark, None))
        }
        fields = self._rules(table, given, is_document=True)
        if (key := self._targets.schema.key) not in fields or (key != "id" and "id" in fields):
            with errors_about(root.reader):
                raise NotMigratable(f'it must give the key "{key}", and no other field called "id"')
        fields = {"id": fields.pop(key)} | fields
        mapping = {"format": "sql", "verbatim": True, "fields": fields}
        return mapping | {"skip": skips} if skips else mapping

    def _add(
        self,
        selection: EntitySelection,
        path: str,
        table: _RuleTable,
        given: _ChainsByField,
        above: Mapping[str, _EntityColumns],
    ) -> _EntityColumns:
        with errors_about(selection.reader):
            columns = _EntityColumns(selection, path, table, self._context, above)
            for column in in_hash_map_order(columns.chains):
                self._add_column(selection, columns, column, given)
        for child in selection.children:
            each = path + _path_name(child.name)
            if _is_simple_child(child):
                self._add(child, f"{each}.", table, given, columns.visible)
            else:
                self._add_row_by_row(child, each, columns, given)
        return columns

    def _add_column(
        self,
        selection: EntitySelection,
        columns: _EntityColumns,
        column: str,
        given: _ChainsByField,
    ) -> None:
        chain = columns.chains[column]
        if column in (SKIP_DOCUMENT, SKIP_ROW):
            given.setdefault(column, []).append(chain)
        for name in map(parse_template, field_names_for(selection.reader.entity, column)):
            if name.variables:
                self._name_patterns.append(
                    "".join(p if type(p) is str else "*" for p in name.parts)
                )
                pair = {"name": columns.text(column, name, True).then("first"), "value": chain}
                rule = {"fields": {key: str(value) for key, value in pair.items()}}
                given.setdefault(NAMED_BY_DATA, []).append(
                    _ColumnChain(columns.table.hide(column, rule))
                )
            elif found := self._targets.find(name.fill(self._context.scope)):
                given.setdefault(found[0], []).append(self._converted(chain, found[1]))

    def _add_row_by_row(
        self, child: EntitySelection, each: str, parent: _EntityColumns, given: _ChainsByField
    ) -> None:
        table, own = parent.table.inner(), _ChainsByField()
        self._add(child, "", table, own, parent.visible)
        is_document = child.reader.rules.is_child_document
        if is_document and own.keys() & {SKIP_DOCUMENT, SKIP_ROW, NAMED_BY_DATA}:
            with errors_about(child.reader):
                raise NotMigratable("a child document has special columns, or fields named by data")
        rule: dict[str, Any] = {"each": each, "fields": self._rules(table, own, is_document)}
        if own.pop(SKIP_ROW, None):
            rule["then"] = f'where_not("{SKIP_ROW}", "true")'
        rows = _ColumnChain(parent.table.hide(child.name, rule))
        if is_document:
            given.setdefault(CHILDREN, []).append(rows)
        for name in () if is_document else own:
            given.setdefault(name, []).append(rows.then(f"pluck({quoted(name)})"))

    def _converted(self, chain: _ColumnChain, field: Field) -> _ColumnChain:
        if field.type in ("string", "text"):
            return self._context.as_text(chain)
        is_time = isinstance(chain.sample, Typed) and chain.sample.type == "time"
        if field.type == "date" and not is_time:
            return chain.then(self._context.step_with_zone("timestamp"))
        return chain

    def _rules(self, table: _RuleTable, given: _ChainsByField, is_document: bool) -> dict[str, Any]:
        """Return the rules for the given fields, in the order of the schema."""
        order = {field.name: n for n, field in enumerate(self._targets.schema.fields)}
        rules = {}
        for name in sorted(given, key=lambda name: (order.get(name, len(order)), name)):
            chain, found = self._combined(table, name, given[name]), self._targets.find(name)
            if is_document and name == NAMED_BY_DATA:
                chain = chain.then(self._named_fields())
            elif is_document and name != CHILDREN and found and not found[1].multiple:
                chain = chain if _is_single_valued(chain) else chain.then("first")
            rules[name] = str(chain)
        return rules | table.hidden

    def _combined(self, table: _RuleTable, name: str, chains: list[_ColumnChain]) -> _ColumnChain:
        if len(chains) == 1:
            return chains[0]
        return _ColumnChain(", ".join(table.selector(name, chain) for chain in chains))

    def _named_fields(self) -> str:
        matching = [
            field
            for field in self._targets.schema.fields
            if not field.name.startswith("_")
            if field.is_pattern or any(fnmatchcase(field.name, it) for it in self._name_patterns)
        ]
        one, several = (
            quoted(" ".join(field.name for field in matching if field.multiple == takes_several))
            for takes_several in (False, True)
        )
        return f"named_fields(one={one}, several={several})"


def _path_name(name: str) -> str:
    return name if name.isidentifier() else quoted(name)


def _arguments(field: FieldConfig, attribute: str) -> Sequence[str]:
    return [quoted(value) for value in (field.get(attribute), field.get("locale")) if value]


def _is_single_valued(chain: _ColumnChain) -> bool:
    return bool(chain.steps) and chain.steps[-1].startswith("fill_in(")


def _is_simple_child(child: EntitySelection) -> bool:
    """Tell whether paths to its columns will do, with no need to map its rows one by one."""
    rules = child.reader.rules
    return not (
        rules.transformers
        or rules.is_child_document
        or SKIP_ROW in child.samples
        or any(rules.names())
        or not all(map(_is_simple_child, child.children))
    )
