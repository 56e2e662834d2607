"""The public search service: `Catalogue`, the only way in which visitors reach documents.

A search is checked against the schema, limited to what visitors may see, and sent to the index,
which gives ids and counts. The documents themselves come from the store.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from math import inf
from pathlib import Path
from threading import Lock
from time import monotonic
from typing import Self, get_args

from msgspec import Struct
from msgspec.structs import replace

from regesta.errors import ConfigError, RegestaError
from regesta.images.links import ImageLink, LinkFinder
from regesta.indexes import analysis
from regesta.model.document import DatedDocument, Fields, from_json
from regesta.model.flat_document import Flattener
from regesta.model.geography import Grid, Heatmap, MapView
from regesta.model.query import MAX_IDS, FacetCount, IndexReader, NotReady, Query
from regesta.model.schema import Role, Schema
from regesta.model.visibility import VisibilityFilter, hides_more
from regesta.project.loader import load_project
from regesta.project.project import Project
from regesta.search.entity_cards import EntityCard, article_ids, visible_cards
from regesta.search.facets import YearBar, check_facets, histogram_bars, public_facets
from regesta.search.operator_search import index_of
from regesta.search.pictures import Picture, PublicPictures
from regesta.search.vectors import HybridSearch
from regesta.search.visibility import ForeignDocuments, WithdrawnDocuments, public_query
from regesta.store.database import NoStore, Store
from regesta.store.documents import find_documents
from regesta.store.sinks import sink_position
from regesta.store.transaction import storable

MAX_SUGGESTIONS = 50

_HITS_PER_SUGGESTION = 3  # many objects share a title

_RETRY_SECONDS = 2  # before a project file that failed to load is read again

_log = logging.getLogger(__name__)


class Item(Struct, frozen=True):
    """A document as visitors see it."""

    id: str
    fields: Fields  # the public ones only
    created: datetime
    updated: datetime
    score: float = 0
    links: Sequence[ImageLink] = ()  # `Catalogue.pictures` tells what may be shown of them
    by_picture: bool = False  # found by what a picture shows, and not by its words
    view: str | None = None  # the key of the link whose picture matched


class Results(Struct, frozen=True):
    """The answer to a query: one page of items, and the counts over all hits."""

    total: int
    items: list[Item]
    facets: dict[str, list[FacetCount]]
    years: dict[int, int]  # documents by their earliest year, in order
    heatmap: Heatmap | None


class Catalogue:
    """A project's public documents, for visitors to search. Make one and share it between threads.

    It follows each finished run, and each edit of the project file. Its methods raise `NotReady`
    until there is an index to ask, and `ConfigError` for an invalid query.
    """

    def __init__(self, project: Project, sink: str | None = None) -> None:
        self._sink = sink
        self._lock = Lock()
        self._public_search = _PublicSearch(project, sink)
        self._fallback: _PublicSearch | None = None  # answers until the index fits an edited schema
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
        return list(self._current()[0].facets)

    @property
    def enriched_fields(self) -> set[str]:
        """The top-level fields that enrichers fill."""
        return self._current()[0].enriched_fields

    @property
    def image_hosts(self) -> Sequence[str]:
        """The hosts from which a page may load images, as a content security policy names them."""
        return self._current()[0].project.images.hosts

    @property
    def picture_model(self) -> str | None:
        """The model by which pictures are compared. None while there are no vectors."""
        return self._current()[0].hybrid.vector_search.model

    def search(self, query: Query) -> Results:
        """Answer a query with the public fields of visible documents."""
        public_search, fallback = self._current()
        try:
            results = public_search.search(query)
        except NotReady:
            if fallback is None or query.similar_to or query.colour:
                raise
            known = [name for name in query.facets if name in fallback.facets]
            # The fallback does not know the limits that the edit has put on images.
            results = fallback.search(replace(query, facets=known, pictures=False))
            facets = {it: results.facets.get(it, []) for it in query.facets}
            items = public_search.items({it.id: it.score for it in results.items})
            return replace(results, items=items, facets=facets)
        with self._lock:
            if self._public_search is public_search:
                self._fallback = None
        return results

    def similar(self, id_or_key: str, query: Query = Query()) -> Results:  # noqa: B008
        """Find other documents with a picture like this image, or like this document's first."""
        return self.search(replace(query, similar_to=id_or_key))

    def by_colour(self, colour: str, query: Query = Query()) -> Results:  # noqa: B008
        """Find the documents with a picture that has this colour, the closest first."""
        return self.search(replace(query, colour=colour))

    def get(self, ids: Sequence[str]) -> list[Item]:
        """Return the documents in the order of `ids`, each once, without hidden or unknown ones."""
        if len(ids) > MAX_IDS:
            raise ConfigError(f"ask for at most {MAX_IDS:,} documents at once.")
        return self._current()[0].get(ids)

    def pictures(self, items: Sequence[Item]) -> dict[str, list[Picture]]:
        """Return each item's pictures by its id, the main one first. The store is asked once."""
        links = [link for item in items for link in item.links]
        found = iter(self._current()[0].public_pictures.pictures(links))
        return {item.id: [next(found) for _ in item.links] for item in items}

    def served_picture(self, key: str) -> Picture | None:
        """Return the picture that our image service knows by this key, if visitors may see it."""
        return self._current()[0].public_pictures.served(key)

    def entity_cards(self, ids: Sequence[str], language: str | None = None) -> list[EntityCard]:
        """Return the cards of those of these Wikidata items that a visible document links to."""
        store = self._current()[0].store()
        return visible_cards(
            ids, language, store, lambda query: [it.fields for it in self.search(query).items]
        )

    def entity_ids(self, titles: Sequence[str], language: str | None = None) -> list[str]:
        """Return the ids, for `entity_cards`, of these articles in that language's Wikipedia."""
        return article_ids(titles, language, self._current()[0].store())

    def suggest(self, text: str, limit: int = 10) -> list[str]:
        """Return titles with the words typed so far, the last of which may be unfinished."""
        return _suggestions(text, limit, self.schema, self.search)

    def histogram(self, query: Query, bars: int = 40) -> list[YearBar]:
        """Count the hits by their earliest year, in at most so many bars."""
        years = self.search(replace(query, limit=0, offset=0, facets=(), count_years=True)).years
        return histogram_bars(years, bars)

    def heatmap(self, query: Query, view: MapView = MapView()) -> Heatmap:  # noqa: B008
        """Count the hits on a grid over the map view."""
        bare = replace(query, limit=0, offset=0, facets=(), count_total=False)
        heatmap = self.search(replace(bare, heatmap=view)).heatmap
        assert heatmap
        return heatmap

    def close(self) -> None:
        for public_search in filter(None, (self._public_search, self._fallback)):
            public_search.close()

    def _current(self) -> "tuple[_PublicSearch, _PublicSearch | None]":
        """Return the search for the project file as it is now, and the fallback if there is one."""
        with self._lock:
            state = _file_state_of(self._public_search.project)
            if self._file and (state != self._file_state or monotonic() > self._retry_at):
                self._reload(self._file, is_edited=state != self._file_state)
                self._file_state = state
            return self._public_search, self._fallback

    def _reload(self, file: Path, is_edited: bool) -> None:
        """Load the project again. A failure is retried, as it may be mended in another file."""
        self._retry_at = inf
        try:
            self._switch_to(_PublicSearch(load_project(file, for_reading=True), self._sink))
        except RegestaError as error:
            self._retry_at = monotonic() + _RETRY_SECONDS
            if is_edited:
                _log.warning("going on as before, since %s", error)

    def _switch_to(self, public_search: "_PublicSearch") -> None:
        """Use a new version of the project, with the old one as the fallback.

        A schema that hides more gets no fallback: it holds at once, even if searches must then wait
        for a run.
        """
        earlier = self._fallback or self._public_search
        self._fallback = None if hides_more(public_search.schema, earlier.schema) else earlier
        self._public_search = public_search


class _PublicSearch:
    """The search of a project's store and index under one version of the project file."""

    def __init__(self, project: Project, sink: str | None) -> None:
        self.project = project
        self.schema = schema = project.schema
        name, self._index = index_of(project, sink)
        self._is_place = partial(project.is_place_of, name)
        self._withdrawn = WithdrawnDocuments(VisibilityFilter(schema))
        self._foreign = ForeignDocuments()
        self._public_roles = {role for role in get_args(Role) if schema.shows(role)}
        self.facets = public_facets(schema)
        self._finder = LinkFinder(schema, project.images)
        self.public_pictures = PublicPictures(self._finder, project.images, self.store)
        self.hybrid = HybridSearch(project, self.store, is_public=True)
        paths = (field.name for it in project.enrichers.values() for field in it.fields())
        self.enriched_fields = {path.partition(".")[0] for path in paths}
        self._lock = Lock()
        self._store: Store | None = None
        self._reader: tuple[str | None, IndexReader] | None = None  # with the index's stamp

    def search(self, query: Query) -> Results:
        check_facets(query, self.schema)
        permitted = public_query(query, self.schema, self._public_roles)
        store = self.store()
        with store.reading() as transaction:  # closed before the index is asked
            if (position := sink_position(transaction, self._is_place)) is None:
                raise NotReady('the index is not built yet. "regesta run" builds it.')
            scope = self._withdrawn.scope(transaction, position)
        reader = self._reader_for(position.stamp)
        scope = self._foreign.excluded_from(scope, reader, store, position)
        found = self.hybrid.search(permitted, lambda it: reader.search(it, scope))
        hits = found.hits
        items = [
            replace(it, by_picture=it.id in found.by_picture, view=found.views.get(it.id))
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

    def items(self, scores: dict[str, float]) -> list[Item]:
        """Read these documents from the store, without those that are hidden or gone."""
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
                created = datetime.fromtimestamp(document.created, UTC)
                updated = datetime.fromtimestamp(document.updated, UTC)
                score = scores[document.id]
                items.append(Item(document.id, fields, created, updated, score, links))
        return items

    def store(self) -> Store:
        """Return the store, which is opened when it is first needed."""
        with self._lock:
            try:
                self._store = self._store or self.project.open_store()
            except NoStore as error:
                raise NotReady(str(error)) from None
            return self._store

    def _reader_for(self, stamp: str | None) -> IndexReader:
        """Return a reader of the index as of this stamp.

        A reader that is replaced is not closed, as another thread may be using it.
        """
        with self._lock:
            if self._reader is None or self._reader[0] != stamp:
                self._reader = stamp, self._index.reader()
            return self._reader[1]


def _file_state_of(project: Project) -> tuple[int, int] | None:
    try:
        status = project.file.stat() if project.file else None
    except OSError:
        return None
    return status and (status.st_mtime_ns, status.st_size)


def _suggestions(
    text: str, limit: int, schema: Schema, search: Callable[[Query], Results]
) -> list[str]:
    if not 1 <= limit <= MAX_SUGGESTIONS:
        raise ConfigError(f"there are 1 to {MAX_SUGGESTIONS} suggestions at a time.")
    query = Query(text, limit * _HITS_PER_SUGGESTION, completing=True)
    if not (typed := analysis.indexed(text)):
        return []
    items, flattener = search(query).items, Flattener(schema)
    titles: dict[str, str] = {}
    for item in items:
        own = _titles(item, flattener)
        if title := max(own, key=lambda it: _typed_words_in(it, typed), default=None):
            titles.setdefault(analysis.fold(title), title)
    return list(titles.values())[:limit]


def _titles(item: Item, flattener: Flattener) -> Iterator[str]:
    for values in flattener.flatten(item.fields)["title"].values():
        yield from (" ".join(str(value).split()) for value in values)


def _typed_words_in(title: str, typed: list[str]) -> int:
    """Count the typed words that start a word of the title, to choose among a document's titles."""
    own = analysis.indexed(title)
    return sum(any(word.startswith(start) for word in own) for start in typed)
