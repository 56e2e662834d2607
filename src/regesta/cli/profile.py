"""regesta profile"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from regesta.cli.columns import cut, print_lines, width, wrapped
from regesta.cli.options import (
    jobs_option,
    json_option,
    mapping_option,
    param_option,
    reading_options,
)
from regesta.cli.progress import reading_progress
from regesta.cli.report_files import write_whole
from regesta.cli.terminal import print_json, say
from regesta.inspect.profile import (
    FieldProfile,
    FormatProfile,
    MappingProfile,
    Profile,
    ValueCount,
    profile,
)
from regesta.inspect.wording import counted, format_name, percent, some
from regesta.mapping.protocol import MappingSpec
from regesta.pipeline.destinations import check_destinations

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
def command(inputs: tuple[str, ...], page: Path | None, as_json: bool, **options: Any) -> None:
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
        say(f"The report on {counted(found.records, 'record')} is in {page}.")
    if as_json:
        print_json(found)
    elif not page:
        print_lines(_lines(found))


def _lines(found: Profile) -> Iterator[str]:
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
        yield from wrapped("always empty: ", some(empty, _MOST_UNREAD))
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
