"""The workbench without its pages. It keeps no draft: each question brings its own."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any, Literal, Self, TypeVar, get_args

from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from regesta.editor import collection, edits, preview, runs
from regesta.editor import draft as saving
from regesta.editor.draft import Draft, SavedFile, saved_text
from regesta.editor.tasks import TaskProgress, TaskRunner, TaskStopped
from regesta.editor.workspace import Workspace, workspace_for_files, workspace_for_source
from regesta.errors import ConfigError, RegestaError, suggest
from regesta.formats.format import ReadOptions
from regesta.formats.inputs import OnRead
from regesta.inspect.plan import Plan
from regesta.mapping.native.layers import short_name
from regesta.mapping.protocol import MappingSpec
from regesta.model.schema import Field
from regesta.project.loader import load_project
from regesta.project.project import Project

Answer = TypeVar("Answer")
JobName = Literal["seek", "survey", "plan", "run"]  # each has a worker, so none holds up a preview


class OpenedSource(Struct):
    source: str
    sources: list[str]
    is_project: bool
    records: int
    file: str
    saved: SavedFile
    targets: list[Field]
    notes: Sequence[str]


class Workbench:
    def __init__(self) -> None:
        self._scratch = TemporaryDirectory(prefix="regesta-workbench-")
        self._project_file: Path | None = None
        self._subjects: dict[str, Workspace] = {}
        self._opening = Lock()
        self._quick = TaskRunner()
        self._workers: dict[JobName, TaskRunner] = {
            job: TaskRunner(job != "run") for job in get_args(JobName)
        }

    @classmethod
    def for_project(cls, file: Path) -> Self:
        bench = cls()
        bench._project_file = load_project(file, for_reading=True).file
        return bench

    @classmethod
    def for_files(
        cls,
        inputs: Sequence[str],
        mapping: MappingSpec,
        reading: ReadOptions,
        schema: str | None = None,
        on_read: OnRead = None,
    ) -> Self:
        bench = cls()
        subject = workspace_for_files(
            inputs, mapping, reading, schema, bench._scratch_file(""), on_read
        )
        bench._subjects[subject.name] = subject
        return bench

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in (self._quick, *self._workers.values()):
            worker.close()
        self._scratch.cleanup()

    def open(self, source: str = "") -> OpenedSource:
        """The first source, unless one is named. A project is read anew."""
        names = list(self._subjects)
        if self._project_file:
            project = self._project()
            names = [each.name for each in project.sources]
            self._renew(project, source if source in names else names[0])
        subject = self._subject(source if source in names else names[0])
        return OpenedSource(
            subject.name,
            names,
            self._project_file is not None,
            subject.records.count,
            short_name(subject.file),
            saved_text(subject),
            [field for field in subject.schema.fields if not field.is_pattern],
            subject.notes,
        )

    def preview(
        self, source: str, draft: Draft, number: int, backwards: bool = False
    ) -> preview.Preview:
        question = self._subject(source), draft, number, backwards
        try:
            return self._quick.call(preview.preview, *question)
        except TaskStopped as overrun:
            shown = self._quick.call(preview.preview, *question, False)
            shown.problems.append(preview.PreviewProblem(str(overrun)))
            return shown

    def edit(self, source: str, draft: Draft, edit: edits.AnyEdit) -> Draft:
        return self._quick.call(edits.apply_edit, self._subject(source), draft, edit)

    def save(self, source: str, draft: Draft, version: str) -> SavedFile:
        return self._quick.call(saving.save, self._subject(source), draft, version)

    def seek(
        self, source: str, draft: Draft, wanted: collection.RecordQuery, after: int
    ) -> int | None:
        return self._instead(
            "seek", collection.find_record, self._subject(source), draft, wanted, after
        )

    def survey(
        self, source: str, draft: Draft | None, limit: int | None
    ) -> collection.CollectionStatistics:
        """Of the first `limit` records. Without a draft, of the source's fields alone."""
        if draft is None:
            return self._workers["survey"].call(
                collection.source_statistics, self._subject(source), limit
            )
        return self._instead(
            "survey", collection.draft_statistics, self._subject(source), draft, limit
        )

    def plan(self, source: str, draft: Draft) -> Plan:
        return self._instead("plan", collection.plan_of, self._subject(source), draft)

    def standing(self) -> runs.RunOverview:
        return runs.run_overview(self._project())

    def run(self, accept: Sequence[str] = ()) -> runs.RunEnding:
        if self._workers["run"].progress is not None:
            raise RegestaError("a run is at work already.")
        self._workers["plan"].stop()  # it holds the project's lock
        return self._workers["run"].call(runs.run_project, self._project().file, accept)

    def progress(self) -> dict[JobName, TaskProgress | None]:
        """None for a job that is not at work."""
        return {job: worker.progress for job, worker in self._workers.items()}

    def stop(self, job: JobName) -> None:
        self._workers[job].stop()

    def _instead(self, job: JobName, task: Callable[..., Answer], *arguments: Any) -> Answer:
        """Nobody waits for the answer to the question before."""
        self.stop(job)
        return self._workers[job].call(task, *arguments)

    def _project(self) -> Project:
        if not self._project_file:
            raise ConfigError("only a project has runs. `regesta init` makes one.")
        return load_project(self._project_file, for_reading=True)

    def _renew(self, project: Project, name: str) -> None:
        source = next(each for each in project.sources if each.name == name)
        scratch = self._scratch_file(name)
        with self._opening:
            self._subjects[name] = workspace_for_source(project, source, scratch)

    def _subject(self, name: str) -> Workspace:
        if name not in self._subjects:
            raise ConfigError(f'no source "{name}" is open.{suggest(name, self._subjects)}')
        return self._subjects[name]

    def _scratch_file(self, source: str) -> Path:
        return Path(self._scratch.name, f"{xxh3_64_hexdigest(source.encode())}.sqlite")
