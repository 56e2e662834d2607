"""The workbench's operations, one for each request that its pages make."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any, Literal, Self, TypeVar, get_args

from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from regesta.editor.collection import (
    CollectionStatistics,
    RecordQuery,
    draft_statistics,
    find_record,
    plan_of,
    source_statistics,
)
from regesta.editor.draft import Draft, SavedFile, save, saved_text
from regesta.editor.edits import AnyEdit, apply_edit
from regesta.editor.preview import Preview, PreviewProblem, preview
from regesta.editor.runs import RunEnding, RunOverview, run_overview, run_project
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

Result = TypeVar("Result")
# The long tasks. Each has a subprocess of its own, so that none holds up a preview.
JobName = Literal["find", "statistics", "plan", "run"]


class OpenedSource(Struct):
    """What the pages need to show a source: its mapping file and its target fields."""

    source: str
    sources: list[str]
    is_project: bool
    records: int
    file: str
    saved: SavedFile
    targets: list[Field]
    notes: Sequence[str]


class Workbench:
    """A workbench on a project or on input files. Threads may share it.

    It keeps no draft: each request brings its own. Whatever evaluates a draft runs in a subprocess.
    """

    def __init__(self) -> None:
        self._scratch = TemporaryDirectory(prefix="regesta-workbench-")
        self._project_file: Path | None = None
        self._workspaces: dict[str, Workspace] = {}
        self._opening = Lock()
        self._interactive = TaskRunner()
        self._jobs: dict[JobName, TaskRunner] = {
            job: TaskRunner(job != "run") for job in get_args(JobName)
        }

    @classmethod
    def for_project(cls, file: Path) -> Self:
        workbench = cls()
        workbench._project_file = load_project(file, for_reading=True).file
        return workbench

    @classmethod
    def for_files(
        cls,
        inputs: Sequence[str],
        mapping: MappingSpec,
        reading: ReadOptions,
        schema: str | None = None,
        on_read: OnRead = None,
    ) -> Self:
        workbench = cls()
        workspace = workspace_for_files(
            inputs, mapping, reading, schema, workbench._scratch_file(""), on_read
        )
        workbench._workspaces[workspace.name] = workspace
        return workbench

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for runner in (self._interactive, *self._jobs.values()):
            runner.close()
        self._scratch.cleanup()

    def open(self, source: str = "") -> OpenedSource:
        """Open the named source, or else the first. A project file is read again."""
        names = list(self._workspaces)
        if self._project_file:
            project = self._project()
            names = [each.name for each in project.sources]
            self._reopen(project, source if source in names else names[0])
        workspace = self._workspace(source if source in names else names[0])
        return OpenedSource(
            workspace.name,
            names,
            self._project_file is not None,
            workspace.records.count,
            short_name(workspace.file),
            saved_text(workspace),
            [field for field in workspace.schema.fields if not field.is_pattern],
            workspace.notes,
        )

    def preview(self, source: str, draft: Draft, number: int, backwards: bool = False) -> Preview:
        """Preview a record. If the rules pass a limit, show them without running them."""
        arguments = self._workspace(source), draft, number, backwards
        try:
            return self._interactive.call(preview, *arguments)
        except TaskStopped as stopped:
            shown = self._interactive.call(preview, *arguments, False)
            shown.problems.append(PreviewProblem(str(stopped)))
            return shown

    def edit(self, source: str, draft: Draft, edit: AnyEdit) -> Draft:
        return self._interactive.call(apply_edit, self._workspace(source), draft, edit)

    def save(self, source: str, draft: Draft, version: str) -> SavedFile:
        return self._interactive.call(save, self._workspace(source), draft, version)

    def find(self, source: str, draft: Draft, query: RecordQuery, after: int) -> int | None:
        return self._restart("find", find_record, self._workspace(source), draft, query, after)

    def statistics(
        self, source: str, draft: Draft | None, limit: int | None
    ) -> CollectionStatistics:
        """Count the first `limit` records: their fields and, given a draft, their documents."""
        if draft is None:
            return self._jobs["statistics"].call(source_statistics, self._workspace(source), limit)
        return self._restart("statistics", draft_statistics, self._workspace(source), draft, limit)

    def plan(self, source: str, draft: Draft) -> Plan:
        return self._restart("plan", plan_of, self._workspace(source), draft)

    def runs(self) -> RunOverview:
        return run_overview(self._project())

    def run(self, accept: Sequence[str] = ()) -> RunEnding:
        if self._jobs["run"].progress is not None:
            raise RegestaError("a run is at work already.")
        self._jobs["plan"].stop()  # it holds the project's lock
        return self._jobs["run"].call(run_project, self._project().file, accept)

    def progress(self) -> dict[JobName, TaskProgress | None]:
        """Return each job's progress, or None for one that is not running."""
        return {job: runner.progress for job, runner in self._jobs.items()}

    def stop(self, job: JobName) -> None:
        self._jobs[job].stop()

    def _restart(self, job: JobName, task: Callable[..., Result], *arguments: Any) -> Result:
        """Run a task in place of the job's current one, whose result nobody wants any more."""
        self.stop(job)
        return self._jobs[job].call(task, *arguments)

    def _project(self) -> Project:
        if not self._project_file:
            raise ConfigError("only a project has runs. `regesta init` makes one.")
        return load_project(self._project_file, for_reading=True)

    def _reopen(self, project: Project, name: str) -> None:
        source = next(each for each in project.sources if each.name == name)
        scratch = self._scratch_file(name)
        with self._opening:
            self._workspaces[name] = workspace_for_source(project, source, scratch)

    def _workspace(self, name: str) -> Workspace:
        if name not in self._workspaces:
            raise ConfigError(f'no source "{name}" is open.{suggest(name, self._workspaces)}')
        return self._workspaces[name]

    def _scratch_file(self, source: str) -> Path:
        return Path(self._scratch.name, f"{xxh3_64_hexdigest(source.encode())}.sqlite")
