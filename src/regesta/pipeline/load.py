"""`load`: the pipeline of `convert`, with a table of the user's database as its output."""

from collections import abc
from collections.abc import Callable, Iterable
from contextlib import closing

from regesta.errors import ConfigError
from regesta.formats.format import ReadOptions
from regesta.formats.inputs import read_inputs
from regesta.formats.times import zone_named
from regesta.mapping.protocol import MappingSpec, OutputField, Params
from regesta.pipeline.batch import MappingJob
from regesta.pipeline.convert import PathName, PathNames, as_names, map_and_write
from regesta.pipeline.output import Output, check_destinations
from regesta.pipeline.report import Report
from regesta.processes.pool import Pool
from regesta.sinks.sql.loader import Shape
from regesta.sinks.sql.writer import SqlWriter, TableLayout
from regesta.sql.database import Database


def load(
    inputs: PathNames,
    into: str,
    table: str,
    *,
    key: str | Iterable[str] = (),
    mapping: PathNames = (),
    params: Params | None = None,
    stamp: str | None = None,
    created: str | None = None,
    links: abc.Mapping[str, str] | None = None,
    time_zone: str = "UTC",
    reading: ReadOptions | None = None,
    rejects: PathName | None = None,
    jobs: int | None = None,
    on_read: Callable[[int], None] | None = None,
) -> Report:
    """Insert or update mapped records in an existing table. A second load changes nothing."""
    job = MappingJob(MappingSpec(as_names(mapping), params or {}))
    loaded = job.load()
    paths = as_names(inputs)
    check_destinations(paths, {"rejects file": rejects}, job.mapping)
    shape = _shape(loaded.output_fields())
    try:
        zone = zone_named(time_zone)
    except ValueError as error:
        raise ConfigError(f"--time-zone: {error}") from None
    layout = TableLayout(table, as_names(key), stamp, created, links or {}, zone, shape)
    pieces = read_inputs(paths, reading or ReadOptions(), on_read)
    with (
        closing(SqlWriter(Database(into), layout)) as writer,
        closing(Output(writer, rejects, count_unchanged=lambda: writer.unchanged)) as output,
        Pool(jobs) as pool,
    ):
        report = map_and_write(pieces, job, pool, output)
    report.warnings |= writer.warnings
    return report


def _shape(fields: Iterable[OutputField]) -> Shape:
    return {field.name: _shape(field.fields) for field in fields}
