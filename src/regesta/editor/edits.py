"""Edits: the changes that a person makes to the rules by clicking, without typing TOML."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import msgspec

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

_MAY_GIVE_OBJECTS = ("field(", "pair(")  # so the steps after them may not suit text
_FROM_ANYWHERE = ("value(", "field(", "param(", "meta(", "template(")  # the same within `each`

_ConditionTest = Literal["exists", "none", "is", "is_not"]


class MapField(Edit):
    """Map a source field to a target field, by making a rule or adding to one.

    An inherited rule keeps its values, and the new ones come after them.
    """

    field: str
    selector: str

    def apply(self, own_layer: EditableLayer) -> None:
        is_whole = self.field in own_layer.parts or "." not in self.field
        name = self.field if is_whole else self.field.partition(".")[0]
        parts = own_layer.parts.get(name)
        if parts and parts[-1].section != "inherited":
            with own_layer.editing(name, parts[-1]) as rule:
                self._add(rule, name, own_layer)
        else:
            self._add(rule := {}, name, own_layer)
            own_layer.write("append" if parts else "fields", name, rule)

    def _add(self, rule: RuleData, name: str, own_layer: EditableLayer) -> None:
        schema = own_layer.workspace.schema
        if name == self.field:
            chain = _first_chain(self.selector, name, schema)
            _add_selector(rule, self.selector, chain)
        else:
            _add_to_objects(rule, self.field, self.selector, schema, own_layer.format)


class _EditWithinRule(Edit):
    """An edit of the chain or block at `path` within a field's rule."""

    field: str
    path: RulePath

    @contextmanager
    def _editing_path(self, own_layer: EditableLayer) -> Iterator[list[Any]]:
        """Provide the tables and lists that lead to the path, and write the rule back."""
        if not self.path:
            raise ConfigError(f'there is no such rule for "{self.field}".')
        with own_layer.editing(self.field, own_layer.part(self.field, self.path[0])) as rule:
            try:
                ancestors: list[Any] = [rule]
                for key in self.path[1:-1]:
                    ancestors.append(ancestors[-1][key])
                yield ancestors
            except (LookupError, TypeError, AttributeError):
                raise ConfigError(f'the rule for "{self.field}" has changed. Try again.') from None

    @contextmanager
    def _editing_segments(self, own_layer: EditableLayer) -> Iterator[list[str]]:
        """Provide the chain's segments, and write them back. Without selectors it is removed."""
        with self._editing_path(own_layer) as (*_, holder):
            key = self.path[-1]
            old = holder.get(key, "") if key == "then" else holder[key]
            segments, line_break = segments_of(old), re.search(r"\n *\| | \|\n *", old)
            yield segments
            bar = line_break[0] if line_break else " | "
            if chain := bar.join(filter(None, segments)) if key == "then" or segments[0] else "":
                holder[key] = chain
            else:
                del holder[key]


class SetSegment(_EditWithinRule):
    """Replace a chain's selectors or one of its steps. Empty text removes the segment."""

    index: int
    text: str

    def apply(self, own_layer: EditableLayer) -> None:
        with self._editing_segments(own_layer) as segments:
            segments[self.index] = self.text.strip()


class MoveStep(_EditWithinRule):
    """Swap a step with the one before it."""

    index: int

    def apply(self, own_layer: EditableLayer) -> None:
        with self._editing_segments(own_layer) as segments:
            segments.insert(self.index - 1, segments.pop(self.index))


class AddStep(_EditWithinRule):
    """Add a step. It goes before a closing `first` or the like, so the field keeps its shape."""

    name: str
    arguments: dict[str, str] = msgspec.field(default_factory=dict)

    def apply(self, own_layer: EditableLayer) -> None:
        step = written_step(self.name, self.arguments)
        with self._editing_segments(own_layer) as segments:
            has_steps = len(segments) > (self.path[-1] != "then")
            closes = has_steps and traits_of(segments[-1]).single
            if closes and traits_of(step).single and segments[-1] == "first":
                segments[-1] = step
            else:
                segments.insert(len(segments) - (closes and not traits_of(step).single), step)
        for table in looked_up(step):
            if "." not in table and not any(table in layer.tables for layer in own_layer.layers):
                own_layer.put(["tables", table], {})


class AddCondition(_EditWithinRule):
    """Add a condition. The path leads to an entry of `from`, or to a block's `when`."""

    selector: str
    test: _ConditionTest
    value: str = ""

    def apply(self, own_layer: EditableLayer) -> None:
        with self._editing_path(own_layer) as ancestors:
            key, block = self.path[-1], ancestors[-1]
            if isinstance(block, list) and len(block) > 1:
                block[key] = {"from": [block[key]]}  # type: ignore[index]
                block = block[key]  # type: ignore[index]
            elif isinstance(block, list):
                block = ancestors[-2]
            around = [it for it in ancestors if isinstance(it, dict) and it is not block]
            each = next((it["each"] for it in reversed(around) if "each" in it), None)
            selector = _relative_selector(each, self.selector, own_layer.format)
            key, chain = _condition(selector, self.test, self.value, self.field.startswith(SKIP))
            block.setdefault(key, []).append(chain)


class AddSkip(Edit):
    """Add a skip rule."""

    name: str
    selector: str
    test: _ConditionTest
    value: str = ""

    def apply(self, own_layer: EditableLayer) -> None:
        if own_layer.parts.get(SKIP + self.name):
            raise ConfigError(f'there is a skip "{self.name}" already. Choose another name.')
        _, chain = _condition(self.selector, self.test, self.value, is_skip=True)
        own_layer.write("skip", self.name, {"when": [chain]})


class SetFlag(Edit):
    """Set or clear one of a rule's flags."""

    field: str
    flag: Literal["required", "hidden", "repeats"]
    is_set: bool

    def apply(self, own_layer: EditableLayer) -> None:
        with own_layer.editing(self.field, own_layer.part(self.field, "base")) as rule:
            rule[self.flag] = self.is_set


class RemoveRule(Edit):
    """Delete a rule of the own layer, or drop an inherited one."""

    field: str

    def apply(self, own_layer: EditableLayer) -> None:
        own_layer.remove(self.field, own_layer.part(self.field, "base"))


class RevertRule(Edit):
    """Go back to the rule that the lower layers have."""

    field: str

    def apply(self, own_layer: EditableLayer) -> None:
        own_layer.revert(self.field)


class AddEntry(Edit):
    """Add an entry to a lookup table. A lower layer's table is extended in the own layer."""

    table: str
    key: str
    value: str

    def apply(self, own_layer: EditableLayer) -> None:
        own = own_layer.get("tables", self.table)
        is_declared = any(self.table in layer.tables for layer in own_layer.layers)
        if is_declared and not isinstance(own, str):
            own_layer.put(["tables", self.table, self.key], self.value)
            return
        row = TableRow(self._file(own_layer, own or self.table), self.key, self.value)
        own_layer.rows = [
            *(it for it in own_layer.rows if (it.table, it.key) != (row.table, row.key)),
            row,
        ]

    def _file(self, own_layer: EditableLayer, name: str) -> str:
        """Name a table file from the own layer's folder, whichever layer declares it."""
        folder, tables = (
            own_layer.workspace.file.parent,
            DraftFiles(own_layer.workspace, own_layer.draft).tables,
        )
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


def apply_edit(workspace: Workspace, draft: Draft, edit: AnyEdit) -> Draft:
    """Return the draft with the edit made."""
    with draft_layers(workspace, draft) as layers:
        own_layer = EditableLayer(workspace, draft, layers)
        edit.apply(own_layer)
    with draft_layers(workspace, own_layer.draft):  # fails if the edit left the rules unreadable
        return own_layer.draft


def _condition(selector: str, test: _ConditionTest, value: str, is_skip: bool) -> tuple[str, str]:
    """Return a condition's key and chain.

    "is_not" also holds where the field is absent. A skip rule has no `unless`, so it uses `none`.
    """
    chain = f"{selector} | is({quoted(value)})" if test in ("is", "is_not") else selector
    if test in ("is", "exists"):
        return "when", chain
    return ("when", f"{chain} | none") if is_skip else ("unless", chain)


def _first_chain(selector: str, target: str, schema: Schema) -> str:
    """Return a new rule's chain, with the steps that give the shape which the schema asks for."""
    field = schema.field(target)
    if field and "years" in field.roles and field.type == "object":
        return f"{selector} | year_range | widest"
    is_single = target == "id" or "." in target or (field and not field.multiple)
    return f"{selector} | first" if is_single else selector


def _add_selector(rule: RuleData, selector: str, chain: str) -> None:
    """Add a selector to a rule: as a fallback for a single value, or as more values for a list."""
    if "fields" in rule:
        raise ConfigError("this field holds objects. Point at one of their parts.")
    sources = rule.setdefault("from", [])
    conditions = [key for key in ("when", "unless") if key in rule]
    is_plain = len(sources) == 1 and isinstance(sources[0], str) and not conditions
    if is_plain and not any(it.startswith(_MAY_GIVE_OBJECTS) for it in (sources[0], selector)):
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
    """Map to a target such as `images.url`, with one object for each group in the source."""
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
    """Rewrite a selector for a rule within `each`."""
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
    """Return the arguments of `pair`, if the fields are parallel lists such as names and roles."""
    if kind == "marc" or selector.startswith(_FROM_ANYWHERE) or _group_of(selector, kind):
        return {}
    if len(sources := rule.get("from", ())) == 1 and isinstance(sources[0], str):
        call = parse_call(segments_of(sources[0])[0])
        return dict(call.keywords) if call and call.name == "pair" else {}
    fields = rule.get("fields", {})
    is_plain = list(fields.values()) == [{"from": [". | first"]}]
    return {next(iter(fields)): rule["each"]} if is_plain else {}
