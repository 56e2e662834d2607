"""Bring the images up to date with the documents.

An update stores the links of the changed documents, prepares the local files, fetches the remote
images, and deletes unused copies. It has a lock of its own, so the next run can index meanwhile.
"""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from random import random
from threading import Event, Lock
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import msgspec
from msgspec import Struct
from xxhash import xxh32_intdigest

from regesta.errors import OutputError
from regesta.extras import install_command
from regesta.images.facts import BadImage, ImageFacts, read_facts
from regesta.images.folders import NOT_FOUND, ImageFolders
from regesta.images.isolation import IsolatedPreparer
from regesta.images.links import ImageLink, LinkFinder
from regesta.images.rights import DEFAULT_CAP
from regesta.images.urls import host_of
from regesta.mapping.protocol import Mapping
from regesta.model.document import Document, from_json
from regesta.pipeline.images.report import ImageReport, describe_fault
from regesta.pipeline.images.status import read_image_status, settings_advice
from regesta.pipeline.report import SampledCount
from regesta.processes.pool import available_cores
from regesta.project.project import Project
from regesta.sources.files import FileSource
from regesta.store import documents, images
from regesta.store.database import Store
from regesta.store.engines import StoreBusy
from regesta.store.sources import all_sources, match_sources
from regesta.store.transaction import Row, storable
from regesta.version import VERSION

if TYPE_CHECKING:
    from regesta.images.download import Downloader

_Item = TypeVar("_Item")

_LONGEST_LINK = 2000  # a data: URL may hold a whole image

ConfirmDownloads = Callable[
    [dict[str, int]], bool
]  # gets the number of downloads by host, and may decline

_HOSTS_AT_ONCE = 4


def update_images(
    project: Project,
    download: ConfirmDownloads | None = None,
    retry: bool = False,
    jobs: int | None = None,
) -> ImageReport:
    """Do what a run does for images, for as long as it takes.

    `download` is given the number of files on each host, and says whether to fetch them.
    `retry` tries again those that were at fault.
    """
    with project.open_store() as store:
        job = _ImageJob(project, store, minutes=None)
        with _images_locked(job):
            if retry:
                with store.writing() as transaction:
                    images.forget_faults(transaction)
            _update(job, download, jobs)
        return job.report


def image_step(
    project: Project,
    mappings: Sequence[Mapping],
    jobs: int | None,
    on_downloads: ConfirmDownloads | None,
) -> ImageReport:
    """Update the images at the end of a run. A failure is only noted, as the records are in."""
    if not project.schema.shows("image"):
        return ImageReport()
    consent = (on_downloads or (lambda counts: True)) if project.images.download else None
    with project.open_store() as store:
        job = _ImageJob(project, store, project.images.minutes)
        try:
            with _images_locked(job):
                if _update(job, consent, jobs, mappings):
                    status = read_image_status(project, store)
                    job.report.notes += settings_advice(status, bool(consent))
        except (OutputError, OSError) as error:
            job.report.notes.append(f"Images have to wait, as {error}")
        return job.report


class _ImageTask(Struct, frozen=True, gc=False):
    """One image to prepare, download or measure. `kind` names its count in the report."""

    kind: Literal["prepared", "downloaded", "measured"]
    place: str  # a path or a URL
    document: str  # one of those that link to it
    stamp: str = ""  # a file's size and times, which tell when it has changed
    earlier_cause: str | None = None  # which is not reported again


class _JobStopped(Exception):
    """The job's time is up, or another of its threads has failed."""


class _ImageJob:
    """The job context that the threads of one update share. It stores each result at once."""

    def __init__(self, project: Project, store: Store, minutes: float | None) -> None:
        self.project = project
        self.store = store
        self.copies = project.open_copies()
        self.report = ImageReport()
        self._preparer = IsolatedPreparer(self.copies, project.images.megapixels)
        self._deadline = time.monotonic() + 60 * (minutes or float("inf"))
        self._stopped = Event()
        self._lock = Lock()

    def preparer(self, tasks: int) -> IsolatedPreparer | None:
        """Return the preparer. Without libvips, count that many `tasks` as waiting instead."""
        if not find_spec("pyvips"):
            self.report.waiting += tasks
            self._note(f"To show images, install the web extra: {install_command('web')}")
            return None
        return self._preparer

    def close(self) -> None:
        self._preparer.close()

    def has_copy(self, facts: str | None) -> bool:
        return facts is not None and self.copies.has(read_facts(facts).digest)

    def run_in_threads(
        self, work: Callable[[_Item], None], items: Iterable[_Item], threads: int
    ) -> None:
        with ThreadPoolExecutor(threads) as pool:
            try:
                list(pool.map(work, items))
            except BaseException:  # Ctrl-C too
                self._stopped.set()
                raise

    def sleep(self, seconds: float) -> None:
        if time.monotonic() + seconds > self._deadline or self._stopped.wait(seconds):
            raise _JobStopped

    def run_task(self, task: _ImageTask, work: Callable[[], ImageFacts]) -> None:
        """Do one image's `work`, and store and count its facts or its fault."""
        try:
            self.sleep(0)
            facts = msgspec.json.encode(work()).decode()
        except BadImage as fault:
            self._store_result(task.place, None if fault.is_transient else task.stamp, None, fault)
            if fault.cause != task.earlier_cause:
                self.add_fault(task.document, task.place, fault)
        except _JobStopped:
            self.count("waiting")
        except OutputError as error:
            self._stopped.set()
            self._note(f"Images have to wait, as {error}")
            self.count("waiting")
        else:
            self._store_result(task.place, task.stamp, facts)
            self.count(task.kind)

    def count(self, name: str) -> None:
        with self._lock:
            setattr(self.report, name, getattr(self.report, name) + 1)

    def add_fault(self, document: str, link: str, fault: BadImage) -> None:
        with self._lock:
            group = self.report.faults.setdefault(fault.cause, SampledCount())
            group.add(1, self.project.secrets.hide(describe_fault(document, link, fault.detail)))

    def _note(self, text: str) -> None:
        with self._lock:
            if text not in self.report.notes:
                self.report.notes.append(text)

    def _store_result(
        self, place: str, stamp: str | None, facts: str | None, fault: BadImage | None = None
    ) -> None:
        cause, detail = (fault.cause, storable(fault.detail)) if fault else (None, None)
        with self._lock, self.store.writing() as transaction:
            images.set_file(transaction, place, stamp, facts, cause, detail)


@contextmanager
def _images_locked(job: _ImageJob) -> Iterator[None]:
    """Hold the images' lock. It is in the store, the one thing that a cluster is sure to share."""
    with ExitStack() as held, closing(job):
        try:
            held.enter_context(job.store.locked("images"))
        except StoreBusy:
            raise OutputError("another process is at work on this project's images.") from None
        yield


def _update(
    job: _ImageJob,
    consent: ConfirmDownloads | None,
    jobs: int | None,
    mappings: Sequence[Mapping] = (),
) -> bool:
    """Do each part of an update, and return whether any document had changed."""
    has_changed = _update_links(job.project, job.store, mappings)
    has_moved = _LocalImages(job, jobs or available_cores()).update()
    _update_remote(job, consent)
    report = job.report
    with job.store.writing() as transaction:
        if has_changed or has_moved:
            images.mark_unused(transaction)
        forgotten = images.forget_unused(transaction)
    if forgotten or report.prepared or report.downloaded or report.faults:
        _remove_unused_copies(job)
    return has_changed


def _remove_unused_copies(job: _ImageJob) -> None:
    with job.store.reading() as transaction:
        digests = {read_facts(facts).digest for facts in images.all_facts(transaction)}
    job.copies.keep_only(digests)


def _update_links(project: Project, store: Store, mappings: Sequence[Mapping]) -> bool:
    """Store the links of the documents that have changed, and return whether any has.

    The documents are not read if none of the `mappings` can give an image.
    """
    finder = LinkFinder(project.schema, project.images)
    with store.writing() as transaction:
        cursor = images.cursor_for(transaction, _fingerprint(project))
        had_links = images.has_links(transaction)
    with store.reading() as reading:
        last = documents.last_change(reading)
        must_look = had_links or _may_give_images(project, mappings)
        for batch in documents.changes_between(reading, cursor, last) if must_look else ():
            rows = [row for document in batch for row in _link_rows(finder, document)]
            if rows or had_links:
                with store.writing() as transaction:
                    images.set_links(transaction, [each.id or "" for each in batch], rows)
    with store.writing() as transaction:
        images.move_cursor(transaction, last)
    return last != cursor


def _may_give_images(project: Project, mappings: Sequence[Mapping]) -> bool:
    names = [field.name.partition(".")[0] for field in project.schema.with_role("image")]
    return not mappings or any(each.may_give(name) for each in mappings for name in names)


def _fingerprint(project: Project) -> int:
    """Digest all the settings that decide which images are wanted, and which are at fault."""
    it = project.images
    wanted = it.hosts, it.limits, it.rights_fields, DEFAULT_CAP
    bounds = it.allow_private, it.ca_file, it.download_megabytes, it.megapixels
    return xxh32_intdigest(msgspec.json.encode((VERSION, project.schema, wanted, bounds)))


def _link_rows(finder: LinkFinder, document: Document) -> list[tuple[Any, ...]]:
    if document.deleted or not document.id or not finder.may_be_in(document.body):
        return []
    return [
        _link_row(document.id, link) for link in finder.take(document.id, from_json(document.body))
    ]


def _link_row(document: str, link: ImageLink) -> tuple[Any, ...]:
    text = storable(link.text[:_LONGEST_LINK])
    return link.key, document, text, link.way, link.limit.rule, link.address, None


class _LocalImages:
    """The images that are local files. Every run looks for each, and reads those that changed."""

    def __init__(self, job: _ImageJob, threads: int) -> None:
        self._job = job
        self._threads = threads
        project = job.project
        self._home = Path(os.path.realpath(project.folder))
        self._of_no_source = ImageFolders(project.folder, (), project.images.folders)
        with job.store.reading() as transaction:
            stored = match_sources(project.sources, all_sources(transaction))
        self._folders = {
            stored[it.name].id: ImageFolders(
                project.folder, it.source.folders, project.images.folders
            )
            for it in project.sources
            if it.name in stored and isinstance(it.source, FileSource)
        }

    def update(self) -> bool:
        """Find and prepare the files. Return whether any link now leads to another file."""
        has_moved, after = False, None
        while True:
            with self._job.store.reading() as transaction:
                links = images.local_links(transaction, after)
            if not links:
                return has_moved
            has_moved |= self._update(links)
            after = links[-1].key

    def _update(self, links: Sequence[Row]) -> bool:
        moves, found = [], {}
        for link in links:
            place = cause = None
            try:
                place, path, stamp = self._locate(link)
                found[place] = path, stamp, link.document
            except BadImage as fault:
                if (cause := fault.cause) != link.cause:
                    self._job.add_fault(link.document, link.link, fault)
            if (place, cause) != (link.place, link.cause):
                moves.append((place, cause, link.key))
        if moves:
            with self._job.store.writing() as transaction:
                images.set_places(transaction, moves)
        self._prepare(found)
        return bool(moves)

    def _locate(self, link: Row) -> tuple[str, Path, str]:
        """Return a file's place, path and stamp. A relative place lets the project move."""
        path = self._folders.get(link.source, self._of_no_source).find(link.link, link.origin)
        try:
            stat = path.stat()
        except OSError:
            raise BadImage(NOT_FOUND) from None
        place = path.relative_to(self._home) if path.is_relative_to(self._home) else path
        stamp = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        return storable(place.as_posix()), path, stamp

    def _prepare(self, found: dict[str, tuple[Path, str, str]]) -> None:
        job = self._job
        with job.store.reading() as transaction:
            known = images.files_at(transaction, found)
        due = []
        for place, (path, stamp, document) in found.items():
            row = known.get(place)
            if not (row and row.stamp == stamp and (row.cause or job.has_copy(row.facts))):
                due.append(
                    (_ImageTask("prepared", place, document, stamp, row and row.cause), path)
                )
        if due and (preparer := job.preparer(len(due))):
            job.run_in_threads(
                lambda it: job.run_task(it[0], lambda: preparer.prepare(it[1])), due, self._threads
            )


def _update_remote(job: _ImageJob, consent: ConfirmDownloads | None) -> None:
    """Measure the images that stay on a IIIF server and, given `consent`, download the others."""
    tasks = _pending_tasks(job, "iiif") if job.project.images.hosts else []
    preparer = None
    if consent and (downloads := _pending_tasks(job, "download")):
        preparer = job.preparer(len(downloads))
        if preparer and consent({host: len(its) for host, its in _by_host(downloads).items()}):
            tasks += downloads
    if tasks:
        job.run_in_threads(
            partial(_fetch_from_host, job, preparer), _by_host(tasks).items(), _HOSTS_AT_ONCE
        )


def _pending_tasks(job: _ImageJob, way: str) -> list[_ImageTask]:
    """List the images to fetch. Earlier failures go last and shuffled, so none always blocks."""
    tasks = {}
    with job.store.reading() as transaction:
        for row in images.remote_links(transaction, way):
            is_there = row.facts if way == "iiif" else job.has_copy(row.facts)
            if not (is_there or (row.cause and row.stamp is not None)):
                tasks[row.place] = _ImageTask(
                    "measured" if way == "iiif" else "downloaded",
                    row.place,
                    row.document,
                    earlier_cause=row.cause,
                )
    return sorted(tasks.values(), key=lambda it: (random() if it.earlier_cause else -1, it.place))


def _by_host(tasks: Sequence[_ImageTask]) -> dict[str, list[_ImageTask]]:
    found = defaultdict(list)
    for task in tasks:
        found[host_of(task.place) or ""].append(task)
    return found


def _fetch_from_host(
    job: _ImageJob, preparer: IsolatedPreparer | None, host_tasks: tuple[str, list[_ImageTask]]
) -> None:
    from regesta.images.download import Downloader  # slow to import

    host, tasks = host_tasks
    project = job.project
    with closing(Downloader(host, project.images, project.folder, job.sleep)) as downloader:
        for task in tasks:
            if downloader.should_give_up:
                job.count("waiting")
            else:
                job.run_task(task, partial(_fetch, downloader, preparer, task))


def _fetch(
    downloader: "Downloader", preparer: IsolatedPreparer | None, task: _ImageTask
) -> ImageFacts:
    if preparer and task.kind == "downloaded":
        return preparer.prepare(downloader.image(task.place))
    return downloader.description(task.place)
