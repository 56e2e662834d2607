"""MARC selectors, such as `245$abnp`, `6..$x`, `008/35-37` or `264[ind2="1"]$b`.

All of a mapping's selectors are answered in one pass over the record, so each is given a slot in
the list of answers.
"""

import re
import string
from collections import Counter
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from operator import itemgetter
from typing import Any

from msgspec.structs import replace

from regesta.formats.format import FORMATS, parse
from regesta.formats.marc.selection import FAST, SLOW_PATH, Selection
from regesta.formats.marc.selector import FieldTest, Selector
from regesta.mapping.functions.lists import join
from regesta.mapping.functions.text import trim_end
from regesta.mapping.native.generate import Generated
from regesta.mapping.native.program import Program, Select, Step
from regesta.mapping.native.rules import Rules
from regesta.mapping.native.selectors.marc_members import as_members, with_members
from regesta.mapping.native.selectors.marc_punctuation import with_punctuation
from regesta.mapping.native.selectors.reader import Reading, Write, parse_foreign
from regesta.mapping.native.syntax import parse_literal, split
from regesta.model.record import Parsed, Record
from regesta.model.schema import Schema

_TEST = r'\[((?:"[^"]*"|[^\]"])*)\]'
_SELECTOR = re.compile(
    rf"(?P<tag>\d{{3}}-\d{{3}}|[0-9A-Za-z.]{{3}})?(?P<tests>(?:{_TEST})*)"
    r"(?:\$(?P<codes>[^\s$\[]+)|/(?P<start>\d{1,5})(?:-(?P<end>\d{1,5}))?)?"
)
_CONDITION = re.compile(r"(!?)\s*(ind1|ind2|for|\$\S)\s*(?:(!?=)(.+))?", re.DOTALL)
_OPTIONS = ("filing", "punctuated")
_HELP = 'Write it like 245$ab, 6..$x, 100-899, 008/35-37, LDR/6 or 264[ind2="1"]$b.'


@lru_cache(1024)
def parse_selector(text: str, within_field: bool = False) -> Selector:
    if text == "marcxml()" and not within_field:
        return Selector("marcxml")
    if within_field and text in ("ind1", "ind2", "tag"):
        return Selector(text)  # type: ignore[arg-type]
    found = _SELECTOR.fullmatch("" if within_field and text == "." else text)
    if within_field and (not found or found["tag"]):
        raise ValueError(f'within "each", write $a, $abc, ind1, ind2, tag or ".", not "{text}".')
    if not found or not (within_field or found["tag"]):
        raise ValueError(f'"{text}" is not a MARC selector. {_HELP}')
    conditions = [condition.strip() for condition in re.findall(_TEST, found["tests"])]
    selector = Selector(
        "joined",
        tags=_tags(found["tag"]) if found["tag"] else frozenset(),
        tests=tuple(_test(condition) for condition in conditions if condition not in _OPTIONS),
        filing="filing" in conditions,
        punctuated="punctuated" in conditions,
    )
    if selector.punctuated and (selector.filing or not found["codes"]):
        raise ValueError("[punctuated] needs subfields and no [filing]: 245[punctuated]$abnp.")
    is_control = [tag == "LDR" or tag.startswith("00") for tag in selector.tags]
    if found["codes"]:
        if is_control and all(is_control):
            raise ValueError(f"{found['tag']} has no subfields. {_HELP}")
        codes = _codes(found["codes"])
        return replace(selector, take="subfields" if len(codes) == 1 else "joined", codes=codes)
    if found["start"]:
        start, end = int(found["start"]), int(found["end"] or found["start"]) + 1
        if end <= start or (found["tag"] or "").isdigit() > any(is_control):
            raise ValueError(f'"{text}" selects no characters of a control field. {_HELP}')
        return replace(selector, take="span", start=start, end=end)
    return selector


def _tags(text: str) -> frozenset[str]:
    if "-" in text:
        first, last = map(int, text.split("-"))
        if first > last:
            raise ValueError(f"the range {text} runs backwards.")
        return frozenset(f"{number:03}" for number in range(first, last + 1))
    if re.fullmatch(r"\d[\dxX]*[xX]\d?", text):
        raise ValueError(f'write {re.sub("[xX]", ".", text)} for "any digit", not {text}.')
    a, b, c = (string.digits if mark == "." else mark for mark in text.replace("ldr", "LDR"))
    return frozenset(x + y + z for x in a for y in b for z in c)


def _codes(text: str) -> str:
    def spell_out(span: re.Match[str]) -> str:
        if span[1] > span[2]:
            raise ValueError(f"the range {span[0]} runs backwards.")
        return "".join(map(chr, range(ord(span[1]), ord(span[2]) + 1)))

    return re.sub(r"(\w)-(\w)", spell_out, text)


def _test(text: str) -> FieldTest:
    found = _CONDITION.fullmatch(text)
    if not found or (found[1] and found[3]):
        raise ValueError(
            f'[{text}] is not a test. Write [ind1="0"], [$4="aut","edt"], [$2!="gnd"], [$t], '
            '[!$t], [for="245"], [filing] or [punctuated].'
        )
    texts = split(found[4], ",") if found[4] else ()
    values = tuple(item if item.isdigit() else str(parse_literal(item)) for item in texts)
    if found[2].startswith("ind"):
        values = tuple(" " if value in ("", "#", "_", "\\") else value for value in values)
        if any(len(value) > 1 for value in values):
            raise ValueError('an indicator is one character. For several, write [ind2="1","4"].')
    return FieldTest(found[2], values, negated=bool(found[1]) or found[3] == "!=")


class _Slots:
    """The selectors for the record, or for one kind of field."""

    def __init__(self, within_field: bool) -> None:
        self._within_field = within_field
        self._written: dict[tuple[Selector, _Slots | None], int] = {}
        self._booked: dict[tuple[Selector, _Slots | None], int] = {}

    def select(self, text: str, languages: bool) -> Select:
        selector = parse_selector(text, self._within_field)
        if not selector.punctuated:
            return self._add(text, selector, None)
        selector, punctuate = with_punctuation(selector)
        fields = self._add(text, selector, None)
        return replace(
            fields, read=lambda node: punctuate(fields.read(node)), with_step=None, finish=punctuate
        )

    def cells(self, text: str) -> Callable[[Any], list[Any]]:
        raise ValueError('in MARC, use "each" to keep the subfields of one field together.')

    def inner(self) -> "_Slots":
        if self._within_field:
            raise ValueError('MARC fields do not nest, so "each" cannot stand within "each".')
        return _Slots(within_field=True)

    def matches(self, text: str, inner: "_Slots") -> Select:
        return self._add(text, _whole_fields(text), inner)

    def selectors(self, booked: bool = False) -> tuple[Selector, ...]:
        """As they were written, or as generated code has booked them."""
        return tuple(
            replace(selector, take="parts", parts=inner.selectors(booked)) if inner else selector
            for selector, inner in (self._booked if booked else self._written)
        )

    def _add(self, text: str, selector: Selector, inner: "_Slots | None") -> Select:
        read = itemgetter(self._written.setdefault((selector, inner), len(self._written)))

        def with_step(step: Step) -> Select | None:
            wanted = _including(selector, step)
            if wanted is None:
                return None
            return Select(text, read, True, partial(self._book, wanted, inner), None, wanted)

        book_slot = partial(self._book, selector, inner)
        return Select(text, read, inner is None, book_slot, with_step, selector)

    def of_members(self, selector: Selector) -> Select:
        """For generated code only."""
        return Select("", list, True, partial(self._book, selector, None))

    def _book(self, selector: Selector, inner: "_Slots | None") -> int:
        return self._booked.setdefault((selector, inner), len(self._booked))

    def cancel_bookings(self) -> None:
        self._booked.clear()
        for _, inner in self._written:
            if inner:
                inner.cancel_bookings()


def _including(selector: Selector, step: Step) -> Selector | None:
    """The scanner can trim and join, and then makes far fewer strings."""
    has_only_data = selector.tags and all(tag.isdigit() and tag >= "010" for tag in selector.tags)
    if selector.take not in ("subfields", "joined") or not has_only_data:
        return None
    if step.function is trim_end and step.arguments[0].isascii():
        return replace(selector, trim_end=step.arguments[0])
    if step.function is join and step.arguments == (" ",):
        return replace(selector, take="text")
    return None


def _whole_fields(text: str) -> Selector:
    selector = parse_selector(text)
    if selector.take != "joined" or selector.codes:
        raise ValueError(f'name whole fields here, such as 700 or 541[ind1="0"], not {text}.')
    return selector


class MarcReader:
    example_format = "marctext"
    read: Callable[[Record], Reading]

    def __init__(self, rules: Rules, warnings: Counter[str]) -> None:
        self.root = _Slots(within_field=False)
        self._warnings = warnings
        self.hidden: list[Selector] = []
        for written in rules.hide:
            with written.origin.blamed():
                self.hidden += map(_whole_fields, split(written.text, ","))

    def seal(self) -> None:
        self.selectors = self.root.selectors()
        self._booked = self._as_booked()
        self.read = self._booked.read if FAST else self._read_and_warn

    def for_json(
        self, program: Program, schema: Schema | None
    ) -> tuple[Callable[[Record], Reading], Generated] | None:
        if not FAST:
            return None
        self.root.cancel_bookings()
        code = Generated(with_members(program, schema, self.root.of_members))
        return self._as_booked().read, code

    def writer(self, program: Program) -> Write | None:
        document = as_members(program) if FAST else None
        return Selection([document], self.hidden).write if document else None

    def _as_booked(self) -> Selection:
        return Selection(self.root.selectors(booked=True), self.hidden, self._parse)

    def _read_and_warn(self, record: Record) -> Reading:
        self._warnings[SLOW_PATH] += 1
        return self._booked.read(record)

    def read_plainly(self, record: Record) -> Reading:
        return self._selection.read_slowly(record)

    @cached_property
    def _selection(self) -> Selection:
        return Selection(self.selectors, self.hidden, self._parse)

    def body(self, record: Record) -> Any:
        return self._selection.visible(self._parse(record).body)

    def raw(self) -> Callable[[Record], str]:
        raise ValueError("raw() would show hidden fields and MARC-8. Write marcxml().")

    def _parse(self, record: Record) -> Parsed:
        is_marc = FORMATS[record.context.format].family == "marc"
        return parse(record) if is_marc else parse_foreign(record, "marc")
