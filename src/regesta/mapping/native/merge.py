"""Lays a mapping's layers over one another."""

from collections.abc import Sequence

from msgspec.structs import replace

from regesta.errors import ConfigError, suggest
from regesta.mapping.native.origin import Origin
from regesta.mapping.native.rules import Layer, Rule, Rules, Written
from regesta.mapping.protocol import Params


def lay_over(layers: Sequence[Layer]) -> Rules:
    """The lower layers of a mapping need not be one by themselves."""
    rules = Rules()
    for layer in layers:
        for name in layer.drop:
            _drop(rules, name)
        _merge_fields(rules, layer)
        _merge_skips(rules, layer)
        _merge_settings(rules, layer)
    return rules


def merge(layers: Sequence[Layer]) -> Rules:
    rules = lay_over(layers)
    top = Origin(layers[-1].name, 1)
    if rules.base and rules.format is None:
        rules.format = rules.base.format
    if rules.format is None:
        raise top.error('say what the mapping reads, such as format = "marc", or what it extends.')
    if not rules.fields and not rules.base:
        raise top.error("the mapping has no [fields].")
    return rules


def check_params(given: Params, declared: Params) -> None:
    for name in given:
        if name not in declared:
            cure = suggest(name, declared) or " Declare it under [params] in the mapping."
            raise ConfigError(f'the mapping has no parameter "{name}".{cure}')


def _drop(rules: Rules, name: Written) -> None:
    known = [*rules.fields, *(f"skip.{skip}" for skip in rules.skips), "hide"]
    if name.text in rules.fields:
        del rules.fields[name.text]
        rules.dropped[name.text] = name
    elif name.text == "hide":
        rules.hide.clear()
    elif name.text in known:
        del rules.skips[name.text.removeprefix("skip.")]
    else:
        raise name.origin.error(f'no field "{name.text}" to drop.{suggest(name.text, known)}')


def _merge_fields(rules: Rules, layer: Layer) -> None:
    for name, rule in layer.replace.items():
        _existing(rules, name, rule, "replace")
        rules.fields[name] = rule
    for name, rule in layer.append.items():
        base = _existing(rules, name, rule, "append to")
        if rule.hidden or rule.repeats:
            raise rule.origin.error(f'only replace.{name} can change "hidden" or "repeats".')
        required = base.required or rule.required
        rules.fields[name] = replace(base, blocks=base.blocks + rule.blocks, required=required)
    for name, rule in layer.fields.items():
        if name in rules.fields:
            raise rule.origin.error(
                f'"{name}" is already defined in {rules.fields[name].origin}. '
                f"Write replace.{name} or append.{name} to change it."
            )
        rules.fields[name] = rule


def _existing(rules: Rules, name: str, rule: Rule, action: str) -> Rule:
    if name not in rules.fields:
        cure = suggest(name, rules.fields) or f" Write fields.{name} to add it."
        raise rule.origin.error(f'no field "{name}" to {action}.{cure}')
    return rules.fields[name]


def _merge_skips(rules: Rules, layer: Layer) -> None:
    for name, conditions in layer.skips.items():
        if name in rules.skips:
            raise conditions[0].origin.error(
                f'the skip "{name}" is already defined in {rules.skips[name][0].origin}. '
                f'Write drop = ["skip.{name}"] to redefine it.'
            )
        rules.skips[name] = conditions


def _merge_settings(rules: Rules, layer: Layer) -> None:
    if layer.format:
        if rules.format and (rules.format.text == "marc") != (layer.format.text == "marc"):
            raise layer.format.origin.error(
                f'this layer reads "{layer.format.text}", but {rules.format.origin.file} reads '
                f'"{rules.format.text}". Convert each format on its own.'
            )
        rules.format = layer.format
    rules.params |= layer.params
    rules.paths |= layer.paths
    rules.namespaces |= layer.namespaces
    rules.hide += layer.hide
    rules.read_internal |= layer.read_internal
    rules.index_needs += layer.index_needs
    rules.python += layer.python
    rules.texts += layer.texts
    rules.verbatim |= layer.verbatim
    rules.base = layer.base or rules.base
    for name, parts in layer.tables.items():
        rules.tables[name] = rules.tables.get(name, []) + parts
