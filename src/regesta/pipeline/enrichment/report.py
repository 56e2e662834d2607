"""The status of the enrichers, and the report of one update."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from regesta.pipeline.sync import SinkReport
from regesta.project.project import Project
from regesta.store import enrichments
from regesta.store.transaction import Transaction


class EnricherStatus(Struct):
    """How far one enricher has got, counted in documents."""

    model: str | None = None
    done: int = 0
    pending: int = 0
    faults: dict[str, int] = {}  # by cause
    problem: str | None = None  # why it stopped, the last time that it ran


class EnrichmentFault(Struct, frozen=True):
    """A document that an enricher cannot use, and why."""

    enricher: str
    document: str
    cause: str


class Cost(Struct, frozen=True):
    """What an enricher's service charges for the pending work."""

    enricher: str
    amount: int
    unit: str


class EnrichmentReport(Struct):
    """What one update of the enrichments did."""

    computed: dict[str, int] = {}  # inputs that a model or a service was asked about, by enricher
    enrichers: dict[str, EnricherStatus] = {}
    costs: list[Cost] = []
    sinks: dict[str, SinkReport] = {}  # of the last time that they took enriched documents
    notes: list[str] = []


class EnrichmentObserver:
    """Callbacks for an update's progress. This base class ignores them."""

    def spending(self, cost: Cost) -> None:
        """Called before anything is spent."""

    def progress(self, enricher: str, inputs: int) -> None:
        """Called when so many more inputs are done."""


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
