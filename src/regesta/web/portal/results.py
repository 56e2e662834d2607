"""The page of a search's results, and the cards that list objects on any page."""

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
from regesta.web.portal.documents import CollectionInfo, DocumentFormatter, DocumentSummary
from regesta.web.portal.facets import (
    FEW_VALUES,
    MANY_VALUES,
    FacetView,
    FilterLink,
    YearHistogram,
    chosen_filters,
    facet_views,
    year_histogram,
)
from regesta.web.portal.i18n import Translator
from regesta.web.portal.labels import COLOURS, ENTITY_IDS, FieldLabels
from regesta.web.portal.links import object_path
from regesta.web.portal.parameters import LAST_PAGE, PAGE_SIZE, ResultView, SearchParameters
from regesta.web.portal.pictures import THUMBNAIL

_SIMILAR_OBJECTS = 6  # on an object's page
_GRID_SHARE = 1 / 3  # of a page's hits must have a picture, for a grid
_MAP_SHARE = 2 / 3  # of the collection must have a point, for a map
_ORDERS: dict[Sort, Role | None] = {
    "relevance": None,
    "title": "title",
    "-title": "title",
    "year": "years",
    "-year": "years",
    "-created": None,
}


class ResultCard(Struct, gc=False):
    """One object in a list or a grid."""

    item: Item
    link: str
    summary: DocumentSummary
    thumbnail: str | None


class ResultsPage(Struct):
    """All that results.html shows."""

    search: SearchParameters
    total: int
    cards: list[ResultCard]
    view: ResultView
    views: list[ResultView]
    orders: list[Sort]
    facets: list[FacetView]
    histogram: YearHistogram | None
    chosen: list[FilterLink]
    last_page: int
    picture_model: str | None
    has_derived_points: bool

    @property
    def is_front(self) -> bool:
        """Whether this is the front page: the start of the whole collection."""
        return self.search.is_everything and self.search.page == 1 and self.search.view != "map"

    @property
    def has_pictures(self) -> bool:
        return any(card.thumbnail for card in self.cards)

    @property
    def has_hits_by_picture(self) -> bool:
        return any(card.item.by_picture for card in self.cards)

    def page_url(self, page: int) -> str:
        """Return a page's URL. It names the view, which could otherwise change with the hits."""
        return self.search.with_changes(page=page, view=self.view).url()

    def page_numbers(self) -> Iterator[int | None]:
        """Yield the page numbers to link to, with None for a gap."""
        page, before = self.search.page, 0
        for number in sorted({1, page - 1, page, page + 1, self.last_page}):
            if 1 <= number <= self.last_page:
                yield from (None, number) if number > before + 1 else (number,)
                before = number


def page_query(search: SearchParameters, field_labels: FieldLabels) -> Query:
    """Return the one query that gives a page's hits, facets and histogram."""
    chosen = (name for name, _ in search.filters if name != ENTITY_IDS)
    few = len(SWATCHES) if COLOURS in field_labels.facets else FEW_VALUES + 1
    return replace(
        search.query(),
        facets=[*dict.fromkeys([*field_labels.facets, *chosen])],
        facet_limit=MANY_VALUES if search.more else few,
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
        "map": collection.share_with_point(),
    }
    view = search.view or _best_view(search, cards, collection)
    return ResultsPage(
        search,
        results.total,
        cards,
        view,
        [name for name, is_offered in offered.items() if is_offered or name == view],
        _orders(field_labels.schema),
        facet_views(search, results, field_labels, translator),
        year_histogram(search, results.years, translator),
        [*chosen_filters(search, catalogue, formatter, translator)],
        _last_page(results),
        catalogue.picture_model if search.is_ranked else None,
        any(
            field_labels.display(it.name).is_enriched
            for it in field_labels.schema.with_role("point")
        ),
    )


def cards_of(
    items: Sequence[Item],
    catalogue: Catalogue,
    formatter: DocumentFormatter,
    translator: Translator,
    language: str | None,
) -> list[ResultCard]:
    """Prepare the cards of objects. `language` is the one that the visitor chose, if any."""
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
    """Return the objects that look most like one. While the index is down, there are none."""
    with suppress(RegestaError):
        if catalogue.picture_model:
            return catalogue.similar(id, Query(limit=_SIMILAR_OBJECTS)).items
    return []


def _best_view(
    search: SearchParameters, cards: Sequence[ResultCard], collection: CollectionInfo
) -> ResultView:
    """Choose the view that suits the hits. A search by words never opens on the map."""
    if sum(card.thumbnail is not None for card in cards) >= max(_GRID_SHARE * len(cards), 1):
        return "grid"
    return (
        "map"
        if cards and not search.is_ranked and collection.share_with_point() > _MAP_SHARE
        else "list"
    )


def _thumbnail(pictures: Sequence[Picture], matched: str | None) -> str | None:
    """Return a thumbnail of the picture that matched the search, or else of the first."""
    shown = (it for it in pictures if it.is_shown)
    picture = min(shown, key=lambda it: it.link.key != matched, default=None)
    return picture.thumbnail(THUMBNAIL) if picture else None


def _last_page(results: Results) -> int:
    return max(1, min(ceil(results.total / PAGE_SIZE), LAST_PAGE))


def _orders(schema: Schema) -> list[Sort]:
    return [order for order, role in _ORDERS.items() if role is None or schema.shows(role)]
