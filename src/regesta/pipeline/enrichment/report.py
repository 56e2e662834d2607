"""How the enrichers stand, and what one enrichment step did."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from regesta.pipeline.sync import SinkReport
from regesta.project.project import Project
from regesta.store import enrichments
from regesta.store.transaction import Transaction


class EnricherStatus(Struct):
    """Counts are of documents."""

    model: str | None = None
    done: int = 0
    pending: int = 0
    faults: dict[str, int] = {}  # by cause
    problem: str | None = None  # why it stopped when it last worked


class EnrichmentFault(Struct, frozen=True):
    enricher: str
    document: str
    cause: str


class Cost(Struct, frozen=True):
    enricher: str
    amount: int
    unit: str


class EnrichmentReport(Struct):
    computed: dict[str, int] = {}  # inputs that a model or a service was asked about, by enricher
    enrichers: dict[str, EnricherStatus] = {}
    costs: list[Cost] = []
    sinks: dict[str, SinkReport] = {}  # of the last time that they took enriched documents
    notes: list[str] = []


class EnrichmentObserver:
    """Is told of the work as it goes."""

    def spending(self, cost: Cost) -> None:
        """Before anything is spent."""

    def progress(self, enricher: str, inputs: int) -> None:
        """So many more are done."""


def enricher_statuses(project: Project, transaction: Transaction) -> dict[str, EnricherStatus]:
    known = enrichments.all_enrichers(transaction)
    return {
        name: EnricherStatus(row.model, *enrichments.count_links(transaction, name), row.problem)
        if (row := known.get(name))
        else EnricherStatus()
        for name in project.enrichers
    }


def faults(project: Project, names: Iterable[str]) -> Iterator[EnrichmentFault]:
    with project.open_store() as store, store.reading() as transaction:
        for name in names:
            yield from (
                EnrichmentFault(name, *row) for row in enrichments.faults_of(transaction, name)
            )
