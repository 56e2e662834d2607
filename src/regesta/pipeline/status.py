"""The status of a project: its counts, its lasting problems and its rejects.

Everything here only reads the store, and may be called during a run. A few rejects or refusals are
reported once and are then no problem. If all records, or many, are affected, that is a lasting
problem, which `run` reports too.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from regesta.errors import ConfigError, suggest
from regesta.model.record import Reject
from regesta.pipeline.enrichment.report import EnricherStatus, enricher_statuses
from regesta.pipeline.images.status import ImageCounts, image_counts
from regesta.pipeline.report import SAMPLES
from regesta.pipeline.source_run import stored_limits
from regesta.project.project import Project, UnconfiguredPart
from regesta.store import documents, faults, runs, sinks
from regesta.store.database import NoStore, Store, StoreError
from regesta.store.documents import count_live
from regesta.store.engines import StoreBusy
from regesta.store.faults import refusals_of, rejects_of
from regesta.store.hidden import Reason, count_hidden
from regesta.store.holds import Hold, SourceLimits, count_documents, stored_holds
from regesta.store.sinks import find_sinks
from regesta.store.sources import all_sources, match_sources, source_row
from regesta.store.sweep import count_spared, was_read_whole
from regesta.store.transaction import Row, Transaction


class SourceStatus(Struct):
    """The state of one source."""

    documents: int = 0
    last_success: datetime | None = None
    problem: str | None = None  # of its last harvest, or why its records do not get through
    rejects: int = 0
    spared: int = 0  # records that it no longer lists, and that stay because of a reject


class SinkStatus(Struct):
    """The state of one sink."""

    place: str
    lag: int = 0  # documents whose latest change it has not taken
    last_success: datetime | None = None
    problem: str | None = None
    refused: int = 0


class RunStatus(Struct):
    """The state of the last run."""

    number: int
    command: str
    started: datetime | None
    finished: datetime | None  # None while it is at work, or if it was killed
    exit_status: int | None
    problem: str | None = None  # why the store may be behind its sources


class Status(Struct):
    """The state of a project, as `regesta status` shows it."""

    store: str
    sources: dict[str, SourceStatus]
    sinks: dict[str, SinkStatus]
    documents: int = 0
    holds: list[Hold] = []
    clashes: int = 0
    first_clashes: list[faults.IdConflict] = []
    last_run: RunStatus | None = None
    images: ImageCounts | None = None
    enrichers: dict[str, EnricherStatus] = {}

    @property
    def problems(self) -> list[str]:
        """Why what the sources hold may not have reached every sink and visitor."""
        found = [f"held: {hold}" for hold in self.holds]
        for name, source in self.sources.items():
            if source.problem or not source.last_success:
                found.append(f"source {name}: {source.problem or 'it has not been read yet.'}")
        for name, sink in self.sinks.items():
            if sink.problem or sink.lag:
                found.append(f"sink {name}: {sink.problem or 'it is behind the store.'}")
        found += enricher_problems(self.enrichers)
        if self.last_run and self.last_run.problem:
            found.append(self.last_run.problem)
        return found

    @property
    def is_healthy(self) -> bool:
        return not self.problems

    def as_dict(self) -> dict[str, Any]:
        return {"healthy": self.is_healthy, "problems": self.problems, **msgspec.to_builtins(self)}


def status(project: Project, count_images: bool = True) -> Status:
    """Read a project's status from its store. A project that has never run has one too."""
    found = Status(
        "",
        {each.name: SourceStatus() for each in project.sources},
        {name: SinkStatus(place) for name, place in project.sink_places.items()},
    )
    try:
        with project.open_store() as store:
            found.store = store.place
            found.images = image_counts(project, store) if count_images else None
            with store.reading() as transaction:
                _fill_in(found, project, transaction)
            if found.last_run:
                found.last_run.problem = _run_problem(store)
    except NoStore as error:
        found.store = error.place
    return found


def _fill_in(found: Status, project: Project, transaction: Transaction) -> None:
    live, rejects = documents.count_live(transaction), faults.count_rejects(transaction)
    found.documents = sum(live.values())
    problems = source_problems(project, transaction)
    for name, row in stored_sources(project, transaction).items():
        found.sources[name] = SourceStatus(
            live.get(row.id, 0),
            runs.as_datetime(row.last_success),
            row.problem or row.damage or problems.get(row.id),
            rejects.get(row.id, 0),
            count_spared(transaction, row.id),
        )
    found.holds = list(stored_holds(transaction).values())
    stored = sinks.find_sinks(transaction, project.sink_places)
    for name, sink in found.sinks.items():
        sink.lag = found.documents
        if row := stored.get(name):
            is_place_unknown = isinstance(project.sink(name).sink, UnconfiguredPart)
            if is_place_unknown or project.is_place_of(name, row.place):
                sink.lag = documents.count_changes(transaction, row.cursor, row.since)
            sink.last_success = runs.as_datetime(row.last_success)
            sink.problem = row.problem or sink_problem(transaction, row.id)
            sink.refused = faults.count_refusals(transaction, row.id)
            found.holds += filter(None, [sinks.hold_of(row)])
    found.clashes, found.first_clashes = faults.find_id_conflicts(transaction, False, SAMPLES)
    found.enrichers = enricher_statuses(project, transaction)
    if run := runs.last_run(transaction):
        times = runs.as_datetime(run.started), runs.as_datetime(run.finished)
        found.last_run = RunStatus(run.id, run.command, *times, run.status)


def _run_problem(store: Store) -> str | None:
    """Why the last run may have left the store behind. A repair reads no source, and is ignored."""
    with store.reading() as transaction:
        last = runs.last_run(transaction, other_than="repair")
    if last is None:
        return None
    if last.finished is None and _was_interrupted(store):
        return f"the last {last.command} did not finish."
    return "a run was taken back, and none has followed." if last.command == "undo" else None


def _was_interrupted(store: Store) -> bool:
    """Whether the last run is unfinished while nobody has the lock. A new run waits for us."""
    try:
        with store.locked(briefly=True), store.reading() as transaction:
            last = runs.last_run(transaction, other_than="repair")
            return last is not None and last.finished is None
    except (StoreBusy, StoreError):  # the latter for a user who may only read
        return False


def stored_sources(project: Project, transaction: Transaction) -> dict[str, Row]:
    """The sources' rows, by their names in the project file, which may have changed."""
    return match_sources(project.sources, all_sources(transaction))


def rejects(
    project: Project, name: str | None = None, cause: str = ""
) -> Iterator[tuple[str, Reject]]:
    """Yield the current rejects, each with the name of its source or of the sink that refused it.

    `name` picks one source or sink, and `cause` those whose cause contains these words.
    """
    known = [*(each.name for each in project.sources), *(each.name for each in project.sinks)]
    if name is not None and name not in known:
        raise ConfigError(f'the project has no source or sink "{name}".{suggest(name, known)}')
    with project.open_store() as store, store.reading() as transaction:
        for source, row in stored_sources(project, transaction).items():
            if name in (None, source):
                yield from ((source, it) for it in rejects_of(transaction, row.id, cause=cause))
        for sink, row in find_sinks(transaction, project.sink_places).items():
            if name in (None, sink):
                yield from (
                    (sink, it) for it in refusals_of(transaction, row.id, sink, cause=cause)
                )


def source_problems(project: Project, transaction: Transaction) -> dict[int, str]:
    """Why the records of a source do not reach the sinks or the visitors, by its number."""
    rejects, hidden = faults.count_rejects(transaction), count_hidden(transaction)
    found = {}
    for source, limits in stored_limits(project, transaction).items():
        if source in rejects or source in hidden:
            size = count_documents(transaction, source)
            problems = (
                _rejects_problem(transaction, source, rejects.get(source, 0), size, limits),
                _spared_problem(transaction, source, rejects.get(source, 0)),
                _flag_problem(hidden.get(source, Counter()), size, limits),
            )
            if any(problems):
                found[source] = " ".join(filter(None, problems))
    return found


def sink_problem(transaction: Transaction, sink: int) -> str | None:
    """Describe a sink's refusals, if they are so many that they are a lasting problem."""
    if not (refused := faults.count_refusals(transaction, sink)):
        return None
    size, limits = sum(count_live(transaction).values()), SourceLimits()
    if refused >= size:
        what = "every document"
    elif limits.too_many_are_rejected(refused, size):
        what = f"{refused:,} of {size:,} documents"
    elif faults.refuses_latest_changes(transaction, sink, limits.more_than):
        what = "every document that has changed lately"
    else:
        return None
    return f"it refuses {what}. `regesta rejects` says why."


def enricher_problems(enrichers: Mapping[str, EnricherStatus]) -> Iterator[str]:
    """Describe each enricher that has failed, or that can make nothing of any document."""
    for name, status in enrichers.items():
        if status.problem:
            yield f"enricher {name}: {status.problem}"
        elif not status.done and sum(status.faults.values()) > SourceLimits().more_than:
            cure = "`regesta enrich --faults` says why."
            yield f"enricher {name}: every document is at fault. {cure}"


def _rejects_problem(
    transaction: Transaction, source: int, rejects: int, size: int, limits: SourceLimits
) -> str | None:
    if not rejects:
        return None
    if not faults.has_good_records(transaction, source):
        what = "every record is rejected"
    elif limits.too_many_are_rejected(rejects, size):
        what = f"{rejects:,} records are rejected, and it has {size:,} documents"
    elif faults.is_last_delivery_rejected(transaction, source, limits.more_than):
        what = "every record of the last delivery is rejected"
    else:
        return None
    return f"{what}. `regesta rejects` says why."


def _spared_problem(transaction: Transaction, source: int, rejects: int) -> str | None:
    """Describe more spared records than there are rejects: some of them have left the source.

    After a harvest that fell short, all that it missed is spared, and that has its own problem.
    """
    row = source_row(transaction, source)
    if not rejects or not was_read_whole(row):
        return None
    if (spared := count_spared(transaction, source)) <= rejects:
        return None
    return (
        f"{spared:,} records that it no longer lists are still published, as a reject may be one"
        f" of them. Mend what `regesta rejects` shows, or `regesta run --accept {row.name}`."
    )


def _flag_problem(hidden: Counter[Reason], size: int, limits: SourceLimits) -> str | None:
    """Describe a visible flag that hides many documents by an unclear value.

    An empty flag is a usual way to say no, so it counts only if no document is visible.
    """
    are_all_hidden = hidden.total() >= size
    unclear = Counter(
        {it: count for it, count in hidden.items() if it and (it[1] is not None or are_all_hidden)}
    )
    if not unclear or not (are_all_hidden or limits.too_many_vanish(unclear.total(), size)):
        return None
    flag, value = max(sorted(unclear, key=str), key=unclear.__getitem__)
    cause = f'they have no "{flag}"' if value is None else f'"{flag}" has a value such as "{value}"'
    return (
        f"{unclear.total():,} of {size:,} documents are hidden from visitors because {cause}."
        " Let the mapping give true or false."
    )
