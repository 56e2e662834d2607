"""Images on the web: the size of those that stay on a IIIF server, and downloads."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from random import random
from typing import TYPE_CHECKING

from regesta.images.facts import Facts
from regesta.images.isolation import IsolatedPreparer
from regesta.images.urls import host_of
from regesta.pipeline.images.workshop import Task, Workshop
from regesta.store import images

if TYPE_CHECKING:
    from regesta.images.fetching import Fetcher

Consent = Callable[[dict[str, int]], bool]  # is shown the number of downloads by host

_HOSTS_AT_ONCE = 4


def update_remote(workshop: Workshop, consent: Consent | None) -> None:
    """Without `consent`, nothing is downloaded."""
    tasks = _due(workshop, "iiif") if workshop.project.images.hosts else []
    preparer = None
    if consent and (downloads := _due(workshop, "download")):
        preparer = workshop.preparer(len(downloads))
        if preparer and consent({host: len(its) for host, its in _by_host(downloads).items()}):
            tasks += downloads
    if tasks:
        workshop.share(partial(_visit, workshop, preparer), _by_host(tasks).items(), _HOSTS_AT_ONCE)


def _due(workshop: Workshop, way: str) -> list[Task]:
    """What has failed before comes last, and by chance, so that none is in the way each night."""
    tasks = {}
    with workshop.store.reading() as transaction:
        for row in images.remote_links(transaction, way):
            is_there = row.facts if way == "iiif" else workshop.has_copy(row.facts)
            if not (is_there or (row.cause and row.stamp is not None)):
                tasks[row.place] = Task(
                    "measured" if way == "iiif" else "downloaded",
                    row.place,
                    row.document,
                    earlier_cause=row.cause,
                )
    return sorted(tasks.values(), key=lambda it: (random() if it.earlier_cause else -1, it.place))


def _by_host(tasks: Sequence[Task]) -> dict[str, list[Task]]:
    found = defaultdict(list)
    for task in tasks:
        found[host_of(task.place) or ""].append(task)
    return found


def _visit(
    workshop: Workshop, preparer: IsolatedPreparer | None, visit: tuple[str, list[Task]]
) -> None:
    from regesta.images.fetching import Fetcher  # slow to import

    host, tasks = visit
    project = workshop.project
    with closing(Fetcher(host, project.images, project.folder, workshop.sleep)) as fetcher:
        for task in tasks:
            if fetcher.is_tired:
                workshop.count("waiting")
            else:
                workshop.do(task, partial(_fetch, fetcher, preparer, task))


def _fetch(fetcher: "Fetcher", preparer: IsolatedPreparer | None, task: Task) -> Facts:
    if preparer and task.kind == "downloaded":
        return preparer.prepare(fetcher.image(task.place))
    return fetcher.description(task.place)
