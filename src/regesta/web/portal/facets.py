"""The filters beside a search's results: facets, the histogram of years and the chosen filters."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from textwrap import shorten
from typing import NamedTuple

from msgspec import Struct

from regesta.enrich.colours.names import SWATCHES
from regesta.model.query import FacetCount
from regesta.search.entity_cards import MAX_CARDS
from regesta.search.facets import histogram_bars
from regesta.search.service import Catalogue, Results
from regesta.web.portal.documents import DocumentFormatter
from regesta.web.portal.i18n import Translator
from regesta.web.portal.labels import COLOURS, ENTITY_IDS, FieldLabels, value_label
from regesta.web.portal.parameters import SearchParameters, facet_parameter, parameter

FEW_VALUES = 6
MANY_VALUES = 100

_OPEN_FACETS = 4
_MAX_TITLE_LENGTH = 80
_BARS = 32
_MIN_BAR_HEIGHT = 3  # of 100, so that a single object can be seen and clicked


class FilterLink(Struct, gc=False):
    """A link that adds one filter to the search, or removes it."""

    label: str
    count: str
    link: str  # to the search with this filter, or without it if it is chosen
    is_chosen: bool = False
    colour: str | None = None


class FacetView(Struct):
    """A facet as the page shows it."""

    name: str
    label: str
    choices: list[FilterLink]
    is_open: bool
    more: str | None  # a link that shows more values
    fewer: str | None
    is_enriched: bool
    is_colour_facet: bool = False


class HistogramBar(NamedTuple):
    """A bar of the histogram, with its height out of 100."""

    label: str
    height: int
    first: int  # year
    last: int


class YearHistogram(Struct):
    """The histogram of the results' years."""

    bars: list[HistogramBar]
    url_prefix: str  # of each bar's link
    first: int  # year
    last: int


def facet_views(
    search: SearchParameters, results: Results, field_labels: FieldLabels, translator: Translator
) -> list[FacetView]:
    """Prepare the facets of a search. One that all results share is left out, as it filters
    nothing.
    """
    shown: list[FacetView] = []
    labels: Counter[str] = Counter()
    start, same_page = search.with_changes().url_prefix(), search.with_changes(page=search.page)
    before_more = same_page.url_prefix()
    for name, counts in results.facets.items():
        chosen = [value for facet, value in search.filters if facet == name]
        display = field_labels.display(name)
        if name == COLOURS and display.is_enriched and (counts or chosen or search.colour):
            shown.append(_colour_facet(search, counts, chosen, field_labels, translator))
            continue
        if not chosen and all(it.documents == results.total for it in counts):
            continue
        is_long = name == search.more
        listed = counts[: MANY_VALUES if is_long else FEW_VALUES]
        listed = _with_chosen(listed, counts, chosen) if chosen else listed
        choices = _filter_links(search, start, name, listed, display.concept, translator)
        is_open = bool(chosen) or is_long or sum(not it.is_enriched for it in shown) < _OPEN_FACETS
        has_more = not is_long and len(counts) > FEW_VALUES
        more = before_more + parameter("more", name) if has_more else None
        fewer = same_page.url() if is_long else None
        label = display.label(translator)
        labels[label] += 1
        label += f" ({labels[label]})" if labels[label] > 1 else ""
        shown.append(FacetView(name, label, choices, is_open, more, fewer, display.is_enriched))
    return shown


def _colour_facet(
    search: SearchParameters,
    counts: list[FacetCount],
    chosen: list[str],
    field_labels: FieldLabels,
    translator: Translator,
) -> FacetView:
    """Prepare the facet of colours, which lists all its values in the order of the rainbow."""
    known = {it.value: it for it in _with_chosen(counts, counts, chosen)}
    listed = [known[name] for name in SWATCHES if name in known]
    display = field_labels.display(COLOURS)
    concept, label = display.concept, display.label(translator)
    choices = _filter_links(
        search, search.with_changes().url_prefix(), COLOURS, listed, concept, translator
    )
    for choice, count in zip(choices, listed, strict=True):
        choice.colour = SWATCHES[count.value]
    return FacetView(
        COLOURS, label, choices, True, None, None, is_enriched=True, is_colour_facet=True
    )


def _with_chosen(
    listed: list[FacetCount], counts: list[FacetCount], chosen: list[str]
) -> list[FacetCount]:
    """Add the chosen values that are too rare to be listed. A count of -1 means unknown."""
    known = {it.value: it.documents for it in counts}
    absent = (value for value in chosen if all(it.value != value for it in listed))
    return [*listed, *(FacetCount(value, known.get(value, -1)) for value in absent)]


def _filter_links(
    search: SearchParameters,
    start: str,
    name: str,
    counts: Sequence[FacetCount],
    concept: str,
    translator: Translator,
) -> list[FilterLink]:
    choices = []
    for count in counts:
        value = count.value
        is_chosen = (name, value) in search.filters
        link = (
            search.without(name, value).url() if is_chosen else start + facet_parameter(name, value)
        )
        number = translator.number(count.documents) if count.documents >= 0 else ""
        choices.append(FilterLink(value_label(concept, value, translator), number, link, is_chosen))
    return choices


def year_histogram(
    search: SearchParameters, years: Mapping[int, int], translator: Translator
) -> YearHistogram | None:
    """Prepare the histogram. A result that began before the chosen years counts for their first."""
    if search.first is not None:
        within: Counter[int] = Counter()
        for year, documents in years.items():
            within[max(year, search.first)] += documents
        years = within
    if not (bars := histogram_bars(years, _BARS)):
        return None
    start, most = (
        search.with_changes(first=None, last=None).url_prefix(),
        max(it.documents for it in bars),
    )
    drawn = [
        HistogramBar(
            f"{translator.year_range(bar.first, bar.last)}: {translator.number(bar.documents)}",
            bar.documents and max(_MIN_BAR_HEIGHT, round(100 * bar.documents / most)),
            bar.first,
            bar.last,
        )
        for bar in bars
    ]
    return YearHistogram(drawn, start, min(years), max(years))


def chosen_filters(
    search: SearchParameters,
    catalogue: Catalogue,
    formatter: DocumentFormatter,
    translator: Translator,
) -> Iterator[FilterLink]:
    """Yield a link for each of a search's filters, which removes that filter."""
    field_labels = formatter.field_labels
    ids = [value for name, value in search.filters if name == ENTITY_IDS][:MAX_CARDS]
    cards = catalogue.entity_cards(ids, translator.language) if ids else ()
    names = {(ENTITY_IDS, card.id): card.name for card in cards}
    if search.similar:
        label = _similar_to(search.similar, catalogue, formatter, translator)
        yield FilterLink(label, "", search.with_changes(similar=None).url())
    if search.colour:
        label = translator.gettext("Close to {colour}").format(colour=search.colour)
        yield FilterLink(label, "", search.with_changes(colour=None).url(), colour=search.colour)
    for name, value in search.filters:
        display = field_labels.display(name)
        label = names.get((name, value)) or value_label(display.concept, value, translator)
        facet = display.label(translator)
        yield FilterLink(f"{facet}: {label}", "", search.without(name, value).url())
    if search.has_years:
        span = translator.year_range(search.first, search.last)
        yield FilterLink(span, "", search.with_changes(first=None, last=None).url())
    if search.box:
        yield FilterLink(translator.gettext("Map area"), "", search.with_changes(box=None).url())


def _similar_to(
    id: str, catalogue: Catalogue, formatter: DocumentFormatter, translator: Translator
) -> str:
    for item in catalogue.get([id]):
        title = shorten(
            formatter.summary(item.fields, translator).title, _MAX_TITLE_LENGTH, placeholder=" …"
        )
        return translator.gettext("Similar to: {title}").format(title=title)
    return translator.gettext("Similar objects")
