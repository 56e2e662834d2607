"""One project's store and index, as visitors see them under one schema."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from threading import Lock

from msgspec import Struct
from msgspec.structs import replace

from regesta.errors import ConfigError, suggest
from regesta.images.links import ImageLink, LinkFinder
from regesta.indexes import analysis
from regesta.model.document import DatedDocument, Fields, from_json
from regesta.model.flat_document import Flattener
from regesta.model.geography import Grid, Heatmap
from regesta.model.query import FacetCount, IndexReader, NotReady, Query
from regesta.model.schema import Schema
from regesta.model.visibility import VisibilityFilter
from regesta.project.project import Project
from regesta.search.operator_search import index_of
from regesta.search.pictures import PublicPictures
from regesta.search.vectors import HybridSearch
from regesta.search.visibility import ForeignDocuments, Withholding
from regesta.store.database import NoStore, Store
from regesta.store.documents import find_documents
from regesta.store.sinks import sink_position
from regesta.store.transaction import storable


class Item(Struct, frozen=True):
    id: str
    fields: Fields  # the public ones only
    created: datetime
    updated: datetime
    score: float = 0
    links: Sequence[
        ImageLink
    ] = ()  # to images; `Catalogue.pictures` tells what may be shown of them
    by_picture: bool = False  # found by what a picture shows, and not by its words
    view: str | None = None  # the key of the link whose picture matched


class Results(Struct, frozen=True):
    total: int
    items: list[Item]
    facets: dict[str, list[FacetCount]]
    years: dict[int, int]  # documents by their earliest year, in order
    heatmap: Heatmap | None


class PublicSearch:
    def __init__(self, project: Project, sink: str | None) -> None:
        self.project = project
        self.schema = schema = project.schema
        name, self._index = index_of(project, sink)
        self._is_place = partial(project.is_place_of, name)
        self._withholding = Withholding(VisibilityFilter(schema))
        self._foreign = ForeignDocuments()
        self._shown = {role: schema.shows(role) for role in ("title", "years", "point")}
        self._finder = LinkFinder(schema, project.images)
        self.gallery = PublicPictures(self._finder, project.images, self.store)
        self.blend = HybridSearch(project, self.store, is_public=True)
        made = (field.name for it in project.enrichers.values() for field in it.fields())
        self.made_fields = {name.partition(".")[0] for name in made}
        self._lock = Lock()
        self._store: Store | None = None
        self._reader: tuple[str | None, IndexReader] | None = None  # and the stamp that it is for

    @property
    def facets(self) -> list[str]:
        named = (field.name for field in self.schema.with_role("facet") if not field.is_pattern)
        return [name for name in named if self.schema.is_public(name)]

    def search(self, query: Query) -> Results:
        permitted = self._permitted(query)
        store = self.store()
        with store.reading() as transaction:  # not held while a server takes its time
            if (standing := sink_position(transaction, self._is_place)) is None:
                raise NotReady('the index is not built yet. "regesta run" builds it.')
            visit = self._withholding.visit(transaction, standing)
        reader = self._reader_for(standing.stamp)
        visit = self._foreign.left_out_of(visit, reader, store, standing)
        blended = self.blend.search(permitted, lambda it: reader.search(it, visit))
        hits = blended.hits
        items = [
            replace(it, by_picture=it.id in blended.by_picture, view=blended.views.get(it.id))
            for it in self.items({hit.id: hit.score for hit in hits.best})
        ]
        heatmap = (hits.heatmap or Grid.over(query.heatmap).fill(())) if query.heatmap else None
        return Results(hits.total, items, hits.facets, hits.years, heatmap)

    def get(self, ids: Sequence[str]) -> list[Item]:
        return self.items(dict.fromkeys(map(storable, ids), 0))

    def close(self) -> None:
        with self._lock:
            if self._store:
                self._store.close()
            if self._reader:
                self._reader[1].close()
            self._store = self._reader = None

    def _permitted(self, query: Query) -> Query:
        """A role that only private fields have is as one that no document has."""
        for name in (*query.facets, *query.filters):
            if not self.schema.is_public_facet(name):
                raise ConfigError(f'there is no facet "{name}".{suggest(name, self.facets)}')
        if query.colour is not None and not self.schema.is_public("colours.palette"):
            query = replace(query, ids=())
        if not self._shown["years"]:
            has_years = any(year is not None for year in query.years or ())
            query = replace(
                query, count_years=False, years=None, ids=() if has_years else query.ids
            )
        if not self._shown["point"]:
            query = replace(query, heatmap=None, box=None, ids=() if query.box else query.ids)
        role = {"title": "title", "year": "years"}.get(query.sort.removeprefix("-"))
        return replace(query, sort="relevance") if role and not self._shown[role] else query

    def items(self, scores: dict[str, float]) -> list[Item]:
        if not scores:
            return []
        with self.store().reading() as transaction:
            found = find_documents(transaction, list(scores))
        stale = self.made_fields if self.blend.staleness.of_texts() else ()
        items = []
        for document in found:
            whole = from_json(document.body)
            fields, links = self._finder.public_view(document.id or "", whole, stale)
            if fields is not None and document.id and isinstance(document, DatedDocument):
                times = (
                    datetime.fromtimestamp(it, UTC) for it in (document.created, document.updated)
                )
                score = scores[document.id]
                items.append(Item(document.id, fields, next(times), next(times), score, links))
        return items

    def store(self) -> Store:
        with self._lock:
            try:
                self._store = self._store or self.project.open_store()
            except NoStore as error:
                raise NotReady(str(error)) from None
            return self._store

    def _reader_for(self, stamp: str | None) -> IndexReader:
        """The one it replaces is not closed, as another thread may be using it."""
        with self._lock:
            if self._reader is None or self._reader[0] != stamp:
                self._reader = stamp, self._index.reader()
            return self._reader[1]


MAX_SUGGESTIONS = 50

_HITS_PER_SUGGESTION = 3  # many objects share a title


def suggestions(
    text: str, limit: int, schema: Schema, search: Callable[[Query], Results]
) -> list[str]:
    if not 1 <= limit <= MAX_SUGGESTIONS:
        raise ConfigError(f"there are 1 to {MAX_SUGGESTIONS} suggestions at a time.")
    query = Query(text, limit * _HITS_PER_SUGGESTION, completing=True)
    if not (typed := analysis.indexed(text)):
        return []
    items, projection = search(query).items, Flattener(schema)
    titles: dict[str, str] = {}
    for item in items:
        if title := max(_titles(item, projection), key=lambda it: _fit(it, typed), default=None):
            titles.setdefault(analysis.fold(title), title)
    return list(titles.values())[:limit]


def _titles(item: Item, projection: Flattener) -> Iterator[str]:
    for values in projection.flatten(item.fields)["title"].values():
        yield from (" ".join(str(value).split()) for value in values)


def _fit(title: str, typed: list[str]) -> int:
    """Of a document's titles, the one that was meant has most of the words."""
    own = analysis.indexed(title)
    return sum(any(word.startswith(start) for word in own) for start in typed)
