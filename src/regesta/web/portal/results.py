"""The page of a search's results."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import ceil

from msgspec import Struct
from msgspec.structs import replace

from regesta.enrich.colours.names import SWATCHES
from regesta.errors import RegestaError
from regesta.model.query import Query, Sort
from regesta.model.schema import Role, Schema
from regesta.search.pictures import Picture
from regesta.search.service import Catalogue, Item, Results
from regesta.web.portal import facets
from regesta.web.portal.documents import CollectionInfo, DocumentFormatter, DocumentSummary
from regesta.web.portal.i18n import Translator
from regesta.web.portal.labels import COLOURS, ENTITY_IDS, FieldLabels
from regesta.web.portal.links import object_path
from regesta.web.portal.parameters import LAST_PAGE, PAGE_SIZE, ResultView, SearchParameters

_THUMBNAIL = 480  # pixels
_SIMILAR = 6  # on an object's page
_ILLUSTRATED = 1 / 3  # of a page's hits, for a grid
_LOCATED = 2 / 3  # of the collection, for a map
_ORDERS: dict[Sort, Role | None] = {
    "relevance": None,
    "title": "title",
    "-title": "title",
    "year": "years",
    "-year": "years",
    "-created": None,
}


class ResultCard(Struct, gc=False):
    item: Item
    link: str
    summary: DocumentSummary
    thumbnail: str | None


class ResultsPage(Struct):
    search: SearchParameters
    total: int
    cards: list[ResultCard]
    view: ResultView
    views: list[ResultView]
    orders: list[Sort]
    facets: list[facets.FacetView]
    histogram: facets.YearHistogram | None
    chosen: list[facets.FilterLink]
    last_page: int
    picture_model: str | None
    has_derived_points: bool

    @property
    def is_front(self) -> bool:
        return self.search.is_everything and self.search.page == 1 and self.search.view != "map"

    @property
    def has_pictures(self) -> bool:
        return any(card.thumbnail for card in self.cards)

    @property
    def has_hits_by_picture(self) -> bool:
        return any(card.item.by_picture for card in self.cards)

    def page_url(self, page: int) -> str:
        """Turning a page keeps the view, whatever the next hits are like."""
        return self.search.but(page=page, view=self.view).url()

    def page_numbers(self) -> Iterator[int | None]:
        """None is a gap."""
        page, before = self.search.page, 0
        for number in sorted({1, page - 1, page, page + 1, self.last_page}):
            if 1 <= number <= self.last_page:
                yield from (None, number) if number > before + 1 else (number,)
                before = number


def page_query(search: SearchParameters, field_labels: FieldLabels) -> Query:
    """One search gives all that the page shows."""
    chosen = (name for name, _ in search.filters if name != ENTITY_IDS)
    few = len(SWATCHES) if COLOURS in field_labels.facets else facets.FEW_VALUES + 1
    return replace(
        search.query(),
        facets=[*dict.fromkeys([*field_labels.facets, *chosen])],
        facet_limit=facets.MANY_VALUES if search.more else few,
        count_years=True,
    )


def results_page(
    search: SearchParameters,
    catalogue: Catalogue,
    collection: CollectionInfo,
    translator: Translator,
) -> ResultsPage:
    formatter = collection.formatter()
    field_labels = formatter.field_labels
    results = catalogue.search(page_query(search, field_labels))
    cards = cards_of(results.items, catalogue, formatter, translator, search.language)
    if search.sort == "relevance" and not search.is_ranked:  # all hits are equally good
        cards.sort(key=lambda card: card.thumbnail is None)
    illustrated = any(card.thumbnail for card in cards)
    offered: dict[ResultView, float] = {
        "grid": illustrated,
        "list": True,
        "map": collection.located(),
    }
    view = search.view or _best_view(search, cards, collection)
    return ResultsPage(
        search,
        results.total,
        cards,
        view,
        [name for name, is_offered in offered.items() if is_offered or name == view],
        _orders(field_labels.schema),
        facets.facet_views(search, results, field_labels, translator),
        facets.year_histogram(search, results.years, translator),
        [*facets.chosen_filters(search, catalogue, formatter, translator)],
        _last_page(results),
        catalogue.picture_model if search.is_ranked else None,
        any(field_labels.term(it.name).is_made for it in field_labels.schema.with_role("point")),
    )


def cards_of(
    items: Sequence[Item],
    catalogue: Catalogue,
    formatter: DocumentFormatter,
    translator: Translator,
    language: str | None,
) -> list[ResultCard]:
    """`language` is the one that the visitor chose, if any."""
    pictures = catalogue.pictures(items)
    ending = f"?lang={language}" if language else ""
    return [
        ResultCard(
            item,
            object_path(item.id) + ending,
            formatter.summary(item.fields, translator),
            _thumbnail(pictures[item.id], item.view),
        )
        for item in items
    ]


def similar_objects(catalogue: Catalogue, id: str) -> list[Item]:
    """An object's page opens without them while the index is away."""
    with suppress(RegestaError):
        if catalogue.picture_model:
            return catalogue.similar(id, Query(limit=_SIMILAR)).items
    return []


def _best_view(
    search: SearchParameters, cards: Sequence[ResultCard], collection: CollectionInfo
) -> ResultView:
    """Whoever has typed words wants to read the hits, and not to see a map first."""
    if sum(card.thumbnail is not None for card in cards) >= max(_ILLUSTRATED * len(cards), 1):
        return "grid"
    return "map" if cards and not search.is_ranked and collection.located() > _LOCATED else "list"


def _thumbnail(pictures: Sequence[Picture], matched: str | None) -> str | None:
    """Of the picture by which the object was found, else of its first."""
    shown = (it for it in pictures if it.is_shown)
    picture = min(shown, key=lambda it: it.link.key != matched, default=None)
    return picture.thumbnail(_THUMBNAIL) if picture else None


def _last_page(results: Results) -> int:
    return max(1, min(ceil(results.total / PAGE_SIZE), LAST_PAGE))


def _orders(schema: Schema) -> list[Sort]:
    return [order for order, role in _ORDERS.items() if role is None or schema.shows(role)]
