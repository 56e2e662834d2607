"""What a person can do to the rules without typing them. Each edit is applied to a `Sheet`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from msgspec import Struct

from regesta.editor import pointing
from regesta.editor.palette import written_step
from regesta.editor.parts import SKIP, Data, pieces_of, traits_of
from regesta.editor.sheet import Sheet
from regesta.editor.table_files import looked_up
from regesta.errors import ConfigError
from regesta.mapping.native.syntax import quoted

Place = list[str | int]  # "base" or "append", and then the keys of the long form
Test = Literal["exists", "none", "is", "is_not"]


class Edit(Struct, tag=True, tag_field="edit", forbid_unknown_fields=True):
    def apply(self, sheet: Sheet) -> None:
        raise NotImplementedError


class Point(Edit):
    """Make a rule, or add to one. A preset's rule keeps its values, and these come after them."""

    field: str
    selector: str

    def apply(self, sheet: Sheet) -> None:
        is_whole = self.field in sheet.parts or "." not in self.field
        name = self.field if is_whole else self.field.partition(".")[0]
        parts = sheet.parts.get(name)
        if parts and parts[-1].section != "inherited":
            with sheet.changing(name, parts[-1]) as rule:
                self._add(rule, name, sheet)
        else:
            self._add(rule := {}, name, sheet)
            sheet.write("append" if parts else "fields", name, rule)

    def _add(self, rule: Data, name: str, sheet: Sheet) -> None:
        schema = sheet.subject.schema
        if name == self.field:
            chain = pointing.first_chain(self.selector, name, schema)
            pointing.add_selector(rule, self.selector, chain)
        else:
            pointing.add_to_objects(rule, self.field, self.selector, schema, sheet.format)


class _OfPlace(Edit):
    field: str
    place: Place

    @contextmanager
    def _holder(self, sheet: Sheet) -> Iterator[list[Any]]:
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
    def _pieces(self, sheet: Sheet) -> Iterator[list[str]]:
        """The chain at the place. Without its selectors it is taken away."""
        with self._holder(sheet) as (*_, holder):
            key = self.place[-1]
            old = holder.get(key, "") if key == "then" else holder[key]
            pieces, line_break = pieces_of(old), re.search(r"\n *\| | \|\n *", old)
            yield pieces
            bar = line_break[0] if line_break else " | "
            if chain := bar.join(filter(None, pieces)) if key == "then" or pieces[0] else "":
                holder[key] = chain
            else:
                del holder[key]


class SetPiece(_OfPlace):
    """Retype a chain's selectors or one of its steps. No text takes it away."""

    index: int
    text: str

    def apply(self, sheet: Sheet) -> None:
        with self._pieces(sheet) as pieces:
            pieces[self.index] = self.text.strip()


class MoveStep(_OfPlace):
    """It changes places with the one before it."""

    index: int

    def apply(self, sheet: Sheet) -> None:
        with self._pieces(sheet) as pieces:
            pieces.insert(self.index - 1, pieces.pop(self.index))


class AddStep(_OfPlace):
    """It goes before a closing `first` or the like, so that the field keeps its shape."""

    name: str
    arguments: dict[str, str] = {}

    def apply(self, sheet: Sheet) -> None:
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


class AddCondition(_OfPlace):
    """The place is that of an entry of `from`, or of a block's `when`."""

    selector: str
    test: Test
    value: str = ""

    def apply(self, sheet: Sheet) -> None:
        with self._holder(sheet) as trail:
            key, block = self.place[-1], trail[-1]
            if isinstance(block, list) and len(block) > 1:
                block[key] = {"from": [block[key]]}  # type: ignore[index]
                block = block[key]  # type: ignore[index]
            elif isinstance(block, list):
                block = trail[-2]
            around = [it for it in trail if isinstance(it, dict) and it is not block]
            each = next((it["each"] for it in reversed(around) if "each" in it), None)
            selector = pointing.seen_from(each, self.selector, sheet.format)
            key, chain = _condition(selector, self.test, self.value, self.field.startswith(SKIP))
            block.setdefault(key, []).append(chain)


class AddSkip(Edit):
    name: str
    selector: str
    test: Test
    value: str = ""

    def apply(self, sheet: Sheet) -> None:
        if sheet.parts.get(SKIP + self.name):
            raise ConfigError(f'there is a skip "{self.name}" already. Choose another name.')
        _, chain = _condition(self.selector, self.test, self.value, is_skip=True)
        sheet.write("skip", self.name, {"when": [chain]})


def _condition(selector: str, test: Test, value: str, is_skip: bool) -> tuple[str, str]:
    """ "Is not" also holds where the field is absent. A skip has no `unless` to say so with."""
    chain = f"{selector} | is({quoted(value)})" if test in ("is", "is_not") else selector
    if test in ("is", "exists"):
        return "when", chain
    return ("when", f"{chain} | none") if is_skip else ("unless", chain)


class SetFlag(Edit):
    field: str
    flag: Literal["required", "hidden", "repeats"]
    is_set: bool

    def apply(self, sheet: Sheet) -> None:
        with sheet.changing(self.field, sheet.part(self.field, "base")) as rule:
            rule[self.flag] = self.is_set


class Remove(Edit):
    """An own rule is deleted, and an inherited one dropped."""

    field: str

    def apply(self, sheet: Sheet) -> None:
        sheet.remove(self.field, sheet.part(self.field, "base"))


class Revert(Edit):
    """Back to what the lower layers say."""

    field: str

    def apply(self, sheet: Sheet) -> None:
        sheet.revert(self.field)
