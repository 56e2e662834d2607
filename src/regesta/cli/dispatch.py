"""For commands that take several kinds of file, each with some of the options."""

from inspect import signature
from pkgutil import resolve_name
from typing import Any

import click


def call_with_options(function: str, subject: object, options: dict[str, Any]) -> int:
    """Call "module:function" with the options that it names. Any other must not have been given."""
    handler = resolve_name(function)
    taken = signature(handler).parameters
    for option in click.get_current_context().command.params:
        if option.name not in taken and options.get(option.name or ""):
            raise click.UsageError(f"{option.opts[-1]} does not apply to this kind of file.")
    return int(handler(subject, **{name: options[name] for name in options if name in taken}))
