"""Vector search: finding documents by what pictures show, by a similar picture, or by colour.

An index cannot answer these alone. `HybridSearch` ranks the images here and passes the matching ids
to the index. The index still decides who may see them, and it filters and counts, so every figure
on a page agrees with the hits.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from threading import Lock
from time import monotonic
from typing import TYPE_CHECKING, Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from regesta.enrich.colours.names import parse_colour
from regesta.enrich.embeddings.enricher import NAME, EmbeddingEnricher
from regesta.errors import RegestaError
from regesta.extras import install_command, require
from regesta.images.links import LinkFinder
from regesta.indexes import analysis
from regesta.model.document import Fields, from_json
from regesta.model.flat_document import Flattener
from regesta.model.query import MAX_IDS, Hit, Hits, Query
from regesta.model.schema import Role
from regesta.model.visibility import VisibilityFilter
from regesta.project.project import Project
from regesta.search.post_filter import IndexSearch, Neighbour, hits_only, matching, nearest
from regesta.search.visibility import StaleEnrichments
from regesta.store import enrichments
from regesta.store.database import Store
from regesta.store.documents import find_documents

if TYPE_CHECKING:
    from regesta.enrich.embeddings.onnx_model import TextEncoder
    from regesta.enrich.embeddings.vectors import Vectors
    from regesta.search.vector_table import ImageRows, Palettes, Rows, VectorTable

MAX_PICTURE_MATCHES, MAX_SIMILAR, MAX_COLOUR_MATCHES = 300, 100, MAX_IDS // 2

_MIN_PICTURE_SCORE = 0.01
_PICTURE_MARGIN = 0.05  # how far a match's score may be behind the best
_MIN_COLOUR_SCORE = 0.02  # such as a fiftieth of the object in exactly that colour

_TOP_WORD_HITS = 50  # the hits by words among which an exact title or identifier is looked for
_PICTURE_WEIGHT, _EXACT_WEIGHT = 0.8, 2  # times the best score by words
_BONUS_LEVELS = 200  # distinct bonuses for pictures; each is a clause, and Solr allows 1,024

# A table that is slow to read is not checked for changes for so many times as long as that took.
_QUICK_READ_SECONDS, _KEEP_FACTOR = 0.5, 10

_Table = TypeVar("_Table")

_log = logging.getLogger(__name__)


class HybridHits(Struct, frozen=True):
    """An index's hits, with the pictures that matched."""

    hits: Hits
    views: dict[str, str | None] = {}  # by id, the key of the image that matched
    by_picture: frozenset[str] = frozenset()  # hits on the page that only a picture matched


class HybridSearch:
    """Combines an index's search by words with the searches by vector and by colour."""

    def __init__(self, project: Project, store: Callable[[], Store], is_public: bool) -> None:
        self.vector_search = VectorSearch(project, store)
        self.stale_enrichments = StaleEnrichments(project, store)
        self._colours = _ColourSearch(store)
        self._store = store
        self._visibility = VisibilityFilter(project.schema) if is_public else None
        self._flattener = Flattener(project.schema)
        self._finder = LinkFinder(project.schema, project.images)

    def search(self, query: Query, search: IndexSearch) -> HybridHits:
        wider, picture_matches = self._with_pictures(query, search)
        if query.similar_to is None and query.colour is None:
            hits, neighbours = search(wider), picture_matches
        else:
            hits, neighbours = self._by_similarity(wider, search)
        page = {hit.id for hit in hits.best}
        on_page = [it for it in picture_matches if it.id in page]
        without_words = set(on_page) - set(matching(on_page, query, search))
        views = {it.id: it.view for it in neighbours}
        return HybridHits(hits, views, frozenset(it.id for it in without_words))

    def _with_pictures(self, query: Query, search: IndexSearch) -> tuple[Query, list[Neighbour]]:
        """Add a bonus to the query for each document with a picture that matches its text.

        Those matches are returned too. A text that is a document's identifier gets none.
        """
        ranking = self.vector_search.by_text(query.text) if searches_pictures(query) else None
        if ranking is None:
            return query, []
        head = search(hits_only(query, _TOP_WORD_HITS)).best
        exact = self._exact(query.text, [hit.id for hit in head])
        if exact["identifier"]:
            return query, []
        picture_matches = self._with_visible_image(
            nearest(ranking, replace(query, text=""), MAX_PICTURE_MATCHES, search)
        )
        best = (head[0].score if head else 0) or 1
        bonus = {
            id: best * _PICTURE_WEIGHT * strength for id, strength in _strengths(picture_matches)
        }
        bonus |= {id: bonus.get(id, 0) + best * _EXACT_WEIGHT for id in exact["title"]}
        return replace(query, bonus=bonus), picture_matches

    def _by_similarity(self, query: Query, search: IndexSearch) -> tuple[Hits, list[Neighbour]]:
        """Search by colour or by a similar picture. Given both, the colour only filters."""
        neighbours: list[Neighbour] = []
        if query.colour is not None:
            neighbours = nearest(
                self._colours.matches(query.colour), query, MAX_COLOUR_MATCHES, search
            )
            # There are too many colour matches to check their images in every search.
            if self.stale_enrichments.may_show_limited_images():
                neighbours = self._with_visible_image(neighbours)
            query = replace(query, ids=[it.id for it in neighbours])
        if query.similar_to is not None:
            neighbours = self._with_visible_image(
                nearest(self._similar(query.similar_to), query, MAX_SIMILAR, search)
            )
            query = replace(query, ids=[it.id for it in neighbours])
        if query.sort != "relevance" or not query.limit:
            return search(query), neighbours
        page = matching(neighbours, query, search)[query.offset : query.offset + query.limit]
        counts = search(replace(query, limit=0, offset=0))
        return replace(counts, best=[Hit(it.id, it.score) for it in page]), neighbours

    def _similar(self, id_or_key: str) -> Iterable[Neighbour]:
        found = self.vector_search.by_image(id_or_key)
        return found[1] if found and self._with_visible_image([found[0]]) else ()

    def _with_visible_image(self, candidates: list[Neighbour]) -> list[Neighbour]:
        """Drop the candidates whose image is gone or withheld.

        The documents and limits as they are now decide, since the vectors may be older.
        """
        keys = {
            link.key
            for id, whole in self._documents([it.id for it in candidates])
            for link in self._finder.take(id, whole)
            if link.way != "withheld"
        }
        return [it for it in candidates if it.view in keys]

    def _exact(self, text: str, ids: Sequence[str]) -> dict[Role, list[str]]:
        """Return the documents that have the text as a whole title, and as an identifier."""
        exact: dict[Role, list[str]] = {"title": [], "identifier": []}
        wanted = _normalised(text)
        for id, whole in self._documents(ids):
            fields = self._visibility.public_part(whole) if self._visibility else whole
            flat = self._flattener.flatten(fields or {})
            for role, found in exact.items():
                values = chain.from_iterable(flat[role].values())
                if any(_normalised(str(it)) == wanted for it in values):
                    found.append(id)
        return exact

    def _documents(self, ids: Sequence[str]) -> Iterator[tuple[str, Fields]]:
        with self._store().reading() as transaction:
            found = find_documents(transaction, ids)
        return ((it.id or "", from_json(it.body)) for it in found)


def searches_pictures(query: Query) -> bool:
    """Tell whether the text is also looked for in pictures.

    A quoted phrase is not, and neither is a number such as "1850" or "K 171".
    """
    if not query.pictures or query.completing:
        return False
    terms = query.terms()
    worded = (it for it in terms if not any(map(str.isdigit, it)))
    return not any(terms.values()) and any(len(it) > 1 or not it.isascii() for it in worded)


def _strengths(picture_matches: Sequence[Neighbour]) -> Iterator[tuple[str, float]]:
    """Scale the matches' scores to run from just above 0 for the weakest to 1 for the best."""
    for it in picture_matches:
        span = picture_matches[0].score - picture_matches[-1].score
        shortfall = (picture_matches[0].score - it.score) / span if span else 0
        yield it.id, 1 - round(shortfall * (_BONUS_LEVELS - 1)) / _BONUS_LEVELS


def _normalised(text: str) -> str:
    return analysis.compact(analysis.fold(text))


class VectorSearch:
    """Ranks documents by their images' vectors.

    It finds nothing while the embeddings enricher is off. The same holds while a library or the
    model is missing, which it logs once.
    """

    def __init__(self, project: Project, store: Callable[[], Store]) -> None:
        enricher = project.enrichers.get(NAME)
        self._settings = enricher.settings if isinstance(enricher, EmbeddingEnricher) else None
        self._table = _TableCache(store, NAME, self._read)
        self._loading = Lock()
        self._logged: set[str] = set()
        self._scores = lru_cache(maxsize=8)(_scores)  # a page asks for hits, years and a map

    @property
    def model(self) -> str | None:
        """The model's name, or None while there are no vectors. Visitors see it, so no path."""
        return Path(self._settings.model).name if self._settings and self._current() else None

    def by_text(self, text: str) -> Iterable[Neighbour] | None:
        """Rank the documents that show the text, without weak matches.

        Return None if pictures cannot be searched.
        """
        table = self._current()
        if not (table and self._settings and (encoder := self._text_encoder(table.model))):
            return None
        scores = self._scores(table, encoder, text)
        if (min_score := self._settings.threshold) is None:
            min_score = max(_MIN_PICTURE_SCORE, float(scores.max()) - _PICTURE_MARGIN)
        return table.views.ranking(scores, min_score)

    def by_image(self, id_or_key: str) -> tuple[Neighbour, Iterable[Neighbour]] | None:
        """Return the image that is meant, and all other documents by their similarity to it."""
        table = self._current()
        if not (table and (found := table.find(id_or_key))):
            return None
        meant, vector = found
        ranking = table.views.ranking(table.scores(vector), -1)
        return meant, (it for it in ranking if it.id != meant.id)

    def _current(self) -> "VectorTable | None":
        try:
            return self._table.get() if self._settings else None
        except (ModuleNotFoundError, OSError) as error:
            self._warn_once(error)
            return None

    def _read(self, rows: "Rows") -> "VectorTable | None":
        from regesta.search.vector_table import largest_table

        self._scores.cache_clear()
        return largest_table(rows)

    def _text_encoder(self, model: str) -> "TextEncoder | None":
        try:
            with self._loading:
                return _text_encoder(model)
        except (ModuleNotFoundError, RegestaError) as error:
            self._warn_once(error)
            return None

    def _warn_once(self, error: Exception) -> None:
        cause = str(error)
        if isinstance(error, ModuleNotFoundError):
            cause = f'"{error.name}" is missing. Install it with: {install_command("ai")}'
        if cause not in self._logged:
            self._logged.add(cause)
            _log.warning("pictures are not searched, since %s", cause)


@lru_cache(maxsize=1)
def _text_encoder(model: str) -> "TextEncoder":
    from regesta.enrich.embeddings.onnx_model import TextEncoder

    return TextEncoder(model)


def _scores(table: "VectorTable", encoder: "TextEncoder", text: str) -> "Vectors":
    return table.scores(encoder.direction(text))


class _ColourSearch:
    """Ranks documents by their images' palettes. No index takes part, so engines all agree."""

    def __init__(self, store: Callable[[], Store]) -> None:
        self._table = _TableCache(store, "colours", _read_palettes)

    def matches(self, colour: str) -> Iterable[Neighbour]:
        """Return the matches, the best first, with scores up to 1. Hidden ones are included."""
        wanted = parse_colour(colour)
        if not (table := self._table.get()):
            return ()
        views, palettes = table
        return views.ranking(palettes.scores(wanted), _MIN_COLOUR_SCORE)


def _read_palettes(rows: "Rows") -> "tuple[ImageRows, Palettes]":
    require("web", "searching by colour", "numpy")
    from regesta.search.vector_table import ImageRows, Palettes

    views = ImageRows()
    return views, Palettes(b"".join(it for id, _, data in rows for it in views.add(id, data)))


class _TableCache(Generic[_Table]):
    """A table made from an enricher's stored data, and made again when that data changes.

    While one thread reads a new table, the others use the old one.
    """

    def __init__(
        self, store: Callable[[], Store], enricher: str, read: Callable[["Rows"], _Table | None]
    ) -> None:
        self._store, self._enricher, self._read = store, enricher, read
        self._lock = Lock()
        self._table: _Table | None = None
        self._version = 0
        self._keep_until = 0.0

    def get(self) -> _Table | None:
        if monotonic() >= self._keep_until and self._lock.acquire(blocking=self._table is None):
            try:
                self._refresh()
            finally:
                self._lock.release()
        return self._table

    def _refresh(self) -> None:
        started = monotonic()
        with self._store().reading() as transaction:
            if (version := enrichments.edition(transaction, self._enricher)) == self._version:
                return
            pages = enrichments.data_of(transaction, self._enricher)
            self._table = self._read(chain.from_iterable(pages))
        self._version = version
        if self._table is not None and (seconds := monotonic() - started) > _QUICK_READ_SECONDS:
            self._keep_until = monotonic() + seconds * _KEEP_FACTOR
