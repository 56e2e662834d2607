"""Problems that last after the run that met them. `run` and `status` both find them here.

A few rejects or refusals are reported once and are then no problem. All of them, or many, are.
"""

from collections import Counter
from collections.abc import Iterator, Mapping

from regesta.pipeline.enrichment.report import EnricherStatus
from regesta.pipeline.feed import stored_limits
from regesta.project.project import Project
from regesta.store import faults
from regesta.store.documents import count_live
from regesta.store.hidden import Reason, count_hidden
from regesta.store.holds import Limits, count_documents
from regesta.store.transaction import Transaction


def source_problems(project: Project, transaction: Transaction) -> dict[int, str]:
    """By the number of the source: why its records do not reach the sinks or the visitors."""
    rejects, hidden = faults.count_rejects(transaction), count_hidden(transaction)
    found = {}
    for source, limits in stored_limits(project, transaction).items():
        if source in rejects or source in hidden:
            size = count_documents(transaction, source)
            problems = (
                _rejects_problem(transaction, source, rejects.get(source, 0), size, limits),
                _flag_problem(hidden.get(source, Counter()), size, limits),
            )
            if any(problems):
                found[source] = " ".join(filter(None, problems))
    return found


def sink_problem(transaction: Transaction, sink: int) -> str | None:
    if not (refused := faults.count_refusals(transaction, sink)):
        return None
    size, limits = sum(count_live(transaction).values()), Limits()
    if refused >= size:
        what = "every document"
    elif limits.too_many_are_rejected(refused, size):
        what = f"{refused:,} of {size:,} documents"
    elif faults.refuses_latest_changes(transaction, sink, limits.more_than):
        what = "every document that has changed lately"
    else:
        return None
    return f"it refuses {what}. `regesta rejects` says why."


def enricher_problems(enrichers: Mapping[str, EnricherStatus]) -> Iterator[str]:
    for name, status in enrichers.items():
        if status.problem:
            yield f"enricher {name}: {status.problem}"
        elif not status.done and sum(status.faults.values()) > Limits().more_than:
            cure = "`regesta enrich --faults` says why."
            yield f"enricher {name}: every document is at fault. {cure}"


def _rejects_problem(
    transaction: Transaction, source: int, rejects: int, size: int, limits: Limits
) -> str | None:
    if not rejects:
        return None
    if not faults.has_good_records(transaction, source):
        what = "every record is rejected"
    elif limits.too_many_are_rejected(rejects, size):
        what = f"{rejects:,} records are rejected, and it has {size:,} documents"
    elif faults.is_last_delivery_rejected(transaction, source, limits.more_than):
        what = "every record of the last delivery is rejected"
    else:
        return None
    return f"{what}. `regesta rejects` says why."


def _flag_problem(hidden: Counter[Reason], size: int, limits: Limits) -> str | None:
    """An empty flag is a usual way to say no, so it counts only if no document is visible."""
    are_all_hidden = hidden.total() >= size
    unclear = Counter(
        {it: count for it, count in hidden.items() if it and (it[1] is not None or are_all_hidden)}
    )
    if not unclear or not (are_all_hidden or limits.too_many_vanish(unclear.total(), size)):
        return None
    flag, value = max(sorted(unclear, key=str), key=unclear.__getitem__)
    cause = f'they have no "{flag}"' if value is None else f'"{flag}" has a value such as "{value}"'
    return (
        f"{unclear.total():,} of {size:,} documents are hidden from visitors because {cause}."
        " Let the mapping give true or false."
    )
