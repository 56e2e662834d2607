"""Loading a mapping: from the names of presets and files to a `Mapping` that is ready to run."""

import os
from functools import cache, cached_property
from pathlib import Path

from msgspec.structs import asdict, replace
from xxhash import xxh3_128

from regesta.errors import ConfigError
from regesta.formats.format import FORMATS, ReadOptions
from regesta.mapping.dialects import DIALECTS, Dialect
from regesta.mapping.native.layers import (
    PRESETS,
    Files,
    check_params,
    merge,
    preset_names,
    read_layers,
)
from regesta.mapping.native.mapping import NativeMapping, compile_rules
from regesta.mapping.native.rules import Layer
from regesta.mapping.passthrough import pass_through
from regesta.mapping.protocol import Apply, Mapping, MappingSpec, Params, Remarks
from regesta.mapping.trace import Trace
from regesta.model.document import Mapped, to_json
from regesta.model.record import Record
from regesta.model.schema import Schema
from regesta.version import VERSION


def load_mapping(spec: MappingSpec) -> Mapping:
    """Read, check and compile a mapping, and run the examples in the user's own layers."""
    if not spec.layers:
        spec.refuse_dialect_settings()
        return PresetByFormat(spec.params, spec.timed)
    layers = read_layers(spec.layers, Path(spec.folder))
    dialect, files = _dialect_files(layers)
    if dialect and len(files) == len(layers):
        return dialect.load(files, spec)
    layers = _with_dialect_layer(layers, spec)
    rules = merge(layers)
    check_params(spec.params, rules.params)
    mapping = compile_rules(rules, spec.params, spec.timed)
    if any(layer.examples and not layer.is_preset for layer in layers):
        from regesta.mapping.native.examples import check_examples

        check_examples(layers)
    return mapping


def load_layers(spec: MappingSpec) -> list[Layer]:
    """Read a mapping's layers. The files of another dialect become one layer, the lowest."""
    return _with_dialect_layer(read_layers(spec.layers, Path(spec.folder)), spec)


def read_options_for(mapping: Mapping, given: ReadOptions | None) -> ReadOptions:
    """Return what the user says about the input, on top of what the mapping says."""
    own = mapping.read_options
    said = {name: value for name, value in asdict(given or own).items() if value is not None}
    return replace(own, **said)


def declared_read_options(spec: MappingSpec) -> ReadOptions:
    """Return what a mapping says about its input, without compiling it."""
    dialect, files = _dialect_files(read_layers(spec.layers, Path(spec.folder)))
    return dialect.read_options(files[0], spec) if dialect else ReadOptions()


def is_file_of(spec: MappingSpec, path: Path) -> bool:
    """Tell whether a mapping reads this file: as a layer, a lookup table or Python steps."""
    if not path.is_file():
        return False
    files = _FileRecorder(spec.named_files())
    try:
        with files.in_use():
            # The usual outputs can be layers but not tables, which spares compiling the mapping.
            if path.suffix.lower() in (".jsonl", ".json", ".xml", ".gz", ".html"):
                read_layers(spec.layers, Path(spec.folder))
            elif spec.layers:
                load_mapping(spec)
    except ConfigError:  # the command reports the mistake, which may stand before the table's name
        layers = (each for each in files.paths if each.suffix == ".toml" and each.is_file())
        if any(os.fsencode(path.name) in each.read_bytes() for each in layers):
            return True
    return any(each.is_file() and each.samefile(path) for each in files.paths)


class PresetByFormat(Mapping):
    """The default mapping: a record gets its format's preset, or passes through if it has none."""

    unique_ids = True

    def __init__(self, params: Params, timed: bool = False) -> None:
        if params:
            layers = read_layers(preset_names(), Path())
            check_params(params, {name: "" for layer in layers for name in layer.params})
        self._params, self._timed = params, timed
        self._presets: dict[str, NativeMapping | None] = {}
        self._remarks = Remarks()

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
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

    def apply(self, record: Record) -> Mapped:
        preset = self.for_format(record.context.format)
        return preset.apply(record) if preset else pass_through(record, self._remarks)

    def trace(self, record: Record) -> Trace:
        preset = self.for_format(record.context.format)
        return preset.trace(record) if preset else super().trace(record)

    def take_remarks(self) -> Remarks:
        remarks = self._remarks.take()
        for preset in filter(None, self._presets.values()):
            remarks.add(preset.take_remarks())
        return remarks

    def guesses_id(self, deletion: Record) -> bool:
        preset = self.for_format(deletion.context.format)
        return preset is not None and preset.guesses_id(deletion)

    def missing_for_index(self, record_format: str) -> list[str]:
        preset = self.for_format(record_format)
        return preset.missing_for_index(record_format) if preset else []

    def for_json(self, schema: Schema | None) -> Apply:
        @cache
        def for_format(record_format: str) -> Apply:
            preset = self.for_format(record_format)
            return preset.for_json(schema) if preset else self.apply

        return lambda record: for_format(record.context.format)(record)


def _dialect_files(layers: list[Layer]) -> tuple[Dialect | None, list[Path]]:
    """Return the one other dialect among the layers, if there is any, with its files."""
    files = [layer.dialect_file for layer in layers if layer.dialect_file]
    dialects = [DIALECTS[name] for name in dict.fromkeys(name for name, _ in files)]
    if len(dialects) > 1:
        both = " and ".join(dialect.description for dialect in dialects[:2])
        raise ConfigError(f"a mapping cannot have both {both}. Use one of them.")
    return next(iter(dialects), None), [path for _, path in files]


def _with_dialect_layer(layers: list[Layer], spec: MappingSpec) -> list[Layer]:
    dialect, files = _dialect_files(layers)
    if dialect is None:
        spec.refuse_dialect_settings()
        return layers
    return [dialect.load_layer(files, spec), *(it for it in layers if not it.dialect_file)]


class _FileRecorder(Files):
    """Reads from the disk, and notes each path that is asked for."""

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths

    def has(self, path: Path) -> bool:
        self.paths.append(path)
        return super().has(path)
