"""How a project's runs went, and starting one."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from regesta.editor.worker import Progress, report_progress
from regesta.model.record import Reject
from regesta.pipeline.history import PastRun, history
from regesta.pipeline.rejects import rejects
from regesta.pipeline.report import SAMPLES
from regesta.pipeline.stages import Stage
from regesta.pipeline.status import status
from regesta.project.loading import load_project
from regesta.project.project import Project

_MOST_RUNS = 30
_LONGEST_RECORD = 20_000  # bytes that are shown


class Offender(Struct):
    place: str
    detail: str
    text: str


class RejectGroup(Struct):
    name: str  # of the source, or of the sink that refused the documents
    cause: str
    count: int = 0
    first: list[Offender] = []


class Held(Struct):
    name: str
    text: str


class Standing(Struct):
    documents: int = 0
    runs: list[PastRun] = []
    rejects: list[RejectGroup] = []
    holds: list[Held] = []
    problems: list[str] = []


class Finished(Struct):
    exit_status: int
    notes: list[str]


def standing(project: Project) -> Standing:
    now = status(project)
    if not now.last_run:
        return Standing()
    with project.open_store() as store:
        runs = history(store, _MOST_RUNS)
    groups: dict[tuple[str, str], RejectGroup] = {}
    for name, reject in rejects(project):
        group = groups.setdefault((name, reject.cause), RejectGroup(name, reject.cause))
        group.count += 1
        if group.count <= SAMPLES:
            group.first.append(_offender(reject))
    problems = [(name, each.problem) for name, each in now.sources.items()]
    problems += [(name, each.problem) for name, each in now.sinks.items()]
    return Standing(
        now.documents,
        runs,
        sorted(groups.values(), key=lambda group: -group.count),
        [Held(hold.name, str(hold)) for hold in now.holds],
        [f"{name}: {problem}" for name, problem in problems if problem],
    )


def _offender(reject: Reject) -> Offender:
    text = reject.data[:_LONGEST_RECORD].decode(errors="replace")
    return Offender(str(reject.place), reject.detail, text)


def run_project(file: Path, accept: Sequence[str]) -> Finished:
    """With the saved files."""
    from regesta.pipeline.run import run

    progress = Progress()

    def on_read(size: int) -> None:
        progress.done += size
        report_progress(progress)

    def on_stage(stage: Stage) -> None:
        progress.done, progress.stage = 0, stage
        report_progress(progress, at_once=not stage.records)

    report = run(load_project(file), accept, on_read=on_read, on_stage=on_stage)
    return Finished(report.exit_status, [*(it.message for it in report.failures), *report.notes])
