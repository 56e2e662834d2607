"""Leaves to the MARC scanner those rules that it can take all the way to JSON.

Their values then never become Python objects, which is most of what a plain rule costs.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from msgspec.structs import replace

from regesta.formats.marc.selector import Finish, Member, Selector
from regesta.mapping.functions.lists import default, first
from regesta.mapping.functions.lookup import lookup
from regesta.mapping.native import program as ir
from regesta.mapping.native.selectors.general import AS_TEXT
from regesta.model.document import CHILDREN, DELETED
from regesta.model.schema import Schema

_READ_AFTERWARDS = ("id", "record_id", DELETED, CHILDREN)
_REMEMBERED = 512  # results of each step, as dates, places and headings repeat


def with_members(
    program: ir.Program, schema: Schema | None, select: Callable[[Selector], ir.Select]
) -> ir.Program:
    """The program with each stretch of such rules made one. Its documents are only fit for JSON."""
    if any(field.name == ir.NAMED_BY_DATA for field in program.fields):
        return program
    needed = {need for field in program.fields for need in field.needs}
    needed |= {need for skip in program.skips for need in skip.needs}
    members = {
        field: member
        for field in program.fields
        if field not in needed and _needs_no_check(field, schema) and (member := _member(field))
    }
    fields: list[ir.Field] = []
    for are_members, group in groupby(_hidden_last(program.fields, members), members.__contains__):
        stretch = list(group)
        if are_members:
            source = select(Selector("members", members=tuple(map(members.__getitem__, stretch))))
            chain = ir.Chain(stretch[0].origin, (source,))
            stretch = [
                replace(stretch[0], chains=(chain,), single=False, repeats=True, is_pair=True)
            ]
        fields += stretch
    return replace(program, fields=tuple(fields))


def as_members(program: ir.Program) -> Selector | None:
    """The whole document, if the program has an id and nothing but such rules."""
    names = {field.name for field in program.fields}
    has_id = any(field.name == "id" and field.single for field in program.fields)
    if program.skips or not has_id or names & {ir.NAMED_BY_DATA, DELETED, CHILDREN}:
        return None
    wanted = [None if it.hidden else _member(it, may_look_up=True) for it in program.fields]
    members = tuple(filter(None, wanted))
    return Selector("members", members=members) if len(members) == len(wanted) else None


def _hidden_last(fields: Sequence[ir.Field], members: dict[ir.Field, Member]) -> Iterator[ir.Field]:
    """A hidden rule need not part the members around it."""
    waiting: list[ir.Field] = []
    for field in fields:
        if field.hidden:
            waiting.append(field)
            continue
        if field not in members:
            yield from waiting
            waiting.clear()
        yield field
    yield from waiting


def _needs_no_check(field: ir.Field, schema: Schema | None) -> bool:
    if field.hidden or field.required or field.name in _READ_AFTERWARDS:
        return False
    if schema is None:
        return True
    listed = schema.field(field.name)
    if listed is None:
        return schema.open and field.name != schema.key
    return (field.single or listed.multiple) and not listed.required and field.name != schema.key


def _member(field: ir.Field, may_look_up: bool = False) -> Member | None:
    """A table counts its misses, so it must not be asked for a value that may go unused."""
    chains, fallback = _without_default(field)
    may_look_up &= not field.single or len(chains) == 1
    wanted = [each for chain in chains for each in _selectors(chain, field.single, may_look_up)]
    if len(found := tuple(filter(None, wanted))) < len(wanted):
        return None
    return Member(field.name, found, field.single, field.repeats, fallback, field.required)


def _without_default(field: ir.Field) -> tuple[Sequence[ir.Chain], str]:
    chain, *others = field.chains
    steps = _without_first(chain.steps, field.single)
    if not others and steps and steps[-1].function is default and (text := steps[-1].arguments[0]):
        return [replace(chain, steps=tuple(steps[:-1]))], text
    return field.chains, ""


def _without_first(steps: Sequence[ir.Step], only_first: bool) -> Sequence[ir.Step]:
    return steps[:-1] if only_first and steps and steps[-1].function is first else steps


def _selectors(source: ir.Input, only_first: bool, may_look_up: bool) -> list[Selector | None]:
    """Those whose texts, one after another, are its values. None is for what cannot be put so."""
    if isinstance(source, ir.Select) and source.is_text:
        return [None if source.finish else source.selector]
    if isinstance(source, ir.Either) and only_first:
        return [each for part in source.alternatives for each in _selectors(part, True, False)]
    if not isinstance(source, ir.Chain) or source.when or source.unless:
        return [None]
    chain = source.with_first_step_selected()
    is_idle = chain.steps == (AS_TEXT,)  # as selectors give nothing but text
    steps = () if is_idle else _without_first(chain.steps, only_first)
    if not all(_is_plain(step) and (may_look_up or step.function is not lookup) for step in steps):
        return [None]
    only_first &= not steps
    inner = [each for part in chain.inputs for each in _selectors(part, only_first, may_look_up)]
    then = tuple(map(_as_finish, steps))
    return [each and replace(each, then=each.then + then) for each in inner]


def _is_plain(step: ir.Step) -> bool:
    """A built-in from one text to texts."""
    return step.gives in ("text", "texts") and not (step.traits.whole or step.traits.on_empty)


def _as_finish(step: ir.Step) -> Finish:
    function, arguments = step.function, step.arguments
    if not arguments:
        return function
    if function is lookup:
        known = arguments[0].entries.get
        return lambda text: known(text) or lookup(text, *arguments)
    return lru_cache(_REMEMBERED)(lambda text: function(text, *arguments))
