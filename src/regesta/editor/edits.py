"""What a person can do to the rules without typing them. Each edit is applied to a `Sheet`."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from regesta.editor.draft import Draft, DraftFiles, draft_layers
from regesta.editor.examples import KeepExample, RenewExamples
from regesta.editor.layer import Edit, EditableLayer
from regesta.editor.palette import written_step
from regesta.editor.rules import SKIP, RuleData, RulePath, gives_one, segments_of, traits_of
from regesta.editor.tables import TableRow, looked_up
from regesta.editor.workspace import Workspace
from regesta.errors import ConfigError
from regesta.formats.format import FORMATS
from regesta.inspect.source_fields import child_selector, keys_of
from regesta.mapping.native.syntax import parse_call, quoted
from regesta.model.schema import Schema

_OF_OBJECTS = ("field(", "pair(")  # perhaps; their steps would not suit text
_FROM_ANYWHERE = ("value(", "field(", "param(", "meta(", "template(")


def _first_chain(selector: str, target: str, schema: Schema) -> str:
    """With the steps that give the field the shape which the schema asks for."""
    field = schema.field(target)
    if field and "years" in field.roles and field.type == "object":
        return f"{selector} | year_range | widest"
    is_single = target == "id" or "." in target or (field and not field.multiple)
    return f"{selector} | first" if is_single else selector


def _add_selector(rule: RuleData, selector: str, chain: str) -> None:
    """A single value gets it as a fallback, and a list as more values, through the same steps."""
    if "fields" in rule:
        raise ConfigError("this field holds objects. Point at one of their parts.")
    sources = rule.setdefault("from", [])
    conditions = [key for key in ("when", "unless") if key in rule]
    is_plain = len(sources) == 1 and isinstance(sources[0], str) and not conditions
    if is_plain and not any(it.startswith(_OF_OBJECTS) for it in (sources[0], selector)):
        head, *steps = segments_of(sources[0])
        is_fallback = steps[-1:] == ["first"]
        sources[0] = " | ".join([f"{head}{' else' if is_fallback else ','} {selector}", *steps])
        return
    if sources and gives_one(rule):
        rule.setdefault("then", "first")
    if conditions:
        sources[:] = [{"from": sources[:]} | {key: rule.pop(key) for key in conditions}]
    sources.append(chain)


def _add_to_objects(rule: RuleData, target: str, selector: str, schema: Schema, kind: str) -> None:
    """For a target such as `images.url`: one object for each of the source field's groups."""
    name = target.partition(".")[2]
    if not rule and not selector.startswith(_FROM_ANYWHERE):
        rule["each"] = _group_of(selector, kind) or selector
    if pairs := _as_pairs(rule, selector, kind):
        pairs[name] = selector
        pair = f"pair({', '.join(f'{key}={each}' for key, each in pairs.items())})"
        steps = segments_of(rule["from"][0])[1:] if "from" in rule else []
        rule |= {"from": [" | ".join([pair, *steps])], "each": None, "fields": {}}
        return
    if "from" in rule:
        raise ConfigError(f'"{target}" is not made by a rule of its own. Change it in the text.')
    inner = _relative_selector(rule.get("each"), selector, kind)
    part = rule.setdefault("fields", {}).setdefault(name, {})
    _add_selector(part, inner, _first_chain(inner, target, schema))


def _relative_selector(each: str | None, selector: str, kind: str) -> str:
    """The selector as a rule within `each` has to write it."""
    if not each or selector.startswith(_FROM_ANYWHERE):
        return selector
    group = each.partition("[")[0]
    if selector == group:
        return "."
    mark = "$" if kind == "marc" else "." if FORMATS[kind].family == "data" else "/"
    if kind == "marc" and selector[:3] in each and mark in selector:
        return selector[3:]
    if selector.startswith(group + mark):
        return selector[len(group) + 1 :]
    if mark != "/" or not group.replace("/", "").replace(".", "").replace(":", "").isidentifier():
        raise ConfigError(
            f"these objects are made from {each}, and {selector} is not within that."
            ' Map it to a field of its own, and use field("…") here.'
        )
    return "../" * (group.count("/") + 1) + selector


def _group_of(selector: str, kind: str) -> str:
    if kind == "marc":
        return selector[:3]
    if FORMATS[kind].family != "data":
        return selector.rpartition("/")[0]
    group = ""
    for key in keys_of(selector)[:-1]:
        group = child_selector(group, key)
    return group


def _as_pairs(rule: RuleData, selector: str, kind: str) -> dict[str, str]:
    """Two ungrouped source fields are parallel lists, such as names and roles."""
    if kind == "marc" or selector.startswith(_FROM_ANYWHERE) or _group_of(selector, kind):
        return {}
    if len(sources := rule.get("from", ())) == 1 and isinstance(sources[0], str):
        call = parse_call(segments_of(sources[0])[0])
        return dict(call.keywords) if call and call.name == "pair" else {}
    fields = rule.get("fields", {})
    is_plain = list(fields.values()) == [{"from": [". | first"]}]
    return {next(iter(fields)): rule["each"]} if is_plain else {}


_ConditionTest = Literal["exists", "none", "is", "is_not"]


class MapField(Edit):
    """Make a rule, or add to one. A preset's rule keeps its values, and these come after them."""

    field: str
    selector: str

    def apply(self, sheet: EditableLayer) -> None:
        is_whole = self.field in sheet.parts or "." not in self.field
        name = self.field if is_whole else self.field.partition(".")[0]
        parts = sheet.parts.get(name)
        if parts and parts[-1].section != "inherited":
            with sheet.changing(name, parts[-1]) as rule:
                self._add(rule, name, sheet)
        else:
            self._add(rule := {}, name, sheet)
            sheet.write("append" if parts else "fields", name, rule)

    def _add(self, rule: RuleData, name: str, sheet: EditableLayer) -> None:
        schema = sheet.subject.schema
        if name == self.field:
            chain = _first_chain(self.selector, name, schema)
            _add_selector(rule, self.selector, chain)
        else:
            _add_to_objects(rule, self.field, self.selector, schema, sheet.format)


class _EditWithinRule(Edit):
    field: str
    place: RulePath

    @contextmanager
    def _holder(self, sheet: EditableLayer) -> Iterator[list[Any]]:
        """The tables and lists that lead to the place."""
        if not self.place:
            raise ConfigError(f'there is no such rule for "{self.field}".')
        with sheet.changing(self.field, sheet.part(self.field, self.place[0])) as rule:
            try:
                trail: list[Any] = [rule]
                for key in self.place[1:-1]:
                    trail.append(trail[-1][key])
                yield trail
            except (LookupError, TypeError, AttributeError):
                raise ConfigError(f'the rule for "{self.field}" has changed. Try again.') from None

    @contextmanager
    def _pieces(self, sheet: EditableLayer) -> Iterator[list[str]]:
        """The chain at the place. Without its selectors it is taken away."""
        with self._holder(sheet) as (*_, holder):
            key = self.place[-1]
            old = holder.get(key, "") if key == "then" else holder[key]
            pieces, line_break = segments_of(old), re.search(r"\n *\| | \|\n *", old)
            yield pieces
            bar = line_break[0] if line_break else " | "
            if chain := bar.join(filter(None, pieces)) if key == "then" or pieces[0] else "":
                holder[key] = chain
            else:
                del holder[key]


class SetSegment(_EditWithinRule):
    """Retype a chain's selectors or one of its steps. No text takes it away."""

    index: int
    text: str

    def apply(self, sheet: EditableLayer) -> None:
        with self._pieces(sheet) as pieces:
            pieces[self.index] = self.text.strip()


class MoveStep(_EditWithinRule):
    """It changes places with the one before it."""

    index: int

    def apply(self, sheet: EditableLayer) -> None:
        with self._pieces(sheet) as pieces:
            pieces.insert(self.index - 1, pieces.pop(self.index))


class AddStep(_EditWithinRule):
    """It goes before a closing `first` or the like, so that the field keeps its shape."""

    name: str
    arguments: dict[str, str] = {}

    def apply(self, sheet: EditableLayer) -> None:
        step = written_step(self.name, self.arguments)
        with self._pieces(sheet) as pieces:
            has_steps = len(pieces) > (self.place[-1] != "then")
            closes = has_steps and traits_of(pieces[-1]).single
            if closes and traits_of(step).single and pieces[-1] == "first":
                pieces[-1] = step
            else:
                pieces.insert(len(pieces) - (closes and not traits_of(step).single), step)
        for table in looked_up(step):
            if "." not in table and not any(table in layer.tables for layer in sheet.layers):
                sheet.put(["tables", table], {})


class AddCondition(_EditWithinRule):
    """The place is that of an entry of `from`, or of a block's `when`."""

    selector: str
    test: _ConditionTest
    value: str = ""

    def apply(self, sheet: EditableLayer) -> None:
        with self._holder(sheet) as trail:
            key, block = self.place[-1], trail[-1]
            if isinstance(block, list) and len(block) > 1:
                block[key] = {"from": [block[key]]}  # type: ignore[index]
                block = block[key]  # type: ignore[index]
            elif isinstance(block, list):
                block = trail[-2]
            around = [it for it in trail if isinstance(it, dict) and it is not block]
            each = next((it["each"] for it in reversed(around) if "each" in it), None)
            selector = _relative_selector(each, self.selector, sheet.format)
            key, chain = _condition(selector, self.test, self.value, self.field.startswith(SKIP))
            block.setdefault(key, []).append(chain)


class AddSkip(Edit):
    name: str
    selector: str
    test: _ConditionTest
    value: str = ""

    def apply(self, sheet: EditableLayer) -> None:
        if sheet.parts.get(SKIP + self.name):
            raise ConfigError(f'there is a skip "{self.name}" already. Choose another name.')
        _, chain = _condition(self.selector, self.test, self.value, is_skip=True)
        sheet.write("skip", self.name, {"when": [chain]})


def _condition(selector: str, test: _ConditionTest, value: str, is_skip: bool) -> tuple[str, str]:
    """ "Is not" also holds where the field is absent. A skip has no `unless` to say so with."""
    chain = f"{selector} | is({quoted(value)})" if test in ("is", "is_not") else selector
    if test in ("is", "exists"):
        return "when", chain
    return ("when", f"{chain} | none") if is_skip else ("unless", chain)


class SetFlag(Edit):
    field: str
    flag: Literal["required", "hidden", "repeats"]
    is_set: bool

    def apply(self, sheet: EditableLayer) -> None:
        with sheet.changing(self.field, sheet.part(self.field, "base")) as rule:
            rule[self.flag] = self.is_set


class RemoveRule(Edit):
    """An own rule is deleted, and an inherited one dropped."""

    field: str

    def apply(self, sheet: EditableLayer) -> None:
        sheet.remove(self.field, sheet.part(self.field, "base"))


class RevertRule(Edit):
    """Back to what the lower layers say."""

    field: str

    def apply(self, sheet: EditableLayer) -> None:
        sheet.revert(self.field)


class AddEntry(Edit):
    """A table that a lower layer declares stays as it is, and the own layer adds to it."""

    table: str
    key: str
    value: str

    def apply(self, sheet: EditableLayer) -> None:
        own = sheet.get("tables", self.table)
        is_declared = any(self.table in layer.tables for layer in sheet.layers)
        if is_declared and not isinstance(own, str):
            sheet.put(["tables", self.table, self.key], self.value)
            return
        row = TableRow(self._file(sheet, own or self.table), self.key, self.value)
        sheet.rows = [*(it for it in sheet.rows if (it.table, it.key) != (row.table, row.key)), row]

    def _file(self, sheet: EditableLayer, name: str) -> str:
        """From the own layer's folder, though a layer in another may be the one that names it."""
        folder, tables = sheet.subject.file.parent, DraftFiles(sheet.subject, sheet.draft).tables
        if (folder / name).resolve() in tables:
            return name
        found = [path for path in tables if path.match(name)]
        if len(found) != 1:
            raise ConfigError(f'"{name}" is not a table of this mapping.')
        return os.path.relpath(found[0], folder)


AnyEdit = (
    MapField
    | SetSegment
    | MoveStep
    | AddStep
    | AddCondition
    | AddSkip
    | SetFlag
    | RemoveRule
    | RevertRule
    | AddEntry
    | KeepExample
    | RenewExamples
)


def apply_edit(subject: Workspace, draft: Draft, edit: AnyEdit) -> Draft:
    with draft_layers(subject, draft) as layers:
        sheet = EditableLayer(subject, draft, layers)
        edit.apply(sheet)
    with draft_layers(subject, sheet.draft):  # or the rules could no longer be shown, to be mended
        return sheet.draft
