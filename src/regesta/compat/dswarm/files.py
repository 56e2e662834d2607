"""The JSON that d:swarm saved: projects, tasks, filters and reader configurations."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from regesta.compat.dswarm import paths
from regesta.errors import ConfigError

Saved = TypeVar("Saved")


class Named(Struct):
    uuid: str | int = ""
    name: str = ""
    uri: str = ""


class AttributePath(Struct):
    attributes: list[Named] = []

    @property
    def steps(self) -> paths.Path:
        return paths.path_of(each.uri or each.name for each in self.attributes)


class Filter(Struct):
    expression: str = ""


class Instance(Struct):
    name: str = ""
    attribute_path: AttributePath = msgspec.field(default_factory=AttributePath)
    filter: Filter = msgspec.field(default_factory=Filter)
    ordinal: int = 0
    multivalue: bool = False


class Component(Struct):
    uuid: str | int = ""
    name: str = ""
    function: Named = msgspec.field(default_factory=Named)
    parameter_mappings: dict[str, Any] = {}
    input_components: list[Named] = []
    output_components: list[Named] = []


class Function(Struct):
    components: list[Component] = []


class Transformation(Struct):
    parameter_mappings: dict[str, str] = {}
    function: Function = msgspec.field(default_factory=Function)


class Mapping(Struct):
    name: str = ""
    input_attribute_paths: list[Instance] = []
    output_attribute_path: Instance = msgspec.field(default_factory=Instance)
    transformation: Transformation = msgspec.field(default_factory=Transformation)


class ContentSchema(Struct):
    key_attribute_paths: list[AttributePath] = []
    value_attribute_path: AttributePath = msgspec.field(default_factory=AttributePath)


class Schema(Struct):
    record_class: Named = msgspec.field(default_factory=Named)
    attribute_paths: list[Instance] = []
    content_schema: ContentSchema = msgspec.field(default_factory=ContentSchema)


class Configuration(Struct):
    parameters: dict[str, Any] = {}


class DataModel(Struct):
    uuid: str | int = ""
    configuration: Configuration = msgspec.field(default_factory=Configuration)
    schema: Schema = msgspec.field(default_factory=Schema)


class Project(Struct):
    mappings: list[Mapping] = []
    skip_filter: Filter = msgspec.field(default_factory=Filter)
    input_data_model: DataModel = msgspec.field(default_factory=DataModel)
    output_data_model: DataModel = msgspec.field(default_factory=DataModel)


def read_project(path: Path) -> Project:
    return as_saved(project_content(path), Project, path)


def project_content(path: Path) -> dict[str, Any]:
    """A project, or a task in the shape of one."""
    content = read_json(path)
    if isinstance(content.get("job"), dict):
        job = content.pop("job")
        content |= {key: job[key] for key in ("mappings", "skip_filter") if key in job}
    if "mappings" not in content:
        cure = " Give a reader configuration with --reader." if "parameters" in content else ""
        raise ConfigError(f'{path} is no d:swarm project or task: it has no "mappings".{cure}')
    return content


def read_filter(path: Path) -> Filter:
    content = read_json(path)
    if "expression" not in content:
        raise ConfigError(f'{path} is no d:swarm filter: it has no "expression".')
    return as_saved(content, Filter, path)


def read_configuration(path: Path) -> Configuration:
    content = read_json(path)
    if "parameters" not in content:
        raise ConfigError(f'{path} is no reader configuration: it has no "parameters".')
    return as_saved(content, Configuration, path)


def read_json(path: Path) -> dict[str, Any]:
    """Without its null members, which mean the same as missing ones."""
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


def as_saved(content: dict[str, Any], kind: type[Saved], path: Path) -> Saved:
    try:
        return msgspec.convert(content, kind, strict=False)
    except msgspec.ValidationError as error:
        raise ConfigError(f"{path} is not as d:swarm saves it: {error}.") from None


def _without_nulls(members: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in members.items() if value is not None}
