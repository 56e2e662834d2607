"""The init command, which writes a project and prints what it guessed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

import regesta
from regesta.cli.options import jobs_option, json_option, reading_options
from regesta.cli.terminal import print_json, print_lines, reading_progress, wrapped
from regesta.inspect.humanize import abridged, counted, format_name

if TYPE_CHECKING:
    from regesta.model.schema import Role
    from regesta.scaffold.project import Setup, SourceSetup

_MAX_FIELDS = 25
_MAX_LEFT_OUT = 10
_ROLE_LABELS: dict[Role, str] = {
    "title": "title",
    "facet": "facets",
    "years": "years",
    "point": "coordinates",
    "image": "images",
    "visible": "published",
}


@click.command("init")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@json_option
@jobs_option
@reading_options
def init_command(inputs: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Look at the data, and write a working regesta.toml in this folder.

    INPUT is a file, an archive, a folder, a glob, a database URL, or an OAI-PMH address. For
    tables, JSON and XML that has no preset, it also writes a mapping. It overwrites nothing.

    \b
    Examples:
      regesta init data/
      regesta init objects.xlsx https://repository.example.org/oai
    """
    with reading_progress([each for each in inputs if "://" not in each]) as on_read:
        setup = regesta.init(inputs, on_read=on_read, **options)
    if as_json:
        print_json(setup)
    else:
        print_lines(_setup_lines(setup))


def _setup_lines(setup: Setup) -> Iterator[str]:
    for source in setup.sources:
        noun = f"{format_name(source.format)} record".strip()
        size = f"{noun}s" if source.records is None else counted(source.records, noun)
        yield f"source {source.name}: {size}"
        for label, text in _guess_lines(source):
            yield from wrapped(f"  {label:<13}", text)
        yield ""
    for cause in setup.left_out[:_MAX_LEFT_OUT]:
        yield from wrapped("left out: ", cause)
    if rest := setup.left_out[_MAX_LEFT_OUT:]:
        yield f"left out: {counted(len(rest), 'more file')}, which --json lists"
    yield f"Wrote {abridged(setup.written)}."
    if any(source.is_drafted for source in setup.sources):
        yield "Check the guesses, above all what is public, under [schema.fields]."
    yield "Next: regesta run"


def _guess_lines(source: SourceSetup) -> Iterator[tuple[str, str]]:
    """Yield a label and a text for each setting, guess and note of a source."""
    for name, value in source.settings.items():
        if name != "params":
            yield name, abridged(list(value)) if isinstance(value, list | dict) else str(value)
    if source.is_drafted:
        yield "key", source.key or "none, so ids are a digest of the content"
    for role, label in _ROLE_LABELS.items():
        if fields := source.roles.get(role):
            yield label, ", ".join(fields)
    if source.public:
        yield "public", ", ".join(source.public)
    by_reason = defaultdict(list)
    for field, reason in source.private.items():
        by_reason[reason].append(field)
    for reason, fields in sorted(by_reason.items(), reverse=True):
        because = f"looks like {reason}" if reason else "not known to be harmless"
        yield "private", f"{abridged(fields, _MAX_FIELDS)} ({because})"
    yield from (("note", note) for note in source.notes)
