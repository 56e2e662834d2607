"""Validates a mapping and runs its examples, without reading a record."""

from pathlib import Path

from msgspec import Struct

from regesta.mapping.native.examples import run_examples
from regesta.mapping.native.layers import read_layers
from regesta.mapping.native.mapping import NativeMapping
from regesta.mapping.native.merge import check_params, merge
from regesta.mapping.native.show import show_rules
from regesta.mapping.protocol import Params
from regesta.pipeline.convert import Name, Names, as_names


class Checked(Struct):
    layers: list[str]
    fields: int
    examples: int
    failures: list[str]
    merged: str  # all layers as one mapping, with the origin of each rule


def check(mapping: Names, *, params: Params | None = None, folder: Name = ".") -> Checked:
    """A mistake in the mapping raises `ConfigError`; an example that fails is listed."""
    layers = read_layers(as_names(mapping), Path(folder))
    rules = merge(layers)
    check_params(params or {}, rules.params)
    NativeMapping(rules, params or {})
    verdicts = list(run_examples(layers))
    failures = [str(verdict) for verdict in verdicts if verdict.faults]
    names = [layer.name for layer in layers]
    return Checked(names, len(rules.fields), len(verdicts), failures, show_rules(rules))
