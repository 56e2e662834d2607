"""Transformers, which change a row before its columns go to fields.

A built-in transformer becomes one step for each <field> that uses it. A user's transformer is a
Python function.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from inspect import signature
from typing import Any

from msgspec import Struct

from regesta.compat.dih.config import (
    JDA_TRANSFORMER,
    TRANSFORMER_ATTRIBUTES,
    EntityConfig,
    FieldConfig,
)
from regesta.compat.dih.fields import TargetFields
from regesta.compat.dih.variables import VariableScope, parse_template
from regesta.formats.php import unserialize
from regesta.mapping.java.dates import date_pattern
from regesta.mapping.java.locales import NumberPattern
from regesta.mapping.java.regex import JavaPattern
from regesta.mapping.java.text import strip_html
from regesta.mapping.java.values import (
    Row,
    Scalar,
    Typed,
    Value,
    as_text,
    from_python,
    items_of,
    to_python,
)
from regesta.mapping.origin import Origin
from regesta.model.document import to_json

RowChange = Callable[[Row, VariableScope], None]


JDA_LISTS, JDA_OBJECT = ("tags", "tags_i"), "attributes"


class TransformerStep(Struct):
    """The change that one built-in transformer makes to a row for one <field>."""

    change: RowChange
    columns: tuple[str, ...]  # the columns that it may write
    origin: Origin


def steps_of(
    transformer: str, entity: EntityConfig, targets: TargetFields
) -> Iterator[TransformerStep]:
    """Yield the steps of a built-in transformer in an entity."""
    if transformer == JDA_TRANSFORMER:
        yield TransformerStep(_unserialise, (*JDA_LISTS, JDA_OBJECT), entity.origin)
    for field in fields_for(transformer, entity):
        with field.origin.locating_errors():
            if transformer == "TemplateTransformer":
                change = _template(field, targets.takes_any_text(entity, field.column))
            else:
                change = _with_settings(transformer, field)
        yield TransformerStep(
            change, (field.column, *field.get("groupNames").split(",")), field.origin
        )


def fields_for(transformer: str, entity: EntityConfig) -> list[FieldConfig]:
    """Return the fields of an entity that switch a transformer on."""
    switches = TRANSFORMER_ATTRIBUTES.get(transformer, ())[
        : 2 if transformer == "RegexTransformer" else 1
    ]
    return [field for field in entity.fields if field.attributes.keys() & switches]


def python_transformer(
    function: Callable[..., Any], entity: EntityConfig
) -> Callable[[Row], list[Row]]:
    """Wrap a user's function.

    It gets a row, and returns a row, several rows, or None to drop it.
    """
    wants_fields = len(signature(function).parameters) > 1
    more = [[field.attributes for field in entity.fields]] if wants_fields else []

    def transform(row: Row) -> list[Row]:
        made = function({column: to_python(value) for column, value in row.items()}, *more)
        rows = [made] if isinstance(made, Mapping) else made or []
        return [{column: from_python(value) for column, value in it.items()} for it in rows]

    return transform


def _with_settings(transformer: str, field: FieldConfig) -> RowChange:
    """Build a field's change. Settings that hold variables are filled in anew for each row."""
    names = [name for name in TRANSFORMER_ATTRIBUTES[transformer] if name in field.attributes]
    texts = [parse_template(field.get(name)) for name in names]

    @lru_cache(maxsize=64)
    def build(*values: str) -> RowChange:
        return _BUILDERS[transformer](field, dict(zip(names, values, strict=True)))

    if not any(text.variables for text in texts):
        return build(*map(field.get, names))
    return lambda row, scope: build(*[text.fill(scope) for text in texts])(row, scope)


def _template(field: FieldConfig, takes_any_text: bool) -> RowChange:
    column, text = field.column, parse_template(field.get("template"))

    def change(row: Row, scope: VariableScope) -> None:
        parts = [part if isinstance(part, str) else part.value(scope) for part in text.parts]
        if None in parts and not takes_any_text:
            return  # Solr would refuse the whole document for "POINT( )"
        is_whole = len(parts) == 1 and parts[0] is not None
        value = parts[0] if is_whole else "".join(map(as_text, parts))
        before = row.get(column)
        row[column] = value if before is None else items_of(before) + items_of(value)

    return change


def _regex(field: FieldConfig, settings: Mapping[str, str]) -> RowChange:
    column, source = field.column, field.source
    extract = _regex_extractor(column, settings)

    def change(row: Row, scope: VariableScope) -> None:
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


def _regex_extractor(column: str, settings: Mapping[str, str]) -> Callable[[str], Row]:
    """Return a function from a text to the columns that the RegexTransformer makes of it."""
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


def _date(field: FieldConfig, settings: Mapping[str, str]) -> RowChange:
    pattern = date_pattern(settings["dateTimeFormat"], settings.get("locale", "en"))

    def parse(text: str) -> Typed | None:
        return (
            Typed("time", pattern.parse(text.strip()).isoformat(), True) if text.strip() else None
        )

    convert = _convert_values(field, parse)

    def change(row: Row, scope: VariableScope) -> None:
        try:
            convert(row, scope)
        except ValueError:
            return  # the text stays, and a date field will refuse it

    return change


def _number(field: FieldConfig, settings: Mapping[str, str]) -> RowChange:
    pattern = NumberPattern(settings["formatStyle"], settings.get("locale", "en"))
    return _convert_values(
        field, lambda text: pattern.parse(text.strip()) if text.strip() else None
    )


def _html(field: FieldConfig, settings: Mapping[str, str]) -> RowChange:
    return (
        _convert_values(field, strip_html, field.column)
        if settings["stripHTML"] == "true"
        else _no_change
    )


def _clob(field: FieldConfig, settings: Mapping[str, str]) -> RowChange:
    return _convert_values(field, str) if settings["clob"] == "true" else _no_change


def _no_change(row: Row, scope: VariableScope) -> None:
    pass


def _convert_values(
    field: FieldConfig, convert: Callable[[str], Any], source: str = ""
) -> RowChange:
    column, source = field.column, source or field.source

    def change(row: Row, scope: VariableScope) -> None:
        if (value := row.get(source)) is not None:
            made = [convert(as_text(item)) for item in items_of(value)]
            row[column] = from_python(made if isinstance(value, list) else made[0])

    return change


def _unserialise(row: Row, scope: VariableScope) -> None:
    for column in (*JDA_LISTS, JDA_OBJECT):
        if (value := row.get(column)) is not None:
            row[column] = _read_php(as_text(value), column in JDA_LISTS)


def _read_php(text: str, as_list: bool) -> Value:
    """Read PHP's serialised form as a list of values, or else as JSON text. Keep any other text."""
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
