"""MARC selectors, such as `245$abnp`, `6..$x`, `008/35-37` or `264[ind2="1"]$b`.

The MARC scanner answers all of a mapping's selectors in one pass over the record, so each selector
has a slot in the list of results. Simple rules are left to the scanner altogether, which writes
them as members of the JSON document. Their values then never become Python objects, which is most
of what such a rule costs.
"""

import re
import string
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from itertools import groupby
from operator import itemgetter
from typing import Any

from msgspec.structs import replace

from regesta.formats.format import FORMATS, parse
from regesta.formats.marc.selection import FAST, SLOW_PATH, MarcSelection
from regesta.formats.marc.selector import FieldTest, Finish, Member, Selector
from regesta.mapping.functions.lists import default, first, join
from regesta.mapping.functions.lookup import lookup
from regesta.mapping.functions.text import trim_end
from regesta.mapping.native.codegen import GeneratedCode
from regesta.mapping.native.program import (
    AS_TEXT,
    NAMED_BY_DATA,
    Chain,
    Either,
    Input,
    Program,
    ProgramField,
    Select,
    Step,
)
from regesta.mapping.native.rules import Rules
from regesta.mapping.native.selectors.punctuation import with_punctuation
from regesta.mapping.native.selectors.reader import ReadResult, WriteDocuments, parse_foreign
from regesta.mapping.native.syntax import parse_literal, split
from regesta.mapping.protocol import Remarks
from regesta.model.document import CHILDREN, DELETED, Outcome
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

# The fields that Python reads after mapping, so that the scanner must not write them as JSON.
_READ_AFTERWARDS = ("id", "record_id", DELETED, CHILDREN)
_CACHE_SIZE = 512  # results of each step, as dates, places and headings repeat

_Misses = Counter[tuple[str, str]]  # by lookup table and value


class MarcReader:
    """The reader for MARC in any of its serialisations."""

    example_format = "marctext"
    read: Callable[[Record], ReadResult]

    def __init__(self, rules: Rules, warnings: Counter[str]) -> None:
        self.root = _MarcSelectors(within_field=False)
        self._warnings = warnings
        self.hidden: list[Selector] = []
        for written in rules.hide:
            with written.origin.locating_errors():
                self.hidden += map(_whole_fields, split(written.text, ","))

    def prepare(self) -> None:
        self.selectors = self.root.selectors()
        self._reserved = self._reserved_selection()
        self.read = self._reserved.read if FAST else self._read_and_warn

    def for_json(
        self, program: Program, schema: Schema | None
    ) -> tuple[Callable[[Record], ReadResult], GeneratedCode] | None:
        if not FAST:
            return None
        self.root.cancel_reservations()
        code = GeneratedCode(_with_members(program, schema, self.root.of_members))
        return self._reserved_selection().read, code

    def writer(self, program: Program) -> WriteDocuments | None:
        misses: _Misses = Counter()
        document = _as_members(program, misses) if FAST else None
        return _DocumentWriter(MarcSelection([document], self.hidden), misses) if document else None

    def _reserved_selection(self) -> MarcSelection:
        return MarcSelection(self.root.selectors(reserved=True), self.hidden, self._parse)

    def _read_and_warn(self, record: Record) -> ReadResult:
        self._warnings[SLOW_PATH] += 1
        return self._reserved.read(record)

    def read_plainly(self, record: Record) -> ReadResult:
        return self._selection.read_slowly(record)

    @cached_property
    def _selection(self) -> MarcSelection:
        return MarcSelection(self.selectors, self.hidden, self._parse)

    def body(self, record: Record) -> Any:
        return self._selection.visible(self._parse(record).body)

    def raw(self) -> Callable[[Record], str]:
        raise ValueError("raw() would show hidden fields and MARC-8. Write marcxml().")

    def _parse(self, record: Record) -> Parsed:
        is_marc = FORMATS[record.context.format].family == "marc"
        return parse(record) if is_marc else parse_foreign(record, "marc")


@lru_cache(1024)
def parse_selector(text: str, within_field: bool = False) -> Selector:
    """Parse a selector for the record, or for one field within `each`."""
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


def _whole_fields(text: str) -> Selector:
    selector = parse_selector(text)
    if selector.take != "joined" or selector.codes:
        raise ValueError(f'name whole fields here, such as 700 or 541[ind1="0"], not {text}.')
    return selector


class _MarcSelectors:
    """Makes the selectors for the record or for one kind of field, and gives each its slot."""

    def __init__(self, within_field: bool) -> None:
        self._within_field = within_field
        self._written: dict[tuple[Selector, _MarcSelectors | None], int] = {}
        self._reserved: dict[tuple[Selector, _MarcSelectors | None], int] = {}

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

    def inner(self) -> "_MarcSelectors":
        if self._within_field:
            raise ValueError('MARC fields do not nest, so "each" cannot stand within "each".')
        return _MarcSelectors(within_field=True)

    def matches(self, text: str, inner: "_MarcSelectors") -> Select:
        return self._add(text, _whole_fields(text), inner)

    def selectors(self, reserved: bool = False) -> tuple[Selector, ...]:
        """Return the selectors as they were written, or those that generated code has reserved."""
        return tuple(
            replace(selector, take="parts", parts=inner.selectors(reserved)) if inner else selector
            for selector, inner in (self._reserved if reserved else self._written)
        )

    def _add(self, text: str, selector: Selector, inner: "_MarcSelectors | None") -> Select:
        read = itemgetter(self._written.setdefault((selector, inner), len(self._written)))

        def with_step(step: Step) -> Select | None:
            wanted = _with_step(selector, step)
            if wanted is None:
                return None
            return Select(text, read, True, partial(self._reserve, wanted, inner), None, wanted)

        reserve_slot = partial(self._reserve, selector, inner)
        return Select(text, read, inner is None, reserve_slot, with_step, selector)

    def of_members(self, selector: Selector) -> Select:
        """Return a selector for members that the scanner writes. Only generated code can use it."""
        return Select("", list, True, partial(self._reserve, selector, None))

    def _reserve(self, selector: Selector, inner: "_MarcSelectors | None") -> int:
        return self._reserved.setdefault((selector, inner), len(self._reserved))

    def cancel_reservations(self) -> None:
        self._reserved.clear()
        for _, inner in self._written:
            if inner:
                inner.cancel_reservations()


def _with_step(selector: Selector, step: Step) -> Selector | None:
    """Return the selector with `trim_end` or `join` done by the scanner, which spares strings."""
    has_only_data = selector.tags and all(tag.isdigit() and tag >= "010" for tag in selector.tags)
    if selector.take not in ("subfields", "joined") or not has_only_data:
        return None
    if step.function is trim_end and step.arguments[0].isascii():
        return replace(selector, trim_end=step.arguments[0])
    if step.function is join and step.arguments == (" ",):
        return replace(selector, take="text")
    return None


class _DocumentWriter:
    """Has the scanner write whole documents, and counts the lookup misses of those alone.

    The scanner may decline a record after it has looked values up, and `apply` then counts that
    record's misses. So its lookups count in `pending`, which is set aside after each record.
    """

    def __init__(self, selection: MarcSelection, pending: _Misses) -> None:
        self._selection = selection
        self._pending = pending

    def __call__(self, records: Sequence[Record], remarks: Remarks) -> list[Outcome | None]:
        pending = self._pending
        misses: list[tuple[int, tuple[str, str], int]] = []  # with each record's position

        def one_at_a_time() -> Iterator[Record]:
            for position, record in enumerate(records):
                yield record
                if pending:
                    misses.extend([(position, *item) for item in pending.items()])
                    pending.clear()

        outcomes = self._selection.write(one_at_a_time(), remarks.repairs)
        for position, miss, times in misses:
            if outcomes[position]:
                remarks.misses[miss] += times
        return outcomes


def _with_members(
    program: Program, schema: Schema | None, select: Callable[[Selector], Select]
) -> Program:
    """Return the program with each series of rules that the scanner can write made into one.

    Its documents can only be encoded as JSON.
    """
    if any(field.name == NAMED_BY_DATA for field in program.fields):
        return program
    needed = {need for field in program.fields for need in field.needs}
    needed |= {need for skip in program.skips for need in skip.needs}
    members = {
        field: member
        for field in program.fields
        if field not in needed and _needs_no_check(field, schema) and (member := _member(field))
    }
    fields: list[ProgramField] = []
    for are_members, group in groupby(_hidden_last(program.fields, members), members.__contains__):
        adjacent = list(group)
        if are_members:
            operand = select(Selector("members", members=tuple(map(members.__getitem__, adjacent))))
            chain = Chain(adjacent[0].origin, (operand,))
            adjacent = [
                replace(adjacent[0], chains=(chain,), single=False, repeats=True, is_pair=True)
            ]
        fields += adjacent
    return replace(program, fields=tuple(fields))


def _as_members(program: Program, misses: _Misses) -> Selector | None:
    """Return one selector for the whole document, if it has an id and the scanner can write all."""
    names = {field.name for field in program.fields}
    has_id = any(field.name == "id" and field.single for field in program.fields)
    if program.skips or not has_id or names & {NAMED_BY_DATA, DELETED, CHILDREN}:
        return None
    wanted = [None if it.hidden else _member(it, misses) for it in program.fields]
    members = tuple(filter(None, wanted))
    return Selector("members", members=members) if len(members) == len(wanted) else None


def _hidden_last(
    fields: Sequence[ProgramField], members: dict[ProgramField, Member]
) -> Iterator[ProgramField]:
    """Move hidden fields behind the members around them, so that those stay in one series."""
    waiting: list[ProgramField] = []
    for field in fields:
        if field.hidden:
            waiting.append(field)
            continue
        if field not in members:
            yield from waiting
            waiting.clear()
        yield field
    yield from waiting


def _needs_no_check(field: ProgramField, schema: Schema | None) -> bool:
    if field.hidden or field.required or field.name in _READ_AFTERWARDS:
        return False
    if schema is None:
        return True
    listed = schema.field(field.name)
    if listed is None:
        return schema.open and field.name != schema.key
    return (field.single or listed.multiple) and not listed.required and field.name != schema.key


def _member(field: ProgramField, misses: _Misses | None = None) -> Member | None:
    """Return the field as a member that the scanner writes, or None if it cannot.

    Lookups count their misses in `misses`, and are not allowed without it.
    """
    chains, fallback = _without_default(field)
    if field.single and len(chains) > 1:  # a value that goes unused must not count as a miss
        misses = None
    wanted = [each for chain in chains for each in _member_selectors(chain, field.single, misses)]
    if len(found := tuple(filter(None, wanted))) < len(wanted):
        return None
    return Member(field.name, found, field.single, field.repeats, fallback, field.required)


def _without_default(field: ProgramField) -> tuple[Sequence[Chain], str]:
    chain, *others = field.chains
    steps = _without_first(chain.steps, field.single)
    if not others and steps and steps[-1].function is default and (text := steps[-1].arguments[0]):
        return [replace(chain, steps=tuple(steps[:-1]))], text
    return field.chains, ""


def _without_first(steps: Sequence[Step], only_first: bool) -> Sequence[Step]:
    return steps[:-1] if only_first and steps and steps[-1].function is first else steps


def _member_selectors(
    operand: Input, only_first: bool, misses: _Misses | None
) -> list[Selector | None]:
    """Return the selectors whose texts, in order, are the input's values.

    None in the list stands for a part that the scanner cannot do.
    """
    if isinstance(operand, Select) and operand.is_text:
        return [None if operand.finish else operand.selector]
    if isinstance(operand, Either) and only_first:
        return [
            each for part in operand.alternatives for each in _member_selectors(part, True, None)
        ]
    if not isinstance(operand, Chain) or operand.when or operand.unless:
        return [None]
    chain = operand.with_first_step_selected()
    does_nothing = chain.steps == (AS_TEXT,)  # as selectors give nothing but text
    steps = () if does_nothing else _without_first(chain.steps, only_first)
    looks_up = any(step.function is lookup for step in steps)
    if not all(map(_is_text_step, steps)) or (looks_up and misses is None):
        return [None]
    only_first &= not steps
    inner = [each for part in chain.inputs for each in _member_selectors(part, only_first, misses)]
    then = tuple(_as_finish(step, misses) for step in steps)
    return [each and replace(each, then=each.then + then) for each in inner]


def _is_text_step(step: Step) -> bool:
    """Tell whether a step is a built-in one that turns one text into texts."""
    return step.gives in ("text", "texts") and not (step.traits.whole or step.traits.on_empty)


def _as_finish(step: Step, misses: _Misses | None) -> Finish:
    function, arguments = step.function, step.arguments
    if not arguments:
        return function
    if function is lookup:
        table = replace(arguments[0], misses=misses)
        known, options = table.entries.get, arguments[1:]
        return lambda text: known(text) or lookup(text, table, *options)
    return lru_cache(_CACHE_SIZE)(lambda text: function(text, *arguments))
