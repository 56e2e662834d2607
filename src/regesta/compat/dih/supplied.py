"""Transformers and evaluators that the user supplies in Python, under their old names."""

import re
import runpy
from collections.abc import Callable, Mapping
from inspect import signature
from pathlib import Path
from traceback import extract_tb
from typing import Any

from regesta.compat.dih.config import Entity
from regesta.compat.dih.values import Row, from_python, to_python
from regesta.errors import ConfigError

Function = Callable[..., Any]


def python_name(name: str) -> str:
    """Of "script:tidy" it is "tidy", and of "org.example.Tidy" it is "Tidy"."""
    return re.split("[.:$]", name)[-1]


def load_functions(path: Path) -> dict[str, Function]:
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


def row_function(function: Function, entity: Entity) -> Callable[[Row], list[Row]]:
    """The function gets a row, and gives a row, several, or None to drop it."""
    wants_fields = len(signature(function).parameters) > 1
    more = [[field.attributes for field in entity.fields]] if wants_fields else []

    def transform(row: Row) -> list[Row]:
        made = function({column: to_python(value) for column, value in row.items()}, *more)
        rows = [made] if isinstance(made, Mapping) else made or []
        return [{column: from_python(value) for column, value in it.items()} for it in rows]

    return transform
