"""Each field's rule in at most two parts: its base, and what the own layer appends to that."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from regesta.mapping.native.layers import merge_partial
from regesta.mapping.native.rules import Block, Layer, Rule, RuleText
from regesta.mapping.native.steps import built_in_steps
from regesta.mapping.native.syntax import parse_call, split
from regesta.mapping.step import MARK, StepTraits
from regesta.mapping.trace import ChainTrace, RuleTrace, StepTrace
from regesta.mapping.values import as_text

RuleData = dict[str, Any]  # a rule as TOML has it, always in the long form
Spelling = Callable[[RuleText], str]
Section = Literal["fields", "replace", "append", "skip", "inherited"]

SKIP = "skip."
FLAGS = ("required", "hidden", "repeats")


class RulePart(Struct):
    section: Section
    rule: Rule  # of one block
    is_override: bool = False

    @property
    def key(self) -> str:
        return "append" if self.section == "append" else "base"


def parts_of(layers: Sequence[Layer]) -> dict[str, list[RulePart]]:
    """By field, or by "skip.NAME". A field that the own layer drops has none."""
    own, below = layers[-1], merge_partial(layers[:-1])
    parts = {
        name: [RulePart("inherited", _as_one_block(_as_applied(name, rule, below.verbatim)))]
        for name, rule in below.fields.items()
    }
    parts |= {
        SKIP + name: [RulePart("inherited", _skip_rule(it))] for name, it in below.skips.items()
    }
    parts |= {name.text: [] for name in own.drop if name.text in parts}
    parts |= {name: [RulePart("replace", rule, True)] for name, rule in own.replace.items()}
    for name, rule in own.append.items():
        parts.setdefault(name, []).append(RulePart("append", rule))
    parts |= {name: [RulePart("fields", rule, name in parts)] for name, rule in own.fields.items()}
    for name, conditions in own.skips.items():
        parts[SKIP + name] = [RulePart("skip", _skip_rule(conditions), name in below.skips)]
    return parts


def _skip_rule(conditions: tuple[RuleText, ...]) -> Rule:
    return Rule((Block(conditions[0].origin, when=conditions),))


def _as_applied(name: str, rule: Rule, verbatim: set[str]) -> Rule:
    """A d:swarm project keeps repeated values unasked, and an override must say so."""
    return replace(rule, repeats=True) if rule.origin.file in verbatim and name != "id" else rule


def _as_one_block(rule: Rule) -> Rule:
    """What a lower layer appended to a single value is a fallback."""
    if len(rule.blocks) == 1:
        return rule
    origin = replace(rule.origin)  # its own, since a preview knows each chain by its origin
    is_single = gives_one(_block_data(rule.blocks[0], lambda chain: chain.text))
    then = RuleText("first", origin, Path()) if is_single else None
    return replace(rule, blocks=(Block(origin, rule.blocks, then=then),))


def data_of(rule: Rule, spelt: Spelling) -> RuleData:
    flags = {flag: True for flag in FLAGS if getattr(rule, flag)}
    return _block_data(rule.blocks[0], spelt) | flags


def _block_data(block: Block, spelt: Spelling) -> RuleData:
    data = {
        "from": [
            spelt(it) if isinstance(it, RuleText) else _block_data(it, spelt)
            for it in block.sources
        ],
        "each": block.each and block.each.text,
        "fields": {name: data_of(rule, spelt) for name, rule in block.fields.items()},
        "then": block.then and spelt(block.then),
        "when": list(map(spelt, block.when)),
        "unless": list(map(spelt, block.unless)),
    }
    return {key: value for key, value in data.items() if value}


def gives_one(source: RuleData | str) -> bool:
    if isinstance(source, str):
        return traits_of(segments_of(source)[-1]).single
    if "then" in source:
        return gives_one(source["then"])
    if "fields" in source:
        return "each" not in source
    return len(source.get("from", ())) == 1 and gives_one(source["from"][0])


def segments_of(chain: str) -> list[str]:
    """Its selectors, and then each step. A malformed chain is one piece, so it can be mended."""
    try:
        return split(chain, "|") if chain else []
    except ValueError:
        return [chain]


def traits_of(step: str) -> StepTraits:
    try:
        call = parse_call(step)
    except ValueError:
        return StepTraits()
    found = (function for name, function in built_in_steps() if call and name == call.name)
    traits: StepTraits = getattr(next(found, None), MARK, StepTraits())
    return traits


RulePath = list[str | int]  # "base" or "append", and then the keys of the long form


_MOST_VALUES = 12
_LONGEST_VALUE = 160


class ShownSegment(Struct):
    text: str
    parts: list[str] = []  # the names within the objects that it gives
    values: list[str] | None = None  # the first of them; None if the record did not get this far
    count: int = 0


class ShownChain(Struct, tag="chain"):
    place: RulePath
    line: int
    pieces: list[ShownSegment]


class ShownBlock(Struct, tag="block"):
    place: RulePath
    sources: list["ShownChain | ShownBlock"]
    each: ShownChain | None
    fields: dict[str, "ShownBlock"]
    then: ShownChain | None
    when: list[ShownChain]
    unless: list[ShownChain]


class ShownPart(Struct):
    section: Section
    is_override: bool
    layers: list[str]
    origin: str
    line: int
    flags: list[str]
    block: ShownBlock


class ShownRule(Struct):
    name: str
    parts: list[ShownPart]  # none if the own layer drops it


def outline(layers: Sequence[Layer], traces: Iterable[RuleTrace]) -> list[ShownRule]:
    """`traces` must come from a mapping that was compiled from these very layers."""
    shower = _Outliner(traces)
    parts = parts_of(layers).items()
    return [ShownRule(name, [shower.part(it) for it in each]) for name, each in parts]


class _Outliner:
    def __init__(self, traces: Iterable[RuleTrace]) -> None:
        # Chains may share a line, but each has an origin object of its own, which its runs carry.
        self._runs: dict[int, list[ChainTrace]] = defaultdict(list)
        for rule in traces:
            self._note(rule.chains)

    def _note(self, runs: Iterable[ChainTrace | StepTrace]) -> None:
        for run in runs:
            if isinstance(run, ChainTrace):
                inner = (it for it in run.inputs if isinstance(it, ChainTrace))
                is_wrapper = any(it.origin is run.origin for it in inner)
                if run.ran and not is_wrapper:
                    self._runs[id(run.origin)].append(run)
                self._note([*run.conditions, *run.inputs])

    def part(self, part: RulePart) -> ShownPart:
        block, origin = part.rule.blocks[0], part.rule.origin
        files = [origin.file, *(source.origin.file for source in block.sources)]
        return ShownPart(
            part.section,
            part.is_override,
            list(dict.fromkeys(files)),
            str(origin),
            origin.line,
            [flag for flag in FLAGS if getattr(part.rule, flag)],
            self._block(block, [part.key]),
        )

    def _block(self, block: Block, place: RulePath) -> ShownBlock:
        sources = [
            self._block(it, at) if isinstance(it, Block) else self._chain(it, at)
            for number, it in enumerate(block.sources)
            for at in [[*place, "from", number]]
        ]
        fields = {
            name: self._block(rule.blocks[0], [*place, "fields", name])
            for name, rule in block.fields.items()
        }
        each = self._chain(block.each, [*place, "each"], block) if block.each else None
        then = self._chain(block.then, [*place, "then"], block) if block.then else None
        when = [self._chain(it, [*place, "when", at]) for at, it in enumerate(block.when)]
        unless = [self._chain(it, [*place, "unless", at]) for at, it in enumerate(block.unless)]
        return ShownBlock(place, sources, each, fields, then, when, unless)

    def _chain(self, written: RuleText, place: RulePath, block: Block | None = None) -> ShownChain:
        """`each` and `then` run as parts of their `block`."""
        pieces = [ShownSegment(text) for text in segments_of(written.text)]
        runs = self._runs.get(id((block or written).origin), [])
        stages = [[[v for it in run.inputs for v in it.values]] for run in runs]
        for of_run, run in zip(stages, runs, strict=True):
            of_run += [step.values for step in run.steps]
        by_piece = list(zip(*stages, strict=False))[place[-1] == "then" :]
        for piece, of_runs in zip(pieces, by_piece, strict=False):
            values = [value for values in of_runs for value in values]
            piece.parts = list({key: 0 for it in values if isinstance(it, dict) for key in it})
            piece.values, piece.count = list(map(_clipped, values[:_MOST_VALUES])), len(values)
        return ShownChain(place, written.origin.line, pieces)


def _clipped(value: Any) -> str:
    try:
        parts = value.items() if isinstance(value, dict) else ()
        text = " · ".join(f"{name}: {as_text(part)}" for name, part in parts) or as_text(value)
    except TypeError:  # what `record()` gives
        return "the record"
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
