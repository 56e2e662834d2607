"""Steps in a chain: finding the function for a name, and checking and converting its arguments."""

import inspect
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from traceback import extract_tb
from types import ModuleType, NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints
from unicodedata import normalize

from regesta.errors import ConfigError, suggest
from regesta.mapping import functions
from regesta.mapping.native.program import Step
from regesta.mapping.native.syntax import Call
from regesta.mapping.step import MARK, StepTraits, Tagged
from regesta.mapping.tables import Table
from regesta.mapping.values import as_text, flatten, tidy_text
from regesta.registry import Registry

Function = Callable[..., Any]

_PLUGINS: Registry[Function] = Registry("function", "regesta.functions", {})

_KIND_NAMES = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}


def built_in_steps() -> Iterator[tuple[str, Function]]:
    """Yield each built-in step with its name, importing their modules only as far as needed."""
    for name in functions.MODULES:
        yield from _built_in_module(name).items()


def python_steps(code: str, file: str) -> dict[str, Function]:
    """Run the code of a mapping's Python file, and return its steps by name."""
    module = ModuleType(f"regesta_steps_{abs(hash((file, code)))}")
    module.__file__ = file
    sys.modules[module.__name__] = module  # dataclasses and type hints look it up there
    try:
        exec(compile(code, file, "exec"), vars(module))
    except SyntaxError as error:
        raise ConfigError(f"{file}, line {error.lineno}: {error.msg}.") from None
    except (Exception, SystemExit) as error:
        lines = [f.lineno for f in extract_tb(error.__traceback__) if f.filename == file]
        raise ConfigError(f"{file}, line {lines[-1]}: {type(error).__name__}: {error}") from None
    return _steps_in(module)


def find_step(name: str, own: dict[str, Function]) -> tuple[Function, str]:
    """Return a step's function and, if it is a plugin's, the release of that package.

    A mapping's own steps come first, so that a new built-in step never changes its meaning.
    """
    if name in own:
        return own[name], ""
    for known, function in built_in_steps():
        if known == name:
            return function, ""
    if name in _PLUGINS.names():
        return _PLUGINS[name], _PLUGINS.release(name)
    hint = suggest(name, [*own, *dict(built_in_steps()), *_PLUGINS.names()])
    raise ValueError(f'no function "{name}".{hint or " Your own need the mark @regesta.step."}')


def bind_step(
    call: Call,
    function: Function,
    value_of: Callable[[str], Any],
    table: Callable[[str, str | None], Table],
    is_verbatim: bool,
) -> Step:
    """Return the step for a call. `value_of` evaluates an argument, and `table` loads a table."""
    traits: StepTraits = getattr(function, MARK, StepTraits())
    value, hints, parameters = _signature(function)
    is_built_in = function.__module__.startswith(functions.__name__)
    matched = list(_match_arguments(call, parameters))
    # A built-in step that takes a table and a column is given that column as its table.
    chosen = dict(matched).get("column") if is_built_in else None
    column = tidy_text(as_text(value_of(chosen))) if isinstance(chosen, str) else None

    def argument(name: str, written: str) -> Any:
        given, hint = value_of(written), hints.get(name, Any)
        if isinstance(given, str) and hint is not Table and not is_verbatim:
            given = normalize("NFC", given)  # or it could never equal a value
        return _convert(given, hint, f'"{name}" of {call.name}', lambda it: table(it, column))

    arguments = tuple(
        given.default if isinstance(given, inspect.Parameter) else argument(name, given)
        for name, given in matched
    )
    if traits.check:
        traits.check(*arguments)
    gives = _result_kind(hints.get("return"), hints.get(value), traits) if is_built_in else "any"
    if traits.whole and not is_built_in:
        function = _with_tidy_results(function)
    return Step(call.text, function, arguments, traits, hints.get(value) in (str, list[str]), gives)


def keeping_language(step: Step) -> Step:
    """Return the same step, changed so that the text it makes keeps the language of its input."""

    def apply(values: list[Any], *arguments: Any) -> list[Any]:
        results = []
        for value in values:
            for result in flatten(step.function(value, *arguments)):
                if isinstance(value, Tagged) and isinstance(result, str):
                    result = Tagged(result)
                    result.language = value.language
                results.append(result)
        return results

    if step.traits.whole:
        return step
    gives: Literal["any", "texts"] = "any" if step.gives == "any" else "texts"
    return Step(step.text, apply, step.arguments, StepTraits(whole=True), step.wants_text, gives)


@cache
def _built_in_module(name: str) -> dict[str, Function]:
    return _steps_in(import_module(f"{functions.__name__}.{name}"))


def _steps_in(module: ModuleType) -> dict[str, Function]:
    members = vars(module).items()
    return {name.rstrip("_"): item for name, item in members if hasattr(item, MARK)}


@cache
def _signature(function: Function) -> tuple[str, dict[str, Any], list[inspect.Parameter]]:
    parameters = list(inspect.signature(function).parameters.values())
    if not parameters or any(p.kind in (p.KEYWORD_ONLY, p.VAR_KEYWORD) for p in parameters):
        raise ValueError(
            f"the step {function.__name__} must take the value, then only plain arguments."
        )
    return parameters[0].name, get_type_hints(function), parameters[1:]


def _match_arguments(
    call: Call, parameters: list[inspect.Parameter]
) -> Iterator[tuple[str, str | inspect.Parameter]]:
    """Pair each parameter with its argument's text, or with itself if its default applies."""
    signature = inspect.Signature(parameters)
    for name, _ in call.keywords:
        if name not in signature.parameters:
            hint = suggest(name, signature.parameters)
            raise ValueError(f'{call.name} has no argument "{name}".{hint}')
    try:
        given = signature.bind(*call.arguments, **dict(call.keywords)).arguments
    except TypeError as error:
        usage = f"{call.name}({', '.join(signature.parameters)})" if parameters else call.name
        raise ValueError(f"{call.text}: {error}. Write {usage}.") from None
    for parameter in parameters:
        if parameter.kind is parameter.VAR_POSITIONAL:
            yield from ((parameter.name, text) for text in given.get(parameter.name, ()))
        else:
            yield parameter.name, given.get(parameter.name, parameter)


def _convert(value: Any, hint: Any, what: str, table: Callable[[str], Table]) -> Any:
    kinds = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    if Any in kinds or type(value) in kinds:
        return value
    kind = next(kind for kind in kinds if kind is not NoneType)
    text = as_text(value)
    if kind is Table:
        return table(text)
    if re.Pattern in (kind, get_origin(kind)):
        try:
            return re.compile(text)
        except re.error as error:
            raise ValueError(f'the pattern "{text}" is wrong: {error}.') from None
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise ValueError(f'{what} cannot be "{text}".{suggest(text, map(str, get_args(kind)))}')
        return value
    try:
        return {"true": True, "false": False}[text] if kind is bool else kind(text)
    except (KeyError, ValueError, TypeError):
        raise ValueError(f'{what} must be {_KIND_NAMES.get(kind, kind)}, not "{text}".') from None


def _result_kind(
    result: Any, taken: Any, traits: StepTraits
) -> Literal["text", "texts", "same", "any"]:
    """Tell from a built-in step's annotations what its results are. See `Step.gives`."""
    kinds = set(get_args(result)) if get_origin(result) in (Union, UnionType) else {result}
    if not traits.whole and kinds <= {str, NoneType}:
        return "text"
    if kinds <= {str, NoneType, list[str]}:
        return "texts"
    # A list of some type variable, in and out, is a selection of the values that came.
    keeps_type = traits.whole and result == taken and bool(getattr(result, "__parameters__", ()))
    return "same" if keeps_type else "any"


def _with_tidy_results(function: Function) -> Function:
    return lambda values, *arguments: flatten(function(list(values), *arguments))
