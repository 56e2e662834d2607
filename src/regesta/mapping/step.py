"""The decorator `step`, which makes a Python function usable in a mapping's chains.

The function's first parameter takes the value, and the others take the arguments written in the
mapping. Those are checked against their annotations and converted once, when the mapping is loaded:
`str`, `int`, `float`, `bool`, a `Literal` of words, `re.Pattern[str]` or `Table`.
"""

from collections.abc import Callable
from typing import Any, TypeVar, overload

from msgspec import Struct

Function = TypeVar("Function", bound=Callable[..., Any])

MARK = "__regesta_step__"


class StepTraits(Struct, frozen=True):
    """The arguments that `step` was given for one function."""

    whole: bool = False
    single: bool = False
    on_empty: bool = False
    languages: bool = False
    check: Callable[..., None] | None = None
    inline: str | None = None


class Tagged(str):
    """Text with the xml:lang that was in force where it stood."""

    __slots__ = ("language",)
    language: str


@overload
def step(function: Function, /) -> Function: ...
@overload
def step(
    *,
    whole: bool = False,
    single: bool = False,
    on_empty: bool = False,
    languages: bool = False,
    check: Callable[..., None] | None = None,
    inline: str | None = None,
) -> Callable[[Function], Function]: ...
def step(function: Any = None, /, **traits: Any) -> Any:
    """Mark a function as a step.

    By default it is called with each value, and returns a value, a list of values or None.

    - `whole`: it is called once with the list of all values, and returns a new list
    - `single`: that list has at most one value, so a chain that ends here gives no list
    - `on_empty`: it is called even if there are no values
    - `languages`: text from XML reaches it as `Tagged`
    - `check`: called with the arguments at load time; raises `ValueError` if they are wrong
    - `inline`: a tiny built-in's body, with {0}, {1} for its parameters, which saves the call
    """

    def mark(target: Function) -> Function:
        setattr(target, MARK, StepTraits(**traits))
        return target

    return mark(function) if function else mark
