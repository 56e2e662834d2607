"""The objects that may be gathered, and those that may suit a story."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, zip_longest

from regesta.accounts.errors import NotFound
from regesta.model import museum
from regesta.model.query import Query
from regesta.model.schema import Schema
from regesta.search.operator_search import title_of
from regesta.search.service import Catalogue, Item
from regesta.stories.errors import StoryError
from regesta.stories.story import Story

MAX_SEARCHES = 6  # for one set of suggestions

MAX_SEED_OBJECTS = 3  # the objects that were gathered last
_SHORTEST_CLUE = 4  # letters; shorter words of a title are mostly articles and the like
_LONGEST_CLUE = 60


def public_ids(catalogue: Catalogue, ids: Sequence[str], held: Collection[str] = ()) -> list[str]:
    """Each once. A hidden object is refused like an unknown one, unless it is `held` already."""
    distinct = list(dict.fromkeys(ids))
    new = [id for id in distinct if id not in held]
    if [item.id for item in catalogue.get(new)] != new:
        raise StoryError("no_object")
    return distinct


def suggestions(catalogue: Catalogue, story: Story, limit: int) -> list[Item]:
    """Objects that the story does not have yet."""
    gathered = list(dict.fromkeys([*story.content.objects, *story.basket]))
    return related(catalogue, story.content.title, limit, gathered)


def related(
    catalogue: Catalogue, title: str, limit: int, gathered: Sequence[str] = ()
) -> list[Item]:
    """Look-alikes of the latest objects, and hits for the title's words and their keywords."""
    models = catalogue.get(gathered[::-1][: 2 * MAX_SEED_OBJECTS])[:MAX_SEED_OBJECTS]
    query = Query(limit=limit + min(len(gathered), 2 * limit))
    found = [items for it in models if (items := catalogue.similar(it.id, query).items)]
    clues = list(dict.fromkeys(_clues(title, [] if found else models, catalogue.schema)))
    for clue in clues[: MAX_SEARCHES - len(found)]:
        found.append(catalogue.search(Query(clue, query.limit, pictures=False)).items)
    new = ([it for it in items if it.id not in gathered] for items in found)
    in_turn = filter(None, chain.from_iterable(zip_longest(*new)))
    return list({it.id: it for it in in_turn}.values())[:limit]


def _clues(title: str, models: Sequence[Item], schema: Schema) -> Iterator[str]:
    """The title and each object have their say in turn."""
    sources = [_long_words(title), *(_keywords(it, schema) for it in models)]
    return (it[:_LONGEST_CLUE] for it in chain.from_iterable(zip_longest(*sources)) if it)


def _keywords(item: Item, schema: Schema) -> list[str]:
    names = ("keywords", "object_types", "creators")
    keywords = [it for name in names for it in museum.texts(item.fields, name)]
    keywords += _long_words(title_of(item.fields, schema))
    return [it for it in keywords if any(map(str.isalpha, it))]


def _long_words(text: str) -> list[str]:
    words = (word for word in text.split() if sum(map(str.isalpha, word)) >= _SHORTEST_CLUE)
    return sorted(words, key=len, reverse=True)


def visible_object(catalogue: Catalogue, id: str) -> Item:
    for item in catalogue.get([id]):
        return item
    raise NotFound("There is no object with that id.")
