"""The built-in transformers. Each makes, of a <field>, a change to a row."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from msgspec import Struct

from regesta.compat.dih.config import Entity, FieldRule
from regesta.compat.dih.targets import Targets
from regesta.compat.dih.values import Row, Scalar, Typed, Value, as_text, from_python, items_of
from regesta.compat.dih.variables import Scope, parse_text
from regesta.formats.php import unserialize
from regesta.mapping.java.dates import date_pattern
from regesta.mapping.java.html import strip_html
from regesta.mapping.java.numbers import NumberPattern
from regesta.mapping.java.regex import JavaPattern
from regesta.mapping.native.origin import Origin
from regesta.model.document import to_json

Change = Callable[[Row, Scope], None]

PACKAGE = "org.apache.solr.handler.dataimport."
JDA = "org.zeega.solr.ItemTransformer"
JDA_LISTS, JDA_OBJECT = ("tags", "tags_i"), "attributes"
SETTINGS = {  # the attribute that switches a transformer on for a field comes first
    "RegexTransformer": ("regex", "splitBy", "replaceWith", "groupNames"),
    "TemplateTransformer": ("template",),
    "DateFormatTransformer": ("dateTimeFormat", "locale"),
    "NumberFormatTransformer": ("formatStyle", "locale"),
    "HTMLStripTransformer": ("stripHTML",),
    "ClobTransformer": ("clob",),
}


class Step(Struct):
    change: Change
    columns: tuple[str, ...]  # those that it may write
    origin: Origin


def built_in(name: str) -> str | None:
    short = name.removeprefix(PACKAGE).removeprefix("solr.")
    return short if short in (*SETTINGS, "LogTransformer", JDA) else None


def fields_for(transformer: str, entity: Entity) -> list[FieldRule]:
    switches = SETTINGS.get(transformer, ())[: 2 if transformer == "RegexTransformer" else 1]
    return [field for field in entity.fields if field.attributes.keys() & switches]


def steps_of(transformer: str, entity: Entity, targets: Targets) -> Iterator[Step]:
    if transformer == JDA:
        yield Step(_unserialise, (*JDA_LISTS, JDA_OBJECT), entity.origin)
    for field in fields_for(transformer, entity):
        with field.origin.blamed():
            if transformer == "TemplateTransformer":
                change = _template(field, targets.takes_any_text(entity, field.column))
            else:
                change = _with_settings(transformer, field)
        yield Step(change, (field.column, *field.get("groupNames").split(",")), field.origin)


def _with_settings(transformer: str, field: FieldRule) -> Change:
    """Settings that hold variables are read anew for each row."""
    names = [name for name in SETTINGS[transformer] if name in field.attributes]
    texts = [parse_text(field.get(name)) for name in names]

    @lru_cache(maxsize=64)
    def build(*values: str) -> Change:
        return _BUILDERS[transformer](field, dict(zip(names, values, strict=True)))

    if not any(text.variables for text in texts):
        return build(*map(field.get, names))
    return lambda row, scope: build(*[text.fill(scope) for text in texts])(row, scope)


def _template(field: FieldRule, takes_any_text: bool) -> Change:
    column, text = field.column, parse_text(field.get("template"))

    def change(row: Row, scope: Scope) -> None:
        parts = [part if isinstance(part, str) else part.value(scope) for part in text.parts]
        if None in parts and not takes_any_text:
            return  # "POINT( )" would cost the whole document
        is_whole = len(parts) == 1 and parts[0] is not None
        value = parts[0] if is_whole else "".join(map(as_text, parts))
        before = row.get(column)
        row[column] = value if before is None else items_of(before) + items_of(value)

    return change


def _regex(field: FieldRule, settings: Mapping[str, str]) -> Change:
    column, source = field.column, field.source
    extract = extractor(column, settings)

    def change(row: Row, scope: Scope) -> None:
        value = row.get(source)
        if isinstance(value, list):
            gathered: dict[str, list[Scalar]] = {column: []}
            for item in items_of(value):
                for name, found in extract(as_text(item)).items():
                    gathered.setdefault(name, []).extend(items_of(found))
            row.update(gathered)
        elif value is not None:
            row.update(extract(as_text(value)))

    return change


def extractor(column: str, settings: Mapping[str, str]) -> Callable[[str], Row]:
    """From a text to the columns that the RegexTransformer makes of it."""
    if "splitBy" in settings:
        split = JavaPattern(settings["splitBy"]).split
        return lambda text: {column: [*split(text)]}
    pattern = JavaPattern(settings["regex"])
    if "replaceWith" in settings:
        replace = pattern.replacer(settings["replaceWith"])
        return lambda text: {column: replace(text)}
    names = [name.strip() for name in settings.get("groupNames", "").split(",")]

    def search(text: str) -> Row:
        groups = found.groups() if (found := pattern.search(text)) else ()
        if len(groups) <= 1:
            return {column: groups[0]} if groups and groups[0] is not None else {}
        if not any(names):
            return {column: [*groups]}
        return {name: group for name, group in zip(names, groups, strict=False) if name}

    return search


def _date(field: FieldRule, settings: Mapping[str, str]) -> Change:
    pattern = date_pattern(settings["dateTimeFormat"], settings.get("locale", "en"))

    def parse(text: str) -> Typed | None:
        return (
            Typed("time", pattern.parse(text.strip()).isoformat(), True) if text.strip() else None
        )

    convert = _each(field, parse)

    def change(row: Row, scope: Scope) -> None:
        try:
            convert(row, scope)
        except ValueError:
            return  # the text stays, and a date field will refuse it

    return change


def _number(field: FieldRule, settings: Mapping[str, str]) -> Change:
    pattern = NumberPattern(settings["formatStyle"], settings.get("locale", "en"))
    return _each(field, lambda text: pattern.parse(text.strip()) if text.strip() else None)


def _html(field: FieldRule, settings: Mapping[str, str]) -> Change:
    return _each(field, strip_html, field.column) if settings["stripHTML"] == "true" else _nothing


def _clob(field: FieldRule, settings: Mapping[str, str]) -> Change:
    return _each(field, str) if settings["clob"] == "true" else _nothing


def _nothing(row: Row, scope: Scope) -> None:
    pass


def _each(field: FieldRule, convert: Callable[[str], Any], source: str = "") -> Change:
    column, source = field.column, source or field.source

    def change(row: Row, scope: Scope) -> None:
        if (value := row.get(source)) is not None:
            made = [convert(as_text(item)) for item in items_of(value)]
            row[column] = from_python(made if isinstance(value, list) else made[0])

    return change


def _unserialise(row: Row, scope: Scope) -> None:
    for column in (*JDA_LISTS, JDA_OBJECT):
        if (value := row.get(column)) is not None:
            row[column] = read_php(as_text(value), column in JDA_LISTS)


def read_php(text: str, as_list: bool) -> Value:
    """The values of an array, or else JSON text. What is not PHP's serialised form stays."""
    try:
        data = unserialize(text)
    except ValueError:
        return text
    if data is None:
        return None
    if not as_list:
        return to_json(data).decode()
    return from_python(list(data.values()) if isinstance(data, dict) else data)


_BUILDERS = {
    "RegexTransformer": _regex,
    "DateFormatTransformer": _date,
    "NumberFormatTransformer": _number,
    "HTMLStripTransformer": _html,
    "ClobTransformer": _clob,
}
