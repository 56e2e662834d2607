"""The workbench's view of a project's runs, and the task that starts one."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from regesta.editor.tasks import TaskProgress, report_progress
from regesta.model.record import Reject
from regesta.pipeline.report import SAMPLES
from regesta.pipeline.run import RunStage, run
from regesta.pipeline.run_report import PastRun, past_runs
from regesta.pipeline.status import rejects, status
from regesta.project.loader import load_project
from regesta.project.project import Project

_MOST_RUNS = 30
_LONGEST_RECORD = 20_000  # bytes that are shown


class ShownReject(Struct):
    """One reject, with the start of its record."""

    place: str
    detail: str
    text: str


class RejectGroup(Struct):
    """The rejects that share a source and a cause, with the first few of them."""

    name: str  # of the source, or of the sink that refused the documents
    cause: str
    count: int = 0
    first: list[ShownReject] = []


class ShownHold(Struct):
    """A hold, with the name that accepts it."""

    name: str
    text: str


class RunOverview(Struct):
    """A project's latest runs, and its current rejects, holds and problems."""

    documents: int = 0
    runs: list[PastRun] = []
    rejects: list[RejectGroup] = []
    holds: list[ShownHold] = []
    problems: list[str] = []


class RunEnding(Struct):
    """How a run ended."""

    exit_status: int
    notes: list[str]


def run_overview(project: Project) -> RunOverview:
    now = status(project)
    if not now.last_run:
        return RunOverview()
    with project.open_store() as store:
        runs = past_runs(store, _MOST_RUNS)
    groups: dict[tuple[str, str], RejectGroup] = {}
    for name, reject in rejects(project):
        group = groups.setdefault((name, reject.cause), RejectGroup(name, reject.cause))
        group.count += 1
        if group.count <= SAMPLES:
            group.first.append(_shown_reject(reject))
    problems = [(name, each.problem) for name, each in now.sources.items()]
    problems += [(name, each.problem) for name, each in now.sinks.items()]
    return RunOverview(
        now.documents,
        runs,
        sorted(groups.values(), key=lambda group: -group.count),
        [ShownHold(hold.name, str(hold)) for hold in now.holds],
        [f"{name}: {problem}" for name, problem in problems if problem],
    )


def _shown_reject(reject: Reject) -> ShownReject:
    text = reject.data[:_LONGEST_RECORD].decode(errors="replace")
    return ShownReject(str(reject.place), reject.detail, text)


def run_project(file: Path, accept: Sequence[str]) -> RunEnding:
    """Run the project with its saved files, and report the progress."""
    progress = TaskProgress()

    def on_read(size: int) -> None:
        progress.done += size
        report_progress(progress)

    def on_stage(stage: RunStage) -> None:
        progress.done, progress.stage = 0, stage
        report_progress(progress, at_once=not stage.records)

    report = run(load_project(file), accept, on_read=on_read, on_stage=on_stage)
    return RunEnding(report.exit_status, [*(it.message for it in report.failures), *report.notes])
