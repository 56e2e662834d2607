"""The rules as they are shown: each chain in its pieces, with the values after each."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct

from regesta.editor.edits import Place
from regesta.editor.parts import FLAGS, Part, Section, parts_of, pieces_of
from regesta.mapping.native.rules import Block, Layer, Written
from regesta.mapping.native.trace import ChainTrace, RuleTrace, Stage
from regesta.mapping.values import as_text

_MOST_VALUES = 12
_LONGEST_VALUE = 160


class Piece(Struct):
    text: str
    parts: list[str] = []  # the names within the objects that it gives
    values: list[str] | None = None  # the first of them; None if the record did not get this far
    count: int = 0


class ShownChain(Struct, tag="chain"):
    place: Place
    line: int
    pieces: list[Piece]


class ShownBlock(Struct, tag="block"):
    place: Place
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
    shower = _Shower(traces)
    parts = parts_of(layers).items()
    return [ShownRule(name, [shower.part(it) for it in each]) for name, each in parts]


class _Shower:
    def __init__(self, traces: Iterable[RuleTrace]) -> None:
        # Chains may share a line, but each has an origin object of its own, which its runs carry.
        self._runs: dict[int, list[ChainTrace]] = defaultdict(list)
        for rule in traces:
            self._note(rule.chains)

    def _note(self, runs: Iterable[ChainTrace | Stage]) -> None:
        for run in runs:
            if isinstance(run, ChainTrace):
                inner = (it for it in run.inputs if isinstance(it, ChainTrace))
                is_wrapper = any(it.origin is run.origin for it in inner)
                if run.ran and not is_wrapper:
                    self._runs[id(run.origin)].append(run)
                self._note([*run.conditions, *run.inputs])

    def part(self, part: Part) -> ShownPart:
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

    def _block(self, block: Block, place: Place) -> ShownBlock:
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

    def _chain(self, written: Written, place: Place, block: Block | None = None) -> ShownChain:
        """`each` and `then` run as parts of their `block`."""
        pieces = [Piece(text) for text in pieces_of(written.text)]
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
