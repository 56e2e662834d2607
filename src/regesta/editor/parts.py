"""Each field's rule in at most two parts: its base, and what the own layer appends to that."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from regesta.mapping.native.merge import lay_over
from regesta.mapping.native.rules import Block, Layer, Rule, Written
from regesta.mapping.native.steps import built_in_steps
from regesta.mapping.native.syntax import parse_call, split
from regesta.mapping.step import MARK, Traits

Data = dict[str, Any]  # a rule as TOML has it, always in the long form
Spelling = Callable[[Written], str]
Section = Literal["fields", "replace", "append", "skip", "inherited"]

SKIP = "skip."
FLAGS = ("required", "hidden", "repeats")


class Part(Struct):
    section: Section
    rule: Rule  # of one block
    is_override: bool = False

    @property
    def key(self) -> str:
        return "append" if self.section == "append" else "base"


def parts_of(layers: Sequence[Layer]) -> dict[str, list[Part]]:
    """By field, or by "skip.NAME". A field that the own layer drops has none."""
    own, below = layers[-1], lay_over(layers[:-1])
    parts = {
        name: [Part("inherited", _as_one(_as_it_acts(name, rule, below.verbatim)))]
        for name, rule in below.fields.items()
    }
    parts |= {SKIP + name: [Part("inherited", _skip(it))] for name, it in below.skips.items()}
    parts |= {name.text: [] for name in own.drop if name.text in parts}
    parts |= {name: [Part("replace", rule, True)] for name, rule in own.replace.items()}
    for name, rule in own.append.items():
        parts.setdefault(name, []).append(Part("append", rule))
    parts |= {name: [Part("fields", rule, name in parts)] for name, rule in own.fields.items()}
    for name, conditions in own.skips.items():
        parts[SKIP + name] = [Part("skip", _skip(conditions), name in below.skips)]
    return parts


def _skip(conditions: tuple[Written, ...]) -> Rule:
    return Rule((Block(conditions[0].origin, when=conditions),))


def _as_it_acts(name: str, rule: Rule, verbatim: set[str]) -> Rule:
    """A d:swarm project keeps repeated values unasked, and an override must say so."""
    return replace(rule, repeats=True) if rule.origin.file in verbatim and name != "id" else rule


def _as_one(rule: Rule) -> Rule:
    """What a lower layer appended to a single value is a fallback."""
    if len(rule.blocks) == 1:
        return rule
    origin = replace(rule.origin)  # its own, since a preview knows each chain by its origin
    is_single = gives_one(_block_data(rule.blocks[0], lambda chain: chain.text))
    then = Written("first", origin, Path()) if is_single else None
    return replace(rule, blocks=(Block(origin, rule.blocks, then=then),))


def data_of(rule: Rule, spelt: Spelling) -> Data:
    flags = {flag: True for flag in FLAGS if getattr(rule, flag)}
    return _block_data(rule.blocks[0], spelt) | flags


def _block_data(block: Block, spelt: Spelling) -> Data:
    data = {
        "from": [
            spelt(it) if isinstance(it, Written) else _block_data(it, spelt) for it in block.sources
        ],
        "each": block.each and block.each.text,
        "fields": {name: data_of(rule, spelt) for name, rule in block.fields.items()},
        "then": block.then and spelt(block.then),
        "when": list(map(spelt, block.when)),
        "unless": list(map(spelt, block.unless)),
    }
    return {key: value for key, value in data.items() if value}


def gives_one(source: Data | str) -> bool:
    if isinstance(source, str):
        return traits_of(pieces_of(source)[-1]).single
    if "then" in source:
        return gives_one(source["then"])
    if "fields" in source:
        return "each" not in source
    return len(source.get("from", ())) == 1 and gives_one(source["from"][0])


def pieces_of(chain: str) -> list[str]:
    """Its selectors, and then each step. A malformed chain is one piece, so it can be mended."""
    try:
        return split(chain, "|") if chain else []
    except ValueError:
        return [chain]


def traits_of(step: str) -> Traits:
    try:
        call = parse_call(step)
    except ValueError:
        return Traits()
    found = (function for name, function in built_in_steps() if call and name == call.name)
    traits: Traits = getattr(next(found, None), MARK, Traits())
    return traits
