"""From the names of presets and files to a mapping that is ready to run."""

import os
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from msgspec.structs import asdict, replace
from xxhash import xxh3_128

from regesta.errors import ConfigError
from regesta.formats.format import FORMATS, ReadOptions
from regesta.mapping.native.layers import (
    PRESETS,
    Files,
    check_params,
    merge,
    preset_names,
    read_layers,
)
from regesta.mapping.native.mapping import NativeMapping, compile_rules
from regesta.mapping.native.program import NAMED_BY_DATA
from regesta.mapping.native.rules import Layer
from regesta.mapping.passthrough import pass_through
from regesta.mapping.protocol import Apply, HasDataModels, Mapping, MappingSpec, Params, Remarks
from regesta.model.document import CHILDREN, Mapped, to_json
from regesta.model.record import Record
from regesta.model.schema import Schema
from regesta.version import VERSION


def load_mapping(spec: MappingSpec) -> Mapping:
    """Read, check and compile a mapping, and run the examples in the user's own layers."""
    if not spec.layers:
        _refuse_reader(spec)
        return PresetByFormat(spec.params, spec.timed)
    if spec.layers[0].lower().endswith(".xml") and "schema" in spec.params:
        from regesta.compat.dih.mapping import DihMapping

        return DihMapping(spec)
    layers = load_layers(spec)
    if len(layers) == 1 and layers[0].base:
        check_params(spec.params, {})
        return layers[0].base.mapping
    rules = merge(layers)
    check_params(spec.params, rules.params)
    mapping = compile_rules(rules, spec.params, spec.timed)
    if any(layer.examples and not layer.is_preset for layer in layers):
        from regesta.mapping.native.examples import check_examples

        check_examples(layers)
    return mapping


def load_layers(spec: MappingSpec) -> list[Layer]:
    """All d:swarm projects among them become one layer, the lowest."""
    layers = read_layers(spec.layers, Path(spec.folder))
    if not any(layer.project for layer in layers):
        _refuse_reader(spec)
        return layers
    from regesta.compat.dswarm.dialect import as_layer, load_projects

    return [as_layer(load_projects(layers, spec)), *(each for each in layers if not each.project)]


def is_file_of(spec: MappingSpec, path: Path) -> bool:
    """Whether a mapping reads this file: as a layer, a lookup table, Python steps or the like."""
    if not path.is_file():
        return False
    dswarm, files = spec.dswarm, _FileRecorder()
    named = [*spec.layers, dswarm.reader, *(dswarm.skip_filters or ())]
    files.paths += [Path(spec.folder, name) for name in named if name]
    try:
        with files.in_use():
            # The usual outputs can be layers but not tables, which spares compiling the mapping.
            if path.suffix.lower() in (".jsonl", ".json", ".xml", ".gz", ".html"):
                read_layers(spec.layers, Path(spec.folder))
            elif spec.layers:
                load_mapping(spec)
    except ConfigError:  # the command itself tells of the mistake, which may come before the table
        layers = (each for each in files.paths if each.suffix == ".toml" and each.is_file())
        if any(os.fsencode(path.name) in each.read_bytes() for each in layers):
            return True
    return any(each.is_file() and each.samefile(path) for each in files.paths)


class _FileRecorder(Files):
    def __init__(self) -> None:
        self.paths: list[Path] = []

    def has(self, path: Path) -> bool:
        self.paths.append(path)
        return super().has(path)


def may_give(mapping: Mapping, pattern: str) -> bool:
    """False if it is certain that no document has a field of this name, in which * is any text."""
    if type(mapping) is not NativeMapping:
        return True
    names = mapping.rules.fields
    return any(name in (NAMED_BY_DATA, CHILDREN) or fnmatchcase(name, pattern) for name in names)


def read_options_for(mapping: Mapping, given: ReadOptions | None) -> ReadOptions:
    """What the user says about the input, on top of what the mapping says."""
    own = mapping.reading if isinstance(mapping, HasDataModels) else ReadOptions()
    said = {name: value for name, value in asdict(given or own).items() if value is not None}
    return replace(own, **said)


def declared_read_options(spec: MappingSpec) -> ReadOptions:
    """What a mapping says about its input, without compiling it."""
    layers = read_layers(spec.layers, Path(spec.folder))
    if first := next((layer.project for layer in layers if layer.project), None):
        from regesta.compat.dswarm.mapping import reading_of
        from regesta.compat.dswarm.project_file import read_project

        return reading_of({str(first): read_project(first)}, spec)
    return ReadOptions()


def _refuse_reader(spec: MappingSpec) -> None:
    if spec.dswarm.reader:
        raise ConfigError("a reader configuration needs a d:swarm project as the mapping.")


class PresetByFormat:
    """Gives each record its format's preset, and passes it through if there is none."""

    unique_ids = True

    def __init__(self, params: Params, timed: bool = False) -> None:
        if params:
            layers = read_layers(preset_names(), Path())
            check_params(params, {name: "" for layer in layers for name in layer.params})
        self._params, self._timed = params, timed
        self._presets: dict[str, NativeMapping | None] = {}
        self._remarks = Remarks()

    @property
    def fingerprint(self) -> str:
        releases = map(FORMATS.release, FORMATS.plugins())
        digest = xxh3_128(to_json([VERSION, sorted(self._params.items()), *releases]))
        for path in sorted(PRESETS.rglob("*")):
            if path.is_file() and path.suffix != ".pyc":
                digest.update(path.read_bytes())
        return digest.hexdigest()

    def for_format(self, record_format: str) -> NativeMapping | None:
        if record_format not in self._presets:
            name = FORMATS[record_format].preset
            rules = merge(read_layers([name], Path())) if name else None
            preset = NativeMapping(rules, self._params, self._timed) if rules else None
            self._presets[record_format] = preset
        return self._presets[record_format]

    def missing_for_index(self, record_format: str) -> list[str]:
        preset = self.for_format(record_format)
        return preset.missing_for_index(record_format) if preset else []

    def apply(self, record: Record) -> Mapped:
        preset = self.for_format(record.context.format)
        return preset.apply(record) if preset else pass_through(record, self._remarks)

    def for_json(self, schema: Schema | None) -> Apply:
        @cache
        def for_format(record_format: str) -> Apply:
            preset = self.for_format(record_format)
            return preset.for_json(schema) if preset else self.apply

        return lambda record: for_format(record.context.format)(record)

    def take_remarks(self) -> Remarks:
        remarks, self._remarks = self._remarks, Remarks()
        for preset in filter(None, self._presets.values()):
            more = preset.take_remarks()
            remarks.repairs.update(more.repairs)
            remarks.misses.update(more.misses)
            remarks.warnings.update(more.warnings)
            remarks.nanoseconds.update(more.nanoseconds)
        return remarks
