"""`regesta profile`: what the records' fields hold, and how much of it a mapping uses."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from regesta.errors import ConfigError
from regesta.formats.format import ReadOptions
from regesta.formats.inputs import read_inputs
from regesta.inspect.coverage import Coverage, RulePlace, batch_coverage
from regesta.inspect.humanize import format_name, percent
from regesta.inspect.stats import BatchStats, FieldStats, FormatStats, count_batch, record_batches
from regesta.mapping.loader import read_options_for
from regesta.mapping.protocol import MappingSpec, Params
from regesta.model.record import Piece, Record
from regesta.pipeline.batch import MappingJob
from regesta.pipeline.convert import PathNames, as_names
from regesta.pipeline.report import Report, SampledCount
from regesta.processes.pool import Pool

_MAX_MISSES = 100  # shown for each table


class ValueCount(Struct):
    """A value, and how often it occurs."""

    value: str
    count: int
    is_exact: bool = True  # if not, the count is a lower bound


class FieldProfile(Struct):
    """The profile of one source field."""

    selector: str
    records: int  # that have a value
    fill_rate: float
    values: int
    most: int  # the largest number of values in one record
    distinct: int | None  # None if there are too many to count
    commonest: list[ValueCount]
    is_read: bool | None  # by a rule; None without a mapping


class FormatProfile(Struct):
    """The profiles of all source fields in the records of one format."""

    format: str
    records: int
    fields: list[FieldProfile]
    has_more_fields: bool  # the records have more than MAX_FIELDS, and the rest are left out

    @property
    def unread(self) -> list[FieldProfile]:
        """The fields with values that no rule reads, the best filled first."""
        unread = (each for each in self.fields if each.records and each.is_read is False)
        return sorted(unread, key=lambda each: -each.records)


class TableMisses(Struct):
    """The values that were looked up in a table, and not found."""

    table: str
    count: int
    commonest: list[ValueCount]


class MappingProfile(Struct):
    """What a mapping made of the records, and which of its rules and tables fell short."""

    layers: list[str]
    documents: int
    skips: dict[str, int]
    targets: dict[str, int]  # the documents that have each field
    silent_rules: list[RulePlace]  # they never gave a value; the user's own come first
    lookup_misses: list[TableMisses]
    warnings: list[str]


class Profile(Struct):
    """The result of `profile`."""

    inputs: list[str]
    records: int  # live and readable
    deleted: int
    rejected: int  # unreadable, or rejected by the mapping
    causes: dict[str, SampledCount]
    notices: dict[str, SampledCount]
    formats: list[FormatProfile]
    mapping: MappingProfile | None

    def as_dict(self) -> dict[str, Any]:
        result: dict[str, Any] = msgspec.to_builtins(self)
        return result

    def as_html(self) -> str:
        """Return the profile as one HTML page, which loads no other file and runs no script."""
        from jinja2 import Environment, StrictUndefined  # slow to import

        environment = Environment(
            autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        environment.filters |= {"number": "{:,}".format, "percent": percent, "name": format_name}
        template = Path(__file__).with_name("profile.html").read_text("utf-8")
        return environment.from_string(template).render(profile=self)


def profile(
    inputs: PathNames,
    *,
    mapping: PathNames = (),
    params: Params | None = None,
    reading: ReadOptions | None = None,
    top: int = 10,
    jobs: int | None = None,
    on_read: Callable[[int], None] | None = None,
) -> Profile:
    """Count what each source field holds, and keep its `top` commonest values."""
    paths, layers = as_names(inputs), as_names(mapping)
    if params and not layers:
        raise ConfigError("parameters belong to a mapping. Name one with -m.")
    job = MappingJob(MappingSpec(layers, params or {})) if layers else None
    options = read_options_for(job.load(), reading) if job else reading or ReadOptions()
    return profile_of(read_inputs(paths, options, on_read), paths, job, top, jobs)


def profile_of(
    pieces: Iterable[Piece],
    inputs: Sequence[str],
    job: MappingJob | None,
    top: int = 10,
    jobs: int | None = None,
) -> Profile:
    """Profile records that are already being read. `inputs` only names them in the result."""
    report, coverage, by_format = Report(), Coverage(), dict[str, FormatStats]()
    tasks = ((None, (batch, [*coverage.fired])) for batch in record_batches(pieces, report))
    with Pool(jobs) as pool:
        for _, (batch_stats, batch_covered) in pool.map(partial(_profile_batch, job), tasks):
            report.deleted += batch_stats.deleted
            for kind, stats in batch_stats.by_format.items():
                by_format.setdefault(kind, FormatStats()).add(stats)
            coverage.add(batch_covered)
    report.rejected += coverage.report.rejected
    for cause, group in coverage.report.causes.items():
        report.causes.setdefault(cause, SampledCount()).add(group.count, *group.samples)
    read = coverage.read if job else None
    return Profile(
        list(inputs),
        sum(stats.records for stats in by_format.values()),
        report.deleted,
        report.rejected,
        report.causes,
        report.notices,
        [_format_profile(kind, stats, read, top) for kind, stats in by_format.items()],
        _mapping_profile(job.mapping, coverage) if job else None,
    )


def _profile_batch(
    job: MappingJob | None, task: tuple[list[Record], list[RulePlace]]
) -> tuple[BatchStats, Coverage]:
    """Count one batch and, if there is a mapping, map it. This runs in a worker."""
    records, fired = task
    stats = count_batch(records)
    if job:
        return stats, batch_coverage(job, records, fired)
    coverage = Coverage()
    for reject in stats.rejects:
        coverage.report.add_reject(reject)
    return stats, coverage


def _format_profile(
    kind: str, stats: FormatStats, read: set[str] | None, top: int
) -> FormatProfile:
    """Profile one format. Columns keep their order; tags and paths are sorted, to group them."""
    names = list(stats.fields)
    if kind not in ("csv", "tsv", "xlsx"):
        names.sort(key=lambda name: (not name.startswith("LDR"), name.casefold().split("/")))
    parents = {name[:end] for name in names for end, mark in enumerate(name) if mark in "./"}
    fields = [
        _field_profile(
            name, field_stats, stats.records, None if read is None else name in read, top
        )
        for name in names
        if (field_stats := stats.fields[name]).records or name not in parents
    ]
    return FormatProfile(kind, stats.records, fields, stats.has_more_fields)


def _field_profile(
    name: str, stats: FieldStats, total: int, is_read: bool | None, top: int
) -> FieldProfile:
    commonest = stats.commonest
    values = [
        ValueCount(value, count, value not in commonest.undercounts)
        for value, count in commonest.counts.most_common(top)
    ]
    distinct = len(commonest.counts) if commonest.is_complete else None
    fill_rate = stats.records / total
    return FieldProfile(
        name, stats.records, fill_rate, stats.values, stats.max_values, distinct, values, is_read
    )


def _mapping_profile(spec: MappingSpec, coverage: Coverage) -> MappingProfile:
    report = coverage.report
    misses = [
        TableMisses(
            table, each.count, [ValueCount(*it) for it in each.values.most_common(_MAX_MISSES)]
        )
        for table, each in report.misses.items()
    ]
    return MappingProfile(
        list(spec.layers),
        coverage.documents,
        dict(report.skips.most_common()),
        dict(coverage.targets.most_common()),
        sorted(coverage.silent_rules(), key=lambda rule: "." not in rule.file),
        sorted(misses, key=lambda each: -each.count),
        sorted(report.warnings),
    )
