"""`check`: validating a mapping and running its examples, without reading a record."""

from msgspec import Struct

from regesta.mapping.loader import load_layers
from regesta.mapping.native.examples import run_examples
from regesta.mapping.native.layers import check_params, merge
from regesta.mapping.native.mapping import compile_rules
from regesta.mapping.native.rules import show_rules
from regesta.mapping.protocol import DswarmSettings, MappingSpec, Params
from regesta.pipeline.convert import PathName, PathNames, as_names


class CheckResult(Struct):
    """What `check` found in a mapping that is valid."""

    layers: list[str]
    fields: int
    examples: int
    failures: list[str]
    merged: str  # all layers as one mapping, with the origin of each rule


def check(
    mapping: PathNames,
    *,
    params: Params | None = None,
    folder: PathName = ".",
    dswarm: DswarmSettings | None = None,
) -> CheckResult:
    """Check a mapping. A mistake raises `ConfigError`, and an example that fails is listed."""
    layers = load_layers(
        MappingSpec(as_names(mapping), {}, str(folder), dswarm or DswarmSettings())
    )
    rules = merge(layers)
    check_params(params or {}, rules.params)
    compile_rules(rules, params or {})
    results = list(run_examples(layers))
    failures = [str(result) for result in results if result.faults]
    names = [layer.name for layer in layers]
    return CheckResult(names, len(rules.fields), len(results), failures, show_rules(rules))
