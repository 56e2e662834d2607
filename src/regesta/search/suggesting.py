"""Titles for the words that a visitor has typed so far."""

from collections.abc import Callable, Iterator

from regesta.errors import ConfigError
from regesta.indexes import words
from regesta.model.flat_document import Flattener
from regesta.model.query import Query
from regesta.model.schema import Schema
from regesta.search.showcase import Item, Results

MOST_SUGGESTIONS = 50

_HITS_PER_SUGGESTION = 3  # many objects share a title


def suggestions(
    text: str, limit: int, schema: Schema, search: Callable[[Query], Results]
) -> list[str]:
    if not 1 <= limit <= MOST_SUGGESTIONS:
        raise ConfigError(f"there are 1 to {MOST_SUGGESTIONS} suggestions at a time.")
    query = Query(text, limit * _HITS_PER_SUGGESTION, completing=True)
    if not (typed := words.indexed(text)):
        return []
    items, projection = search(query).items, Flattener(schema)
    titles: dict[str, str] = {}
    for item in items:
        if title := max(_titles(item, projection), key=lambda it: _fit(it, typed), default=None):
            titles.setdefault(words.fold(title), title)
    return list(titles.values())[:limit]


def _titles(item: Item, projection: Flattener) -> Iterator[str]:
    for values in projection.flatten(item.fields)["title"].values():
        yield from (" ".join(str(value).split()) for value in values)


def _fit(title: str, typed: list[str]) -> int:
    """Of a document's titles, the one that was meant has most of the words."""
    own = words.indexed(title)
    return sum(any(word.startswith(start) for word in own) for start in typed)
