"""A data-config.xml as a project, also for the commands that only look at its store."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec
from msgspec import Struct

from regesta.compat.dih.core import SINK, SOURCE, AdoptedCore
from regesta.compat.dih.mapping import schema_of
from regesta.errors import ConfigError
from regesta.mapping.protocol import MappingSpec, Params
from regesta.model.harvest import Event, Source, State
from regesta.model.schema import OPEN
from regesta.project.project import STATE_FOLDER, STORE_FILE, Project, ProjectSink, ProjectSource

_NOTE = "last-import.json"


class _Note(Struct):
    solr: str  # without its login
    mapping: Params


class _NoImport:
    def harvest(self, state: State) -> Iterator[Event]:
        raise ConfigError("to import, use: regesta run data-config.xml --solr URL")


def project_of(file: Path, source: Source, mapping: MappingSpec, core: AdoptedCore) -> Project:
    """Each core that the file fills has a store of its own."""
    store = _folder(file) / re.sub(r"[^\w-]", "_", core.name) / STORE_FILE
    named = ProjectSource(SOURCE, source, mapping, id_field=schema_of(mapping).key, kind=SOURCE)
    return Project(store, [named], [ProjectSink(SINK, core)])


def remember(file: Path, project: Project) -> None:
    note = _Note(project.sinks[0].sink.place, project.sources[0].mapping.params)
    (_folder(file) / _NOTE).write_bytes(msgspec.json.encode(note))


def last_project(file: Path) -> Project:
    """As its latest import had it."""
    try:
        note = msgspec.json.decode((_folder(file) / _NOTE).read_bytes(), type=_Note)
    except (FileNotFoundError, msgspec.DecodeError):
        raise ConfigError(f"{file} has not been run yet: regesta run {file} --solr URL") from None
    mapping = MappingSpec((file.name,), note.mapping, str(file.absolute().parent))
    project = project_of(file, _NoImport(), mapping, AdoptedCore(note.solr))
    return replace(project, schema=OPEN.extended(schema_of(mapping).with_role("point")))


def _folder(file: Path) -> Path:
    return file.absolute().parent / STATE_FOLDER / file.stem
