"""Evaluates all of a mapping's MARC selectors in one pass over each record."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from regesta.formats.format import parse
from regesta.formats.marc.marcxml import to_marcxml
from regesta.formats.marc.record import LEADER_TAG, ControlField, MarcRecord
from regesta.formats.marc.selector import (
    Member,
    Selected,
    Selector,
    apply_steps,
    members_json,
    passes,
    take,
)
from regesta.model.document import Outcome
from regesta.model.record import Parsed, Record

SLOW_PATH = "MARC is read on the slow path. Reinstall regesta with a C compiler to speed it up."

try:
    from regesta.formats.marc.compiled.scanner import Scanner
except ImportError:  # installed without a C compiler
    FAST = False
else:
    FAST = True


class MarcSelection:
    """A set of selectors, evaluated by the compiled scanner where possible and else in Python.

    Fields that match one of `hidden`, by tag and tests, are seen by no selector.
    """

    def __init__(
        self,
        selectors: Sequence[Selector],
        hidden: Sequence[Selector] = (),
        parse: Callable[[Record], Parsed] = parse,
    ) -> None:
        self._parse = parse
        self.selectors = tuple(selectors)
        self.hidden = tuple(hidden)
        self._scanner = Scanner(self.selectors, self.hidden) if FAST else None
        of_members = [it for each in selectors for one in each.members for it in one.selectors]
        self._all = (*selectors, *of_members)
        self._by_tag: dict[str, list[int]] = {}
        for index, selector in enumerate(self._all):
            for tag in selector.tags if selector.take != "marcxml" else ():
                self._by_tag.setdefault(tag, []).append(index)

    def read(self, record: Record) -> Selected:
        """Parse a record in any MARC format and evaluate the selectors. Raises BadRecord."""
        selected = self._scanner.read(record) if self._scanner else None
        return selected or self.read_slowly(record)

    def write(self, records: Iterable[Record], repairs: Counter[str]) -> list[Outcome | None]:
        """Write whole documents in compiled code, if the one selector's members make them.

        None stands for a record that must go through `read`.
        """
        return self._scanner.write(records, repairs) if self._scanner else [None for _ in records]

    def read_slowly(self, record: Record) -> Selected:
        """Do what `read` does, but always in Python."""
        parsed = self._parse(record)
        values = self.answer(parsed.body) if parsed.body else [()] * len(self.selectors)
        return Selected(values, parsed.header, parsed.deleted, parsed.repairs)

    def answer(self, marc: MarcRecord) -> list[Any]:
        """Return each selector's values from a parsed record."""
        values = self._answer_each(self.visible(marc))
        of_members = iter(values[len(self.selectors) :])

        def texts_of(member: Member) -> list[str]:
            return [it for each in member.selectors for it in apply_steps(each, next(of_members))]

        for index, selector in enumerate(self.selectors):
            if selector.take == "members":
                values[index] = members_json((each, texts_of(each)) for each in selector.members)
        return values[: len(self.selectors)]

    def _answer_each(self, marc: MarcRecord) -> list[Any]:
        values = [[to_marcxml(marc)] if s.take == "marcxml" else [] for s in self._all]
        for field in (ControlField(LEADER_TAG, marc.leader), *marc.fields):
            for index in self._by_tag.get(field.tag, ()):
                values[index] += take(self._all[index], field, marc)
        return [
            [" ".join(found)] if found and selector.take == "text" else found or ()
            for selector, found in zip(self._all, values, strict=True)
        ]

    def visible(self, marc: MarcRecord) -> MarcRecord:
        """Return the record without its hidden fields."""
        fields = marc.fields
        for selector in self.hidden:
            fields = [
                f for f in fields if not (f.tag in selector.tags and passes(f, selector.tests))
            ]
        return MarcRecord(marc.leader, fields)
