"""regesta why"""

from collections.abc import Iterable, Iterator

import click

from regesta.cli.columns import cut, print_lines, quoted, width
from regesta.cli.options import json_option
from regesta.cli.project_options import store_option
from regesta.cli.terminal import print_json
from regesta.errors import RegestaError
from regesta.inspect.lineage import Derivation, Input
from regesta.inspect.story import DocumentStory, Moment, RecordStory, Story
from regesta.inspect.why import why
from regesta.project.project import Project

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
def command(identifier: str, fields: tuple[str, ...], project: Project, as_json: bool) -> None:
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
        print_lines(_lines(story, fields))


def _lines(story: Story, fields: tuple[str, ...]) -> Iterator[str]:
    if story.is_by_content:
        yield f'Nothing has the id "{story.id}", but that text is in what was rejected.'
    blocks = [*map(_document, story.documents)]
    blocks += [_record(each, fields, number == 0) for number, each in enumerate(story.records)]
    for number, block in enumerate(blocks):
        yield from [""] if number else []
        yield from block
    if story.has_more_records:
        yield from ("", "There are more records with this id.")


def _document(document: DocumentStory) -> Iterator[str]:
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


def _record(record: RecordStory, fields: tuple[str, ...], is_first: bool) -> Iterator[str]:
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


def _value(derivation: Derivation, room: int | None) -> Iterator[str]:
    line = f"  {derivation.field} = {quoted(derivation.value)}"
    yield cut(line, room or len(line))
    yield from _inputs(derivation.inputs, "      ← ", room)


def _inputs(inputs: Iterable[Input], lead: str, room: int | None) -> Iterator[str]:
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


def _when(moment: Moment) -> str:
    time = moment.started.astimezone().strftime("%Y-%m-%d %H:%M %Z, ") if moment.started else ""
    return f"{time}in run {moment.run}"
