"""An entity's columns after its transformers, each as a chain."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from regesta.compat.dih.config import FieldRule
from regesta.compat.dih.migration.queries import NoEqual
from regesta.compat.dih.migration.selection import Selection
from regesta.compat.dih.targets import Targets
from regesta.compat.dih.transformers import JDA, JDA_LISTS, JDA_OBJECT, SETTINGS, fields_for
from regesta.compat.dih.values import Typed, Value, as_text
from regesta.compat.dih.variables import Call, Name, Scope, Text, Variable, parse_text
from regesta.mapping.java.regex import JavaPattern
from regesta.mapping.java.urls import encode_url
from regesta.mapping.native.syntax import quoted

_A_TIME = Typed("time", "", parsed=True)


class Chain(Struct, frozen=True):
    selector: str
    steps: tuple[str, ...] = ()
    sample: Value = None  # shows the type of its values

    def __str__(self) -> str:
        return " | ".join((self.selector, *self.steps))

    def then(self, step: str, sample: Value = None) -> "Chain":
        return Chain(self.selector, (*self.steps, step), sample)


class Table:
    """The rules of a document, or of the objects that one `each` makes."""

    def __init__(self, taken: set[str]) -> None:
        self.hidden: dict[str, Any] = {}
        self._taken = taken

    def hide(self, name: str, rule: dict[str, Any]) -> str:
        """Add a rule for other rules to use, and give its selector."""
        for known, other in self.hidden.items():
            if other == rule | {"hidden": True}:
                return f"field({quoted(known)})"
        name = "_" + re.sub(r"\W+", "_", name)
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        self.hidden[name] = rule | {"hidden": True}
        return f"field({quoted(name)})"

    def inner(self) -> "Table":
        return Table(self._taken)

    def selector(self, name: str, chain: Chain) -> str:
        """What gives the chain's values where only a selector may stand."""
        is_one = not chain.steps and not re.search(r",|\selse\s", chain.selector)
        return chain.selector if is_one else self.hide(name, {"from": str(chain)})


class Setting(Struct):
    targets: Targets
    scope: Scope
    zone: str

    def zoned(self, step: str, *arguments: str) -> str:
        zone = [] if self.zone == "UTC" else [f"zone={quoted(self.zone)}"]
        return f"{step}({', '.join((*arguments, *zone))})".removesuffix("()")

    def as_text(self, chain: Chain) -> Chain:
        """Java's text for values whose native text is another."""
        sample = chain.sample
        if isinstance(sample, Typed) and sample.type == "time":
            return chain.then(self.zoned("java_time", *["parsed=true"] * sample.parsed))
        if isinstance(sample, Typed) and sample.type == "decimal":
            return chain.then(f"java_text(decimals={len(sample.text.partition('.')[2])})")
        if isinstance(sample, Typed) and sample.type == "binary":
            return chain.then("from_base64")
        return chain.then("java_text") if isinstance(sample, float) else chain


class Columns:
    """`above` holds the columns of the entities around this one, by their names."""

    def __init__(
        self,
        selection: Selection,
        path: str,
        table: Table,
        setting: Setting,
        above: Mapping[str, "Columns"],
    ) -> None:
        self._entity, self.table, self._setting = selection.reader.entity, table, setting
        self.visible = {**above, self._entity.name: self}
        self.chains = {
            column: Chain(path + name_in_path(column), (), sample)
            for column, sample in selection.samples.items()
        }
        for transformer, _ in selection.reader.rules.transformers:
            self._transform(transformer)

    def text(self, name: str, text: Text, blanks_count: bool) -> Chain:
        """An attribute with variables. Unless `blanks_count`, a NULL in it gives nothing."""
        parts = [part if isinstance(part, str) else self._variable(part) for part in text.parts]
        chains = [self._setting.as_text(part) for part in parts if isinstance(part, Chain)]
        template = "".join(part if isinstance(part, str) else "{}" for part in parts)
        if not chains:
            return Chain(f"value({quoted(template)})")
        if blanks_count:
            chains = [chain.then('default("")') for chain in chains]
        if len(parts) == 1:
            return chains[0] if blanks_count or isinstance(parts[0], str) else parts[0]
        if len(chains) > 1:
            named = [(f"{name}_{number}", chain) for number, chain in enumerate(chains, 1)]
            chains = [Chain(", ".join(self.table.selector(*each) for each in named))]
        return chains[0].then(f"fill_in({quoted(template)})")

    def _variable(self, variable: Variable) -> Chain | str:
        if isinstance(variable, Call):
            if variable.function != "encodeUrl" or isinstance(variable.arguments[0], str):
                raise NoEqual(f"a field uses the evaluator {variable.function}")
            inner = self._variable(variable.arguments[0])
            return inner.then("java_url") if isinstance(inner, Chain) else encode_url(inner)
        return self._named(variable)

    def _named(self, name: Name) -> Chain | str:
        for entity, columns in reversed(self.visible.items()):
            if name.entity in (entity, "") and (chain := columns.chains.get(name.column)):
                if columns.table is self.table:
                    return chain
                return Chain(columns.table.hide(name.full, {"from": str(chain)}), (), chain.sample)
        if name.entity == "dih" and not name.column.startswith("request."):
            raise NoEqual(f"a field uses ${{{name.full}}}")
        return as_text(name.value(self._setting.scope))

    def _transform(self, transformer: str) -> None:
        if transformer == JDA:
            for column in self.chains.keys() & {*JDA_LISTS, JDA_OBJECT}:
                step = "from_php(values=true, " if column in JDA_LISTS else "php_to_json("
                self.chains[column] = self.chains[column].then(f'{step}invalid="keep")')
        for field in fields_for(transformer, self._entity):
            if transformer == "TemplateTransformer":
                self._template(field)
            elif any(parse_text(field.get(it)).variables for it in SETTINGS[transformer]):
                raise NoEqual(f"a setting of the {transformer} holds a variable")
            else:
                _TRANSFORMERS[transformer](self, field)

    def _template(self, field: FieldRule) -> None:
        column, text = field.column, parse_text(field.get("template"))
        made = self.text(column, text, self._setting.targets.takes_any_text(self._entity, column))
        if before := self.chains.get(column):
            both = (self.table.selector(column, chain) for chain in (before, made))
            made = Chain(", ".join(both))
        self.chains[column] = made

    def _regex(self, field: FieldRule) -> None:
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

    def _date(self, field: FieldRule) -> None:
        step = self._setting.zoned("java_date", *_arguments(field, "dateTimeFormat"))
        self._derive(field, step, sample=_A_TIME)

    def _number(self, field: FieldRule) -> None:
        self._derive(field, f"java_number({', '.join(_arguments(field, 'formatStyle'))})")

    def _html(self, field: FieldRule) -> None:
        if field.get("stripHTML") == "true" and field.column in self.chains:
            self.chains[field.column] = self.chains[field.column].then("strip_tags")

    def _clob(self, field: FieldRule) -> None:
        if field.get("clob") == "true" and field.source in self.chains:
            self.chains[field.column] = self.chains[field.source]

    def _derive(
        self,
        field: FieldRule,
        step: str,
        column: str = "",
        may_miss: bool = False,
        sample: Value = None,
    ) -> None:
        """Where the step gives nothing, a value that the column had stays."""
        if (source := self.chains.get(field.source)) is None:
            return
        column, made = column or field.column, self._setting.as_text(source).then(step, sample)
        if (before := self.chains.get(column)) and (may_miss or column != field.source):
            either = (self.table.selector(column, chain) for chain in (made, before))
            made = Chain(" else ".join(either), (), sample)
        self.chains[column] = made


_TRANSFORMERS: dict[str, Callable[[Columns, FieldRule], None]] = {
    "RegexTransformer": Columns._regex,
    "DateFormatTransformer": Columns._date,
    "NumberFormatTransformer": Columns._number,
    "HTMLStripTransformer": Columns._html,
    "ClobTransformer": Columns._clob,
}


def name_in_path(name: str) -> str:
    return name if name.isidentifier() else quoted(name)


def _arguments(field: FieldRule, attribute: str) -> Sequence[str]:
    return [quoted(value) for value in (field.get(attribute), field.get("locale")) if value]
