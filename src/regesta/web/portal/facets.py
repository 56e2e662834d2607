"""The ways to narrow a search: facets, the years' histogram, and the filters already chosen."""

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
_LONGEST_TITLE = 80
_BARS = 32
_LOWEST_BAR = 3  # of 100, so that a single object can be seen and clicked


class FilterLink(Struct, gc=False):
    label: str
    count: str
    link: str  # that chooses it, or takes it back
    is_chosen: bool = False
    colour: str | None = None


class FacetView(Struct):
    name: str
    label: str
    choices: list[FilterLink]
    is_open: bool
    more: str | None  # a link
    fewer: str | None
    is_made: bool  # by an enricher
    is_of_colours: bool = False


class HistogramBar(NamedTuple):
    label: str
    height: int
    first: int  # year
    last: int


class YearHistogram(Struct):
    columns: list[HistogramBar]
    start: str  # of each column's link
    first: int  # year
    last: int


def facet_views(
    search: SearchParameters, results: Results, field_labels: FieldLabels, translator: Translator
) -> list[FacetView]:
    """A facet that would narrow nothing is left out."""
    shown: list[FacetView] = []
    labels: Counter[str] = Counter()
    start, same_page = search.but().open_url(), search.but(page=search.page)
    before_more = same_page.open_url()
    for name, counts in results.facets.items():
        chosen = [value for facet, value in search.filters if facet == name]
        term = field_labels.term(name)
        if name == COLOURS and term.is_made and (counts or chosen or search.colour):
            shown.append(_colours(search, counts, chosen, field_labels, translator))
            continue
        if not chosen and all(it.documents == results.total for it in counts):
            continue
        is_long = name == search.more
        listed = counts[: MANY_VALUES if is_long else FEW_VALUES]
        listed = _with_chosen(listed, counts, chosen) if chosen else listed
        choices = _choices(search, start, name, listed, term.concept, translator)
        is_open = bool(chosen) or is_long or sum(not it.is_made for it in shown) < _OPEN_FACETS
        has_more = not is_long and len(counts) > FEW_VALUES
        more = before_more + parameter("more", name) if has_more else None
        fewer = same_page.url() if is_long else None
        label = field_labels.label(name, translator.language)
        labels[label] += 1
        label += f" ({labels[label]})" if labels[label] > 1 else ""
        shown.append(FacetView(name, label, choices, is_open, more, fewer, term.is_made))
    return shown


def _colours(
    search: SearchParameters,
    counts: list[FacetCount],
    chosen: list[str],
    field_labels: FieldLabels,
    translator: Translator,
) -> FacetView:
    """All of them, in the order of the rainbow."""
    known = {it.value: it for it in _with_chosen(counts, counts, chosen)}
    listed = [known[name] for name in SWATCHES if name in known]
    concept, label = (
        field_labels.term(COLOURS).concept,
        field_labels.label(COLOURS, translator.language),
    )
    choices = _choices(search, search.but().open_url(), COLOURS, listed, concept, translator)
    for choice, count in zip(choices, listed, strict=True):
        choice.colour = SWATCHES[count.value]
    return FacetView(COLOURS, label, choices, True, None, None, is_made=True, is_of_colours=True)


def _with_chosen(
    listed: list[FacetCount], counts: list[FacetCount], chosen: list[str]
) -> list[FacetCount]:
    """A rare value stays in sight once it is chosen. -1 is for a count that is not known."""
    known = {it.value: it.documents for it in counts}
    absent = (value for value in chosen if all(it.value != value for it in listed))
    return [*listed, *(FacetCount(value, known.get(value, -1)) for value in absent)]


def _choices(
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
        choices.append(
            FilterLink(value_label(concept, value, translator.language), number, link, is_chosen)
        )
    return choices


def year_histogram(
    search: SearchParameters, years: Mapping[int, int], translator: Translator
) -> YearHistogram | None:
    """What began before the chosen years, and lasted into them, counts for the first."""
    if search.first is not None:
        within: Counter[int] = Counter()
        for year, documents in years.items():
            within[max(year, search.first)] += documents
        years = within
    if not (bars := histogram_bars(years, _BARS)):
        return None
    start, most = search.but(first=None, last=None).open_url(), max(it.documents for it in bars)
    columns = [
        HistogramBar(
            f"{translator.span(bar.first, bar.last)}: {translator.number(bar.documents)}",
            bar.documents and max(_LOWEST_BAR, round(100 * bar.documents / most)),
            bar.first,
            bar.last,
        )
        for bar in bars
    ]
    return YearHistogram(columns, start, min(years), max(years))


def chosen_filters(
    search: SearchParameters,
    catalogue: Catalogue,
    formatter: DocumentFormatter,
    translator: Translator,
) -> Iterator[FilterLink]:
    field_labels = formatter.field_labels
    ids = [value for name, value in search.filters if name == ENTITY_IDS][:MAX_CARDS]
    cards = catalogue.entity_cards(ids, translator.language) if ids else ()
    names = {(ENTITY_IDS, card.id): card.name for card in cards}
    if search.similar:
        label = _similar_to(search.similar, catalogue, formatter, translator)
        yield FilterLink(label, "", search.but(similar=None).url())
    if search.colour:
        label = translator.say["near_colour"].format(colour=search.colour)
        yield FilterLink(label, "", search.but(colour=None).url(), colour=search.colour)
    for name, value in search.filters:
        label = names.get((name, value)) or value_label(
            field_labels.term(name).concept, value, translator.language
        )
        facet = field_labels.label(name, translator.language)
        yield FilterLink(f"{facet}: {label}", "", search.without(name, value).url())
    if search.has_years:
        span = translator.span(search.first, search.last)
        yield FilterLink(span, "", search.but(first=None, last=None).url())
    if search.box:
        yield FilterLink(translator.say["area"], "", search.but(box=None).url())


def _similar_to(
    id: str, catalogue: Catalogue, formatter: DocumentFormatter, translator: Translator
) -> str:
    for item in catalogue.get([id]):
        title = shorten(
            formatter.summary(item.fields, translator).title, _LONGEST_TITLE, placeholder=" …"
        )
        return translator.say["similar_to"].format(title=title)
    return translator.say["similar"]
