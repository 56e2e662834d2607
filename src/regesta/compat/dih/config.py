"""The data-config.xml: its elements, and reading and checking the file.

Transformers and evaluators that were written in Java or JavaScript are looked up by their old names
in a Python file beside it.
"""

import re
import runpy
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from traceback import extract_tb
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from regesta.compat.dih.variables import (
    EVALUATORS,
    VARIABLE,
    EvaluatorCall,
    Variable,
    parse_template,
)
from regesta.errors import ConfigError, suggest
from regesta.mapping.origin import Origin

if TYPE_CHECKING:
    from lxml.etree import _Element

JAVA_PACKAGE = "org.apache.solr.handler.dataimport."
JDA_TRANSFORMER = "org.zeega.solr.ItemTransformer"  # of the Japan Disasters Archive

TRANSFORMER_ATTRIBUTES = {  # the first switches the transformer on for a field
    "RegexTransformer": ("regex", "splitBy", "replaceWith", "groupNames"),
    "TemplateTransformer": ("template",),
    "DateFormatTransformer": ("dateTimeFormat", "locale"),
    "NumberFormatTransformer": ("formatStyle", "locale"),
    "HTMLStripTransformer": ("stripHTML",),
    "ClobTransformer": ("clob",),
}

_SQL_PROCESSORS = ("SqlEntityProcessor", "CachedSqlEntityProcessor")
_USE_FILES = 'Read the files with a source of a regesta.toml: files = "data/*".'
_REPLACEMENTS = {
    "XPathEntityProcessor": (
        f'{_USE_FILES} Its mapping selects by XPath; for a server, use oai = "…".'
    ),
    "FileListEntityProcessor": _USE_FILES,
    "LineEntityProcessor": _USE_FILES,
    "SolrEntityProcessor": 'Read the other core with a source of a regesta.toml: rest = "…".',
}
_USE_LOAD = "Bring that data into a table with `regesta load`, and select it from there."
_LISTENERS = ("onImportStart", "onImportEnd", "onError")


class ConfigElement(Struct, eq=False):
    """An element of the file: its attributes, and the line that it stands on."""

    attributes: Mapping[str, str]
    origin: Origin

    def get(self, name: str, default: str = "") -> str:
        return self.attributes.get(name, default)

    def is_set(self, name: str) -> bool:
        return self.get(name).strip().lower() == "true"


class FieldConfig(ConfigElement):
    """A <field> element: which column goes to which Solr field, with its transformers' settings."""

    @property
    def column(self) -> str:
        return self.get("column")

    @property
    def name(self) -> str:
        return self.get("name") or self.column

    @property
    def source(self) -> str:
        return self.get("sourceColName", self.column)


class EntityConfig(ConfigElement):
    """An <entity> element: a query with its fields and sub-entities."""

    name: str
    fields: list[FieldConfig]
    children: list["EntityConfig"]
    is_outer: bool  # it has rootEntity="false", and stands above the root entity
    is_root: bool  # each of its rows is a document

    @property
    def transformers(self) -> list[str]:
        return [name.strip() for name in self.get("transformer").split(",") if name.strip()]

    def self_and_descendants(self) -> Iterator["EntityConfig"]:
        yield self
        for child in self.children:
            yield from child.self_and_descendants()


class DataConfig(Struct):
    """A whole data-config.xml."""

    path: Path
    sources: list[ConfigElement]
    document: ConfigElement
    entities: list[EntityConfig]
    property_writer: Mapping[str, str]
    python: Mapping[str, Callable[..., Any]] = {}  # the functions in `python_file`, by name

    @property
    def python_file(self) -> Path:
        return self.path.with_suffix(".py")

    def all_entities(self) -> Iterator[EntityConfig]:
        for entity in self.entities:
            yield from entity.self_and_descendants()


def load_config(path: Path) -> DataConfig:
    """Read and check a data-config.xml. One error lists everything in it that cannot be run."""
    config = _read_config(path)
    if any(_config_problems(config)):
        config.python = _load_functions(config.python_file)
    if problems := list(dict.fromkeys(_config_problems(config))):
        raise ConfigError("\n  ".join([f"{path} cannot be run as it is:", *problems]))
    return config


def data_source_of(config: DataConfig, entity: EntityConfig) -> ConfigElement | None:
    """Find an entity's <dataSource>.

    If it names none, that is the unnamed one, or else the first.
    """
    name = entity.get("dataSource")
    named = [source for source in config.sources if source.get("name") == name]
    return next(iter(named if name else named or config.sources), None)


def built_in_transformer(name: str) -> str | None:
    """Return the short name of a built-in transformer, or None for any other."""
    short = name.removeprefix(JAVA_PACKAGE).removeprefix("solr.")
    return short if short in (*TRANSFORMER_ATTRIBUTES, "LogTransformer", JDA_TRANSFORMER) else None


def python_name(name: str) -> str:
    """Return the function's name: "tidy" for "script:tidy", "Tidy" for "org.example.Tidy"."""
    return re.split("[.:$]", name)[-1]


def _read_config(path: Path) -> DataConfig:
    root = _parse_xml(path)
    document = root.find("document")
    if document is None or document.find("entity") is None:
        raise ConfigError(f"{path} is no data-config.xml: it has no <document> with an <entity>.")
    writer = root.find("propertyWriter")
    return DataConfig(
        path,
        [ConfigElement(*_attributes_and_origin(each)) for each in root.iter("dataSource")],
        ConfigElement(*_attributes_and_origin(document)),
        [_read_entity(each, is_in_document=False) for each in document.iterfind("entity")],
        {} if writer is None else _attributes_and_origin(writer)[0],
    )


def _parse_xml(path: Path) -> "_Element":
    from lxml import etree

    # The file is the operator's own, so it may take parts of itself from other files.
    parser = etree.XMLParser(resolve_entities=True, load_dtd=True, no_network=True)
    try:
        root = etree.fromstring(path.read_bytes(), parser, base_url=str(path))
        root.getroottree().xinclude()
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}.") from None
    except (etree.XMLSyntaxError, etree.XIncludeError) as error:
        cure = "In a query or a URL, write < as &lt; and & as &amp;."
        raise ConfigError(f"{path} is not well-formed XML: {error}. {cure}") from None
    return root


def _attributes_and_origin(element: "_Element") -> tuple[dict[str, str], Origin]:
    return dict(element.attrib), Origin(Path(element.base or "").name, element.sourceline or 0)


def _read_entity(element: "_Element", is_in_document: bool) -> EntityConfig:
    attributes, origin = _attributes_and_origin(element)
    is_outer = not is_in_document and attributes.get("rootEntity", "").lower() == "false"
    return EntityConfig(
        attributes,
        origin,
        attributes.get("name") or f"entity{origin.line}",
        [FieldConfig(*_attributes_and_origin(each)) for each in element.iterfind("field")],
        [_read_entity(each, not is_outer) for each in element.iterfind("entity")],
        is_outer,
        not is_in_document and not is_outer,
    )


def _load_functions(path: Path) -> dict[str, Callable[..., Any]]:
    if not path.is_file():
        return {}
    try:
        members = runpy.run_path(str(path))
    except SyntaxError as error:
        raise ConfigError(f"{path}, line {error.lineno}: {error.msg}.") from None
    except Exception as error:
        lines = [it.lineno for it in extract_tb(error.__traceback__) if it.filename == str(path)]
        where = f"{path}, line {lines[-1]}" if lines else path
        raise ConfigError(f"{where}: {type(error).__name__}: {error}") from None
    return {name: member for name, member in members.items() if callable(member)}


def _config_problems(config: DataConfig) -> Iterator[str]:
    for listener in filter(config.document.get, _LISTENERS):
        yield (
            f"{config.document.origin}: {listener} calls Java. Remove it, and do its work in the"
            " script that calls regesta."
        )
    for entity in config.all_entities():
        for problem in (*_entity_problems(config, entity), *_variable_problems(config, entity)):
            yield f'{entity.origin}, entity "{entity.name}": {problem}'
        for field in entity.fields:
            lacking = [] if field.column else ['a <field> needs column="…".']
            for problem in (*lacking, *_variable_problems(config, field)):
                yield f"{field.origin}: {problem}"


def _entity_problems(config: DataConfig, entity: EntityConfig) -> Iterator[str]:
    processor = entity.get("processor", _SQL_PROCESSORS[0]).removeprefix(JAVA_PACKAGE)
    source = data_source_of(config, entity)
    if processor not in _SQL_PROCESSORS:
        yield f"{processor} is not supported. {_REPLACEMENTS.get(processor, _USE_LOAD)}"
    elif not entity.get("query").strip():
        yield 'it needs query="…".'
    elif source is None and (name := entity.get("dataSource")):
        known = [each.get("name") for each in config.sources]
        yield f'there is no dataSource "{name}".{suggest(name, filter(None, known))}'
    elif source and not source.get("type", "JdbcDataSource").endswith("JdbcDataSource"):
        yield f"{source.get('type')} is not supported, only JdbcDataSource. {_USE_LOAD}"
    if "." in entity.name and any(f"{entity.name}." in it for it in _row_references(entity)):
        yield "its name has a dot, and so cannot begin a variable. Rename it, with _ for the dot."
    for name in entity.transformers:
        if not built_in_transformer(name) and python_name(name) not in config.python:
            language = "JavaScript" if name.startswith("script:") else "Java"
            yield (
                f"the transformer {name} is {language}. Write it in Python, in"
                f" {config.python_file.name}: def {python_name(name)}(row): …; return row"
            )


def _row_references(entity: EntityConfig) -> Iterator[str]:
    """Yield the variables and cache keys in and below an entity, which may refer to its rows."""
    for each in entity.self_and_descendants():
        yield from (each.get("cacheLookup"), each.get("where"))
        for element in (each, *each.fields):
            for value in element.attributes.values():
                yield from (it for it in VARIABLE.findall(value) if "last_index_time" not in it)


def _variable_problems(config: DataConfig, element: ConfigElement) -> Iterator[str]:
    for attribute, value in element.attributes.items():
        try:
            variables = [] if attribute == "logTemplate" else parse_template(value).variables
        except ValueError as error:
            yield str(error)
            continue
        for function in (name for variable in variables for name in _evaluators_in(variable)):
            if function not in (*EVALUATORS, *config.python):
                yield (
                    f"the evaluator {function} is not built in. Write it in Python, in"
                    f" {config.python_file.name}: def {function}(value): return …"
                )


def _evaluators_in(variable: Variable | str) -> Iterator[str]:
    if isinstance(variable, EvaluatorCall):
        yield variable.function
        for argument in variable.arguments:
            yield from _evaluators_in(argument)
