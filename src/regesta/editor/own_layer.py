"""The one layer that is edited: which file it is, how it begins, and what lies below it."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from regesta.editor.records import Records, nearest
from regesta.errors import ConfigError
from regesta.formats.format import FORMATS
from regesta.inspect.source_fields import kind_of
from regesta.mapping.native.layers import preset_names, read_layers
from regesta.mapping.protocol import MappingSpec
from regesta.project import toml_text

OWN_FILE = "mapping.toml"  # for files, if no mapping file is named


def own_file(spec: MappingSpec) -> Path | None:
    """The last layer, unless that is a preset or another tool's file."""
    last = spec.layers[-1] if spec.layers else ""
    if last.lower().endswith(".xml"):
        raise ConfigError(
            f"the workbench cannot edit {last}. `regesta migrate` makes a mapping of it."
        )
    return Path(spec.folder, last).absolute() if last.lower().endswith(".toml") else None


def _layer_names(names: Iterable[str], folder: str | Path) -> list[str]:
    """With those that they extend. What is wrong with them is for the preview to tell."""
    try:
        return [layer.name for layer in read_layers(names, Path(folder))]
    except ConfigError:
        return []


def uses(spec: MappingSpec, file: Path) -> bool:
    names = _layer_names(spec.layers, spec.folder)
    return any(Path(name).resolve() == file.resolve() for name in names)


def insist_on_bases(file: Path, given: MappingSpec) -> None:
    """A file that happens to lie here must not take the place of what was asked for."""
    has = {Path(name).resolve() for name in _layer_names([str(file)], "")}
    asked = {Path(name).resolve() for name in _layer_names(given.layers, given.folder)}
    if has and not asked <= has:
        options = " ".join(f"-m {name}" for name in given.layers)
        raise ConfigError(
            f"{OWN_FILE} is there already, and does not extend {', '.join(given.layers)}."
            f" Name a file for your rules: {options} -m NEW.toml"
        )


def usual_schema(given: MappingSpec, file: Path, record_format: str) -> str:
    """That which a preset among the layers is for, or else that which suits the format."""
    preset = FORMATS[record_format].preset or ""
    there = [it for it in given.layers or [str(file)] if not is_new(Path(given.folder, it), file)]
    names = _layer_names(there, given.folder) if there or given.layers else [preset]
    if used := [name for name in names if name in preset_names()]:
        return used[-1].rpartition("-")[2]
    return "finc" if preset in ("marc-finc", "dc-finc") else "museum"


def is_new(layer: Path, own: Path) -> bool:
    return layer.absolute() == own and not own.exists()


def with_own(given: MappingSpec, file: Path) -> MappingSpec:
    return given if own_file(given) else replace(given, layers=(str(file),))


def starter(given: MappingSpec, file: Path, records: Records) -> str:
    """A file that nothing names yet extends what applies now, and so can take its place."""
    first = nearest(records, 0)
    record_format = first[1].context.format if first else "xml"
    bases = [] if own_file(given) else [_as_seen_from(file, given, it) for it in given.layers]
    if not given.layers and (preset := FORMATS[record_format].preset):
        bases = [preset]
    if bases:
        return f"extends = {toml_text.value(bases[0] if len(bases) == 1 else bases)}\n"
    return "" if given.layers[1:] else f'format = "{kind_of(record_format)}"\n\n[fields]\n'


def _as_seen_from(file: Path, spec: MappingSpec, layer: str) -> str:
    if layer in preset_names():
        return layer
    return Path(os.path.relpath(Path(spec.folder, layer), file.parent)).as_posix()
