"""The function that reads a value as JSON, by the JSONPath of Java's Jayway library."""

import re
from typing import Any

from jsonpath_ng.exceptions import JSONPathError
from jsonpath_ng.ext.parser import parse
from msgspec.json import decode

from regesta.compat.dswarm.functions.parameters import Function, Parameters
from regesta.mapping.values import as_text

_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|\.length\(\)|(?<=\.)[^\W\d][\w:@-]*""")


def parse_json(parameters: Parameters) -> Function:
    try:
        path = parse(_TOKEN.sub(_respelt, parameters["jsonPath"]))
    except JSONPathError as error:
        raise ValueError(f'"{parameters["jsonPath"]}" is no JSONPath: {error}') from None

    def values_in(value: str) -> str | list[str] | None:
        try:
            results: list[Any] = [found.value for found in path.find(decode(value))]
        except (ValueError, RecursionError):
            return parameters.error
        except (TypeError, LookupError):  # the path does not fit what is there
            return None
        if len(results) == 1 and isinstance(results[0], list):
            results = results[0]
        return [as_text(result) for result in results if result is not None]

    return values_in


def _respelt(token: re.Match[str]) -> str:
    """A name such as dc:title or größe needs quotation marks here."""
    if token[0] == ".length()":
        return ".`len`"
    return token[0] if token[0][0] in "'\"" else f"'{token[0]}'"
