"""The files of a migration: native rules, and the projects without the mappings behind those."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from regesta.compat.dswarm.chains import Flow, Translator
from regesta.compat.dswarm.files import project_content, read_json
from regesta.compat.dswarm.rules import Rule
from regesta.mapping.native.rules import Layer
from regesta.mapping.protocol import MappingSpec
from regesta.project import toml_text

MAPPING_FILE = "mapping.toml"

_NEEDS_ESCAPES = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]|'''")


class NativeField(Struct):
    rules: list[Rule]
    flow: Flow


def mapping_text(
    fields: dict[str, NativeField], translator: Translator, record_format: str, extends: list[str]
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
        assert layer.project
        content = project_content(layer.project)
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


def _keep_attributes(model: dict[str, Any], moved: list[Rule]) -> None:
    """Exports find the URI of a native field in the output schema."""
    schema = model.setdefault("schema", {})
    uris = dict.fromkeys(rule.output[0].uri for rule in moved)
    own = [{"attribute_path": {"attributes": [{"uri": uri}]}} for uri in uris]
    schema["attribute_paths"] = own + schema.get("attribute_paths", [])


def _tables_of(fields: dict[str, NativeField]) -> set[str]:
    def steps(flow: Flow) -> Iterator[str]:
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


def _source(flow: Flow) -> str:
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
