"""Authorities, in which names are looked up, and the Wikidata items that they return.

The linked items are stored, so that their cards can be shown without calling a service.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol
from unicodedata import normalize

import msgspec
from msgspec import Struct

from regesta.enrich.entities.values import EntityType
from regesta.store.key_value import KeyValueStore
from regesta.store.transaction import storable

ANY_LANGUAGE = "mul"  # Wikidata's code for a name that all languages share

_CARDS, _ARTICLES = "entities.cards", "entities.articles"


class WikidataItem(Struct, frozen=True, omit_defaults=True):
    """What is known of a Wikidata item."""

    id: str
    labels: dict[str, str] = {}  # by language, as are the next two
    descriptions: dict[str, str] = {}
    articles: dict[str, str] = {}  # titles in Wikipedia
    image: str | None = None  # a file's name in Wikimedia Commons
    type: EntityType | None = None
    is_class: bool = False  # a kind of thing, such as a jug
    point: str | None = None
    country: str | None = None  # its ISO code
    born: int | None = None
    # The number of Wikimedia sites with a page on it, which tells how well known it is.
    sitelinks: int | None = msgspec.field(default=None, name="renown")

    def filled_from(self, other: "WikidataItem") -> "WikidataItem":
        """Return this item, with whatever it lacks taken from the other."""
        mine, theirs = msgspec.to_builtins(self), msgspec.to_builtins(other)
        joined = {name: theirs.get(name, {}) | it for name, it in mine.items() if type(it) is dict}
        return msgspec.convert(theirs | mine | joined, WikidataItem)

    def label(self, languages: Iterable[str | None]) -> str | None:
        """Return the label in the first of these languages that has one, or else in any."""
        first, *others = *languages, "en"
        codes = (first, ANY_LANGUAGE, *others, *self.labels)
        return next((self.labels[it] for it in codes if it in self.labels), None)


class Candidate(Struct, frozen=True):
    """An item that has a name, weighted by how likely it is meant among those with that name."""

    item: WikidataItem
    weight: float


NameInLanguage = tuple[str, str]  # a name and its language


class Authority(Protocol):
    """A service or a table in which names and ids are looked up."""

    name: str

    def named(
        self, names: Sequence[NameInLanguage]
    ) -> Mapping[NameInLanguage, Sequence[Candidate]]: ...

    def items(self, ids: Sequence[str]) -> Mapping[str, WikidataItem]:
        """Return items by the id that was asked for: "Q64", or a foreign one, "P227=4005728-8"."""


def folded(name: str) -> str:
    """Normalise a name, so that case, spacing and typography make no difference."""
    return " ".join(normalize("NFKC", name).replace("’", "'").casefold().split())


def save_cards(key_values: KeyValueStore, items: Sequence[WikidataItem]) -> None:
    key_values.put(_CARDS, {it.id: msgspec.json.encode(it) for it in items})
    articles = {_article(*each): it.id.encode() for it in items for each in it.articles.items()}
    key_values.put(_ARTICLES, articles)


def load_cards(key_values: KeyValueStore, ids: Sequence[str]) -> dict[str, WikidataItem]:
    return {
        id: msgspec.json.decode(it, type=WikidataItem)
        for id, it in key_values.get(_CARDS, ids).items()
    }


def ids_of_articles(key_values: KeyValueStore, titles: Sequence[str], language: str) -> list[str]:
    keys = [_article(language, it) for it in titles]
    found = key_values.get(_ARTICLES, keys)
    return [found[it].decode() for it in keys if it in found]


def _article(language: str, title: str) -> str:
    """Return an article's key. In Wikipedia, "_" is a space and the first letter has no case."""
    title = " ".join(title.replace("_", " ").split())
    return storable(f"{language}:{title[:1].upper()}{title[1:]}")
