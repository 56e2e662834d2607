"""The rules as the workbench edits and shows them.

A field's rule has at most two parts: its base, and what the own layer appends to that. A chain has
segments: its selectors, and then each step. The outline adds the values after each segment.
"""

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
RulePath = list[str | int]  # "base" or "append", and then the keys of the long form
Spelling = Callable[[RuleText], str]  # gives the text to write for a chain
Section = Literal["fields", "replace", "append", "skip", "inherited"]

SKIP = "skip."  # the prefix that tells a skip rule's name from a field's
FLAGS = ("required", "hidden", "repeats")

_MOST_VALUES = 12
_LONGEST_VALUE = 160


class RulePart(Struct):
    """A rule's base or its addition, with the section of the own layer that holds it."""

    section: Section
    rule: Rule  # of one block
    is_override: bool = False

    @property
    def key(self) -> str:
        return "append" if self.section == "append" else "base"


def parts_of(layers: Sequence[Layer]) -> dict[str, list[RulePart]]:
    """Return each rule's parts, by field or "skip.NAME". One that the own layer drops has none."""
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
    """A rule in another dialect keeps repeated values, so an override must say so."""
    return replace(rule, repeats=True) if rule.origin.file in verbatim and name != "id" else rule


def _as_one_block(rule: Rule) -> Rule:
    """Merge a rule's blocks. What a lower layer appended to a single value is a fallback."""
    if len(rule.blocks) == 1:
        return rule
    origin = replace(rule.origin)  # its own, since a preview knows each chain by its origin
    is_single = gives_one(_block_data(rule.blocks[0], lambda chain: chain.text))
    then = RuleText("first", origin, Path()) if is_single else None
    return replace(rule, blocks=(Block(origin, rule.blocks, then=then),))


def data_of(rule: Rule, text_of: Spelling) -> RuleData:
    """Return a rule of one block as TOML data in the long form."""
    flags = {flag: True for flag in FLAGS if getattr(rule, flag)}
    return _block_data(rule.blocks[0], text_of) | flags


def _block_data(block: Block, text_of: Spelling) -> RuleData:
    data = {
        "from": [
            text_of(it) if isinstance(it, RuleText) else _block_data(it, text_of)
            for it in block.inputs
        ],
        "each": block.each and block.each.text,
        "fields": {name: data_of(rule, text_of) for name, rule in block.fields.items()},
        "then": block.then and text_of(block.then),
        "when": list(map(text_of, block.when)),
        "unless": list(map(text_of, block.unless)),
    }
    return {key: value for key, value in data.items() if value}


def gives_one(source: RuleData | str) -> bool:
    """Whether a chain or a block gives at most one value."""
    if isinstance(source, str):
        return traits_of(segments_of(source)[-1]).single
    if "then" in source:
        return gives_one(source["then"])
    if "fields" in source:
        return "each" not in source
    return len(source.get("from", ())) == 1 and gives_one(source["from"][0])


def segments_of(chain: str) -> list[str]:
    """Split a chain into its segments. A malformed chain is one segment, so it can be mended."""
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


class ShownSegment(Struct):
    """A chain's selectors or one of its steps, with the values after it."""

    text: str
    parts: list[str] = []  # the names within the objects that it gives
    values: list[str] | None = None  # the first of them; None if the record did not get this far
    count: int = 0


class ShownChain(Struct, tag="chain"):
    """A chain in the outline."""

    path: RulePath
    line: int
    segments: list[ShownSegment]


class ShownBlock(Struct, tag="block"):
    """A block in the outline, with the keys of a rule's long form."""

    path: RulePath
    sources: list["ShownChain | ShownBlock"]
    each: ShownChain | None
    fields: dict[str, "ShownBlock"]
    then: ShownChain | None
    when: list[ShownChain]
    unless: list[ShownChain]


class ShownPart(Struct):
    """A rule's part in the outline, with the layers that it comes from."""

    section: Section
    is_override: bool
    layers: list[str]
    origin: str
    line: int
    flags: list[str]
    block: ShownBlock


class ShownRule(Struct):
    """A rule in the outline."""

    name: str
    parts: list[ShownPart]  # none if the own layer drops it


def outline(layers: Sequence[Layer], traces: Iterable[RuleTrace]) -> list[ShownRule]:
    """Describe all rules. `traces` must come from a mapping compiled from these very layers."""
    outliner = _Outliner(traces)
    parts = parts_of(layers).items()
    return [ShownRule(name, [outliner.part(it) for it in each]) for name, each in parts]


class _Outliner:
    def __init__(self, traces: Iterable[RuleTrace]) -> None:
        # Chains may share a line, but each has its own origin object, which its traces carry.
        self._traces: dict[int, list[ChainTrace]] = defaultdict(list)
        for rule in traces:
            self._index(rule.chains)

    def _index(self, traces: Iterable[ChainTrace | StepTrace]) -> None:
        for trace in traces:
            if isinstance(trace, ChainTrace):
                inner = (it for it in trace.inputs if isinstance(it, ChainTrace))
                is_wrapper = any(it.origin is trace.origin for it in inner)
                if trace.ran and not is_wrapper:
                    self._traces[id(trace.origin)].append(trace)
                self._index([*trace.conditions, *trace.inputs])

    def part(self, part: RulePart) -> ShownPart:
        block, origin = part.rule.blocks[0], part.rule.origin
        files = [origin.file, *(source.origin.file for source in block.inputs)]
        return ShownPart(
            part.section,
            part.is_override,
            list(dict.fromkeys(files)),
            str(origin),
            origin.line,
            [flag for flag in FLAGS if getattr(part.rule, flag)],
            self._block(block, [part.key]),
        )

    def _block(self, block: Block, path: RulePath) -> ShownBlock:
        sources = [
            self._block(it, at) if isinstance(it, Block) else self._chain(it, at)
            for number, it in enumerate(block.inputs)
            for at in [[*path, "from", number]]
        ]
        fields = {
            name: self._block(rule.blocks[0], [*path, "fields", name])
            for name, rule in block.fields.items()
        }
        each = self._chain(block.each, [*path, "each"], block) if block.each else None
        then = self._chain(block.then, [*path, "then"], block) if block.then else None
        when = [self._chain(it, [*path, "when", at]) for at, it in enumerate(block.when)]
        unless = [self._chain(it, [*path, "unless", at]) for at, it in enumerate(block.unless)]
        return ShownBlock(path, sources, each, fields, then, when, unless)

    def _chain(self, written: RuleText, path: RulePath, block: Block | None = None) -> ShownChain:
        """Describe a chain. `each` and `then` are traced as parts of their `block`."""
        segments = [ShownSegment(text) for text in segments_of(written.text)]
        traces = self._traces.get(id((block or written).origin), [])
        stages = [[[v for it in trace.inputs for v in it.values]] for trace in traces]
        for of_trace, trace in zip(stages, traces, strict=True):
            of_trace += [step.values for step in trace.steps]
        by_segment = list(zip(*stages, strict=False))[path[-1] == "then" :]
        for segment, of_traces in zip(segments, by_segment, strict=False):
            values = [value for values in of_traces for value in values]
            segment.parts = list({key: 0 for it in values if isinstance(it, dict) for key in it})
            segment.values, segment.count = list(map(_clipped, values[:_MOST_VALUES])), len(values)
        return ShownChain(path, written.origin.line, segments)


def _clipped(value: Any) -> str:
    try:
        parts = value.items() if isinstance(value, dict) else ()
        text = " · ".join(f"{name}: {as_text(part)}" for name, part in parts) or as_text(value)
    except TypeError:  # what `record()` gives
        return "the record"
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
