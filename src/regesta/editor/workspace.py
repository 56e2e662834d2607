"""The workspace: one source's records, its schema, and the mapping file that is edited."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from regesta.editor.records import CopiedRecords, SampleRecords, StoredRecords, nearest
from regesta.errors import ConfigError, InputError
from regesta.formats.format import FORMATS, ReadOptions, UnknownRecordElementError
from regesta.formats.inputs import OnRead, read_inputs
from regesta.inspect.names import slugify
from regesta.inspect.source_fields import kind_of
from regesta.mapping.loader import declared_read_options
from regesta.mapping.native.layers import preset_names, read_layers, short_name
from regesta.mapping.protocol import MappingSpec, Params
from regesta.model.harvest import Page
from regesta.model.record import Piece, Record, Reject
from regesta.model.schema import Schema
from regesta.model.schema_loader import load_schema
from regesta.pipeline.status import stored_sources
from regesta.project import toml_text
from regesta.project.project import Project, ProjectSource
from regesta.sources.files import FileSource
from regesta.store.database import NoStore
from regesta.store.records import count_records

_DEFAULT_FILE = "mapping.toml"  # for files, if no mapping file is named


class Workspace(Struct, frozen=True, kw_only=True):
    """What is being worked on. It is small enough to send to a subprocess with each task."""

    name: str
    records: SampleRecords
    schema: Schema
    file: Path  # the only mapping file that is written; it need not exist yet
    initial_text: str  # the file's text until it exists
    spec: MappingSpec  # with that file as the last layer
    public_params: Params  # those that hold no secret, and so may stand in an example
    project_file: Path | None = None
    notes: Sequence[str] = ()


def workspace_for_files(
    inputs: Sequence[str],
    given: MappingSpec,
    reading: ReadOptions,
    schema: str | None,
    scratch: Path,
    on_read: OnRead = None,
) -> Workspace:
    """Open input files, and copy their records to the file `scratch`."""
    file = _own_file(given) or Path(_DEFAULT_FILE).absolute()
    existing = [name for name in given.layers if not _is_new(Path(given.folder, name), file)]
    declared = declared_read_options(replace(given, layers=tuple(existing)))
    if not _own_file(given):
        _require_bases(file, given)
    options = {key: getattr(reading, key) for key in reading.__struct_fields__}
    reading = replace(declared, **{key: it for key, it in options.items() if it is not None})
    notes: list[str] = []
    try:
        records = _copy_records(read_inputs(inputs, reading, on_read), scratch, notes)
    except UnknownRecordElementError as error:
        if not error.suggestion:
            raise
        notes = [f"The records were guessed. Other commands need: --record {error.suggestion}"]
        reading = replace(reading, record=error.suggestion)
        records = _copy_records(read_inputs(inputs, reading, on_read), scratch, notes)
    if not (first := nearest(records, 0)):
        raise InputError(" ".join([f"there is no record in {', '.join(inputs)}.", *notes]))
    default_schema = replace(
        load_schema(_default_schema(given, file, first[1].context.format)), open=True
    )
    return Workspace(
        name=", ".join(Path(each).name for each in inputs),
        records=records,
        schema=load_schema(schema) if schema else default_schema,
        file=file,
        initial_text=_initial_text(given, file, records),
        spec=_with_own_file(given, file),
        public_params=given.params,
        notes=notes,
    )


def workspace_for_source(project: Project, source: ProjectSource, scratch: Path) -> Workspace:
    """Open a project's source, with its stored records or else a copy of those in its files."""
    given, notes = source.mapping, list[str]()
    file = _own_file(given) or project.folder / "mappings" / f"{slugify(source.name)}.toml"
    if not _own_file(given):
        line = f"mapping = {toml_text.value(file.relative_to(project.folder).as_posix())}"
        notes.append(
            f"This source has no mapping file of its own. Saving writes {short_name(file)}."
            f" Runs use it once [sources.{source.name}] in the project file says: {line}"
        )
    if others := [
        it.name for it in project.sources if it is not source and _uses_file(it.mapping, file)
    ]:
        notes.append(
            f"{short_name(file)} also applies to {', '.join(others)}, and so do your edits."
        )
    stored = _stored_records(project, source)
    records = stored or _copy_records(_unharvested(source), scratch, notes)
    secret = {name for name, it in given.params.items() for s in project.secrets if s in str(it)}
    return Workspace(
        name=source.name,
        records=records,
        schema=project.schema,
        file=file,
        initial_text=_initial_text(given, file, records),
        spec=_with_own_file(given, file),
        public_params={name: value for name, value in given.params.items() if name not in secret},
        project_file=project.file,
        notes=notes,
    )


def _stored_records(project: Project, source: ProjectSource) -> StoredRecords | None:
    try:
        with project.open_store() as store, store.reading() as transaction:
            row = stored_sources(project, transaction).get(source.name)
            count = count_records(transaction, row.id) if row else 0
    except NoStore:
        return None
    return StoredRecords(project.store, row.id, count) if row and count else None


def _unharvested(source: ProjectSource) -> Iterator[Piece]:
    """Read a source's files. Any other source gives nothing, as only a run asks a server."""
    if isinstance(source.source, FileSource):
        for event in source.source.harvest({}):
            yield from event.pieces if isinstance(event, Page) else ()


def _copy_records(pieces: Iterable[Piece], scratch: Path, notes: list[str]) -> CopiedRecords:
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


def _own_file(spec: MappingSpec) -> Path | None:
    """Return the last layer's file, or None if that is a preset or another tool's file."""
    last = spec.layers[-1] if spec.layers else ""
    if last.lower().endswith(".xml"):
        raise ConfigError(
            f"the workbench cannot edit {last}. `regesta migrate` makes a mapping of it."
        )
    return Path(spec.folder, last).absolute() if last.lower().endswith(".toml") else None


def _layer_names(names: Iterable[str], folder: str | Path) -> list[str]:
    """Name the layers and those that they extend. Their errors are left to the preview."""
    try:
        return [layer.name for layer in read_layers(names, Path(folder))]
    except ConfigError:
        return []


def _uses_file(spec: MappingSpec, file: Path) -> bool:
    names = _layer_names(spec.layers, spec.folder)
    return any(Path(name).resolve() == file.resolve() for name in names)


def _require_bases(file: Path, given: MappingSpec) -> None:
    """Refuse an existing default file that does not extend the layers which were asked for."""
    has = {Path(name).resolve() for name in _layer_names([str(file)], "")}
    asked = {Path(name).resolve() for name in _layer_names(given.layers, given.folder)}
    if has and not asked <= has:
        options = " ".join(f"-m {name}" for name in given.layers)
        raise ConfigError(
            f"{_DEFAULT_FILE} is there already, and does not extend {', '.join(given.layers)}."
            f" Name a file for your rules: {options} -m NEW.toml"
        )


def _default_schema(given: MappingSpec, file: Path, record_format: str) -> str:
    """Name the schema of a preset among the layers, or else the one that suits the format."""
    preset = FORMATS[record_format].preset or ""
    existing = [
        it for it in given.layers or [str(file)] if not _is_new(Path(given.folder, it), file)
    ]
    names = _layer_names(existing, given.folder) if existing or given.layers else [preset]
    if used := [name for name in names if name in preset_names()]:
        return used[-1].rpartition("-")[2]
    return "finc" if preset in ("marc-finc", "dc-finc") else "museum"


def _is_new(layer: Path, own: Path) -> bool:
    return layer.absolute() == own and not own.exists()


def _with_own_file(given: MappingSpec, file: Path) -> MappingSpec:
    return given if _own_file(given) else replace(given, layers=(str(file),))


def _initial_text(given: MappingSpec, file: Path, records: SampleRecords) -> str:
    """Word a new mapping file. It extends the layers that apply now, so it can replace them."""
    first = nearest(records, 0)
    record_format = first[1].context.format if first else "xml"
    bases = [] if _own_file(given) else [_relative_name(file, given, it) for it in given.layers]
    if not given.layers and (preset := FORMATS[record_format].preset):
        bases = [preset]
    if bases:
        return f"extends = {toml_text.value(bases[0] if len(bases) == 1 else bases)}\n"
    return "" if given.layers[1:] else f'format = "{kind_of(record_format)}"\n\n[fields]\n'


def _relative_name(file: Path, spec: MappingSpec, layer: str) -> str:
    if layer in preset_names():
        return layer
    return Path(os.path.relpath(Path(spec.folder, layer), file.parent)).as_posix()
