"""Entity cards: the name, description, image and Wikipedia article of a linked Wikidata item.

The entities enricher has stored them, so showing one calls no service.
"""

import re
from collections.abc import Callable, Sequence
from urllib.parse import quote

from msgspec import Struct

from regesta.enrich.entities.authority import WikidataItem, ids_of_articles, load_cards
from regesta.enrich.entities.values import FIELD, ITEM_ID, entities_in
from regesta.errors import ConfigError
from regesta.model.document import Fields
from regesta.model.query import Query
from regesta.store.database import Store
from regesta.store.key_value import KeyValueStore

MAX_CARDS = 100

_LANGUAGE = re.compile(r"[a-z]{2,3}")
_IMAGE_WIDTH = 330  # one of the sizes that Commons keeps ready

_Search = Callable[[Query], list[Fields]]  # a visitor's search, giving the hits' public fields


class EntityCard(Struct, frozen=True):
    """What visitors are shown of one Wikidata item."""

    id: str
    name: str
    description: str | None
    image_url: str | None
    article_url: str | None


def visible_cards(
    ids: Sequence[str], language: str | None, store: Store, search: _Search
) -> list[EntityCard]:
    """Return the cards of the items that a visible document links to, in the order of `ids`.

    Any other card would reveal that a hidden document names the item.
    """
    _check_count(ids)
    wanted = [id for id in dict.fromkeys(ids) if ITEM_ID.fullmatch(id)]
    items = load_cards(KeyValueStore(store), wanted)
    code = language.lower() if language else None
    found = ((items[id], _linking_documents(id, search)) for id in wanted if id in items)
    return [_card(item, code, linking[0]) for item, linking in found if linking]


def article_ids(titles: Sequence[str], language: str | None, store: Store) -> list[str]:
    """Return the item ids of these Wikipedia articles. `visible_cards` decides which are shown."""
    _check_count(titles)
    return ids_of_articles(KeyValueStore(store), titles, (language or "en").lower())


def _check_count(asked: Sequence[str]) -> None:
    if len(asked) > MAX_CARDS:
        raise ConfigError(f"ask for at most {MAX_CARDS} entities at once.")


def _linking_documents(id: str, search: _Search) -> list[Fields]:
    """Return at most one visible document that links to the item."""
    try:
        return search(Query(limit=1, filters={f"{FIELD}.id": [id]}))
    except ConfigError:  # the enricher has been switched off, or its field made private
        return []


def _card(item: WikidataItem, language: str | None, linking: Fields) -> EntityCard:
    """Make a card. Anyone may edit Wikidata, so URLs are built from names and never copied."""
    described = _best_language(item.descriptions, language)
    image = article = None
    if item.image:
        file = f"Special:FilePath/{_quoted_title(item.image)}"
        image = f"https://commons.wikimedia.org/wiki/{file}?width={_IMAGE_WIDTH}"
    if (wiki := _best_language(item.articles, language)) and _LANGUAGE.fullmatch(wiki):
        article = f"https://{wiki}.wikipedia.org/wiki/{_quoted_title(item.articles[wiki])}"
    description = item.descriptions[described] if described else None
    return EntityCard(
        item.id, item.label([language]) or _name(item, linking), description, image, article
    )


def _name(item: WikidataItem, linking: Fields) -> str:
    """Return the name that a visible document gives an item which has no label."""
    return next((it.name for it in entities_in(linking) if it.id == item.id), item.id)


def _best_language(by_language: dict[str, str], language: str | None) -> str | None:
    return next((it for it in (language, "en", *by_language) if it in by_language), None)


def _quoted_title(title: str) -> str:
    return quote(title.replace(" ", "_"), safe="")
