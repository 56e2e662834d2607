"""Entity linking: choosing the Wikidata item that a name stands for.

A wrong link is worse than none, so a name stays unlinked unless one candidate is clearly the best.
"""

from collections.abc import Collection, Sequence
from functools import cache

from babel import Locale
from msgspec import Struct

from regesta.enrich.entities.authority import (
    Authority,
    Candidate,
    NameInLanguage,
    WikidataItem,
    folded,
)
from regesta.enrich.entities.values import EntityType

_MIN_LEAD = 4  # times the weight of the next best candidate
_KNOWN_PERSON = 5  # sitelinks, below which a namesake whom Wikidata lacks is as likely to be meant
_WELL_KNOWN = 20
_COUNTRY_NAMES_IN = ("de", "en", "nl", "fr")


class LinkQuery(Struct, frozen=True):
    """A name to link, with all that is known of it."""

    name: str
    language: str
    type: EntityType | None  # None for a person or a place
    is_sure: bool = True  # whether it is certainly a name at all
    is_typed: bool = False  # the record or the wording leaves no doubt about the type
    id: str | None = None
    country: str | None = None  # as the record words it
    alive_by: int | None = None  # a person must have been born by this year


class EntityLink(Struct, frozen=True):
    """The item that a name was linked to, and on whose word."""

    item: WikidataItem
    source: str  # the authority's name, or "record"


def link(
    queries: Collection[LinkQuery], authorities: Sequence[Authority]
) -> dict[LinkQuery, EntityLink]:
    """Link names by their identifiers, or else through the first authority that knows them."""
    known = _items([it.id for it in queries if it.id], authorities)
    links = {it: EntityLink(known[it.id], "record") for it in queries if it.id in known and it.id}
    open_ = [it for it in queries if it not in links]
    for authority in authorities:
        named = authority.named(list(dict.fromkeys(map(_wanted, open_))))
        for query in open_:
            if item := choose(query, named.get(_wanted(query), ())):
                links[query] = EntityLink(item, authority.name)
        open_ = [it for it in open_ if not named.get(_wanted(it))]
    whole = _items([it.item.id for it in links.values()], authorities)
    return {query: EntityLink(whole[it.item.id], it.source) for query, it in links.items()}


def choose(query: LinkQuery, candidates: Sequence[Candidate]) -> WikidataItem | None:
    """Return the candidate that is clearly meant, or None."""
    possible = [it for it in candidates if _is_possible(query, it.item)]
    if not possible:
        return None
    best, *rivals = sorted(possible, key=lambda it: -it.weight)
    if rivals and best.weight < _MIN_LEAD * rivals[0].weight:
        return None
    is_open = (query.type or best.item.type) == "LOC" and not query.is_typed
    if is_open and any(_is_namesake(it.item, best.item) for it in rivals):
        return None
    return best.item if _fits(query, best.item) else None


def _wanted(query: LinkQuery) -> NameInLanguage:
    return folded(query.name), query.language


def _items(ids: Sequence[str], authorities: Sequence[Authority]) -> dict[str, WikidataItem]:
    """Return items with all that any authority knows of them. Later authorities win."""
    wanted = list(dict.fromkeys(ids))
    items = {id: WikidataItem(id) for id in wanted if id.startswith("Q")}
    for authority in authorities:
        found = authority.items(wanted)
        items |= {id: it.filled_from(items.get(id, it)) for id, it in found.items()}
    return items


def _is_possible(query: LinkQuery, item: WikidataItem) -> bool:
    if query.is_typed and item.type not in (None, query.type) and not item.is_class:
        return False
    if item.born and query.alive_by and item.born > query.alive_by:
        return False
    country = query.country and _countries().get(folded(query.country))
    return not (country and item.country) or country == item.country


def _is_namesake(rival: WikidataItem, place: WikidataItem) -> bool:
    """Tell whether a well-known person shares a place's name, as the Trojan does with Paris.

    A table that gives no types is no ground for that doubt.
    """
    may_be_person = rival.type == "PER" or (rival.type is None and place.type is not None)
    return may_be_person and _has_sitelinks(rival, _WELL_KNOWN)


def _fits(query: LinkQuery, item: WikidataItem) -> bool:
    if item.is_class:
        return False
    if item.type == "PER" and not _has_sitelinks(item, _KNOWN_PERSON):
        return False
    if not query.is_sure:
        types = (query.type,) if query.type else ("PER", "LOC")
        return _has_sitelinks(item, _WELL_KNOWN) and item.type in types
    # A museum or a university has coordinates too.
    return item.type in (None, query.type) or (query.type, item.type) == ("ORG", "LOC")


def _has_sitelinks(item: WikidataItem, least: int) -> bool:
    """Tell whether an item is well enough known. One from a table always is: someone chose it."""
    return item.sitelinks is None or item.sitelinks >= least


@cache
def _countries() -> dict[str, str]:
    """Return the countries' ISO codes, by their codes and by their names."""
    names = {"usa": "US", "uk": "GB", "england": "GB", "holland": "NL"}
    for language in _COUNTRY_NAMES_IN:
        for code, name in Locale(language).territories.items():
            if code.isalpha():
                names |= {folded(name): code, code.lower(): code}
    return names
