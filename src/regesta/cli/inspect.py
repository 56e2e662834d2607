"""Commands that examine records and mappings, and change nothing: profile, check, plan and why."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import regesta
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
from regesta.cli.reports import write_atomically
from regesta.cli.terminal import (
    print_json,
    print_lines,
    print_stderr,
    quoted,
    reading_progress,
    terminal_width,
    truncate,
    wrapped,
)
from regesta.errors import ConfigError, RegestaError
from regesta.inspect.humanize import abridged, counted, format_name, percent
from regesta.mapping.protocol import MappingSpec
from regesta.pipeline.output import check_destinations
from regesta.project import PROJECT_FILE

if TYPE_CHECKING:
    from regesta.inspect.lineage import FieldLineage, LineageInput
    from regesta.inspect.plan import ChangeExample, FieldPlan, Plan
    from regesta.inspect.profile import (
        FieldProfile,
        FormatProfile,
        MappingProfile,
        Profile,
        ValueCount,
    )
    from regesta.inspect.why import DocumentHistory, History, RecordHistory, RunReference
    from regesta.mapping.protocol import DswarmSettings, Params
    from regesta.pipeline.check import CheckResult
    from regesta.project.project import Project

_MAX_NAME_LENGTH = 32  # a longer selector gets a line to itself
_MAX_UNREAD = 30
_MAX_PROFILE_MISSES = 10
_DIFF_CONTEXT = 20  # the characters before the first difference between two long values
_MAX_PLAN_MISSES = 5
_REMOVAL_REASONS = {
    "deleted": "its source marked the record as deleted",
    "skipped": "the mapping skips the record",
    "replaced": "the record now gives another id",
    "swept": "the record has left its source",
    "undone": "the run that added it was taken back",
}
_DEFAULT_REASONS = {
    "deleted": "its source marks it so",
    "waiting": "for a hold to be released, or for the next run",
}


# regesta profile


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
        profile = regesta.profile(inputs, on_read=on_read, **options)
    if page:
        write_atomically(page, profile.as_html().encode(errors="replace"))
        print_stderr(f"The report on {counted(profile.records, 'record')} is in {page}.")
    if as_json:
        print_json(profile)
    elif not page:
        print_lines(_profile_lines(profile))


def _profile_lines(profile: Profile) -> Iterator[str]:
    for part in profile.formats:
        yield from _format_lines(part)
        yield ""
    if profile.mapping:
        yield from _mapping_lines(
            profile.mapping, [each for it in profile.formats for each in it.unread]
        )
    deleted = f", {profile.deleted:,} more marked as deleted" if profile.deleted else ""
    rejected = f"; {profile.rejected:,} rejected" if profile.rejected else ""
    yield f"{counted(profile.records, 'record')}{deleted}{rejected}."
    for label, groups in (("rejected", profile.causes), ("note", profile.notices)):
        for name, group in groups.items():
            yield f"  {label}, {group.count:,}: {name}"
            yield from (
                truncate(f"      {sample}", 2 * terminal_width()) for sample in group.samples
            )


def _format_lines(part: FormatProfile) -> Iterator[str]:
    filled = [field for field in part.fields if field.records]
    lengths = (len(field.selector) for field in filled)
    column = max([8, *(length for length in lengths if length <= _MAX_NAME_LENGTH)])
    yield f"{format_name(part.format)}: {counted(part.records, 'record')}"
    yield f"{'selector':<{column}}  filled  distinct  commonest values"
    for field in filled:
        name = field.selector
        if len(name) > column:
            yield name
            name = ""
        distinct = "many" if field.distinct is None else f"{field.distinct:,}"
        figures = f"{name:<{column}}  {percent(field.fill_rate):>6}  {distinct:>8}  "
        yield figures + _top_values(field.commonest, terminal_width() - len(figures))
    if empty := [field.selector for field in part.fields if not field.records]:
        yield from wrapped("always empty: ", abridged(empty, _MAX_UNREAD))
    if part.has_more_fields:
        yield "The records have more fields than these, which came first."


def _top_values(commonest: list[ValueCount], room: int) -> str:
    """Join as many of the commonest values as fit into `room` characters."""
    line = ""
    for each in commonest:
        count = f" ({'' if each.is_exact else '≥'}{each.count:,})" if each.count > 1 else ""
        entry = truncate(" ".join(each.value.split()), room - len(count)) + count
        if line and len(line) + len(entry) + 3 > room:
            break
        line += f" · {entry}" if line else entry
    return line


def _mapping_lines(mapping: MappingProfile, unread: list[FieldProfile]) -> Iterator[str]:
    yield f"Fields that no rule reads: {len(unread):,}"
    for field in unread[:_MAX_UNREAD]:
        yield f"  {percent(field.fill_rate):>5}  {field.selector}"
    if rest := unread[_MAX_UNREAD:]:
        yield f"  and {len(rest):,} rarer ones, which --html and --json list"
    yield from ("", f"Rules that never fire: {len(mapping.silent_rules):,}")
    column = max((len(rule.name) for rule in mapping.silent_rules), default=0)
    for rule in mapping.silent_rules:
        yield f"  {rule.name:<{column}}  {rule.origin}"
    yield from ("", f"Lookup misses: {sum(each.count for each in mapping.lookup_misses):,}")
    for misses in mapping.lookup_misses:
        yield f'  not in table "{misses.table}": {misses.count:,}'
        for each in misses.commonest[:_MAX_PROFILE_MISSES]:
            yield truncate(f"  {each.count:>9,}  {each.value}", terminal_width())
    yield ""
    yield from (f"warning: {warning}" for warning in mapping.warnings)
    yield from (f"skipped, {count:,}: {name}" for name, count in mapping.skips.items())


# regesta check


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
    if len(layers) == 1 and not project and Path(layers[0]).name == PROJECT_FILE:
        project, layers = layers[0], ()
    if layers and project:
        raise click.UsageError("give mappings or -p, not both.")
    if layers:
        _print_checked(regesta.check(layers, params=params, dswarm=dswarm), show)
    else:
        _check_project(project or PROJECT_FILE, show)


def _check_project(file: str, show: bool) -> None:
    for spec in (source.mapping for source in regesta.load_project(file).sources):
        if spec.layers:
            _print_checked(
                regesta.check(
                    spec.layers, params=spec.params, folder=spec.folder, dswarm=spec.dswarm
                ),
                show,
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


# regesta plan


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
    plan = regesta.plan(project, examples, jobs)
    if as_json:
        print_json(plan)
    else:
        print_lines(_plan_lines(plan))


def _plan_lines(plan: Plan) -> Iterator[str]:
    for name, count in plan.remapped.items():
        yield f"{name}: {counted(count, 'record')} mapped anew."
    if plan.is_empty:
        yield "No document would change."
    else:
        yield from _change_lines(plan)
    yield from _remark_lines(plan)
    if plan.holds:
        yield ""
        yield from (truncate(f"would be held: {hold}", 2 * terminal_width()) for hold in plan.holds)
        held = counted(plan.held, "document")
        yield f"A run would keep back the changes to {held} until you accept them."


def _change_lines(plan: Plan) -> Iterator[str]:
    yield (
        f"{counted(plan.updated.count, 'document')} would change,"
        f" {plan.added.count:,} would be added and {plan.removed.count:,} removed."
    )
    for name, effects in plan.fields.items():
        yield from _field_lines(name, effects)
    for word, group in (("added", plan.added), ("removed", plan.removed)):
        if group.count:
            yield from ("", f"{counted(group.count, 'document')} would be {word}")
            yield from (f"  {each}" for each in group.samples)
    for cause, group in plan.rejects.items():
        yield ""
        yield f"{counted(group.count, 'record')} would be rejected: {cause}"
        yield from (truncate(f"  {each}", 2 * terminal_width()) for each in group.samples)
    if plan.clashes.count:
        yield from ("", f"different records would share {counted(plan.clashes.count, 'id')}")
        yield from (truncate(f"  {each}", 2 * terminal_width()) for each in plan.clashes.samples)


def _field_lines(name: str, effects: FieldPlan) -> Iterator[str]:
    verbs = (
        ("vanishes from", effects.lost),
        ("changes in", effects.changed),
        ("appears in", effects.gained),
    )
    for verb, effect in verbs:
        if effect.count:
            yield from ("", f"{name} {verb} {counted(effect.count, 'document')}")
            yield from (line for example in effect.examples for line in _example_lines(example))


def _example_lines(example: ChangeExample) -> Iterator[str]:
    """Yield the old and new value on one line or, if long, on two, from where they differ."""
    old, new = _value_text(example.old), _value_text(example.new)
    if old == new:  # only the shape differs
        old, new = (f"[{old}]", new) if isinstance(example.old, list) else (old, f"[{new}]")
    line, room = f"  {example.id}  {old} → {new}", terminal_width() - 6
    if len(line) <= terminal_width():
        yield line
        return
    differences = (n for n, (a, b) in enumerate(zip_longest(old, new)) if a != b)
    start = next(differences, 0) - _DIFF_CONTEXT
    if start > 0 and max(len(old), len(new)) > room:
        old, new = f"…{old[start:]}", f"…{new[start:]}"
    yield f"  {example.id}"
    yield from (f"    - {truncate(old, room)}", f"    + {truncate(new, room)}")


def _value_text(value: Any) -> str:
    return "nothing" if value is None else quoted(value)


def _remark_lines(plan: Plan) -> Iterator[str]:
    if plan.skips or plan.lookup_misses or plan.warnings:
        yield ""
    yield from (f"skipped in all, {count:,}: {name}" for name, count in plan.skips.items())
    for table, misses in plan.lookup_misses.items():
        values = [f'"{value}" ({count:,})' for value, count in misses.items()]
        yield truncate(
            f'not in table "{table}": {", ".join(values[:_MAX_PLAN_MISSES])}', 2 * terminal_width()
        )
    yield from (f"warning: {warning}" for warning in plan.warnings)


# regesta why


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
    history = regesta.why(project, identifier)
    if as_json:
        print_json(history.as_dict())
    if not (history.documents or history.records):
        raise RegestaError(
            f'no document or record has the id "{identifier}". `regesta search` finds ids, and'
            " `regesta status` shows whether each source was read to its end."
        )
    if not as_json:
        print_lines(_history_lines(history, fields))


def _history_lines(history: History, fields: tuple[str, ...]) -> Iterator[str]:
    if history.is_by_content:
        yield f'Nothing has the id "{history.id}", but that text is in what was rejected.'
    blocks = [*map(_document_lines, history.documents)]
    blocks += [
        _record_lines(each, fields, number == 0) for number, each in enumerate(history.records)
    ]
    for number, block in enumerate(blocks):
        yield from [""] if number else []
        yield from block
    if history.has_more_records:
        yield from ("", "There are more records with this id.")


def _document_lines(document: DocumentHistory) -> Iterator[str]:
    if document.removal:
        yield f"document {document.id}: removed, as {_REMOVAL_REASONS[document.removal]}"
    else:
        yield f"document {document.id}: live"
    yield f"  {'removed' if document.removal else 'changed':<10}{_run_text(document.changed)}"
    for sink in document.sinks:
        yield f"  sink      {sink.name} {sink.state}{f': {sink.reason}' if sink.reason else ''}"
    for each in document.enrichments:
        reason = f": {each.reason}" if each.reason else ""
        yield f"  enricher  {each.enricher} ({each.model}) {each.state}{reason}"
    if document.is_held:
        yield "  held      a change to it waits to be accepted; `regesta status` shows the hold"
    if document.clash:
        yield f"  id clash  {document.clash[0]} wins over {' and '.join(document.clash[1:])}"


def _record_lines(record: RecordHistory, fields: tuple[str, ...], is_first: bool) -> Iterator[str]:
    reason = record.reason or _DEFAULT_REASONS.get(record.fate, "")
    separator = " " if record.fate in ("superseded", "waiting") else ": "
    yield f"record of the source {record.source}: {record.fate}{reason and separator}{reason}"
    yield f"  from      {record.place}"
    yield f"  came      {_run_text(record.arrived)}"
    if record.delivered != record.arrived:
        yield f"  last read {_run_text(record.delivered)}"
    if record.missing:
        yield f"  unlisted  since {_run_text(record.missing)}"
    yield from (f"  repaired  {repair}" for repair in record.repairs)
    yield from (
        f'  miss      "{value}" is not in table "{table}"' for table, value in record.misses
    )
    if record.mapping_changed:
        yield "  The mapping has changed since the last run, and what follows is by the new one."
        yield f"  The record would now be {record.outcome}."
    room = None if fields else terminal_width()
    yield from _input_lines(record.conditions, "  when ", room)
    for values in record.values if is_first or record.fate == "published" else ():
        yield ""
        yield from (
            line
            for each in values
            if not fields or each.field in fields
            for line in _lineage_lines(each, room)
        )
        yield from (
            f"  {name} has no value" for name in fields if all(v.field != name for v in values)
        )


def _lineage_lines(lineage: FieldLineage, room: int | None) -> Iterator[str]:
    line = f"  {lineage.field} = {quoted(lineage.value)}"
    yield truncate(line, room or len(line))
    yield from _input_lines(lineage.inputs, "      ← ", room)


def _input_lines(inputs: Iterable[LineageInput], lead: str, room: int | None) -> Iterator[str]:
    """Yield a line for each input. The rule's file and line stand at the right, never cut."""
    for each in inputs:
        steps = "".join(f" | {step}" for step in each.steps)
        is_own_value = each.selector.startswith(("value(", "field(", "template("))
        values = "" if is_own_value else f" {quoted(each.values) if each.values else 'nothing'}"
        selector = " ".join(each.selector.split())
        values = values if selector else values.lstrip()
        if room:
            left = max(30, room - len(each.origin) - 2)
            values = values and truncate(values, max(24, left - len(lead + selector + steps)))
            yield f"{truncate(lead + selector + values + steps, left):<{left}}  {each.origin}"
        else:
            yield f"{lead}{selector}{values}{steps}  ({each.origin})"
        indent = " " * (len(lead) - len(lead.lstrip()) + 2)
        yield from _input_lines(each.conditions, f"{indent}when ", room)
        yield from _input_lines(each.inputs, f"{indent}← ", room)


def _run_text(reference: RunReference) -> str:
    time = (
        reference.started.astimezone().strftime("%Y-%m-%d %H:%M %Z, ") if reference.started else ""
    )
    return f"{time}in run {reference.run}"
