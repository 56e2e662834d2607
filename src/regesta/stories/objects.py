"""The collection's objects in stories: checking that they are visible, and suggesting more."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, zip_longest

from regesta.accounts.errors import NotFound
from regesta.errors import Translatable
from regesta.model import museum
from regesta.model.query import Query
from regesta.model.schema import Schema
from regesta.search.operator_search import title_of
from regesta.search.service import Catalogue, Item
from regesta.stories.errors import StoryError
from regesta.stories.story import Story

MAX_SEARCHES = 6  # for one set of suggestions
MAX_SEED_OBJECTS = 3  # suggestions start from the objects that were added last
_MIN_WORD_LENGTH = 4  # letters; shorter words of a title are mostly articles and the like
_MAX_TERM_LENGTH = 60


def visible_object(catalogue: Catalogue, id: str) -> Item:
    """Return an object that visitors may see, or raise `NotFound`."""
    for item in catalogue.get([id]):
        return item
    raise NotFound(Translatable("There is no object with that id."))


def public_ids(
    catalogue: Catalogue, ids: Sequence[str], present: Collection[str] = ()
) -> list[str]:
    """Return the ids, each once, after checking that visitors may see their objects.

    A hidden object is refused like an unknown one. The ids that are `present` in the story
    already are not checked.
    """
    distinct = list(dict.fromkeys(ids))
    new = [id for id in distinct if id not in present]
    if [item.id for item in catalogue.get(new)] != new:
        raise StoryError("no_object")
    return distinct


def suggestions(catalogue: Catalogue, story: Story, limit: int) -> list[Item]:
    """Suggest objects that are not yet in a story or its basket."""
    chosen = list(dict.fromkeys([*story.content.objects, *story.basket]))
    return related(catalogue, story.content.title, limit, chosen)


def related(catalogue: Catalogue, title: str, limit: int, chosen: Sequence[str] = ()) -> list[Item]:
    """Find objects that suit a title and the objects `chosen` so far.

    It searches for pictures like those of the latest objects, and for the title's words. If there
    are no similar pictures, it searches for the objects' keywords too. The results are interleaved.
    """
    seeds = catalogue.get(chosen[::-1][: 2 * MAX_SEED_OBJECTS])[:MAX_SEED_OBJECTS]
    query = Query(limit=limit + min(len(chosen), 2 * limit))
    found = [items for it in seeds if (items := catalogue.similar(it.id, query).items)]
    terms = list(dict.fromkeys(_search_terms(title, [] if found else seeds, catalogue.schema)))
    for term in terms[: MAX_SEARCHES - len(found)]:
        found.append(catalogue.search(Query(term, query.limit, pictures=False)).items)
    new = ([it for it in items if it.id not in chosen] for items in found)
    interleaved = filter(None, chain.from_iterable(zip_longest(*new)))
    return list({it.id: it for it in interleaved}.values())[:limit]


def _search_terms(title: str, seeds: Sequence[Item], schema: Schema) -> Iterator[str]:
    """Yield words from the title and from each object in turn."""
    lists = [_long_words(title), *(_keywords(it, schema) for it in seeds)]
    return (it[:_MAX_TERM_LENGTH] for it in chain.from_iterable(zip_longest(*lists)) if it)


def _keywords(item: Item, schema: Schema) -> list[str]:
    names = ("keywords", "object_types", "creators")
    keywords = [it for name in names for it in museum.texts(item.fields, name)]
    keywords += _long_words(title_of(item.fields, schema))
    return [it for it in keywords if any(map(str.isalpha, it))]


def _long_words(text: str) -> list[str]:
    words = (word for word in text.split() if sum(map(str.isalpha, word)) >= _MIN_WORD_LENGTH)
    return sorted(words, key=len, reverse=True)
