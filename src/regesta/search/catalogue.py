"""The only way in which visitors reach a project's documents."""

import logging
from collections.abc import Sequence
from math import inf
from pathlib import Path
from threading import Lock
from time import monotonic
from typing import Self

from msgspec.structs import replace

from regesta.errors import ConfigError, RegestaError
from regesta.model.geography import Heatmap, MapView
from regesta.model.query import MAX_IDS, NotReady, Query
from regesta.model.schema import Schema
from regesta.model.visibility import hides_more
from regesta.project.loader import load_project
from regesta.project.project import Project
from regesta.search.entity_cards import EntityCard, article_ids, shown_cards
from regesta.search.facets import HistogramBar, histogram_bars
from regesta.search.pictures import Picture
from regesta.search.service import Item, PublicSearch, Results, suggestions

_RETRY_SECONDS = 2


class Catalogue:
    """Gives only what is public. Make one and share it between threads.

    It follows each finished run, and each edit of the project file. Its methods raise `NotReady`
    until there is an index to ask, and `ConfigError` for a query that is at fault.
    """

    def __init__(self, project: Project, sink: str | None = None) -> None:
        self._sink = sink
        self._lock = Lock()
        self._showcase = PublicSearch(project, sink)
        self._stand_in: PublicSearch | None = None  # answers until the index fits an edited schema
        self._file, self._file_state = project.file, _state_of(project)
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
    def made_fields(self) -> set[str]:
        """The top-level fields that enrichers fill."""
        return self._current()[0].made_fields

    @property
    def image_hosts(self) -> Sequence[str]:
        """From which a page may load images, as a content security policy names them."""
        return self._current()[0].project.images.hosts

    @property
    def picture_model(self) -> str | None:
        """The model by which pictures are compared. None while there are no vectors."""
        return self._current()[0].blend.likeness.model

    def search(self, query: Query) -> Results:
        showcase, stand_in = self._current()
        try:
            results = showcase.search(query)
        except NotReady:
            if stand_in is None or query.similar_to or query.colour:
                raise
            known = [name for name in query.facets if name in stand_in.facets]
            # The stand-in knows nothing of the limits that have been put on images since.
            results = stand_in.search(replace(query, facets=known, pictures=False))
            facets = {it: results.facets.get(it, []) for it in query.facets}
            items = showcase.items({it.id: it.score for it in results.items})
            return replace(results, items=items, facets=facets)
        with self._lock:
            if self._showcase is showcase:
                self._stand_in = None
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
        found = iter(self._current()[0].gallery.pictures(links))
        return {item.id: [next(found) for _ in item.links] for item in items}

    def served_picture(self, key: str) -> Picture | None:
        """The picture that our image service knows by this key, if visitors may see it."""
        return self._current()[0].gallery.served(key)

    def entity_cards(self, ids: Sequence[str], language: str | None = None) -> list[EntityCard]:
        """Of the Wikidata items among these to which a visible document links."""
        store = self._current()[0].store()
        return shown_cards(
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
        for showcase in filter(None, (self._showcase, self._stand_in)):
            showcase.close()

    def _current(self) -> tuple[PublicSearch, PublicSearch | None]:
        with self._lock:
            state = _state_of(self._showcase.project)
            if self._file and (state != self._file_state or monotonic() > self._retry_at):
                self._reload(self._file, is_edited=state != self._file_state)
                self._file_state = state
            return self._showcase, self._stand_in

    def _reload(self, file: Path, is_edited: bool) -> None:
        """After a failure it tries again, as the fault may be mended in another file."""
        self._retry_at = inf
        try:
            self._adopt(PublicSearch(load_project(file, for_reading=True), self._sink))
        except RegestaError as error:
            self._retry_at = monotonic() + _RETRY_SECONDS
            if is_edited:
                logging.getLogger(__name__).warning("going on as before, since %s", error)

    def _adopt(self, showcase: PublicSearch) -> None:
        """A schema that hides more holds at once, even if searches must then wait for a run."""
        earlier = self._stand_in or self._showcase
        self._stand_in = None if hides_more(showcase.schema, earlier.schema) else earlier
        self._showcase = showcase


def _state_of(project: Project) -> tuple[int, int] | None:
    try:
        status = project.file.stat() if project.file else None
    except OSError:
        return None
    return status and (status.st_mtime_ns, status.st_size)
