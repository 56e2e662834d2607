"""The `Project`: sources with their mappings, a store and sinks. It need not come from a file."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from regesta.enrich.protocol import Enricher
from regesta.errors import ConfigError, suggest
from regesta.extras import require
from regesta.images.copies import Copies
from regesta.images.settings import ImageSettings
from regesta.mapping.loader import is_file_of
from regesta.mapping.protocol import MappingSpec
from regesta.model.harvest import Source
from regesta.model.schema import OPEN, Schema
from regesta.model.sink import Sink
from regesta.project import PROJECT_FILE
from regesta.project.secrets import Secrets
from regesta.sinks.files import SnapshotFile
from regesta.sources.files import FileSource
from regesta.store.database import Store
from regesta.store.holds import SourceLimits
from regesta.store.transaction import storable

STATE_FOLDER = ".regesta"
STORE_FILE = "store.sqlite"


@dataclass(frozen=True)
class ProjectSource:
    """A source under its name in the project, with its mapping."""

    name: str
    source: Source
    mapping: MappingSpec = field(default_factory=MappingSpec)
    location: str = ""  # a digest of its settings, by which the store knows it under a new name
    id_field: str = "id"  # the field that tells its documents apart
    kind: str = ""  # by default its class; the store starts anew with a source of another kind
    limits: SourceLimits = field(default_factory=SourceLimits)


@dataclass(frozen=True)
class ProjectSink:
    """A sink under its name in the project."""

    name: str
    sink: Sink
    is_shared: bool = False  # others may write to it too, so ids need a prefix of their own


@dataclass(frozen=True)
class Project:
    """All that a run needs. Between sources, the one that is listed first wins an id."""

    store: Path | str  # a SQLite file or a PostgreSQL URL
    sources: Sequence[ProjectSource]
    sinks: Sequence[ProjectSink] = ()
    schema: Schema = OPEN
    secrets: Secrets = field(default_factory=Secrets)
    folder: Path = Path()  # where the paths in its settings start
    web: Mapping[str, Any] = field(default_factory=dict)  # the server reads and checks these
    file: Path | None = None  # the regesta.toml that it was loaded from
    images: ImageSettings = field(default_factory=ImageSettings)
    enrichers: Mapping[str, Enricher] = field(default_factory=dict)  # `schema` has their fields
    enrich_digest: str = ""  # of their settings
    cluster: Mapping[str, Any] = field(default_factory=dict)  # runs and workers read these
    named_files: Sequence[Path] = ()  # such as a schema or a logo; no output may replace them

    def __post_init__(self) -> None:
        for noun, parts in (("sources", self.sources), ("sinks", self.sinks)):
            names = [part.name for part in parts]
            if twice := [name for name in names if names.count(name) > 1]:
                raise ConfigError(f'two {noun} are called "{twice[0]}".')
        first: dict[str, str] = {}
        for each in self.sinks:
            if (other := first.setdefault(each.sink.place, each.name)) != each.name:
                raise ConfigError(f'the sinks "{other}" and "{each.name}" write to one place.')

    def open_store(self, create: bool = False) -> Store:
        return Store(self.store, create)

    def redact(self, text: str) -> str:
        """Make a message fit for the store and for reports: without secrets, NUL or stray bytes."""
        return storable(self.secrets.hide(text))

    def open_copies(self) -> Copies:
        if not (url := self.images.bucket):
            return Copies(self.image_copies)
        require("cluster", "S3 storage", "boto3", "platformdirs")
        from regesta.images.bucket import BucketCopies

        return BucketCopies(url, self.images.s3)

    def check_output(self, path: Path, purpose: str) -> None:
        """Refuse to write a sink, an export, a report or a backup over what the project needs."""
        if what := self._use_of(path):
            raise ConfigError(f"{path} is {what}. Name another file for the {purpose}.")
        for each in self.sources:
            if isinstance(each.source, FileSource) and each.source.would_read(path):
                raise ConfigError(
                    f'{path} is among the files of the source "{each.name}".'
                    f" Write the {purpose} elsewhere."
                )

    def check_sink_file(self, target: ProjectSink) -> None:
        if isinstance(target.sink, SnapshotFile):
            self.check_output(Path(target.sink.place), f'sink "{target.name}"')

    def _use_of(self, path: Path) -> str | None:
        target = path.resolve()
        if isinstance(self.store, Path):
            store = self.store.resolve()
            endings = ("", "-wal", "-shm", "-journal", ".moved")
            if str(target) in (f"{store}{ending}" for ending in endings):
                return "the store itself"
        if (self.file and target == self.file.resolve()) or target.name == PROJECT_FILE:
            return "the project file"
        if any(target == each.resolve() for each in self.named_files):
            return "a file that the project's settings name"
        for each in self.sources:
            for layer in (Path(each.mapping.folder, layer) for layer in each.mapping.layers):
                if target == layer.resolve():
                    return f'the mapping "{layer.name}"'
            if is_file_of(each.mapping, path):
                return f'a file that the mapping of the source "{each.name}" reads'
        return None

    def sink(self, name: str) -> ProjectSink:
        by_name = {each.name: each for each in self.sinks}
        if name not in by_name:
            raise ConfigError(f'the project has no sink "{name}".{suggest(name, by_name)}')
        return by_name[name]

    def is_place_of(self, sink: str, stored_place: str) -> bool:
        """Whether a place in the store is this sink's, perhaps from before the project moved."""
        place = self.sink_places[sink]
        inside = place.removeprefix(f"{self.folder}{os.sep}")
        return stored_place == place or (inside != place and stored_place.endswith(os.sep + inside))

    @property
    def image_copies(self) -> Path:
        if self.images.copies:
            return self.folder / Path(self.images.copies).expanduser()
        home = self.store.parent if isinstance(self.store, Path) else self.folder / STATE_FOLDER
        return home / "images"

    @property
    def sink_places(self) -> Mapping[str, str]:
        return {each.name: self.secrets.hide(each.sink.place) for each in self.sinks}


class UnconfiguredPart:
    """Stands in for a source or a sink whose secrets are not set, in commands that only read.

    The store still knows it by its name. Any use of it says what is missing.
    """

    def __init__(self, table: str, cause: str) -> None:
        self.place = table
        self._cause = cause

    def refuse(self, *_: object) -> NoReturn:
        raise ConfigError(f"{self.place}: {self._cause}")

    harvest = open = reader = refuse
