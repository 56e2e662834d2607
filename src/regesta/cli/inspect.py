"""regesta profile"""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

import click

from regesta.cli.options import (
    dswarm_options,
    jobs_option,
    json_option,
    mapping_option,
    param_option,
    project_option,
    reading_options,
    store_option,
)
from regesta.cli.reports import write_whole
from regesta.cli.terminal import (
    cut,
    print_json,
    print_lines,
    print_stderr,
    quoted,
    reading_progress,
    width,
    wrapped,
)
from regesta.errors import ConfigError, RegestaError
from regesta.inspect.humanize import abridged, counted, format_name, percent
from regesta.inspect.lineage import FieldLineage, LineageInput
from regesta.inspect.plan import ChangeExample, FieldPlan, Plan, plan
from regesta.inspect.profile import (
    FieldProfile,
    FormatProfile,
    MappingProfile,
    Profile,
    ValueCount,
    profile,
)
from regesta.inspect.why import DocumentHistory, History, RecordHistory, RunReference, why
from regesta.mapping.protocol import DswarmSettings, MappingSpec, Params
from regesta.pipeline.check import CheckResult, check
from regesta.pipeline.output import check_destinations
from regesta.project.project import Project

_LONGEST_NAME = 32  # a longer one has a line to itself
_MOST_UNREAD = 30
_MOST_MISSES = 10


@click.command("profile")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@mapping_option
@param_option
@click.option(
    "--html",
    "page",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write a report page to this file.",
)
@json_option
@click.option(
    "--top",
    type=click.IntRange(1, 1000),
    default=10,
    metavar="N",
    help="Values to keep for each field. [default: 10]",
)
@jobs_option
@reading_options
def profile_command(
    inputs: tuple[str, ...], page: Path | None, as_json: bool, **options: Any
) -> None:
    """Show each source field's fill rate and commonest values.

    With a mapping, also the fields that no rule reads, the rules that never fire, and the values
    that lookup tables lack.

    \b
    Examples:
      regesta profile objects.xlsx
      regesta profile dump/ -m marc-finc -m extra.toml --html profile.html
    """
    check_destinations(
        inputs, {"output": page}, MappingSpec(tuple(options["mapping"]), options["params"])
    )
    with reading_progress(inputs) as on_read:
        found = profile(inputs, on_read=on_read, **options)
    if page:
        write_whole(page, found.as_html().encode(errors="replace"))
        print_stderr(f"The report on {counted(found.records, 'record')} is in {page}.")
    if as_json:
        print_json(found)
    elif not page:
        print_lines(_profile_lines(found))


def _profile_lines(found: Profile) -> Iterator[str]:
    for part in found.formats:
        yield from _fields(part)
        yield ""
    if found.mapping:
        yield from _mapping(found.mapping, [each for it in found.formats for each in it.unread])
    deleted = f", {found.deleted:,} more marked as deleted" if found.deleted else ""
    rejected = f"; {found.rejected:,} rejected" if found.rejected else ""
    yield f"{counted(found.records, 'record')}{deleted}{rejected}."
    for label, groups in (("rejected", found.causes), ("note", found.notices)):
        for name, group in groups.items():
            yield f"  {label}, {group.count:,}: {name}"
            yield from (cut(f"      {sample}", 2 * width()) for sample in group.samples)


def _fields(part: FormatProfile) -> Iterator[str]:
    filled = [field for field in part.fields if field.records]
    lengths = (len(field.selector) for field in filled)
    column = max([8, *(length for length in lengths if length <= _LONGEST_NAME)])
    yield f"{format_name(part.format)}: {counted(part.records, 'record')}"
    yield f"{'selector':<{column}}  filled  distinct  commonest values"
    for field in filled:
        name = field.selector
        if len(name) > column:
            yield name
            name = ""
        distinct = "many" if field.distinct is None else f"{field.distinct:,}"
        figures = f"{name:<{column}}  {percent(field.fill_rate):>6}  {distinct:>8}  "
        yield figures + _values(field.commonest, width() - len(figures))
    if empty := [field.selector for field in part.fields if not field.records]:
        yield from wrapped("always empty: ", abridged(empty, _MOST_UNREAD))
    if part.has_more_fields:
        yield "The records have more fields than these, which came first."


def _values(commonest: list[ValueCount], room: int) -> str:
    """As many whole entries as there is room for."""
    line = ""
    for each in commonest:
        count = f" ({'' if each.is_exact else '≥'}{each.count:,})" if each.count > 1 else ""
        entry = cut(" ".join(each.value.split()), room - len(count)) + count
        if line and len(line) + len(entry) + 3 > room:
            break
        line += f" · {entry}" if line else entry
    return line


def _mapping(mapping: MappingProfile, unread: list[FieldProfile]) -> Iterator[str]:
    yield f"Fields that no rule reads: {len(unread):,}"
    for field in unread[:_MOST_UNREAD]:
        yield f"  {percent(field.fill_rate):>5}  {field.selector}"
    if rest := unread[_MOST_UNREAD:]:
        yield f"  and {len(rest):,} rarer ones, which --html and --json list"
    yield from ("", f"Rules that never fire: {len(mapping.silent_rules):,}")
    column = max((len(rule.name) for rule in mapping.silent_rules), default=0)
    for rule in mapping.silent_rules:
        yield f"  {rule.name:<{column}}  {rule.origin}"
    yield from ("", f"Lookup misses: {sum(each.count for each in mapping.lookup_misses):,}")
    for misses in mapping.lookup_misses:
        yield f'  not in table "{misses.table}": {misses.count:,}'
        for each in misses.commonest[:_MOST_MISSES]:
            yield cut(f"  {each.count:>9,}  {each.value}", width())
    yield ""
    yield from (f"warning: {warning}" for warning in mapping.warnings)
    yield from (f"skipped, {count:,}: {name}" for name, count in mapping.skips.items())


_PROJECT_FILE = "regesta.toml"  # not from the project loader, which is slow to import


@click.command("check")
@click.argument("files", nargs=-1, metavar="[MAPPING]...")
@click.option("-p", "--project", metavar="FILE", help="The project file. [default: regesta.toml]")
@mapping_option
@param_option
@click.option("--show", is_flag=True, help="Print the merged rules, each with its file and line.")
@dswarm_options
def check_command(
    files: tuple[str, ...],
    project: str | None,
    mapping: tuple[str, ...],
    params: Params,
    show: bool,
    dswarm: DswarmSettings,
) -> None:
    """Validate mappings and run their examples.

    Several mappings are layers, as in convert. With none, the project file and the mapping of
    each of its sources are checked.

    \b
    Examples:
      regesta check
      regesta check marc-finc extra.toml --show
    """
    layers = files + mapping
    if len(layers) == 1 and not project and Path(layers[0]).name == _PROJECT_FILE:
        project, layers = layers[0], ()
    if layers and project:
        raise click.UsageError("give mappings or -p, not both.")
    if layers:
        _print_checked(check(layers, params=params, dswarm=dswarm), show)
    else:
        _check_project(project or _PROJECT_FILE, show)


def _check_project(file: str, show: bool) -> None:
    from regesta.project.loader import load_project  # slow to import

    for spec in (source.mapping for source in load_project(file).sources):
        if spec.layers:
            _print_checked(
                check(spec.layers, params=spec.params, folder=spec.folder, dswarm=spec.dswarm), show
            )


def _print_checked(checked: CheckResult, show: bool) -> None:
    if show:
        click.echo(checked.merged)
    if checked.failures:
        raise ConfigError("\n".join(checked.failures))
    print_stderr(
        f"{' + '.join(checked.layers)}: {counted(checked.fields, 'field')}, "
        f"{counted(checked.examples, 'example')} passed."
    )


_CONTEXT = 20  # the characters before the first difference between two long values
_MAX_PLAN_MISSES = 5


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
def plan_command(project: Project, examples: int, as_json: bool, jobs: int | None) -> None:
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
        print_lines(_plan_lines(found))


def _plan_lines(found: Plan) -> Iterator[str]:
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


def _example(example: ChangeExample) -> Iterator[str]:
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
        yield cut(f'not in table "{table}": {", ".join(values[:_MAX_PLAN_MISSES])}', 2 * width())
    yield from (f"warning: {warning}" for warning in found.warnings)


_REMOVALS = {
    "deleted": "its source marked the record as deleted",
    "skipped": "the mapping skips the record",
    "replaced": "the record now gives another id",
    "swept": "the record has left its source",
    "undone": "the run that added it was taken back",
}
_MEANINGS = {
    "deleted": "its source marks it so",
    "waiting": "for a hold to be released, or for the next run",
}


@click.command("why")
@click.argument("identifier", metavar="ID")
@click.option(
    "-f",
    "--field",
    "fields",
    multiple=True,
    metavar="NAME",
    help="Explain only this field, and cut nothing short.",
)
@store_option
@json_option
def why_command(identifier: str, fields: tuple[str, ...], project: Project, as_json: bool) -> None:
    """Tell one record's story: where it came from, and what became of it.

    ID is a document's id, or the id that its source gave it.

    \b
    Examples:
      regesta why finc-3-b101
      regesta why oai:photos.example.org:302
      regesta why b101 --field title
    """
    story = why(project, identifier)
    if as_json:
        print_json(story.as_dict())
    if not (story.documents or story.records):
        raise RegestaError(
            f'no document or record has the id "{identifier}". `regesta search` finds ids, and'
            " `regesta status` shows whether each source was read to its end."
        )
    if not as_json:
        print_lines(_history_lines(story, fields))


def _history_lines(story: History, fields: tuple[str, ...]) -> Iterator[str]:
    if story.is_by_content:
        yield f'Nothing has the id "{story.id}", but that text is in what was rejected.'
    blocks = [*map(_document, story.documents)]
    blocks += [_record(each, fields, number == 0) for number, each in enumerate(story.records)]
    for number, block in enumerate(blocks):
        yield from [""] if number else []
        yield from block
    if story.has_more_records:
        yield from ("", "There are more records with this id.")


def _document(document: DocumentHistory) -> Iterator[str]:
    if document.removal:
        yield f"document {document.id}: removed, as {_REMOVALS[document.removal]}"
    else:
        yield f"document {document.id}: live"
    yield f"  {'removed' if document.removal else 'changed':<10}{_when(document.changed)}"
    for sink in document.sinks:
        yield f"  sink      {sink.name} {sink.state}{f': {sink.reason}' if sink.reason else ''}"
    for each in document.enrichments:
        reason = f": {each.reason}" if each.reason else ""
        yield f"  enricher  {each.enricher} ({each.model}) {each.state}{reason}"
    if document.is_held:
        yield "  held      a change to it waits to be accepted; `regesta status` shows the hold"
    if document.clash:
        yield f"  id clash  {document.clash[0]} wins over {' and '.join(document.clash[1:])}"


def _record(record: RecordHistory, fields: tuple[str, ...], is_first: bool) -> Iterator[str]:
    reason = record.reason or _MEANINGS.get(record.fate, "")
    joint = " " if record.fate in ("superseded", "waiting") else ": "
    yield f"record of the source {record.source}: {record.fate}{reason and joint}{reason}"
    yield f"  from      {record.place}"
    yield f"  came      {_when(record.arrived)}"
    if record.delivered != record.arrived:
        yield f"  last read {_when(record.delivered)}"
    if record.missing:
        yield f"  unlisted  since {_when(record.missing)}"
    yield from (f"  repaired  {repair}" for repair in record.repairs)
    yield from (
        f'  miss      "{value}" is not in table "{table}"' for table, value in record.misses
    )
    if record.mapping_changed:
        yield "  The mapping has changed since the last run, and what follows is by the new one."
        yield f"  The record would now be {record.outcome}."
    room = None if fields else width()
    yield from _inputs(record.conditions, "  when ", room)
    for values in record.values if is_first or record.fate == "published" else ():
        yield ""
        yield from (
            line
            for each in values
            if not fields or each.field in fields
            for line in _value(each, room)
        )
        yield from (
            f"  {name} has no value" for name in fields if all(v.field != name for v in values)
        )


def _value(derivation: FieldLineage, room: int | None) -> Iterator[str]:
    line = f"  {derivation.field} = {quoted(derivation.value)}"
    yield cut(line, room or len(line))
    yield from _inputs(derivation.inputs, "      ← ", room)


def _inputs(inputs: Iterable[LineageInput], lead: str, room: int | None) -> Iterator[str]:
    """The rule's place stands at the right, and is never cut."""
    for each in inputs:
        steps = "".join(f" | {step}" for step in each.steps)
        is_own_value = each.selector.startswith(("value(", "field(", "template("))
        values = "" if is_own_value else f" {quoted(each.values) if each.values else 'nothing'}"
        selector = " ".join(each.selector.split())
        values = values if selector else values.lstrip()
        if room:
            left = max(30, room - len(each.origin) - 2)
            values = values and cut(values, max(24, left - len(lead + selector + steps)))
            yield f"{cut(lead + selector + values + steps, left):<{left}}  {each.origin}"
        else:
            yield f"{lead}{selector}{values}{steps}  ({each.origin})"
        indent = " " * (len(lead) - len(lead.lstrip()) + 2)
        yield from _inputs(each.conditions, f"{indent}when ", room)
        yield from _inputs(each.inputs, f"{indent}← ", room)


def _when(moment: RunReference) -> str:
    time = moment.started.astimezone().strftime("%Y-%m-%d %H:%M %Z, ") if moment.started else ""
    return f"{time}in run {moment.run}"
