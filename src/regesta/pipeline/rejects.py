"""The rejects that a project holds, for as long as they are wrong."""

from collections.abc import Iterator

from regesta.errors import ConfigError, suggest
from regesta.model.record import Reject
from regesta.pipeline.status import stored_sources
from regesta.project.project import Project
from regesta.store.faults import refusals_of, rejects_of
from regesta.store.sinks import find_sinks


def rejects(
    project: Project, name: str | None = None, cause: str = ""
) -> Iterator[tuple[str, Reject]]:
    """Each with the name of its source, or of the sink that refused it.

    `name` picks one source or sink, and `cause` those whose cause contains these words.
    """
    known = [*(each.name for each in project.sources), *(each.name for each in project.sinks)]
    if name is not None and name not in known:
        raise ConfigError(f'the project has no source or sink "{name}".{suggest(name, known)}')
    with project.open_store() as store, store.reading() as transaction:
        for source, row in stored_sources(project, transaction).items():
            if name in (None, source):
                yield from ((source, it) for it in rejects_of(transaction, row.id, cause=cause))
        for sink, row in find_sinks(transaction, project.sink_places).items():
            if name in (None, sink):
                yield from (
                    (sink, it) for it in refusals_of(transaction, row.id, sink, cause=cause)
                )
