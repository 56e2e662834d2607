"""Run this file to write docs/functions.md from the steps' docstrings."""

import inspect
import json
import re
from importlib import import_module
from itertools import groupby
from pathlib import Path

from regesta.editor.palette import usage
from regesta.mapping.native.steps import built_in_steps

PAGE = Path(__file__).resolve().parents[2] / "docs/functions.md"

_INTRODUCTION = """\
# Functions

The steps that can follow a `|` in a [mapping](mapping.md). Each example shows the values that come
in, the steps, and the values that go on.

A step works on each value by itself, unless it is marked *whole list*. After a step marked *one
value*, a field holds a single value and not a list. Arguments are given in order or by name, and
those shown with `=` may be left out.

This page is written from the steps' docstrings by `python tests/support/function_manual.py`, and
the tests run every example.
"""


def examples(function):
    """Each example of a step, as the values that come in, the steps and the values that go on."""
    for line in re.findall(r"^ *Example: (.+)", function.__doc__, re.MULTILINE):
        given, end = json.JSONDecoder().raw_decode(line)
        steps, _, expected = line[end:].removeprefix(" | ").rpartition(" -> ")
        yield given, steps, json.loads(expected)


def render():
    by_module = groupby(dict(built_in_steps()).items(), lambda step: step[1].__module__)
    subjects = [(*_heading(module), dict(steps)) for module, steps in by_module]
    contents = ["| Subject | Steps |", "|---|---|"]
    sections = []
    for title, summary, steps in subjects:
        contents.append(f"| {title} | {', '.join(f'[{name}](#{name})' for name in steps)} |")
        sections += [f"## {title}", summary, *map(_entry, steps, steps.values())]
    return "\n\n".join([_INTRODUCTION.strip(), "\n".join(contents), *filter(None, sections)]) + "\n"


def _heading(module):
    title, _, summary = import_module(module).__doc__.splitlines()[0].partition(": ")
    return title.rstrip("."), summary[:1].upper() + summary[1:]


def _entry(name, function):
    text, *lines = re.split(r"\n+Example: ", inspect.getdoc(function))
    traits = function.__regesta_step__
    marks = " *whole list, one value*" if traits.single else " *whole list*" * traits.whole
    shown = "\n".join(lines)
    return f"### {name}\n\n`{usage(name, function)}`{marks}\n\n{text}\n\n```text\n{shown}\n```"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
