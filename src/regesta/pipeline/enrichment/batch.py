"""Running an enricher on batches of inputs and storing the results, here or in a cluster's worker.

It also reads documents as enrichers see them, and makes their `Workplace`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from msgspec import Struct

from regesta.enrich.protocol import Enricher, Failed, Input, Made, Subject, Workplace
from regesta.errors import RegestaError
from regesta.images.facts import read_facts
from regesta.images.links import LinkFinder
from regesta.model.document import to_json
from regesta.model.visibility import VisibilityFilter
from regesta.project.project import Project
from regesta.store import enrichments, images
from regesta.store.database import Store
from regesta.store.enrichments import EnrichmentResult, save_results
from regesta.store.key_value import KeyValueStore
from regesta.store.transaction import Transaction, storable

InputBatch = Mapping[str, Input]  # by digest

MAX_CRASHES_IN_A_ROW = 20  # after so many, the enricher is to blame and not its inputs


class EnricherModel(Struct, frozen=True):
    """An enricher's name, and the model that its results are stored under."""

    name: str
    model: str


class EnricherCrash(RegestaError):
    """An unexpected exception in an enricher. The cause may be one input or the enricher."""


def enrich_locally(
    store: Store,
    enricher: Enricher,
    workplace: Workplace,
    task: EnricherModel,
    batches: Iterable[InputBatch],
) -> Iterator[int]:
    """Enrich batches in this process, and yield the size of each once it is stored.

    A batch that crashes is retried one input at a time. An input that crashes stays pending.
    """
    crash, in_a_row = None, 0
    for whole in batches:
        parts = [whole]
        while parts:
            batch = parts.pop()
            try:
                enrich_batch(store, enricher, workplace, task, batch)
            except EnricherCrash as error:
                crash, in_a_row = error, in_a_row + 1
                if in_a_row == MAX_CRASHES_IN_A_ROW:
                    raise
                if len(batch) > 1:
                    parts = [{digest: given} for digest, given in batch.items()]
            else:
                in_a_row = 0
                yield len(batch)
    if crash:
        raise crash


def enrich_batch(
    store: Store, enricher: Enricher, workplace: Workplace, task: EnricherModel, batch: InputBatch
) -> None:
    with explaining_failures():
        outcomes = enricher.enrich(list(batch.values()), workplace)
        results = [_result(*pair) for pair in zip(batch, outcomes, strict=True)]
    with store.writing() as transaction:
        save_results(transaction, task.name, task.model, results)


@contextmanager
def explaining_failures() -> Iterator[None]:
    """Turn any exception of a model or plugin into a `RegestaError`, so that the run goes on."""
    try:
        yield
    except RegestaError:
        raise
    except ModuleNotFoundError as error:
        from regesta.extras import install_command

        raise RegestaError(
            f"{error.name} is missing. Install it: {install_command('ai')}"
        ) from None
    except Exception as error:
        raise EnricherCrash(f"{type(error).__name__}: {error}") from error


def _result(digest: str, outcome: Made | Failed) -> EnrichmentResult:
    if isinstance(outcome, Failed):
        return EnrichmentResult(digest, cause=storable(outcome.cause))
    return EnrichmentResult(digest, to_json(outcome.fields).decode(), outcome.data)


class SubjectReader:
    """Reads documents as enrichers see them: as mapped, public only, and with their images."""

    def __init__(self, project: Project) -> None:
        self._visibility = VisibilityFilter(project.schema)
        self._finder = LinkFinder(project.schema, project.images)

    def among(self, transaction: Transaction, ids: Sequence[str]) -> dict[str, Subject]:
        """Return those of these documents that are live and visible."""
        public, keys = {}, {}
        for id, mapped in enrichments.mapped_documents(transaction, ids).items():
            links = self._finder.take(id, mapped)
            if (fields := self._visibility.public_part(mapped)) is not None:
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
                if not (ids := enrichments.live_page(transaction, after)):
                    return
                page = self.among(transaction, ids)
            yield from page.values()
            after = ids[-1]


def workplace_of(project: Project, store: Store, cores: int) -> Workplace:
    everything = partial(SubjectReader(project).everything, store)
    return Workplace(KeyValueStore(store), project.open_copies(), everything, cores)
