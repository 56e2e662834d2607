"""regesta plan"""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import click

from regesta.cli.columns import cut, print_lines, quoted, width
from regesta.cli.options import jobs_option, json_option
from regesta.cli.project_options import project_option
from regesta.cli.terminal import print_json
from regesta.inspect.plan import Example, FieldPlan, Plan, plan
from regesta.inspect.wording import counted
from regesta.project.project import Project

_CONTEXT = 20  # the characters before the first difference between two long values
_MOST_MISSES = 5


@click.command("plan")
@click.option(
    "-n",
    "--examples",
    type=click.IntRange(0, 1000),
    default=3,
    metavar="N",
    help="Examples of each change. [default: 3]",
)
@project_option
@json_option
@jobs_option
def command(project: Project, examples: int, as_json: bool, jobs: int | None) -> None:
    """Show what the edited mappings would do to the stored records.

    It harvests nothing and changes nothing.

    \b
    Examples:
      regesta plan
      regesta plan --json | jq -e '.holds == []'
    """
    found = plan(project, examples, jobs)
    if as_json:
        print_json(found)
    else:
        print_lines(_lines(found))


def _lines(found: Plan) -> Iterator[str]:
    for name, count in found.remapped.items():
        yield f"{name}: {counted(count, 'record')} mapped anew."
    if found.is_empty:
        yield "No document would change."
    else:
        yield from _changes(found)
    yield from _remarks(found)
    if found.holds:
        yield ""
        yield from (cut(f"would be held: {hold}", 2 * width()) for hold in found.holds)
        held = counted(found.held, "document")
        yield f"A run would keep back the changes to {held} until you accept them."


def _changes(found: Plan) -> Iterator[str]:
    yield (
        f"{counted(found.updated.count, 'document')} would change,"
        f" {found.added.count:,} would be added and {found.removed.count:,} removed."
    )
    for name, effects in found.fields.items():
        yield from _field(name, effects)
    for word, group in (("added", found.added), ("removed", found.removed)):
        if group.count:
            yield from ("", f"{counted(group.count, 'document')} would be {word}")
            yield from (f"  {each}" for each in group.samples)
    for cause, group in found.rejects.items():
        yield ""
        yield f"{counted(group.count, 'record')} would be rejected: {cause}"
        yield from (cut(f"  {each}", 2 * width()) for each in group.samples)
    if found.clashes.count:
        yield from ("", f"different records would share {counted(found.clashes.count, 'id')}")
        yield from (cut(f"  {each}", 2 * width()) for each in found.clashes.samples)


def _field(name: str, effects: FieldPlan) -> Iterator[str]:
    verbs = (
        ("vanishes from", effects.lost),
        ("changes in", effects.changed),
        ("appears in", effects.gained),
    )
    for verb, effect in verbs:
        if effect.count:
            yield from ("", f"{name} {verb} {counted(effect.count, 'document')}")
            yield from (line for example in effect.examples for line in _example(example))


def _example(example: Example) -> Iterator[str]:
    old, new = _spelt(example.old), _spelt(example.new)
    if old == new:  # only the shape differs
        old, new = (f"[{old}]", new) if isinstance(example.old, list) else (old, f"[{new}]")
    line, room = f"  {example.id}  {old} → {new}", width() - 6
    if len(line) <= width():
        yield line
        return
    differences = (n for n, (a, b) in enumerate(zip_longest(old, new)) if a != b)
    start = next(differences, 0) - _CONTEXT
    if start > 0 and max(len(old), len(new)) > room:
        old, new = f"…{old[start:]}", f"…{new[start:]}"
    yield f"  {example.id}"
    yield from (f"    - {cut(old, room)}", f"    + {cut(new, room)}")


def _spelt(value: Any) -> str:
    return "nothing" if value is None else quoted(value)


def _remarks(found: Plan) -> Iterator[str]:
    if found.skips or found.lookup_misses or found.warnings:
        yield ""
    yield from (f"skipped in all, {count:,}: {name}" for name, count in found.skips.items())
    for table, misses in found.lookup_misses.items():
        values = [f'"{value}" ({count:,})' for value, count in misses.items()]
        yield cut(f'not in table "{table}": {", ".join(values[:_MOST_MISSES])}', 2 * width())
    yield from (f"warning: {warning}" for warning in found.warnings)
