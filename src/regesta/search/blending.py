"""Searches that an index cannot answer alone: by what pictures show, by likeness, by colour.

The index is given the documents that were found here. It still decides who may see them, and
it filters and counts, so every figure on a page agrees with the hits.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from regesta.images.links import LinkFinder
from regesta.indexes import words
from regesta.model.document import Fields, from_json
from regesta.model.flat_document import Flattener
from regesta.model.query import MAX_IDS, Hit, Hits, Query
from regesta.model.schema import Role
from regesta.model.visibility import VisibilityFilter
from regesta.project.project import Project
from regesta.search.colours import ColourTable
from regesta.search.likeness import Likeness
from regesta.search.nearness import Ask, Near, meeting, nearest, uncounted
from regesta.search.staleness import Staleness
from regesta.store.database import Store
from regesta.store.documents import find_documents

MOST_PICTURED, MOST_SIMILAR, MOST_COLOURED = 300, 100, MAX_IDS // 2

_HEAD = 50  # the hits by words among which an exact title or identifier is looked for
_PICTURE_WEIGHT, _EXACT_WEIGHT = 0.8, 2  # times the best score by words
_LEVELS = 200  # of a picture's bonus; each is a clause, of which Solr allows 1,024


class Blended(Struct, frozen=True):
    hits: Hits
    views: dict[str, str | None] = {}  # by id, the key of the image that matched
    by_picture: frozenset[str] = frozenset()  # those on the page that lack the words


class Blend:
    def __init__(self, project: Project, store: Callable[[], Store], is_public: bool) -> None:
        self.likeness = Likeness(project, store)
        self.staleness = Staleness(project, store)
        self._colours = ColourTable(store)
        self._store = store
        self._disclosure = VisibilityFilter(project.schema) if is_public else None
        self._projection = Flattener(project.schema)
        self._finder = LinkFinder(project.schema, project.images)

    def search(self, query: Query, ask: Ask) -> Blended:
        wider, pictured = self._with_pictures(query, ask)
        if query.similar_to is None and query.colour is None:
            hits, near = ask(wider), pictured
        else:
            hits, near = self._by_nearness(wider, ask)
        page = {hit.id for hit in hits.best}
        doubtful = [it for it in pictured if it.id in page]
        wordless = set(doubtful) - set(meeting(doubtful, query, ask))
        return Blended(hits, {it.id: it.view for it in near}, frozenset(it.id for it in wordless))

    def _with_pictures(self, query: Query, ask: Ask) -> tuple[Query, list[Near]]:
        ranking = self.likeness.showing(query.text) if may_describe(query) else None
        if ranking is None:
            return query, []
        head = ask(uncounted(query, _HEAD)).best
        exact = self._exact(query.text, [hit.id for hit in head])
        if exact["identifier"]:
            return query, []
        pictured = self._shown(nearest(ranking, replace(query, text=""), MOST_PICTURED, ask))
        best = (head[0].score if head else 0) or 1
        bonus = {id: best * _PICTURE_WEIGHT * strength for id, strength in _strengths(pictured)}
        bonus |= {id: bonus.get(id, 0) + best * _EXACT_WEIGHT for id in exact["title"]}
        return replace(query, bonus=bonus), pictured

    def _by_nearness(self, query: Query, ask: Ask) -> tuple[Hits, list[Near]]:
        """Given both, the colour restricts and the likeness ranks."""
        near: list[Near] = []
        if query.colour is not None:
            near = nearest(self._colours.matches(query.colour), query, MOST_COLOURED, ask)
            if self.staleness.of_images():  # they are too many to look at each time
                near = self._shown(near)
            query = replace(query, ids=[it.id for it in near])
        if query.similar_to is not None:
            near = self._shown(nearest(self._alike(query.similar_to), query, MOST_SIMILAR, ask))
            query = replace(query, ids=[it.id for it in near])
        if query.sort != "relevance" or not query.limit:
            return ask(query), near
        page = meeting(near, query, ask)[query.offset : query.offset + query.limit]
        counts = ask(replace(query, limit=0, offset=0))
        return replace(counts, best=[Hit(it.id, it.score) for it in page]), near

    def _alike(self, id_or_key: str) -> Iterable[Near]:
        found = self.likeness.alike(id_or_key)
        return found[1] if found and self._shown([found[0]]) else ()

    def _shown(self, candidates: list[Near]) -> list[Near]:
        """Judged by the documents and limits as they are now, since vectors may be older."""
        keys = {
            link.key
            for id, whole in self._documents([it.id for it in candidates])
            for link in self._finder.take(id, whole)
            if link.way != "withheld"
        }
        return [it for it in candidates if it.view in keys]

    def _exact(self, text: str, ids: Sequence[str]) -> dict[Role, list[str]]:
        """The documents that have the text as a whole title, and as an identifier."""
        exact: dict[Role, list[str]] = {"title": [], "identifier": []}
        wanted = _bare(text)
        for id, whole in self._documents(ids):
            fields = self._disclosure.public_part(whole) if self._disclosure else whole
            flat = self._projection.flatten(fields or {})
            for role, found in exact.items():
                if any(_bare(str(it)) == wanted for each in flat[role].values() for it in each):
                    found.append(id)
        return exact

    def _documents(self, ids: Sequence[str]) -> Iterator[tuple[str, Fields]]:
        with self._store().reading() as transaction:
            found = find_documents(transaction, ids)
        return ((it.id or "", from_json(it.body)) for it in found)


def may_describe(query: Query) -> bool:
    """Not a quotation, nor a number such as "1850" or "K 171"."""
    if not query.pictures or query.completing:
        return False
    terms = query.terms()
    worded = (it for it in terms if not any(map(str.isdigit, it)))
    return not any(terms.values()) and any(len(it) > 1 or not it.isascii() for it in worded)


def _strengths(pictured: Sequence[Near]) -> Iterator[tuple[str, float]]:
    """From just above 0 for the weakest to 1 for the best."""
    for it in pictured:
        span = pictured[0].score - pictured[-1].score
        shortfall = (pictured[0].score - it.score) / span if span else 0
        yield it.id, 1 - round(shortfall * (_LEVELS - 1)) / _LEVELS


def _bare(text: str) -> str:
    return words.compact(words.fold(text))
