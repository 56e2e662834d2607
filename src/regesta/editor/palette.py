"""The palette: the built-in steps with their help, from the docstrings that make the manual."""

import inspect
import json
import re
import sys
from typing import Any, Literal, get_args, get_origin, get_type_hints

from msgspec import Struct

from regesta.errors import ConfigError
from regesta.mapping.native.steps import Function, built_in_steps, find_step
from regesta.mapping.native.syntax import quoted
from regesta.mapping.tables import Table

_LITERAL = re.compile(r"true|false|-?\d+(\.\d+)?")


class StepArgument(Struct):
    """One argument of a step, as the palette's form asks for it."""

    name: str
    is_needed: bool
    default: str
    choices: list[str]
    is_table: bool
    takes_several: bool  # one on each line


class StepHelp(Struct):
    """One step in the palette."""

    name: str
    group: str
    usage: str
    help: str
    examples: list[str]
    arguments: list[StepArgument]


def palette() -> list[StepHelp]:
    return [_help(name, function) for name, function in dict(built_in_steps()).items()]


def usage(name: str, function: Function) -> str:
    arguments = list(map(_as_usage, _parameters(function)))
    return f"{name}({', '.join(arguments)})" if arguments else name


def written_step(name: str, given: dict[str, str]) -> str:
    """Write a step as a chain has it. `given` holds the form's values, without quotation marks."""
    try:
        function, _ = find_step(name, {})
    except ValueError as error:
        raise ConfigError(str(error)) from None
    hints, arguments = get_type_hints(function), []
    for parameter in _parameters(function):
        text, kind = given.get(parameter.name, ""), hints.get(parameter.name)
        if parameter.kind is parameter.VAR_POSITIONAL:
            arguments += [_literal(line, kind) for line in text.splitlines() if line]
        elif parameter.default is parameter.empty:
            arguments.append(_literal(text, kind))
        elif text:
            arguments.append(f"{parameter.name}={_literal(text, kind)}")
    return f"{name}({', '.join(arguments)})" if arguments else name


def _literal(text: str, kind: Any) -> str:
    is_plain = {kind, *get_args(kind)} & {int, float, bool} and _LITERAL.fullmatch(text)
    return text if is_plain else quoted(text)


def _help(name: str, function: Function) -> StepHelp:
    text, *examples = re.split(r"\n+Example: ", inspect.getdoc(function) or "")
    group = re.split(r"[:.]", sys.modules[function.__module__].__doc__ or "")[0]
    hints = get_type_hints(function)
    arguments = [_argument(each, hints.get(each.name)) for each in _parameters(function)]
    return StepHelp(name, group, usage(name, function), text, examples, arguments)


def _parameters(function: Function) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())[1:]


def _argument(parameter: inspect.Parameter, kind: Any) -> StepArgument:
    takes_several = parameter.kind is parameter.VAR_POSITIONAL
    is_needed = parameter.default is parameter.empty
    choices = list(map(str, get_args(kind))) if get_origin(kind) is Literal else []
    return StepArgument(
        parameter.name,
        is_needed and not takes_several,
        "" if is_needed else _default(parameter),
        ["true", "false"] if kind is bool else choices,
        kind is Table,
        takes_several,
    )


def _as_usage(parameter: inspect.Parameter) -> str:
    if parameter.kind is parameter.VAR_POSITIONAL:
        return f"{parameter.name}…"
    is_needed = parameter.default is parameter.empty
    return parameter.name if is_needed else f"{parameter.name}={_default(parameter)}"


def _default(parameter: inspect.Parameter) -> str:
    return "" if parameter.default is None else json.dumps(parameter.default)
