"""One project's store and index, as visitors see them under one schema."""

import logging
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from math import inf
from pathlib import Path
from threading import Lock
from time import monotonic
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from regesta.errors import ConfigError, RegestaError, suggest
from regesta.images.links import ImageLink, LinkFinder
from regesta.indexes import analysis
from regesta.model.document import DatedDocument, Fields, from_json
from regesta.model.flat_document import Flattener
from regesta.model.geography import Grid, Heatmap, MapView
from regesta.model.query import MAX_IDS, FacetCount, IndexReader, NotReady, Query
from regesta.model.schema import Schema
from regesta.model.visibility import VisibilityFilter, hides_more
from regesta.project.loader import load_project
from regesta.project.project import Project
from regesta.search.entity_cards import EntityCard, article_ids, visible_cards
from regesta.search.facets import HistogramBar, histogram_bars
from regesta.search.operator_search import index_of
from regesta.search.pictures import Picture, PublicPictures
from regesta.search.vectors import HybridSearch
from regesta.search.visibility import ForeignDocuments, WithdrawnDocuments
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
        self._withdrawn = WithdrawnDocuments(VisibilityFilter(schema))
        self._foreign = ForeignDocuments()
        self._shown = {role: schema.shows(role) for role in ("title", "years", "point")}
        self._finder = LinkFinder(schema, project.images)
        self.public_pictures = PublicPictures(self._finder, project.images, self.store)
        self.hybrid = HybridSearch(project, self.store, is_public=True)
        made = (field.name for it in project.enrichers.values() for field in it.fields())
        self.enriched_fields = {name.partition(".")[0] for name in made}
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
            if (position := sink_position(transaction, self._is_place)) is None:
                raise NotReady('the index is not built yet. "regesta run" builds it.')
            scope = self._withdrawn.scope(transaction, position)
        reader = self._reader_for(position.stamp)
        scope = self._foreign.excluded_from(scope, reader, store, position)
        hybrid_hits = self.hybrid.search(permitted, lambda it: reader.search(it, scope))
        hits = hybrid_hits.hits
        items = [
            replace(
                it, by_picture=it.id in hybrid_hits.by_picture, view=hybrid_hits.views.get(it.id)
            )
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
        stale = self.enriched_fields if self.hybrid.stale_enrichments.may_show_hidden_text() else ()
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
        if title := max(
            _titles(item, projection), key=lambda it: _typed_words_in(it, typed), default=None
        ):
            titles.setdefault(analysis.fold(title), title)
    return list(titles.values())[:limit]


def _titles(item: Item, projection: Flattener) -> Iterator[str]:
    for values in projection.flatten(item.fields)["title"].values():
        yield from (" ".join(str(value).split()) for value in values)


def _typed_words_in(title: str, typed: list[str]) -> int:
    """Of a document's titles, the one that was meant has most of the words."""
    own = analysis.indexed(title)
    return sum(any(word.startswith(start) for word in own) for start in typed)


_RETRY_SECONDS = 2


class Catalogue:
    """Gives only what is public. Make one and share it between threads.

    It follows each finished run, and each edit of the project file. Its methods raise `NotReady`
    until there is an index to ask, and `ConfigError` for a query that is at fault.
    """

    def __init__(self, project: Project, sink: str | None = None) -> None:
        self._sink = sink
        self._lock = Lock()
        self._public_search = PublicSearch(project, sink)
        self._fallback: PublicSearch | None = None  # answers until the index fits an edited schema
        self._file, self._file_state = project.file, _file_state_of(project)
        self._retry_at = inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def schema(self) -> Schema:
        return self._current()[0].schema

    @property
    def facets(self) -> list[str]:
        """The public facets that the schema lists by name."""
        return self._current()[0].facets

    @property
    def enriched_fields(self) -> set[str]:
        """The top-level fields that enrichers fill."""
        return self._current()[0].enriched_fields

    @property
    def image_hosts(self) -> Sequence[str]:
        """From which a page may load images, as a content security policy names them."""
        return self._current()[0].project.images.hosts

    @property
    def picture_model(self) -> str | None:
        """The model by which pictures are compared. None while there are no vectors."""
        return self._current()[0].hybrid.vector_search.model

    def search(self, query: Query) -> Results:
        public_search, fallback = self._current()
        try:
            results = public_search.search(query)
        except NotReady:
            if fallback is None or query.similar_to or query.colour:
                raise
            known = [name for name in query.facets if name in fallback.facets]
            # The stand-in knows nothing of the limits that have been put on images since.
            results = fallback.search(replace(query, facets=known, pictures=False))
            facets = {it: results.facets.get(it, []) for it in query.facets}
            items = public_search.items({it.id: it.score for it in results.items})
            return replace(results, items=items, facets=facets)
        with self._lock:
            if self._public_search is public_search:
                self._fallback = None
        return results

    def similar(self, id_or_key: str, query: Query = Query()) -> Results:  # noqa: B008
        """Other documents with a picture like this image, or like this document's main view."""
        return self.search(replace(query, similar_to=id_or_key))

    def by_colour(self, colour: str, query: Query = Query()) -> Results:  # noqa: B008
        return self.search(replace(query, colour=colour))

    def get(self, ids: Sequence[str]) -> list[Item]:
        """In the order of `ids`, each once. A hidden document is left out like an unknown one."""
        if len(ids) > MAX_IDS:
            raise ConfigError(f"ask for at most {MAX_IDS:,} documents at once.")
        return self._current()[0].get(ids)

    def pictures(self, items: Sequence[Item]) -> dict[str, list[Picture]]:
        """By id, with one query for all. The first is the main view."""
        links = [link for item in items for link in item.links]
        found = iter(self._current()[0].public_pictures.pictures(links))
        return {item.id: [next(found) for _ in item.links] for item in items}

    def served_picture(self, key: str) -> Picture | None:
        """The picture that our image service knows by this key, if visitors may see it."""
        return self._current()[0].public_pictures.served(key)

    def entity_cards(self, ids: Sequence[str], language: str | None = None) -> list[EntityCard]:
        """Of the Wikidata items among these to which a visible document links."""
        store = self._current()[0].store()
        return visible_cards(
            ids, language, store, lambda query: [it.fields for it in self.search(query).items]
        )

    def entity_ids(self, titles: Sequence[str], language: str | None = None) -> list[str]:
        """To ask `entity_cards` for, given the titles of articles in that language's Wikipedia."""
        return article_ids(titles, language, self._current()[0].store())

    def suggest(self, text: str, limit: int = 10) -> list[str]:
        """Titles with the words typed so far, the last of which may be unfinished."""
        return suggestions(text, limit, self.schema, self.search)

    def histogram(self, query: Query, bars: int = 40) -> list[HistogramBar]:
        """Hits by their earliest year."""
        years = self.search(replace(query, limit=0, offset=0, facets=(), count_years=True)).years
        return histogram_bars(years, bars)

    def heatmap(self, query: Query, view: MapView = MapView()) -> Heatmap:  # noqa: B008
        bare = replace(query, limit=0, offset=0, facets=(), count_total=False)
        heatmap = self.search(replace(bare, heatmap=view)).heatmap
        assert heatmap
        return heatmap

    def close(self) -> None:
        for public_search in filter(None, (self._public_search, self._fallback)):
            public_search.close()

    def _current(self) -> tuple[PublicSearch, PublicSearch | None]:
        with self._lock:
            state = _file_state_of(self._public_search.project)
            if self._file and (state != self._file_state or monotonic() > self._retry_at):
                self._reload(self._file, is_edited=state != self._file_state)
                self._file_state = state
            return self._public_search, self._fallback

    def _reload(self, file: Path, is_edited: bool) -> None:
        """After a failure it tries again, as the fault may be mended in another file."""
        self._retry_at = inf
        try:
            self._switch_to(PublicSearch(load_project(file, for_reading=True), self._sink))
        except RegestaError as error:
            self._retry_at = monotonic() + _RETRY_SECONDS
            if is_edited:
                logging.getLogger(__name__).warning("going on as before, since %s", error)

    def _switch_to(self, public_search: PublicSearch) -> None:
        """A schema that hides more holds at once, even if searches must then wait for a run."""
        earlier = self._fallback or self._public_search
        self._fallback = None if hides_more(public_search.schema, earlier.schema) else earlier
        self._public_search = public_search


def _file_state_of(project: Project) -> tuple[int, int] | None:
    try:
        status = project.file.stat() if project.file else None
    except OSError:
        return None
    return status and (status.st_mtime_ns, status.st_size)
