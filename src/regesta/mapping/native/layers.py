"""Layers: finding a mapping's files and those that they extend, and merging their rules."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from regesta.errors import ConfigError, suggest
from regesta.formats.text import read_text
from regesta.mapping.dialects import dialect_of
from regesta.mapping.native.parser import parse_layer
from regesta.mapping.native.rules import Layer, Rule, Rules, RuleText
from regesta.mapping.origin import Origin
from regesta.mapping.protocol import Params

PRESETS = Path(__file__).resolve().parents[1] / "presets"


class Files:
    """Reads a mapping's files from the disk. A subclass can give unsaved text, or limit access."""

    def has(self, path: Path) -> bool:
        """Tell whether a file exists. This is asked before each file is read.

        A `ValueError` is reported as a mistake in the line that names the file.
        """
        return path.is_file()

    def read(self, path: Path) -> str:
        return read_text(path)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Have the mappings that are loaded within the block get their files from here."""
        token = _in_use.set(self)
        try:
            yield
        finally:
            _in_use.reset(token)


DISK = Files()

_in_use = ContextVar("mapping_files", default=DISK)
mapping_files = _in_use.get  # gives the `Files` that are in use


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def read_layers(names: Iterable[str], folder: Path) -> list[Layer]:
    """Read layers in the order in which they apply. One that is named twice applies once."""
    layers: dict[Path, Layer] = {}

    def add(path: Path, within: tuple[Path, ...]) -> None:
        if path.resolve() in layers:
            return
        layer = _read_layer(path)
        within += (path.resolve(),)
        for base in layer.extends:
            with base.origin.locating_errors():
                base_path = _find(base.text, path.parent)
            if base_path.resolve() in within:
                raise base.origin.error(f'"{base.text}" extends this file in turn.')
            add(base_path, within)
        layers[path.resolve()] = layer

    for name in names:
        try:
            path = _find(name, folder)
        except ValueError as error:
            raise ConfigError(str(error)) from None
        add(path, ())
    return list(layers.values())


def short_name(path: Path) -> str:
    """Return a file's name for messages: relative to the working directory, if it lies there."""
    here = Path.cwd()
    return os.path.normpath(path.relative_to(here) if path.is_relative_to(here) else path)


def merge(layers: Sequence[Layer]) -> Rules:
    """Merge layers, each on top of those before it, and check that they make a whole mapping."""
    rules = merge_partial(layers)
    top = Origin(layers[-1].name, 1)
    if rules.base and rules.format is None:
        rules.format = rules.base.format
    if rules.format is None:
        raise top.error('say what the mapping reads, such as format = "marc", or what it extends.')
    if not rules.fields and not rules.base:
        raise top.error("the mapping has no [fields].")
    return rules


def merge_partial(layers: Sequence[Layer]) -> Rules:
    """Merge layers that need not make a whole mapping, such as the lower ones alone."""
    rules = Rules()
    for layer in layers:
        for name in layer.drop:
            _drop(rules, name)
        _merge_fields(rules, layer)
        _merge_skips(rules, layer)
        _merge_settings(rules, layer)
    return rules


def check_params(given: Params, declared: Params) -> None:
    """Raise `ConfigError` for a given parameter that is not declared."""
    for name in given:
        if name not in declared:
            cure = suggest(name, declared) or " Declare it under [params] in the mapping."
            raise ConfigError(f'the mapping has no parameter "{name}".{cure}')


def _find(name: str, folder: Path) -> Path:
    if name in preset_names():
        return PRESETS / f"{name}.toml"
    path = folder / name
    if not mapping_files().has(path):
        beside = [str(Path(name).with_name(other.name)) for other in path.parent.glob("*.toml")]
        raise ValueError(f'no preset or file "{name}".{suggest(name, preset_names() + beside)}')
    return path


def _read_layer(path: Path) -> Layer:
    if dialect := dialect_of(path):
        return Layer(name=short_name(path), is_preset=False, dialect_file=(dialect, path))
    if path.is_relative_to(PRESETS):
        return _read_preset(path)
    return parse_layer(mapping_files().read(path), short_name(path), path.parent)


@cache
def _read_preset(path: Path) -> Layer:
    return parse_layer(DISK.read(path), path.stem, path.parent, is_preset=True)


def _drop(rules: Rules, name: RuleText) -> None:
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
