"""The status of a project's images, read from the store alone."""

from collections import Counter

from msgspec import Struct, field

from regesta.images.urls import host_of
from regesta.pipeline.images.report import describe_fault
from regesta.project.project import Project
from regesta.store import images
from regesta.store.database import Store


class ImageStatus(Struct):
    """The result of `regesta images`.

    Each link counts once: under one of the numbers, under its host, or among the faults.
    """

    served: int = 0
    on_own_hosts: int = 0
    withheld: int = 0
    waiting: int = 0  # files that are not prepared yet
    elsewhere: Counter[str] = field(default_factory=Counter)  # neither named nor downloaded
    faults: dict[str, list[str]] = {}  # by cause
    limits: dict[str, int] = {}  # how many images each rule applies to


class ImageCounts(Struct):
    """The summary of `ImageStatus` that `regesta status` shows."""

    shown: int
    linked: int  # on a host that the project does not name
    withheld: int
    waiting: int
    at_fault: int


def image_counts(project: Project, store: Store) -> ImageCounts | None:
    """Count a project's images by their state. Return None if it has no images."""
    found = read_image_status(project, store)
    to_download = found.elsewhere.total() if project.images.download else 0
    counts = (
        found.served + found.on_own_hosts,
        found.elsewhere.total() - to_download,
        found.withheld,
        found.waiting + to_download,
        sum(map(len, found.faults.values())),
    )
    return ImageCounts(*counts) if any(counts) else None


def image_status(project: Project) -> ImageStatus:
    """Return how many of a project's images are served, withheld, waiting or at fault."""
    with project.open_store() as store:
        return read_image_status(project, store)


def read_image_status(project: Project, store: Store) -> ImageStatus:
    found = ImageStatus(limits=dict.fromkeys(project.images.limits, 0))
    with store.reading() as transaction:
        for link in images.all_links(transaction):
            if link.rule in found.limits:
                found.limits[link.rule] += 1
            if link.cause:
                line = project.secrets.hide(describe_fault(link.document, link.link, link.detail))
                found.faults.setdefault(link.cause, []).append(line)
            elif link.way == "withheld":
                found.withheld += 1
            elif link.way in ("iiif", "remote"):
                found.on_own_hosts += 1
            elif link.is_known:
                found.served += 1
            elif link.way == "download":
                found.elsewhere[host_of(link.place) or ""] += 1
            else:
                found.waiting += 1
    for lines in found.faults.values():
        lines.sort()
    return found


def settings_advice(found: ImageStatus, is_downloading: bool) -> list[str]:
    """Point out limits that match no image, and images that a setting would make visible."""
    lines = [
        f'The limit for "{rule}" applies to no image. Is it spelt as in the records?'
        for rule, count in found.limits.items()
        if not count and rule != "*"
    ]
    for host, count in found.elsewhere.most_common(0 if is_downloading else 1):
        lines.append(
            f"Images that are only linked to, and not shown: {found.elsewhere.total():,},"
            f' of which {count:,} on {host}. If that is yours, set [images] hosts = ["{host}"].'
            " `regesta images --download` copies them."
        )
    return lines
