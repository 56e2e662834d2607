"""Reading a data-config.xml, and naming at once all in it that cannot be run."""

from collections.abc import Iterator
from pathlib import Path

from regesta.compat.dih.config import DataConfig, Element, Entity, read_config
from regesta.compat.dih.supplied import load_functions, python_name
from regesta.compat.dih.transformers import PACKAGE, built_in
from regesta.compat.dih.variables import EVALUATORS, VARIABLE, Call, Variable, parse_text
from regesta.errors import ConfigError, suggest

_SQL_PROCESSORS = ("SqlEntityProcessor", "CachedSqlEntityProcessor")
_FILES = 'Read the files with a source of a regesta.toml: files = "data/*".'
_REPLACEMENTS = {
    "XPathEntityProcessor": f'{_FILES} Its mapping selects by XPath; for a server, use oai = "…".',
    "FileListEntityProcessor": _FILES,
    "LineEntityProcessor": _FILES,
    "SolrEntityProcessor": 'Read the other core with a source of a regesta.toml: rest = "…".',
}
_OTHERWISE = "Bring that data into a table with `regesta load`, and select it from there."
_LISTENERS = ("onImportStart", "onImportEnd", "onError")


def load_config(path: Path) -> DataConfig:
    config = read_config(path)
    if any(_problems(config)):
        config.python = load_functions(config.python_file)
    if problems := list(dict.fromkeys(_problems(config))):
        raise ConfigError("\n  ".join([f"{path} cannot be run as it is:", *problems]))
    return config


def source_of(config: DataConfig, entity: Entity) -> Element | None:
    """An entity that names no data source has the nameless one, or else the first."""
    name = entity.get("dataSource")
    named = [source for source in config.sources if source.get("name") == name]
    return next(iter(named if name else named or config.sources), None)


def _problems(config: DataConfig) -> Iterator[str]:
    for listener in filter(config.document.get, _LISTENERS):
        yield (
            f"{config.document.origin}: {listener} calls Java. Remove it, and do its work in the"
            " script that calls regesta."
        )
    for entity in config.all_entities():
        for problem in (*_entity_problems(config, entity), *_text_problems(config, entity)):
            yield f'{entity.origin}, entity "{entity.name}": {problem}'
        for field in entity.fields:
            lacking = [] if field.column else ['a <field> needs column="…".']
            for problem in (*lacking, *_text_problems(config, field)):
                yield f"{field.origin}: {problem}"


def _entity_problems(config: DataConfig, entity: Entity) -> Iterator[str]:
    processor = entity.get("processor", _SQL_PROCESSORS[0]).removeprefix(PACKAGE)
    source = source_of(config, entity)
    if processor not in _SQL_PROCESSORS:
        yield f"{processor} is not supported. {_REPLACEMENTS.get(processor, _OTHERWISE)}"
    elif not entity.get("query").strip():
        yield 'it needs query="…".'
    elif source is None and (name := entity.get("dataSource")):
        known = [each.get("name") for each in config.sources]
        yield f'there is no dataSource "{name}".{suggest(name, filter(None, known))}'
    elif source and not source.get("type", "JdbcDataSource").endswith("JdbcDataSource"):
        yield f"{source.get('type')} is not supported, only JdbcDataSource. {_OTHERWISE}"
    if "." in entity.name and any(f"{entity.name}." in it for it in _texts(entity)):
        yield "its name has a dot, and so cannot begin a variable. Rename it, with _ for the dot."
    for name in entity.transformers:
        if not built_in(name) and python_name(name) not in config.python:
            language = "JavaScript" if name.startswith("script:") else "Java"
            yield (
                f"the transformer {name} is {language}. Write it in Python, in"
                f" {config.python_file.name}: def {python_name(name)}(row): …; return row"
            )


def _texts(entity: Entity) -> Iterator[str]:
    """What may refer to its rows: the variables and the caches' keys, in it and below it."""
    for each in entity.family():
        yield from (each.get("cacheLookup"), each.get("where"))
        for element in (each, *each.fields):
            for value in element.attributes.values():
                yield from (it for it in VARIABLE.findall(value) if "last_index_time" not in it)


def _text_problems(config: DataConfig, element: Element) -> Iterator[str]:
    for attribute, value in element.attributes.items():
        try:
            variables = [] if attribute == "logTemplate" else parse_text(value).variables
        except ValueError as error:
            yield str(error)
            continue
        for function in (name for variable in variables for name in _functions(variable)):
            if function not in (*EVALUATORS, *config.python):
                yield (
                    f"the evaluator {function} is not built in. Write it in Python, in"
                    f" {config.python_file.name}: def {function}(value): return …"
                )


def _functions(variable: Variable | str) -> Iterator[str]:
    if isinstance(variable, Call):
        yield variable.function
        for argument in variable.arguments:
            yield from _functions(argument)
