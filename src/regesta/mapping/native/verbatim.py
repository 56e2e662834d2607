"""Verbatim chains: in a file with `verbatim = true`, no value is trimmed or normalised.

Empty strings also pass from step to step there. The steps in `STEPS` exist only in such files, or
replace built-in ones that would normalise.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any
from unicodedata import normalize

from regesta.mapping.native.program import Chain, Select, Step
from regesta.mapping.native.selectors.reader import RecordReader, SelectorFactory
from regesta.mapping.step import StepTraits
from regesta.mapping.values import as_text, one_line

_SPACE_AND_CONTROLS = "".join(map(chr, range(ord(" ") + 1)))
_ATTRIBUTE = re.compile(r"@[\w:.*-]+(\[[^\[\]]*\])*$")


def trim(value: str) -> str:
    return value.strip(_SPACE_AND_CONTROLS)


def nfc(value: str) -> str:
    return normalize("NFC", value)


def constant(value: str, text: str) -> str:
    return text


def prefix(value: str, text: str) -> str:
    return text + value


def suffix(value: str, text: str) -> str:
    return value + text


def lower(value: str) -> str:
    return value.lower()


def upper(value: str) -> str:
    return value.upper()


def replace(value: str, pattern: re.Pattern[str], replacement: str = "") -> str:
    return pattern.sub(replacement, value)


def replace_text(value: str, old: str, new: str = "") -> str:
    return value.replace(old, new)


STEPS: dict[str, Callable[..., str]] = {
    each.__name__: each
    for each in (trim, nfc, constant, prefix, suffix, lower, upper, replace, replace_text)
}


def without_tidying(step: Step) -> Step:
    """Return the same step, with its results left as they are."""

    def apply(values: list[Any], *arguments: Any) -> list[Any]:
        return [result for value in values for result in _flat(step.function(value, *arguments))]

    if step.traits.whole:
        return step
    return Step(step.text, apply, step.arguments, StepTraits(whole=True), step.wants_text, "any")


def select(text: str, factory: SelectorFactory, reader: RecordReader) -> Select:
    """Return a selector for XML, tables or JSON that leaves the text as it is."""
    if reader.example_format == "marctext":
        raise ValueError('MARC selectors cannot be verbatim. Use format = "xml" for MARCXML.')
    cells, is_xml = factory.cells(text), reader.example_format != "json"
    to_text = one_line if is_xml and not _ATTRIBUTE.search(text) else as_text

    def read(node: Any) -> list[str]:
        found = (cell for cell in _flat(cells(node)) if not isinstance(cell, dict))
        return list(filter(None, map(to_text, found)))

    return Select(text, read)


def select_column(text: str, factory: SelectorFactory) -> Select:
    """Return a selector for SQL rows. Numbers stay numbers, and unlike NULL, "" is a value."""
    cells = factory.cells(text)
    return Select(text, lambda node: list(_flat(cells(node))), is_text=False)


def without_blanks(chain: Chain) -> Chain:
    """Return the chain with a last step that drops empty strings before they reach the field."""
    if not chain.steps and not any(isinstance(each, Chain) for each in chain.inputs):
        return chain
    traits = StepTraits(whole=True, single=chain.is_single)
    last = Step("without blanks", _not_blank, (), traits, wants_text=False, gives="same")
    return Chain(chain.origin, chain.inputs, (*chain.steps, last), chain.when, chain.unless)


def _not_blank(values: list[Any]) -> list[Any]:
    return [value for value in values if value != ""]


def _flat(value: Any) -> Iterable[Any]:
    if isinstance(value, list | tuple):
        return [item for each in value for item in _flat(each)]
    return () if value is None else (value,)
