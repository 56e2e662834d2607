"""Programs: a mapping's rules with every name resolved, for `codegen` and `interpreter` to run."""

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

NAMED_BY_DATA = "*"  # the rule that gives objects whose members become fields of the document

_MARC_TEST = re.compile(r"\[[^\]]*\]")
_HEADER_ID = re.compile(r'meta\(\s*"(local_)?id"\s*\)')


class Select(Struct, frozen=True):
    """A selector that reads the current node: the record, or one match of an `each`."""

    text: str
    read: Callable[[Any], Values]
    is_text: bool = True
    # The other members are shortcuts for generated code.
    # Where one pass over the record answers all selectors: reserves a slot in its list of results.
    reserve_slot: Callable[[], int] | None = None
    # Gives the same selector with a step already applied, if that pass can do the step. A step on
    # the whole list is applied again to what several selectors give, so it must be associative.
    with_step: Callable[["Step"], "Select | None"] | None = None
    selector: Selector | None = None  # what that pass is asked for
    # A list and an index in it, where the current `read` is found without a further call.
    read_by: tuple[list[Callable[[Any], Values]], int] | None = None
    finish: Callable[[Any], Values] | None = None  # turns the content of the slot into values


class RecordSelect(Struct, frozen=True):
    """A selector that reads the record as a whole, or its envelope."""

    text: str
    read: Callable[[Record, Header | None], Values]
    is_text: bool = True


class Constant(Struct, frozen=True):
    """Fixed values, from `value(…)` or `param(…)`."""

    text: str
    values: Values
    is_text: bool = True


class FieldValues(Struct, frozen=True):
    """The values of another field, from `field(…)`."""

    text: str
    field: "ProgramField"

    @property
    def is_text(self) -> bool:
        return self.field.is_text


class Template(Struct, frozen=True):
    """The first value of each part, joined into one text. It gives nothing if a part is empty."""

    text: str
    parts: tuple[Constant | FieldValues, ...]
    is_text: bool = True


class Either(Struct, frozen=True):
    """The first of the alternatives that gives a value."""

    alternatives: tuple["Input", ...]
    is_text: bool


class Each(Struct, frozen=True):
    """An object for each node that `matches` select or, without those, for the current node."""

    matches: tuple[tuple[Select, ...], ...]  # each entry holds alternatives
    fields: tuple["ProgramField", ...]
    is_text: bool = False


class Step(Struct, frozen=True):
    """A step's function with its converted arguments."""

    text: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    traits: StepTraits
    wants_text: bool  # other values are turned into text first
    # What the result is known to be: tidy text or None, that or a list of it, or anything.
    # A step on the whole list gives "same" (what it got, or text), "texts" or "any".
    gives: Literal["text", "texts", "same", "any"]

    def gives_text(self, got_text: bool) -> bool:
        return got_text or self.wants_text if self.gives == "same" else self.gives != "any"


class Chain(Struct, frozen=True):
    """Inputs whose values pass through steps, if the conditions allow it."""

    origin: Origin
    inputs: tuple["Input", ...]
    steps: tuple[Step, ...] = ()
    when: tuple["Chain", ...] = ()
    unless: tuple["Chain", ...] = ()

    @property
    def is_text(self) -> bool:
        is_text = all(operand.is_text for operand in self.inputs)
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
        """Return the chain with its first step done by the selectors, if they can all do it."""
        inputs = []
        for operand in self.inputs:
            with_step = self.steps and isinstance(operand, Select) and operand.with_step
            if not (with_step and (combined := with_step(self.steps[0]))):
                return self
            inputs.append(combined)
        is_done = len(inputs) == 1 or not self.steps[0].traits.whole
        return replace(self, inputs=tuple(inputs), steps=self.steps[is_done:])


Input = Select | RecordSelect | Constant | FieldValues | Template | Either | Each | Chain


class ProgramField(Struct, frozen=True, eq=False):
    """A field of the document or of an object within it, with the chains that fill it."""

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
        """Return the reject for a record that gives this required field no value."""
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
            case (Chain(inputs=(FieldValues(field=operand),), steps=()),):
                return not operand.repeats
        return False


class Skip(Struct, frozen=True):
    """A rule that skips a record if all its conditions are met."""

    name: str
    conditions: tuple[Chain, ...]
    needs: tuple[ProgramField, ...]


class Program(Struct, frozen=True):
    """All fields and skips of a mapping."""

    fields: tuple[ProgramField, ...]
    skips: tuple[Skip, ...]

    @property
    def identity(self) -> tuple[ProgramField, ...]:
        """The fields that a deletion has."""
        return tuple(field for field in self.fields if field.name in ("id", "record_id"))


def _selector_names(inputs: Iterable[Input]) -> Iterator[str]:
    """Yield the parts of a record that these inputs read, also through other fields."""
    for operand in inputs:
        match operand:
            case Select():
                yield _MARC_TEST.sub("", operand.text) if operand.selector else operand.text
            case RecordSelect():
                yield "OAI identifier" if _HEADER_ID.fullmatch(operand.text) else operand.text
            case FieldValues():
                yield from _selector_names(operand.field.chains)
            case Template():
                yield from _selector_names(operand.parts)
            case Either():
                yield from _selector_names(operand.alternatives)
            case Each(matches=()):
                yield from _selector_names(it for field in operand.fields for it in field.chains)
            case Each():
                yield from _selector_names(it for group in operand.matches for it in group)
            case Chain(when=()):  # a chain with a condition is only for special cases
                yield from _selector_names(operand.inputs)


def step_failure(step: Step, origin: Origin, error: BaseException) -> BadRecord:
    return BadRecord(f"{origin}: {step.text} failed", f"{type(error).__name__}: {error}")


def selector_failure(error: BaseException) -> BadRecord:
    return BadRecord("a selector failed", f"{type(error).__name__}: {error}")


# Does nothing but have its input turned into text.
AS_TEXT = Step(
    "as text", list, (), StepTraits(whole=True, inline="{}"), wants_text=True, gives="texts"
)
