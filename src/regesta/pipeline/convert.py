"""`convert`: the pipeline without the store. Files go in, and documents come out."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from html import escape
from operator import attrgetter
from pathlib import Path

from msgspec.structs import replace

from regesta.errors import ConfigError
from regesta.formats.format import ReadOptions
from regesta.formats.inputs import read_inputs
from regesta.mapping.dialects import find_export
from regesta.mapping.loader import read_options_for
from regesta.mapping.protocol import DswarmSettings, Mapping, MappingSpec, Params
from regesta.model.document import Fields, Outcome, OutcomeOrReject, from_json
from regesta.model.record import Piece, Record, Reject
from regesta.model.schema_loader import load_schema
from regesta.model.sink import Writer
from regesta.pipeline.batch import MappingJob, RecordList, batched, map_batch, only_copies_rows
from regesta.pipeline.output import Output, check_destinations, with_results
from regesta.pipeline.report import Report
from regesta.processes.pool import Pool
from regesta.sinks.writers import open_file_writer

PathName = str | os.PathLike[str]
PathNames = PathName | Iterable[PathName]

_BATCH_BYTES = 2 * 2**20  # a worker's every task costs about a millisecond besides its work

UNKNOWN_ID = "the id of a deleted OAI record cannot be told from its header"
_UNKNOWN_ID_CURE = (
    'a project ("regesta run") remembers each header\'s document; '
    'or have the mapping take the id from meta("id") or meta("local_id")'
)
_OAI_DELETION = '<record><header status="deleted"><identifier>{}</identifier></header></record>'
_ENVELOPE = attrgetter("context.envelope")
_FEW_SAMPLES, _MANY_SAMPLES = 2, 32  # live records from a batch without guesses, and with them


def convert(
    inputs: PathNames,
    output: PathName | None = None,
    *,
    mapping: PathNames | MappingJob = (),
    params: Params | None = None,
    reading: ReadOptions | None = None,
    dswarm: DswarmSettings | None = None,
    to: str | None = None,
    schema: PathName | None = None,
    rejects: PathName | None = None,
    ca_file: PathName | None = None,
    jobs: int | None = None,
    timings: bool = False,
    on_read: Callable[[int], None] | None = None,
) -> Report:
    """Stream records through a mapping to a file, to a Solr core or to standard output."""
    paths = as_names(inputs)
    if isinstance(mapping, MappingJob):
        job = mapping
    else:
        job = _job(mapping, params, dswarm, _is_export(to))
    if timings:
        job = replace(job, mapping=replace(job.mapping, timed=True))
    loaded = job.load()
    given_schema = load_schema(os.fspath(schema)) if schema else None
    target = _target(output)
    file = target if isinstance(target, Path) else None
    inputs = [*paths, *as_names(schema or ()), *as_names(ca_file or ())]
    check_destinations(inputs, {"output": file, "rejects file": rejects}, job.mapping)
    with (
        closing(_open_writer(target, to, ca_file, loaded)) as writer,
        closing(Output(writer, rejects, file=file, unique_ids=loaded.unique_ids)) as out,
        Pool(jobs) as pool,
    ):
        schema_in_force = given_schema or writer.schema()
        job = replace(job, encode=writer.encode, schema=schema_in_force, needs_ids=writer.needs_ids)
        if to and _is_export(to):
            out.report.warnings |= find_export(to).warnings(loaded.output_model)
        pieces = read_inputs(paths, read_options_for(loaded, reading), on_read)
        if isinstance(target, str):
            pieces = _require_id_prefix(pieces, loaded)
        return map_and_write(pieces, job, pool, out)


def documents(
    inputs: PathNames,
    *,
    mapping: PathNames = (),
    params: Params | None = None,
    reading: ReadOptions | None = None,
    dswarm: DswarmSettings | None = None,
) -> Iterator[Fields | Reject]:
    """Yield each document, deletion and reject in turn, for a program that does its own writing."""
    job = _job(mapping, params, dswarm, for_export=False)
    deletions = _DeletionCheck(job)
    pieces = read_inputs(as_names(inputs), read_options_for(job.load(), reading))
    for batch, records in _tasks(pieces):
        results, _ = map_batch(job, records)
        for _, result in with_results(batch, deletions.checked(batch, results)):
            if isinstance(result, Reject):
                yield result
            elif isinstance(result, Outcome) and result.skipped is None:
                yield from (from_json(document.body) for document in result.documents)


def map_and_write(pieces: Iterable[Piece], job: MappingJob, pool: Pool, output: Output) -> Report:
    """Map the records in batches, write their documents in order, and commit."""
    deletions = _DeletionCheck(job)
    work, is_light = partial(map_batch, job), partial(only_copies_rows, job)
    for batch, (results, remarks) in pool.map(work, _tasks(pieces), is_light):
        output.write(batch, deletions.checked(batch, results))
        output.report.add_remarks(remarks)
    return output.finish()


def as_names(names: PathNames) -> tuple[str, ...]:
    """One path or several, as a tuple of strings."""
    several = [names] if isinstance(names, str | os.PathLike) else names
    return tuple(os.fspath(name) for name in several)


def _job(
    mapping: PathNames, params: Params | None, dswarm: DswarmSettings | None, for_export: bool
) -> MappingJob:
    settings = replace(dswarm or DswarmSettings(), for_export=for_export)
    return MappingJob(MappingSpec(as_names(mapping), params or {}, dswarm=settings))


def _is_export(to: str | None) -> bool:
    """An export is named by a media type, unlike any other output format."""
    return "/" in (to or "")


def _target(output: PathName | None) -> Path | str | None:
    """A file, a Solr address, or None for standard output."""
    name = os.fspath(output or "-")
    if name == "-":
        return None
    if name.lower().startswith(("http://", "https://")):
        return name
    return Path(name)


def _open_writer(
    target: Path | str | None, to: str | None, ca_file: PathName | None, mapping: Mapping
) -> Writer:
    if to and _is_export(to) and not isinstance(target, str):
        return find_export(to).open(target, mapping.output_model)
    if not isinstance(target, str):
        return open_file_writer(target, to)
    if to not in (None, "solr"):
        raise ConfigError(f"--to {to} is for files. Leave it out when writing to Solr.")
    from regesta.indexes.solr.writer import SolrWriter

    return SolrWriter(target, ca_file=Path(ca_file) if ca_file else None)


def _require_id_prefix(pieces: Iterable[Piece], mapping: Mapping) -> Iterator[Piece]:
    for piece in pieces:
        if isinstance(piece, Record) and (unset := mapping.missing_for_index(piece.context.format)):
            raise ConfigError(
                f"writing to an index needs --param {unset[0]}=…, or the records of different "
                "sources would overwrite each other."
            )
        yield piece


def _tasks(pieces: Iterable[Piece]) -> Iterator[tuple[list[Piece], list[Record]]]:
    for batch in batched(pieces, _BATCH_BYTES):
        yield batch, RecordList([piece for piece in batch if type(piece) is Record])


class _DeletionCheck:
    """Checks the ids that a mapping guesses for OAI deletions, which have only a header.

    Without a store, nothing remembers which document a header belongs to. So some live records are
    mapped as if they were deleted. Guesses are trusted if that has given the right id, and never a
    wrong one.
    """

    def __init__(self, job: MappingJob) -> None:
        self._job = job
        self._guesses_hold: dict[str, bool] = {}  # by format

    def checked(self, batch: list[Piece], results: list[OutcomeOrReject]) -> list[OutcomeOrReject]:
        """The results, with a reject for each deletion that might miss, or hit another record."""
        records = [piece for piece in batch if type(piece) is Record]
        if not any(map(_ENVELOPE, records)):
            return results
        live, guessed = [], []
        for index, record in enumerate(records):
            if record.context.envelope == "oai" and type(outcome := results[index]) is Outcome:
                if not outcome.deleted:
                    live.append((record, outcome))
                elif self._job.load().guesses_id(record):
                    guessed.append((index, outcome))
        wanted = _MANY_SAMPLES if guessed else _FEW_SAMPLES
        for sample in live[:: len(live) // wanted + 1]:
            self._test_guess(*sample)
        for index, outcome in guessed:
            record = records[index]
            if not self._guesses_hold.get(record.context.format):
                detail = f"{outcome.key}: {_UNKNOWN_ID_CURE}"
                results[index] = Reject(UNKNOWN_ID, detail, record.place, record.data, outcome.key)
        return results

    def _test_guess(self, record: Record, outcome: Outcome) -> None:
        format = record.context.format
        if outcome.documents and outcome.key and self._guesses_hold.get(format, True):
            data = _OAI_DELETION.format(escape(outcome.key)).encode()
            (guess,), _ = map_batch(self._job, [Record(data, record.context, record.place)])
            deletions = guess.documents if isinstance(guess, Outcome) else ()
            ids = {deletion.id for deletion in deletions if deletion.id}
            self._guesses_hold[format] = outcome.documents[0].id in ids
