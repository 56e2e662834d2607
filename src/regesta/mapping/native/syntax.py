"""The syntax of a chain: `selector, selector else selector | step | step("argument")`.

What a selector means depends on the format, so here it stays text. Mistakes raise `ValueError`.
"""

import re
from functools import lru_cache

from msgspec import Struct

_QUOTED = r'"(?:[^"]|"")*"'
_STRING = re.compile(rf"{_QUOTED}|'[^']*'")
_CALL = re.compile(r"([A-Za-z_]\w*)\s*(?:\((.*)\))?", re.DOTALL)
_KEYWORD = re.compile(r"([A-Za-z_]\w*)\s*=(.*)", re.DOTALL)
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_MARK = re.compile(rf"""{_QUOTED}|["'()\[\],|]|\selse\s""")
_CACHE_SIZE = 4096  # parsed texts; the workbench loads nearly the same mapping at every keystroke
_CLOSERS = {"(": ")", "[": "]"}


class Call(Struct, frozen=True):
    """A name with its arguments, which are still text."""

    text: str
    name: str
    arguments: tuple[str, ...]
    keywords: tuple[tuple[str, str], ...]


def parse_chain(text: str) -> tuple[list[list[str]], list[Call]]:
    """Split a chain into its selectors, each as a list of alternatives, and its steps."""
    head, *steps = split(text, "|")
    selectors = [split(term, "else") for term in split(head, ",")]
    if not all(all(alternatives) for alternatives in selectors):
        raise ValueError(f"a selector is missing in: {text}")
    return selectors, [_parse_step(step) for step in steps]


def parse_steps(text: str) -> list[Call]:
    return [_parse_step(step) for step in split(text, "|")]


@lru_cache(_CACHE_SIZE)
def parse_call(text: str) -> Call | None:
    match = _CALL.fullmatch(text)
    if not match:
        return None
    arguments: list[str] = []
    keywords: dict[str, str] = {}
    for argument in split(match[2], ",") if match[2] and match[2].strip() else ():
        if keyword := _KEYWORD.fullmatch(argument):
            if keyword[1] in keywords:
                raise ValueError(f'"{keyword[1]}" is given twice in {text}.')
            keywords[keyword[1]] = keyword[2].strip()
        else:
            arguments.append(argument)
    return Call(text, match[1], tuple(arguments), tuple(keywords.items()))


def parse_literal(text: str) -> str | int | float | bool:
    if _STRING.fullmatch(text):
        return text[1:-1].replace('""', '"') if text[0] == '"' else text[1:-1]
    if text in ("true", "false"):
        return text == "true"
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    raise ValueError(f'text needs quotation marks: write "{text}".')


def quoted(text: str) -> str:
    """Write text as a literal for a chain."""
    return '"' + text.replace('"', '""') + '"'


def split(text: str, separator: str) -> list[str]:
    """Cut at each separator that stands outside quotation marks and brackets."""
    return list(_split(text, separator))


def _parse_step(text: str) -> Call:
    if call := parse_call(text):
        return call
    if not text:
        raise ValueError('a step is missing beside "|".')
    raise ValueError(
        f'"{text}" is not a step. Write name or name("argument"), with "|" between steps.'
    )


@lru_cache(_CACHE_SIZE)
def _split(text: str, separator: str) -> list[str]:
    parts: list[str] = []
    expected: list[str] = []
    start = position = 0
    while found := _MARK.search(text, position):
        mark, position = found[0].strip(), found.end()
        if mark == '"':
            raise ValueError(f"a quotation mark is not closed in: {text}")
        if mark == "'" and expected:  # outside brackets it is an apostrophe in a column's name
            position = text.find("'", position) + 1
            if not position:
                raise ValueError(f"an apostrophe is not closed in: {text}")
        elif mark in _CLOSERS:
            expected.append(_CLOSERS[mark])
        elif mark in (")", "]"):
            if not expected or expected.pop() != mark:
                raise ValueError(f'"{mark}" closes nothing in: {text}')
        elif mark == separator and not expected:
            parts.append(text[start : found.start()].strip())
            start = position
    if expected:
        raise ValueError(f'"{expected[-1]}" is missing in: {text}')
    return [*parts, text[start:].strip()]
