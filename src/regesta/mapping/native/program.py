"""A mapping with every name resolved: what is generated as code, and what is traced."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from regesta.errors import BadRecord
from regesta.formats.marc.selector import Selector
from regesta.mapping.origin import Origin
from regesta.mapping.step import StepTraits
from regesta.model.record import Header, Record

Values = list[Any]

NAMED_BY_DATA = "*"  # the rule whose objects are spread over the document

_MARC_TEST = re.compile(r"\[[^\]]*\]")
_HEADER_ID = re.compile(r'meta\(\s*"(local_)?id"\s*\)')


class Select(Struct, frozen=True):
    """Takes values from the current node: the record, or one match of an `each`."""

    text: str
    read: Callable[[Any], Values]
    is_text: bool = True
    # For generated code, where one pass answers all selectors: books a place in that answer.
    book_slot: Callable[[], int] | None = None
    # The same selector with a step already applied, if that pass can do it. A step on the whole
    # list is applied again to what several selectors give, so it must be associative.
    with_step: Callable[["Step"], "Select | None"] | None = None
    selector: Selector | None = None  # what that pass is asked
    # For generated code, to spare a call: a list, and the place in it of what now does the reading.
    read_by: tuple[list[Callable[[Any], Values]], int] | None = None
    finish: Callable[[Any], Values] | None = None  # makes the values of a booked place's answer


class RecordSelect(Struct, frozen=True):
    """Takes values from the record as a whole, or from its envelope."""

    text: str
    read: Callable[[Record, Header | None], Values]
    is_text: bool = True


class Constant(Struct, frozen=True):
    text: str
    values: Values
    is_text: bool = True


class FieldValues(Struct, frozen=True):
    text: str
    field: "ProgramField"

    @property
    def is_text(self) -> bool:
        return self.field.is_text


class Template(Struct, frozen=True):
    """The first value of each part, strung together; nothing if a part is empty."""

    text: str
    parts: tuple[Constant | FieldValues, ...]
    is_text: bool = True


class Either(Struct, frozen=True):
    """The first of the alternatives that gives a value."""

    alternatives: tuple["Input", ...]
    is_text: bool


class Each(Struct, frozen=True):
    """One object for each node that `matches` give; with none, one for the current node."""

    matches: tuple[tuple[Select, ...], ...]  # each entry holds alternatives
    fields: tuple["ProgramField", ...]
    is_text: bool = False


class Step(Struct, frozen=True):
    text: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    traits: StepTraits
    wants_text: bool  # other values are turned into text first
    # How far the result can be trusted: tidy text or None, that or a list of it, or not at all.
    # A step on the whole list gives "same" (what it got, or text), "texts" or "any".
    gives: Literal["text", "texts", "same", "any"]

    def gives_text(self, got_text: bool) -> bool:
        return got_text or self.wants_text if self.gives == "same" else self.gives != "any"


class Chain(Struct, frozen=True):
    origin: Origin
    inputs: tuple["Input", ...]
    steps: tuple[Step, ...] = ()
    when: tuple["Chain", ...] = ()
    unless: tuple["Chain", ...] = ()

    @property
    def is_text(self) -> bool:
        is_text = all(source.is_text for source in self.inputs)
        for step in self.steps:
            is_text = step.gives_text(is_text)
        return is_text

    @property
    def is_single(self) -> bool:
        if self.steps:
            return self.steps[-1].traits.single
        (first, *others) = self.inputs
        if isinstance(first, Each):
            return not first.matches
        return not others and isinstance(first, Chain) and first.is_single

    def with_first_step_selected(self) -> "Chain":
        """Leave the first step to the selectors, if they can all do it."""
        inputs = []
        for source in self.inputs:
            can = self.steps and isinstance(source, Select) and source.with_step
            if not (can and (doing_it := can(self.steps[0]))):
                return self
            inputs.append(doing_it)
        is_done = len(inputs) == 1 or not self.steps[0].traits.whole
        return replace(self, inputs=tuple(inputs), steps=self.steps[is_done:])


Input = Select | RecordSelect | Constant | FieldValues | Template | Either | Each | Chain


class ProgramField(Struct, frozen=True, eq=False):
    name: str
    path: str  # the name, after those of the objects around it
    chains: tuple[Chain, ...]  # for a single value, each is a fallback for those before it
    needs: tuple["ProgramField", ...]  # the fields beside it that it reads
    is_text: bool
    single: bool
    required: bool
    hidden: bool
    repeats: bool
    is_pair: bool = False  # its two values are a name and what is to stand under that name

    def missing(self) -> BadRecord:
        names = [*dict.fromkeys(_selector_names(self.chains))]
        listed = " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
        detail = f"the record has no usable {listed}" if names else str(self.origin)
        return BadRecord(f'no value for the required field "{self.path}"', detail)

    @property
    def origin(self) -> Origin:
        return self.chains[0].origin

    @property
    def copies_distinct_values(self) -> bool:
        match self.chains:
            case (Chain(inputs=(FieldValues(field=source),), steps=()),):
                return not source.repeats
        return False


class Skip(Struct, frozen=True):
    name: str
    conditions: tuple[Chain, ...]
    needs: tuple[ProgramField, ...]


class Program(Struct, frozen=True):
    fields: tuple[ProgramField, ...]
    skips: tuple[Skip, ...]

    @property
    def identity(self) -> tuple[ProgramField, ...]:
        """The fields that a deletion has."""
        return tuple(field for field in self.fields if field.name in ("id", "record_id"))


def _selector_names(inputs: Iterable[Input]) -> Iterator[str]:
    """The parts of a record that these inputs read, also through other fields."""
    for source in inputs:
        match source:
            case Select():
                yield _MARC_TEST.sub("", source.text) if source.selector else source.text
            case RecordSelect():
                yield "OAI identifier" if _HEADER_ID.fullmatch(source.text) else source.text
            case FieldValues():
                yield from _selector_names(source.field.chains)
            case Template():
                yield from _selector_names(source.parts)
            case Either():
                yield from _selector_names(source.alternatives)
            case Each(matches=()):
                yield from _selector_names(it for field in source.fields for it in field.chains)
            case Each():
                yield from _selector_names(it for group in source.matches for it in group)
            case Chain(when=()):  # one with a condition is for special cases
                yield from _selector_names(source.inputs)


def step_failure(step: Step, origin: Origin, error: BaseException) -> BadRecord:
    return BadRecord(f"{origin}: {step.text} failed", f"{type(error).__name__}: {error}")


def selector_failure(error: BaseException) -> BadRecord:
    return BadRecord("a selector failed", f"{type(error).__name__}: {error}")


AS_TEXT = Step(
    "as text", list, (), StepTraits(whole=True, inline="{}"), wants_text=True, gives="texts"
)
