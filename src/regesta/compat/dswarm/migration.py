"""Moves to native rules each field that has an exact equal and proves equal on the records."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from regesta.compat.dswarm.mapping import DswarmMapping
from regesta.compat.dswarm.project_file import project_content, read_json
from regesta.compat.dswarm.rules import Component, DswarmRule, Producer
from regesta.compat.dswarm.translator import (
    DataSelectors,
    DraftChain,
    RuleTranslator,
    Untranslatable,
    XmlSelectors,
)
from regesta.compat.dswarm.tree import parse_tree
from regesta.errors import BadRecord, ConfigError, InputError, RegestaError
from regesta.formats.inputs import read_inputs
from regesta.mapping.native.layers import read_layers
from regesta.mapping.native.mapping import NativeMapping
from regesta.mapping.native.parser import parse_layer
from regesta.mapping.native.rules import Layer
from regesta.mapping.origin import MappingError
from regesta.mapping.protocol import DswarmSettings, MappingSpec
from regesta.model.document import Fields
from regesta.model.output_model import split_uri
from regesta.model.record import Piece, Record
from regesta.pipeline.batch import MappingJob, batched
from regesta.processes.pool import Pool
from regesta.project import toml_text
from regesta.sinks.atomic_file import AtomicFile

MAPPING_FILE = "mapping.toml"

_NEEDS_ESCAPES = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]|'''")


class NativeField(Struct):
    rules: list[DswarmRule]
    flow: DraftChain


def mapping_text(
    fields: dict[str, NativeField],
    translator: RuleTranslator,
    record_format: str,
    extends: list[str],
) -> str:
    rules = [line for name, field in fields.items() for line in _rule(name, field)]
    used = "\n".join(rules)
    lines = [f"extends = [{', '.join(map(_text, extends))}]"] if extends else []
    lines += [f'format = "{record_format}"', "verbatim = true  # no value is trimmed or normalised"]
    namespaces = {p: uri for p, uri in translator.selectors.namespaces.items() if f"{p}:" in used}
    lines += _table("namespaces", namespaces) if namespaces else []
    lines += ["", "[fields]", *rules]
    for name, entries in translator.tables.items():
        if name in _tables_of(fields):
            lines += _table(f"tables.{toml_text.key(name)}", entries)
    return "\n".join(lines) + "\n"


def remainders(
    layers: list[Layer], spec: MappingSpec, fields: dict[str, NativeField], output_project: str
) -> dict[str, str]:
    """Each project's file, with the reader, skip filter and output model that were in force."""
    moved = [rule for field in fields.values() for rule in field.rules]
    places = {(rule.origin.file, rule.origin.line) for rule in moved}
    contents: dict[str, dict[str, Any]] = {}
    for number, layer in enumerate(layers, 1):
        assert layer.dialect_file
        content = project_content(layer.dialect_file[1])
        numbered = enumerate(content["mappings"], 1)
        content["mappings"] = [each for at, each in numbered if (layer.name, at) not in places]
        if spec.dswarm.skip_filters is not None:
            content.pop("skip_filter", None)
        contents[f"dswarm-{number}.json" if len(layers) > 1 else "dswarm.json"] = content
    first = next(iter(contents.values()))
    with_model = list(contents.values())[[layer.name for layer in layers].index(output_project)]
    first["output_data_model"] = with_model.get("output_data_model", {})
    _keep_attributes(first["output_data_model"], moved)
    if reader := spec.dswarm.reader:
        first.setdefault("input_data_model", {})["configuration"] = read_json(
            Path(spec.folder, reader)
        )
    for content, name in zip(contents.values(), spec.dswarm.skip_filters or (), strict=False):
        content["skip_filter"] = read_json(Path(spec.folder, name))
    return {name: json.dumps(content, indent=1) + "\n" for name, content in contents.items()}


def _keep_attributes(model: dict[str, Any], moved: list[DswarmRule]) -> None:
    """Exports find the URI of a native field in the output schema."""
    schema = model.setdefault("schema", {})
    uris = dict.fromkeys(rule.output[0].uri for rule in moved)
    own = [{"attribute_path": {"attributes": [{"uri": uri}]}} for uri in uris]
    schema["attribute_paths"] = own + schema.get("attribute_paths", [])


def _tables_of(fields: dict[str, NativeField]) -> set[str]:
    def steps(flow: DraftChain) -> Iterator[str]:
        yield from flow.steps
        for inner in () if isinstance(flow.sources, str) else flow.sources:
            yield from steps(inner)

    called = (step for field in fields.values() for step in steps(field.flow))
    return {step.split('"')[1] for step in called if step.startswith("lookup(")}


def _rule(name: str, field: NativeField) -> Iterator[str]:
    yield "# " + ", ".join(" ".join(rule.origin.name.split()) for rule in field.rules)
    key, flow = toml_text.key(name), field.flow
    if isinstance(flow.sources, str):
        yield f"{key} = {_source(flow)}"
        return
    yield f"{key}.from = ["
    yield from (f"    {_source(each)}," for each in flow.sources)
    yield "]"
    if flow.steps:
        yield f"{key}.then = {_text(' | '.join(flow.steps))}"


def _source(flow: DraftChain) -> str:
    if isinstance(flow.sources, str):
        return _text(" | ".join([flow.sources, *flow.steps]))
    then = f", then = {_text(' | '.join(flow.steps))}" if flow.steps else ""
    return f"{{ from = [{', '.join(map(_source, flow.sources))}]{then} }}"


def _table(name: str, entries: dict[str, str]) -> list[str]:
    lines = (f"{toml_text.key(key)} = {_text(value)}" for key, value in entries.items())
    return ["", f"[{name}]", *lines]


def _text(text: str) -> str:
    """In single quotes where possible, which keep a pattern as it is."""
    if _NEEDS_ESCAPES.search(text) or text.startswith("\n"):
        return toml_text.value(text)
    return f"'''{text}'''" if "'" in text or "\n" in text else f"'{text}'"


_STATUS = ""  # stands among the fields for whether a record is kept, skipped, deleted or rejected


class _DocumentComparison(Struct):
    records: int = 0
    filled: Counter[str] = field(default_factory=Counter)  # the records that give each field
    differences: dict[str, str] = {}  # the first place at which each field differs

    def add(self, other: "_DocumentComparison") -> None:
        self.records += other.records
        self.filled.update(other.filled)
        self.differences = other.differences | self.differences


def _compare_mappings(
    old: MappingJob, new: MappingJob, read: Callable[[], Iterable[Piece]], jobs: int | None
) -> _DocumentComparison:
    old.load(), new.load()
    proof = _DocumentComparison()
    tasks = ((None, [each for each in batch if type(each) is Record]) for batch in batched(read()))
    with Pool(jobs) as pool:
        for _, part in pool.map(partial(_compare, old, new), tasks):
            proof.add(part)
    return proof


def _compare(old: MappingJob, new: MappingJob, records: Sequence[Record]) -> _DocumentComparison:
    proof = _DocumentComparison(len(records))
    for record in records:
        before, after = _result(old, record), _result(new, record)
        proof.filled.update(before.keys())
        names = [_STATUS] if before[_STATUS] != after[_STATUS] else before.keys() | after.keys()
        for name in names:
            if before.get(name) != after.get(name):
                proof.differences.setdefault(name, str(record.place))
    return proof


def _result(job: MappingJob, record: Record) -> Fields:
    try:
        mapped = job.load().apply(record)
    except BadRecord:
        return {_STATUS: "rejected"}
    fields = mapped.documents[0] if mapped.documents else {}
    return fields | {_STATUS: (mapped.skipped, mapped.deleted, len(mapped.documents))}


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
        self._old = MappingJob(self._spec)
        mapping = self._old.load()
        if not isinstance(mapping, DswarmMapping):
            raise ConfigError("migrate takes only d:swarm projects, and no native mapping.")
        self._mapping = mapping
        self._layers = read_layers(spec.layers, Path(spec.folder))
        self._format, self._translator = self._for_the_records()
        self._native: dict[str, NativeField] = {}
        self._kept: dict[str, str] = {}
        self._by_field: dict[str, list[DswarmRule]] = {}
        for rule in mapping.rules:
            self._by_field.setdefault(mapping.field_names[rule][0], []).append(rule)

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
        return read_inputs(self._inputs, self._mapping.read_options)

    def _for_the_records(self) -> tuple[str, RuleTranslator]:
        for record in (piece for piece in self._read() if isinstance(piece, Record)):
            if not record.data.startswith(b"<"):
                name = "json" if record.context.format == "json" else "csv"
                return name, RuleTranslator(DataSelectors(), is_table=name == "csv")
            with suppress(BadRecord):
                if (root := parse_tree(record, with_envelope=False).body) is not None:
                    in_envelope = self._mapping.reads_envelope and bool(record.context.envelope)
                    selectors = XmlSelectors(root.tag[1:].rpartition("}")[0], in_envelope)
                    return "xml", RuleTranslator(selectors, is_table=False)
        raise InputError("the input has no record on which to prove a migration.")

    def _translate(self, name: str, rules: list[DswarmRule]) -> None:
        try:
            namesakes = [other for other in self._by_field if split_uri(other)[1] == name]
            if namesakes != [name]:
                raise Untranslatable("an attribute that only d:swarm's exports can hold")
            field = NativeField(rules, self._translator.field(rules))
            alone = mapping_text({name: field}, self._translator, self._format, [])
            NativeMapping(parse_layer(alone, MAPPING_FILE, Path()), {})
        except Untranslatable as reason:
            self._kept[name] = str(reason)
        except MappingError as error:
            self._kept[name] = error.message.rstrip(".")
        else:
            self._native[name] = field

    def _prove(self) -> _DocumentComparison:
        """A field that differs goes back to d:swarm, and the proof starts again."""
        timed = {name for name, rules in self._by_field.items() if any(map(_tells_time, rules))}
        while True:
            with TemporaryDirectory() as folder:
                _save(self._files(), Path(folder))
                settings = DswarmSettings(None, self._spec.dswarm.allowed_hosts, for_export=True)
                new = MappingJob(MappingSpec((MAPPING_FILE,), {}, folder, settings))
                proof = _compare_mappings(self._old, new, self._read, self._jobs)
            differing = {n: place for n, place in proof.differences.items() if n not in timed}
            if not differing:
                return proof
            for name, place in differing.items():
                if self._native.pop(name, None) is None:
                    what = "the record's fate" if name == _STATUS else f'"{name}"'
                    raise RegestaError(f"{place}: {what} would differ, so nothing was written.")
                self._kept[name] = f"its native rule differed on {place}"

    def _files(self) -> dict[str, str]:
        files = remainders(self._layers, self._spec, self._native, self._mapping.output_project)
        text = mapping_text(self._native, self._translator, self._format, list(files))
        return files | {MAPPING_FILE: text}


def _tells_time(source: DswarmRule | Producer) -> bool:
    if isinstance(source, Component):
        return source.function == "timestamp" or any(map(_tells_time, source.sources))
    return isinstance(source, DswarmRule) and any(map(_tells_time, source.results))


def _save(files: dict[str, str], folder: Path) -> None:
    for name, text in files.items():
        # A saved project may hold the passwords of databases.
        with closing(AtomicFile(folder / name, private=name != MAPPING_FILE)) as file:
            file.write(text.encode())
            file.commit()
