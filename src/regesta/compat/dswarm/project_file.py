"""The JSON files that d:swarm saved: projects, tasks, filters and reader configurations.

The `Saved…` classes mirror that JSON, with its own keys, as far as it is used.
"""

import gzip
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from regesta.compat.dswarm import tree
from regesta.compat.dswarm.functions import Parameters
from regesta.errors import ConfigError
from regesta.formats.format import ReadOptions, StrictOptions
from regesta.mapping.values import as_text

_Kind = TypeVar("_Kind")

_CHARACTERS = {"\\t": "\t", "\\n": "\n", "\\r": "\r", "\\\\": "\\"}


class SavedReference(Struct):
    """An attribute, class, function or component, as another object refers to it."""

    uuid: str | int = ""
    name: str = ""
    uri: str = ""


class SavedPath(Struct):
    """An attribute path."""

    attributes: list[SavedReference] = []

    @property
    def steps(self) -> tree.AttributePath:
        return tree.path_of(each.uri or each.name for each in self.attributes)


class SavedFilter(Struct):
    """A filter, whose expression `parse_filter` reads."""

    expression: str = ""


class SavedPathInstance(Struct):
    """An attribute path as a mapping or a schema uses it."""

    name: str = ""
    attribute_path: SavedPath = msgspec.field(default_factory=SavedPath)
    filter: SavedFilter = msgspec.field(default_factory=SavedFilter)
    ordinal: int = 0
    multivalue: bool = False


class SavedComponent(Struct):
    """One call of a function within a transformation."""

    uuid: str | int = ""
    name: str = ""
    function: SavedReference = msgspec.field(default_factory=SavedReference)
    parameter_mappings: dict[str, Any] = {}
    input_components: list[SavedReference] = []
    output_components: list[SavedReference] = []


class SavedFunction(Struct):
    """The body of a transformation."""

    components: list[SavedComponent] = []


class SavedTransformation(Struct):
    """What a mapping does with its inputs, and the variables by which it knows them."""

    parameter_mappings: dict[str, str] = {}
    function: SavedFunction = msgspec.field(default_factory=SavedFunction)


class SavedMapping(Struct):
    """One mapping: inputs, a transformation and an output."""

    name: str = ""
    input_attribute_paths: list[SavedPathInstance] = []
    output_attribute_path: SavedPathInstance = msgspec.field(default_factory=SavedPathInstance)
    transformation: SavedTransformation = msgspec.field(default_factory=SavedTransformation)


class SavedContentSchema(Struct):
    """For formats such as MARC: the paths of the tags and codes, and the path of the data."""

    key_attribute_paths: list[SavedPath] = []
    value_attribute_path: SavedPath = msgspec.field(default_factory=SavedPath)


class SavedSchema(Struct):
    """The class and the attribute paths of a data model's records."""

    record_class: SavedReference = msgspec.field(default_factory=SavedReference)
    attribute_paths: list[SavedPathInstance] = []
    content_schema: SavedContentSchema = msgspec.field(default_factory=SavedContentSchema)


class SavedConfiguration(Struct):
    """A reader configuration, which says how the input files are read."""

    parameters: dict[str, Any] = {}


class SavedDataModel(Struct):
    """The description of a project's input or output."""

    uuid: str | int = ""
    configuration: SavedConfiguration = msgspec.field(default_factory=SavedConfiguration)
    schema: SavedSchema = msgspec.field(default_factory=SavedSchema)


class SavedProject(Struct):
    """A project: its mappings, its skip filter and its two data models."""

    mappings: list[SavedMapping] = []
    skip_filter: SavedFilter = msgspec.field(default_factory=SavedFilter)
    input_data_model: SavedDataModel = msgspec.field(default_factory=SavedDataModel)
    output_data_model: SavedDataModel = msgspec.field(default_factory=SavedDataModel)


def read_project(path: Path) -> SavedProject:
    return _convert(project_content(path), SavedProject, path)


def project_content(path: Path) -> dict[str, Any]:
    """Return a project's JSON, or a task's JSON in the shape of a project."""
    content = read_json(path)
    if isinstance(content.get("job"), dict):
        job = content.pop("job")
        content |= {key: job[key] for key in ("mappings", "skip_filter") if key in job}
    if "mappings" not in content:
        cure = " Give a reader configuration with --reader." if "parameters" in content else ""
        raise ConfigError(f'{path} is no d:swarm project or task: it has no "mappings".{cure}')
    return content


def read_filter(path: Path) -> SavedFilter:
    content = read_json(path)
    if "expression" not in content:
        raise ConfigError(f'{path} is no d:swarm filter: it has no "expression".')
    return _convert(content, SavedFilter, path)


def read_configuration(path: Path) -> SavedConfiguration:
    content = read_json(path)
    if "parameters" not in content:
        raise ConfigError(f'{path} is no reader configuration: it has no "parameters".')
    return _convert(content, SavedConfiguration, path)


def read_json(path: Path) -> dict[str, Any]:
    """Read one JSON object, without its null members, which mean the same as missing ones."""
    try:
        data = path.read_bytes()
        data = gzip.decompress(data) if path.suffix.lower() == ".gz" else data
        content = json.loads(data, strict=False, object_hook=_without_nulls)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise ConfigError(f"cannot read {path}: {cause}.") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(content, dict):
        raise ConfigError(f"{path} must hold one JSON object. Save each in a file of its own.")
    return content


def read_options(given: Mapping[str, Any], origin: str) -> ReadOptions:
    """Turn a reader configuration into options. Each storage type but csv and json is XML."""
    parameters = Parameters({key: as_text(value) for key, value in given.items()})
    storage_type, tag = parameters.get("storage_type", "").lower(), parameters.get("record_tag")
    try:
        if storage_type == "csv" or (not storage_type and "column_delimiter" in parameters):
            return _table_options(parameters)
    except ValueError as error:
        raise ConfigError(f"{origin}: {error}") from None
    if storage_type == "json":
        return ReadOptions("json", f"**.{tag}" if tag else None)
    return ReadOptions(record=tag, strict=StrictOptions()) if tag else ReadOptions()


def _table_options(parameters: Parameters) -> ReadOptions:
    def character(name: str, default: str) -> str:
        written = parameters.get(name) or default
        if len(found := _CHARACTERS.get(written, written)) != 1:
            raise ValueError(f'"{name}" must be one character, not "{written}".')
        return found

    exact = StrictOptions(
        quote=character("quote_character", '"'),
        escape=character("escape_character", "\\"),
        ignore_lines=parameters.number("ignore_lines"),
        discard_rows=parameters.number("discard_rows"),
        at_most_rows=parameters.number("at_most_rows") or None,
    )
    return ReadOptions(
        "csv",
        encoding=parameters.get("encoding") or None,
        delimiter=character("column_delimiter", ";"),
        header_row=None if parameters.flag("first_row_is_headings", default=True) else 0,
        strict=exact,
    )


def _convert(content: dict[str, Any], kind: type[_Kind], path: Path) -> _Kind:
    try:
        return msgspec.convert(content, kind, strict=False)
    except msgspec.ValidationError as error:
        raise ConfigError(f"{path} is not as d:swarm saves it: {error}.") from None


def _without_nulls(members: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in members.items() if value is not None}
