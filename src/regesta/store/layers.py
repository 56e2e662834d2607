"""Writing enrichments and curators' decisions. Neither needs the run's lock."""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct
from sqlalchemy import delete, select

from regesta.model.document import Fields, to_json
from regesta.store.documents import log_changes
from regesta.store.merging import Decision
from regesta.store.runs import now
from regesta.store.tables import decisions, enriched, enrichments
from regesta.store.transaction import Transaction


class Enrichment(Struct, frozen=True):
    document: str
    input: str  # a digest of what the model was given
    fields: Fields


def known_enrichments(
    transaction: Transaction, model: str, inputs: Iterable[str]
) -> dict[str, Fields]:
    """What the model has made of these inputs before, for whichever document."""
    c = enrichments.c
    rows = transaction.among(select(c.input, c.fields).where(c.model == model), c.input, inputs)
    return {digest: msgspec.json.decode(fields) for digest, fields in rows}


def enrich(transaction: Transaction, enricher: str, model: str, made: Sequence[Enrichment]) -> None:
    """Put these in the place of the enricher's earlier ones. An input keeps its first result."""
    c = enriched.c
    query = select(c.document, c.input).where(c.enricher == enricher, c.model == model)
    linked = dict(transaction.among(query, c.document, [each.document for each in made]))
    new = [each for each in made if linked.get(each.document) != each.input]
    log_changes(transaction, [each.document for each in new])
    results = [(model, each.input, to_json(each.fields).decode()) for each in new]
    transaction.upsert(enrichments, results, keep="fields")
    transaction.upsert(enriched, [(each.document, enricher, model, each.input) for each in new])


def decide(transaction: Transaction, decision: Decision) -> None:
    log_changes(transaction, [decision.document])
    value = None if decision.value is None else to_json(decision.value).decode()
    key = (decision.document, decision.field, decision.quote)
    transaction.upsert(decisions, [(*key, value, decision.curator, now())])


def withdraw(transaction: Transaction, decision: Decision) -> None:
    log_changes(transaction, [decision.document])
    c = decisions.c
    same = (c.document == decision.document, c.field == decision.field, c.quote == decision.quote)
    transaction.execute(delete(decisions).where(*same))
