"""The operator's search, which sees private fields and hidden documents too."""

from contextlib import closing

from msgspec import Struct

from regesta.errors import ConfigError
from regesta.model.document import Fields, from_json
from regesta.model.flat_document import Flattener
from regesta.model.query import Index, Query
from regesta.model.schema import Schema
from regesta.project.project import Project
from regesta.search.vectors import HybridSearch
from regesta.store.documents import find_documents


class FindResult(Struct):
    """The documents that `find` found, with their scores."""

    total: int  # as the index counts, which may include other people's documents
    documents: list[Fields]  # the best first
    scores: list[float]


def find(
    project: Project, text: str, limit: int = 10, offset: int = 0, sink: str | None = None
) -> FindResult:
    """Search the named sink, or else the first index. Documents come with their private fields."""
    query = Query(text, limit, offset)
    _, index = index_of(project, sink)
    with project.open_store() as store, closing(index.reader()) as reader:
        hybrid = HybridSearch(project, lambda: store, is_public=False)
        hits = hybrid.search(query, reader.search).hits
        with store.reading() as transaction:
            live = find_documents(transaction, [hit.id for hit in hits.best])
    scores = {hit.id: hit.score for hit in hits.best}
    return FindResult(
        hits.total,
        [from_json(each.body) for each in live],
        [scores[each.id or ""] for each in live],
    )


def index_of(project: Project, sink: str | None) -> tuple[str, Index]:
    """Return the name and the index of the named sink, or else of the first that is an index."""
    for each in [project.sink(sink)] if sink else project.sinks:
        if isinstance(each.sink, Index):
            return each.name, each.sink
    raise ConfigError(
        "only an index can be searched. Add one to the project file:"
        ' [sinks.index] index = ".regesta/index"'
    )


def title_of(document: Fields, schema: Schema) -> str:
    """Return the first value with the role "title", or else that of the field named "title"."""
    titles = Flattener(schema).flatten(document).get("title", {})
    values = next(iter(titles.values()), None) or document.get("title") or ""
    return " ".join(str(values[0] if isinstance(values, list) else values).split())
