"""The collection's topics with their counts, and keywords to suggest to visitors."""

from msgspec import Struct

from regesta.enrich.topics.enricher import FACET, require_topics
from regesta.enrich.topics.model import LABEL_SEPARATOR, load_model
from regesta.errors import ConfigError
from regesta.model.query import MAX_FACET_VALUES, Query
from regesta.project.project import Project
from regesta.search.service import Catalogue
from regesta.store.key_value import KeyValueStore

_KEYWORDS = "keywords"


class ListedTopic(Struct, frozen=True):
    """A topic, and the number of visible documents that have it."""

    id: str
    label: str
    objects: int


def list_topics(project: Project) -> list[ListedTopic]:
    """Return the project's topics in the order of their ids."""
    require_topics(project.enrichers)
    with project.open_store() as store:
        model = load_model(KeyValueStore(store))
    with Catalogue(project) as catalogue:
        objects = _counts(catalogue, FACET)
    labels = {str(topic.id): LABEL_SEPARATOR.join(model.labels(topic)) for topic in model.topics}
    return [ListedTopic(id, label, objects.get(label, 0)) for id, label in labels.items()]


def smart_keywords(catalogue: Catalogue, limit: int = 10, offset: int = 0) -> list[str]:
    """Return words to suggest: the topics' labels, then the values of the "keywords" facet.

    Within each group, the most frequent come first.
    """
    if min(limit, offset) < 0:
        raise ConfigError("the number of keywords, and of those to skip, cannot be negative.")
    labels = [word for it in _counts(catalogue, FACET) for word in it.split(LABEL_SEPARATOR)]
    words: dict[str, str] = {}
    for word in (*labels, *_counts(catalogue, _KEYWORDS)):
        words.setdefault(word.casefold(), word)
    return list(words.values())[offset : offset + limit]


def _counts(catalogue: Catalogue, facet: str) -> dict[str, int]:
    if facet not in catalogue.facets:
        return {}
    results = catalogue.search(Query(limit=0, facets=[facet], facet_limit=MAX_FACET_VALUES))
    return {it.value: it.documents for it in results.facets[facet]}
