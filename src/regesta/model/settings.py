"""Validates a table of the project file against a Struct, with plain error messages."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from regesta.errors import ConfigError, suggest

Settings = TypeVar("Settings", bound=msgspec.Struct)

_TYPES = {
    "str": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


def read_settings(table: Mapping[str, Any], kind: type[Settings]) -> Settings:
    """Convert `table` to `kind`. No message repeats a value, since any may be a secret."""
    known = kind.__struct_encode_fields__
    for key in table:
        if key not in known:
            raise ConfigError(f'no setting "{key}".{suggest(key, known)}')
    try:
        return msgspec.convert(table, kind, strict=False)
    except msgspec.ValidationError as error:
        raise ConfigError(_plain_message(str(error))) from None


def _plain_message(message: str) -> str:
    problem, _, path = message.partition(" - at `$.")
    name = path.rstrip("`").replace("[...]", "")
    if expected := re.match(r"Expected `(.+?)`( [<>]=? [\d.]+)?", problem):
        types = [_TYPES.get(each, each) for each in expected[1].split(" | ") if each != "null"]
        return f'"{name}" must be {" or ".join(types)}{expected[2] or ""}'
    return f'"{name}": {problem}' if name else problem
