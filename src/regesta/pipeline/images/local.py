"""Image files. Each is looked for in every run, and read only when it has changed."""

import os
from collections.abc import Sequence
from pathlib import Path

from regesta.images.facts import BadImage
from regesta.images.folders import NOT_FOUND, Folders
from regesta.pipeline.images.workshop import Task, Workshop
from regesta.sources.files import FileSource
from regesta.store import images
from regesta.store.sources import all_sources, match_sources
from regesta.store.transaction import Row, storable


class LocalImages:
    def __init__(self, workshop: Workshop, threads: int) -> None:
        self._workshop = workshop
        self._threads = threads
        project = workshop.project
        self._home = Path(os.path.realpath(project.folder))
        self._of_no_source = Folders(project.folder, (), project.images.folders)
        with workshop.store.reading() as transaction:
            stored = match_sources(project.sources, all_sources(transaction))
        self._folders = {
            stored[it.name].id: Folders(project.folder, it.source.folders, project.images.folders)
            for it in project.sources
            if it.name in stored and isinstance(it.source, FileSource)
        }

    def update(self) -> bool:
        """Whether any link now leads to another file."""
        has_moved, after = False, None
        while True:
            with self._workshop.store.reading() as transaction:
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
                place, path, stamp = self._look_for(link)
                found[place] = path, stamp, link.document
            except BadImage as fault:
                if (cause := fault.cause) != link.cause:
                    self._workshop.add_fault(link.document, link.link, fault)
            if (place, cause) != (link.place, link.cause):
                moves.append((place, cause, link.key))
        if moves:
            with self._workshop.store.writing() as transaction:
                images.set_places(transaction, moves)
        self._prepare(found)
        return bool(moves)

    def _look_for(self, link: Row) -> tuple[str, Path, str]:
        """The place is relative where possible, so that the project's folder may move."""
        path = self._folders.get(link.source, self._of_no_source).find(link.link, link.origin)
        try:
            stat = path.stat()
        except OSError:
            raise BadImage(NOT_FOUND) from None
        place = path.relative_to(self._home) if path.is_relative_to(self._home) else path
        stamp = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        return storable(place.as_posix()), path, stamp

    def _prepare(self, found: dict[str, tuple[Path, str, str]]) -> None:
        workshop = self._workshop
        with workshop.store.reading() as transaction:
            known = images.files_at(transaction, found)
        due = []
        for place, (path, stamp, document) in found.items():
            row = known.get(place)
            if not (row and row.stamp == stamp and (row.cause or workshop.has_copy(row.facts))):
                due.append((Task("prepared", place, document, stamp, row and row.cause), path))
        if due and (preparer := workshop.preparer(len(due))):
            workshop.share(
                lambda it: workshop.do(it[0], lambda: preparer.prepare(it[1])), due, self._threads
            )
