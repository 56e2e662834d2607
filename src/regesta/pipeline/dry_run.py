"""What the next run would publish if the sources brought nothing new.

It is the run's own code in a transaction that is taken back, so the two cannot disagree.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from regesta.model.visibility import VisibilityFilter
from regesta.pipeline.mapper import open_mappers
from regesta.pipeline.remap import remap
from regesta.pipeline.report import SampledCount
from regesta.pipeline.source_run import SourceRun, enrol_feeds, load_source_runs, stored_limits
from regesta.project.project import Project
from regesta.store.changes import Change, all_changes
from regesta.store.database import Store
from regesta.store.faults import IdConflict, reported_id_conflicts
from regesta.store.holds import find_holds
from regesta.store.runs import begin_run
from regesta.store.sources import source_row
from regesta.store.sweep import sweep
from regesta.store.transaction import Transaction

Note = Callable[[list[Change]], None]


class DryRun:
    """The store as it would be just before publishing. `transaction` shows its new rejects too."""

    def __init__(
        self, project: Project, transaction: Transaction, feeds: Sequence[SourceRun], note: Note
    ) -> None:
        self.transaction = transaction
        self.feeds = feeds  # in their reports, `unchanged` counts all that were mapped
        self.clashes = SampledCount()  # those that no run has reported
        self._kinds: dict[object, Change] = {}  # one for all that a hold would treat alike
        self._counts: Counter[object] = Counter()
        limits, disclosure = stored_limits(project, transaction), VisibilityFilter(project.schema)
        holds = find_holds(transaction, limits, disclosure, self._watched(note, disclosure))
        self.holds = holds.as_list()
        held = [(it, self._counts[kind]) for kind, it in self._kinds.items() if holds.keep_back(it)]
        self.held = sum(count for _, count in held)
        self.held_removals = sum(count for change, count in held if change.new is None)

    def _watched(self, note: Note, disclosure: VisibilityFilter) -> Iterator[list[Change]]:
        for page in all_changes(self.transaction, disclosure):
            self._count_clashes(page)
            self._count_losses(page)
            note([change for change in page if change.is_visible])
            yield page

    def _count_losses(self, page: Sequence[Change]) -> None:
        for change in page:
            if change.old and change.losses:
                removal = not change.new, change.is_announced
                kind = change.old.source, removal, *change.losses, None, *change.accepted
                if kind not in self._kinds:
                    self._kinds[kind] = replace(change, differences=())
                self._counts[kind] += 1

    def _count_clashes(self, page: Sequence[Change]) -> None:
        places = {each.document: each.contest.clash for each in page if each.contest.clash}
        for document in sorted(places.keys() - reported_id_conflicts(self.transaction, places)):
            self.clashes.add(1, str(IdConflict(document, list(places[document]))))


@contextmanager
def open_dry_run(project: Project, store: Store, jobs: int | None, note: Note) -> Iterator[DryRun]:
    """Call this with the store locked. `note` is told every change, held or not, in pages.

    While records are mapped it gets empty pages, so that it can end the work by raising.
    """
    feeds = load_source_runs(project)
    with store.rehearsal(), store.writing() as transaction:
        run = begin_run(transaction, "rehearsal")
        enrol_feeds(transaction, feeds, run)
        with open_mappers(jobs) as mappers:
            for feed in feeds:
                remap(store, mappers, feed, run, lambda _: note([]))
                last = source_row(transaction, feed.number)
                sweep(store, feed.number, run, not (last.harvest or last.problem))
        yield DryRun(project, transaction, feeds, note)
