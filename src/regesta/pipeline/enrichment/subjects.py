"""Documents as enrichers see them."""

from collections.abc import Iterator, Sequence
from functools import partial

from regesta.enrich.protocol import Subject, Workplace
from regesta.images.facts import read_facts
from regesta.images.links import LinkFinder
from regesta.model.visibility import VisibilityFilter
from regesta.project.project import Project
from regesta.store import images, unsurveyed
from regesta.store.database import Store
from regesta.store.shelf import Shelf
from regesta.store.transaction import Transaction


class Subjects:
    def __init__(self, project: Project) -> None:
        self._disclosure = VisibilityFilter(project.schema)
        self._finder = LinkFinder(project.schema, project.images)

    def among(self, transaction: Transaction, ids: Sequence[str]) -> dict[str, Subject]:
        """Those that are live and visible."""
        public, keys = {}, {}
        for id, mapped in unsurveyed.mapped_documents(transaction, ids).items():
            links = self._finder.take(id, mapped)
            if (fields := self._disclosure.public_part(mapped)) is not None:
                public[id], keys[id] = fields, [it.key for it in links if it.way != "withheld"]
        known = images.facts_of(transaction, [key for each in keys.values() for key in each])
        facts = {key: read_facts(text) for key, text in known.items() if text}
        copied = {key for key, each in facts.items() if each.digest}
        return {
            id: Subject(id, fields, {key: facts[key] for key in keys[id] if key in copied})
            for id, fields in public.items()
        }

    def everything(self, store: Store) -> Iterator[Subject]:
        after = None
        while True:
            with store.reading() as transaction:
                if not (ids := unsurveyed.live_page(transaction, after)):
                    return
                page = self.among(transaction, ids)
            yield from page.values()
            after = ids[-1]


def workplace_of(project: Project, store: Store, cores: int) -> Workplace:
    everything = partial(Subjects(project).everything, store)
    return Workplace(Shelf(store), project.open_copies(), everything, cores)
