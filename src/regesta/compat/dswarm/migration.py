"""Migrating d:swarm projects to a native mapping that gives the same documents.

A field gets a native rule if it has an exact translation, and if old and new give it the same
values on the user's records. The other fields stay in copies of the projects, which the new mapping
extends.
"""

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

_MAPPING_FILE = "mapping.toml"

_NEEDS_ESCAPES = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]|'''")

# Stands among the fields' names for whether a record is mapped, skipped, deleted or rejected.
_STATUS = ""


class Migrated(Struct):
    """The result of a migration."""

    file: Path
    mappings: int
    native: int
    records: int  # how many were compared, all with the same output
    kept: dict[str, str]  # the fields that stay with d:swarm, each with the reason
    untried: list[str]  # the native fields for which no record had a value


def migrate(
    spec: MappingSpec, inputs: Sequence[str], folder: Path, jobs: int | None = None
) -> Migrated:
    """Write a mapping into `folder`, but only if it gives the same documents for `inputs`."""
    return _Migration(spec, inputs, jobs).write(folder)


class _NativeField(Struct):
    """A field's d:swarm rules, and the native chain that replaces them."""

    rules: list[DswarmRule]
    chain: DraftChain


class _DocumentComparison(Struct):
    """How the documents of the old and the new mapping compare, field by field."""

    records: int = 0
    filled: Counter[str] = field(default_factory=Counter)  # the records that give each field
    differences: dict[str, str] = {}  # the first place at which each field differs

    def add(self, other: "_DocumentComparison") -> None:
        self.records += other.records
        self.filled.update(other.filled)
        self.differences = other.differences | self.differences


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
        self._format, self._translator = self._choose_translator()
        self._native: dict[str, _NativeField] = {}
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
        comparison = self._compare_until_equal()
        _save(self._files(), folder)
        return Migrated(
            folder / _MAPPING_FILE,
            len(self._mapping.rules),
            sum(len(field.rules) for field in self._native.values()),
            comparison.records,
            self._kept,
            untried=[name for name in self._native if not comparison.filled[name]],
        )

    def _read(self) -> Iterator[Piece]:
        return read_inputs(self._inputs, self._mapping.read_options)

    def _choose_translator(self) -> tuple[str, RuleTranslator]:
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
            same_name = [other for other in self._by_field if split_uri(other)[1] == name]
            if same_name != [name]:
                raise Untranslatable("an attribute that only d:swarm's exports can hold")
            field = _NativeField(rules, self._translator.field(rules))
            alone = _mapping_toml({name: field}, self._translator, self._format, [])
            NativeMapping(parse_layer(alone, _MAPPING_FILE, Path()), {})
        except Untranslatable as reason:
            self._kept[name] = str(reason)
        except MappingError as error:
            self._kept[name] = error.message.rstrip(".")
        else:
            self._native[name] = field

    def _compare_until_equal(self) -> _DocumentComparison:
        """Compare old and new, again after each time that a field differs and is given back."""
        timestamped = {
            name for name, rules in self._by_field.items() if any(map(_uses_timestamp, rules))
        }
        while True:
            with TemporaryDirectory() as folder:
                _save(self._files(), Path(folder))
                settings = DswarmSettings(None, self._spec.dswarm.allowed_hosts, for_export=True)
                new = MappingJob(MappingSpec((_MAPPING_FILE,), {}, folder, settings))
                comparison = _compare_mappings(self._old, new, self._read, self._jobs)
            differing = {
                n: place for n, place in comparison.differences.items() if n not in timestamped
            }
            if not differing:
                return comparison
            for name, place in differing.items():
                if self._native.pop(name, None) is None:
                    what = (
                        "whether the record is skipped or deleted"
                        if name == _STATUS
                        else f'"{name}"'
                    )
                    raise RegestaError(f"{place}: {what} would differ, so nothing was written.")
                self._kept[name] = f"its native rule differed on {place}"

    def _files(self) -> dict[str, str]:
        files = _remaining_projects(
            self._layers, self._spec, self._native, self._mapping.output_project
        )
        text = _mapping_toml(self._native, self._translator, self._format, list(files))
        return files | {_MAPPING_FILE: text}


def _uses_timestamp(producer: DswarmRule | Producer) -> bool:
    if isinstance(producer, Component):
        return producer.function == "timestamp" or any(map(_uses_timestamp, producer.producers))
    return isinstance(producer, DswarmRule) and any(map(_uses_timestamp, producer.results))


def _save(files: dict[str, str], folder: Path) -> None:
    for name, text in files.items():
        # A saved project may hold the passwords of databases.
        with closing(AtomicFile(folder / name, private=name != _MAPPING_FILE)) as file:
            file.write(text.encode())
            file.commit()


def _compare_mappings(
    old: MappingJob, new: MappingJob, read: Callable[[], Iterable[Piece]], jobs: int | None
) -> _DocumentComparison:
    old.load(), new.load()
    comparison = _DocumentComparison()
    tasks = ((None, [each for each in batch if type(each) is Record]) for batch in batched(read()))
    with Pool(jobs) as pool:
        for _, part in pool.map(partial(_compare_batch, old, new), tasks):
            comparison.add(part)
    return comparison


def _compare_batch(
    old: MappingJob, new: MappingJob, records: Sequence[Record]
) -> _DocumentComparison:
    comparison = _DocumentComparison(len(records))
    for record in records:
        before, after = _map_record(old, record), _map_record(new, record)
        comparison.filled.update(before.keys())
        names = [_STATUS] if before[_STATUS] != after[_STATUS] else before.keys() | after.keys()
        for name in names:
            if before.get(name) != after.get(name):
                comparison.differences.setdefault(name, str(record.place))
    return comparison


def _map_record(job: MappingJob, record: Record) -> Fields:
    try:
        mapped = job.load().apply(record)
    except BadRecord:
        return {_STATUS: "rejected"}
    fields = mapped.documents[0] if mapped.documents else {}
    return fields | {_STATUS: (mapped.skipped, mapped.deleted, len(mapped.documents))}


def _mapping_toml(
    fields: dict[str, _NativeField],
    translator: RuleTranslator,
    record_format: str,
    extends: list[str],
) -> str:
    rules = [line for name, field in fields.items() for line in _rule_toml(name, field)]
    used = "\n".join(rules)
    lines = [f"extends = [{', '.join(map(_string_toml, extends))}]"] if extends else []
    lines += [f'format = "{record_format}"', "verbatim = true  # no value is trimmed or normalised"]
    namespaces = {p: uri for p, uri in translator.selectors.namespaces.items() if f"{p}:" in used}
    lines += _table_toml("namespaces", namespaces) if namespaces else []
    lines += ["", "[fields]", *rules]
    for name, entries in translator.tables.items():
        if name in _tables_of(fields):
            lines += _table_toml(f"tables.{toml_text.key(name)}", entries)
    return "\n".join(lines) + "\n"


def _remaining_projects(
    layers: list[Layer], spec: MappingSpec, fields: dict[str, _NativeField], output_project: str
) -> dict[str, str]:
    """Return each project's file without the rules that became native.

    The reader, the skip filter and the output model that were in force are written into them.
    """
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
    """Add the migrated fields to the output schema, where exports find their URIs."""
    schema = model.setdefault("schema", {})
    uris = dict.fromkeys(rule.output[0].uri for rule in moved)
    own = [{"attribute_path": {"attributes": [{"uri": uri}]}} for uri in uris]
    schema["attribute_paths"] = own + schema.get("attribute_paths", [])


def _tables_of(fields: dict[str, _NativeField]) -> set[str]:
    def steps(chain: DraftChain) -> Iterator[str]:
        yield from chain.steps
        for inner in () if isinstance(chain.inputs, str) else chain.inputs:
            yield from steps(inner)

    called = (step for field in fields.values() for step in steps(field.chain))
    return {step.split('"')[1] for step in called if step.startswith("lookup(")}


def _rule_toml(name: str, field: _NativeField) -> Iterator[str]:
    yield "# " + ", ".join(" ".join(rule.origin.name.split()) for rule in field.rules)
    key, chain = toml_text.key(name), field.chain
    if isinstance(chain.inputs, str):
        yield f"{key} = {_chain_toml(chain)}"
        return
    yield f"{key}.from = ["
    yield from (f"    {_chain_toml(each)}," for each in chain.inputs)
    yield "]"
    if chain.steps:
        yield f"{key}.then = {_string_toml(' | '.join(chain.steps))}"


def _chain_toml(chain: DraftChain) -> str:
    if isinstance(chain.inputs, str):
        return _string_toml(" | ".join([chain.inputs, *chain.steps]))
    then = f", then = {_string_toml(' | '.join(chain.steps))}" if chain.steps else ""
    return f"{{ from = [{', '.join(map(_chain_toml, chain.inputs))}]{then} }}"


def _table_toml(name: str, entries: dict[str, str]) -> list[str]:
    lines = (f"{toml_text.key(key)} = {_string_toml(value)}" for key, value in entries.items())
    return ["", f"[{name}]", *lines]


def _string_toml(text: str) -> str:
    """Write text for TOML, if possible in single quotes, which keep a pattern as it is."""
    if _NEEDS_ESCAPES.search(text) or text.startswith("\n"):
        return toml_text.value(text)
    return f"'''{text}'''" if "'" in text or "\n" in text else f"'{text}'"
