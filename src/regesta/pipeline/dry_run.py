"""The dry run: what the next run would publish if the sources brought nothing new.

It is the run's own code in a transaction that is rolled back, so the two cannot disagree.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from regesta.model.visibility import VisibilityFilter
from regesta.pipeline.mapper import LocalMapper
from regesta.pipeline.remap import remap
from regesta.pipeline.report import SampledCount
from regesta.pipeline.source_run import (
    SourceRun,
    load_source_runs,
    register_source_runs,
    stored_limits,
)
from regesta.processes.pool import Pool
from regesta.project.project import Project
from regesta.store.changes import Change, all_changes
from regesta.store.database import Store
from regesta.store.faults import IdConflict, reported_id_conflicts
from regesta.store.holds import find_holds
from regesta.store.runs import begin_run
from regesta.store.sources import source_row
from regesta.store.sweep import sweep
from regesta.store.transaction import Transaction

OnChanges = Callable[[list[Change]], None]


class DryRun:
    """The store as it would be just before publishing. `transaction` shows its new rejects too."""

    def __init__(
        self,
        project: Project,
        transaction: Transaction,
        source_runs: Sequence[SourceRun],
        on_changes: OnChanges,
    ) -> None:
        self.transaction = transaction
        self.source_runs = source_runs
        self.id_conflicts = SampledCount()  # those that no run has reported
        # Changes that a hold would treat alike are of one kind. Only one of each kind is kept.
        self._example_by_kind: dict[object, Change] = {}
        self._count_by_kind: Counter[object] = Counter()
        limits, visibility = stored_limits(project, transaction), VisibilityFilter(project.schema)
        holds = find_holds(transaction, limits, visibility, self._changes(on_changes, visibility))
        held = [
            (change, self._count_by_kind[kind])
            for kind, change in self._example_by_kind.items()
            if holds.held_losses(change)
        ]
        self.holds = holds.as_list()
        self.held = sum(count for _, count in held)  # documents
        self.held_removals = sum(count for change, count in held if change.new is None)

    def _changes(
        self, on_changes: OnChanges, visibility: VisibilityFilter
    ) -> Iterator[list[Change]]:
        """Yield the pages of all changes, and count each on the way."""
        for page in all_changes(self.transaction, visibility):
            self._count_id_conflicts(page)
            self._count_losses(page)
            on_changes([change for change in page if change.alters_document])
            yield page

    def _count_losses(self, page: Sequence[Change]) -> None:
        for change in page:
            if change.old and change.losses:
                removal = not change.new, change.is_explicit_deletion
                kind = change.old.source, removal, *change.losses, None, *change.accepted
                if kind not in self._example_by_kind:
                    self._example_by_kind[kind] = replace(change, differences=())
                self._count_by_kind[kind] += 1

    def _count_id_conflicts(self, page: Sequence[Change]) -> None:
        places = {it.document: it.resolution.conflict for it in page if it.resolution.conflict}
        for document in sorted(places.keys() - reported_id_conflicts(self.transaction, places)):
            self.id_conflicts.add(1, str(IdConflict(document, list(places[document]))))


@contextmanager
def open_dry_run(
    project: Project, store: Store, jobs: int | None, on_changes: OnChanges
) -> Iterator[DryRun]:
    """Remap and sweep as a run would, and roll it back at the end. The store must be locked.

    `on_changes` gets every change, held or not, in pages. While records are mapped it gets empty
    pages, so that it can end the work by raising.
    """
    source_runs = load_source_runs(project)
    with store.dry_run(), store.writing() as transaction:
        run = begin_run(transaction, "dry run")
        register_source_runs(transaction, source_runs, run)
        with Pool(jobs) as pool:
            for each in source_runs:
                remap(store, LocalMapper(pool), each, run, lambda _: on_changes([]))
                last = source_row(transaction, each.number)
                sweep(store, each.number, run, is_complete=not (last.harvest or last.problem))
        yield DryRun(project, transaction, source_runs, on_changes)
