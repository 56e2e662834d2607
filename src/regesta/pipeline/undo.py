"""Taking back the last run that changed something."""

from typing import Any

import msgspec
from msgspec import Struct

from regesta.errors import ConfigError, RegestaError
from regesta.pipeline.feed import stored_limits
from regesta.pipeline.follow import SinkReport
from regesta.pipeline.rehearsal import rehearse
from regesta.pipeline.report import FINISHED_WITH_FAULTS
from regesta.pipeline.run import follow_all
from regesta.pipeline.run_report import RunReport
from regesta.project.project import Project
from regesta.store.changes import Change
from regesta.store.database import Store
from regesta.store.history import TakenBack, count_drastic_removals, take_back
from regesta.store.holds import Hold
from regesta.store.runs import begin_run, finish_run
from regesta.store.sinks import enrol_sinks


class UndoHeld(RegestaError):
    exit_status = FINISHED_WITH_FAULTS

    def __init__(self, removals: int) -> None:
        super().__init__(
            f"nothing was taken back, as that would remove all or much of a source ({removals:,}"
            " documents) from every sink. If that is as it should be: regesta undo --accept"
        )


class Forecast(Struct):
    """Documents, but for those that would be held."""

    added: int = 0
    updated: int = 0
    removed: int = 0
    holds: list[Hold] = []

    def count(self, changes: list[Change]) -> None:
        for change in changes:
            self.added += not change.old
            self.removed += not change.new
            self.updated += bool(change.old and change.new)


class UndoReport(Struct):
    undone: TakenBack
    sinks: dict[str, SinkReport]
    next_run: Forecast | str  # or why it could not even start
    exit_status: int

    def as_dict(self) -> dict[str, Any]:
        whole: dict[str, Any] = msgspec.to_builtins(self)
        return whole


def undo(project: Project, jobs: int | None = None, accept: bool = False) -> UndoReport:
    """Publish the earlier documents again, as new changes. Sources and mappings stay as they are.

    So the next run repeats the changes, unless their cause is put right first. Removals that
    a run would hold are refused, unless they are `accept`ed.
    """
    with project.open_store() as store, store.locked():
        with store.writing() as transaction:
            limits = stored_limits(project, transaction)
            if not accept and (removals := count_drastic_removals(transaction, limits)):
                raise UndoHeld(removals)
            report = RunReport(begin_run(transaction, "undo"))
            enrol_sinks(transaction, project.sink_places)
            if (undone := take_back(transaction, report.run)) is None:
                raise RegestaError("there is no run left to take back.")
        follow_all(project, store, report)
        with store.writing() as transaction:
            finish_run(transaction, report.run, report.exit_status)
        try:
            next_run: Forecast | str = _forecast(project, store, jobs)
        except ConfigError as error:
            next_run = str(error)
    return UndoReport(undone, report.sinks, next_run, report.exit_status)


def _forecast(project: Project, store: Store, jobs: int | None) -> Forecast:
    forecast = Forecast()
    with rehearse(project, store, jobs, forecast.count) as rehearsal:
        forecast.holds = rehearsal.holds
        forecast.removed -= rehearsal.held_removals
        forecast.updated -= rehearsal.held - rehearsal.held_removals
    return forecast
