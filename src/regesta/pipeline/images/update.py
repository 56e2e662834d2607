"""Bringing the images level with the documents, while the next run is free to index."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

import msgspec

from regesta.errors import OutputError
from regesta.images.facts import Facts
from regesta.mapping.protocol import Mapping
from regesta.pipeline.images.local import LocalImages
from regesta.pipeline.images.remote import Consent, update_remote
from regesta.pipeline.images.report import ImageReport
from regesta.pipeline.images.standing import advice, standing
from regesta.pipeline.images.survey import survey
from regesta.pipeline.images.workshop import Workshop
from regesta.processes.pool import available_cores
from regesta.project.project import Project
from regesta.store import images
from regesta.store.engines import Busy


def update_images(
    project: Project, download: Consent | None = None, retry: bool = False, jobs: int | None = None
) -> ImageReport:
    """Do what a run does for images, for as long as it takes.

    `download` is given the number of files on each host, and says whether to fetch them.
    `retry` tries again those that were at fault.
    """
    with project.open_store() as store:
        workshop = Workshop(project, store, minutes=None)
        with _turn(workshop):
            if retry:
                with store.writing() as transaction:
                    images.forget_faults(transaction)
            _update(workshop, download, jobs)
        return workshop.report


def image_step(
    project: Project, mappings: Sequence[Mapping], jobs: int | None, on_downloads: Consent | None
) -> ImageReport:
    """Whatever keeps it from working is only noted, since the records are in."""
    if not project.schema.shows("image"):
        return ImageReport()
    consent = (on_downloads or (lambda counts: True)) if project.images.download else None
    with project.open_store() as store:
        workshop = Workshop(project, store, project.images.minutes)
        try:
            with _turn(workshop):
                if _update(workshop, consent, jobs, mappings):
                    workshop.report.notes += advice(standing(project, store), bool(consent))
        except (OutputError, OSError) as error:
            workshop.report.notes.append(f"Images have to wait, as {error}")
        return workshop.report


@contextmanager
def _turn(workshop: Workshop) -> Iterator[None]:
    """The lock is the store's, which is all that the machines of a cluster share for certain."""
    with ExitStack() as held, closing(workshop):
        try:
            held.enter_context(workshop.store.locked("images"))
        except Busy:
            raise OutputError("another process is at work on this project's images.") from None
        yield


def _update(
    workshop: Workshop, consent: Consent | None, jobs: int | None, mappings: Sequence[Mapping] = ()
) -> bool:
    """Whether any document had changed."""
    has_changed = survey(workshop.project, workshop.store, mappings)
    has_moved = LocalImages(workshop, jobs or available_cores()).update()
    update_remote(workshop, consent)
    report = workshop.report
    with workshop.store.writing() as transaction:
        if has_changed or has_moved:
            images.mark_unused(transaction)
        forgotten = images.forget_unused(transaction)
    if forgotten or report.prepared or report.downloaded or report.faults:
        _remove_unused_copies(workshop)
    return has_changed


def _remove_unused_copies(workshop: Workshop) -> None:
    decode = msgspec.json.Decoder(Facts).decode
    with workshop.store.reading() as transaction:
        digests = {decode(facts).digest for facts in images.all_facts(transaction)}
    workshop.copies.keep_only(digests)
