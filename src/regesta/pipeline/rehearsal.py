"""What the next run would publish if the sources brought nothing new.

It is the run's own code in a transaction that is taken back, so the two cannot disagree.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from regesta.pipeline.feed import enrol_feeds, load_feeds
from regesta.pipeline.pool import Pool
from regesta.pipeline.remap import remap
from regesta.pipeline.report import Report
from regesta.project.project import Project
from regesta.store.changes import all_changes, bodies
from regesta.store.database import Store
from regesta.store.holds import Hold, survey
from regesta.store.runs import begin_run
from regesta.store.sources import source_row
from regesta.store.sweeping import sweep
from regesta.store.transaction import Transaction


class Proposal(Struct):
    """A change to the mapped layer of one document."""

    id: str
    old: bytes | None  # JSON; None for an addition
    new: bytes | None  # None for a removal
    is_held: bool


class Forecast(Struct):
    added: int = 0
    updated: int = 0
    removed: int = 0
    holds: list[Hold] = []


class Rehearsal:
    """The store as it would be just before publishing. `transaction` shows its new rejects too."""

    def __init__(self, transaction: Transaction, remapped: dict[str, Report]) -> None:
        self.transaction = transaction
        self.remapped = remapped  # by source; `unchanged` counts all that were mapped
        self._holds = survey(transaction)
        self.holds = self._holds.as_list()

    def proposals(self) -> Iterator[Proposal]:
        for page in all_changes(self.transaction):
            changes = [change for change in page if change.is_visible]
            numbers = [side.version for each in changes for side in (each.old, each.new) if side]
            found = bodies(self.transaction, numbers)
            for change in changes:
                old, new = (found[s.version] if s else None for s in (change.old, change.new))
                yield Proposal(change.document, old, new, bool(self._holds.keep_back(change)))

    def forecast(self) -> Forecast:
        forecast = Forecast(holds=self.holds)
        for page in all_changes(self.transaction):
            for change in page:
                if change.is_visible and not self._holds.keep_back(change):
                    forecast.added += not change.old
                    forecast.removed += not change.new
                    forecast.updated += bool(change.old and change.new)
        return forecast


@contextmanager
def rehearse(project: Project, store: Store, jobs: int | None = None) -> Iterator[Rehearsal]:
    """Call this with the store locked."""
    feeds = load_feeds(project)
    with store.rehearsal(), store.writing() as transaction:
        run = begin_run(transaction, "rehearsal")
        enrol_feeds(transaction, feeds, run)
        with Pool(jobs) as pool:
            for feed in feeds:
                remap(store, pool, feed, run)
                sweep(store, feed.number, run, not source_row(transaction, feed.number).harvest)
        yield Rehearsal(transaction, {feed.name: feed.report for feed in feeds})
