"""Moves to native rules each field that has an exact equal and proves equal on the records."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from regesta.compat.dswarm.chains import Translator
from regesta.compat.dswarm.draft import MAPPING_FILE, NativeField, mapping_text, remainders
from regesta.compat.dswarm.mapping import DswarmMapping
from regesta.compat.dswarm.proof import FATE, Proof, prove
from regesta.compat.dswarm.reader import parse_tree
from regesta.compat.dswarm.rules import Component, Rule, Source
from regesta.compat.dswarm.selectors import DataSelectors, NoEqual, XmlSelectors
from regesta.errors import BadRecord, ConfigError, InputError, RegestaError
from regesta.formats.inputs import read_inputs
from regesta.mapping.native.layer_file import parse_layer
from regesta.mapping.native.layers import read_layers
from regesta.mapping.native.mapping import NativeMapping
from regesta.mapping.native.origin import MappingError
from regesta.mapping.protocol import DswarmSettings, MappingSpec
from regesta.model.output_model import split_uri
from regesta.model.record import Piece, Record
from regesta.pipeline.batch import Job
from regesta.sinks.atomic_file import AtomicFile


class Migrated(Struct):
    file: Path
    mappings: int
    native: int
    records: int  # on which the output is the same
    kept: dict[str, str]  # the fields that stay with d:swarm, each with the reason
    untried: list[str]  # the native fields for which no record had a value


def migrate(
    spec: MappingSpec, inputs: Sequence[str], folder: Path, jobs: int | None = None
) -> Migrated:
    """Write a mapping into `folder`. Nothing is written unless it is proved on `inputs`."""
    return _Migration(spec, inputs, jobs).write(folder)


class _Migration:
    def __init__(self, spec: MappingSpec, inputs: Sequence[str], jobs: int | None) -> None:
        self._spec = replace(spec, dswarm=replace(spec.dswarm, for_export=True))
        self._inputs = inputs
        self._jobs = jobs
        self._old = Job(self._spec)
        mapping = self._old.load()
        if not isinstance(mapping, DswarmMapping):
            raise ConfigError("migrate takes only d:swarm projects, and no native mapping.")
        self._mapping = mapping
        self._layers = read_layers(spec.layers, Path(spec.folder))
        self._format, self._translator = self._for_the_records()
        self._native: dict[str, NativeField] = {}
        self._kept: dict[str, str] = {}
        self._by_field: dict[str, list[Rule]] = {}
        for rule in mapping.rules:
            self._by_field.setdefault(mapping.fields[rule][0], []).append(rule)

    def write(self, folder: Path) -> Migrated:
        for name in self._files():
            if (folder / name).exists():
                raise ConfigError(f"{folder / name} exists. Remove it, or name a folder with -o.")
        for name, rules in self._by_field.items():
            self._translate(name, rules)
        proof = self._prove()
        _save(self._files(), folder)
        return Migrated(
            folder / MAPPING_FILE,
            len(self._mapping.rules),
            sum(len(field.rules) for field in self._native.values()),
            proof.records,
            self._kept,
            untried=[name for name in self._native if not proof.filled[name]],
        )

    def _read(self) -> Iterator[Piece]:
        return read_inputs(self._inputs, self._mapping.reading)

    def _for_the_records(self) -> tuple[str, Translator]:
        for record in (piece for piece in self._read() if isinstance(piece, Record)):
            if not record.data.startswith(b"<"):
                name = "json" if record.context.format == "json" else "csv"
                return name, Translator(DataSelectors(), is_table=name == "csv")
            with suppress(BadRecord):
                if (root := parse_tree(record, with_envelope=False).body) is not None:
                    in_envelope = self._mapping.reads_envelope and bool(record.context.envelope)
                    selectors = XmlSelectors(root.tag[1:].rpartition("}")[0], in_envelope)
                    return "xml", Translator(selectors, is_table=False)
        raise InputError("the input has no record on which to prove a migration.")

    def _translate(self, name: str, rules: list[Rule]) -> None:
        try:
            namesakes = [other for other in self._by_field if split_uri(other)[1] == name]
            if namesakes != [name]:
                raise NoEqual("an attribute that only d:swarm's exports can hold")
            field = NativeField(rules, self._translator.field(rules))
            alone = mapping_text({name: field}, self._translator, self._format, [])
            NativeMapping(parse_layer(alone, MAPPING_FILE, Path()), {})
        except NoEqual as reason:
            self._kept[name] = str(reason)
        except MappingError as error:
            self._kept[name] = error.message.rstrip(".")
        else:
            self._native[name] = field

    def _prove(self) -> Proof:
        """A field that differs goes back to d:swarm, and the proof starts again."""
        timed = {name for name, rules in self._by_field.items() if any(map(_tells_time, rules))}
        while True:
            with TemporaryDirectory() as folder:
                _save(self._files(), Path(folder))
                settings = DswarmSettings(None, self._spec.dswarm.allowed_hosts, for_export=True)
                new = Job(MappingSpec((MAPPING_FILE,), {}, folder, settings))
                proof = prove(self._old, new, self._read, self._jobs)
            differing = {n: place for n, place in proof.differences.items() if n not in timed}
            if not differing:
                return proof
            for name, place in differing.items():
                if self._native.pop(name, None) is None:
                    what = "the record's fate" if name == FATE else f'"{name}"'
                    raise RegestaError(f"{place}: {what} would differ, so nothing was written.")
                self._kept[name] = f"its native rule differed on {place}"

    def _files(self) -> dict[str, str]:
        files = remainders(self._layers, self._spec, self._native, self._mapping.output_project)
        text = mapping_text(self._native, self._translator, self._format, list(files))
        return files | {MAPPING_FILE: text}


def _tells_time(source: Rule | Source) -> bool:
    if isinstance(source, Component):
        return source.function == "timestamp" or any(map(_tells_time, source.sources))
    return isinstance(source, Rule) and any(map(_tells_time, source.results))


def _save(files: dict[str, str], folder: Path) -> None:
    for name, text in files.items():
        # A saved project may hold the passwords of databases.
        with closing(AtomicFile(folder / name, private=name != MAPPING_FILE)) as file:
            file.write(text.encode())
            file.commit()
