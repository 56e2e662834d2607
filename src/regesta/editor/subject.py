"""What is worked on: one source's records, and the one mapping file that is its own."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from regesta.editor.own_layer import (
    OWN_FILE,
    insist_on_bases,
    is_new,
    own_file,
    starter,
    uses,
    usual_schema,
    with_own,
)
from regesta.editor.records import CopiedRecords, Records, StoredRecords, nearest
from regesta.errors import InputError
from regesta.formats.format import ReadOptions, UnknownRecords
from regesta.formats.inputs import OnRead, read_inputs
from regesta.inspect.names import slugify
from regesta.mapping.loading import declared_reading
from regesta.mapping.native.layers import short_name
from regesta.mapping.protocol import MappingSpec, Params
from regesta.model.harvest import Page
from regesta.model.record import Piece, Record, Reject
from regesta.model.schema import Schema
from regesta.model.schema_loader import load_schema
from regesta.pipeline.status import stored_sources
from regesta.project import toml_text
from regesta.project.project import Project, ProjectSource
from regesta.sources.files import FileSource
from regesta.store.browsing import count_records
from regesta.store.database import NoStore


class Subject(Struct, frozen=True, kw_only=True):
    """Small enough to send to a worker with every question."""

    name: str
    records: Records
    schema: Schema
    file: Path  # the only mapping file that is written; it need not exist yet
    starter: str  # its text until it does
    spec: MappingSpec  # with that file as the last layer
    open_params: Params  # those that hold no secret, and so may stand in an example
    project_file: Path | None = None
    notes: Sequence[str] = ()


def subject_in_files(
    inputs: Sequence[str],
    given: MappingSpec,
    reading: ReadOptions,
    schema: str | None,
    scratch: Path,
    on_read: OnRead = None,
) -> Subject:
    file = own_file(given) or Path(OWN_FILE).absolute()
    there = [name for name in given.layers if not is_new(Path(given.folder, name), file)]
    declared = declared_reading(replace(given, layers=tuple(there)))
    if not own_file(given):
        insist_on_bases(file, given)
    said = {key: getattr(reading, key) for key in reading.__struct_fields__}
    reading = replace(declared, **{key: it for key, it in said.items() if it is not None})
    notes: list[str] = []
    try:
        records = _copied(read_inputs(inputs, reading, on_read), scratch, notes)
    except UnknownRecords as error:
        if not error.likeliest:
            raise
        notes = [f"The records were guessed. Other commands need: --record {error.likeliest}"]
        reading = replace(reading, record=error.likeliest)
        records = _copied(read_inputs(inputs, reading, on_read), scratch, notes)
    if not (first := nearest(records, 0)):
        raise InputError(" ".join([f"there is no record in {', '.join(inputs)}.", *notes]))
    usual = replace(load_schema(usual_schema(given, file, first[1].context.format)), open=True)
    return Subject(
        name=", ".join(Path(each).name for each in inputs),
        records=records,
        schema=load_schema(schema) if schema else usual,
        file=file,
        starter=starter(given, file, records),
        spec=with_own(given, file),
        open_params=given.params,
        notes=notes,
    )


def subject_in_project(project: Project, source: ProjectSource, scratch: Path) -> Subject:
    given, notes = source.mapping, list[str]()
    file = own_file(given) or project.folder / "mappings" / f"{slugify(source.name)}.toml"
    if not own_file(given):
        line = f"mapping = {toml_text.value(file.relative_to(project.folder).as_posix())}"
        notes.append(
            f"This source has no mapping file of its own. Saving writes {short_name(file)}."
            f" Runs use it once [sources.{source.name}] in the project file says: {line}"
        )
    if others := [it.name for it in project.sources if it is not source and uses(it.mapping, file)]:
        notes.append(
            f"{short_name(file)} also applies to {', '.join(others)}, and so do your edits."
        )
    records = _stored(project, source) or _copied(_unharvested(source), scratch, notes)
    secret = {name for name, it in given.params.items() for s in project.secrets if s in str(it)}
    return Subject(
        name=source.name,
        records=records,
        schema=project.schema,
        file=file,
        starter=starter(given, file, records),
        spec=with_own(given, file),
        open_params={name: value for name, value in given.params.items() if name not in secret},
        project_file=project.file,
        notes=notes,
    )


def _stored(project: Project, source: ProjectSource) -> StoredRecords | None:
    try:
        with project.open_store() as store, store.reading() as transaction:
            row = stored_sources(project, transaction).get(source.name)
            count = count_records(transaction, row.id) if row else 0
    except NoStore:
        return None
    return StoredRecords(project.store, row.id, count) if row and count else None


def _unharvested(source: ProjectSource) -> Iterator[Piece]:
    """Only a run asks a server for records."""
    if isinstance(source.source, FileSource):
        for event in source.source.harvest({}):
            yield from event.pieces if isinstance(event, Page) else ()


def _copied(pieces: Iterable[Piece], scratch: Path, notes: list[str]) -> CopiedRecords:
    first_reject, rejects = "", 0

    def readable() -> Iterator[Record]:
        nonlocal first_reject, rejects
        for piece in pieces:
            if isinstance(piece, Record):
                yield piece
            elif isinstance(piece, Reject):
                first_reject, rejects = first_reject or f"{piece.place}: {piece.cause}", rejects + 1

    records = CopiedRecords.of(readable(), scratch)
    if rejects:
        notes.append(f"Pieces that are no readable record: {rejects:,}. The first: {first_reject}.")
    return records
