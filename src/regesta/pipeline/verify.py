"""Comparing each sink with the store, document by document."""

from contextlib import closing
from typing import Any

import msgspec
from msgspec import Struct, field

from regesta.errors import RegestaError
from regesta.model.sink import PartlyComparableSink
from regesta.pipeline.follow import Failure, SinkReport, follow, undeleted
from regesta.pipeline.leftovers import strays
from regesta.pipeline.report import FINISHED_WITH_FAULTS, Group
from regesta.project.project import Project, ProjectSink
from regesta.store import documents, sinks
from regesta.store.database import Store
from regesta.store.runs import begin_run, finish_run
from regesta.store.transaction import Transaction, chunks


class Comparison(Struct):
    compared: int = 0
    not_compared: int = 0  # they were sent, in change files that their reader has removed
    differing: Group = field(default_factory=Group)  # missing, or with other content
    undeleted: Group = field(default_factory=Group)
    leftover: Group = field(default_factory=Group)  # owned, but from no source
    refused: int = 0  # known rejects, and so no difference
    repair: SinkReport | None = None
    failure: Failure | None = None

    @property
    def is_equal(self) -> bool:
        return not (self.differing.count or self.undeleted.count or self.leftover.count)

    @property
    def exit_status(self) -> int:
        if failure := self.failure or (self.repair and self.repair.failure):
            return failure.exit_status
        return 0 if self.is_equal else FINISHED_WITH_FAULTS


class Verification(Struct):
    sinks: dict[str, Comparison]  # after a repair, what is still wrong

    @property
    def exit_status(self) -> int:
        statuses = {each.exit_status for each in self.sinks.values()} - {0}
        return min(statuses, default=0)

    def as_dict(self) -> dict[str, Any]:
        return {"sinks": msgspec.to_builtins(self.sinks), "exit_status": self.exit_status}


def verify(project: Project, repair: bool = False) -> Verification:
    """Without `repair` this writes nothing, and may be called during a run."""
    with project.open_store() as store:
        if not repair:
            return Verification({t.name: _compare(project, store, t) for t in project.sinks})
        with store.locked():
            with store.writing() as transaction:
                run = begin_run(transaction, "repair")
                sinks.enrol_sinks(transaction, project.sink_places)
            found = Verification({t.name: _repair(project, store, t, run) for t in project.sinks})
            with store.writing() as transaction:
                finish_run(transaction, run, found.exit_status)
            return found


def _repair(project: Project, store: Store, target: ProjectSink, run: int) -> Comparison:
    before = _compare(project, store, target)
    if before.is_equal or before.failure:
        return before
    repair = follow(project, store, target, run, compare=True)
    return msgspec.structs.replace(_compare(project, store, target), repair=repair)


def _compare(project: Project, store: Store, target: ProjectSink) -> Comparison:
    try:
        with closing(target.sink), store.reading() as transaction:
            return _differences(project, transaction, target)
    except (RegestaError, OSError) as error:
        return Comparison(failure=Failure.of(error, project))


def _differences(project: Project, transaction: Transaction, target: ProjectSink) -> Comparison:
    sink, found = target.sink, Comparison()
    row = sinks.find_sinks(transaction, project.sink_places).get(target.name)
    since = row.since if row else documents.last_change(transaction)
    sink.open(row.stamp if row else None)
    for batch in documents.live_documents(transaction):
        ids = [document.id or "" for document in sink.differing(batch)]
        refused = sinks.refused_among(transaction, row.id, ids) if row else set()
        sent = 0
        if isinstance(sink, PartlyComparableSink):
            unknown = {document.id or "" for document in sink.unknown(batch)}
            earlier = documents.unchanged_since(transaction, unknown, row.cursor if row else 0)
            ids += sorted(unknown - {document.id for document in earlier})
            sent = len(earlier)
        found.compared += len(batch) - sent
        found.not_compared += sent
        found.refused += len(refused)
        _note(found.differing, [each for each in ids if each not in refused])
    for ids in undeleted(transaction, sink, row) if row else ():
        _note(found.undeleted, ids)
    for ids in chunks(sink.owned_ids()):
        _note(found.leftover, strays(transaction, ids, since))
    return found


def _note(group: Group, ids: list[str]) -> None:
    group.add(len(ids), *ids)
