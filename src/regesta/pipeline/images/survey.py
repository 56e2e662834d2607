"""Noting the links of the documents that have changed since the last look."""

from collections.abc import Sequence
from typing import Any

import msgspec
from xxhash import xxh32_intdigest

from regesta.images.links import Link, LinkFinder
from regesta.images.rights import DEFAULT_CAP
from regesta.mapping.loading import may_give
from regesta.mapping.protocol import Mapping
from regesta.model.document import Document, from_json
from regesta.project.project import Project
from regesta.store import documents, images
from regesta.store.database import Store
from regesta.store.transaction import storable
from regesta.version import VERSION

_LONGEST_LINK = 2000  # a whole image may be written into one


def survey(project: Project, store: Store, mappings: Sequence[Mapping]) -> bool:
    """Whether anything had changed. A catalogue whose `mappings` give no image is not read."""
    finder = LinkFinder(project.schema, project.images)
    with store.writing() as transaction:
        cursor = images.cursor_for(transaction, _fingerprint(project))
        had_links = images.has_links(transaction)
    with store.reading() as reading:
        last = documents.last_change(reading)
        must_look = had_links or _may_give_images(project, mappings)
        for batch in documents.changes_between(reading, cursor, last) if must_look else ():
            rows = [row for document in batch for row in _rows(finder, document)]
            if rows or had_links:
                with store.writing() as transaction:
                    images.set_links(transaction, [each.id or "" for each in batch], rows)
    with store.writing() as transaction:
        images.move_cursor(transaction, last)
    return last != cursor


def _may_give_images(project: Project, mappings: Sequence[Mapping]) -> bool:
    names = [field.name.partition(".")[0] for field in project.schema.with_role("image")]
    return not mappings or any(may_give(each, name) for each in mappings for name in names)


def _fingerprint(project: Project) -> int:
    """Of all that decides which images are wanted, and which are at fault."""
    it = project.images
    wanted = it.hosts, it.limits, it.rights_fields, DEFAULT_CAP
    bounds = it.allow_private, it.ca_file, it.download_megabytes, it.megapixels
    return xxh32_intdigest(msgspec.json.encode((VERSION, project.schema, wanted, bounds)))


def _rows(finder: LinkFinder, document: Document) -> list[tuple[Any, ...]]:
    if document.deleted or not document.id or not finder.may_be_in(document.body):
        return []
    return [_row(document.id, link) for link in finder.take(document.id, from_json(document.body))]


def _row(document: str, link: Link) -> tuple[Any, ...]:
    text = storable(link.text[:_LONGEST_LINK])
    return link.key, document, text, link.way, link.limit.rule, link.address, None
